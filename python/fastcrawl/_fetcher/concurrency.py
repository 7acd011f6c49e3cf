"""Shares a Fetcher's workers among domains, and its part of each server address's connections."""

import math
from collections import Counter
from collections.abc import Iterator

from fastcrawl._fetcher.slots import Lane, Request

SLOW_SHARE = 4
"""While others have work, slow domains together hold at most one worker in so many."""
LATELY = 2.0
_SLOW = "slow"


class Seats:
    """A lane that is refused waits at a gate: a server's address, or the one for slow domains."""

    def __init__(self, threads: int, per_address: int) -> None:
        self._threads = threads
        self._per_address = per_address
        self._taken: Counter[str] = Counter()
        self._waiting: dict[str, dict[Lane, None]] = {}
        self._quick_at = -math.inf
        self.in_flight = 0
        self._since = self._counted_at = -math.inf
        self._worked = 0.0

    def busy(self, now: float) -> float:
        """The share of the seats that was taken since the last call."""
        self._count(0, now)
        share = self._worked / self._threads / max(now - self._since, 1e-3)
        self._since, self._worked = now, 0.0
        return share

    def _count(self, change: int, now: float) -> None:
        if self.in_flight:
            self._worked += self.in_flight * (now - self._counted_at)
        self.in_flight, self._counted_at = self.in_flight + change, now

    def refusal(self, lane: Lane, address: str, lanes: int, now: float) -> str | None:
        """What a lane whose turn has come must still wait for. `lanes` is how many there are."""
        # Any domain may stall next. So it gets more than its part of the workers only while half are free,
        # and only if it is too slow to reach its rate without them.
        if lane.in_flight * lanes >= self._threads:
            needed = lane.pace.throttle.latency * lane.runs[0].lease.terms.rate
            if 2 * self.in_flight >= self._threads or 2 * needed < lane.in_flight:
                return "worker"
        if not lane.pace.throttle.is_slow:
            self._quick_at = now
        elif now - self._quick_at < LATELY and self._taken[_SLOW] >= max(1, self._threads // SLOW_SHARE):
            self._waiting.setdefault(_SLOW, {})[lane] = None
            return "worker"
        # A domain that has its address to itself is bound by its own connections alone.
        if address and self._taken[address] >= self._per_address and self._taken[address] > lane.in_flight:
            self._waiting.setdefault(address, {})[lane] = None
            return "address"
        return None

    def take(self, request: Request, now: float) -> None:
        self._count(1, now)
        for gate in _gates(request):
            self._taken[gate] += 1

    def release(self, request: Request, now: float) -> list[Lane]:
        """Gives the lanes that are next for what the request held."""
        self._count(-1, now)
        woken = []
        for gate in _gates(request):
            self._taken[gate] -= 1
            waiting = self._waiting.get(gate, {})
            while waiting:
                del waiting[lane := next(iter(waiting))]
                woken.append(lane)
                if lane.runs and self._taken[gate]:
                    break
            if not self._taken[gate]:
                del self._taken[gate]
                self._waiting.pop(gate, None)
        return woken


def _gates(request: Request) -> Iterator[str]:
    if request.run.address:
        yield request.run.address
    if request.is_slow:
        yield _SLOW
