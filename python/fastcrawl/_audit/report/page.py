"""Gathers the findings of a report, and writes it as HTML. `_text` escapes all that came from a site.

A list of findings may be as long as the job, so each is read once and in order, and none is held in memory.
"""

import functools
import html
import itertools
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from importlib import resources
from typing import NamedTuple

from fastcrawl import __version__, _core
from fastcrawl._audit.check.anchors import broken_anchors
from fastcrawl._audit.check.faults import LinkFaults
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import Row
from fastcrawl._catalog.redirects import follow, redirect_target
from fastcrawl._catalog.statistics import DomainLatency
from fastcrawl._display import formatting
from fastcrawl._display.problems import problem_lines
from fastcrawl._export.links import LinkChecker, Target, Verdict, verdict
from fastcrawl._files.temporary import Scratch, ScratchSet
from fastcrawl._jobs import saved_settings
from fastcrawl._jobs.anchors import has_links
from fastcrawl._jobs.status import Status, read_status
from fastcrawl._model.text import printable
from fastcrawl._settings import Settings

SLOWEST_DOMAINS_SHOWN = 10
MAX_UNFOLDED = 10
MAX_RELATED_UNFOLDED = 3
CHART_STEPS = 200


class Entry(NamedTuple):
    subject: str
    """A URL, or a title."""
    outcome: str = ""
    related: Iterable[tuple[str, str]] = ()
    """Other URLs, each with a remark."""
    related_count: int = 0


class Finding(NamedTuple):
    name: str
    columns: tuple[str, ...]
    """The headings for the fields of an entry. One that is empty is left out."""
    entries: Iterable[Entry]
    note: str = ""
    is_fault: bool = False


def findings(catalog: Catalog, settings: Settings) -> Iterator[Finding]:
    """The findings, in the report's order. The entries of one can be read only until the next is taken."""
    queries = catalog.findings
    failed = (
        Entry(url, f"{outcome}: {cause}" if cause else str(outcome))
        for url, outcome, cause in queries.failed()
    )
    yield Finding("Pages that failed", ("Page", "Error", ""), failed, is_fault=True)
    yield from _link_findings(catalog, settings)
    yield Finding("Redirect chains", ("From", "Redirects", "Through"), _chains(catalog, settings))
    yield Finding(
        "Pages that only a sitemap knows", ("Page", "", ""), map(Entry, _orphans(catalog, settings))
    )
    yield Finding("Pages without a title", ("Page", "", ""), map(Entry, queries.without_title()))
    yield Finding("Repeated titles", ("Title", "", "Pages"), _by_subject(queries.repeated_titles()))
    yield Finding("Pages that have copies", ("Original", "", "Copies"), _by_subject(queries.copies()))


def _link_findings(catalog: Catalog, settings: Settings) -> Iterator[Finding]:
    """The findings about links. Without --check-links, a job knows only the first link to a failure."""
    note = ""
    rows: Iterable[Row] = LinkChecker(catalog, settings).rows()
    if not has_links(catalog, settings):
        note = "These are in scope, each with the first page that led to it. --check-links finds them all."
        rows = (
            Target(verdict(status, error), status, error).row(source, url)
            for source, url, status, error in catalog.statistics.failed_links()
        )
    columns = "Target", "Result", "Found on"
    with LinkFaults() as links, LinkFaults() as anchors:
        links.add(rows)
        yield Finding("Broken links", columns, _entries(links, Verdict.BROKEN), note, is_fault=True)
        if has_links(catalog, settings) and settings.bodies:
            anchors.add(broken_anchors(catalog, settings))
            entries = _entries(anchors, Verdict.BROKEN)
            yield Finding("Broken anchors", ("Target", "", "Found on"), entries, is_fault=True)
        yield Finding("Links that could not be checked", columns, _entries(links, Verdict.UNVERIFIED))


def _entries(faults: LinkFaults, wanted: Verdict) -> Iterator[Entry]:
    for fault in faults.with_verdict(wanted, most_linked_first=True):
        yield Entry(fault.target, fault.outcome, fault.sources, fault.source_count)


