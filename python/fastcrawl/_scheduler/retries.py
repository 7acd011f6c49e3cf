"""The retry policy: what the Scheduler does about failed requests, site checks and leases that end."""

import logging
import random

from fastcrawl import _core
from fastcrawl._model.lease import MAX_WAIT_IN_FETCHER
from fastcrawl._model.reasons import WaitReason
from fastcrawl._model.request import MAX_ROBOTS_REDIRECTS, Kind, Request
from fastcrawl._model.result import Failure, LeaseEnd, LoginAnswer, Retry, SessionPage, SiteCheck
from fastcrawl._politeness.token_bucket import backoff
from fastcrawl._scheduler.failing_sites import FailingSites
from fastcrawl._scheduler.frontier import Frontier, pack
from fastcrawl._scheduler.health import Health
from fastcrawl._scheduler.leases import Leases, OpenLease
from fastcrawl._scheduler.network import NetworkWatch
from fastcrawl._scheduler.placement import ASSUMED_SPEED
from fastcrawl._scheduler.session import Session
from fastcrawl._scheduler.site import BrokenOff, Site
from fastcrawl._settings import Settings
from fastcrawl._settings.values import without_login

_LEAD_TIME = MAX_WAIT_IN_FETCHER / 2
"""A domain is leased this long before its wait ends, so that the lease is at the Fetcher in time."""

log = logging.getLogger("fastcrawl.scheduler")


