"""The embedded engine: the ring's actors on the threads of one process, with no Ray.

The Store has a thread of its own, so that a commit delays nothing else. The Scheduler and the RateLimiters
share one. Messages are handed over as they are, so no component may change one that it has sent or received.
"""

import functools
import time
from collections import deque
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from fastcrawl._engine import actors
from fastcrawl._engine.cpu_load import MIN_ACTIVITY_SECONDS, CpuShortage, cpu_clock_of_this_thread
from fastcrawl._engine.driver import Driver
from fastcrawl._engine.handles import (
    ACTOR_TIMEOUT,
    FETCHER_TIMEOUT,
    ActorFailed,
    ActorHandle,
    ActorStatus,
    ActorUnreachable,
)
from fastcrawl._engine.messaging import MAX_BACKLOG_BYTES, Messenger
from fastcrawl._engine.plan import Ending, Interruption, Plan, Update
from fastcrawl._model import SCHEDULER, STORE, rate_limiter_name

TICK_INTERVAL = 1.0
"""An actor asks for a tick when it needs one sooner."""
RATE_LIMITER_TICK_INTERVAL = 0.5
CALL_BYTES = MAX_BACKLOG_BYTES // 4
"""Messages have no measured size here, so each call counts as this much in the sender's backlog."""
TICK_PRECISION = 0.001
"""An actor wakes the driver only if its deadline has come nearer by more than this."""


class EmbeddedDriver(Driver):
    """Starts the actors on threads. If a Fetcher fails the ring ends, since a thread cannot be killed."""

    def __init__(self, plan: Plan, report: Callable[[Update], None]) -> None:
        settings = plan.settings
        super().__init__(plan._replace(settings=replace(settings, fetchers=settings.fetchers or 1)), report)
        may_move_to_ray = settings.engine == "auto" and len(settings.workers_per_fetcher()) > 1
        self._actors: dict[str, _ThreadActor] = {}
        self._threads: dict[str, ThreadPoolExecutor] = {}
        self._shortage = CpuShortage(settings) if may_move_to_ray else None

    def kill(self) -> None:
        super().kill()
        for thread in self._threads.values():
            thread.shutdown()

    def _start(self) -> None:
        self._others[STORE] = self._spawn(actors.Store, STORE, thread=STORE)
        self._others[SCHEDULER] = self._spawn(actors.Scheduler, SCHEDULER, thread=SCHEDULER)
        self._others[rate_limiter_name(0)] = self._spawn_rate_limiter(rate_limiter_name(0))
        for number in range(len(self._plan.settings.workers_per_fetcher())):
            name = f"fetcher-{number}"
            self._fetchers[number] = self._spawn(
                actors.Fetcher, name, number, thread=name, timeout=FETCHER_TIMEOUT
            )

    def _find_rate_limiter(self, name: str) -> ActorHandle:
        return self._actors[name]

    def _ending_for(self, failure: ActorFailed) -> Ending:
        reason = Interruption.HANG if isinstance(failure, ActorUnreachable) else Interruption.CRASH
        return Ending(reason, str(failure))

    def _on_status(self, name: str, status: ActorStatus) -> Ending | None:
        if ending := super()._on_status(name, status):
            return ending
        if status.progress and self._shortage and self._shortage.calls_for_ray(status.progress):
            return Ending(Interruption.SHORT_OF_CPU)
        return None

    def _spawn_rate_limiter(self, name: str) -> ActorHandle:
        return self._spawn(actors.RateLimiter, name, thread=SCHEDULER, interval=RATE_LIMITER_TICK_INTERVAL)

    def _spawn(
        self,
        kind: Callable[..., actors.Actor],
        name: str,
        *args: object,
        thread: str,
        interval: float = TICK_INTERVAL,
        timeout: float = ACTOR_TIMEOUT,
    ) -> ActorHandle:
        if thread not in self._threads:
            self._threads[thread] = ThreadPoolExecutor(1, f"fastcrawl-{thread}")
        messenger = _ThreadMessenger(kind.__name__, self._actors, self._spawn_rate_limiter)
        make = functools.partial(kind, name, self._plan, messenger, *args)
        self._actors[name] = _ThreadActor(name, make, self._threads[thread], self.wake, interval, timeout)
        return self._actors[name]


class _ThreadActor(ActorHandle):
    """An actor whose calls run on one thread, in the order in which they were made."""

    def __init__(
        self,
        name: str,
        make: Callable[[], actors.Actor],
        thread: ThreadPoolExecutor,
        wake_driver: Callable[[], None],
        interval: float,
        timeout: float,
    ) -> None:
        super().__init__(name, interval, timeout)
        self._thread = thread
        self._wake_driver = wake_driver
        self._inbox: deque[object] = deque()
        self._is_killed = False
        self._cpu_clock = thread.submit(cpu_clock_of_this_thread)
        self._actor = thread.submit(make)

    def post(self, messages: list[object]) -> "Future[None] | None":
        """Hands the actor messages. A Fetcher takes them at once, since it has a lock of its own."""
        if self._is_killed:
            return None
        if self._actor.done() and isinstance(actor := self._actor.result(), actors.Fetcher):
            actor.receive(messages)
            return None
        self._inbox.extend(messages)
        return self._thread.submit(self._receive_all)

    def call(self, method: str, *args: object) -> "Future[ActorStatus]":
        return self._thread.submit(self._run, method, *args)

    def kill(self) -> None:
        self._is_killed = True
        futures.wait([self.call("release")], ACTOR_TIMEOUT)

    def _receive_all(self) -> None:
        """Passes on all waiting messages together, so that a Store which is behind makes one commit."""
        if messages := [self._inbox.popleft() for _ in range(len(self._inbox))]:
            self._run("receive", messages)

    def _run(self, method: str, *args: object) -> Any:
        actor = self._actor.result()
        result = getattr(actor, method)(*args)
        due_before, self.tick_due_at = self.tick_due_at, time.monotonic() + actor.tick_due_in()
        if self.tick_due_at < due_before - TICK_PRECISION:
            self._wake_driver()
        return result

    def _activity(self) -> int:
        return int(self._cpu_clock.result()() / MIN_ACTIVITY_SECONDS)

    def _failure_for(self, error: BaseException) -> ActorFailed:
        return ActorFailed(f"{self.name} failed: {error}")


class _ThreadMessenger(Messenger):
    """Hands messages to the actors of this process."""

    def __init__(
        self, kind: str, receivers: dict[str, _ThreadActor], start_rate_limiter: Callable[[str], object]
    ) -> None:
        super().__init__(kind)
        self._receivers = receivers
        self._start_rate_limiter = start_rate_limiter

    def start_rate_limiter(self, name: str) -> None:
        self._start_rate_limiter(name)

    def _post(self, name: str, messages: list[object]) -> tuple[Any, int] | None:
        call = self._receivers[name].post(messages)
        return (call, CALL_BYTES) if call else None

    def _wait(self, call: Any, timeout: float) -> None:
        futures.wait([call], timeout)
