"""Chooses the Fetcher for a domain's next lease, and the RateLimiter that the lease goes through."""

import zlib

from fastcrawl._model import rate_limiter_name
from fastcrawl._model.lease import UPLOAD_DELAY, DomainLimits
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.fetchers import FetcherRegistry
from fastcrawl._scheduler.leases import NO_FETCHER, Leases
from fastcrawl._scheduler.site import Site
from fastcrawl._settings import Settings

MAX_LEASE_SIZE = 128
MIN_OPEN_LEASES = 2
"""A Fetcher gets this many leases of a domain, so that the next is at hand when one ends."""
MAX_PAGES_AHEAD_OF_BROWSER = 64
"""Leases that wait for a browser hold up no others, until a Fetcher has so many pages of the domain."""
MAX_SPEED = 8 * MAX_LEASE_SIZE
"""No domain is expected to serve one Fetcher more pages a second than this."""
ASSUMED_SPEED = 16.0
"""A domain that has not been measured is taken to serve this many pages a second."""


class Placement:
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
        if rendering := domain.rendering_leases[fetcher]:
            has_room = domain.leased_requests[fetcher] < MAX_PAGES_AHEAD_OF_BROWSER
            return has_room and domain.open_leases[fetcher] - rendering < MIN_OPEN_LEASES
        # A lease is for one site, so a domain of many small sites needs many leases for as much work.
        if not site.open_leases and domain.leased_requests[fetcher] < self.pages_per_lease(domain, limits):
            return True
        # A fast site gets further full leases, until the Fetcher holds twice as much work.
        with_another_lease = domain.leased_requests[fetcher] + MAX_LEASE_SIZE
        return len(site) >= MAX_LEASE_SIZE and with_another_lease <= 2 * self.pages_per_lease(domain, limits)

    def _main_fetcher(self, domain: Domain, is_shared: bool) -> int:
        """A domain stays on the Fetcher that has its connections, unless there is reason to move it."""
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
