"""Works out what a page may be used for, from its own signals and its site's files as of its fetch."""

import bisect
import sqlite3
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._catalog.site_files import SiteFiles
from fastcrawl._catalog.sql import Meta
from fastcrawl._model.signals import SiteFile, fields_of
from fastcrawl._settings import Settings
from fastcrawl._signals.usage import SiteSignals, Usage

MAX_CACHED_BYTES = 16_000_000
"""The cache is emptied when the files behind it are larger than this in all."""
_BYTES_OF_AN_ENTRY = 300
_NOTHING_SAID = Usage()


class _History(NamedTuple):
    """The times at which a site's files changed, and what they said in each period that was asked for."""

    times: list[str]
    periods: dict[int, SiteSignals]


class Usages:
    """Gives the usage of pages. It parses a site's files once for all its pages, in bounded memory."""

    def __init__(self, db: sqlite3.Connection, as_of: str | None = None) -> None:
        """With `as_of`, an ISO time, it leaves out the files that the job did not know before then."""
        self._as_of = as_of
        self._files = SiteFiles(db)
        self._user_agent: str = Meta(db).get("settings", {}).get("user_agent") or Settings().user_agent
        self._silent_site = SiteSignals(self._user_agent)
        self._histories: dict[str, _History] = {}
        self._cached_bytes = 0
        self._last_version = self._files.last_id()

    def refresh(self) -> None:
        """Forgets the sites of which a running crawl has stored new files. Call it after reading records."""
        last_version = self._files.last_id()
        if last_version != self._last_version:
            for origin in self._files.origins_added_after(self._last_version):
                self._histories.pop(origin, None)
            self._last_version = last_version

    def of(self, url: str, fetched_at: str, signals: str | None, content_type: str | None = None) -> Usage:
        """Returns the usage of the response from a URL. `signals` is the text of `Result.signals`."""
        site = self.site_at(_core.origin_of(url), fetched_at)
        if not signals and site is self._silent_site:
            return _NOTHING_SAID
        headers, meta = fields_of(signals)
        return site.usage(url, headers, meta, content_type)

    def site_at(self, origin: str, time: str) -> SiteSignals:
        """Returns what a site's files said at an ISO time."""
        if self._cached_bytes > MAX_CACHED_BYTES:
            self._histories.clear()
            self._cached_bytes = 0
        if (history := self._histories.get(origin)) is None:
            history = self._histories[origin] = _History(self._files.times_of_versions(origin), {})
            self._cached_bytes += _BYTES_OF_AN_ENTRY * (1 + len(history.times))
        period = bisect.bisect_right(history.times, time)
        if (site := history.periods.get(period)) is None:
            site = history.periods[period] = self._parse(origin, time)
        return site

    def _parse(self, origin: str, time: str) -> SiteSignals:
        robots_txt = self._files.at(origin, SiteFile.ROBOTS_TXT, time, self._as_of)
        tdmrep = self._files.at(origin, SiteFile.TDMREP, time, self._as_of)
        if not (site := SiteSignals(self._user_agent, robots_txt, tdmrep)):
            return self._silent_site
        self._cached_bytes += _BYTES_OF_AN_ENTRY + len(robots_txt) + len(tdmrep)
        return site
