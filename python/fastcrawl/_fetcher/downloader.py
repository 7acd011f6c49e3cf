"""The Downloader: a Fetcher's event loop, which does the jobs of its FetchQueue and sends off the results."""

import functools
import math
import queue
import threading
import time
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING

from fastcrawl import _core
from fastcrawl._archive.writer import CaptureWriter
from fastcrawl._fetcher.errback_leases import ErrbackLeases
from fastcrawl._fetcher.http.resolver import DnsAnswer, Resolver, bare_host, server_address
from fastcrawl._fetcher.outcome import DownloadOutcome, Unfinished
from fastcrawl._fetcher.pipeline import Pipeline
from fastcrawl._fetcher.queue import FetchQueue
from fastcrawl._fetcher.sender import ResultSender
from fastcrawl._fetcher.slots import DnsLookup, Download
from fastcrawl._fetcher.stage import Paused, SubrequestSent
from fastcrawl._model import Outgoing
from fastcrawl._model.capture import KnownPayloads
from fastcrawl._model.http import LARGE_BODY_BYTES, HttpRequest, HttpResponse, Transport
from fastcrawl._model.lease import ErrbackLease, Heartbeat
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import ResultBatch
from fastcrawl._model.steering import Steering
from fastcrawl._politeness.rate_limiter import Permit

if TYPE_CHECKING:
    from fastcrawl._fetcher.shared_seen import SharedSeen

TICK_INTERVAL = 1.0
STUCK_AFTER = 60.0
"""A job counts as stuck when it has taken this much longer than its timeouts allow."""
STUCK_AFTER_IF_COSTLY = 600.0

_Received = tuple[Download, HttpRequest, HttpResponse, HttpResponse | None]
"""A download, what it sent and received, and the decompressed response if that is at hand."""


class ThreadFailed(RuntimeError):
    """One of the Fetcher's threads has ended with an error, which is the cause of this one."""


