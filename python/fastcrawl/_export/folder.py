"""Fills a folder with files, such as Markdown with front matter, and deletes those that have gone stale."""

import contextlib
import hashlib
import json
import os
import re
import sqlite3
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Self

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import Row
from fastcrawl._content.record import METADATA_FIELDS
from fastcrawl._export.file_names import markdown_path
from fastcrawl._export.usage_columns import USAGE, answers_of
from fastcrawl._files.folder import state_folder
from fastcrawl.errors import FastcrawlError

_UNFINISHED = ".fastcrawl-unfinished"
FRONT_MATTER = ("url", "title", "fetched_at", "change", *METADATA_FIELDS)
_NOT_FOR_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
LIST_VERSION = 1
_TABLE = """CREATE TABLE IF NOT EXISTS files (
    path BLOB, folder BLOB, digest BLOB NOT NULL, export INTEGER NOT NULL, PRIMARY KEY (path, folder)
) WITHOUT ROWID"""
_FILES_PER_COMMIT = 500


class WrittenFiles:
    """The list of the files that a job's exports have written. It is in the user's state folder.

    It holds only hashes, so it names no page. Nothing in a folder, or in a stranger's job, can add to it.
    """

    def __init__(self, owner: str, folder: str) -> None:
        """`owner` names the job and the kind of export."""
        self.location = state_folder() / "exports" / f"{_hash(owner).hex()}.sqlite"
        self._folder = _hash(os.path.realpath(folder))
        self._export = int.from_bytes(os.urandom(7))
        self._waiting: list[tuple[bytes, bytes, bytes, int]] = []
        self.location.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._db = sqlite3.connect(self.location, timeout=30)
        if self._db.execute("PRAGMA user_version").fetchone()[0] > LIST_VERSION:
            self._db.close()
            raise OSError(f"{self.location} is from a newer fastcrawl")
        self._db.executescript(f"{_TABLE}; PRAGMA user_version = {LIST_VERSION}")

    def add(self, path: str, digest: bytes) -> None:
        self._waiting.append((_hash(path), self._folder, digest, self._export))
        if len(self._waiting) >= _FILES_PER_COMMIT:
            self.commit()

    def commit(self) -> None:
        with self._db:
            self._db.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", self._waiting)
        self._waiting.clear()

    def earlier_digests(self, path: str) -> set[bytes]:
        """What earlier exports wrote at this path. It is empty if this export has committed the path.

        Any folder counts, since this one may have been moved or copied.
        """
        query = "SELECT digest, export FROM files WHERE path = ?"
        rows = self._db.execute(query, (_hash(path),)).fetchall()
        return set() if any(export == self._export for _, export in rows) else {digest for digest, _ in rows}

    def forget_earlier(self) -> None:
        """Drops the files of this folder that this export has not added."""
        with self._db:
            statement = "DELETE FROM files WHERE folder = ? AND export != ?"
            self._db.execute(statement, (self._folder, self._export))

    def close(self) -> None:
        self._db.close()


def _hash(text: str) -> bytes:
    return hashlib.blake2b(os.fsencode(text), digest_size=16).digest()


