"""Which Fetcher gets a domain's next lease."""

from fastcrawl._politeness.token_bucket import Terms
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.fetchers import Crew
from fastcrawl._scheduler.leases import Leases
from fastcrawl._scheduler.site import Site

MAX_LEASE = 128
FIRST_SPEED = 16.0
"""Pages a second that an unknown domain is assumed to give."""
NO_SLOT = -1


def speed_of(domain: Domain, terms: Terms) -> float:
    return min(domain.speed or FIRST_SPEED, terms.rate, 1 / max(terms.gap, 1 / (8 * MAX_LEASE)))


class Placement:
    def __init__(self, crew: Crew, leases: Leases) -> None:
        self._crew = crew
        self._leases = leases
        self.draining: set[str] = set()
        """Fetchers that get nothing for now, so that one can have a suspect task alone."""

    def slot_for(self, domain: Domain, site: Site, terms: list[Terms]) -> int | None:
        """The slot of a Fetcher that wants more of this domain. None if all have enough."""
        crew, load = self._crew, self._leases.load
        home = domain.home
        if home is None or home not in crew.pulses or (not domain.leases.total() and not self._is_free(home)):
            home = min(crew.pulses, key=lambda slot: load[crew.pulses[slot].fetcher])
        elif domain.leases[home] < 2 and (len(terms) > 1 or domain.leases.total() == domain.leases[home]):
            home = crew.welcome(home, domain.leased[home], load)
            if home == domain.home and len(terms) == 1:
                home = crew.rehome(home, domain.leased[home], load)
        domain.home, slots = home, crew.lanes(home, len(terms))
        # Two leases, so that one is at hand when the other ends; more if those are under two seconds' work.
        spare = 2 * speed_of(domain, terms[0]) - MAX_LEASE if len(site) >= MAX_LEASE else -1
        wanting = [slot for slot in slots if domain.leases[slot] < 2 or domain.leased[slot] <= spare]
        if not wanting:
            return None
        return min(filter(self._is_free, wanting), key=domain.leased.__getitem__, default=NO_SLOT)

    def _is_free(self, slot: int) -> bool:
        pulse = self._crew.pulses.get(slot)
        if pulse is None or pulse.fetcher in self.draining or pulse.fetcher in self._leases.isolating:
            return False
        return self._leases.load[pulse.fetcher] < self._crew.budget(slot)
