"""Finds the redirects that lead back to where they began. Each hop is a record, so only the Store can."""

import sqlite3

from fastcrawl import _core
from fastcrawl._model import MAX_REDIRECTS, Task

_HOP = """
    SELECT location, url, depth, referrer, ifnull(kind, '') FROM pages
    WHERE key = ? AND status BETWEEN 300 AND 399 AND location IS NOT NULL
"""


def way_back(db: sqlite3.Connection, rules: _core.Rules, task: Task, location: str) -> list[Task]:
    """The recorded hops from `location` to `task`, if they lead there."""
    hops: list[Task] = []
    while (key := rules.key(location)) != task.key:
        if len(hops) >= MAX_REDIRECTS or not (row := db.execute(_HOP, (key,)).fetchone()):
            return []
        location, url, depth, referrer, kind = row
        hops.append(Task(key, url, depth, referrer, kind=kind))
    return hops
