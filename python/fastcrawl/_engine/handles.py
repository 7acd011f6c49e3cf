"""The driver's handle of one actor: it ticks the actor, and notices when that has died or hangs."""

import abc
import logging
import math
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from concurrent.futures import Future
from typing import TYPE_CHECKING, NamedTuple

from fastcrawl._engine.plan import Ending
from fastcrawl._engine.suspension import AwakeClock
from fastcrawl._model.lease import LEASE_LIFETIME, Heartbeat
from fastcrawl._model.reasons import StopReason

if TYPE_CHECKING:
    from fastcrawl._scheduler.progress import Progress

START_TIMEOUT = 300.0
"""The first answer may take longer than others, since the actor has to start."""
ACTOR_TIMEOUT = 120.0
FETCHER_TIMEOUT = LEASE_LIFETIME + 5
"""By the time that a silent Fetcher is given up, its leases have expired and it sends no more requests."""

SPEED_WINDOW = 5.0
MIN_PAGES_PER_SECOND = 10
"""A crawl that is slower than this spends nearly all its time waiting."""
SLOWDOWN = 6
MAX_INTERVAL = 3.0
"""A lease is dated from a heartbeat, and must still last through the longest wait in a Fetcher."""


class ActorStatus(NamedTuple):
    """An actor's answer to the driver. Each kind of actor fills in the fields that concern it."""

    failure: Ending | None = None
    is_cpu_bound: bool = False
    heartbeat: Heartbeat | None = None
    progress: "Progress | None" = None
    stop_reason: StopReason | None = None
    rate_limiters: Sequence[str] = ()
    log: Sequence[logging.LogRecord] = ()
    """What an actor in another process has logged since its last answer."""


class ActorFailed(Exception):
    """The actor has died, raised an error or stopped answering."""


class ActorUnreachable(ActorFailed):
    """The actor does not answer, but may be alive."""


class TickRate:
    """How often the actors get a tick. Each costs CPU, so a slow crawl gets fewer.

    Work moves around the ring without the driver. Ticks only end waits, and gather heartbeats and progress.
    """

    def __init__(self) -> None:
        self._window: tuple[float, int] | None = None
        """The time at which the present window began, and the number of results then."""
        self._is_slow = False

    def on_progress(self, results: int, now: float) -> None:
        began_at, results_before = self._window = self._window or (now, results)
        if now - began_at >= SPEED_WINDOW:
            self._is_slow = results - results_before < MIN_PAGES_PER_SECOND * (now - began_at)
            self._window = now, results

    def interval(self, usual: float) -> float:
        return min(SLOWDOWN * usual, MAX_INTERVAL) if self._is_slow else usual


class ActorHandle(abc.ABC):
    """Keeps at most one call of an actor's `tick` outstanding. Each engine has a subclass."""

    def __init__(self, name: str, interval: float, timeout: float) -> None:
        self.name = name
        self.has_answered = False
        self.start_timeout = START_TIMEOUT
        self.tick_due_at = math.inf
        """The monotonic time by which the actor has asked for a tick."""
        self._interval = interval
        self._timeout = timeout
        self._clock = AwakeClock()
        self._tick: Future[ActorStatus] | None = None
        self._ticked_at = -math.inf
        self._last_activity = 0
        self._active_at = 0.0

    @abc.abstractmethod
    def call(self, method: str, *args: object) -> "Future[ActorStatus]":
        """Queues a call of one of the actor's methods."""

    @abc.abstractmethod
    def kill(self) -> None:
        """Ends the actor, which saves nothing more."""

    @abc.abstractmethod
    def _activity(self) -> int:
        """A number that changes while the actor uses the CPU. The timeouts begin anew when it does."""

    @abc.abstractmethod
    def _failure_for(self, error: BaseException) -> ActorFailed:
        """Explains the error with which a call has ended."""

    def due_in(self, rate: TickRate) -> float:
        """The seconds until the next tick. It is infinite while one is outstanding."""
        if self._tick:
            return math.inf
        return min(self._ticked_at + rate.interval(self._interval), self.tick_due_at) - time.monotonic()

    def hurry(self) -> None:
        """Makes the next tick due at once."""
        self._ticked_at = -math.inf

    def tick(self, on_answer: Callable[[], None], *args: object) -> None:
        self.tick_due_at = math.inf
        self._ticked_at = time.monotonic()
        self._active_at = self._clock.now()
        self._tick = self.call("tick", *args)
        self._tick.add_done_callback(lambda _: on_answer())

    def take_answer(self) -> ActorStatus | None:
        """The answer to the outstanding tick, if it has come. Raises ActorFailed if it never will."""
        if self._tick is None:
            return None
        if not self._tick.done():
            if self._silence() > (self._timeout if self.has_answered else self.start_timeout):
                raise ActorUnreachable(f"{self.name} stopped answering")
            return None
        tick, self._tick = self._tick, None
        self.has_answered = True
        return self.result(tick, timeout=0)

    def result(self, call: "Future[ActorStatus]", timeout: float) -> ActorStatus:
        """Waits for the answer to a call. Raises ActorFailed if there is none."""
        if not call.done() and not futures.wait([call], timeout).done:
            raise ActorUnreachable(f"{self.name} stopped answering")
        if error := call.exception():
            raise self._failure_for(error) from None
        return call.result()

    def _silence(self) -> float:
        """The seconds for which the actor has neither answered nor been seen to work."""
        now = self._clock.now()
        if (activity := self._activity()) != self._last_activity:
            self._last_activity = activity
            self._active_at = now
        return now - self._active_at
