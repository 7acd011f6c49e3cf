"""The retry policy: what the Scheduler does about failed requests, and about leases that end."""

import logging
import math
from collections.abc import Sequence

from fastcrawl._model.lease import LEAD_TIME, MAX_WAIT_IN_FETCHER
from fastcrawl._model.reasons import WaitReason
from fastcrawl._model.request import Request
from fastcrawl._model.result import Failure, GateReport, LeaseEnd, Retry
from fastcrawl._politeness.token_bucket import backoff
from fastcrawl._scheduler.frontier import Frontier, pack
from fastcrawl._scheduler.gates import GateContext, SiteGate
from fastcrawl._scheduler.leases import OpenLease
from fastcrawl._scheduler.placement import ASSUMED_SPEED
from fastcrawl._scheduler.site import BrokenOff, Health, Site
from fastcrawl._settings.values import without_userinfo

log = logging.getLogger("fastcrawl.scheduler")


class RetryPolicy:
    """Acts on the Fetchers' reports, and hands the gates those that are for them."""

    def __init__(self, context: GateContext, frontier: Frontier, gates: Sequence[SiteGate]) -> None:
        self._settings, self._leases, self._failing_sites, self._rng = context
        self._frontier = frontier
        self._gates = gates
        self.steered_at = -math.inf
        """A lease from before this time may report a wait for a rate that no longer holds."""

    def on_report(self, lease: OpenLease, report: GateReport, now: float) -> None:
        if lease.issued_at <= self.steered_at and isinstance(report, LeaseEnd):
            report = report._replace(wait=0.0) if report.wait_reason is WaitReason.RATE else report
        if lease.check:
            self._on_check_report(lease, lease.check.gate, report, now)
        elif isinstance(report, LeaseEnd):
            self._on_lease_end(lease, report, now)
        elif not isinstance(report, Retry):
            self._tell_gates(report)
        elif report.request.key in lease.requests:
            self._leases.remove_requests([report.request.key])
            self._on_failed_request(lease, report, now)

    def on_pages_served(self, site: Site, requests: list[Request]) -> None:
        """Clears a site's failures, and notes a page by which it can later be probed."""
        repeatable = (request.current_url for request in reversed(requests) if request.is_repeatable)
        site.last_good_url = next(repeatable, site.last_good_url or f"{site.origin}/robots.txt")
        if site.health.cause:
            site.health = Health()

    def close(self, lease: OpenLease, *, crashed: bool = False) -> None:
        """Closes a lease, and puts its requests that have no result back in their queue."""
        self._leases.close(lease)
        requests = list(lease.requests.values())
        if crashed:
            requests = [request._replace(crashes=request.crashes + 1) for request in requests]
        for request in requests:
            lease.site.submissions.on_return(request)
        self._frontier.put_back(lease.site.origin, requests)

    def _tell_gates(self, report: GateReport) -> None:
        for gate in self._gates:
            gate.on_page(report)

    def _on_check_report(self, lease: OpenLease, gate: SiteGate, report: GateReport, now: float) -> None:
        self.close(lease)
        if isinstance(report, Retry):
            gate.on_failure(lease, report, now)
        elif isinstance(report, LeaseEnd):
            gate.on_unsent(lease, _free_at(report, now))
            _note_wait_reason(lease, report, now)
        else:
            gate.on_answer(lease, report, now)

    def _on_lease_end(self, lease: OpenLease, end: LeaseEnd, now: float) -> None:
        domain = lease.domain
        if end.was_answered:
            self._failing_sites.on_answer(lease, now)
        lease.requests.update((each.key, each) for each in end.redirected if each.key in lease.requests)
        if end.pages_per_second:
            known = domain.pages_per_second or ASSUMED_SPEED
            domain.pages_per_second = (known + min(end.pages_per_second, 5 * known)) / 2
        domain.not_before = max(domain.not_before, _free_at(end, now))
        _note_wait_reason(lease, end, now)
        if end.held:
            self._leases.mark_held(lease)
            self._frontier.put_back(lease.site.origin, ())
        else:
            self.close(lease)

    def _on_failed_request(self, lease: OpenLease, retry: Retry, now: float) -> None:
        site, health, request = lease.site, lease.site.health, retry.request
        if retry.failure is Failure.DOUBTED:
            # A retry that is due goes before the whole queue, and so shows whether the gate has helped.
            # A submission does not go on to its answer, which belongs to a session, but is sent again.
            self._frontier.delay(lease.domain, site, request, now)
            self._tell_gates(retry)
            return
        site.submissions.on_return(request)
        if not retry.failure.was_sent:
            self._frontier.put_back(site.origin, [request])
            self._failing_sites.add_strike(lease, retry, now)
            return
        is_overload = retry.failure is Failure.OVERLOAD
        # A page that fails a second time says nothing new about its site. An overload counts double.
        if not request.attempts and not retry.result:
            health.failure_streak += 2 if is_overload else 1
        if not health.strikes:
            health.cause = retry.cause
        # If nothing at all has answered meanwhile, the next attempt waits until the site does.
        is_silent = self._failing_sites.network.is_silent_since(lease.issued_at)
        may_be_outage = retry.failure is Failure.BROKEN_OFF and is_silent
        if (health.is_suspect and not site.last_good_url) or (may_be_outage and not retry.result):
            self._failing_sites.add_strike(lease, retry, now)
        if retry.result:
            # The dispatcher records the failure if the site then answers. If not, the page starts afresh.
            site.unconfirmed[request.key] = BrokenOff(lease.issued_at, now, retry.result)
            self._frontier.put_back(
                site.origin, [request._replace(attempts=0, uncounted_failures=request.uncounted_failures + 1)]
            )
            return
        request = request._replace(attempts=request.attempts + 1)
        if is_overload:
            # The whole domain is pausing, so the request needs no delay of its own.
            self._frontier.add(site.origin, [pack(request)], request.queue_priority)
            when = "after its domain's pause"
        else:
            wait = backoff(self._settings.backoff, request.attempts, self._rng)
            self._frontier.delay(lease.domain, site, request, now + wait)
            when = f"in {wait:.1f}s"
        url = without_userinfo(request.url)
        log.debug("retrying %s %s; attempt %d failed: %s", url, when, request.attempts, retry.cause)


def _free_at(end: LeaseEnd, now: float) -> float:
    """When the next lease may be issued. It is 0 if the wait is short enough to be spent in the Fetcher."""
    return now + end.wait - LEAD_TIME if end.wait > MAX_WAIT_IN_FETCHER else 0.0


def _note_wait_reason(lease: OpenLease, end: LeaseEnd, now: float) -> None:
    if end.wait_reason is not WaitReason.NONE and (end.wait or lease.domain.not_before <= now):
        lease.domain.wait_reason = end.wait_reason
