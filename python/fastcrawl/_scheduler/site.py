"""What the Scheduler knows of one site (an origin): its queue, its robots.txt and its recent failures."""

import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple, Self

from fastcrawl import _core
from fastcrawl._model.reasons import StopReason
from fastcrawl._model.result import Failure, Result
from fastcrawl._model.robots import ROBOTS_LIFETIME, RobotsFetch, crawl_delay_of
from fastcrawl._scheduler.spill_queue import SpillQueue, SpillStore
from fastcrawl._scheduler.user_requests import Submissions
from fastcrawl._settings import Settings

MAX_DELAYED = 1024
"""While this many retries are waiting, a site is given no new pages."""
SUSPECT_STREAK = 16
"""When this many pages fail in a row, the fault may be the site's and not theirs."""
_NEW_STATE: list[Any] = [[], [], 0.0, None, None, False, 0, None, 0.0, [None, [], False], {}]


@dataclass(slots=True)
class Health:
    """How a site has been failing. Jobs store it as a list, so a new field goes last."""

    strikes: int = 0
    """The number of rounds in a row in which the site as a whole has failed."""
    failure_streak: int = 0
    failure: Failure = Failure.TEMPORARY
    cause: str = ""
    error: str | None = None
    """These three describe the last failure."""
    failing_since: float = 0.0
    failed_at: float = 0.0
    """The times of the first and the last strike."""
    is_at_fault: bool = False
    """Whether our own network is known to have worked at the last strike."""
    is_exhausted: bool = False
    """Whether it has had all its attempts. It is given up once the fault is known to be its own."""
    given_up: bool = False
    is_slow: bool = False
    """Whether a request has timed out, and none has been answered since."""
    outages: int = 0
    """How often its strikes were struck out because our network had been down."""

    @property
    def is_suspect(self) -> bool:
        return self.failure_streak >= SUSPECT_STREAK

    @property
    def is_unanswered(self) -> bool:
        """Whether it is failing without any answer, as it would if our network were down."""
        return self.strikes > 0 and not self.failure.was_answered

    def to_stored(self) -> tuple[Any, ...] | None:
        return None if self == _HEALTHY else astuple(self)

    @classmethod
    def from_stored(cls, fields: list[Any] | None) -> Self:
        health = cls(*fields or ())
        health.failure = Failure(health.failure)
        return health


_HEALTHY = Health()


class BrokenOff(NamedTuple):
    """A request whose response did not come or did not end."""

    issued_at: float
    failed_at: float
    result: Result
    """The record to make if the fault turns out to be the page's."""


class SiteRobots:
    """A site's robots.txt, and how far it has been fetched. The file itself is kept on disk."""

    __slots__ = ("_name", "_parsed", "_spill", "fetch", "read_at", "sets_cookies")

    def __init__(self, origin: str, spill: SpillStore, state: list[Any]) -> None:
        read_at, redirects, sets_cookies = state
        self.read_at: float | None = read_at
        self.fetch = RobotsFetch(origin, redirects)
        self.sets_cookies: bool = sets_cookies
        self._name = f"{origin} robots"
        self._spill = spill
        self._parsed: tuple[bytes, _core.Robots] | None = None

    def state(self) -> list[Any]:
        return [self.read_at, self.fetch.redirects, self.sets_cookies]

    def is_fresh(self, now: float, stale_before: float = -math.inf) -> bool:
        if self.read_at is None or self.read_at < stale_before <= now:
            return False
        return now - self.read_at < ROBOTS_LIFETIME

    def expire(self) -> None:
        if self.read_at is not None:
            self.read_at = -math.inf

    def set(self, body: bytes, now: float) -> None:
        if self.read_at is not None:
            self._spill.take(self._name)
        if body:
            self._spill.put(self._name, body)
        self._parsed = None
        self.read_at = now

    def load(self) -> bytes:
        """Reads the file from disk. It is empty until it has been fetched."""
        return b"" if self.read_at is None else self._spill.get(self._name) or b""

    def obeyed(self, settings: Settings) -> tuple[bytes, _core.Robots]:
        """The file as it came, and parsed. It is empty with --ignore-robots, and until it has been read."""
        if self._parsed is None:
            body = b"" if settings.ignore_robots else self.load()
            self._parsed = body, _core.Robots(body, settings.user_agent)
        return self._parsed

    def crawl_delay(self, settings: Settings) -> float:
        return crawl_delay_of(self.obeyed(settings)[1])


