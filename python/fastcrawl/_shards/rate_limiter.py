"""A shard's RateLimiter, which takes turns with the other shards at the domains that they may request too.

A page's sub-requests, a form and a redirect of robots.txt may go to any domain. Only the shard that
has a domain's turn lends its token bucket, and the bucket goes to the next shard when the loans have ended.
"""

import contextlib
import math
from dataclasses import dataclass, field

from fastcrawl import _core
from fastcrawl._model import Outgoing
from fastcrawl._model.lease import LEASE_LIFETIME, DomainLimits, Lease
from fastcrawl._politeness.rate_limiter import LoanReturn, RateLimiter
from fastcrawl._settings import Settings
from fastcrawl._shards.shard import Shard
from fastcrawl._shards.turns import Place, SharedStore, StoreUnavailable, Turns

RENEWAL_INTERVAL = 2.0
"""A shard renews its turn this often, and then learns whether another is waiting."""
POLL_INTERVAL = 0.05
"""A shard that waits for its turn asks no more often than this."""


@dataclass
class _SharedDomain:
    """A domain at which this shard has the turn, or waits for it."""

    is_own: bool
    """Whether this shard crawls the domain's pages."""
    limits: DomainLimits
    waiting: list[tuple[float, Lease]] = field(default_factory=list)
    """The leases that wait for the turn, each with the time at which it came."""
    place: Place = field(default_factory=lambda: Place(has_turn=False))
    asked_at: float = -math.inf


class ShardRateLimiter(RateLimiter):
    """Lends the bucket of a domain that other shards may request only while this shard has the turn."""

    def __init__(self, name: str, settings: Settings, quiet_since: float) -> None:
        super().__init__(name, settings.max_silence, quiet_since)
        self._shard = Shard.of(settings)
        self._turns = Turns(_shared_store(settings))
        self._sends_subrequests = settings.sends_subrequests
        self._sends_forms = bool(settings.form_urls)
        self._has_redis = bool(settings.redis)
        self._shards_in_reach = self._shard.total if settings.redis else 1
        self._counted_at = -math.inf
        self._shared: dict[str, _SharedDomain] = {}

    def receive(self, messages: list[object], now: float) -> Outgoing:
        permits: Outgoing = []
        touched: dict[str, None] = {}
        for message in messages:
            if isinstance(message, Lease) and self._hold_if_shared(message, now):
                touched[message.domain] = None
                continue
            permits += super().receive([message], now)
            if isinstance(message, LoanReturn) and message.domain in self._shared:
                touched[message.domain] = None
        for name in touched:
            permits += self._advance(name, now)
        return permits

    def tick(self, now: float) -> Outgoing:
        if self._sends_subrequests:
            self._count_shards_if_due(now)
        permits = super().tick(now)
        for name in list(self._shared):
            permits += self._advance(name, now)
        return permits

    def _hold_if_shared(self, lease: Lease, now: float) -> bool:
        """Makes a lease wait for the turn at its domain. Gives False if the domain needs no turn."""
        is_own = _core.shard_of(lease.requests[0].url, self._shard.total) == self._shard.number
        if is_own and not self._sends_subrequests and not self._sends_forms:
            return False
        domain = self._shared.setdefault(lease.domain, _SharedDomain(is_own, lease.limits))
        domain.waiting.append((now, lease))
        return True

    def _advance(self, name: str, now: float) -> Outgoing:
        """Gives a domain's turn up, renews it or asks for it, and grants the leases that this allows."""
        domain = self._shared[name]
        # A Fetcher asks again for a sub-request whose lease has run out.
        domain.waiting = [
            (came_at, lease)
            for came_at, lease in domain.waiting
            if not lease.is_for_subrequest or now - came_at < LEASE_LIFETIME
        ]
        must_yield = domain.place.has_turn and domain.place.others_wait
        if not self.is_lent(name) and (must_yield or not domain.waiting):
            self._leave(name, domain, now)
            if not domain.waiting:
                del self._shared[name]
                return []
        had_turn = domain.place.has_turn
        if now - domain.asked_at >= (RENEWAL_INTERVAL if had_turn else POLL_INTERVAL):
            self._ask(name, domain, now)
        if not domain.place.has_turn or (had_turn and domain.place.others_wait):
            return []
        if not had_turn and domain.place.bucket:
            self.set_bucket(name, domain.place.bucket, domain.limits)
        leases = [self._with_shared_limits(lease, domain) for _, lease in domain.waiting]
        domain.waiting.clear()
        if leases:
            domain.limits = max((lease.limits for lease in leases), key=lambda limits: limits.delay)
        return super().receive(list(leases), now)

    def _leave(self, name: str, domain: _SharedDomain, now: float) -> None:
        bucket = self.bucket_of(name) if domain.place.has_turn else None
        # If the store does not answer, the place expires.
        with contextlib.suppress(StoreUnavailable):
            self._turns.leave(name, bucket, domain.limits, now)
        domain.place = Place(has_turn=False)
        domain.asked_at = -math.inf

    def _ask(self, name: str, domain: _SharedDomain, now: float) -> None:
        domain.asked_at = now
        self._count_shards_if_due(now)
        try:
            domain.place = self._turns.ask(name, now)
        except StoreUnavailable:
            # Each domain is then left to the one shard that crawls it.
            domain.place = Place(has_turn=domain.is_own)

    def _count_shards_if_due(self, now: float) -> None:
        """Without Redis, only the shards on this machine are in reach."""
        if not self._has_redis and now - self._counted_at >= RENEWAL_INTERVAL:
            self._counted_at = now
            with contextlib.suppress(StoreUnavailable):
                self._shards_in_reach = self._turns.count_shards(self._shard)

    def _with_shared_limits(self, lease: Lease, domain: _SharedDomain) -> Lease:
        request, limits = lease.requests[0], lease.limits
        if request.url.endswith("/robots.txt") and domain.place.delay > limits.delay:
            # Another shard has already read the Crawl-delay that this one is about to learn.
            limits = limits._replace(delay=domain.place.delay, share=limits.connections)
        if self._sends_subrequests or not domain.is_own:
            limits = _part_of(limits, self._shards_in_reach / self._shard.total)
        return lease._replace(limits=limits)


def _part_of(limits: DomainLimits, fraction: float) -> DomainLimits:
    """The limits for shards that cannot take turns with the rest, and so leave them their part."""
    connections = max(1, int(limits.connections * fraction))
    return limits._replace(
        rate=limits.rate * fraction,
        burst=max(1, int(limits.burst * fraction)),
        delay=limits.delay / fraction,
        connections=connections,
        share=min(limits.share, connections),
    )


def _shared_store(settings: Settings) -> SharedStore:
    if settings.redis:
        from fastcrawl._shards.mailboxes import RedisStore

        return RedisStore(settings.redis)
    from fastcrawl._shards.folder_store import FolderStore

    return FolderStore()
