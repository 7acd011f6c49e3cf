"""Temporary folders, and temporary databases for working data that need not fit in memory.

A later run removes a folder whose owner was killed. The owner holds a lock on a marker file inside it, which
the system releases when the owner dies.
"""

import contextlib
import fcntl
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

MARKER = "fastcrawl-temporary.lock"


@contextlib.contextmanager
def temporary_folder(parent: str, prefix: str) -> Iterator[str]:
    """Makes a temporary folder, and removes the abandoned ones that have the same parent and prefix."""
    for marker in Path(parent).glob(f"{prefix}*/{MARKER}"):
        _remove_if_abandoned(marker)
    with (
        tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True) as folder,
        open(Path(folder, "new.lock"), "wb") as lock,
    ):
        # The marker gets its name only once it is locked. A file system without locks gets no marker.
        with contextlib.suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
            os.rename(lock.name, Path(folder, MARKER))
        yield folder


def _remove_if_abandoned(marker: Path) -> None:
    """Removes a marker's folder, unless that is in use, is another user's or is a symbolic link."""
    with contextlib.suppress(OSError):
        if marker.parent.lstat().st_uid == os.getuid():
            with open(marker, "r+b") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(marker.parent)


class Scratch:
    """A context manager for a temporary database. It moves to a nameless file once it outgrows 2 MB."""

    def __init__(self, schema: str) -> None:
        self.db = sqlite3.connect("")
        self.db.executescript(schema)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    def value(self, query: str, *values: object) -> Any:
        """The first column of a query's first row, or None."""
        row = self.db.execute(query, values).fetchone()
        return row[0] if row else None


class ScratchSet(Scratch):
    """A set of strings in a temporary database. It keeps the order in which they were added."""

    def __init__(self, members: Iterable[str] = ()) -> None:
        super().__init__("CREATE TABLE members (member TEXT UNIQUE)")
        self.update(members)

    def update(self, members: Iterable[str]) -> None:
        self.db.executemany("INSERT OR IGNORE INTO members VALUES (?)", zip(members, strict=True))

    def __contains__(self, member: str) -> bool:
        return bool(self.value("SELECT 1 FROM members WHERE member = ?", member))

    def __iter__(self) -> Iterator[str]:
        return (member for (member,) in self.db.execute("SELECT member FROM members ORDER BY rowid"))

    def __bool__(self) -> bool:
        return bool(self.value("SELECT 1 FROM members"))
