"""The frontier: every request that waits to be fetched, in breadth-first queues by site and priority.

A limited number of domains are active at a time. The others wait for their turn on disk.
"""

import contextlib
import itertools
import logging
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgpack

from fastcrawl import _core
from fastcrawl._model.reasons import StopReason
from fastcrawl._model.request import Request
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.site import Site
from fastcrawl._scheduler.spill_queue import SpillQueue, SpillStore

MAX_FAILED_SITES_SHOWN = 20
_NEW_STATE: dict[str, Any] = {
    "active": {},
    "waiting": [],
    "parked": [],
    "cancelled": [],
    "queued": 0,
    "has_priorities": False,
}
_PACKER = msgpack.Packer()
"""Making one takes longer than packing a request does."""

log = logging.getLogger("fastcrawl.scheduler")


def pack(request: Request) -> bytes:
    packed: bytes = _PACKER.pack(request.to_stored())
    return packed


def unpack(packed: bytes) -> Request:
    return Request.from_stored(msgpack.unpackb(packed))


class Frontier:
    """The queues of all domains. Invariants:

    - A domain is active, or in the cache of inactive domains, or on disk.
    - A domain that has work is active or in `_waiting`. Only active domains have leases.
    - A key that was admitted and has no result is in exactly one queue or lease.
    - A key that has a result and is still in a queue is in `_cancelled`.
    """

    def __init__(self, spill: SpillStore, max_active: int, state: dict[str, Any] | None) -> None:
        state = state or _NEW_STATE
        self._spill = spill
        self.max_active = max_active
        self.active = {name: Domain(name, spill, each) for name, each in state["active"].items()}
        self._cache: OrderedDict[str, Domain] = OrderedDict()
        self._waiting = SpillQueue("#line", spill, state["waiting"])
        self._parked = SpillQueue("#parked", spill, state["parked"])
        self._cancelled: set[bytes] = set(state["cancelled"])
        self._queued: int = state["queued"]
        self.has_priorities: bool = state["has_priorities"]
        self.ready: dict[str, Domain] = dict(self.active)
        """The active domains that the dispatcher should look at, in the order in which it does."""
        self.parked_urls: Counter[str] = Counter()
        """The number of URLs that parked sites hold, by the reason for parking."""
        self.failed_sites: deque[tuple[str, str]] = deque(maxlen=MAX_FAILED_SITES_SHOWN)
        """The origin and the cause of the latest sites that were parked because they kept failing."""

    def state(self) -> dict[str, Any]:
        """Writes the cached domains to disk, and gives the rest for a checkpoint."""
        while self._cache:
            self._evict_oldest()
        return {
            "active": {name: domain.state() for name, domain in self.active.items()},
            "waiting": self._waiting.state(),
            "parked": self._parked.state(),
            "cancelled": list(self._cancelled),
            "queued": self._queued,
            "has_priorities": self.has_priorities,
        }

    def __len__(self) -> int:
        return self._queued - len(self._cancelled)

    @property
    def has_waiting_domains(self) -> bool:
        return bool(self._waiting)

    @property
    def has_work(self) -> bool:
        return bool(self.active or self._waiting)

    def domain(self, name: str) -> Domain:
        """Gives a domain so that it can be changed. An inactive one is valid only until the next call."""
        if (domain := self.active.get(name)) is not None:
            return domain
        if name in self._cache:
            self._cache.move_to_end(name)
            return self._cache[name]
        while len(self._cache) >= self.max_active:
            self._evict_oldest()
        packed = self._spill.take(name)
        domain = self._cache[name] = Domain(name, self._spill, msgpack.unpackb(packed) if packed else None)
        return domain

    @contextlib.contextmanager
    def site(self, origin: str) -> Iterator[Site]:
        """Lends a site so that it can be changed, even if it is on disk."""
        domain = self.domain(_core.domain_of(origin))
        site = domain.open_site(origin)
        yield site
        domain.close_site(site)

    def add(
        self, origin: str, packed_requests: list[bytes], priority: int = 0, *, at_front: bool = False
    ) -> None:
        with self.site(origin) as site:
            site.push(packed_requests, priority, at_front=at_front)
        self.has_priorities |= priority != 0
        domain = self.domain(_core.domain_of(origin))
        self._count(domain, len(packed_requests))
        if site.parked:
            self.parked_urls[site.parked] += len(packed_requests)
        else:
            self._mark_ready(domain)

    def put_back(self, origin: str, requests: Iterable[Request]) -> None:
        """Returns requests to the front. Even if there are none, the dispatcher looks at the domain again."""
        by_priority: dict[int, list[bytes]] = {0: []}
        for request in requests:
            by_priority.setdefault(request.queue_priority, []).append(pack(request))
        for priority, packed in by_priority.items():
            self.add(origin, packed, priority, at_front=True)

    def delay(self, domain: Domain, site: Site, request: Request, until: float) -> None:
        site.delay(pack(request), until)
        self._count(domain, 1)

    def peek(self, domain: Domain, site: Site, limit: int, now: float) -> Iterator[Request]:
        """Some of a site's next requests, if it has any. Each is unpacked only when it is asked for."""
        while packed := site.peek(limit, now):
            requests = map(Request.from_stored, map(msgpack.unpackb, packed))
            if not self._cancelled:
                return requests
            if not self.uncancel(unpack(packed[0]).key):
                return itertools.takewhile(lambda request: request.key not in self._cancelled, requests)
            self.remove(domain, site, 1, now)
        return iter(())

    def remove(self, domain: Domain, site: Site, count: int, now: float) -> None:
        """Removes so many, and at least one, of the requests that `peek` has just given."""
        site.remove(count, now)
        self._count(domain, -count)

    def cancel(self, key: bytes) -> None:
        """Marks a queued request as already having a result, so that `peek` drops it."""
        self._cancelled.add(key)

    def is_cancelled(self, key: bytes) -> bool:
        return key in self._cancelled

    def uncancel(self, key: bytes) -> bool:
        """Undoes `cancel`. Gives False if the request is not in a queue."""
        was_cancelled = key in self._cancelled
        self._cancelled.discard(key)
        return was_cancelled

    def filter(self, change: Callable[[Request], Request | None]) -> None:
        """Replaces each queued request with what `change` gives, or drops it. No site may be parked."""

        def change_packed(packed: bytes) -> bytes | None:
            request = unpack(packed)
            if self.uncancel(request.key):
                return None
            changed = change(request)
            return pack(changed) if changed else None

        for name in itertools.chain(self.active, (each.decode() for each in self._waiting)):
            domain = self.domain(name)
            self._count(domain, -domain.filter(change_packed))

    def filter_site(self, domain: Domain, site: Site, change: Callable[[bytes], bytes | None]) -> None:
        """Changes or drops each packed request of a site that is not parked."""
        self._count(domain, -site.filter(change))

    def park(self, site: Site, reason: StopReason) -> None:
        """Stops a site's requests for this run. It keeps its queue."""
        site.parked = reason
        self.parked_urls[reason] += len(site)
        self._parked.push(site.origin.encode())
        if reason is StopReason.PARKED:
            self.failed_sites.append((site.origin, site.health.cause))
            log.info("parking %s with %d URLs queued: %s", site.origin, len(site), site.health.cause)

    def unpark_all(self) -> None:
        while self._parked:
            origin = self._parked.pop().decode()
            with self.site(origin) as site:
                site.parked = None
                site.not_before = 0.0
            self._mark_ready(self.domain(_core.domain_of(origin)))
        self.parked_urls.clear()

    def activate_waiting(self, now: float) -> None:
        """Makes as many waiting domains active as there is room for."""
        for _ in range(min(len(self._waiting), self.max_active - len(self.active))):
            domain = self.domain(self._waiting.pop().decode())
            domain.is_waiting = False
            domain.active_since = now
            domain.wakes_at = None
            self.active[domain.name] = self.ready[domain.name] = self._cache.pop(domain.name)

    def deactivate(self, domain: Domain) -> None:
        """Ends the turn of a domain that has no open lease. If it has work left, it waits for another."""
        self._cache[domain.name] = self.active.pop(domain.name)
        self.ready.pop(domain.name, None)
        while len(self._cache) > self.max_active:
            self._evict_oldest()
        if domain.has_work:
            self._mark_ready(domain)

    def _mark_ready(self, domain: Domain) -> None:
        if domain.name in self.active:
            self.ready.setdefault(domain.name, domain)
        elif not domain.is_waiting:
            domain.is_waiting = True
            self._waiting.push(domain.name.encode())

    def _count(self, domain: Domain, change: int) -> None:
        domain.queued += change
        self._queued += change

    def _evict_oldest(self) -> None:
        name, domain = self._cache.popitem(last=False)
        self._spill.put(name, msgpack.packb(domain.state()))
