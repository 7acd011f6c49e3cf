"""What the Scheduler knows of one registered domain, whose sites share a rate and a page limit."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import msgpack

from fastcrawl._model.reasons import WaitReason
from fastcrawl._scheduler.site import Site
from fastcrawl._scheduler.spill_queue import SpillQueue, SpillStore

LOADED_SITES = 16
"""Only this many of a domain's sites are in memory, and are crawled, at a time."""
MAX_LOADED_SITES = 256
"""A fast domain has as many as it could finish in a second, up to this."""
PAGES_PER_TURN = 1024
"""After this many pages, a site makes way for one that is waiting."""


class Domain:
    """A domain and its sites.

    Invariant: each site is either in `sites` or on disk. One on disk that has work is in `_waiting`.
    """

    def __init__(self, name: str, spill: SpillStore, state: list[Any] | None = None) -> None:
        self.name = name
        self._spill = spill
        state = state or [{}, None, 0, 0, 0.0, "", False]
        sites, waiting, queued, records, not_before, wait_reason, is_waiting = state
        self.sites: dict[str, Site] = {origin: Site(origin, spill, site) for origin, site in sites.items()}
        self._waiting = SpillQueue(f"{name} sites", spill, waiting)
        self.queued: int = queued
        self.records: int = records
        self.not_before: float = not_before
        self.wait_reason = WaitReason(wait_reason)
        self.is_waiting: bool = is_waiting
        """Whether it is in the frontier's queue of domains that wait to become active."""

        self.opens_at = 0.0
        """When its crawl hours begin, while it is outside them."""
        self.fetcher: int | None = None
        """The number of the Fetcher that has its connections."""
        self.pages_per_second: float | None = None
        self._max_sites = LOADED_SITES
        self.open_leases: Counter[int] = Counter()
        self.leased_requests: Counter[int] = Counter()
        self.held_leases: Counter[int] = Counter()
        """These are by Fetcher. The last counts the open leases whose remaining pages a Stage holds."""
        self.is_renewing = False
        """Whether a request of the RENEWAL_PRIORITY is leased, which all others must wait for."""
        self.active_since = 0.0
        self.wakes_at: float | None = None

    def state(self) -> list[Any]:
        return [
            {origin: site.state() for origin, site in self.sites.items()},
            self._waiting.state(),
            self.queued,
            self.records,
            self.not_before,
            self.wait_reason,
            self.is_waiting,
        ]

    @property
    def free_at(self) -> float:
        return max(self.not_before, self.opens_at)

    @property
    def has_work(self) -> bool:
        return bool(self._waiting) or any(site.has_work for site in self.sites.values())

    def open_site(self, origin: str) -> Site:
        """Gives a site so that it can be changed. The caller must pass it to `close_site` afterwards."""
        return self.sites[origin] if origin in self.sites else self._load(origin)

    def close_site(self, site: Site) -> None:
        if site.origin in self.sites:
            return
        if not site.is_waiting and not self._waiting and self._make_room(math.inf):
            self.sites[site.origin] = site
        else:
            self._unload(site)

    def rotate_sites(self, max_rate: float) -> None:
        """Loads waiting sites in the place of those that are idle or have had their turn."""
        speed = min(self.pages_per_second or 0.0, max_rate, MAX_LOADED_SITES)
        self._max_sites = max(LOADED_SITES, int(speed))
        for _ in range(min(len(self._waiting), self._max_sites)):
            if not self._make_room(PAGES_PER_TURN):
                return
            site = self._load(self._waiting.pop().decode())
            site.is_waiting = False
            self.sites[site.origin] = site

    def filter(self, change: Callable[[bytes], bytes | None]) -> int:
        """Changes or drops each request, as `Site.filter` does. No site may be parked."""
        dropped = sum(site.filter(change) for site in self.sites.values())
        for origin in self._waiting:
            site = self._load(origin.decode())
            dropped += site.filter(change)
            self._unload(site)
        return dropped

    def _make_room(self, pages_per_turn: float) -> bool:
        while len(self.sites) >= self._max_sites:
            unleased = (site for site in self.sites.values() if not site.open_leases)
            done = (site for site in unleased if not site.has_work or site.pages_this_turn >= pages_per_turn)
            if (site := next(done, None)) is None:
                return False
            self._unload(self.sites.pop(site.origin))
        return True

    def _unload(self, site: Site) -> None:
        if site.has_work and not site.is_waiting:
            site.is_waiting = True
            self._waiting.push(site.origin.encode())
        self._spill.put(site.origin, msgpack.packb(site.state()))

    def _load(self, origin: str) -> Site:
        # Sites go to disk only when `sites` is full, and it then stays full but for the one being swapped.
        may_be_on_disk = len(self.sites) >= LOADED_SITES - 1
        packed = self._spill.take(origin) if may_be_on_disk else None
        return Site(origin, self._spill, msgpack.unpackb(packed) if packed else None)
