"""The tasks that are out of their queues."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from fastcrawl._model import LeaseId, Task
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.site import Site


@dataclass(slots=True, eq=False)
class Held:
    """The Scheduler's side of a lease."""

    id: LeaseId
    domain: Domain
    site: Site
    slot: int
    holder: str
    expires_at: float
    tasks: dict[bytes, Task]
    """Those with no result yet."""
    errand: str | None
    alone: bool


class Leases:
    """Invariant: a key is in at most one lease, and only that lease can put it back."""

    def __init__(self, epoch: int) -> None:
        self._epoch = epoch
        self._numbers = itertools.count(1)
        self._by_id: dict[LeaseId, Held] = {}
        self._by_key: dict[bytes, Held] = {}
        self.load: Counter[str] = Counter()
        """Tasks and errands, by holder."""
        self.isolating: set[str] = set()
        """Fetchers that have a task which must be alone."""

    def __len__(self) -> int:
        return len(self._by_id)

    def __iter__(self) -> Iterator[Held]:
        return iter(list(self._by_id.values()))

    @property
    def tasks(self) -> int:
        return len(self._by_key)

    def get(self, lease: LeaseId) -> Held | None:
        return self._by_id.get(lease)

    def open(
        self,
        domain: Domain,
        site: Site,
        slot: int,
        holder: str,
        expires_at: float,
        tasks: list[Task],
        errand: str | None = None,
        alone: bool = False,
    ) -> Held:
        by_key = {task.key: task for task in tasks}
        lease = self._epoch, next(self._numbers)
        held = self._by_id[lease] = Held(lease, domain, site, slot, holder, expires_at, by_key, errand, alone)
        self._by_key.update(dict.fromkeys(by_key, held))
        self._count(held, 1)
        if alone:
            self.isolating.add(holder)
        return held

    def settle(self, key: bytes) -> tuple[Held, Task] | None:
        """Takes a task out of whichever lease has it."""
        if (held := self._by_key.pop(key, None)) is None:
            return None
        self.load[held.holder] -= 1
        held.domain.leased[held.slot] -= 1
        return held, held.tasks.pop(key)

    def close(self, held: Held) -> None:
        del self._by_id[held.id]
        for key in held.tasks:
            del self._by_key[key]
        self._count(held, -1)
        if held.alone:
            self.isolating.discard(held.holder)

    def _count(self, held: Held, sign: int) -> None:
        self.load[held.holder] += sign * (1 if held.errand else len(held.tasks))
        held.domain.leased[held.slot] += sign * len(held.tasks)
        held.domain.leases[held.slot] += sign
        held.site.leases += sign
        if held.errand:
            held.site.on_errand = sign > 0
