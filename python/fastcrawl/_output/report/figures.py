"""What a report says, gathered from the job."""

import sqlite3
from dataclasses import dataclass, field
from typing import NamedTuple

from fastcrawl._output.export.links import BROKEN, UNVERIFIED, Links, verdict
from fastcrawl._settings import Settings

STEPS = 200
DOMAINS = 10
TARGETS, SOURCES = 200, 10


class Slow(NamedTuple):
    domain: str
    pages: int
    mean: float
    longest: float


@dataclass
class Broken:
    outcome: str
    links: int = 0
    sources: list[tuple[str, str]] = field(default_factory=list)
    """The first pages that hold it, each with the link's text."""


@dataclass
class Damage:
    targets: dict[str, Broken] = field(default_factory=dict)
    """The first that were met."""
    broken: int = 0
    unverified: int = 0


def progress(db: sqlite3.Connection) -> list[tuple[float, int]]:
    """Unix times, and the number of records by then."""
    moment = "(julianday({}) - 2440587.5) * 86400".format
    first, last = db.execute(
        f"SELECT {moment('min(fetched_at)')}, {moment('max(fetched_at)')} FROM pages"
    ).fetchone()
    if first is None:
        return []
    step, points = max(last - first, 0.001) / STEPS, [(first, 0)]
    query = (
        f"SELECT cast(({moment('fetched_at')} - ?) / ? AS INTEGER), count(*) FROM pages GROUP BY 1 ORDER BY 1"
    )
    for number, count in db.execute(query, (first, step)):
        so_far = points[-1][1]
        points += [(first + number * step, so_far), (first + min(number + 1, STEPS) * step, so_far + count)]
    return points


def slowest(db: sqlite3.Connection) -> list[Slow]:
    query = "SELECT domain, count(*), avg(latency), max(latency) FROM pages WHERE latency IS NOT NULL"
    return [Slow(*row) for row in db.execute(f"{query} GROUP BY 1 ORDER BY 3 DESC LIMIT {DOMAINS}")]


def damage(db: sqlite3.Connection, settings: Settings) -> Damage:
    """Without --check-links, a job knows only the first page that led to each failure."""
    found = Damage()
    if settings.check_links:
        rows = (tuple(row.values()) for row in Links(db, settings).rows())
    else:
        query = "SELECT referrer, url, status, error FROM pages WHERE referrer IS NOT NULL"
        query += " AND (status >= 400 OR failed)"
        rows = ((source, url, "", verdict(*outcome), *outcome) for source, url, *outcome in db.execute(query))
    for source, target, text, ending, status, error in rows:
        found.unverified += ending == UNVERIFIED
        if ending != BROKEN:
            continue
        found.broken += 1
        if target in found.targets or len(found.targets) < TARGETS:
            entry = found.targets.setdefault(target, Broken(str(error or status)))
            entry.links += 1
            entry.sources += [(source, text)] * (entry.links <= SOURCES)
    return found
