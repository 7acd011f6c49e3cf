"""The tables of pages.sqlite. A new job is made in version 1 and upgraded, so there is one path to test."""

import sqlite3

from fastcrawl import _core

VERSION = 2
APPLICATION_ID = int.from_bytes(b"fcrl")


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


_VERSION_1 = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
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

_COLUMNS_OF_2 = {
    "pages": (
        *("kind TEXT", "cause TEXT", "latency REAL", "capture INTEGER", "extracted INTEGER", "due_at TEXT"),
        *("etag TEXT", "modified TEXT", "history BLOB", "false_hints INTEGER", "fingerprint BLOB"),
    ),
    "skipped": ("kind TEXT",),
}
_TABLES_OF_2 = (
    "seeded (origin TEXT PRIMARY KEY) WITHOUT ROWID",
    """sitemaps (
        key BLOB PRIMARY KEY, url TEXT NOT NULL, referrer TEXT, status INTEGER, error TEXT, cause TEXT,
        urls INTEGER, failed INTEGER NOT NULL, etag TEXT, modified TEXT)""",
    "suspects (key BLOB PRIMARY KEY) WITHOUT ROWID",
    "allowances (family TEXT PRIMARY KEY, spent INTEGER NOT NULL)",
    """captures (
        id INTEGER PRIMARY KEY, url TEXT NOT NULL, date TEXT NOT NULL, status INTEGER NOT NULL,
        media_type TEXT, digest TEXT NOT NULL, file INTEGER NOT NULL, offset INTEGER NOT NULL,
        length INTEGER NOT NULL, original INTEGER, print BLOB UNIQUE)""",
    "handovers (key BLOB PRIMARY KEY, data TEXT NOT NULL, source TEXT, recrawl INTEGER NOT NULL)",
    "anchors (key BLOB PRIMARY KEY, links BLOB NOT NULL)",
    """checks (
        key BLOB PRIMARY KEY, url TEXT NOT NULL, referrer TEXT, status INTEGER, error TEXT, location TEXT,
        has_cookies INTEGER NOT NULL, failed INTEGER NOT NULL)""",
    "pending (key BLOB PRIMARY KEY, is_hinted INTEGER NOT NULL) WITHOUT ROWID",
    "visits (id INTEGER PRIMARY KEY, url TEXT NOT NULL, outcome TEXT NOT NULL)",
    """changes (
        key BLOB, recrawl INTEGER, change TEXT NOT NULL, at TEXT NOT NULL, PRIMARY KEY (key, recrawl)
    ) WITHOUT ROWID""",
)


def version_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def create(database: sqlite3.Connection) -> None:
    """Leaves its transaction open."""
    database.executescript(f"BEGIN; {_VERSION_1}")
    upgrade(database)


def upgrade(database: sqlite3.Connection) -> None:
    """Within the caller's transaction."""
    if version_of(database) == VERSION:
        return
    for table, columns in _COLUMNS_OF_2.items():
        for column in columns:
            database.execute(f"ALTER TABLE {table} ADD COLUMN {column}")
    for table in _TABLES_OF_2:
        database.execute(f"CREATE TABLE {table}")
    database.execute("CREATE INDEX copies ON pages (duplicate_of) WHERE duplicate_of IS NOT NULL")
    # Version 1 does not tell a seed's origin from one that a seed redirected to.
    database.create_function("origin_of", 1, _core.origin_of)
    database.execute(
        "INSERT INTO seeded SELECT origin FROM roots "
        "EXCEPT SELECT origin_of(location) FROM pages WHERE depth = 0 AND location IS NOT NULL "
        "UNION SELECT origin_of(url) FROM pages WHERE referrer IS NULL"
    )
    # The archives of several jobs can then share a folder.
    name = "'fastcrawl-' || strftime('%Y%m%d%H%M%S') || '-' || lower(hex(randomblob(6)))"
    database.execute(f"INSERT INTO meta VALUES ('archive_name', json_quote({name}))")
    database.execute(f"PRAGMA user_version = {VERSION}")


def disguise(database: sqlite3.Connection) -> None:
    """Lets a reader take an older job for a current one, and writes nothing to it."""
    if version_of(database) == VERSION:
        return
    database.execute("PRAGMA temp_store = MEMORY")
    for table, columns in _COLUMNS_OF_2.items():
        empty = ", ".join(f"NULL AS {column.split()[0]}" for column in columns)
        database.execute(f"CREATE TEMP VIEW {table} AS SELECT *, {empty} FROM main.{table}")
    for table in _TABLES_OF_2:
        database.execute(f"CREATE TEMP TABLE {table}")
