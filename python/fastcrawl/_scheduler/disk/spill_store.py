"""frontier.sqlite: a key-value store for the parts of the frontier that are not in memory."""

import contextlib
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgpack

from fastcrawl._files.folder import Folder
from fastcrawl._scheduler.disk import migrations
from fastcrawl.errors import JobError

FILE = "frontier.sqlite"

_SCHEMA = (
    "CREATE TABLE entries (id INTEGER PRIMARY KEY, name TEXT NOT NULL, checksum INTEGER, value BLOB)",
    "CREATE INDEX entries_by_name ON entries (name)",
    "CREATE TABLE taken (id INTEGER PRIMARY KEY, generation INTEGER NOT NULL)",
    "CREATE TABLE latest (generation INTEGER NOT NULL)",
    "INSERT INTO latest VALUES (0)",
)


class Snapshot(NamedTuple):
    """The store at a checkpoint: the entries up to `last_id` that had not been taken by `generation`."""

    generation: int = 0
    last_id: int = 0


class DiskSpillStore:
    """The named values in frontier.sqlite.

    Only a migration changes an entry, and one that is taken stays in the file until no checkpoint refers to
    it. The file thus holds the last two snapshots, and a checkpoint writes only what is new.
    """

    def __init__(self, folder: Folder, snapshot: Snapshot) -> None:
        """Opens the file, and discards all that happened after the snapshot."""
        self._folder = folder
        self._snapshot = snapshot
        self._last_id = snapshot.last_id
        if not snapshot.generation:
            folder.remove(FILE)
            folder.remove(f"{FILE}-journal")
        self._db = folder.connect(FILE)
        self._db.execute("PRAGMA page_size = 16384")
        self._db.execute("PRAGMA secure_delete = OFF")
        self._db.execute("PRAGMA cache_size = -8192")
        self._db.execute("BEGIN")
        if not snapshot.generation:
            for statement in _SCHEMA:
                self._db.execute(statement)
        self._db.execute("DELETE FROM entries WHERE id > ?", (snapshot.last_id,))
        self._db.execute("DELETE FROM taken WHERE generation > ?", (snapshot.generation,))
        self._migrate()

    def put(self, name: str, value: bytes) -> None:
        self._last_id += 1
        self._db.execute(
            "INSERT INTO entries VALUES (?, ?, ?, ?)", (self._last_id, name, zlib.crc32(value), value)
        )

    def get(self, name: str) -> bytes | None:
        return self._find(name)[1]

    def take(self, name: str) -> bytes | None:
        entry, value = self._find(name)
        if entry > self._snapshot.last_id:
            self._db.execute("DELETE FROM entries WHERE id = ?", (entry,))
        elif entry:
            self._db.execute("INSERT INTO taken VALUES (?, ?)", (entry, self._snapshot.generation + 1))
        return value

    def snapshot(self) -> Snapshot:
        """Makes the present state durable. The last two snapshots stay whole until the next is made."""
        stale = (self._snapshot.generation - 1,)
        self._db.execute(
            "DELETE FROM entries WHERE id IN (SELECT id FROM taken WHERE generation <= ?)", stale
        )
        self._db.execute("DELETE FROM taken WHERE generation <= ?", stale)
        self._snapshot = Snapshot(self._snapshot.generation + 1, self._last_id)
        self._db.execute("UPDATE latest SET generation = ?", (self._snapshot.generation,))
        self._folder.commit(self._db)
        self._db.execute("BEGIN")
        return self._snapshot

    def close(self) -> None:
        self._db.close()

    def _migrate(self) -> None:
        """Brings the domains and the sites to the current format, in the transaction of the next snapshot."""
        steps = migrations.after(self._db.execute("PRAGMA user_version").fetchone()[0])
        if not steps:
            return

        def migrated(name: str, value: bytes) -> bytes:
            state = msgpack.unpackb(value)
            for step in steps:
                state = step.site(state) if "://" in name else step.domain(state)
            return bytes(msgpack.packb(state))

        # The name of a chunk and that of a robots.txt have a space.
        _update(self._db, migrated, "instr(name, ' ') = 0")
        self._db.execute(f"PRAGMA user_version = {migrations.VERSION}")

    def _find(self, name: str) -> tuple[int, bytes | None]:
        """The id and the value of the live entry with this name. The id is 0 if there is none."""
        row = self._db.execute(
            "SELECT id, checksum, value FROM entries WHERE name = ? "
            "AND NOT EXISTS (SELECT 1 FROM taken WHERE taken.id = entries.id)",
            (name,),
        ).fetchone()
        if row and zlib.crc32(row[2]) != row[1]:
            raise JobError(f"{FILE} in {self._folder} is damaged. Restore the job from a copy.")
        return (row[0], row[2]) if row else (0, None)


def can_restore(folder: Folder, snapshot: Snapshot) -> bool:
    """Whether the file exists, and is neither too old nor too new to hold this snapshot."""
    if not folder.exists(FILE):
        return False
    try:
        with contextlib.closing(folder.connect(FILE)) as db:
            latest: int = db.execute("SELECT generation FROM latest").fetchone()[0]
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            return False
        raise
    return 0 <= latest - snapshot.generation <= 2


def value_containing(folder: Folder, domain: str, origin: str, content: bytes) -> bytes | None:
    """Searches the entries of a domain and of one of its sites. A running crawl may keep them locked."""
    query = (
        "SELECT value FROM entries WHERE (name = ?1 OR name BETWEEN ?2 AND ?2 || '!') AND instr(value, ?3)"
    )
    uri = f"{(folder.path / FILE).absolute().as_uri()}?mode=ro"
    with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(uri, 0.2, uri=True)) as db:
        for (value,) in db.execute(query, (domain, origin, content)):
            return bytes(value)
    return None


def values_without_lock(folder: Folder) -> Iterator[bytes]:
    """Reads all values. A running crawl may change the file meanwhile, in which case some are missed."""
    uri = f"{(folder.path / FILE).absolute().as_uri()}?immutable=1"
    query = "SELECT checksum, value FROM entries WHERE id NOT IN (SELECT id FROM taken)"
    with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(uri, uri=True)) as db:
        yield from (value for checksum, value in db.execute(query) if zlib.crc32(value) == checksum)


def rewrite(folder: Folder, change: Callable[[bytes], bytes]) -> None:
    """Changes the values of a file that is not in use, and leaves no trace of what they were."""
    with contextlib.closing(folder.connect(FILE)) as db:
        db.execute("BEGIN")
        _update(db, lambda _, value: change(value), "value != changed(name, value)")
        folder.commit(db)
        db.execute("VACUUM")


def _update(db: sqlite3.Connection, change: Callable[[str, bytes], bytes], condition: str) -> None:
    """Changes the entries that meet a condition. A damaged one stays as it is, and so is still noticed."""
    db.create_function("changed", 2, change)
    db.create_function("crc32", 1, zlib.crc32)
    db.execute(
        "UPDATE entries SET value = changed(name, value), checksum = crc32(changed(name, value)) "
        f"WHERE checksum = crc32(value) AND {condition}"
    )
