"""Chooses the Fetcher for a domain's next lease, and the RateLimiter that the lease goes through."""

import bisect
import zlib
from collections import Counter
from collections.abc import Mapping

from fastcrawl._model import rate_limiter_name
from fastcrawl._model.lease import UPLOAD_DELAY, DomainLimits, Heartbeat
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.leases import NO_FETCHER, Leases
from fastcrawl._scheduler.site import Site
from fastcrawl._settings import Settings

MAX_LEASE_SIZE = 128
MIN_OPEN_LEASES = 2
"""A Fetcher gets this many leases of a domain, so that the next is at hand when one ends."""
MAX_PAGES_AHEAD_OF_STAGE = 64
"""Leases whose pages a Stage holds delay no others, until a Fetcher has so many pages of the domain."""
MAX_SPEED = 16 * MAX_LEASE_SIZE
"""No domain is expected to serve one Fetcher more pages a second than this."""
ASSUMED_SPEED = 16.0
"""A domain that has not been measured is taken to serve this many pages a second."""
OVERLOADED = 0.85
"""A Fetcher whose workers are busier than this may give domains to another."""
MIN_GAIN_OF_A_MOVE = 0.07
"""A domain moves only to a Fetcher whose utilization is this much lower."""
HEARTBEATS_AS_NEWCOMER = 15
CPU_BOUND_HEARTBEATS = 3
"""A process counts as short of CPU when it has said so this many times in a row."""


class FetcherRegistry:
    """The Fetchers, which come and go with their nodes. Each `load` has the leased requests by name."""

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
        """Whether a Fetcher may hold more uncommitted requests. It thus waits when the Store lags."""
        heartbeat = self.heartbeats[number]
        return load[heartbeat.fetcher] < max(4096, 32 * heartbeat.workers)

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


class Placement:
    """Decides how much of a domain each Fetcher holds."""

    def __init__(self, fetchers: FetcherRegistry, leases: Leases, settings: Settings) -> None:
        self._fetchers = fetchers
        self._leases = leases
        self._max_rate_limiters = settings.limiters
        self._seconds_per_lease = 1.0 + (UPLOAD_DELAY if settings.archive else 0.0)
        """The next lease must last until the results of the one before have been committed."""
        self.own_rate_limiters: dict[str, str] = {}
        """The first domains each get a RateLimiter, whose name this holds. Later domains share those."""
        self.draining: set[str] = set()
        """Fetchers that get no new work for now, so that one can have a suspect request to itself."""

    def pages_per_lease(self, domain: Domain, limits: DomainLimits) -> float:
        allowed_by_delay = 1 / max(limits.delay, 1 / MAX_SPEED)
        speed = min(domain.pages_per_second or ASSUMED_SPEED, limits.rate, allowed_by_delay)
        return speed * self._seconds_per_lease

    def rate_limiter_for(self, domain: str) -> str:
        own = self.own_rate_limiters
        if domain not in own and len(own) < self._max_rate_limiters:
            own[domain] = rate_limiter_name(len(own))
        return own.get(domain) or rate_limiter_name(zlib.crc32(domain.encode()) % self._max_rate_limiters)

    def fetcher_for(
        self, domain: Domain, site: Site, limits: list[DomainLimits]
    ) -> tuple[int, DomainLimits] | None:
        """A Fetcher that needs more of this domain, and its limits. It is None if all have enough.

        The number is NO_FETCHER if those that need more have no room for it.
        """
        domain.fetcher = self._main_fetcher(domain, is_shared=len(limits) > 1)
        serving = self._fetchers.starting_from(domain.fetcher, len(limits))
        leased = domain.leased_requests
        needy = [number for number in serving if self._needs_lease(domain, site, number, limits[0])]
        if not needy:
            return None
        number = min(filter(self._is_free, needy), key=leased.__getitem__, default=NO_FETCHER)
        return number, limits[0 if number == NO_FETCHER else serving.index(number)]

    def _needs_lease(self, domain: Domain, site: Site, fetcher: int, limits: DomainLimits) -> bool:
        if domain.open_leases[fetcher] < MIN_OPEN_LEASES:
            return True
        if held := domain.held_leases[fetcher]:
            has_room = domain.leased_requests[fetcher] < MAX_PAGES_AHEAD_OF_STAGE
            return has_room and domain.open_leases[fetcher] - held < MIN_OPEN_LEASES
        # Open leases may be small, or may only await their commit, so what counts is the work that they hold.
        # Fetchers that share a site would split the rest of its queue into ever smaller leases.
        leased, wanted = domain.leased_requests[fetcher], self.pages_per_lease(domain, limits)
        if leased < wanted and (limits.share == limits.connections or not site.open_leases):
            return True
        # A fast site gets further full leases, until the Fetcher holds twice as much work.
        return len(site) >= MAX_LEASE_SIZE and leased + MAX_LEASE_SIZE <= 2 * wanted

    def _main_fetcher(self, domain: Domain, is_shared: bool) -> int:
        """The Fetcher that has a domain's connections, unless there is reason to move the domain."""
        fetchers, load, current = self._fetchers, self._leases.load, domain.fetcher
        all_leases = domain.open_leases.total()
        # A domain that has no usable Fetcher goes to the one with the least work.
        if (
            current is None
            or current not in fetchers.heartbeats
            or not (all_leases or self._is_free(current))
        ):
            return min(fetchers.heartbeats, key=lambda number: load[fetchers.name(number)])
        # It stays while an earlier move is unfinished, and while its Fetcher needs no new lease.
        is_moving = not is_shared and all_leases != domain.open_leases[current]
        if is_moving or domain.open_leases[current] >= MIN_OPEN_LEASES:
            return current
        chosen = fetchers.move_to_newcomer(current, domain.leased_requests[current], load)
        if chosen != current or is_shared:
            return chosen
        return fetchers.move_if_overloaded(current, domain.leased_requests[current], load)

    def _is_free(self, number: int) -> bool:
        name = self._fetchers.name(number)
        is_reserved = name in self.draining or name in self._leases.isolating
        return not is_reserved and self._fetchers.has_room(number, self._leases.load)
