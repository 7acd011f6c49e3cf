"""The retry policy: what the Scheduler does about failed requests, failing sites and leases that end."""

import logging
import random

from fastcrawl._model.lease import MAX_WAIT_IN_FETCHER
from fastcrawl._model.reasons import SkipReason, WaitReason
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Failure, LeaseEnd, Result, Retry, SiteCheck, Skip
from fastcrawl._politeness.token_bucket import backoff
from fastcrawl._scheduler.frontier import Frontier, pack
from fastcrawl._scheduler.leases import Leases, OpenLease
from fastcrawl._scheduler.placement import ASSUMED_SPEED
from fastcrawl._scheduler.site import Site
from fastcrawl._settings import Settings
from fastcrawl._settings.values import without_login

MAX_ROBOTS_REDIRECTS = 5
"""After more redirects, robots.txt counts as missing (RFC 9309, section 2.3.1.2)."""
EXTRA_STRIKES = 3
"""A site that has served pages may fail this many more rounds before it is given up."""
_LEAD_TIME = MAX_WAIT_IN_FETCHER / 2
"""A domain is leased this long before its wait ends, so that the lease is at the Fetcher in time."""
_NOT_WORTH_PARKING = (Kind.SITEMAP, Kind.ASSET, Kind.CHECK)
"""Requests of these kinds fail with their site, so that they do not keep a job from finishing."""

log = logging.getLogger("fastcrawl.scheduler")


def result_without_request(site: Site, request: Request, now: float) -> Result | Skip | None:
    """What a request to a failing site comes to without being sent. It is None if it should wait."""
    if site.last_error == SkipReason.PRIVATE_ADDRESS:
        return Skip(request, SkipReason.PRIVATE_ADDRESS)
    if request.kind is Kind.BARE_SEED and site.last_error not in (None, "dns") and not site.last_good_url:
        return Skip(request, SkipReason.NO_HTTPS)
    if not site.is_hopeless and not (site.given_up and request.kind in _NOT_WORTH_PARKING):
        return None
    if site.last_error:
        return Result(request, now, error=site.last_error, failed=True, cause=site.last_cause)
    return Skip(request, SkipReason.SITE_DOWN)


class RetryPolicy:
    def __init__(self, settings: Settings, frontier: Frontier, leases: Leases, rng: random.Random) -> None:
        self._settings = settings
        self._frontier = frontier
        self._leases = leases
        self._rng = rng

    def on_report(self, report: Retry | SiteCheck | LeaseEnd, now: float) -> None:
        # Leases are fenced: a report about one that is closed, or is from an earlier run, is ignored.
        if (lease := self._leases.get(report.lease)) is None:
            return
        if isinstance(report, LeaseEnd):
            self._on_lease_end(lease, report, now)
        elif isinstance(report, SiteCheck):
            self._on_site_check(lease, report, now)
        elif lease.site_check:
            self._on_failed_site_check(lease, report, now)
        elif report.request.key in lease.requests:
            self._on_failed_request(lease, report, now)

    def on_page_served(self, site: Site, request: Request) -> None:
        site.last_good_url = request.current_url
        site.strikes = site.failure_streak = 0
        site.given_up = site.is_hopeless = False

    def close(self, lease: OpenLease, *, crashed: bool = False) -> None:
        """Closes a lease, and puts its requests that have no result back in their queue."""
        self._leases.close(lease)
        requests = list(lease.requests.values())
        if crashed:
            requests = [request._replace(crashes=request.crashes + 1) for request in requests]
        self._frontier.put_back(lease.site.origin, requests)

    def _on_lease_end(self, lease: OpenLease, end: LeaseEnd, now: float) -> None:
        domain = lease.domain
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
        self.close(lease)

    def _on_site_check(self, lease: OpenLease, check: SiteCheck, now: float) -> None:
        site, domain = lease.site, lease.domain
        self.close(lease)
        if lease.site_check is Kind.PROBE:
            site.strikes = site.failure_streak = 0
        elif check.location and len(site.robots_redirects) < MAX_ROBOTS_REDIRECTS:
            site.robots_redirects.append(check.location)
        else:
            site.set_robots(check.body, now)
            site.strikes = 0
            delay = 0.0 if self._settings.ignore_robots else site.crawl_delay(self._settings.user_agent)
            if delay > MAX_WAIT_IN_FETCHER:
                domain.not_before = max(domain.not_before, now + delay - _LEAD_TIME)
                domain.wait_reason = WaitReason.DELAY
            elif delay:
                site.not_before = now + delay

    def _on_failed_site_check(self, lease: OpenLease, retry: Retry, now: float) -> None:
        site = lease.site
        self.close(lease)
        if site.robots_redirects:
            # The fault may be that of the site to which robots.txt redirected.
            retry = retry._replace(error=None, failure=Failure.TEMPORARY)
        site.robots_redirects.clear()
        is_about_robots = lease.site_check is Kind.ROBOTS and retry.failure.was_sent
        site.last_cause = f"robots.txt: {retry.cause}" if is_about_robots else retry.cause
        site.last_error = retry.error
        self._add_strike(site, retry.failure, now)

    def _on_failed_request(self, lease: OpenLease, retry: Retry, now: float) -> None:
        site, request = lease.site, retry.request
        self._leases.remove_request(request.key)
        site.last_cause = retry.cause
        site.last_error = retry.error
        if not retry.failure.was_sent:
            self._frontier.put_back(site.origin, [request])
            self._add_strike(site, retry.failure, now)
            return
        is_overload = retry.failure is Failure.OVERLOAD
        # A page that fails a second time says nothing new about its site. An overload counts double.
        if not request.attempts:
            site.failure_streak += 2 if is_overload else 1
        site.given_up |= site.is_suspect and not site.last_good_url
        request = request._replace(attempts=request.attempts + 1)
        if is_overload:
            # The whole domain is pausing, so the request needs no delay of its own.
            self._frontier.add(site.origin, [pack(request)])
            when = "after its domain's pause"
        else:
            wait = backoff(self._settings.backoff, request.attempts, self._rng)
            self._frontier.delay(lease.domain, site, request, now + wait)
            when = f"in {wait:.1f}s"
        url = without_login(request.url)
        log.debug("retrying %s %s; attempt %d failed: %s", url, when, request.attempts, retry.cause)

    def _add_strike(self, site: Site, failure: Failure, now: float) -> None:
        # Requests that were in flight together count as one strike.
        if now >= site.not_before:
            site.strikes += 1
            wait = backoff(self._settings.backoff, site.strikes, self._rng)
            site.not_before = now + wait
            log.debug("backing off from %s for %.1fs: %s", site.origin, wait, site.last_cause)
        if site.last_good_url:
            site.given_up |= site.strikes > self._settings.retries + EXTRA_STRIKES
        else:
            site.is_hopeless |= failure is Failure.PERMANENT
            site.given_up |= site.strikes > self._settings.retries or site.is_hopeless
