"""Gathers the figures of a report that take more than one query: progress over time, and broken links."""

from dataclasses import dataclass, field

from fastcrawl._output.export.links import LinkChecker, Verdict, verdict
from fastcrawl._settings import Settings
from fastcrawl._store.catalog import Catalog

CHART_STEPS = 200
MAX_TARGETS = 200
MAX_SOURCES = 10


@dataclass
class BrokenTarget:
    outcome: str
    links: int = 0
    sources: list[tuple[str, str]] = field(default_factory=list)
    """The first pages that link to it, each with the link's text."""


@dataclass
class BrokenLinks:
    targets: dict[str, BrokenTarget] = field(default_factory=dict)
    """The first targets that were met, by URL."""
    broken: int = 0
    unverified: int = 0


def records_over_time(catalog: Catalog) -> list[tuple[float, int]]:
    """The points of the chart: Unix times, each with the number of records by then."""
    if (span := catalog.statistics.time_span()) is None:
        return []
    first, last = span
    step = max(last - first, 0.001) / CHART_STEPS
    points = [(first, 0)]
    for number, count in catalog.statistics.records_per_step(first, step):
        so_far = points[-1][1]
        points.append((first + number * step, so_far))
        points.append((first + min(number + 1, CHART_STEPS) * step, so_far + count))
    return points


def broken_links(catalog: Catalog, settings: Settings) -> BrokenLinks:
    """Without --check-links, a job knows only the first page that led to each failure."""
    if settings.check_links:
        rows = (tuple(row.values()) for row in LinkChecker(catalog, settings).rows())
    else:
        rows = (
            (source, url, "", verdict(status, error), status, error)
            for source, url, status, error in catalog.statistics.failed_links()
        )
    found = BrokenLinks()
    for source, url, text, its_verdict, status, error in rows:
        if its_verdict is Verdict.UNVERIFIED:
            found.unverified += 1
        if its_verdict is not Verdict.BROKEN:
            continue
        found.broken += 1
        if url in found.targets or len(found.targets) < MAX_TARGETS:
            target = found.targets.setdefault(url, BrokenTarget(str(error or status)))
            target.links += 1
            if target.links <= MAX_SOURCES:
                target.sources.append((source, text))
    return found
