"""The data that an extractor hands from one page to another. The first for a key holds.

A plain link may reach the page first. It is then fetched again, so that the order of a crawl does not matter.
"""

import sqlite3

from fastcrawl import _core
from fastcrawl.policy.messages import FOLLOWED, Batch, Done, Found, Task
from fastcrawl.storage.intake import Intake


def follow(db: sqlite3.Connection, intake: Intake, found: Found, batch: Batch) -> None:
    followed = intake.follow(found, batch)
    for key, _ in _core.unpack_links(followed) if found.data else ():
        if not db.execute("INSERT OR IGNORE INTO handovers VALUES (?, ?)", (key, found.data)).rowcount:
            continue
        removal = "DELETE FROM pages WHERE key = ? AND status < 400 RETURNING url, depth, referrer, domain"
        for url, depth, referrer, domain in db.execute(removal, (key,)).fetchall():
            batch.requeued.append(
                Task(key, url, depth, referrer, kind=FOLLOWED if depth else "", data=found.data)
            )
            batch.unrecorded.append(domain)


def came_too_early(db: sqlite3.Connection, task: Task, batch: Batch) -> bool:
    """Queues a task again if it has no record yet, and was fetched without the data that is meant for it."""
    if task.data or not (
        row := db.execute("SELECT data FROM handovers WHERE key = ?", (task.key,)).fetchone()
    ):
        return False
    batch.done.append(Done(task.key, _core.domain_of(task.url), "skipped"))
    batch.requeued.append(task._replace(data=row[0]))
    return True
