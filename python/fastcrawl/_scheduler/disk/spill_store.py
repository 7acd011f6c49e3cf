"""frontier.sqlite: the parts of the frontier that are not in memory."""

import sqlite3
import zlib
from typing import NamedTuple

from fastcrawl._files.folder import Folder
from fastcrawl.errors import JobError

FILE = "frontier.sqlite"
VERSION = 2

_SCHEMA = (
    "CREATE TABLE entries (id INTEGER PRIMARY KEY, name TEXT NOT NULL, checksum INTEGER, value BLOB)",
    "CREATE INDEX entries_by_name ON entries (name)",
    "CREATE TABLE taken (id INTEGER PRIMARY KEY, generation INTEGER NOT NULL)",
    "CREATE TABLE latest (generation INTEGER NOT NULL)",
    "INSERT INTO latest VALUES (0)",
)


class Cut(NamedTuple):
    """The shelf at a checkpoint: the entries up to `top` that were not taken by `generation`."""

    generation: int = 0
    top: int = 0


class DiskShelf:
    """Entries never change, and one that is taken stays until no checkpoint can name it.

    So the file holds the last two cuts, and a checkpoint writes only what is new.
    """

    def __init__(self, folder: Folder, cut: Cut) -> None:
        """Goes back to `cut`."""
        self._folder = folder
        self._cut = cut
        self._top = cut.top
        if not cut.generation:
            folder.remove(FILE)
            folder.remove(f"{FILE}-journal")
        self._db = folder.connect(FILE)
        self._db.execute("PRAGMA page_size = 16384")
        self._db.execute("PRAGMA secure_delete = OFF")
        self._db.execute("PRAGMA cache_size = -16384")
        self._db.execute("BEGIN")
        for statement in () if cut.generation else _SCHEMA:
            self._db.execute(statement)
        self._db.execute(f"PRAGMA user_version = {VERSION}")
        self._db.execute("DELETE FROM entries WHERE id > ?", (cut.top,))
        self._db.execute("DELETE FROM taken WHERE generation > ?", (cut.generation,))

    def put(self, name: str, value: bytes) -> None:
        self._top += 1
        self._db.execute(
            "INSERT INTO entries VALUES (?, ?, ?, ?)", (self._top, name, zlib.crc32(value), value)
        )

    def get(self, name: str) -> bytes | None:
        return self._find(name)[1]

    def take(self, name: str) -> bytes | None:
        entry, value = self._find(name)
        if entry > self._cut.top:
            self._db.execute("DELETE FROM entries WHERE id = ?", (entry,))
        elif entry:
            self._db.execute("INSERT INTO taken VALUES (?, ?)", (entry, self._cut.generation + 1))
        return value

    def cut(self) -> Cut:
        """Makes the present state durable. The last two cuts stay whole until the next is made."""
        stale = (self._cut.generation - 1,)
        self._db.execute(
            "DELETE FROM entries WHERE id IN (SELECT id FROM taken WHERE generation <= ?)", stale
        )
        self._db.execute("DELETE FROM taken WHERE generation <= ?", stale)
        self._cut = Cut(self._cut.generation + 1, self._top)
        self._db.execute("UPDATE latest SET generation = ?", (self._cut.generation,))
        self._folder.commit(self._db)
        self._db.execute("BEGIN")
        return self._cut

    def close(self) -> None:
        self._db.close()

    def _find(self, name: str) -> tuple[int, bytes | None]:
        row = self._db.execute(
            "SELECT id, checksum, value FROM entries WHERE name = ? "
            "AND NOT EXISTS (SELECT 1 FROM taken WHERE taken.id = entries.id)",
            (name,),
        ).fetchone()
        if row and zlib.crc32(row[2]) != row[1]:
            raise JobError(f"{FILE} in {self._folder} is damaged. Restore the job from a copy.")
        return (row[0], row[2]) if row else (0, None)


def holds(folder: Folder, cut: Cut) -> bool:
    """Whether the file is there, and neither too old nor too new for this cut."""
    if not folder.exists(FILE):
        return False
    try:
        database = folder.connect(FILE)
        try:
            latest: int = database.execute("SELECT generation FROM latest").fetchone()[0]
        finally:
            database.close()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            return False
        raise
    return 0 <= latest - cut.generation <= 2
