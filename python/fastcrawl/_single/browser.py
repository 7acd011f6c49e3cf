"""A session's browser, whose sub-requests are sent by the call of their page, since there is no ring."""

import asyncio
import functools
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from fastcrawl import _core
from fastcrawl._fetcher.pipeline import Pipeline
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.request import Request
from fastcrawl._render.records import RenderInput, RenderOutput, Resource
from fastcrawl._render.renderer import Renderer
from fastcrawl._render.resources import LoaderCache, ResourceLoader, TokenWaits, Unavailable
from fastcrawl._render.stage import RenderStage
from fastcrawl._settings import Settings
from fastcrawl._single.call import Call
from fastcrawl._single.domain_gate import DomainPaused
from fastcrawl._single.event_loop import EventLoop, settle
from fastcrawl.errors import FetchError

T = TypeVar("T")


class SessionBrowser:
    """Keeps one Renderer for all calls of a session. The first page that needs the browser starts it."""

    def __init__(self, settings: Settings, loop: EventLoop, warn: Callable[[str], None]) -> None:
        self._loop = loop
        self._renderer = Renderer(settings)
        self._cache = LoaderCache()
        self._warn_once = functools.cache(warn)
        self._thread = threading.Thread(target=self._run, name="fastcrawl-browser", daemon=True)
        self._thread.start()

    def new_stage(self, pipeline: Pipeline) -> RenderStage:
        return _DirectRenderStage(pipeline, self)

    def render(
        self, stage: RenderStage, given: RenderInput, on_output: Callable[[RenderOutput | None], None]
    ) -> None:
        call = _call_of(given)
        robots_txt = call.page_robots.get(_core.origin_of(given.url), b"")
        given = given._replace(lease=given.lease._replace(robots_txt=robots_txt))
        # What one call was allowed to load, or loaded with its password, is no answer for another site's.
        partition = _core.origin_of(call.url), *call.pipeline.access.authorizations.values()
        loader = ResourceLoader(call.pipeline.settings, _DirectNetwork(call), self._cache, partition)

        def finish(output: RenderOutput | None) -> None:
            if stage.notice:
                self._warn_once(stage.notice)
            on_output(output)

        self._renderer.submit(given, stage, loader, finish)

    def close(self) -> None:
        self._renderer.stop()
        self._thread.join()

    def _run(self) -> None:
        try:
            self._renderer.run()
        except Exception as error:
            # The calls that wait for the browser would otherwise never end.
            self._loop.stop(error)


class _DirectRenderStage(RenderStage):
    def __init__(self, pipeline: Pipeline, browser: SessionBrowser) -> None:
        super().__init__(pipeline)
        self._browser = browser

    def is_still_needed(self, given: RenderInput) -> bool:
        return not _call_of(given).ended.done() and super().is_still_needed(given)

    def _submit(self, given: RenderInput, on_output: Callable[[RenderOutput | None], None]) -> None:
        self._browser.render(self, given, on_output)


class _DirectNetwork:
    """Hands the sub-requests of one call's page from the browser's event loop to the session's."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._under_way: set[Future[Any]] = set()
        call.ended.add_done_callback(self._cancel_all)

    async def send(self, request: Request, crawl_delay: float, waits: TokenWaits) -> Resource:
        origin = _core.origin_of(request.url)
        # A request that a page's script makes has the browser's headers.
        if request.url == f"{origin}/robots.txt" and not request.headers:
            return await self._robots_txt(origin, waits)
        turn: Future[None] = Future()
        sending = self._submit(self._call.send(request, crawl_delay, lambda: settle(turn)))
        sending.add_done_callback(lambda _: settle(turn))
        try:
            with waits.waiting():
                await asyncio.wrap_future(turn)
            outcome, _ = await self._result_of(sending)
        except DomainPaused:
            raise Unavailable("is on a domain that takes no requests for now", may_pass=True) from None
        finally:
            sending.cancel()
        assert isinstance(outcome.result, Resource)
        return outcome.result

    async def _robots_txt(self, origin: str, waits: TokenWaits) -> Resource:
        try:
            with waits.waiting():
                body = await self._result_of(self._submit(self._call.robots_txt(origin, may_retry=False)))
        except FetchError as error:
            may_pass = error.name not in ("private_address", "dns", "tls")
            raise Unavailable(f"is out of reach ({error})", may_pass=may_pass) from None
        return Resource(HttpResponse(200, body=body), None)

    def _submit(self, coroutine: Coroutine[Any, None, T]) -> Future[T]:
        future = self._call.loop.submit(coroutine, self._call.ended.done)
        self._under_way.add(future)
        future.add_done_callback(self._under_way.discard)
        return future

    async def _result_of(self, future: Future[T]) -> T:
        try:
            return await asyncio.wrap_future(future)
        except (asyncio.CancelledError, Exception):
            task = asyncio.current_task()
            has_ended = self._call.ended.done() or self._call.loop.has_ended
            if has_ended and task and not task.cancelling():
                raise Unavailable("belongs to a call that has ended") from None
            raise

    def _cancel_all(self, _: object) -> None:
        for future in self._under_way.copy():
            future.cancel()


def _call_of(given: RenderInput) -> Call:
    (call,) = given.lease.extras
    assert isinstance(call, Call)
    return call
