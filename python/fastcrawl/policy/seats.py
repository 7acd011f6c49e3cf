"""Shares a Fetcher's workers among domains, and its part of each server address's connections."""

from collections import Counter
from collections.abc import Iterator

from fastcrawl.policy.lane import Lane, Request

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
        self._quick_at = float("-inf")
        self.in_flight = 0

    def refusal(self, lane: Lane, address: str, lanes: int, now: float) -> str | None:
        """What a lane whose turn has come must still wait for. `lanes` is how many there are."""
        # Any domain may stall next. So it gets more than its part only while half the workers are free.
        if lane.in_flight * lanes >= self._threads and 2 * self.in_flight >= self._threads:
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

    def take(self, request: Request) -> None:
        self.in_flight += 1
        for gate in _gates(request):
            self._taken[gate] += 1

    def release(self, request: Request) -> list[Lane]:
        """Gives the lanes that are next for what the request held."""
        self.in_flight -= 1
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
