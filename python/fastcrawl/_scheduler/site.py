"""One origin: its queue, its robots.txt and its health."""

import heapq
import math
from typing import Any

import msgpack

from fastcrawl import _core
from fastcrawl._model import Task
from fastcrawl._scheduler.spill_queue import Queue, Shelf

ROBOTS_LIFE = 86400.0
MAX_CRAWL_DELAY = 3600.0
MAX_DELAYED = 1024
"""With so many retries waiting, a site gets no new pages."""
SUSPECT_STREAK = 16
"""So many pages failing in a row may be the site's fault, not theirs."""


def pack(task: Task) -> bytes:
    packed: bytes = msgpack.packb(task)
    return packed


class Site:
    def __init__(self, origin: str, shelf: Shelf, state: list[Any] | None = None) -> None:
        self.origin = origin
        self._shelf = shelf
        queue, delayed, robots_at, not_before, good_url, parked, lined = state or (
            [None, [], None, 0.0, None, None, False]
        )
        self.queue = Queue(origin, shelf, queue)
        self._delayed: list[tuple[float, bytes]] = [(due, item) for due, item in delayed]
        self._robots_at: float | None = robots_at
        self.not_before: float = not_before
        self.good_url: str | None = good_url
        """The last page that it served."""
        self.parked: str | None = parked
        """Why it gets no more requests in this run."""
        self.lined: bool = lined
        """Whether it waits in its domain's line."""

        self._robots: tuple[bytes, _core.Robots] | None = None
        self.robots_redirects: list[str] = []
        self.leases = 0
        self.on_errand = False
        self.served = 0
        self.strikes = 0
        """Rounds in a row in which the site as a whole has failed."""
        self.streak = 0
        self.cause = ""
        """Its latest failure."""
        self.error: str | None = None
        """What a record would call that."""
        self.given_up = False
        self.is_hopeless = False
        """Whether it has never served a page, for a reason that waiting will not cure."""

    def state(self) -> list[Any]:
        stored = [self._robots_at, self.not_before, self.good_url, self.parked, self.lined]
        return [self.queue.state(), self._delayed, *stored]

    def __len__(self) -> int:
        return self.queue.size + len(self._delayed)

    @property
    def has_work(self) -> bool:
        return len(self) > 0 and not self.parked

    @property
    def is_suspect(self) -> bool:
        return self.streak >= SUSPECT_STREAK

    def delay(self, task: Task, until: float) -> None:
        heapq.heappush(self._delayed, (until, pack(task)))

    def ready_at(self) -> float:
        """When `pop` will have a task."""
        if self.queue.size and len(self._delayed) < MAX_DELAYED:
            return self.not_before
        return max(self.not_before, self._delayed[0][0]) if self._delayed else math.inf

    def pop(self, now: float) -> Task | None:
        if self._delayed and self._delayed[0][0] <= now:
            return Task(*msgpack.unpackb(heapq.heappop(self._delayed)[1]))
        if self.queue.size and len(self._delayed) < MAX_DELAYED:
            return Task(*msgpack.unpackb(self.queue.pop()))
        return None

    def needs_robots(self, now: float) -> bool:
        return self._robots_at is None or now - self._robots_at >= ROBOTS_LIFE

    def expire_robots(self) -> None:
        if self._robots_at is not None:
            self._robots_at = -math.inf

    def set_robots(self, body: bytes, now: float) -> None:
        if self._robots_at is not None:
            self._shelf.take(f"{self.origin} robots")
        if body:
            self._shelf.put(f"{self.origin} robots", body)
        self._robots, self._robots_at, self.robots_redirects = None, now, []

    def robots(self, user_agent: str) -> tuple[bytes, _core.Robots]:
        if self._robots is None:
            body = self._shelf.get(f"{self.origin} robots") or b""
            self._robots = body, _core.Robots(body, user_agent)
        return self._robots

    def crawl_delay(self, user_agent: str) -> float:
        if self._robots_at is None:
            return 0.0
        return min(self.robots(user_agent)[1].crawl_delay or 0.0, MAX_CRAWL_DELAY)