class Downloader:
    """One thread starts every download and processes every response, except for the costly ones.

    Invariant: the queue is used only under the lock, and nothing is downloaded or sent under it.
    """

    def __init__(
        self,
        fetch_queue: FetchQueue,
        resolver: Resolver,
        transport: Transport,
        pipeline: Pipeline,
        archive: CaptureWriter,
        send: Callable[[Outgoing], None],
        shared_seen: "SharedSeen | None" = None,
    ) -> None:
        self._queue = fetch_queue
        self._resolver = resolver
        self._transport = transport
        self._pipeline = pipeline
        self._send = send
        self._shared_seen = shared_seen
        self._workers = fetch_queue.concurrency.workers
        self._sender = ResultSender(archive, send, self._on_sent)
        self._max_step_seconds = pipeline.settings.max_silence + STUCK_AFTER
        self._lock = threading.Lock()
        self._sending = threading.Lock()
        self._has_sent = threading.Condition(self._lock)
        self._stuck_at: dict[Download | DnsLookup, float] = {}
        """The jobs that are under way, each with the time at which it will count as stuck."""
        self._costly: queue.SimpleQueue[_Received | None] = queue.SimpleQueue()
        self._unclaimed: queue.SimpleQueue[list[Permit] | None] = queue.SimpleQueue()
        self._errback_leases = ErrbackLeases(pipeline, self._add_to_outbox)
        self._next_tick_at = 0.0
        self._failure: BaseException | None = None
        self._is_closed = False
        fetch_queue.on_subrequest_delayed = self._tell_stages
        for stage in pipeline.stages:
            stage.start(self)
        for loop in (self._event_loop, self._sender.run, self._costly_loop):
            self.start_thread(loop)
        if shared_seen:
            self.start_thread(functools.partial(self._claim_loop, shared_seen))

    def receive(self, messages: list[object]) -> None:
        permits = [each for each in messages if isinstance(each, Permit)]
        for permit in permits:
            if permit.lease.is_for_local_seed:
                self._resolver.guard.add_seed(permit.lease.requests[0].url)
        for answer in (each for each in messages if isinstance(each, KnownPayloads)):
            self._sender.on_answer(answer)
        for message in (each for each in messages if isinstance(each, ErrbackLease)):
            self._errback_leases.start(message.lease)
        if self._shared_seen:
            self._unclaimed.put(permits)
            messages = [each for each in messages if not isinstance(each, Permit)]
        with self._lock:
            self._queue.receive(messages, time.monotonic())
        self._transport.wake()

    def heartbeat(self) -> Heartbeat:
        """Reports that this Fetcher is alive. Raises RuntimeError if it should be replaced."""
        with self._lock:
            now = time.monotonic()
            heartbeat = self._queue.heartbeat(now)
            if now > min(self._stuck_at.values(), default=now):
                raise RuntimeError("a worker is stuck")
        if self._failure:
            raise ThreadFailed("".join(traceback.format_exception(self._failure))) from self._failure
        return heartbeat._replace(
            overdue_leases=(
                *heartbeat.overdue_leases,
                *self._sender.held_leases(),
                *self._errback_leases.open_ids(),
            ),
            notice=next((stage.notice for stage in self._pipeline.stages if stage.notice), None),
            problem=self._sender.problem(now) or (self._shared_seen.problem if self._shared_seen else None),
        )

    def set_paused(self, is_paused: bool) -> None:
        """Pauses or goes on. During a pause no download starts, and those in flight go on to their end."""
        self._tell_stages(Paused(is_paused))
        with self._lock:
            self._queue.is_paused = is_paused
        self._transport.wake()

    def steer(self, steering: Steering) -> None:
        """Starts nothing more that the Steering forbids. Downloads that are in flight go on to their end."""
        self._pipeline.parser.redirects.steering = steering
        self._tell_stages(steering)
        with self._lock:
            self._queue.steer(steering, time.monotonic())
        self._transport.wake()

    def halt(self, timeout: float) -> None:
        """Starts no more downloads, waits a moment for those in flight, and sends the results."""
        deadline = time.monotonic() + timeout
        self._sender.halt()
        with self._lock:
            self._queue.halt(time.monotonic())
        while self._queue.unfinished and time.monotonic() < deadline:
            time.sleep(0.01)
        self._flush()
        self._sender.close(timeout)
        for stage in self._pipeline.stages:
            stage.stop(max(0.0, deadline - time.monotonic()))

    def close(self) -> None:
        """Ends the threads and closes the connections of a Fetcher that has halted. It does not wait."""
        with self._lock:
            self._is_closed = True
            self._has_sent.notify_all()
        self._transport.wake()
        self._sender.close(0.0)
        self._costly.put(None)
        self._unclaimed.put(None)

    def start_thread(self, loop: Callable[[], None]) -> None:
        def run() -> None:
            try:
                loop()
            except BaseException as error:
                self._failure = self._failure or error

        threading.Thread(target=run, daemon=True).start()

    def ask_for_subrequest(self, request: Request, crawl_delay: float) -> None:
        with self._lock:
            self._queue.ask_for_subrequest(request, crawl_delay, time.monotonic())
        self._transport.wake()

    def _event_loop(self) -> None:
        fetch_queue, stuck_at = self._queue, self._stuck_at
        try:
            while not self._is_closed:
                with self._lock:
                    now = time.monotonic()
                    jobs = fetch_queue.take(now, self._workers - len(stuck_at))
                    for job in jobs:
                        stuck_at[job] = now + self._max_step_seconds
                    due_at = min(fetch_queue.next_message_at, self._next_tick_at)
                    job_at = fetch_queue.next_job_at if len(stuck_at) < self._workers else math.inf
                for job in jobs:
                    self._start(job)
                if now >= due_at:
                    self._send_what_is_due()
                self._transport.run_callbacks(min(due_at, job_at) - time.monotonic())
        finally:
            self._transport.close()

    def _send_what_is_due(self) -> None:
        addresses = self._queue.addresses
        with self._lock:
            now = time.monotonic()
            if is_tick := now >= self._next_tick_at:
                self._queue.tick(now)
                self._next_tick_at = now + TICK_INTERVAL
            claims = addresses.claims(now) if now >= addresses.claims_due_at else []
            must_flush = now >= self._queue.next_flush_at
        if claims:
            # They leave without the results, since each batch of those costs the Store a commit.
            with self._sending:
                self._send(claims)
        if must_flush:
            self._flush()
        if is_tick:
            for stage in self._pipeline.stages:
                stage.tick()

    def _start(self, job: Download | DnsLookup) -> None:
        """Begins a job. One that ends at once wakes the loop, whose next deadline it may have changed."""
        lease = job.active.lease
        if isinstance(job, DnsLookup):
            self._transport.look_up(bare_host(job.url), functools.partial(self._on_addresses, job))
        elif lease.archived:
            self._finish(job, self._pipeline.replay(lease, job.request, lease.archived))
            self._transport.wake()
        else:
            if job.request.kind is Kind.RESOURCE:
                self._tell_stages(SubrequestSent(job.request.key))
            sent = self._pipeline.prepare(lease, job.request, is_quick_try=job.is_quick_try)
            self._stuck_at[job] += sent.timeouts.whole
            self._transport.start(sent, functools.partial(self._on_response, job, sent))

    def _on_addresses(self, lookup: DnsLookup, answer: DnsAnswer) -> None:
        with self._lock:
            del self._stuck_at[lookup]
            self._queue.resolved(lookup, server_address(answer), time.monotonic())

    def _on_response(self, job: Download, sent: HttpRequest, received: HttpResponse) -> None:
        self._stuck_at[job] = time.monotonic() + self._max_step_seconds
        response = None
        if received.page:
            response = received
        elif not _is_costly(job.request, sent, received):
            response = self._pipeline.decompress(job.request, sent, received)
        if response and len(response.body or b"") <= LARGE_BODY_BYTES:
            self._finish(job, self._pipeline.process(job.active.lease, job.request, sent, received, response))
        else:
            self._stuck_at[job] = math.inf
            self._costly.put((job, sent, received, response))

    def _costly_loop(self) -> None:
        """Processes large bodies and sitemaps, one at a time.

        One thread takes them all, because the allocator keeps for each thread what it once needed.
        """
        while self._process_costly(self._costly.get()):
            self._transport.wake()

    def _process_costly(self, costly: _Received | None) -> bool:
        """Processes a response when there is room for its result. Gives False once the Fetcher is closed."""
        with self._lock:
            self._has_sent.wait_for(lambda: self._is_closed or not self._queue.outbox.is_full)
        if costly is None or self._is_closed:
            return False
        job, sent, received, response = costly
        self._stuck_at[job] = time.monotonic() + STUCK_AFTER_IF_COSTLY
        if not response and _is_unread_page(sent, received):
            assert sent.reading
            reader, url, robots, max_bytes = sent.reading
            page = reader.read(
                url, 200, received.headers, received.body, robots, max_bytes, time.time(), may_be_large=True
            )
            received = received._replace(page=page)
        response = response or self._pipeline.decompress(job.request, sent, received)
        self._finish(job, self._pipeline.process(job.active.lease, job.request, sent, received, response))
        return True

    def _finish(self, job: Download, outcome: DownloadOutcome) -> None:
        with self._lock:
            del self._stuck_at[job]
            self._queue.finish(job, outcome, time.monotonic())
        if isinstance(outcome.result, Unfinished):
            self._hand_to_stage(job, outcome.result)

    def _hand_to_stage(self, job: Download, page: Unfinished) -> None:
        page.start(functools.partial(self._on_stage_done, job, page.held_bytes))

    def _on_stage_done(self, job: Download, held_bytes: int, outcome: DownloadOutcome) -> None:
        with self._lock:
            self._queue.resume(job, held_bytes, outcome, time.monotonic())
        if isinstance(outcome.result, Unfinished):
            self._hand_to_stage(job, outcome.result)
        self._transport.wake()

    def _add_to_outbox(self, item: object) -> None:
        with self._lock:
            self._queue.outbox.add(item, time.monotonic())
        self._transport.wake()

    def _tell_stages(self, message: object) -> None:
        for stage in self._pipeline.stages:
            stage.receive(message)

    def _flush(self) -> None:
        with self._sending:
            with self._lock:
                outgoing, results = self._queue.outbox.flush(time.monotonic())
            self._sender.submit(results)
            self._send(outgoing)

    def _on_sent(self, results: ResultBatch) -> None:
        with self._lock:
            self._queue.outbox.on_sent(results)
            self._has_sent.notify_all()
        self._transport.wake()

    def _claim_loop(self, shared_seen: "SharedSeen") -> None:
        while (permits := self._unclaimed.get()) is not None:
            claimed = shared_seen.claimed_by_others([permit.lease for permit in permits])
            with self._lock:
                now = time.monotonic()
                for permit, requests in zip(permits, claimed, strict=True):
                    self._queue.accept_shared(permit, requests, now)
            self._transport.wake()


def _is_costly(request: Request, sent: HttpRequest, received: HttpResponse) -> bool:
    """Whether a response is known to be large or a sitemap before it is decompressed."""
    is_large = len(received.body or b"") > LARGE_BODY_BYTES
    return is_large or request.kind is Kind.SITEMAP or _is_unread_page(sent, received)


def _is_unread_page(sent: HttpRequest, received: HttpResponse) -> bool:
    """Whether a response without a `page` is HTML that the reader has declined, as a rule for its size."""
    is_whole = received.status == 200 and not received.error and isinstance(received.body, bytes)
    return bool(sent.reading) and is_whole and _core.content_type(received.headers)[0] == "text/html"