class Site:
    """One origin and its queues of packed requests. Only the fields in `state` outlast a move to disk."""

    def __init__(self, origin: str, spill: SpillStore, state: list[Any] | None = None) -> None:
        self.origin = origin
        self._spill = spill
        state = state or _NEW_STATE
        queues, delayed, not_before, last_good_url, parked, is_waiting = state[:6]
        epoch, health, answered_at, robots, notes = state[6:]
        self._queues = {0: self._new_queue(0)}
        """The queues by priority. Only that of priority 0 may be empty."""
        for priority, stored in queues:
            self._queues[priority] = self._new_queue(priority, stored)
        self._queued = sum(each.size for each in self._queues.values())
        self._delayed: list[tuple[float, bytes]] = [(due, request) for due, request in delayed]
        """The retries, as a heap by the time at which they are due."""
        self.not_before: float = not_before
        self.last_good_url: str | None = last_good_url
        self.parked = StopReason(parked) if parked else None
        """Why the site gets no more requests in this run, if that is so."""
        self.is_waiting: bool = is_waiting
        """Whether it is in its domain's queue of sites that wait to be loaded."""
        self._epoch: int = epoch
        self.health = Health.from_stored(health)
        self.answered_at: float = answered_at
        """When the latest lease that got an answer was issued. It is 0 if none has in this run."""
        self.robots = SiteRobots(origin, spill, robots)
        self.notes: dict[str, Sequence[Any]] = dict(notes)
        """What a feature has learnt about it. Leases refer to this table, so it is only replaced."""

        self.submissions = Submissions()
        self.open_leases = 0
        self.is_being_checked = False
        """Whether a gate's request for it is under way."""
        self.pages_this_turn = 0
        self.unconfirmed: dict[bytes, BrokenOff] = {}
        """The queued requests whose last attempt was broken off, by key."""

    def state(self) -> list[Any]:
        return [
            [(priority, queue.state()) for priority, queue in self._queues.items()],
            self._delayed,
            self.not_before,
            self.last_good_url,
            self.parked,
            self.is_waiting,
            self._epoch,
            self.health.to_stored(),
            self.answered_at,
            self.robots.state(),
            self.notes,
        ]

    def enter_epoch(self, epoch: int) -> None:
        """Gives the site a fresh start in each run. Cookies are never stored, so they are asked for again."""
        if self._epoch != epoch:
            self._epoch = epoch
            self.health = Health()
            self.answered_at = 0.0
            self.robots.fetch = RobotsFetch(self.origin)
            if self.robots.sets_cookies:
                self.robots.expire()

    def clear_strikes(self) -> None:
        """Ends the site's back-off once it has served a file of rules. That says nothing of its pages."""
        self.health = Health(failure_streak=self.health.failure_streak, outages=self.health.outages)

    def save_file(self, name: str, body: bytes) -> None:
        """Keeps on disk a file that a feature has fetched from the site, in the place of an earlier one."""
        self._spill.take(f"{self.origin} {name}")
        if body:
            self._spill.put(f"{self.origin} {name}", body)

    def load_file(self, name: str) -> bytes:
        return self._spill.get(f"{self.origin} {name}") or b""

    def __len__(self) -> int:
        return self._queued + len(self._delayed)

    @property
    def has_work(self) -> bool:
        return len(self) > 0 and not self.parked

    @property
    def has_answered(self) -> bool:
        return bool(self.answered_at or self.last_good_url) or self.robots.read_at is not None

    @property
    def top_priority(self) -> int:
        """The priority of the first request in the queue."""
        if len(self._queues) == 1:
            return 0
        return max(priority for priority, queue in self._queues.items() if queue.size)

    def push(self, requests: list[bytes], priority: int, *, at_front: bool) -> None:
        """Queues packed requests. Unless the priority is 0, there must be at least one."""
        if priority not in self._queues:
            self._queues[priority] = self._new_queue(priority)
        if at_front:
            self._queues[priority].extend_front(requests)
        else:
            self._queues[priority].extend(requests)
        self._queued += len(requests)

    def delay(self, request: bytes, until: float) -> None:
        heapq.heappush(self._delayed, (until, request))

    def ready_at(self) -> float:
        """The time from which `peek` has a request to give."""
        if self._queued and len(self._delayed) < MAX_DELAYED:
            return self.not_before
        return max(self.not_before, self._delayed[0][0]) if self._delayed else math.inf

    @property
    def has_delayed(self) -> bool:
        return bool(self._delayed)

    def peek(self, limit: int, now: float) -> list[bytes]:
        """The next requests, without removing them: a retry that is due, or else some of one priority."""
        if self._delayed and self._delayed[0][0] <= now:
            return [self._delayed[0][1]]
        if len(self._delayed) >= MAX_DELAYED:
            return []
        return self._queues[self.top_priority].peek(limit)

    def remove(self, count: int, now: float) -> None:
        """Removes so many, and at least one, of the requests that `peek` has just given."""
        if self._delayed and self._delayed[0][0] <= now:
            heapq.heappop(self._delayed)
            return
        priority = self.top_priority
        self._queues[priority].remove(count)
        self._queued -= count
        if priority and not self._queues[priority].size:
            del self._queues[priority]

    def filter(self, change: Callable[[bytes], bytes | None]) -> int:
        """Changes or drops each request, as `SpillQueue.filter` does. Gives the number dropped."""
        before = len(self)
        for queue in self._queues.values():
            queue.filter(change)
        self._queues = {priority: each for priority, each in self._queues.items() if each or not priority}
        self._queued = sum(map(len, self._queues.values()))
        self._delayed = sorted((due, kept) for due, each in self._delayed if (kept := change(each)))
        return before - len(self)

    def _new_queue(self, priority: int, state: list[Any] | None = None) -> SpillQueue:
        return SpillQueue(
            f"{self.origin} priority {priority}" if priority else self.origin, self._spill, state
        )
