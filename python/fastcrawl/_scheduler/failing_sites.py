"""The policy for a site that fails as a whole: its strikes, its back-off, and when it is given up."""

import logging
import random

from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Failure, Result, Retry, Skip
from fastcrawl._politeness.token_bucket import backoff
from fastcrawl._scheduler.leases import OpenLease
from fastcrawl._scheduler.network import Blame, NetworkWatch, ReferenceSite
from fastcrawl._scheduler.site import Health, Site
from fastcrawl._settings import Settings

EXTRA_STRIKES = 3
"""A site that has served pages may answer with errors for this many more rounds before it is given up."""
MAX_BACKOFF_IN_OUTAGE = 15.0
REVIEW_INTERVAL = 0.5
_NOT_WORTH_PARKING = (Kind.SITEMAP, Kind.ASSET, Kind.CHECK)
"""Requests of these kinds fail with their site, so that they do not keep a job from finishing."""

log = logging.getLogger("fastcrawl.scheduler")


class FailingSites:
    """Counts a site's strikes, which are rounds of failed requests, and acts on them."""

    def __init__(self, settings: Settings, network: NetworkWatch, rng: random.Random) -> None:
        self._settings = settings
        self.network = network
        self._rng = rng

    def ping_url(self, site: Site) -> str | None:
        """The URL to request in order to learn whether a site answers."""
        return site.last_good_url if self._settings.ignore_robots else f"{site.origin}/robots.txt"

    def on_answer(self, lease: OpenLease, now: float) -> None:
        """Notes an answer. Any status counts, since it shows that both the site and our network work."""
        site, health = lease.site, lease.site.health
        self.network.on_answer(lease.issued_at, now)
        if not site.answered_at and (url := self.ping_url(site)):
            reference = ReferenceSite(url, site.robots.crawl_delay(self._settings))
            self.network.on_first_answer(reference, lease.issued_at, now)
        site.answered_at = max(site.answered_at, lease.issued_at)
        health.is_slow = False
        if health.is_unanswered and lease.issued_at >= health.failed_at:
            site.health = Health(outages=health.outages)

    def add_strike(self, lease: OpenLease, retry: Retry, now: float) -> None:
        """Notes a failure of the site as a whole, and makes the site wait."""
        site, health = lease.site, lease.site.health
        if retry.failure is Failure.NOT_QUICK:
            health.is_slow = True
            return
        site.unconfirmed.clear()
        if site.last_good_url and not retry.failure.was_answered:
            self.network.on_known_site_unanswered(lease.issued_at, now)
        # Requests that were leased before the last strike belong to that strike.
        if health.strikes and lease.issued_at < health.failed_at:
            return
        if not health.strikes or health.failure.was_answered != retry.failure.was_answered:
            health.failing_since = now
        health.strikes += 1
        health.failed_at = now
        health.failure, health.cause, health.error = retry.failure, retry.cause, retry.error
        health.is_slow = retry.failure is Failure.SILENT or retry.error == "timeout"
        health.is_at_fault = False
        health.is_exhausted = self._is_exhausted(site)
        wait = backoff(self._settings.backoff, health.strikes, self._rng)
        if health.is_unanswered and (site.last_good_url or health.is_exhausted):
            wait = min(wait, max(MAX_BACKOFF_IN_OUTAGE, self._settings.backoff))
        if health.is_unanswered and site.last_good_url:
            wait = min(wait, max(0.0, health.failing_since + self.network.give_up_after - now))
        site.not_before = max(site.not_before, now + wait)
        log.debug("backing off from %s for %.1fs: %s", site.origin, wait, health.cause)

    def confirmed_failure(self, site: Site, request: Request) -> Result | None:
        """The record of a request that was broken off, now that its site has answered again.

        It is None if the request should be sent, which it also should if our network may have been down.
        """
        broken = site.unconfirmed.pop(request.key, None)
        return broken.result if broken and not self.network.was_down_since(broken.issued_at) else None

    def review(self, domain: str, site: Site, now: float) -> ReferenceSite | None:
        """Gives a failing site up or clears it, once that can be decided.

        Until then it may give the reference site to which a connectivity check should be sent.
        """
        health = site.health
        if health.given_up:
            return None
        if site.last_good_url or health.is_at_fault or health.error == SkipReason.PRIVATE_ADDRESS:
            health.given_up = health.is_exhausted
            return None
        match self.network.blame(domain, health, now):
            case Blame.SITE:
                health.is_at_fault = True
                health.given_up = health.is_exhausted
            case Blame.PAST_OUTAGE:
                log.debug("trying %s afresh, since it failed while our network was down", site.origin)
                site.health = Health(outages=health.outages + 1)
                site.not_before = now
            case Blame.LONG_OUTAGE:
                health.given_up = True
            case Blame.CANNOT_CHECK:
                health.is_exhausted = False
            case Blame.AWAITS_CHECK:
                if health.is_exhausted:
                    site.not_before = now + REVIEW_INTERVAL
                return self.network.reference_to_check(health, now)
        return None

    def _is_exhausted(self, site: Site) -> bool:
        health, retries = site.health, self._settings.retries
        if not site.last_good_url:
            return health.strikes > retries or health.failure is Failure.PERMANENT or health.is_suspect
        if health.is_unanswered:
            return health.failed_at - health.failing_since >= self.network.give_up_after
        return health.strikes > retries + EXTRA_STRIKES


def result_without_request(site: Site, request: Request, now: float) -> Result | Skip | None:
    """What a request to a failing site comes to without being sent. It is None if it should wait."""
    health = site.health
    if health.error == SkipReason.PRIVATE_ADDRESS:
        return Skip(request, SkipReason.PRIVATE_ADDRESS)
    is_fact = health.is_at_fault and health.error is not None and health.failure is not Failure.LOCAL
    # One timeout may be chance, and the move to plain HTTP is for good.
    may_be_chance = health.is_slow and health.strikes == 1 and not health.given_up
    if request.kind is Kind.BARE_SEED and is_fact and health.error != "dns" and not may_be_chance:
        return Skip(request, SkipReason.NO_HTTPS)
    if not health.given_up or not (health.is_at_fault or site.last_good_url):
        return None
    if is_fact and (health.failure is Failure.PERMANENT or request.kind in _NOT_WORTH_PARKING):
        return Result(request, now, error=health.error, failed=True, cause=health.cause)
    return Skip(request, SkipReason.SITE_DOWN) if request.kind in _NOT_WORTH_PARKING else None
