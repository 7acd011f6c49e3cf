"""Gathers the figures of the two views that need no script: the overview and the crawl."""

from collections.abc import Sequence
from typing import NamedTuple

from fastcrawl._audit.checks.coverage import knows_all_links
from fastcrawl._audit.checks.findings import Check, Example, Findings, Group, Severity, Unchecked
from fastcrawl._audit.checks.run import CHECKS
from fastcrawl._audit.facts.database import Facts
from fastcrawl._audit.report.blocks import INDEXABLE
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.statistics import DomainLatency
from fastcrawl._display import formatting
from fastcrawl._display.problems import problem_lines
from fastcrawl._jobs.status import read_status

EXAMPLES_SHOWN = 3
SLOWEST_DOMAINS_SHOWN = 10
CHART_STEPS = 200
DEEP = 8
"""This click depth and all greater ones are counted together, as in scripts/site.js."""


class Overview(NamedTuple):
    pages: int
    by_severity: dict[Severity, int]
    by_depth: dict[str, int]
    by_indexability: dict[str, int]
    ranking: list[tuple[Group, list[Example]]]
    without_findings: list[Check]
    unchecked: list[Unchecked]
    knows_all_links: bool
    """If not, a page without a click depth may still have a path from a seed."""


class Crawl(NamedTuple):
    state: str
    problems: list[str]
    totals: dict[str, int]
    outcomes: dict[str, int]
    """The number of records by status, and by error."""
    skipped: dict[str, int]
    records_over_time: list[tuple[float, int]]
    """Unix times, each with the number of records by then."""
    slowest_domains: list[DomainLatency]


def overview_of(facts: Facts, findings: Findings, groups: Sequence[Group]) -> Overview:
    by_severity = dict.fromkeys(Severity, 0)
    for group in groups:
        by_severity[group.check.severity] += group.findings
    depth = f"iif(click_depth >= {DEEP}, '{DEEP}+', coalesce(click_depth || '', 'none'))"
    by_depth = _count_pages(facts, depth, order="1")
    found = {group.check.name for group in groups}
    all_links = knows_all_links(facts)
    checks_run = (check for check in CHECKS if all_links or not check.needs_all_links)
    return Overview(
        pages=sum(by_depth.values()),
        by_severity=by_severity,
        by_depth=by_depth,
        by_indexability=_count_pages(facts, INDEXABLE, order="2 DESC"),
        ranking=[(group, findings.examples(group.check, EXAMPLES_SHOWN)) for group in groups],
        without_findings=[check for check in checks_run if check.name not in found],
        unchecked=findings.unchecked,
        knows_all_links=all_links,
    )


def _count_pages(facts: Facts, expression: str, order: str) -> dict[str, int]:
    query = f"SELECT {expression}, count(*) FROM pages WHERE kind = 'page' GROUP BY 1 ORDER BY {order}"
    return dict(facts.db.execute(query))


def crawl_of(catalog: Catalog) -> Crawl:
    status = read_status(catalog)
    return Crawl(
        state=formatting.state(status),
        problems=list(problem_lines(status.problems)),
        totals={
            "fetched": status.fetched,
            "failed": status.failed,
            "queued": status.queued,
            "skipped": sum(status.skipped.values()),
        },
        outcomes={str(code): count for code, count in sorted(status.statuses.items())} | status.errors,
        skipped=status.skipped,
        records_over_time=_records_over_time(catalog),
        slowest_domains=catalog.statistics.slowest_domains(SLOWEST_DOMAINS_SHOWN),
    )


def _records_over_time(catalog: Catalog) -> list[tuple[float, int]]:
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
