"""The data that an extractor hands from one page to another.

The first for a key holds, and only its source can renew it, once in a recrawl. A page that was fetched
without its data is fetched again, so that the order of a crawl does not matter.
"""

import sqlite3

from fastcrawl import _core
from fastcrawl._jobs import recrawl
from fastcrawl._model import Batch, Done, Found, Task

_KEEP = """
    INSERT INTO handovers VALUES (?1, ?2, ?3, ?4)
    ON CONFLICT DO UPDATE SET data = ?2, recrawl = ?4 WHERE source = ?3 AND recrawl < ?4"""


def keep(db: sqlite3.Connection, found: Found, recrawls: int, batch: Batch) -> None:
    """`found` has the links that were followed."""
    for key, _ in _core.unpack_links(found.links):
        before = _data(db, key)
        if db.execute(_KEEP, (key, found.data, found.referrer, recrawls)).rowcount and before != found.data:
            recrawl.ask_again(db, key, batch)


def came_too_early(db: sqlite3.Connection, task: Task, batch: Batch) -> bool:
    """Queues a task again if it was fetched without the data that is meant for it."""
    if (data := _data(db, task.key)) in (None, task.data):
        return False
    batch.done.append(Done(task.key, _core.domain_of(task.url), "skipped"))
    batch.requeued.append(task._replace(data=data, validators=task.validators and (None, None)))
    return True


def _data(db: sqlite3.Connection, key: bytes) -> str | None:
    return next(
        (data for (data,) in db.execute("SELECT data FROM handovers WHERE key = ?", (key,)).fetchall()), None
    )