def _chains(catalog: Catalog, settings: Settings) -> Iterator[Entry]:
    """The chains of two redirects or more, each from its start."""
    rules = settings.rules("any")
    with ScratchSet(catalog.key_of(rules, to).hex() for _, to in catalog.findings.redirects()) as targets:
        for url, _ in catalog.findings.redirects():
            if catalog.key_of(rules, url).hex() not in targets:
                hops = filter(redirect_target, follow(catalog, rules, url))
                if len(chain := [(str(hop.location), f"by {hop.status}") for hop in hops]) > 1:
                    yield Entry(url, str(len(chain)), chain, len(chain))


def _orphans(catalog: Catalog, settings: Settings) -> Iterator[str]:
    """The pages that a sitemap lists and no other page links to. With --no-follow, no links were read."""
    if not settings.follow and not settings.check_links:
        return
    if catalog.imports.state():
        # An imported page that has no known referrer has the kind of a listed one.
        return
    rules = settings.rules("any")
    with Scratch("CREATE TABLE listed (usual_key, key, url, PRIMARY KEY (usual_key, key))") as scratch:
        db = scratch.db
        listed = ((rules.key(url), key, url) for key, url in catalog.findings.listed())
        if not db.executemany("INSERT INTO listed VALUES (?, ?, ?)", listed).rowcount:
            return
        # A link carries its URL's usual key, which a page whose spelling was fetched apart does not have.
        db.create_function("key_of", 1, functools.partial(catalog.key_of, rules))
        statement = "DELETE FROM listed WHERE usual_key = ? AND key = key_of(?) AND key != ?"
        for source, packed in catalog.findings.links_of_pages():
            db.executemany(statement, ((key, url, source) for key, url in _core.unpack_links(packed)))
        yield from (url for (url,) in db.execute("SELECT url FROM listed ORDER BY url"))


def _by_subject(rows: Iterable[tuple[str, int, str]]) -> Iterator[Entry]:
    for (subject, count), group in itertools.groupby(rows, key=lambda row: row[:2]):
        yield Entry(subject, related=((url, "") for _, _, url in group), related_count=count)


def pieces(catalog: Catalog) -> Iterator[str]:
    """Writes the page, piece by piece."""
    status = read_status(catalog)
    settings = saved_settings.settings_of(catalog)
    seeds = [_core.origin_of(url) for url in catalog.scope.root_urls(one_per_host=True, limit=2)]
    title = _text(f"Crawl of {seeds[0]}{' and others' if len(seeds) > 1 else ''}" if seeds else "Crawl")
    state = formatting.state(status)
    totals = {"fetched": status.fetched, "failed": status.failed, "queued": status.queued}
    totals |= {"skipped": sum(status.skipped.values())}
    yield f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="referrer" content="no-referrer"><title>{title}</title>
<style>{resources.files(__package__).joinpath("style.css").read_text()}</style>
<h1>{title}</h1>
<p>{_text(state)}. Reported by fastcrawl {__version__} at {_time(datetime.now(UTC).timestamp())} UTC.</p>
{"".join(f'<p class="bad">{_text(line)}</p>' for line in problem_lines(status.problems))}
<div class="totals">{"".join(f"<div><b>{count:,}</b>{name}</div>" for name, count in totals.items())}</div>
<h2>Findings</h2>"""
    for finding in findings(catalog, settings):
        yield from _finding(finding)
    yield f"""