class ExportFolder:
    """A context manager for the folder that an export fills. Paths are relative to its root.

    It deletes a file only if an export of the same kind, from the same jobs, wrote those very bytes there.
    """

    def __init__(
        self,
        root: str,
        catalogs: Sequence[Catalog],
        kind: str,
        warn: Callable[[str], None],
        *,
        is_temporary: bool = False,
    ) -> None:
        """`kind` is the export's format. Nothing is noted about a temporary folder, such as an upload's."""
        self.root = root
        self.files = 0
        """The number of files that have been written."""
        self.deleted = 0
        self._warn = warn
        self._edited: list[str] = []
        self._written: WrittenFiles | None = None
        try:
            os.makedirs(root, exist_ok=True)
        except OSError as error:
            raise _cannot_write(root, error) from None
        if not is_temporary:
            owner = " ".join([kind, *sorted(each.meta.get("archive_name", "") for each in catalogs)])
            with self._going_on_without_the_list():
                self._written = WrittenFiles(owner, root)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._edited:
            others = f" and {len(self._edited) - 1:,} more" if len(self._edited) > 1 else ""
            first = os.path.join(self.root, self._edited[0])
            self._warn(f"no longer in the export, but edited and so not deleted: {first}{others}.")
        if written := self._written:
            with self._going_on_without_the_list(), contextlib.closing(written):
                written.commit()

    def write(self, path: str, pieces: Iterable[bytes]) -> None:
        digest = hashlib.sha256()

        def digested() -> Iterator[bytes]:
            for piece in pieces:
                digest.update(piece)
                yield piece

        _write_file(self.root, path.split("/"), digested())
        self.files += 1
        if self._written:
            with self._going_on_without_the_list():
                self._written.add(path, digest.digest())

    def keep(self, path: str) -> None:
        """Spares the file of a page that is still in the export, but could not be read this time."""
        if self._written:
            with self._going_on_without_the_list():
                if (digest := self._digest_of(path)) and digest in self._written.earlier_digests(path):
                    self._written.add(path, digest)

    def delete(self, path: str) -> None:
        """Deletes a file if an earlier export wrote it, and the folders that this leaves empty."""
        if not self._written:
            return
        with self._going_on_without_the_list():
            if not (digests := self._written.earlier_digests(path)) or not (digest := self._digest_of(path)):
                return
            if digest not in digests:
                self._edited.append(path)
                return
            _delete_file(self.root, path.split("/"))
            self.deleted += 1

    def delete_stale(self) -> None:
        """Ends an export of everything: deletes what earlier ones wrote and this one has not."""
        with self._going_on_without_the_list():
            if self._written:
                self._written.commit()
            for folder, _, names in os.walk(self.root):
                for name in names:
                    self.delete(os.path.relpath(os.path.join(folder, name), self.root))
            if self._written:
                self._written.forget_earlier()

    def _digest_of(self, path: str) -> bytes | None:
        """The hash of a regular file that can be read through no symbolic link, or else None."""
        whole = os.path.join(os.path.realpath(self.root), path)
        with contextlib.suppress(OSError):
            if os.path.realpath(whole) == whole and stat.S_ISREG(os.lstat(whole).st_mode):
                with open(whole, "rb") as file:
                    return hashlib.file_digest(file, "sha256").digest()
        return None

    @contextlib.contextmanager
    def _going_on_without_the_list(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            if self._written:
                self._written.close()
            self._written = None
            self._warn(
                f"cannot keep the list of exported files in {state_folder()}, so stale ones stay in "
                f"{self.root}: {error}. Set XDG_STATE_HOME to a folder that you can write to."
            )


def _write_file(root: str, names: Sequence[str], pieces: Iterable[bytes]) -> None:
    """Writes a file below the root, through no symbolic link. `names` are the folders and the file."""
    try:
        with contextlib.ExitStack() as stack:
            folder = os.open(root, os.O_DIRECTORY)
            stack.callback(os.close, folder)
            for name in names[:-1]:
                with contextlib.suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
                folder = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                stack.callback(os.close, folder)
            with contextlib.suppress(FileNotFoundError):
                os.unlink(_UNFINISHED, dir_fd=folder)
            descriptor = os.open(_UNFINISHED, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
            with open(descriptor, "wb") as file:
                file.writelines(pieces)
            os.replace(_UNFINISHED, names[-1], src_dir_fd=folder, dst_dir_fd=folder)
    except OSError as error:
        raise _cannot_write(os.path.join(root, *names), error) from None


def _delete_file(root: str, names: Sequence[str]) -> None:
    """Deletes a file and the folders that this leaves empty. The path must have no symbolic link."""
    path = os.path.join(root, *names)
    try:
        os.unlink(path)
    except OSError as error:
        raise FastcrawlError(f"cannot delete the stale file {path}: {error.strerror}.") from None
    with contextlib.suppress(OSError):
        for depth in range(len(names) - 1, 0, -1):
            os.rmdir(os.path.join(root, *names[:depth]))


def _cannot_write(path: str, error: OSError) -> FastcrawlError:
    is_in_the_way = isinstance(error, NotADirectoryError | FileExistsError)
    cause = "a file or a symbolic link is where a folder should be" if is_in_the_way else error.strerror
    return FastcrawlError(f"cannot write to {path}: {cause}.")


def front_matter(row: Row) -> str:
    """Writes a row's front matter. The values are in JSON, which YAML always reads as the same text."""
    fields = {name: row[name] for name in FRONT_MATTER if name in row}
    if (answers := answers_of(row.get(USAGE))) and any(each is not None for each in answers.values()):
        fields[USAGE] = answers
    lines = "".join(f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items())
    escaped = _NOT_FOR_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", lines)
    return f"---\n{escaped}---\n"


def write_markdown(rows: Iterable[Row], folder: ExportFolder, *, are_changes: bool) -> None:
    """Writes a file for each page with content. Unless the rows are changes, all other files are stale."""
    for row in rows:
        path = "/".join(markdown_path(row["url"], row.get("key_space", "")))
        if row["markdown"]:
            folder.write(path, [f"{front_matter(row)}\n{row['markdown']}\n".encode()])
        elif row["content_error"] or (row["size"] and row["body"] == "none"):
            folder.keep(path)
        elif are_changes:
            folder.delete(path)
    if not are_changes:
        folder.delete_stale()
