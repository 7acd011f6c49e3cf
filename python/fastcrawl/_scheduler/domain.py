"""One domain: the sites that share its politeness and its page limit."""

from collections import Counter
from typing import Any

import msgpack

from fastcrawl._scheduler.site import Site
from fastcrawl._scheduler.spill_queue import Queue, Shelf

MAX_SITES = 16
"""How many of a domain's sites are in memory and served at a time."""
SITE_TURN = 1024


class Domain:
    """Invariant: each site is either in `sites` or on the shelf; a shelved one with work is in the line."""

    def __init__(self, name: str, shelf: Shelf, state: list[Any] | None = None) -> None:
        self.name = name
        self._shelf = shelf
        sites, line, queued, pages, not_before, why, lined = state or [{}, None, 0, 0, 0.0, "", False]
        self.sites: dict[str, Site] = {origin: Site(origin, shelf, site) for origin, site in sites.items()}
        self._line = Queue(f"{name} sites", shelf, line)
        self.queued: int = queued
        self.pages: int = pages
        self.not_before: float = not_before
        self.why: str = why
        """The rule that it last waited for."""
        self.lined: bool = lined
        """Whether it waits in the frontier's line."""

        self.opens_at = 0.0
        """When its hours begin, while it is outside them."""
        self.home: int | None = None
        """The slot of its Fetcher, where its connections are."""
        self.speed: float | None = None
        self.leases: Counter[int] = Counter()
        self.leased: Counter[int] = Counter()
        """Tasks, by slot."""
        self.active_since = 0.0
        self.wakes_at: float | None = None

    def state(self) -> list[Any]:
        sites = {origin: site.state() for origin, site in self.sites.items()}
        return [sites, self._line.state(), self.queued, self.pages, self.not_before, self.why, self.lined]

    @property
    def free_at(self) -> float:
        return max(self.not_before, self.opens_at)

    @property
    def has_work(self) -> bool:
        return bool(self._line) or any(site.has_work for site in self.sites.values())

    def open_site(self, origin: str) -> Site:
        """A site to change. `close_site` must follow."""
        return self.sites[origin] if origin in self.sites else self._unshelve(origin)

    def close_site(self, site: Site) -> None:
        if site.origin in self.sites:
            return
        if not site.lined and not self._line and self._make_room():
            self.sites[site.origin] = site
        else:
            self._shelve(site)

    def rotate(self) -> None:
        """Gives the sites in the line the places of those that are idle or have had their turn."""
        for _ in range(min(len(self._line), MAX_SITES)):
            if not self._make_room(SITE_TURN):
                return
            site = self._unshelve(self._line.pop().decode())
            site.lined = False
            self.sites[site.origin] = site

    def _make_room(self, turn: float = float("inf")) -> bool:
        if len(self.sites) < MAX_SITES:
            return True
        for site in self.sites.values():
            if not site.leases and (not site.has_work or site.served >= turn):
                self._shelve(self.sites.pop(site.origin))
                return True
        return False

    def _shelve(self, site: Site) -> None:
        if site.has_work and not site.lined:
            site.lined = True
            self._line.push(site.origin.encode())
        self._shelf.put(site.origin, msgpack.packb(site.state()))

    def _unshelve(self, origin: str) -> Site:
        # No site is shelved before every place is taken, and a place is freed only to be filled at once.
        packed = self._shelf.take(origin) if len(self.sites) >= MAX_SITES - 1 else None
        return Site(origin, self._shelf, msgpack.unpackb(packed) if packed else None)
