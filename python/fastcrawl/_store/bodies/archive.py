"""The WARC files. Each commit follows their sync and holds their length; what lies beyond is cut off."""

import sqlite3
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from fastcrawl import _core
from fastcrawl._files import warc
from fastcrawl._files.folder import Folder
from fastcrawl._model import Capture
from fastcrawl._store.catalog import sql as bulk
from fastcrawl._store.catalog.catalog import get_meta, last_id, set_meta
from fastcrawl.errors import JobError

FOLDER = "warc"
FILE_BYTES = 1_000_000_000
_COLUMNS = [
    "id",
    "url",
    "date",
    "status",
    "media_type",
    "digest",
    "file",
    "offset",
    "length",
    "original",
    "print",
]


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
        self._unwritten: list[bytes] = []
        self._unwritten_bytes = 0
        self._rows: list[tuple[Any, ...]] = []
        self._last_row = last_id(db, "captures")
        self._originals: dict[bytes, tuple[int, str, str]] = {}
        """By print: those that are not yet written, and those that were looked up since the last write."""
        self._cut_back()

    def add(self, captures: Sequence[Capture | None]) -> list[int | None]:
        """Gives their rows. A payload that the archive holds already is not kept again."""
        self._look_up([capture.print for capture in captures if capture and capture.print])
        return [self._add(capture) if capture else None for capture in captures]

    def add_hop(self, capture: Capture) -> None:
        """With no record to tell a repeated message by, it goes by its id."""
        self._look_up([print := capture.id.encode()])
        if print not in self._originals:
            self._append(capture, capture.response, None, print)

    def flush(self) -> None:
        self._write()
        bulk.insert(self._db, "captures", _COLUMNS, self._rows)
        self._rows, self._originals = [], {}

    def _look_up(self, prints: list[bytes]) -> None:
        query = "SELECT print, id, url, date FROM captures WHERE print IN {}"
        self._originals.update((row[0], row[1:]) for row in bulk.select(self._db, query, prints))

    def _add(self, capture: Capture) -> int:
        if not (original := self._originals.get(capture.print)):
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

    def _write(self) -> None:
        if not self._unwritten:
            return
        path, is_new = self._files.path(self._file), not self._length
        if is_new:
            self._folder.make_folder(FOLDER)
        self._folder.write(path, b"".join(self._unwritten), append=not is_new)
        for name in (path, FOLDER, ".") if is_new else (path,):
            self._folder.sync(name)
        self._length += self._unwritten_bytes
        self._unwritten, self._unwritten_bytes = [], 0
        set_meta(self._db, "archive", (self._file, self._length))

    def _append(self, capture: Capture, record: bytes, original: int | None, print: bytes | None) -> int:
        offset, length = self._length + self._unwritten_bytes, len(record) + len(capture.request)
        if offset and offset + length > FILE_BYTES:
            self._write()
            self._file, self._length, offset = self._file + 1, 0, 0
        if not offset:
            self._unwritten.append(info := self._info(capture.date))
            self._unwritten_bytes = offset = len(info)
        self._unwritten += record, capture.request
        self._unwritten_bytes += length
        row = self._last_row = self._last_row + 1
        url, date, _, status, media_type, digest = capture[:6]
        self._rows.append(
            (row, url, date, status, media_type, digest, self._file, offset, len(record), original, print)
        )
        if print:
            self._originals[print] = row, url, date
        return row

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
