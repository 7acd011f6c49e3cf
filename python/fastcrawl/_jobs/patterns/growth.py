"""Finds the pattern by which the queue of a running crawl grows fastest.

It reads a bounded sample of the latest links and records, so its cost does not depend on the job's size.
"""

from collections import deque
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.statistics import Visit
from fastcrawl._jobs import saved_settings
from fastcrawl._jobs.patterns import samples
from fastcrawl._jobs.patterns.groups import Group, by_shape
from fastcrawl._jobs.patterns.parameters import MIN_PAGES
from fastcrawl._jobs.patterns.urls import spread
from fastcrawl._jobs.patterns.verdicts import Judge, Verdict, wanted_as
from fastcrawl._model.batch import Batch

WINDOW = 60.0
"""Links count as new for so many seconds."""
LOOKS_KEPT = 4
LINKS_PER_LOOK = 300
PAGES_PER_LOOK = 60
"""The links of one look are taken from so many pages."""
RECORDS_PER_LOOK = 150
FIRST_RECORDS = 200
"""The first records of a job are its seeds and the pages near them, which the others may be variants of."""
MAX_WANTED = 1000
MIN_LINKS = 20
"""A pattern with fewer new links does not count as growing."""
LARGE_SHARE = 0.3
LEAD_TO_REPLACE = 1.5
"""A pattern must grow so many times as fast as the one that is shown, to take its place."""


class Growth(NamedTuple):
    pattern: str
    share: float
    """Its part of the new links that are still queued."""
    verdict: Verdict
    exclude: str | None
    """Its regular expression, if the crawl can do without it."""

    def describe(self) -> str:
        what = f" ({self.verdict.describe()})" if self.exclude else ""
        return f"{self.share:.0%} of the new links are {self.pattern}{what}"


class GrowthWatch:
    """Remembers the last few samples of one run."""

    def __init__(self) -> None:
        self._last_batch = 0
        self._last_record = 0
        self._links: deque[tuple[float, dict[bytes, str]]] = deque(maxlen=LOOKS_KEPT)
        self._visits: deque[Visit] = deque(maxlen=LOOKS_KEPT * RECORDS_PER_LOOK)
        self._wanted: set[str] = set()
        """The expressions that have matched a seed or a page with items, which may have left the sample."""
        self._wanted_urls: deque[str] = deque(maxlen=MAX_WANTED)
        self._shown: str | None = None

    def look(self, catalog: Catalog, now: float) -> Growth | None:
        """Samples what is new since the last look, and gives the pattern that grows fastest, if any does."""
        self._read(catalog, now)
        settings = saved_settings.settings_of(catalog)
        rules = settings.rules()
        links = {key: url for _, found in self._links for key, url in found.items()}
        queued = [url for url in samples.still_queued(catalog, links) if not rules.is_excluded(url.text)]
        if len(queued) < MIN_LINKS:
            return None
        visits = {
            visit.url: visit for visit in (*catalog.statistics.first_visits(FIRST_RECORDS), *self._visits)
        }
        sample = samples.recorded(visits.values()) + queued
        judge = samples.judge_of(catalog, settings, sample)
        group = self._choose([*_telling_parameters(judge, len(queued)), *by_shape(sample)])
        if not group:
            return None
        verdict = judge.verdict(group)
        if verdict.is_dispensable and self._matches_wanted(group.regex):
            verdict = Verdict.CONTENT
        exclude = group.regex if verdict.is_dispensable else None
        return Growth(group.pattern, len(group.queued) / len(queued), verdict, exclude)

    def _read(self, catalog: Catalog, now: float) -> None:
        if batches := catalog.journal.latest(self._last_batch, PAGES_PER_LOOK):
            self._last_batch = batches[0].sequence
        if links := _some_links(batches):
            self._links.append((now, links))
        while self._links and self._links[0][0] < now - WINDOW:
            self._links.popleft()
        last_record = catalog.pages.last_id()
        ids = spread(range(self._last_record + 1, last_record + 1), RECORDS_PER_LOOK)
        self._last_record = last_record
        visits = catalog.statistics.visits_by_id(ids)
        self._visits += visits
        self._wanted_urls += [visit.url for visit in visits if wanted_as(visit)]

    def _choose(self, groups: list[Group]) -> Group | None:
        """Of two that grow alike it takes the first, so a parameter comes before the shapes that have it."""

        def score(group: Group) -> float:
            return len(group.queued) * (LEAD_TO_REPLACE if group.pattern == self._shown else 1)

        chosen = max((group for group in groups if len(group.queued) >= MIN_LINKS), key=score, default=None)
        self._shown = chosen.pattern if chosen else None
        return chosen

    def _matches_wanted(self, regex: str) -> bool:
        if any(map(_core.Rules("any", (), [regex]).is_excluded, self._wanted_urls)):
            self._wanted.add(regex)
        return regex in self._wanted


def _telling_parameters(judge: Judge, queued: int) -> list[Group]:
    """Leaves out a parameter such as `?title=`, which is on nearly every URL of a script and says nothing.

    One such as `?lang=`, which is on all paths, must not hide a large one that the crawl can do without.
    """
    dispensable = [group for group in judge.parameters if judge.verdict(group).is_dispensable]
    if any(len(group.queued) >= LARGE_SHARE * queued for group in dispensable):
        return dispensable
    widespread = [group for group in judge.parameters if len({url.path for url in group.urls}) >= MIN_PAGES]
    return dispensable + widespread


def _some_links(batches: list[Batch]) -> dict[bytes, str]:
    """Samples the links that pages have led to. Seeds and sitemaps do not make a queue grow by themselves."""
    pages = [links for batch in batches for links in batch.links if links.depth and links.kind.has_record]
    found = [link for page in spread(pages, PAGES_PER_LOOK) for link in _core.unpack_links(page.packed)]
    # Keys are hashes, so this choice cannot fall in step with the order of a page's links.
    return dict(sorted(found)[:LINKS_PER_LOOK])
