"""The driver: ticks the ring's actors, reports their progress, and brings them to a stop.

Each engine has a subclass, which starts the actors. Between ticks the driver sleeps.
"""

import abc
import contextlib
import queue
import time
from collections.abc import Callable, Iterable
from concurrent import futures

from fastcrawl._engine.handles import ActorFailed, ActorHandle, ActorStatus, TickRate
from fastcrawl._engine.plan import Ending, Interruption, Plan, Update
from fastcrawl._engine.signals import Signals
from fastcrawl._engine.steering import SteeringWatcher
from fastcrawl._engine.suspension import MAX_SLEEP, AwakeClock
from fastcrawl._model import SCHEDULER, STORE
from fastcrawl._model.lease import FetcherLost
from fastcrawl._scheduler.placement import CPU_BOUND_HEARTBEATS
from fastcrawl.errors import JobError

WAIT_FOR_ALL_FETCHERS = 5.0
STOP_GRACE = 2.0
"""A stop waits this long for the requests that are in flight."""
CLOSE_TIMEOUT = 120.0
PAUSE_TIMEOUT = 2.0
"""A pause waits this long for the Fetchers to confirm it."""
MANY_ACTORS = 32
MANY_ACTORS_SLEEP = 0.05
"""With many actors the driver sleeps at least this long, so that it takes their answers together."""


class CannotGoOn(Exception):
    """The ring has met a fault that a restart would meet too."""


