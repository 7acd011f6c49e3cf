"""The tables of pages.sqlite: format 1, and the ordered chain of migrations that follow it.

A new job is created in format 1 and then migrated, so old and new jobs take the same path. To change the
format, append one Migration to MIGRATIONS.
"""

import json
import sqlite3
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple

import msgpack

from fastcrawl import _core
from fastcrawl._catalog import out_of_scope, site_files
from fastcrawl._model.signals import UNREAD

APPLICATION_ID = int.from_bytes(b"fcrl")


class Migration(NamedTuple):
    """One step from a format to the next."""

    columns: Mapping[str, list[str]] = MappingProxyType({})
    """The definitions of the columns to add, by table."""
    tables: tuple[str, ...] = ()
    """The definitions of the tables to create."""
    indexes: tuple[str, ...] = ()
    """The definitions of the indexes to create."""
    finish: Callable[[sqlite3.Connection], None] = lambda db: None
    """Fills the new tables, and does whatever else the step needs."""
    generated: Mapping[str, str] = MappingProxyType({})
    """The columns to add to `pages` that are computed from others, each with its expression."""
    renamed: Mapping[str, str] = MappingProxyType({})
    """The new name of each table that is renamed. That happens first."""
    present: Callable[[sqlite3.Connection], Mapping[str, str]] = lambda db: {}
    """Does for a reader what `finish` does to old rows. It may fill temporary tables, and returns a subquery
    for each table whose rows must look different."""


def _count_page(row: str, sign: int) -> str:
    """Returns a trigger's statements that count a record, so that the counts cost nothing to read."""
    return f"""
        INSERT INTO outcomes VALUES (ifnull({row}.status, 0), ifnull({row}.error, ''), {row}.failed, {sign},
                                     {sign} * ({row}.data IS NOT NULL))
            ON CONFLICT DO UPDATE SET pages = pages + {sign}, items = items + excluded.items;
        INSERT INTO domains VALUES ({row}.domain, {sign}) ON CONFLICT DO UPDATE SET pages = pages + {sign};"""


def _count_skip(row: str, sign: int) -> str:
    return (
        f"INSERT INTO reasons VALUES ({row}.reason, {sign}) ON CONFLICT DO UPDATE SET urls = urls + {sign};"
    )


FORMAT_1 = f"""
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
CREATE TRIGGER page_added AFTER INSERT ON pages BEGIN {_count_page("new", 1)} END;
CREATE TRIGGER page_removed AFTER DELETE ON pages BEGIN {_count_page("old", -1)} END;
CREATE TRIGGER skip_added AFTER INSERT ON skipped BEGIN {_count_skip("new", 1)} END;
CREATE TRIGGER skip_removed AFTER DELETE ON skipped BEGIN {_count_skip("old", -1)} END;
CREATE TRIGGER skip_changed AFTER UPDATE OF reason ON skipped
    BEGIN {_count_skip("old", -1)} {_count_skip("new", 1)} END;
"""


def _finish_format_2(db: sqlite3.Connection) -> None:
    db.execute("CREATE INDEX copies ON pages (duplicate_of) WHERE duplicate_of IS NOT NULL")
    # Format 1 does not distinguish a seed's origin from one that a seed redirected to.
    db.create_function("origin_of", 1, _core.origin_of)
    db.execute(
        "INSERT INTO seeded SELECT origin FROM roots "
        "EXCEPT SELECT origin_of(location) FROM pages WHERE depth = 0 AND location IS NOT NULL "
        "UNION SELECT origin_of(url) FROM pages WHERE referrer IS NULL"
    )
    # The WARC files get a unique name, so that the archives of several jobs can share a folder.
    name = "'fastcrawl-' || strftime('%Y%m%d%H%M%S') || '-' || lower(hex(randomblob(6)))"
    db.execute(f"INSERT INTO meta VALUES ('archive_name', json_quote({name}))")


_TO_FORMAT_2 = Migration(
    columns={
        "pages": [
            "kind TEXT",
            "cause TEXT",
            "latency REAL",
            "capture INTEGER",
            "extracted INTEGER",
            "due_at TEXT",
            "etag TEXT",
            "modified TEXT",
            "history BLOB",
            "false_hints INTEGER",
            "fingerprint BLOB",
        ],
        "skipped": ["kind TEXT"],
    },
    tables=(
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
    ),
    finish=_finish_format_2,
)

