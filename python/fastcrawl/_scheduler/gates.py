"""The SiteGate, which is what must happen before a site gets requests, and the gates of a plain crawl."""

import math
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

from fastcrawl._model.lease import LEAD_TIME, MAX_WAIT_IN_FETCHER, Lease
from fastcrawl._model.reasons import SkipReason, WaitReason
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Failure, GateReport, Result, Retry, SiteCheck, Skip
from fastcrawl._model.robots import RobotsFetch
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.failing_sites import FailingSites
from fastcrawl._scheduler.leases import Leases, OpenLease
from fastcrawl._scheduler.site import Health, Site
from fastcrawl._settings import Settings

Screened = Request | Result | Skip
"""A request that may be sent, or what it comes to without being sent."""


class GateContext(NamedTuple):
    """The parts of the Scheduler that a gate may use."""

    settings: Settings
    leases: Leases
    failing_sites: FailingSites
    rng: random.Random


class Check(NamedTuple):
    """A request that a gate makes on behalf of a site. It is leased like a page, but is never queued."""

    gate: "SiteGate"
    request: Request
    crawl_delay: float = 0.0
    """That of the request's own site. It counts if that is on another domain."""
    first_url: str | None = None
    """The URL whose redirects have led to the request, if that is not on the site."""


class SiteGate:
    """A condition that a site must meet before its pages are leased, and the requests that bring it about.

    The dispatcher asks the gates in order, and the first that is closed has its check leased. A site has one
    check under way at a time. By default a gate is open.
    """

    def __init__(self, context: GateContext) -> None:
        self._settings, self._leases, self._failing_sites, self._rng = context

    def is_open(self, domain: Domain, site: Site, now: float) -> bool:
        return True

    def next_check(self, site: Site, now: float) -> Check | None:
        """The request that may open the gate. With None, it is asked again after the next message."""
        return None

    def review(self, domain: Domain, site: Site, now: float) -> Check | None:
        """Looks at a site that is failing. It may give a check, which is sent even while the site waits."""
        return None

    def on_answer(self, lease: OpenLease, answer: GateReport, now: float) -> None:
        """Takes the answer to one of its checks."""

    def on_failure(self, lease: OpenLease, retry: Retry, now: float) -> None:
        """Takes the failure of one of its checks, which by default counts against the site."""
        if retry.failure.was_answered:
            self._failing_sites.on_answer(lease, now)
        self._failing_sites.add_strike(lease, retry, now)

    def on_unsent(self, lease: OpenLease, not_before: float) -> None:
        """Takes back a check that must wait. It may be for another domain, so only its own site waits."""
        lease.site.not_before = max(lease.site.not_before, not_before)

    def on_page(self, report: GateReport) -> None:
        """Takes what any Stage has reported of a page. That may be a `Retry` with a doubt."""

    def crawl_delay(self, site: Site) -> float:
        """The least number of seconds between two requests to a site."""
        return 0.0

    def screen(self, site: Site, requests: list[Request]) -> Sequence[Screened]:
        """Replaces each of the requests for a lease that must not be sent."""
        return requests

    def amend(self, site: Site, lease: Lease) -> Lease:
        """Adds what the Fetcher needs to know to a lease of pages."""
        return lease


MakeGate = Callable[[GateContext], SiteGate]


class SiteFileGate(SiteGate):
    """A gate that stays closed until it has read a file of the site's rules, or knows that there is none."""

    def _add_strike(
        self, file_name: str, lease: OpenLease, retry: Retry, now: float, *, was_redirected: bool
    ) -> None:
        if retry.failure.was_answered:
            self._failing_sites.on_answer(lease, now)
        if was_redirected and retry.failure is not Failure.NOT_QUICK:
            # The fault may be that of the site to which the file redirected.
            retry = retry._replace(error=None, failure=Failure.TEMPORARY)
        if retry.failure.was_sent:
            retry = retry._replace(cause=f"{file_name}: {retry.cause}")
        self._failing_sites.add_strike(lease, retry, now)


