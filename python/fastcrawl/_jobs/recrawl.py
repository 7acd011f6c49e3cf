"""A recrawl: its beginning, its end, and the pages that it asks for again.

Invariant: a key is in `pending` exactly when it has a result and is queued or leased all the same.
"""

import sqlite3
import struct
from datetime import datetime
from typing import Any, NamedTuple, Self

from fastcrawl._files.warc import iso_time
from fastcrawl._model import SITEMAP, Batch, Task
from fastcrawl._settings import Settings
from fastcrawl._store.admission import freshness
from fastcrawl._store.catalog.catalog import get_meta, set_meta
from fastcrawl._store.catalog.journal import Journal

MOST_FALSE_HINTS = 2
"""After so many visits for nothing, a sitemap's date for a page is ignored until the page does change."""
_ROWS = 4096
_TASK = """
    SELECT pages.id, key, url, depth, referrer, ifnull(kind, ''), handovers.data, etag, modified
    FROM pages LEFT JOIN handovers USING (key) WHERE key NOT IN (SELECT key FROM pending)"""


class Recrawl(NamedTuple):
    """The job's latest."""

    number: int = 0
    began_at: str = ""
    is_open: bool = False
    due: int = 0
    not_due: int = 0
    next_due_at: str | None = None

    @classmethod
    def of(cls, db: sqlite3.Connection) -> Self:
        return cls(*get_meta(db, "recrawl", ()))


def is_under_way(db: sqlite3.Connection) -> bool:
    latest = Recrawl.of(db)
    return latest.is_open or bool(latest.number and db.execute("SELECT 1 FROM pending LIMIT 1").fetchone())


def begin(db: sqlite3.Connection, journal: Journal, now: float, *, everything: bool) -> Recrawl:
    """One that is open goes on as it is, unless it is now to visit everything and was not before."""
    latest = Recrawl.of(db)
    if latest.is_open and not (everything and latest.not_due):
        return latest
    if not latest.is_open:
        db.execute("DELETE FROM visits")
        latest = Recrawl(latest.number + 1, iso_time(now), True)
    limit, last = "9" if everything else latest.began_at, 0
    query = (
        f"{_TASK} AND pages.id > ? AND ifnull(due_at, '') <= ? AND fetched_at <= ? ORDER BY 1 LIMIT {_ROWS}"
    )
    while rows := db.execute(query, (last, limit, latest.began_at)).fetchall():
        journal.append(Batch(requeued=[_pend(db, row) for row in rows]))
        last = rows[-1][0]
    query = (
        "SELECT key, url, referrer, etag, modified FROM sitemaps WHERE key NOT IN (SELECT key FROM pending)"
    )
    rows = [
        (0, key, url, 0, referrer, SITEMAP, None, *rest) for key, url, referrer, *rest in db.execute(query)
    ]
    journal.append(Batch(requeued=[_pend(db, row) for row in rows]))
    others = (
        "SELECT count(*), min(due_at) FROM pages WHERE due_at > ? AND key NOT IN (SELECT key FROM pending)"
    )
    not_due, next_due_at = db.execute(others, (limit,)).fetchone()
    (due,) = db.execute("SELECT count(*) FROM pending JOIN pages USING (key)").fetchone()
    latest = latest._replace(due=due, not_due=not_due, next_due_at=next_due_at)
    set_meta(db, "recrawl", latest)
    return latest


def end(db: sqlite3.Connection) -> None:
    set_meta(db, "recrawl", Recrawl.of(db)._replace(is_open=False))


def outcomes(db: sqlite3.Connection) -> dict[str, int]:
    """Of the latest."""
    return dict(db.execute("SELECT outcome, count(*) FROM visits GROUP BY 1"))


def ask_again(db: sqlite3.Connection, key: bytes, batch: Batch) -> None:
    """For the whole body of a recorded page."""
    for row in db.execute(f"{_TASK} AND key = ? AND status < 400", (key,)).fetchall():
        batch.requeued.append(_pend(db, row)._replace(validators=(None, None)))


def take_hints(
    db: sqlite3.Connection, dates: tuple[tuple[bytes, float], ...], now: float, batch: Batch
) -> None:
    """Asks for the pages that a sitemap says have changed since their last visit, due or not."""
    latest = Recrawl.of(db)
    query = f"{_TASK} AND key = ? AND fetched_at < min(?, ?) AND ifnull(false_hints, 0) < {MOST_FALSE_HINTS}"
    for key, moment in dates if latest.is_open else ():
        if 0 < moment < now + 86400:
            for row in db.execute(query, (key, iso_time(moment), latest.began_at)).fetchall():
                batch.requeued.append(_pend(db, row, is_hinted=True))


def _pend(db: sqlite3.Connection, row: tuple[Any, ...], *, is_hinted: bool = False) -> Task:
    _, key, url, depth, referrer, kind, data, etag, modified = row
    db.execute("INSERT INTO pending VALUES (?, ?)", (key, is_hinted))
    return Task(key, url, depth, referrer, kind=kind, data=data, validators=(etag, modified))


def due_at(settings: Settings, visited_at: float, history: freshness.History, depth: int) -> str:
    """A seed is never neglected for changing too often, since it leads to what is new."""
    greatest = settings.max_interval
    least = min(settings.min_interval, greatest)
    interval = freshness.interval(history, least, greatest)
    if not depth and (freshness.rate(history) or 0) * least >= 1:
        interval = least
    return iso_time(visited_at + interval)


def reschedule(db: sqlite3.Connection, settings: Settings) -> None:
    """After a change of the intervals."""
    db.create_function(
        "due", 3, lambda at, history, depth: due_at(settings, unix_time(at), unpack(history), depth)
    )
    db.execute("UPDATE pages SET due_at = due(fetched_at, history, depth)")


def unix_time(iso: str) -> float:
    return datetime.fromisoformat(iso).timestamp()


def pack(history: freshness.History) -> bytes:
    return struct.pack(f"<{len(history)}f", *history)


def unpack(packed: bytes | None) -> freshness.History:
    return struct.unpack(f"<{len(packed) // 4}f", packed) if packed else [0.0]