LOST_CAPTURE = 0
"""The `capture` of a record whose body the archive has lost."""

_BODY = f"""CASE
    WHEN size IS NULL AND status BETWEEN 200 AND 299 AND NOT failed THEN 'content_type'
    WHEN size IS NULL OR capture = {LOST_CAPTURE} THEN 'none'
    WHEN capture IS NULL THEN 'no_bodies'
    WHEN error IN ('too_large', 'truncated', 'timeout', 'compression') THEN 'partial'
    ELSE 'stored' END"""


def _finish_format_3(db: sqlite3.Connection) -> None:
    db.execute("INSERT INTO segments SELECT file, max(offset + length) FROM captures GROUP BY 1")
    # The records up to this time were made without a look for placeholders.
    db.execute("INSERT INTO meta SELECT 'unexamined_until', json_quote(max(fetched_at)) FROM pages")


_TO_FORMAT_3 = Migration(
    columns={"pages": ["placeholder TEXT"]},
    generated={"body": _BODY},
    tables=(
        "segments (number INTEGER PRIMARY KEY, length INTEGER NOT NULL)",
        "strays (seed TEXT PRIMARY KEY, target TEXT NOT NULL, target_key BLOB NOT NULL)",
        "displaced (key BLOB PRIMARY KEY, target_key BLOB NOT NULL, visit INTEGER, record BLOB NOT NULL)",
    ),
    # These hold only the rare rows that tell of something missing, so they cost a crawl next to nothing.
    indexes=(
        "failures ON pages (error) WHERE failed",
        "refusals ON pages (status) WHERE status IN (401, 403)",
        "left_out ON pages (content_type) WHERE body = 'content_type'",
        f"lost_bodies ON pages (id) WHERE capture = {LOST_CAPTURE}",
        "extractor_errors ON pages (id) WHERE extract_error IS NOT NULL",
        "placeholders ON pages (placeholder) WHERE placeholder IS NOT NULL",
        "redirects ON pages (location) WHERE location IS NOT NULL",
        "skipped_seeds ON skipped (reason) WHERE depth = 0",
        "skipped_as_down ON skipped (id) WHERE reason = 'site_down'",
        "stray_targets ON strays (target_key)",
        "displaced_targets ON displaced (target_key)",
    ),
    finish=_finish_format_3,
)


def _finish_format_4(db: sqlite3.Connection) -> None:
    """Notes the length of the last segment, which alone can hold anything uncommitted in earlier formats."""
    for (end,) in db.execute("DELETE FROM meta WHERE name = 'archive' RETURNING value").fetchall():
        segment, length = json.loads(end)
        db.execute("INSERT OR REPLACE INTO segments VALUES (?, ?)", (segment, length))
        db.execute("INSERT INTO writes VALUES (?, 0)", (segment,))


def _present_format_4(db: sqlite3.Connection) -> dict[str, str]:
    """Shows the length of the last segment, which is the only one that a job of format 2 knows."""
    last = "SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM meta WHERE name = 'archive'"
    if db.execute("PRAGMA user_version").fetchone()[0] < 3:
        db.execute(f"INSERT INTO temp.segments {last}")
    return {}


_TO_FORMAT_4 = Migration(
    tables=("writes (number INTEGER PRIMARY KEY, serial INTEGER NOT NULL)",),
    finish=_finish_format_4,
    present=_present_format_4,
)


# In these columns, NULL stands for what a plain GET has that is not rendered.
_TO_FORMAT_5 = Migration(
    columns={
        "pages": ["method TEXT", "rendered INTEGER", "render_reason TEXT", "shape TEXT", "dom INTEGER"],
        "captures": ["request_length INTEGER", "brought_by BLOB", "version_of BLOB", "items TEXT"],
        "handovers": [
            "request_method TEXT",
            "request_headers TEXT",
            "request_body BLOB",
            "handler TEXT",
            "priority INTEGER",
            "retry INTEGER",
            "sent_in TEXT",
        ],
    },
    tables=(
        """shapes (
        origin TEXT, name TEXT, samples INTEGER NOT NULL, is_dynamic INTEGER NOT NULL,
        PRIMARY KEY (origin, name)
    ) WITHOUT ROWID""",
    ),
    indexes=(
        "other_methods ON pages (url) WHERE method IS NOT NULL",
        "taken_for_static ON pages (shape) WHERE render_reason = 'static'",
    ),
)

