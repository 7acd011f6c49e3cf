"""Gathers what a report tells the owner of a site: each kind of finding with its full list."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._model.request import MAX_REDIRECTS
from fastcrawl._output.check import formats
from fastcrawl._output.check.anchors import broken_anchors, link_row
from fastcrawl._output.export.links import LinkChecker, is_worth_telling, verdict
from fastcrawl._settings import Settings
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.exports import Row


class Entry(NamedTuple):
    subject: str
    """A URL, or a title."""
    outcome: str = ""
    related: tuple[tuple[str, str], ...] = ()
    """Other URLs, each with a remark."""


class Finding(NamedTuple):
    name: str
    columns: tuple[str, ...]
    """The headings for the fields of an entry. One that is empty is left out."""
    entries: list[Entry]
    note: str = ""
    is_fault: bool = False


def findings(catalog: Catalog, settings: Settings) -> list[Finding]:
    queries = catalog.findings
    failed = [
        Entry(url, f"{outcome}: {cause}" if cause else str(outcome))
        for url, outcome, cause in queries.failed()
    ]
    return [
        Finding("Pages that failed", ("Page", "Error", ""), failed, is_fault=True),
        *_link_findings(catalog, settings),
        Finding("Redirect chains", ("From", "Redirects", "Through"), list(_chains(catalog, settings))),
        Finding(
            "Pages that only a sitemap knows", ("Page", "", ""), list(map(Entry, _orphans(catalog, settings)))
        ),
        Finding("Pages without a title", ("Page", "", ""), list(map(Entry, queries.without_title()))),
        Finding("Repeated titles", ("Title", "", "Pages"), _by_subject(queries.repeated_titles())),
        Finding("Pages that have copies", ("Original", "", "Copies"), _by_subject(queries.copies())),
    ]


def _link_findings(catalog: Catalog, settings: Settings) -> Iterator[Finding]:
    """Without --check-links, a job knows only the first page that led to each failure."""
    note = ""
    rows: Iterable[Row] = LinkChecker(catalog, settings).rows()
    if not settings.check_links:
        note = "These are in scope, each with the first page that led to it. --check-links finds them all."
        rows = (
            link_row(source, url, "", status, error) | {"verdict": verdict(status, error)}
            for source, url, status, error in catalog.statistics.failed_links()
        )
    links = formats.grouped([row for row in rows if is_worth_telling(row)], 0)
    columns = "Target", "Result", "Found on"
    yield Finding("Broken links", columns, _entries(links.broken), note, is_fault=True)
    if settings.check_links and settings.bodies:
        anchors = formats.grouped(list(broken_anchors(catalog, settings)), 0)
        yield Finding("Broken anchors", ("Target", "", "Found on"), _entries(anchors.broken), is_fault=True)
    yield Finding("Links that could not be checked", columns, _entries(links.unverified))


def _entries(targets: list[Row]) -> list[Entry]:
    return [
        Entry(
            each["target"],
            formats.outcome_of(each),
            tuple((source["page"], source["text"]) for source in each["sources"]),
        )
        for each in sorted(targets, key=lambda each: -len(each["sources"]))
    ]


def _chains(catalog: Catalog, settings: Settings) -> Iterator[Entry]:
    """Those of two redirects or more, each from its start."""
    rules = settings.rules("any")
    hops = {rules.key(url): (url, status, target) for url, status, target in catalog.findings.redirects()}
    later_hops = {rules.key(target) for _, _, target in hops.values()}
    for start in (url for key, (url, _, _) in hops.items() if key not in later_hops):
        url = start
        chain: list[tuple[str, str]] = []
        while (hop := hops.get(rules.key(url))) and len(chain) < MAX_REDIRECTS:
            _, status, url = hop
            chain.append((url, f"by {status}"))
        if len(chain) > 1:
            yield Entry(start, str(len(chain)), tuple(chain))


def _orphans(catalog: Catalog, settings: Settings) -> list[str]:
    """With --no-follow, no links were read."""
    listed = catalog.findings.listed() if settings.follow or settings.check_links else {}
    for source, packed in catalog.findings.links_of_pages() if listed else ():
        for key, _ in _core.unpack_links(packed):
            if key != source:
                listed.pop(key, None)
    return sorted(listed.values())


def _by_subject(pairs: list[tuple[str, str]]) -> list[Entry]:
    groups = itertools.groupby(pairs, key=lambda pair: pair[0])
    entries = [Entry(subject, related=tuple((url, "") for _, url in group)) for subject, group in groups]
    return sorted(entries, key=lambda entry: -len(entry.related))