<h2>Records over time</h2>{_chart(_records_over_time(catalog))}
<div class="pair"><div><h2>Statuses and errors</h2>{_outcomes(status)}</div>
<div><h2>Reasons for skipping</h2>{_bars(status.skipped)}</div></div>
<h2>Slowest domains</h2>{_slowest(catalog.statistics.slowest_domains(SLOWEST_DOMAINS_SHOWN))}
</html>
"""


def _text(value: object) -> str:
    return html.escape(printable(str(value)))


def _link(url: str) -> str:
    shown = _text(url if len(url) < 200 else f"{url[:200]}…")
    return f'<a href="{_text(url)}">{shown}</a>' if url.startswith(("http://", "https://")) else shown


def _time(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S}"


def _table(head: str, rows: Iterable[str]) -> str:
    body = "\n".join(f"<tr>{row}</tr>" for row in rows)
    return f"<table>{head}{body}</table>" if body else "<p>None.</p>"


def _chart(points: list[tuple[float, int]]) -> str:
    if not points:
        return "<p>None.</p>"
    (first, _), (last, highest) = points[0], points[-1]
    line = " ".join(
        f"{80 + 870 * (at - first) / (last - first):.1f},{190 - 175 * count / highest:.1f}"
        for at, count in points
    )
    levels = "".join(
        f'<line x1="80" x2="950" y1="{y}" y2="{y}"/>'
        f'<text x="72" y="{y + 4}" text-anchor="end">{count:,}</text>'
        for count in sorted({0, highest // 2, highest})
        for y in [round(190 - 175 * count / highest)]
    )
    return (
        f'<svg viewBox="0 0 960 215" role="img" aria-label="{highest:,} records over time">'
        f'{levels}<polyline points="{line}"/><text x="80" y="210">{_time(first)} UTC</text>'
        f'<text x="950" y="210" text-anchor="end">{formatting.duration(last - first)} later</text></svg>'
    )


def _outcomes(status: Status) -> str:
    counts = {str(code): count for code, count in sorted(status.statuses.items())} | status.errors
    return _bars(counts, bad=[name for name in counts if name[0] not in "123"])


def _bars(counts: Mapping[str, int], bad: Iterable[str] = ()) -> str:
    highest = max(counts.values(), default=1)
    rows = (
        f'<td>{_text(name)}</td><td class="number">{count:,}</td>'
        f'<td class="bar{" bad" if name in bad else ""}">'
        f'<i style="width:{100 * count / highest:.0f}%"></i></td>'
        for name, count in counts.items()
    )
    return _table("", rows)


def _slowest(domains: list[DomainLatency]) -> str:
    head = "".join(
        f'<th class="number">{name}</th>' for name in ("Records", "Mean time to answer", "Longest")
    )
    rows = (
        f'<td>{_text(domain)}</td><td class="number">{pages:,}</td>'
        f'<td class="number">{mean * 1000:,.0f} ms</td><td class="number">{longest * 1000:,.0f} ms</td>'
        for domain, pages, mean, longest in domains
    )
    return _table(f"<tr><th>Domain</th>{head}</tr>", rows)


def _finding(finding: Finding) -> Iterator[str]:
    """One finding with its list. A long list is folded, and a finding with no entries takes one line."""
    # The rows wait in a temporary file, since their number comes before them.
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as rows:
        count = 0
        for entry in finding.entries:
            rows.writelines(_row(entry, finding.columns))
            count += 1
        style = "none" if not count else "bad" if finding.is_fault else "some"
        heading = f'<b class="{style}">{count:,}</b> {finding.name}'
        if not count:
            yield f'<p class="finding">{heading}</p>'
            return
        is_open = finding.is_fault and count <= MAX_UNFOLDED
        head = "".join(f"<th>{name}</th>" for name in finding.columns if name)
        yield f'<details class="finding"{" open" if is_open else ""}><summary>{heading}</summary>'
        yield f"<p>{finding.note}</p><table><tr>{head}</tr>"
        rows.seek(0)
        while piece := rows.read(65_536):
            yield piece
        yield "</table></details>"


def _row(entry: Entry, columns: tuple[str, ...]) -> Iterator[str]:
    _, outcome_column, related_column = columns
    yield f"<tr><td>{_link(entry.subject)}</td>"
    if outcome_column:
        yield f"<td>{_text(entry.outcome)}</td>"
    if related_column:
        yield "<td>"
        yield from _related(entry)
        yield "</td>"
    yield "</tr>\n"


def _related(entry: Entry) -> Iterator[str]:
    for number, (url, remark) in enumerate(entry.related):
        if number == MAX_RELATED_UNFOLDED:
            yield f"<details><summary>{entry.related_count - number:,} more</summary>"
        elif number:
            yield "<br>"
        yield f"{_link(url)} <small>{_text(remark)}</small>"
    if entry.related_count > MAX_RELATED_UNFOLDED:
        yield "</details>"


def _records_over_time(catalog: Catalog) -> list[tuple[float, int]]:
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
