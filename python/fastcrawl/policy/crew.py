"""The Fetchers and RateLimiters, as the Scheduler knows them."""

import zlib
from collections.abc import Mapping

from fastcrawl.policy.messages import Pulse

OVERWORKED = 0.85
"""The share of a Fetcher's workers that are busy."""
WORTH_A_MOVE = 0.07


def limiter_name(number: int) -> str:
    return f"limiter-{number}"


class Crew:
    def __init__(self, threads: list[int], most_limiters: int) -> None:
        self.budgets = [max(2048, 32 * count) for count in threads]
        """The most tasks that the Fetcher in each slot holds. It is what makes them wait for the Store."""
        self.pulses: dict[int, Pulse] = {}
        self._threads = threads
        self._moves: dict[int, int] = {}
        self._gone: set[str] = set()
        self._most_limiters = most_limiters
        self._owners: dict[str, str] = {}

    @property
    def limiters(self) -> list[str]:
        return list(self._owners.values())

    def limiter_of(self, domain: str) -> str:
        """The first domains get a RateLimiter each, and later ones share them."""
        if domain not in self._owners and len(self._owners) < self._most_limiters:
            self._owners[domain] = limiter_name(len(self._owners))
        return self._owners.get(domain) or limiter_name(zlib.crc32(domain.encode()) % self._most_limiters)

    def on_pulse(self, pulse: Pulse) -> None:
        if pulse.fetcher not in self._gone:
            self.pulses[pulse.slot] = pulse
            # A move shows only in later pulses, so each allows a few.
            self._moves[pulse.slot] = max(1, self._threads[pulse.slot] // 8) * (pulse.busy > OVERWORKED)

    def rehome(self, home: int, tasks: int, load: Mapping[str, int]) -> int:
        """The slot for a domain's next lease. It leaves its connections only for workers that are idle."""
        if not self._moves.get(home) or home not in self.pulses:
            return home
        own, idlest = self.pulses[home], min(self.pulses.values(), key=lambda pulse: pulse.busy)
        # A domain that is most of its Fetcher's work would overwork any other.
        if own.busy - idlest.busy < WORTH_A_MOVE or 2 * tasks > load[own.fetcher]:
            return home
        self._moves[home] -= 1
        return idlest.slot

    def on_gone(self, fetcher: str) -> None:
        self._gone.add(fetcher)
        self.pulses = {slot: pulse for slot, pulse in self.pulses.items() if pulse.fetcher != fetcher}