_TO_FORMAT_6 = Migration(
    tables=(
        "partly_committed (segment INTEGER NOT NULL, stand_in INTEGER)",
        """outgoing (
        shard INTEGER, sequence INTEGER, urls INTEGER NOT NULL, message BLOB NOT NULL,
        PRIMARY KEY (shard, sequence))""",
    ),
)

# Only `meta` gains entries, such as the removed patterns and the tokens of the bucket's marker. An earlier
# release would ignore them, and so must refuse the job.
_TO_FORMAT_7 = Migration()

_KEPT_BY_FORMAT_8 = (
    "key", "url", "kind", "method", "fetched_at", "status", "error", "location", "content_type", "encoding",
    "size", "title", "noindex", "data", "extract_error", "duplicate_of", "body", "rendered", "capture", "dom",
    "headers_hash",
)  # fmt: skip
EARLIER_COLUMNS = (*_KEPT_BY_FORMAT_8, "signals")
"""The columns of `pages` that `earlier_records` has too."""


def _keep_earlier_records(db: sqlite3.Connection, columns: tuple[str, ...] = _KEPT_BY_FORMAT_8) -> None:
    """Creates the triggers that keep what each record was before it is written, from the first recrawl on."""
    latest_recrawl = "FROM meta WHERE name = 'recrawl'"
    when = "json_extract(value, '$[0]'), strftime('%Y-%m-%dT%H:%M:%fZ')"
    keep = (
        f"INSERT INTO earlier_records (recrawl, at, page_id, {', '.join(columns)}) "
        f"SELECT {when}, old.id, {', '.join(f'old.{name}' for name in columns)} {latest_recrawl}"
    )
    # A record that replaces another has its id. For any other, a row without a URL says that there was none.
    note_absence = (
        f"INSERT INTO earlier_records (recrawl, at, key) SELECT {when}, new.key {latest_recrawl} "
        "AND NOT EXISTS (SELECT 1 FROM earlier_records WHERE key = new.key AND page_id = new.id)"
    )
    for name, event, statement in (
        ("keep_deleted_record", "DELETE", keep),
        ("keep_updated_record", "UPDATE OF fetched_at, location, duplicate_of, capture", keep),
        ("note_absent_record", "INSERT", note_absence),
    ):
        db.execute(
            f"CREATE TRIGGER {name} AFTER {event} ON pages WHEN EXISTS (SELECT 1 {latest_recrawl}) "
            f"BEGIN {statement}; END"
        )


_TO_FORMAT_8 = Migration(
    columns={
        "pages": ["nofollow INTEGER", "headers_hash INTEGER", "links_hash INTEGER"],
        "handovers": ["request_url TEXT", "is_form INTEGER"],
    },
    tables=(
        f"""earlier_records (
        id INTEGER PRIMARY KEY, recrawl INTEGER NOT NULL, at TEXT NOT NULL, page_id INTEGER,
        key BLOB NOT NULL, {", ".join(_KEPT_BY_FORMAT_8[1:])})""",
        """uncompared (
        id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, recrawl INTEGER NOT NULL, elapsed REAL NOT NULL,
        is_hinted INTEGER NOT NULL, looks_the_same INTEGER NOT NULL, fingerprint BLOB)""",
        "lost_fields (key BLOB, name TEXT, at TEXT NOT NULL, PRIMARY KEY (key, name)) WITHOUT ROWID",
        """aliases (
        mark BLOB PRIMARY KEY, key BLOB NOT NULL, twin BLOB NOT NULL, origin TEXT NOT NULL,
        state TEXT NOT NULL, guesses INTEGER NOT NULL)""",
        """guesses (
        origin TEXT, guess INTEGER, aliases INTEGER NOT NULL, samples INTEGER NOT NULL,
        is_refuted INTEGER NOT NULL, PRIMARY KEY (origin, guess)
    ) WITHOUT ROWID""",
    ),
    indexes=(
        "earlier_records_by_key ON earlier_records (key)",
        "aliases_by_key ON aliases (key)",
        "aliases_by_state ON aliases (state, origin)",
        "assets ON pages (failed) WHERE kind = 'asset'",
        "nofollow_of_seeds ON skipped (referrer) WHERE reason = 'nofollow' AND depth = 1",
    ),
    finish=_keep_earlier_records,
)

