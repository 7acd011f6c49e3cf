"""pages.sqlite: its tables, and how it is opened."""

import json
import sqlite3
from typing import Any

from fastcrawl.errors import JobError
from fastcrawl.storage.folder import Folder

FILE = "pages.sqlite"
VERSION = 1
APPLICATION_ID = int.from_bytes(b"fcrl")

RECORD_FIELDS = (
    "url", "status", "error", "depth", "referrer", "location", "fetched_at", "content_type", "encoding",
    "size", "title", "data", "extract_error", "duplicate_of", "changed_at", "noindex",
)  # fmt: skip


def _tally(row: str, sign: int) -> str:
    """Counts are kept by triggers, so they cannot disagree with the rows and cost nothing to read."""
    return f"""
        INSERT INTO outcomes VALUES (ifnull({row}.status, 0), ifnull({row}.error, ''), {row}.failed, {sign},
                                     {sign} * ({row}.data IS NOT NULL))
            ON CONFLICT DO UPDATE SET pages = pages + {sign}, items = items + excluded.items;
        INSERT INTO domains VALUES ({row}.domain, {sign}) ON CONFLICT DO UPDATE SET pages = pages + {sign};"""


def _reason(row: str, sign: int) -> str:
    return (
        f"INSERT INTO reasons VALUES ({row}.reason, {sign}) ON CONFLICT DO UPDATE SET urls = urls + {sign};"
    )


SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE pages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, url TEXT NOT NULL, status INTEGER, error TEXT,
    depth INTEGER NOT NULL, referrer TEXT, location TEXT, fetched_at TEXT NOT NULL, content_type TEXT,
    encoding TEXT, size INTEGER, title TEXT, data TEXT, extract_error TEXT, duplicate_of TEXT,
    changed_at TEXT, noindex INTEGER NOT NULL, failed INTEGER NOT NULL, domain TEXT NOT NULL,
    key BLOB NOT NULL UNIQUE
);
CREATE TABLE skipped (
    id INTEGER PRIMARY KEY, url TEXT NOT NULL, reason TEXT NOT NULL, depth INTEGER NOT NULL, referrer TEXT,
    queued INTEGER NOT NULL, key BLOB NOT NULL UNIQUE
);
CREATE TABLE reach (key BLOB PRIMARY KEY, depth INTEGER NOT NULL, links BLOB, redirects INTEGER);
CREATE TABLE roots (site TEXT, folder TEXT, origin TEXT NOT NULL, PRIMARY KEY (site, folder)) WITHOUT ROWID;
CREATE TABLE robots (origin TEXT PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE journal (sequence INTEGER PRIMARY KEY, batch BLOB NOT NULL);
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE outcomes (
    status INTEGER, error TEXT, failed INTEGER, pages INTEGER, items INTEGER,
    PRIMARY KEY (status, error, failed)
) WITHOUT ROWID;
CREATE TABLE domains (domain TEXT PRIMARY KEY, pages INTEGER) WITHOUT ROWID;
CREATE TABLE reasons (reason TEXT PRIMARY KEY, urls INTEGER) WITHOUT ROWID;
CREATE TRIGGER page_added AFTER INSERT ON pages BEGIN {_tally("new", 1)} END;
CREATE TRIGGER page_removed AFTER DELETE ON pages BEGIN {_tally("old", -1)} END;
CREATE TRIGGER skip_added AFTER INSERT ON skipped BEGIN {_reason("new", 1)} END;
CREATE TRIGGER skip_removed AFTER DELETE ON skipped BEGIN {_reason("old", -1)} END;
CREATE TRIGGER skip_changed AFTER UPDATE OF reason ON skipped
    BEGIN {_reason("old", -1)} {_reason("new", 1)} END;
"""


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
    database.execute("PRAGMA journal_size_limit = 16777216")
    database.execute("PRAGMA cache_size = -16384")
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
                database.execute("PRAGMA query_only = ON")
                _check(folder, database)
                return database
            except BaseException as error:
                database.close()
                if not attempts or not isinstance(error, sqlite3.OperationalError):
                    raise


def _check(folder: Folder, database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise JobError(f"{FILE} in {folder} is not a fastcrawl job. Choose another folder.")
    if database.execute("PRAGMA user_version").fetchone()[0] > VERSION:
        raise JobError(f"the job in {folder} is from a newer fastcrawl. Upgrade to open it.")


def get_meta(database: sqlite3.Connection, name: str, default: Any) -> Any:
    row = database.execute("SELECT value FROM meta WHERE name = ?", (name,)).fetchone()
    return json.loads(row[0]) if row else default


def set_meta(database: sqlite3.Connection, name: str, value: object) -> None:
    database.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (name, json.dumps(value)))


def count_records(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT total(pages) FROM outcomes").fetchone()[0])
