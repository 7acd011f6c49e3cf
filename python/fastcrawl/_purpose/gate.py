"""The SiteGate of --purpose: reads each site's tdmrep.json, and skips what the site's files refuse."""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from fastcrawl import _core
from fastcrawl._model.lease import Lease
from fastcrawl._model.request import Request
from fastcrawl._model.result import GateReport, Retry, SiteCheck
from fastcrawl._purpose.judge import Judge, SiteFiles
from fastcrawl._purpose.tdmrep_fetch import TdmrepFetch, tdmrep_url
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.gates import Check, GateContext, Screened, SiteFileGate
from fastcrawl._scheduler.leases import OpenLease
from fastcrawl._scheduler.site import Site
from fastcrawl._signals.usage import SiteSignals

FILE_NAME = "tdmrep.json"
"""Also the name of the site's note, which has the `read_at` of the robots.txt that the file was read with."""


class _Known(NamedTuple):
    """A site's files, and what they say. They hold until its robots.txt has another `read_at`."""

    read_at: float | None
    files: SiteFiles
    signals: SiteSignals


class PurposeGate(SiteFileGate):
    """It follows the gate of robots.txt, and closes whenever that has read its file anew."""

    def __init__(self, context: GateContext) -> None:
        super().__init__(context)
        self._judge = Judge(self._settings)
        self._known: WeakKeyDictionary[Site, _Known] = WeakKeyDictionary()
        """An entry ends when its site is moved to disk."""
        self._rules = self._settings.offsite_rules()
        self._fetches: dict[str, TdmrepFetch] = {}
        """Those that are under way, by origin. A resumed run begins them again."""

    def is_open(self, domain: Domain, site: Site, now: float) -> bool:
        read_with = site.notes.get(FILE_NAME)
        if read_with and read_with[0] == site.robots.read_at:
            return True
        # A file that robots.txt forbids is not requested.
        return bool(self._robots(site).disallowing_rule(tdmrep_url(site.origin)))

    def next_check(self, site: Site, now: float) -> Check:
        if site.origin not in self._fetches:
            self._fetches[site.origin] = TdmrepFetch(
                site.origin, self._robots(site), self._settings, self._rules
            )
        fetch = self._fetches[site.origin]
        return Check(self, fetch.request, fetch.crawl_delay)

    def on_answer(self, lease: OpenLease, answer: GateReport, now: float) -> None:
        assert isinstance(answer, SiteCheck)
        site = lease.site
        if (body := self._fetches[site.origin].on_answer(answer)) is not None:
            del self._fetches[site.origin]
            site.save_file(FILE_NAME, body)
            site.notes = site.notes | {FILE_NAME: [site.robots.read_at]}
            site.clear_strikes()
        self._failing_sites.on_answer(lease, now)

    def on_failure(self, lease: OpenLease, retry: Retry, now: float) -> None:
        del self._fetches[lease.site.origin]
        was_redirected = retry.request.url != tdmrep_url(lease.site.origin)
        self._add_strike(FILE_NAME, lease, retry, now, was_redirected=was_redirected)

    def screen(self, site: Site, requests: list[Request]) -> Sequence[Screened]:
        if not (signals := self._known_of(site).signals):
            return requests
        return [self._judge.refused_by_site(signals, request) or request for request in requests]

    def amend(self, site: Site, lease: Lease) -> Lease:
        known = self._known_of(site)
        return lease._replace(extras=(*lease.extras, known.files)) if known.signals else lease

    def _robots(self, site: Site) -> _core.Robots:
        return site.robots.obeyed(self._settings)[1]

    def _known_of(self, site: Site) -> _Known:
        """Gives the files as the site has served them, so --ignore-robots does not lift what they refuse."""
        known = self._known.get(site)
        if known is None or known.read_at != site.robots.read_at:
            files = SiteFiles(site.robots.load(), site.load_file(FILE_NAME))
            known = self._known[site] = _Known(site.robots.read_at, files, self._judge.parse(files))
        return known
