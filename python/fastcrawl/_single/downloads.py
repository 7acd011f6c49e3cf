"""Sends a session's requests, each when its domain allows it and a worker is free."""

import functools
import math
import socket
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol, TypeVar

from fastcrawl import _core
from fastcrawl._fetcher.http.cancellation import Cancellation
from fastcrawl._fetcher.http.failures import failed
from fastcrawl._fetcher.http.guard import AddressRefused
from fastcrawl._fetcher.http.resolver import DnsAnswer, Resolver, bare_host, dns_failure_kind
from fastcrawl._fetcher.outcome import DownloadOutcome
from fastcrawl._fetcher.pipeline import Pipeline
from fastcrawl._inputs.proxies import Proxies
from fastcrawl._model.http import HttpRequest, HttpResponse
from fastcrawl._model.lease import Lease
from fastcrawl._model.reasons import WaitReason
from fastcrawl._model.request import Request
from fastcrawl._settings import Settings
from fastcrawl._single import domain_gate
from fastcrawl._single.event_loop import EventLoop, Semaphore, settle, wait

T = TypeVar("T")

_UNSENT = HttpResponse(was_sent=False)


class Sender(Protocol):
    """The call that a request belongs to."""

    pipeline: Pipeline
    has_sent: bool

    def allowed_addresses(self, origin: str, found: list[str]) -> list[str]:
        """Leaves out the addresses that this call may not reach. It may raise AddressRefused."""

    def on_long_wait(self, domain: str, seconds: float, reason: WaitReason) -> None:
        """Learns that a request must wait for a noticeable time. It may raise DomainPaused."""


class Downloads:
    """The queues before a transport. A request that waits for its domain holds no worker and no thread."""

    def __init__(self, loop: EventLoop, settings: Settings, resolver: Resolver, proxies: Proxies) -> None:
        self._loop = loop
        self._settings = settings
        self._resolver = resolver
        self._proxies = proxies
        self._workers = Semaphore(settings.workers)
        self._queues: weakref.WeakValueDictionary[tuple[str, bool], Semaphore] = weakref.WeakValueDictionary()

    async def send(
        self, sender: Sender, lease: Lease, on_turn: Callable[[], None] | None = None
    ) -> tuple[DownloadOutcome, HttpResponse]:
        """Sends a lease's one request, and has the pipeline process the response. Raises DomainPaused."""
        gate, (request,) = domain_gate.shared, lease.requests
        await self._enter_gate(gate, sender, lease)
        sender.has_sent = True
        try:
            if on_turn:
                on_turn()
            outcome, response = await self._download(sender, lease, request)
        except BaseException:
            gate.abandon(lease.domain)
            raise
        finally:
            self._workers.release()
        gate.leave(lease.domain, lease.limits, request, outcome, self._settings.backoff)
        return outcome, response

    async def _enter_gate(self, gate: domain_gate.DomainGate, sender: Sender, lease: Lease) -> None:
        """Takes a place in the gate and a worker at the same moment, so that neither is held in vain."""
        # Calls that have begun have a queue of their own. Otherwise a page's redirect or script would wait
        # behind every call that was made after the page's.
        queue = self._queues.setdefault((lease.domain, sender.has_sent), Semaphore())
        waiter, has_warned = domain_gate.Waiter(), False
        await queue.acquire()
        try:
            while True:
                await self._workers.acquire()
                try:
                    waiter.woken = Future()
                    seconds, reason = gate.try_to_enter(lease.domain, lease.limits, waiter)
                except domain_gate.DomainPaused:
                    self._workers.release()
                    raise
                if not seconds:
                    return
                self._workers.release()
                if domain_gate.NOTICEABLE_WAIT < seconds < math.inf and not has_warned:
                    has_warned = True
                    sender.on_long_wait(lease.domain, seconds, reason)
                self._loop.settle_after(seconds, waiter.woken)
                await wait(waiter.woken)
        finally:
            gate.withdraw(lease.domain, waiter)
            queue.release()

    async def _download(
        self, sender: Sender, lease: Lease, request: Request
    ) -> tuple[DownloadOutcome, HttpResponse]:
        pipeline = sender.pipeline
        sent = pipeline.prepare(lease, request)
        received = await self._exchange(sender, sent)
        response = pipeline.decompress(request, sent, received)
        return pipeline.process(lease, request, sent, received, response), response

    async def _exchange(self, sender: Sender, sent: HttpRequest) -> HttpResponse:
        """Has the call judge the server's addresses, even if another call has left a connection to it."""
        # A proxy looks the name up itself.
        found = [] if self._proxies.for_url(sent.url) else await self._look_up(sent)
        if isinstance(found, Exception):
            return failed(_UNSENT, dns_failure_kind(found), "", is_proxied=False)
        try:
            addresses = sender.allowed_addresses(_core.origin_of(sent.url), found)
        except AddressRefused as refusal:
            return failed(_UNSENT, "private_address", str(refusal), is_proxied=False)
        cancellation = Cancellation()
        sent = sent._replace(addresses=addresses, cancellation=cancellation)
        try:
            response = await self._in_transport(functools.partial(self._loop.transport.start, sent))
        except GeneratorExit:
            cancellation.cancel()
            raise
        assert isinstance(response, HttpResponse)
        return response

    async def _look_up(self, sent: HttpRequest) -> DnsAnswer:
        host = bare_host(sent.url)
        answer = self._resolver.cached(host) or await self._in_transport(
            functools.partial(self._loop.transport.look_up, host), self._settings.max_silence
        )
        return answer or socket.gaierror(socket.EAI_AGAIN, host)

    async def _in_transport(
        self, start: Callable[[Callable[[T], None]], None], timeout: float = math.inf
    ) -> T | None:
        """Waits for a callback of the transport. Its worker is busy until then, even if nobody waits."""
        answer: Future[T | None] = Future()
        ended: Future[None] = Future()

        def callback(value: T) -> None:
            settle(ended)
            settle(answer, value)

        start(callback)
        self._loop.settle_after(timeout, answer)
        try:
            return await wait(answer)
        finally:
            if not ended.done():
                self._workers.hold_until(ended)
