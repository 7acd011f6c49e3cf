"""The four actors. Each is a thin shell that gives its component messages and the time.

Both engines run these. An actor takes one call at a time, so messages from one actor to another keep their
order. The exception is a Fetcher's `receive`, which the embedded engine calls from any thread.
"""

import contextlib
import math
import time
import traceback
from collections.abc import Callable

from fastcrawl._engine.cpu_load import CpuLoad
from fastcrawl._engine.handles import ActorStatus
from fastcrawl._engine.messaging import BACKLOG_TIMEOUT, Messenger
from fastcrawl._engine.plan import Ending, Interruption, Plan
from fastcrawl._engine.wiring import wire
from fastcrawl._fetcher.downloader import ThreadFailed
from fastcrawl._files import locks
from fastcrawl._files.folder import Folder
from fastcrawl._model import Outgoing, rate_limiter_name
from fastcrawl._model.steering import Steering
from fastcrawl._scheduler.progress import CheckpointStats
from fastcrawl._store.budgets import budgets_for
from fastcrawl.errors import FastcrawlError

PROGRESS_INTERVAL = 0.15
"""The driver hears of a change in the Scheduler within this many seconds."""


class Actor:
    """What the four have in common: their part of the ring, a Messenger, and the first error."""

    def __init__(self, plan: Plan, messenger: Messenger) -> None:
        self._folder = Folder(plan.path)
        self._ring = wire(plan, self._folder)
        self._messenger = messenger
        self._failure: Ending | None = None
        self._is_closed = False
        self._resources = contextlib.ExitStack()

    def receive(self, messages: list[object]) -> None:
        raise NotImplementedError

    def tick_due_in(self) -> float:
        """The seconds after which it needs a tick, if that is sooner than the regular one."""
        return 0.0 if self._failure else math.inf

    def release(self) -> None:
        """Gives up its files, locks and threads, which the end of its process would also do."""
        self._is_closed = True
        self._resources.close()

    def _status(self) -> ActorStatus:
        return ActorStatus(self._failure)

    def _attempt(self, step: Callable[[], object]) -> None:
        """Runs a step. After an error the state may be half changed, so the actor then only reports that."""
        if self._failure or self._is_closed:
            return
        try:
            with self._folder.translating_errors():
                step()
        except (FastcrawlError, MemoryError) as error:
            self._failure = Ending(Interruption.FAILURE, str(error) or "there is not enough memory.")
        except Exception:
            self._failure = Ending(
                Interruption.CRASH, f"the {type(self).__name__} failed:\n{traceback.format_exc()}"
            )

    def _lock_as_writer(self, name: str) -> None:
        lock = locks.Lock(self._folder, locks.of_writer(name), locks.WRITER_TIMEOUT)
        self._resources.enter_context(lock.sign())


class Scheduler(Actor):
    """Runs the Scheduler, writes its checkpoints, and reports the crawl's progress and its end."""

    def __init__(self, name: str, plan: Plan, messenger: Messenger) -> None:
        super().__init__(plan, messenger)
        self._clock_offset = time.time() - time.monotonic()
        self._rate_limiters = [rate_limiter_name(0)]
        self._checkpoints = CheckpointStats()
        self._ticked_at = -math.inf
        self._report_due_at = math.inf
        self._attempt(lambda: self._start(name))

    def receive(self, messages: list[object]) -> None:
        self._attempt(lambda: self._handle(self._scheduler.receive, messages))
        self._report_due_at = self._ticked_at + PROGRESS_INTERVAL

    def tick(self, messages: list[object]) -> ActorStatus:
        self._attempt(lambda: self._handle(self._scheduler.tick, messages))
        if not self._failure and self._scheduler.is_checkpoint_due(self._now()):
            self._attempt(self._checkpoint)
        self._report_due_at = math.inf
        if not self._failure and self._scheduler.caught_up:
            self._ticked_at = self._now()
        return self._status()

    def tick_due_in(self) -> float:
        if self._is_closed:
            return math.inf
        if self._failure or self._scheduler.stop_reason:
            return 0.0
        now = self._now()
        return min(self._report_due_at, self._scheduler.next_tick_at(now)) - now

    def set_paused(self, is_paused: bool) -> ActorStatus:
        """Stops or resumes the giving out of leases."""
        if not self._failure:
            self._scheduler.halted = is_paused
        self._report_due_at = -math.inf
        return super()._status()

    def steer(self, steering: Steering) -> ActorStatus:
        self.receive([steering])
        return super()._status()

    def close(self) -> ActorStatus:
        """Writes the last checkpoint, and reports the final progress."""
        self._attempt(self._checkpoint)
        status = self._status()
        self._attempt(self.release)
        return status._replace(failure=self._failure)

    def _start(self, name: str) -> None:
        self._lock_as_writer(name)
        self._scheduler = self._ring.scheduler(self._now())
        self._resources.callback(self._scheduler.close)

    def _now(self) -> float:
        """Unix time, for checkpoints and --hours. It follows the system's clock forwards, never back."""
        steady = time.monotonic()
        self._clock_offset = max(self._clock_offset, time.time() - steady)
        return self._clock_offset + steady

    def _checkpoint(self) -> None:
        began_at = self._now()
        self._scheduler.checkpoint(began_at)
        self._checkpoints = self._checkpoints.plus(self._now() - began_at)

    def _status(self) -> ActorStatus:
        if self._failure:
            return super()._status()
        progress = self._scheduler.progress(self._now())._replace(checkpoints=self._checkpoints)
        return ActorStatus(
            progress=progress if self._scheduler.caught_up else None,
            stop_reason=self._scheduler.stop_reason,
            rate_limiters=tuple(self._rate_limiters),
        )

    def _handle(self, method: Callable[[list[object], float], Outgoing], messages: list[object]) -> None:
        """Sends the Scheduler's answers, after starting the RateLimiters that have come into use."""
        outgoing = method(messages, self._now())
        for name in self._scheduler.rate_limiters[len(self._rate_limiters) :]:
            self._messenger.start_rate_limiter(name)
            self._rate_limiters.append(name)
        self._messenger.send(outgoing)


