"""Sends a browser's sub-requests through the ring, so that each takes a token of its own domain.

The Scheduler leases the sub-request back to this Fetcher, whose workers download it like any other request.
"""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

from fastcrawl._fetcher.stage import Host, Paused, SubrequestSent
from fastcrawl._model.http import HttpRequest, HttpResponse
from fastcrawl._model.lease import LEASE_LIFETIME, Lease, SubrequestDelayed
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import Request
from fastcrawl._model.steering import Steering
from fastcrawl._render.lacks import LackKind
from fastcrawl._render.records import RenderInput, RenderOutput, Resource
from fastcrawl._render.renderer import Renderer
from fastcrawl._render.resources import ResourceLoader, TokenWaits, Unavailable
from fastcrawl._render.stage import RenderStage

MAX_WAIT = 600.0
"""A tab waits no longer for a domain that has asked for a pause, or that is outside its hours."""
MIN_WAIT = 0.05


class _Pending(NamedTuple):
    turn: "asyncio.Future[float | None]"
    """Its result is None when the request is sent, and otherwise the seconds until it should be asked for."""
    resource: "asyncio.Future[Resource]"


class RingRenderStage(RenderStage):
    """The stage of rendering in a Fetcher, which keeps a browser for many pages."""

    def start(self, host: Host) -> None:
        self._network = RingNetwork(host.ask_for_subrequest)
        self._renderer = Renderer(self._settings)
        self._loader = ResourceLoader(self._settings, self._network)
        host.start_thread(self._renderer.run)

    def receive(self, message: object) -> None:
        match message:
            case SubrequestSent():
                self._network.on_turn(message.key, None)
            case SubrequestDelayed():
                self._network.on_turn(message.key, message.wait)
            case Paused():
                self._network.is_paused = message.is_paused
            case Steering():
                self._network.steering = message

    def answer(
        self,
        lease: Lease,
        request: Request,
        sent: HttpRequest,
        received: HttpResponse,
        response: HttpResponse,
    ) -> Resource:
        resource = super().answer(lease, request, sent, received, response)
        self._network.on_resource(request.key, resource)
        return resource

    def stop(self, timeout: float) -> None:
        self._renderer.stop()
        self._renderer.wait_until_stopped(timeout)

    def _submit(self, given: RenderInput, on_output: Callable[[RenderOutput | None], None]) -> None:
        self._renderer.submit(given, self, self._loader, on_output)


class RingNetwork:
    """The sub-requests that are under way. `send` runs in the renderer's loop, the rest on any thread."""

    def __init__(self, ask: Callable[[Request, float], None]) -> None:
        self._ask = ask
        self._pending: dict[bytes, _Pending] = {}
        self.is_paused = False
        """A sub-request is not given up while the crawl is paused, however long that lasts."""
        self.steering = Steering()

    async def send(self, request: Request, crawl_delay: float, waits: TokenWaits) -> Resource:
        loop = asyncio.get_running_loop()
        gives_up_at = loop.time() + MAX_WAIT
        resource: asyncio.Future[Resource] = loop.create_future()
        try:
            with waits.waiting():
                while (wait := await self._wait_for_turn(request, crawl_delay, resource)) is not None:
                    if self.is_paused:
                        gives_up_at = loop.time() + MAX_WAIT
                    if loop.time() + wait > gives_up_at:
                        raise Unavailable("is on a domain that takes no requests for now", may_pass=True)
                    await asyncio.sleep(max(wait, MIN_WAIT))
            return await resource
        finally:
            self._pending.pop(request.key, None)

    def on_turn(self, key: bytes, wait: float | None) -> None:
        if pending := self._pending.get(key):
            _resolve(pending.turn, wait)

    def on_resource(self, key: bytes, resource: Resource) -> None:
        if pending := self._pending.get(key):
            _resolve(pending.resource, resource)

    async def _wait_for_turn(
        self, request: Request, crawl_delay: float, resource: "asyncio.Future[Resource]"
    ) -> float | None:
        if self.steering.excludes(request.url):
            raise Unavailable(f"is skipped as {SkipReason.EXCLUDED}", LackKind.REFUSED)
        pending = self._pending[request.key] = _Pending(resource.get_loop().create_future(), resource)
        self._ask(request, crawl_delay)
        # By then the lease has expired, so a message was lost or is still waiting for the domain's bucket.
        with contextlib.suppress(TimeoutError):
            return await asyncio.wait_for(pending.turn, LEASE_LIFETIME + 1)
        return 0.0


def _resolve(future: "asyncio.Future[Any]", value: object) -> None:
    def resolve() -> None:
        if not future.done():
            future.set_result(value)

    # The loop is closed once the Fetcher has stopped.
    with contextlib.suppress(RuntimeError):
        future.get_loop().call_soon_threadsafe(resolve)
