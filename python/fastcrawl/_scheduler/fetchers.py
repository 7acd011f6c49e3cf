"""The Fetchers and RateLimiters, as the Scheduler knows them."""

import bisect
import zlib
from collections import Counter
from collections.abc import Mapping

from fastcrawl._model import Pulse

OVERWORKED = 0.85
"""The share of a Fetcher's workers that are busy."""
WORTH_A_MOVE = 0.07
WELCOME = 15
"""Pulses for which a Fetcher counts as new."""
STRAINED_PULSES = 3


def limiter_name(number: int) -> str:
    return f"limiter-{number}"


class Crew:
    """Fetchers come and go with their nodes. Each is known by its latest pulse."""

    def __init__(self, most_limiters: int) -> None:
        self.pulses: dict[int, Pulse] = {}
        self.slots: list[int] = []
        """Those of `pulses`, in order."""
        self._beats: Counter[int] = Counter()
        self._strained: Counter[int] = Counter()
        self._newcomers: set[int] = set()
        self._moves: dict[int, int] = {}
        self._gone: set[str] = set()
        self._most_limiters = most_limiters
        self._owners: dict[str, str] = {}

    @property
    def is_strained(self) -> bool:
        """Whether at least half of the Fetchers have been short of CPU for a while."""
        return 2 * sum(pulses >= STRAINED_PULSES for pulses in self._strained.values()) >= len(self.slots) > 0

    def budget(self, slot: int) -> int:
        """The most tasks that a Fetcher holds. It is what makes it wait for the Store."""
        return max(2048, 32 * self.pulses[slot].threads)

    def lanes(self, home: int, count: int) -> list[int]:
        """The slots that serve a domain."""
        first = bisect.bisect_left(self.slots, home)
        return [self.slots[(first + lane) % len(self.slots)] for lane in range(count)]

    @property
    def limiters(self) -> list[str]:
        return list(self._owners.values())

    def limiter_of(self, domain: str) -> str:
        """The first domains get a RateLimiter each, and later ones share them."""
        if domain not in self._owners and len(self._owners) < self._most_limiters:
            self._owners[domain] = limiter_name(len(self._owners))
        return self._owners.get(domain) or limiter_name(zlib.crc32(domain.encode()) % self._most_limiters)

    def on_pulse(self, pulse: Pulse) -> None:
        if pulse.fetcher in self._gone:
            return
        slot = pulse.slot
        if slot not in self.pulses:
            bisect.insort(self.slots, slot)
            if max(self._beats.values(), default=0) > 1:
                self._newcomers.add(slot)
        self.pulses[slot] = pulse
        self._beats[slot] += 1
        self._strained[slot] = (self._strained[slot] + 1) * pulse.is_strained
        if self._beats[slot] > WELCOME:
            self._newcomers.discard(slot)
        # A move shows only in later pulses, so each allows a few.
        self._moves[slot] = max(1, pulse.threads // 8) * (pulse.busy > OVERWORKED)

    def welcome(self, home: int, tasks: int, load: Mapping[str, int]) -> int:
        """A Fetcher that has just come takes domains from those that have more to do."""
        if not self._newcomers or home in self._newcomers:
            return home
        newcomer = min(self._newcomers, key=lambda slot: load[self.pulses[slot].fetcher])
        is_fairer = load[self.pulses[newcomer].fetcher] + 2 * tasks < load[self.pulses[home].fetcher]
        return newcomer if is_fairer else home

    def rehome(self, home: int, tasks: int, load: Mapping[str, int]) -> int:
        """The slot for a domain's next lease. It leaves its connections only for workers that are idle."""
        if not self._moves.get(home):
            return home
        own, idlest = self.pulses[home], min(self.pulses.values(), key=lambda pulse: pulse.busy)
        # A domain that is most of its Fetcher's work would overwork any other.
        if own.busy - idlest.busy < WORTH_A_MOVE or 2 * tasks > load[own.fetcher]:
            return home
        self._moves[home] -= 1
        return idlest.slot

    def on_gone(self, fetcher: str) -> None:
        self._gone.add(fetcher)
        for slot in [slot for slot, pulse in self.pulses.items() if pulse.fetcher == fetcher]:
            del self.pulses[slot], self._beats[slot], self._strained[slot]
            self.slots.remove(slot)
            self._newcomers.discard(slot)