class RateLimiter(Actor):
    """Runs one RateLimiter. The driver starts the first, and the Scheduler any others."""

    def __init__(self, name: str, plan: Plan, messenger: Messenger) -> None:
        super().__init__(plan, messenger)
        self._limiter = self._ring.rate_limiter(name, time.monotonic() - time.time())

    def receive(self, messages: list[object]) -> None:
        self._attempt(lambda: self._messenger.send(self._limiter.receive(messages, time.monotonic())))

    def tick(self) -> ActorStatus:
        self._attempt(lambda: self._messenger.send(self._limiter.tick(time.monotonic())))
        return self._status()


class Fetcher(Actor):
    """Runs one Fetcher. It raises its errors, because on Ray it can be replaced while the ring goes on."""

    def __init__(self, name: str, plan: Plan, messenger: Messenger, number: int) -> None:
        super().__init__(plan, messenger)
        self._cpu = CpuLoad()
        self._is_on_head = plan.is_on_head
        self._downloader = self._ring.fetcher(name, number, messenger.send)
        self._resources.callback(self._downloader.close)

    def receive(self, messages: list[object]) -> None:
        self._downloader.receive(messages)

    def tick(self) -> ActorStatus:
        try:
            heartbeat = self._downloader.heartbeat()
        except ThreadFailed as error:
            # A replacement would fail too if the job folder cannot be written to.
            if self._is_on_head and (job_error := self._folder.job_error(error.__cause__)):
                return ActorStatus(Ending(Interruption.FAILURE, str(job_error)))
            raise
        return ActorStatus(heartbeat=heartbeat._replace(is_cpu_bound=self._cpu.measure().is_cpu_bound))

    def set_paused(self, is_paused: bool) -> ActorStatus:
        """Stops or resumes the starting of requests."""
        self._downloader.set_paused(is_paused)
        return self._status()

    def steer(self, steering: Steering) -> ActorStatus:
        self._downloader.steer(steering)
        return self._status()

    def halt(self, timeout: float) -> ActorStatus:
        """Starts no more requests, and returns once the Store has all that was fetched."""
        self._downloader.halt(timeout)
        self._messenger.wait_until_handled(timeout)
        return self._status()


class Store(Actor):
    """Runs the Store. Each call of `receive` is one commit, so an engine passes all that is waiting."""

    def __init__(self, name: str, plan: Plan, messenger: Messenger) -> None:
        super().__init__(plan, messenger)
        self._cpu = CpuLoad(time.thread_time)
        self.group_bytes = budgets_for(plan.settings).group_bytes
        # The Store must be able to go on while the Scheduler applies its last commit.
        messenger.max_backlog_bytes = max(messenger.max_backlog_bytes, 4 * self.group_bytes // 3)
        self._attempt(lambda: self._start(name))

    def receive(self, messages: list[object]) -> None:
        self._attempt(lambda: self._messenger.send(self._store.receive(messages, time.time())))

    def tick(self) -> ActorStatus:
        return ActorStatus(self._failure, is_cpu_bound=self._cpu.measure().uses_a_whole_core)

    def steer(self, steering: Steering) -> ActorStatus:
        """Returns once the Scheduler knows of any new URLs, and so will not end the crawl without them."""
        self._attempt(lambda: self._messenger.send(self._store.steer(steering)))
        self._messenger.wait_until_handled(BACKLOG_TIMEOUT)
        return self._status()

    def close(self, timeout: float) -> ActorStatus:
        """Closes the database, once the Scheduler has all that was committed."""
        self._messenger.wait_until_handled(timeout)
        self._attempt(self.release)
        return self._status()

    def _start(self, name: str) -> None:
        self._lock_as_writer(name)
        self._store = self._ring.store()
        self._resources.callback(self._store.close)