class RetryPolicy:
    def __init__(
        self,
        settings: Settings,
        frontier: Frontier,
        leases: Leases,
        network: NetworkWatch,
        failing_sites: FailingSites,
        session: Session,
        rng: random.Random,
    ) -> None:
        self._settings = settings
        self._frontier = frontier
        self._leases = leases
        self._network = network
        self._failing_sites = failing_sites
        self._session = session
        self._rng = rng

    def on_report(self, report: Retry | SiteCheck | LoginAnswer | SessionPage | LeaseEnd, now: float) -> None:
        # Leases are fenced: a report about one that is closed, or is from an earlier run, is ignored.
        if (lease := self._leases.get(report.lease)) is None:
            return
        if isinstance(report, SessionPage):
            self._session.on_page(report)
        elif isinstance(report, LoginAnswer) or (
            lease.id == self._session.lease and not isinstance(report, LeaseEnd)
        ):
            self._on_login_report(lease, report, now)
        elif lease.site_check is Kind.WITNESS:
            self._on_witness_report(lease, report, now)
        elif isinstance(report, LeaseEnd):
            self._on_lease_end(lease, report, now)
        elif isinstance(report, SiteCheck):
            self._on_site_check(lease, report, now)
        elif lease.site_check:
            self._on_failed_site_check(lease, report, now)
        elif report.request.key in lease.requests:
            self._on_failed_request(lease, report, now)

    def on_page_served(self, site: Site, request: Request) -> None:
        if request.is_repeatable:
            site.last_good_url = request.current_url
        elif not site.last_good_url:
            site.last_good_url = f"{site.origin}/robots.txt"
        if site.health.cause:
            site.health = Health()

    def close(self, lease: OpenLease, *, crashed: bool = False) -> None:
        """Closes a lease, and puts its requests that have no result back in their queue."""
        self._leases.close(lease)
        if lease.site_check is Kind.WITNESS:
            self._network.on_witness_ended()
        requests = list(lease.requests.values())
        if crashed:
            requests = [request._replace(crashes=request.crashes + 1) for request in requests]
        self._frontier.put_back(lease.site.origin, requests)

    def _on_witness_report(self, lease: OpenLease, report: Retry | SiteCheck | LeaseEnd, now: float) -> None:
        if isinstance(report, SiteCheck):
            self._network.on_witness_answer(lease.issued_at, now)
        elif isinstance(report, Retry):
            self._network.on_witness_failure(now)
        else:
            self._network.on_witness_ended(not_before=now + report.wait - _LEAD_TIME)
        self.close(lease)

    def _on_login_report(self, lease: OpenLease, report: Retry | SiteCheck | LoginAnswer, now: float) -> None:
        self.close(lease)
        if not isinstance(report, Retry):
            self._session.on_answer(report)
            return
        is_own_site = _core.origin_of(report.request.url) == lease.site.origin
        may_be_outage = is_own_site and not report.failure.was_sent
        if may_be_outage:
            self._failing_sites.add_strike(lease, report, now)
        self._session.on_failure(report, now, may_be_outage=may_be_outage)

    def _on_lease_end(self, lease: OpenLease, end: LeaseEnd, now: float) -> None:
        domain = lease.domain
        if end.was_answered:
            self._failing_sites.on_answer(lease, now)
        lease.requests.update((each.key, each) for each in end.redirected if each.key in lease.requests)
        if end.pages_per_second and not lease.site_check:
            known = domain.pages_per_second or ASSUMED_SPEED
            domain.pages_per_second = (known + min(end.pages_per_second, 5 * known)) / 2
        if end.wait > MAX_WAIT_IN_FETCHER:
            # A redirected robots.txt may have waited for another domain, so that holds up only its site.
            waiter = lease.site if lease.site_check else domain
            waiter.not_before = max(waiter.not_before, now + end.wait - _LEAD_TIME)
        if end.wait_reason is not WaitReason.NONE and (end.wait or domain.not_before <= now):
            domain.wait_reason = end.wait_reason
        if end.rendering:
            self._leases.mark_rendering(lease)
            self._frontier.put_back(lease.site.origin, ())
        else:
            self.close(lease)

    def _on_site_check(self, lease: OpenLease, check: SiteCheck, now: float) -> None:
        site = lease.site
        self.close(lease)
        if lease.site_check is Kind.PROBE:
            site.health = Health()
        elif lease.site_check is Kind.ROBOTS:
            self._on_robots(lease, check, now)
        self._failing_sites.on_answer(lease, now)

    def _on_robots(self, lease: OpenLease, check: SiteCheck, now: float) -> None:
        site, domain = lease.site, lease.domain
        site.robots_sets_cookies = check.sets_cookies or (
            site.robots_sets_cookies and bool(site.robots_redirects)
        )
        if check.location and len(site.robots_redirects) < MAX_ROBOTS_REDIRECTS:
            site.robots_redirects.append(check.location)
            return
        site.set_robots(check.body, now)
        site.health = Health(failure_streak=site.health.failure_streak, outages=site.health.outages)
        delay = 0.0 if self._settings.ignore_robots else site.crawl_delay(self._settings.user_agent)
        if delay > MAX_WAIT_IN_FETCHER:
            domain.not_before = max(domain.not_before, now + delay - _LEAD_TIME)
            domain.wait_reason = WaitReason.DELAY
        elif delay:
            site.not_before = now + delay

    def _on_failed_site_check(self, lease: OpenLease, retry: Retry, now: float) -> None:
        site = lease.site
        self.close(lease)
        if retry.failure.was_answered:
            self._failing_sites.on_answer(lease, now)
        if site.robots_redirects and retry.failure is not Failure.NOT_QUICK:
            # The fault may be that of the site to which robots.txt redirected.
            retry = retry._replace(error=None, failure=Failure.TEMPORARY)
        site.robots_redirects.clear()
        if lease.site_check is Kind.ROBOTS and retry.failure.was_sent:
            retry = retry._replace(cause=f"robots.txt: {retry.cause}")
        self._failing_sites.add_strike(lease, retry, now)

    def _on_failed_request(self, lease: OpenLease, retry: Retry, now: float) -> None:
        site, health, request = lease.site, lease.site.health, retry.request
        self._leases.remove_request(request.key)
        if not retry.failure.was_sent:
            self._frontier.put_back(site.origin, [request])
            self._failing_sites.add_strike(lease, retry, now)
            return
        if retry.failure.doubts_session:
            # A retry that is due goes before the whole queue. This page shows whether a login has worked.
            self._frontier.delay(lease.domain, site, request, now)
            self._session.on_doubt(retry)
            return
        is_overload = retry.failure is Failure.OVERLOAD
        # A page that fails a second time says nothing new about its site. An overload counts double.
        if not request.attempts and not retry.result:
            health.failure_streak += 2 if is_overload else 1
        if not health.strikes:
            health.cause = retry.cause
        # If nothing at all has answered meanwhile, the next attempt waits until the site does.
        may_be_outage = retry.failure is Failure.BROKEN_OFF and self._network.is_silent_since(lease.issued_at)
        if (health.is_suspect and not site.last_good_url) or (may_be_outage and not retry.result):
            self._failing_sites.add_strike(lease, retry, now)
        if retry.result:
            # The dispatcher records the failure if the site then answers. If not, the page starts afresh.
            site.unconfirmed[request.key] = BrokenOff(lease.issued_at, now, retry.result)
            self._frontier.put_back(site.origin, [request._replace(attempts=0, excused=request.excused + 1)])
            return
        request = request._replace(attempts=request.attempts + 1)
        if is_overload:
            # The whole domain is pausing, so the request needs no delay of its own.
            self._frontier.add(site.origin, [pack(request)], request.priority)
            when = "after its domain's pause"
        else:
            wait = backoff(self._settings.backoff, request.attempts, self._rng)
            self._frontier.delay(lease.domain, site, request, now + wait)
            when = f"in {wait:.1f}s"
        url = without_login(request.url)
        log.debug("retrying %s %s; attempt %d failed: %s", url, when, request.attempts, retry.cause)
