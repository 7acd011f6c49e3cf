"""The Fetchers and RateLimiters, as the Scheduler knows them."""

import zlib

from fastcrawl.policy.messages import Pulse


def limiter_name(number: int) -> str:
    return f"limiter-{number}"


class Crew:
    def __init__(self, threads: list[int], most_limiters: int) -> None:
        self.budgets = [max(2048, 32 * count) for count in threads]
        """The most tasks that the Fetcher in each slot holds. It is what makes them wait for the Store."""
        self.pulses: dict[int, Pulse] = {}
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

    def on_gone(self, fetcher: str) -> None:
        self._gone.add(fetcher)
        self.pulses = {slot: pulse for slot, pulse in self.pulses.items() if pulse.fetcher != fetcher}