class Driver(abc.ABC):
    """Drives one start of the ring."""

    def __init__(self, plan: Plan, report: Callable[[Update], None]) -> None:
        self._plan = plan
        self._report = report
        self._clock = AwakeClock()
        self._fetchers: dict[int, ActorHandle] = {}
        """The Fetchers by their numbers."""
        self._others: dict[str, ActorHandle] = {}
        """The Scheduler, the Store and the RateLimiters, by name. The ring restarts if one of them dies."""
        self._for_scheduler: list[object] = []
        """The heartbeats and losses that the Scheduler has yet to be told of."""
        if plan.follows_hang:
            self._for_scheduler.append(FetcherLost("embedded", had_hung=True))
        self._wake_ups: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._rate = TickRate()
        self._results: int | None = None
        """The records and revisits so far. It is None until the Scheduler has replayed the journal."""
        self._has_begun = False
        self._is_paused = False
        self._store_cpu_bound_streak = 0
        self._fetchers_with_problem: set[int] = set()
        self._notices: set[str] = set()
        self._watcher = SteeringWatcher(plan, report, self.wake)

    @abc.abstractmethod
    def _start(self) -> None:
        """Starts the Store, the Scheduler, the first RateLimiter and the Fetchers."""

    @abc.abstractmethod
    def _find_rate_limiter(self, name: str) -> ActorHandle:
        """The handle of a RateLimiter that the Scheduler has started."""

    def run(self, should_stop: Callable[[], bool], should_pause: Callable[[], bool]) -> Ending:
        """Runs the ring to its end. While `should_pause` is true no request starts, but the ticks go on."""
        try:
            self._start()
            ending = self._drive(should_stop, should_pause)
            if ending.error or not self._others[SCHEDULER].has_answered:
                return ending
            return self._stop() or ending
        except ActorFailed as failure:
            return self._ending_for(failure)
        except (CannotGoOn, JobError) as error:
            return Ending(Interruption.FAILURE, str(error))

    def run_here(self, signals: Signals, time_left: Callable[[], float]) -> Ending:
        """Runs the ring from the caller's own process, and then ends the actors."""
        with signals.waking(self.wake), signals.pausing_before_suspension() as should_pause:
            try:
                return self.run(lambda: time_left() <= 0, should_pause)
            finally:
                self.kill()

    def kill(self) -> None:
        """Ends the actors. It need not be called if their processes are about to be killed."""
        for handle in self._handles():
            handle.kill()

    def wake(self) -> None:
        """Makes the driver look at everything again. Any thread or signal handler may call it."""
        self._wake_ups.put(None)

    def _ending_for(self, failure: ActorFailed) -> Ending:
        return Ending(Interruption.CRASH, str(failure))

    def _handles(self) -> list[ActorHandle]:
        return [*self._fetchers.values(), *self._others.values()]

    def _drive(self, should_stop: Callable[[], bool], should_pause: Callable[[], bool]) -> Ending:
        while not should_stop():
            if self._watcher.check_file():
                self._watcher.begin_change(self._fetchers.values(), self._others)
            self._set_paused(should_pause() or self._watcher.halts_crawl)
            self._watcher.continue_change(self._others)
            self._watch_fetchers()
            for handle in list(self._others.values()):
                if (status := handle.take_answer()) and (ending := self._on_status(handle.name, status)):
                    return ending
            self._begin_if_ready()
            self._sleep(self._tick_those_due())
        return Ending(Interruption.REQUESTED)

    def _tick_those_due(self) -> float:
        """Ticks the actors whose time has come, and returns the seconds until the next one's does."""
        seconds = MAX_SLEEP
        for handle in self._handles():
            if (due_in := handle.due_in(self._rate)) > 0:
                seconds = min(seconds, due_in)
            elif handle.name == SCHEDULER:
                handle.tick(self.wake, self._take_messages_for_scheduler())
            else:
                handle.tick(self.wake)
        return seconds

    def _sleep(self, seconds: float) -> None:
        if len(self._fetchers) > MANY_ACTORS:
            time.sleep(MANY_ACTORS_SLEEP)
        with contextlib.suppress(queue.Empty):
            self._wake_ups.get(timeout=seconds)
            while True:
                self._wake_ups.get_nowait()

    def _begin_if_ready(self) -> None:
        """Lets the crawl begin once there is progress to report and all Fetchers have started.

        The first Fetcher to start would otherwise get every domain.
        """
        if self._has_begun or self._results is None or self._watcher.is_busy:
            return
        have_all_started = all(each.has_answered for each in self._fetchers.values())
        if have_all_started or self._clock.now() >= WAIT_FOR_ALL_FETCHERS:
            self._has_begun = True
            self._others[SCHEDULER].hurry()

    def _take_messages_for_scheduler(self) -> list[object]:
        if not self._has_begun:
            return []
        messages, self._for_scheduler = self._for_scheduler, []
        return messages

    def _set_paused(self, is_paused: bool) -> None:
        """Pauses or resumes. A Fetcher that starts during a pause gets no lease, and so need not be told."""
        if is_paused == self._is_paused:
            return
        self._is_paused = is_paused
        handles = [self._others[SCHEDULER], *self._fetchers.values()]
        self._call_all(handles, PAUSE_TIMEOUT, "set_paused", is_paused)
        self.wake()

    def _call_all(self, handles: Iterable[ActorHandle], timeout: float, method: str, *args: object) -> None:
        """Calls several actors, and waits for a while for their answers. It ignores their errors."""
        for call in futures.wait([each.call(method, *args) for each in handles], timeout).done:
            if not call.exception():
                self._report_log(call.result())

    def _watch_fetchers(self) -> None:
        for number, handle in list(self._fetchers.items()):
            try:
                if number in self._fetchers and (status := handle.take_answer()):
                    self._on_fetcher_status(number, status)
            except ActorFailed as failure:
                self._on_fetcher_failed(number, failure)

    def _on_fetcher_failed(self, number: int, failure: ActorFailed) -> None:
        """Ends the ring. An engine that can replace a Fetcher does that instead."""
        raise failure

    def _on_fetcher_status(self, number: int, status: ActorStatus) -> None:
        self._report_log(status)
        if status.failure:
            raise CannotGoOn(status.failure.error)
        if heartbeat := status.heartbeat:
            self._for_scheduler.append(heartbeat)
            self._note_problem(number, heartbeat.problem)
            if heartbeat.notice and heartbeat.notice not in self._notices:
                self._notices.add(heartbeat.notice)
                self._report(heartbeat.notice)

    def _note_problem(self, number: int, problem: str | None) -> None:
        """Warns once, however many Fetchers have the problem."""
        if not problem:
            self._fetchers_with_problem.discard(number)
            return
        if not self._fetchers_with_problem:
            self._report(problem)
        self._fetchers_with_problem.add(number)

    def _on_status(self, name: str, status: ActorStatus) -> Ending | None:
        self._report_log(status)
        if name == STORE:
            self._store_cpu_bound_streak = self._store_cpu_bound_streak + 1 if status.is_cpu_bound else 0
        for limiter in status.rate_limiters:
            if limiter not in self._others:
                self._others[limiter] = self._find_rate_limiter(limiter)
        if progress := status.progress:
            self._results = progress.records + progress.revisits
            self._rate.on_progress(self._results, self._clock.now())
            store_is_behind = self._store_cpu_bound_streak >= CPU_BOUND_HEARTBEATS
            self._report(progress._replace(short_of_cpu=STORE) if store_is_behind else progress)
        if name == SCHEDULER and self._watcher.may_end_crawl() and status.stop_reason:
            return Ending(status.stop_reason)
        return status.failure

    def _report_log(self, status: ActorStatus) -> None:
        for record in status.log:
            self._report(record)

    def _stop(self) -> Ending | None:
        """Stops the actors in the ring's order, so that what was fetched is saved. Returns any failure."""
        store, scheduler = self._others[STORE], self._others[SCHEDULER]
        started = [each for each in self._fetchers.values() if each.has_answered]
        self._call_all([scheduler, *started], PAUSE_TIMEOUT, "set_paused", True)
        # A lease that is on its way must reach its Fetcher in order to be given back. Otherwise a request
        # with retry=False would count as sent.
        rate_limiters = [each for each in self._others.values() if each not in (store, scheduler)]
        for actors in ([store], rate_limiters):
            self._call_all(actors, PAUSE_TIMEOUT, "tick")
        self._call_all(started, STOP_GRACE + 1, "halt", STOP_GRACE)
        of_store = store.result(store.call("close", STOP_GRACE), CLOSE_TIMEOUT)
        of_scheduler = scheduler.result(scheduler.call("close"), CLOSE_TIMEOUT)
        for status in (of_store, of_scheduler):
            self._report_log(status)
        if of_scheduler.progress:
            self._report(of_scheduler.progress)
        return of_store.failure or of_scheduler.failure