class RobotsGate(SiteFileGate):
    """Reads each site's robots.txt before its pages, and again once a day, and obeys it."""

    def __init__(self, context: GateContext, stale_before: float = -math.inf) -> None:
        """A file that was read before the time `stale_before` is read again, however young it is."""
        super().__init__(context)
        self._stale_before = stale_before

    def is_open(self, domain: Domain, site: Site, now: float) -> bool:
        return site.robots.is_fresh(now, self._stale_before)

    def next_check(self, site: Site, now: float) -> Check:
        return Check(self, site.robots.fetch.request)

    def on_answer(self, lease: OpenLease, answer: GateReport, now: float) -> None:
        assert isinstance(answer, SiteCheck)
        site, robots = lease.site, lease.site.robots
        robots.sets_cookies = answer.sets_cookies or (robots.sets_cookies and bool(robots.fetch.redirects))
        if (body := robots.fetch.on_answer(answer.location, answer.body)) is not None:
            robots.set(body, now)
            site.clear_strikes()
            self._delay_first_page(lease.domain, site, now)
        self._failing_sites.on_answer(lease, now)

    def on_failure(self, lease: OpenLease, retry: Retry, now: float) -> None:
        robots = lease.site.robots
        self._add_strike("robots.txt", lease, retry, now, was_redirected=bool(robots.fetch.redirects))
        robots.fetch = RobotsFetch(lease.site.origin)

    def crawl_delay(self, site: Site) -> float:
        return site.robots.crawl_delay(self._settings)

    def screen(self, site: Site, requests: list[Request]) -> list[Screened]:
        _, rules = site.robots.obeyed(self._settings)
        return [
            Skip(each, SkipReason.ROBOTS) if rules.disallowing_rule(each.url) else each for each in requests
        ]

    def amend(self, site: Site, lease: Lease) -> Lease:
        return lease._replace(robots_txt=site.robots.obeyed(self._settings)[0])

    def _delay_first_page(self, domain: Domain, site: Site, now: float) -> None:
        """Keeps the Crawl-delay after the request for robots.txt, which was sent without knowing of it."""
        delay = self.crawl_delay(site)
        if delay > MAX_WAIT_IN_FETCHER:
            domain.not_before = max(domain.not_before, now + delay - LEAD_TIME)
            domain.wait_reason = WaitReason.DELAY
        elif delay:
            site.not_before = now + delay


class ProbeGate(SiteGate):
    """Learns whether a failing site is there before it gets more pages, each of which would lose an attempt.

    A probe asks for a page that the site once served. For a ping, any response will do.
    """

    def is_open(self, domain: Domain, site: Site, now: float) -> bool:
        return self.next_check(site, now) is None

    def next_check(self, site: Site, now: float) -> Check | None:
        if site.health.is_suspect and site.last_good_url:
            return self._check(site, Kind.PROBE, site.last_good_url)
        if _awaits_ping(site) and (url := self._failing_sites.ping_url(site)):
            return self._check(site, Kind.PING, url)
        return None

    def on_answer(self, lease: OpenLease, answer: GateReport, now: float) -> None:
        if lease.check and lease.check.request.kind is Kind.PROBE:
            lease.site.health = Health()
        self._failing_sites.on_answer(lease, now)

    def screen(self, site: Site, requests: list[Request]) -> Sequence[Screened]:
        if not site.unconfirmed:
            return requests
        return [self._failing_sites.confirmed_failure(site, each) or each for each in requests]

    def _check(self, site: Site, kind: Kind, url: str) -> Check:
        return Check(self, Request(key=b"", url=url, depth=0, referrer=site.origin, kind=kind))


def _awaits_ping(site: Site) -> bool:
    """Whether a site has broken requests off, and has not answered since."""
    health = site.health
    is_breaking_off = health.strikes and health.failure is Failure.BROKEN_OFF
    if is_breaking_off and (site.last_good_url or not health.is_suspect):
        return True
    return any(each.failed_at > site.answered_at for each in site.unconfirmed.values())


class ConnectivityGate(SiteGate):
    """Decides the fate of a failing site. In doubt it sends a connectivity check to a reference site."""

    def review(self, domain: Domain, site: Site, now: float) -> Check | None:
        reference = self._failing_sites.review(domain.name, site, now)
        if not reference or self._leases.checks[Kind.CONNECTIVITY_CHECK]:
            return None
        request = Request(b"", reference.url, depth=0, referrer=site.origin, kind=Kind.CONNECTIVITY_CHECK)
        return Check(self, request, reference.crawl_delay)

    def on_answer(self, lease: OpenLease, answer: GateReport, now: float) -> None:
        assert lease.check
        self._failing_sites.network.on_check_answer(lease.check.request.url, lease.issued_at, now)

    def on_failure(self, lease: OpenLease, retry: Retry, now: float) -> None:
        assert lease.check
        self._failing_sites.network.on_check_failure(lease.check.request.url, now)

    def on_unsent(self, lease: OpenLease, not_before: float) -> None:
        assert lease.check
        self._failing_sites.network.on_check_ended(lease.check.request.url, not_before)
