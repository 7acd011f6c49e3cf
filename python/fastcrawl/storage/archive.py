"""The WARC files. Each commit follows their sync and holds their length; what lies beyond is cut off."""

import sqlite3
import zlib
from typing import NamedTuple

from fastcrawl import _core, warc
from fastcrawl.errors import JobError
from fastcrawl.policy.messages import Capture
from fastcrawl.storage.database import get_meta, set_meta
from fastcrawl.storage.folder import Folder

FOLDER = "warc"
FILE_BYTES = 1_000_000_000


class Place(NamedTuple):
    file: int
    offset: int
    length: int


class Files:
    def __init__(self, folder: Folder, db: sqlite3.Connection) -> None:
        self.folder = folder
        self._prefix = get_meta(db, "archive_name", "")

    def name(self, file: int) -> str:
        return f"{self._prefix}-{file:05}.warc.gz"

    def path(self, file: int) -> str:
        """Within the job folder."""
        return f"{FOLDER}/{self.name(file)}"

    def read(self, place: Place) -> tuple[bytes, bytes]:
        """The HTTP head and the payload of one record."""
        path = self.folder.path / self.path(place.file)
        try:
            with open(path, "rb", buffering=0) as file:
                file.seek(place.offset)
                return warc.split(zlib.decompress(file.read(place.length), 31))
        except OSError as error:
            raise JobError(f"cannot read {path}: {error.strerror}. Put the job's archive back.") from None
        except (zlib.error, ValueError):
            raise JobError(f"{path} is damaged at byte {place.offset:,}. Restore it from a copy.") from None


class Archive:
    """Invariant: after `flush`, the files and the open transaction agree."""

    def __init__(self, folder: Folder, db: sqlite3.Connection) -> None:
        self._folder = folder
        self._db = db
        self._files = Files(folder, db)
        self._file, self._length = get_meta(db, "archive", (0, 0))
        self._unwritten = bytearray()
        self._cut_back()

    def add(self, capture: Capture) -> int:
        """Gives its row. A payload that the archive holds already is not kept again."""
        original = self._find(capture.print) if capture.print else None
        if not original:
            return self._append(capture, capture.response, None, capture.print or None)
        row, url, date = original
        fields = {
            "Target-URI": capture.url,
            "Payload-Digest": capture.digest,
            "Profile": warc.IDENTICAL_PAYLOAD,
        }
        fields |= {"Refers-To-Target-URI": url, "Refers-To-Date": date}
        revisit = warc.record("revisit", capture.id, capture.date, warc.RESPONSE, fields, capture.head)
        return self._append(capture, revisit, row, None)

    def add_hop(self, capture: Capture) -> None:
        """With no record to tell a repeated message by, it goes by its id."""
        if not self._find(print := capture.id.encode()):
            self._append(capture, capture.response, None, print)

    def flush(self) -> None:
        if not self._unwritten:
            return
        path, is_new = self._files.path(self._file), not self._length
        if is_new:
            self._folder.make_folder(FOLDER)
        self._folder.write(path, bytes(self._unwritten), append=not is_new)
        for name in (path, FOLDER, ".") if is_new else (path,):
            self._folder.sync(name)
        self._length += len(self._unwritten)
        self._unwritten.clear()
        set_meta(self._db, "archive", (self._file, self._length))

    def _find(self, print: bytes) -> tuple[int, str, str] | None:
        rows = self._db.execute("SELECT id, url, date FROM captures WHERE print = ?", (print,)).fetchall()
        return rows[0] if rows else None

    def _append(self, capture: Capture, record: bytes, original: int | None, print: bytes | None) -> int:
        size = self._length + len(self._unwritten)
        if size and size + len(record) + len(capture.request) > FILE_BYTES:
            self.flush()
            self._file, self._length, size = self._file + 1, 0, 0
        if not size:
            self._unwritten += self._info(capture.date)
        place = self._file, self._length + len(self._unwritten), len(record)
        self._unwritten += record
        self._unwritten += capture.request
        row = (
            capture.url,
            capture.date,
            capture.status,
            capture.media_type,
            capture.digest,
            *place,
            original,
            print,
        )
        return (
            self._db.execute(
                "INSERT INTO captures VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row
            ).lastrowid
            or 0
        )

    def _info(self, date: str) -> bytes:
        about = f"software: fastcrawl/{_core.VERSION}\r\nformat: WARC File Format 1.1\r\n".encode()
        fields = {"Filename": self._files.name(self._file)}
        return warc.record("warcinfo", warc.new_id(), date, "application/warc-fields", fields, about)

    def _cut_back(self) -> None:
        folder, path, last = self._folder, self._files.path, self._file
        while folder.exists(path(last + 1)):
            last += 1
        for file in range(last, self._file if self._length else self._file - 1, -1):
            folder.remove(path(file))
        size = folder.size(path(self._file)) if folder.exists(path(self._file)) else 0
        if size > self._length:
            folder.truncate(path(self._file), self._length)
            folder.sync(path(self._file))
        elif size < self._length:
            # Its owner has taken the file away.
            self._file, self._length = self._file + 1, 0
