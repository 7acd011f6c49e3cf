"""Takes results back, so that their tasks are done again."""

import sqlite3

from fastcrawl._model import CHECK, SITEMAP, Batch, Task
from fastcrawl._store.catalog.journal import Journal

_ROWS = 4096
_IDLE = "key NOT IN (SELECT key FROM pending)"


def records(db: sqlite3.Connection, journal: Journal, which: str) -> None:
    fields = "id, domain, ifnull(kind, ''), handovers.data, key, url, depth, referrer"
    which = f"({which}) AND {_IDLE}"
    source = f"pages LEFT JOIN handovers USING (key) WHERE id > ? AND ({which}) ORDER BY id LIMIT {_ROWS}"
    last = 0
    while rows := db.execute(f"SELECT {fields} FROM {source}", (last,)).fetchall():
        db.executemany("DELETE FROM pages WHERE id = ?", [row[:1] for row in rows])
        db.executemany(
            "UPDATE pages SET duplicate_of = NULL WHERE duplicate_of = ?", [row[5:6] for row in rows]
        )
        tasks = [Task(*row[4:])._replace(kind=row[2], data=row[3]) for row in rows]
        journal.append(Batch(requeued=tasks, unrecorded=[row[1] for row in rows]))
        last = rows[-1][0]


def sitemaps_and_checks(db: sqlite3.Connection, journal: Journal, sitemaps: str, checks: str) -> None:
    """Takes the condition for each."""
    for table, kind, depth, which in (("sitemaps", SITEMAP, 0, sitemaps), ("checks", CHECK, 1, checks)):
        some = f"SELECT rowid FROM {table} WHERE ({which}) AND {_IDLE} LIMIT {_ROWS}"
        while rows := db.execute(
            f"DELETE FROM {table} WHERE rowid IN ({some}) RETURNING key, url, referrer"
        ).fetchall():
            journal.append(
                Batch(requeued=[Task(key, url, depth, referrer, kind=kind) for key, url, referrer in rows])
            )