_ADDED = "FROM pages WHERE id BETWEEN new.first AND new.last"
# A trigger for each row of `pages` makes SQLite copy all the rows of a statement before it inserts them. So
# the catalog inserts the range of their ids into this view, whose trigger then does the same for all of them.
_ADDED_PAGES = (
    "CREATE VIEW added_pages (first, last) AS SELECT NULL, NULL WHERE false",
    f"""CREATE TRIGGER pages_added INSTEAD OF INSERT ON added_pages BEGIN
        INSERT INTO outcomes SELECT ifnull(status, 0), ifnull(error, ''), failed, count(*), count(data)
            {_ADDED} GROUP BY 1, 2, 3
            ON CONFLICT DO UPDATE SET pages = pages + excluded.pages, items = items + excluded.items;
        INSERT INTO domains SELECT domain, count(*) {_ADDED} GROUP BY 1
            ON CONFLICT DO UPDATE SET pages = pages + excluded.pages;
        INSERT INTO earlier_records (recrawl, at, key)
            SELECT json_extract(value, '$[0]'), strftime('%Y-%m-%dT%H:%M:%fZ'), key
            FROM meta CROSS JOIN (SELECT id, key {_ADDED}) AS added WHERE name = 'recrawl'
            AND NOT EXISTS (SELECT 1 FROM earlier_records WHERE key = added.key AND page_id = added.id);
    END""",
)


def _current_batch(packed: bytes) -> bytes:
    """Converts a batch of the journal. Before format 5 it had no notes, and a link had data for options."""
    parts = msgpack.unpackb(packed)
    if len(parts) > 6:
        return packed
    for links in parts[1]:
        if len(links) > 5 and isinstance(links[5], str):
            links[5] = [links[5]]
    return bytes(msgpack.packb([*parts, []]))


def _finish_format_9(db: sqlite3.Connection) -> None:
    out_of_scope.create_view(db)
    for statement in ("DROP TRIGGER page_added", "DROP TRIGGER note_absent_record", *_ADDED_PAGES):
        db.execute(statement)
    db.create_function("current_batch", 1, _current_batch)
    db.execute("UPDATE journal SET batch = current_batch(batch) WHERE batch != current_batch(batch)")


def _present_format_9(db: sqlite3.Connection) -> dict[str, str]:
    db.create_function("current_batch", 1, _current_batch)
    return {"journal": "(SELECT sequence, current_batch(batch) AS batch FROM main.journal)"}


_TO_FORMAT_9 = Migration(
    renamed={"skipped": "skipped_urls"},
    columns={"handovers": ["errback TEXT", "repeat_id TEXT"]},
    tables=out_of_scope.TABLES,
    finish=_finish_format_9,
    present=_present_format_9,
)


def _finish_format_10(db: sqlite3.Connection) -> None:
    site_files.create_table(db)
    db.execute("DROP TRIGGER keep_deleted_record")
    db.execute("DROP TRIGGER keep_updated_record")
    _keep_earlier_records(db, EARLIER_COLUMNS)
    db.execute("DROP TRIGGER note_absent_record")  # Since format 9, `pages_added` does its work.


# The default marks the old records without writing them again. A new record always sets the column.
_SIGNALS = f"signals TEXT DEFAULT '{UNREAD}'"
_TO_FORMAT_10 = Migration(
    columns={"pages": [_SIGNALS], "earlier_records": [_SIGNALS], "skipped_urls": ["detail TEXT"]},
    indexes=("payment_requests ON pages (id) WHERE status = 402",),
    finish=_finish_format_10,
    present=lambda db: {"site_files": site_files.OLD_ROWS},
)

MIGRATIONS = (
    _TO_FORMAT_2, _TO_FORMAT_3, _TO_FORMAT_4, _TO_FORMAT_5, _TO_FORMAT_6, _TO_FORMAT_7, _TO_FORMAT_8,
    _TO_FORMAT_9, _TO_FORMAT_10,
)  # fmt: skip
