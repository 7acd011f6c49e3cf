"""The Fetchers that are alive, as the Scheduler knows them from their heartbeats."""

import bisect
from collections import Counter
from collections.abc import Mapping

from fastcrawl._model.lease import Heartbeat

OVERLOADED = 0.85
"""A Fetcher whose workers are busier than this may give domains to another."""
MIN_GAIN_OF_A_MOVE = 0.07
"""A domain moves only to a Fetcher whose utilization is this much lower."""
HEARTBEATS_AS_NEWCOMER = 15
CPU_BOUND_HEARTBEATS = 3
"""A process counts as short of CPU when it has said so this many times in a row."""


class FetcherRegistry:
    """Fetchers come and go with their nodes. `load` arguments give the leased requests by Fetcher name."""

    def __init__(self) -> None:
        self.heartbeats: dict[int, Heartbeat] = {}
        """The latest heartbeat of each Fetcher, by its number."""
        self._numbers: list[int] = []
        self._heartbeat_counts: Counter[int] = Counter()
        self._cpu_bound_streaks: Counter[int] = Counter()
        self._newcomers: set[int] = set()
        self._moves_left: dict[int, int] = {}
        self._lost: set[str] = set()

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def is_cpu_bound(self) -> bool:
        """Whether at least half of the Fetchers have been short of CPU for a while."""
        short = sum(streak >= CPU_BOUND_HEARTBEATS for streak in self._cpu_bound_streaks.values())
        return short > 0 and 2 * short >= len(self)

    def name(self, number: int) -> str:
        return self.heartbeats[number].fetcher

    def has_room(self, number: int, load: Mapping[str, int]) -> bool:
        """A Fetcher holds a bounded number of uncommitted requests, so it waits when the Store lags."""
        heartbeat = self.heartbeats[number]
        return load[heartbeat.fetcher] < max(2048, 32 * heartbeat.workers)

    def starting_from(self, number: int, count: int) -> list[int]:
        """The Fetchers that serve a domain: its own, and those that follow it."""
        first = bisect.bisect_left(self._numbers, number)
        return [self._numbers[(first + step) % len(self)] for step in range(count)]

    def on_heartbeat(self, heartbeat: Heartbeat) -> None:
        if heartbeat.fetcher in self._lost:
            return
        number = heartbeat.number
        if number not in self.heartbeats:
            bisect.insort(self._numbers, number)
            if max(self._heartbeat_counts.values(), default=0) > 1:
                self._newcomers.add(number)
        self.heartbeats[number] = heartbeat
        self._heartbeat_counts[number] += 1
        self._cpu_bound_streaks[number] = self._cpu_bound_streaks[number] + 1 if heartbeat.is_cpu_bound else 0
        if self._heartbeat_counts[number] > HEARTBEATS_AS_NEWCOMER:
            self._newcomers.discard(number)
        # The effect of a move shows only in later heartbeats, so each heartbeat allows just a few moves.
        self._moves_left[number] = max(1, heartbeat.workers // 8) if heartbeat.utilization > OVERLOADED else 0

    def on_lost(self, name: str) -> None:
        self._lost.add(name)
        for number in [number for number in self._numbers if self.name(number) == name]:
            del self.heartbeats[number], self._heartbeat_counts[number], self._cpu_bound_streaks[number]
            self._numbers.remove(number)
            self._newcomers.discard(number)

    def move_to_newcomer(self, current: int, requests: int, load: Mapping[str, int]) -> int:
        """The Fetcher for a domain that has so many requests leased: a new one if that evens the load."""
        if not self._newcomers or current in self._newcomers:
            return current
        newcomer = min(self._newcomers, key=lambda number: load[self.name(number)])
        is_fairer = load[self.name(newcomer)] + 2 * requests < load[self.name(current)]
        return newcomer if is_fairer else current

    def move_if_overloaded(self, current: int, requests: int, load: Mapping[str, int]) -> int:
        """The Fetcher for a domain. A move loses its open connections, so it must gain idle workers."""
        if not self._moves_left.get(current):
            return current
        own = self.heartbeats[current]
        idlest = min(self.heartbeats.values(), key=lambda heartbeat: heartbeat.utilization)
        # A domain that makes up most of its Fetcher's work would overload any other Fetcher too.
        if own.utilization - idlest.utilization < MIN_GAIN_OF_A_MOVE or 2 * requests > load[own.fetcher]:
            return current
        self._moves_left[current] -= 1
        return idlest.number
