"""The Downloader: a Fetcher's threads, which do the jobs of its FetchQueue and send off the results.

There is one subclass for each transport.
"""

import abc
import functools
import itertools
import math
import queue
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from fastcrawl._fetcher.extract import ExtractorInput, ExtractorOutput
from fastcrawl._fetcher.extractor_pool import Call, ExtractorPool
from fastcrawl._fetcher.http.native_transport import NativeTransport
from fastcrawl._fetcher.http.requests_transport import RequestsTransport
from fastcrawl._fetcher.http.resolver import DnsAnswer, Resolver, bare_host, server_address
from fastcrawl._fetcher.pipeline import Pipeline
from fastcrawl._fetcher.queue import FetchQueue
from fastcrawl._fetcher.slots import DnsLookup, Download
from fastcrawl._inputs.access import Access
from fastcrawl._model import Outgoing
from fastcrawl._model.http import HttpRequest, HttpResponse
from fastcrawl._model.lease import Heartbeat
from fastcrawl._politeness.rate_limiter import Permit
from fastcrawl._settings import Settings

if TYPE_CHECKING:
    from fastcrawl._fetcher.shared_seen import SharedSeen

TICK_INTERVAL = 1.0
STUCK_AFTER = 60.0
"""A worker counts as stuck when a job has taken this much longer than its timeouts allow."""

Completion = Callable[[float], None]
"""Tells the FetchQueue that a job has ended. It is called under the lock, with the time."""


class Downloader(abc.ABC):
    """Invariant: the queue is used only under the lock, and nothing is downloaded or sent under it."""

    def __init__(
        self,
        fetch_queue: FetchQueue,
        resolver: Resolver,
        settings: Settings,
        access: Access,
        send: Callable[[Outgoing], None],
    ) -> None:
        self._queue = fetch_queue
        self._resolver = resolver
        self._pipeline = Pipeline(settings, access)
        self._send = send
        self._workers = fetch_queue.concurrency.workers
        self._extractors = ExtractorPool(
            self._pipeline.extraction, settings, self._workers, self._start_thread
        )
        self._max_step_seconds = settings.max_silence + STUCK_AFTER
        self._lock = threading.Lock()
        self._sending = threading.Lock()
        self._timer_changed = threading.Condition(self._lock)
        self._timer_due_at = math.inf
        self._stuck_at: dict[int, float] = {}
        """When each job that is under way will count as stuck, by an id."""
        self._failure: str | None = None
        self._shared_seen: SharedSeen | None = None
        self._unclaimed: queue.SimpleQueue[list[Permit]] = queue.SimpleQueue()
        loops = [self._timer_loop, *self._worker_loops(settings, access)]
        if settings.redis:
            from fastcrawl._fetcher import shared_seen

            self._shared_seen = shared_seen.SharedSeen(settings.redis, access.job_id)
            loops.append(functools.partial(self._claim_loop, self._shared_seen))
        for loop in loops:
            self._start_thread(loop)

    @abc.abstractmethod
    def _worker_loops(self, settings: Settings, access: Access) -> list[Callable[[], None]]:
        """Makes the transport, and gives the functions that do the jobs. Each gets a thread."""

    @abc.abstractmethod
    def _wake_worker(self) -> None:
        """Is called under the lock when a job is due."""

    def receive(self, messages: list[object]) -> None:
        if self._shared_seen:
            self._unclaimed.put([each for each in messages if isinstance(each, Permit)])
            messages = [each for each in messages if not isinstance(each, Permit)]
        with self._lock:
            now = time.monotonic()
            self._queue.receive(messages, now)
            self._wake_threads(now)

    def heartbeat(self) -> Heartbeat:
        """Raises RuntimeError if this Fetcher should be replaced."""
        with self._lock:
            now = time.monotonic()
            heartbeat = self._queue.heartbeat(now)
            if now > min(self._stuck_at.values(), default=now):
                raise RuntimeError("a worker is stuck")
        if self._failure:
            raise RuntimeError(self._failure)
        return heartbeat._replace(problem=self._shared_seen.problem) if self._shared_seen else heartbeat

    def halt(self, timeout: float) -> None:
        """Starts no more downloads, waits a moment for those in flight, and sends the results."""
        deadline = time.monotonic() + timeout
        with self._lock:
            self._queue.halt(time.monotonic())
        while self._queue.unfinished and time.monotonic() < deadline:
            time.sleep(0.01)
        self._flush()

    def _prepare(self, job_id: int, job: Download) -> HttpRequest:
        sent = self._pipeline.prepare(job.active.lease, job.request, is_quick_try=job.is_quick_try)
        self._stuck_at[job_id] = time.monotonic() + sent.timeouts.whole + self._max_step_seconds
        return sent

    def _process(self, job_id: int, job: Download, sent: HttpRequest, response: HttpResponse) -> Completion:
        self._stuck_at[job_id] = time.monotonic() + self._max_step_seconds
        outcome = self._pipeline.process(job.active.lease, job.request, sent, response)

        def complete(now: float) -> None:
            self._queue.finish(job, outcome, now)
            if given := outcome.extractor_input:
                on_output = functools.partial(self._on_extracted, job, given)
                is_isolated = job.active.lease.isolates_extractor
                self._extractors.submit(Call(given.body, job.request.data, is_isolated, on_output))

        return complete

    def _on_extracted(self, job: Download, given: ExtractorInput, output: ExtractorOutput) -> None:
        result = self._pipeline.add_items(job.active.lease, given, output)
        with self._lock:
            now = time.monotonic()
            self._queue.extracted(job, result, now)
            self._wake_threads(now)

    def _start_thread(self, loop: Callable[[], None]) -> None:
        threading.Thread(target=self._run_thread, args=(loop,), daemon=True).start()

    def _run_thread(self, loop: Callable[[], None]) -> None:
        try:
            loop()
        except BaseException:
            self._failure = traceback.format_exc()

    def _wake_threads(self, now: float) -> None:
        """Wakes a worker if a job is due, and the timer if it must now fire sooner."""
        moment = self._queue.next_job_at
        if moment <= now:
            self._wake_worker()
            moment = math.inf
        moment = min(moment, self._queue.next_flush_at)
        if moment < self._timer_due_at:
            self._timer_due_at = moment
            self._timer_changed.notify()

    def _timer_loop(self) -> None:
        next_tick_at = 0.0
        while True:
            self._extractors.give_up_late_calls()
            with self._lock:
                now = time.monotonic()
                if now >= next_tick_at:
                    self._queue.tick(now)
                    next_tick_at = now + TICK_INTERVAL
                self._timer_due_at = next_tick_at
                self._wake_threads(now)
                if now < self._queue.next_flush_at:
                    self._timer_changed.wait(self._timer_due_at - now)
                    continue
            self._flush()

    def _flush(self) -> None:
        with self._sending:
            with self._lock:
                outgoing = self._queue.outbox.flush(time.monotonic())
            self._send(outgoing)

    def _claim_loop(self, shared_seen: "SharedSeen") -> None:
        while True:
            permits = self._unclaimed.get()
            claimed = shared_seen.claimed_by_others([permit.lease for permit in permits])
            with self._lock:
                now = time.monotonic()
                for permit, requests in zip(permits, claimed, strict=True):
                    self._queue.accept_shared(permit, requests, now)
                self._wake_threads(now)


