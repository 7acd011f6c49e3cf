"""The limits of each domain for sessions, which have no RateLimiter. All in a process share them."""

import math
import os
import random
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field

from fastcrawl._fetcher.outcome import DownloadOutcome, charge_bucket
from fastcrawl._model.lease import DomainLimits
from fastcrawl._model.reasons import WaitReason
from fastcrawl._model.request import Request
from fastcrawl._politeness.token_bucket import HISTORY_LIFETIME, TokenBucket
from fastcrawl._single.event_loop import settle

MAX_RETRY_AFTER = 60.0
"""A request is refused, and does not wait, while its domain has asked for a longer pause than this."""
NOTICEABLE_WAIT = 10.0
ABANDONED_SECONDS = 1.0
"""A request that was broken off counts as in flight for so long, since the server may still work on it."""
MIN_DOMAINS_TO_SWEEP = 1024


class DomainPaused(Exception):
    """A domain has asked for a pause that is too long to wait for."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"it has asked for a pause, of which {math.ceil(seconds):,} seconds are left")


class Waiter:
    """A request's place in the queue of its domain."""

    def __init__(self) -> None:
        self.woken: Future[None] = Future()
        """The gate settles this when the request should try again. Its owner replaces it before each try."""


@dataclass(slots=True)
class _Domain:
    limits: DomainLimits
    """The limits of the latest request. Its delay also holds for the next, which may be for another site."""
    bucket: TokenBucket = field(default_factory=lambda: TokenBucket.empty_since(-math.inf))
    in_flight: int = 0
    abandoned_until: list[float] = field(default_factory=list)
    """When each of the abandoned requests in flight will count as ended, in order."""
    waiters: list[Waiter] = field(default_factory=list)
    """Each session has at most two here, and queues the rest of its requests itself."""

    def end_abandoned(self, now: float) -> None:
        while self.abandoned_until and self.abandoned_until[0] <= now:
            ended_at = max(self.abandoned_until.pop(0), self.bucket.last_ended_at)
            self.in_flight -= 1
            self.bucket.on_request_ended(ended_at, self.limits)

    def wake_first(self) -> None:
        if self.waiters:
            settle(self.waiters[0].woken)

    def is_forgettable(self, now: float) -> bool:
        self.end_abandoned(now)
        rested_at = max(self.bucket.forgettable_at(self.limits), self.bucket.last_ended_at + HISTORY_LIFETIME)
        return not self.in_flight and not self.waiters and now >= rested_at


class DomainGate:
    """Lets requests through as their domains allow, on any thread. Each must then `leave` or be abandoned."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._domains: dict[str, _Domain] = {}
        self._sweep_at = MIN_DOMAINS_TO_SWEEP
        self._rng = random.Random()

    def try_to_enter(self, name: str, limits: DomainLimits, waiter: Waiter) -> tuple[float, WaitReason]:
        """Lets a request in and gives 0, or gives the longest time to wait and why. Raises DomainPaused.

        Requests enter in the order of their first tries. Each must `withdraw` once it tries no more.
        """
        with self._lock:
            now = time.monotonic()
            if (domain := self._domains.get(name)) is None:
                self._sweep(now)
                domain = self._domains[name] = _Domain(limits)
            if (pause := domain.bucket.paused_until - now) > MAX_RETRY_AFTER:
                raise DomainPaused(pause)
            if waiter not in domain.waiters:
                domain.waiters.append(waiter)
            domain.end_abandoned(now)
            strictest = limits._replace(delay=max(limits.delay, domain.limits.delay))
            moment, reason = domain.bucket.ready_at(strictest, domain.in_flight)
            if moment == math.inf and domain.abandoned_until:
                moment = domain.abandoned_until[0]
            if moment > now:
                return moment - now, reason
            if domain.waiters[0] is not waiter:
                return math.inf, WaitReason.CONNECTIONS
            domain.limits = limits
            domain.in_flight += 1
            domain.bucket.last_sent_at = now
            return 0.0, WaitReason.NONE

    def withdraw(self, name: str, waiter: Waiter) -> None:
        with self._lock:
            if (domain := self._domains.get(name)) and waiter in domain.waiters:
                domain.waiters.remove(waiter)
                domain.wake_first()

    def leave(
        self, name: str, limits: DomainLimits, request: Request, outcome: DownloadOutcome, backoff: float
    ) -> None:
        """Ends a request that has entered."""
        with self._lock:
            domain = self._domains[name]
            domain.in_flight -= 1
            charge_bucket(domain.bucket, limits, request, outcome, time.monotonic(), backoff, self._rng)
            domain.wake_first()

    def abandon(self, name: str) -> None:
        """Ends a request that has entered and has no outcome, such as a cancelled one."""
        with self._lock:
            if domain := self._domains.get(name):
                domain.abandoned_until.append(time.monotonic() + ABANDONED_SECONDS)
                domain.wake_first()

    def has_long_pause(self, name: str) -> bool:
        domain = self._domains.get(name)
        return domain is not None and domain.bucket.paused_until - time.monotonic() > MAX_RETRY_AFTER

    def after_fork(self) -> None:
        """Frees the lock, the connections and the queues that the parent's threads may have held."""
        self._lock = threading.Lock()
        for domain in self._domains.values():
            for _ in range(domain.in_flight):
                domain.bucket.on_request_ended(time.monotonic(), domain.limits)
            domain.in_flight = 0
            domain.abandoned_until, domain.waiters = [], []

    def _sweep(self, now: float) -> None:
        """Forgets the domains that have rested, each time that their number has doubled."""
        if len(self._domains) >= self._sweep_at:
            self._domains = {
                name: each for name, each in self._domains.items() if not each.is_forgettable(now)
            }
            self._sweep_at = max(MIN_DOMAINS_TO_SWEEP, 2 * len(self._domains))


shared = DomainGate()
os.register_at_fork(after_in_child=lambda: shared.after_fork())
