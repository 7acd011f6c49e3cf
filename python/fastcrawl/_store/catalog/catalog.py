"""pages.sqlite: how it is opened."""

import json
import sqlite3
from typing import Any

from fastcrawl._files.folder import Folder
from fastcrawl._store.catalog import schema
from fastcrawl.errors import JobError

FILE = "pages.sqlite"

RECORD_FIELDS = (
    "url", "status", "error", "depth", "referrer", "location", "fetched_at", "content_type", "encoding",
    "size", "title", "data", "extract_error", "duplicate_of", "changed_at", "noindex", "due_at",
)  # fmt: skip


def open_to_write(folder: Folder) -> sqlite3.Connection:
    database = folder.connect(FILE)
    try:
        _check(folder, database)
    except BaseException:
        database.close()
        raise
    database.execute("PRAGMA journal_mode = WAL")
    # Some builds of SQLite overwrite what is deleted, which would write every batch twice.
    database.execute("PRAGMA secure_delete = OFF")
    database.execute("PRAGMA journal_size_limit = 67108864")
    database.execute("PRAGMA cache_size = -32768")
    # Keys are random, so each commit changes index pages all over. A longer log copies them less often.
    database.execute("PRAGMA wal_autocheckpoint = 12000")
    # Each insert runs triggers, and so keeps a journal of its own.
    database.execute("PRAGMA temp_store = MEMORY")
    return database


def open_to_read(folder: Folder) -> sqlite3.Connection:
    """Works beside a running crawl, and on a disk that is full or read-only."""
    if not folder.exists(FILE):
        raise JobError(f"there is no job in {folder}. Name the folder that `fastcrawl run` wrote to.")
    uri = (folder.path / FILE).absolute().as_uri()
    # A reader shares an index of the log with the writer, in a file. If that cannot be made, no one writes.
    attempts = [("mode=rw", "NORMAL"), ("mode=rw", "EXCLUSIVE")]
    if not folder.exists(f"{FILE}-wal"):
        attempts[1] = ("immutable=1", "NORMAL")
    with folder.explaining():
        while True:
            query, locking = attempts.pop(0)
            database = sqlite3.connect(f"{uri}?{query}", uri=True, timeout=30, isolation_level=None)
            try:
                database.execute(f"PRAGMA locking_mode = {locking}")
                _check(folder, database)
                schema.disguise(database)
                database.execute("PRAGMA query_only = ON")
                return database
            except BaseException as error:
                database.close()
                if not attempts or not isinstance(error, sqlite3.OperationalError):
                    raise


def _check(folder: Folder, database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
        raise JobError(f"{FILE} in {folder} is not a fastcrawl job. Choose another folder.")
    if schema.version_of(database) > schema.VERSION:
        raise JobError(f"the job in {folder} is from a newer fastcrawl. Upgrade to open it.")


def get_meta(database: sqlite3.Connection, name: str, default: Any) -> Any:
    row = database.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
    return json.loads(row[0]) if row else default


def set_meta(database: sqlite3.Connection, name: str, value: object) -> None:
    database.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, json.dumps(value)))


def last_id(database: sqlite3.Connection, table: str = "pages") -> int:
    return int(database.execute(f"SELECT ifnull(max(id), 0) FROM {table}").fetchone()[0])


def count_records(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT total(pages) FROM outcomes").fetchone()[0])


def has_success(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM outcomes WHERE status BETWEEN 200 AND 299 AND pages").fetchone())