class ThreadedDownloader(Downloader):
    """For the requests transport, which needs a thread for each download in flight."""

    def _worker_loops(self, settings: Settings, access: Access) -> list[Callable[[], None]]:
        self._transport = RequestsTransport(settings, self._workers, self._resolver, access.certificates)
        self._job_is_due = threading.Condition(self._lock)
        return [self._worker_loop] * self._workers

    def _wake_worker(self) -> None:
        """Wakes one worker, which in turn wakes the next."""
        self._job_is_due.notify()

    def _worker_loop(self) -> None:
        thread = threading.get_ident()
        complete: Completion | None = None
        while True:
            with self._lock:
                now = time.monotonic()
                if complete:
                    complete(now)
                    del self._stuck_at[thread]
                while (job := self._queue.take(now)) is None:
                    self._wake_threads(now)
                    self._job_is_due.wait()
                    now = time.monotonic()
                self._stuck_at[thread] = now + self._max_step_seconds
                self._wake_threads(now)
            if isinstance(job, DnsLookup):
                complete = functools.partial(self._queue.resolved, job, self._resolver.address_of(job.url))
            else:
                sent = self._prepare(thread, job)
                complete = self._process(thread, job, sent, self._transport.send(sent))


class NativeDownloader(Downloader):
    """For the native transport, with which one thread starts every download and reads every response."""

    def _worker_loops(self, settings: Settings, access: Access) -> list[Callable[[], None]]:
        self._transport = NativeTransport(settings, self._workers, self._resolver, access.certificates)
        self._job_ids = itertools.count()
        self._completions: deque[tuple[int, Completion]] = deque()
        return [self._event_loop]

    def _wake_worker(self) -> None:
        if self._has_room():
            self._transport.wake()

    def _has_room(self) -> bool:
        return len(self._stuck_at) < self._workers

    def _event_loop(self) -> None:
        while True:
            if not self._completions:
                self._transport.run_callbacks()
            for job_id, job in self._complete_and_take_jobs():
                if isinstance(job, DnsLookup):
                    self._transport.look_up(bare_host(job.url), functools.partial(self._on_dns, job_id, job))
                else:
                    sent = self._prepare(job_id, job)
                    self._transport.start(sent, functools.partial(self._on_response, job_id, job, sent))

    def _complete_and_take_jobs(self) -> list[tuple[int, Download | DnsLookup]]:
        jobs = []
        with self._lock:
            now = time.monotonic()
            while self._completions:
                job_id, complete = self._completions.popleft()
                complete(now)
                del self._stuck_at[job_id]
            while self._has_room() and (job := self._queue.take(now)):
                job_id = next(self._job_ids)
                self._stuck_at[job_id] = now + self._max_step_seconds
                jobs.append((job_id, job))
            self._wake_threads(now)
        return jobs

    def _on_dns(self, job_id: int, lookup: DnsLookup, answer: DnsAnswer) -> None:
        complete = functools.partial(self._queue.resolved, lookup, server_address(answer))
        self._completions.append((job_id, complete))

    def _on_response(self, job_id: int, job: Download, sent: HttpRequest, response: HttpResponse) -> None:
        self._completions.append((job_id, self._process(job_id, job, sent, response)))
