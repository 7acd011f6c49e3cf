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
"""A worker counts as stuck when one job has taken this much longer than --timeout."""
MAX_EXTRACTOR_THREADS = 32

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
        self._max_job_seconds = settings.timeout + STUCK_AFTER
        self._lock = threading.Lock()
        self._sending = threading.Lock()
        self._timer_changed = threading.Condition(self._lock)
        self._timer_due_at = math.inf
        self._job_starts: dict[int, float] = {}
        """When each job that is under way began, by an id."""
        self._failure: str | None = None
        self._shared_seen: SharedSeen | None = None
        self._unclaimed: queue.SimpleQueue[list[Permit]] = queue.SimpleQueue()
        loops = [self._timer_loop, *self._worker_loops(settings, access)]
        if settings.redis:
            from fastcrawl._fetcher import shared_seen

            self._shared_seen = shared_seen.SharedSeen(settings.redis, access.job_id)
            loops.append(functools.partial(self._claim_loop, self._shared_seen))
        for loop in loops:
            threading.Thread(target=self._run_thread, args=(loop,), daemon=True).start()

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
            if now - min(self._job_starts.values(), default=now) > self._max_job_seconds:
                raise RuntimeError("a worker is stuck")
        if self._failure:
            raise RuntimeError(self._failure)
        return heartbeat._replace(problem=self._shared_seen.problem) if self._shared_seen else heartbeat

    def halt(self, timeout: float) -> None:
        """Starts no more downloads, waits a moment for those in flight, and sends the results."""
        deadline = time.monotonic() + timeout
        with self._lock:
            self._queue.halt(time.monotonic())
        while self._queue.concurrency.in_flight and time.monotonic() < deadline:
            time.sleep(0.01)
        self._flush()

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
                    del self._job_starts[thread]
                while (job := self._queue.take(now)) is None:
                    self._wake_threads(now)
                    self._job_is_due.wait()
                    now = time.monotonic()
                self._job_starts[thread] = now
                self._wake_threads(now)
            if isinstance(job, DnsLookup):
                complete = functools.partial(self._queue.resolved, job, self._resolver.address_of(job.url))
            else:
                outcome = self._pipeline.run(job.active.lease, job.request, self._transport)
                complete = functools.partial(self._queue.finish, job, outcome)


class NativeDownloader(Downloader):
    """For the native transport, with which one thread starts every download and reads every response.

    A user's extractor may block, so if there is one, further threads read the responses.
    """

    def _worker_loops(self, settings: Settings, access: Access) -> list[Callable[[], None]]:
        self._transport = NativeTransport(settings, self._workers, self._resolver, access.certificates)
        self._job_ids = itertools.count()
        self._completions: deque[tuple[int, Completion]] = deque()
        self._extractor_threads = min(self._workers, MAX_EXTRACTOR_THREADS) if settings.extract else 0
        self._unread: queue.SimpleQueue[tuple[int, Download, HttpRequest, HttpResponse]] = queue.SimpleQueue()
        return [self._event_loop, *[self._extractor_loop] * self._extractor_threads]

    def _wake_worker(self) -> None:
        if self._has_room():
            self._transport.wake()

    def _has_room(self) -> bool:
        return len(self._job_starts) < self._workers and self._unread.qsize() <= self._extractor_threads

    def _event_loop(self) -> None:
        while True:
            if not self._completions:
                self._transport.run_callbacks()
            for job_id, job in self._complete_and_take_jobs():
                if isinstance(job, DnsLookup):
                    self._transport.look_up(bare_host(job.url), functools.partial(self._on_dns, job_id, job))
                else:
                    sent = self._pipeline.prepare(job.active.lease, job.request)
                    self._transport.start(sent, functools.partial(self._on_response, job_id, job, sent))

    def _complete_and_take_jobs(self) -> list[tuple[int, Download | DnsLookup]]:
        jobs = []
        with self._lock:
            now = time.monotonic()
            while self._completions:
                job_id, complete = self._completions.popleft()
                complete(now)
                del self._job_starts[job_id]
            while self._has_room() and (job := self._queue.take(now)):
                job_id = next(self._job_ids)
                self._job_starts[job_id] = now
                jobs.append((job_id, job))
            self._wake_threads(now)
        return jobs

    def _on_dns(self, job_id: int, lookup: DnsLookup, answer: DnsAnswer) -> None:
        complete = functools.partial(self._queue.resolved, lookup, server_address(answer))
        self._completions.append((job_id, complete))

    def _on_response(self, job_id: int, job: Download, sent: HttpRequest, response: HttpResponse) -> None:
        if self._extractor_threads:
            # A response that is waiting for a thread does not count as stuck.
            self._job_starts[job_id] = math.inf
            self._unread.put((job_id, job, sent, response))
        else:
            self._read(job_id, job, sent, response)

    def _extractor_loop(self) -> None:
        while True:
            job_id, job, sent, response = self._unread.get()
            self._job_starts[job_id] = time.monotonic()
            self._read(job_id, job, sent, response)
            self._transport.wake()

    def _read(self, job_id: int, job: Download, sent: HttpRequest, response: HttpResponse) -> None:
        outcome = self._pipeline.process(job.active.lease, job.request, sent, response)
        self._completions.append((job_id, functools.partial(self._queue.finish, job, outcome)))
