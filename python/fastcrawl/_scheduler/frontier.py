"""Every URL that waits: a breadth-first queue per site, under domains that take turns in memory."""

from collections import Counter, OrderedDict, deque
from collections.abc import Iterable
from typing import Any

import msgpack

from fastcrawl import _core
from fastcrawl._model import Task
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.site import Site, pack
from fastcrawl._scheduler.spill_queue import Queue, Shelf

PARKED_SHOWN = 20


class Frontier:
    """Invariants:

    - A domain is active, or resident (a cache of the shelf), or on the shelf.
    - A domain with work is active or in the line. Only active domains have leases.
    - A key that was admitted and has no result is in exactly one queue or lease.
    - A key that has a result and is still in a queue is in `_done`.
    """

    def __init__(self, shelf: Shelf, places: int, state: dict[str, Any] | None = None) -> None:
        state = state or {}
        self._shelf = shelf
        self._places = places
        self.active = {name: Domain(name, shelf, each) for name, each in state.get("active", {}).items()}
        self._resident: OrderedDict[str, Domain] = OrderedDict()
        self._line = Queue("#line", shelf, state.get("line"))
        self._parked = Queue("#parked", shelf, state.get("parked"))
        self._done: set[bytes] = set(state.get("done", ()))
        self._queued: int = state.get("queued", 0)
        self.ready: dict[str, Domain] = dict(self.active)
        """Active domains for which something has changed, in the order in which they are served."""
        self.held: Counter[str] = Counter()
        """URLs of parked sites, by reason."""
        self.troubles: deque[tuple[str, str]] = deque(maxlen=PARKED_SHOWN)
        """The origin and the cause of the sites last parked for failing."""

    def state(self) -> dict[str, Any]:
        while self._resident:
            self._shelve_oldest()
        return {
            "active": {name: domain.state() for name, domain in self.active.items()},
            "line": self._line.state(),
            "parked": self._parked.state(),
            "done": list(self._done),
            "queued": self._queued,
        }

    def __len__(self) -> int:
        return self._queued - len(self._done)

    @property
    def is_crowded(self) -> bool:
        return bool(self._line)

    @property
    def is_spent(self) -> bool:
        return not self.active and not self._line

    def widen(self, places: int) -> None:
        self._places = max(self._places, places)

    def domain(self, name: str) -> Domain:
        """A domain to change. Unless it is active, it is good only until the next call."""
        if (domain := self.active.get(name)) is not None:
            return domain
        if name in self._resident:
            self._resident.move_to_end(name)
            return self._resident[name]
        while len(self._resident) >= self._places:
            self._shelve_oldest()
        packed = self._shelf.take(name)
        domain = self._resident[name] = Domain(name, self._shelf, msgpack.unpackb(packed) if packed else None)
        return domain

    def add(self, origin: str, tasks: list[bytes], *, first: bool = False) -> None:
        """Queues packed tasks, after or before the site's others."""
        domain = self.domain(_core.domain_of(origin))
        site = domain.open_site(origin)
        if first:
            for task in reversed(tasks):
                site.queue.push_front(task)
        else:
            for task in tasks:
                site.queue.push(task)
        if site.parked:
            self.held[site.parked] += len(tasks)
        domain.close_site(site)
        self._count(domain, len(tasks))
        if not site.parked:
            self._offer(domain)

    def put_back(self, origin: str, tasks: Iterable[Task]) -> None:
        self.add(origin, [pack(task) for task in tasks], first=True)

    def delay(self, domain: Domain, site: Site, task: Task, until: float) -> None:
        site.delay(task, until)
        self._count(domain, 1)

    def pop(self, domain: Domain, site: Site, now: float) -> Task | None:
        while task := site.pop(now):
            self._count(domain, -1)
            if task.key not in self._done:
                return task
            self._done.remove(task.key)
        return None

    def cancel(self, key: bytes) -> None:
        """A queued task turns out to have its result."""
        self._done.add(key)

    def revive(self, key: bytes) -> bool:
        """Undoes `cancel`, if the task is still queued."""
        found = key in self._done
        self._done.discard(key)
        return found

    def expire_robots(self, origin: str) -> None:
        domain = self.domain(_core.domain_of(origin))
        site = domain.open_site(origin)
        site.expire_robots()
        domain.close_site(site)

    def park(self, site: Site, reason: str) -> None:
        """The site keeps its queue, and gets no more requests in this run."""
        site.parked = reason
        self.held[reason] += len(site)
        self._parked.push(site.origin.encode())
        if reason == "parked":
            self.troubles.append((site.origin, site.cause))

    def unpark_all(self) -> None:
        while self._parked:
            origin = self._parked.pop().decode()
            domain = self.domain(_core.domain_of(origin))
            site = domain.open_site(origin)
            site.parked, site.not_before = None, 0.0
            domain.close_site(site)
            self._offer(domain)
        self.held.clear()

    def activate(self, now: float) -> bool:
        """Fills the free places from the line. True if any domain came in."""
        count = min(len(self._line), self._places - len(self.active))
        for _ in range(count):
            domain = self.domain(self._line.pop().decode())
            domain.lined, domain.active_since, domain.wakes_at = False, now, None
            self.active[domain.name] = self.ready[domain.name] = self._resident.pop(domain.name)
        return count > 0

    def retire(self, domain: Domain) -> None:
        """Takes its place from a domain that has no lease."""
        self._resident[domain.name] = self.active.pop(domain.name)
        self.ready.pop(domain.name, None)
        while len(self._resident) > self._places:
            self._shelve_oldest()
        if domain.has_work:
            self._offer(domain)

    def _offer(self, domain: Domain) -> None:
        if domain.name in self.active:
            self.ready.setdefault(domain.name, domain)
        elif not domain.lined:
            domain.lined = True
            self._line.push(domain.name.encode())

    def _count(self, domain: Domain, change: int) -> None:
        domain.queued += change
        self._queued += change

    def _shelve_oldest(self) -> None:
        name, domain = self._resident.popitem(last=False)
        self._shelf.put(name, msgpack.packb(domain.state()))
