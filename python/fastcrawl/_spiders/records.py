"""The RecordMaker: makes the record of a spider's response, and has the page rendered if it needs that."""

import asyncio
import threading
import time
from collections.abc import Callable
from typing import Any

from fastcrawl import _core
from fastcrawl._archive.exchanges import exchange_of
from fastcrawl._fetcher.http import response_headers
from fastcrawl._fetcher.outcome import DownloadOutcome, Unfinished
from fastcrawl._fetcher.pipeline import MakeStage, Pipeline
from fastcrawl._fetcher.stage import Page, SubrequestSent
from fastcrawl._model.http import HttpRequest, HttpResponse
from fastcrawl._model.request import Request
from fastcrawl._model.result import Result, Retry
from fastcrawl._settings import Settings
from fastcrawl._spiders.connections import resolve
from fastcrawl._spiders.exchanges import Download
from fastcrawl._spiders.sending import NO_LEASE, Sender, location_of

STOP_TIMEOUT = 2.0


def stages_for(settings: Settings) -> list[MakeStage]:
    if not settings.may_render:
        return []
    from fastcrawl._render.ring_network import RingRenderStage

    return [RingRenderStage]


class RecordMaker:
    """It is the `Host` of the pipeline's stages. Only those two methods may be called from another thread."""

    def __init__(self, pipeline: Pipeline, sender: Sender, on_error: Callable[[Exception], None]) -> None:
        self._pipeline = pipeline
        self._sender = sender
        self._on_error = on_error
        self._loop = asyncio.get_running_loop()
        self._subrequests: dict[bytes, asyncio.Task[None]] = {}
        for stage in pipeline.stages:
            stage.start(self)

    def close(self) -> None:
        for stage in self._pipeline.stages:
            stage.stop(STOP_TIMEOUT)

    async def make(
        self, request: Request, sent: HttpRequest, received: HttpResponse, robots_txt: bytes
    ) -> Download:
        pipeline, now = self._pipeline, time.time()
        exchange = exchange_of(sent, received, now) if pipeline.settings.bodies else None
        response = pipeline.decompress(request, sent, received)
        if response.is_redirect:
            location, size = location_of(response, sent.url), len(response.body or b"")
            result = Result(request, now, response.status, location=location, size=size, exchange=exchange)
            return Download(result, received, received)
        parsed, body = pipeline.parser.parse(request, response, response.page, None, now, exchange=exchange)
        assert isinstance(parsed, Result)
        if not pipeline.stages or response.error:
            return Download(_as_the_spider_sees_it(parsed, response), received, received)
        self._share_cookies(sent, response, now)
        page = Page(
            NO_LEASE._replace(domain=_core.domain_of(sent.url), robots_txt=robots_txt), parsed, response, body
        )
        outcome, _ = pipeline.run_stages(page, pipeline.stages)
        while isinstance(outcome, Unfinished):
            outcome = await self._wait_for(outcome)
        return _rendered(page, outcome, received)

    def start_thread(self, loop: Callable[[], None]) -> None:
        def run() -> None:
            try:
                loop()
            except Exception as error:
                self._loop.call_soon_threadsafe(self._on_error, error)

        threading.Thread(target=run, daemon=True).start()

    def ask_for_subrequest(self, request: Request, crawl_delay: float) -> None:
        def begin() -> None:
            # A stage asks again if it has waited long.
            if request.key not in self._subrequests:
                self._subrequests[request.key] = self._loop.create_task(
                    self._subrequest(request, crawl_delay)
                )

        self._loop.call_soon_threadsafe(begin)

    async def _subrequest(self, request: Request, crawl_delay: float) -> None:
        pipeline = self._pipeline
        sent = pipeline.prepare(NO_LEASE, request)
        received = await self._sender.send(self._sender.direct, request, sent, crawl_delay)
        del self._subrequests[request.key]
        for stage in pipeline.stages:
            stage.receive(SubrequestSent(request.key))
        pipeline.process(NO_LEASE, request, sent, received, pipeline.decompress(request, sent, received))

    async def _wait_for(self, page: Unfinished) -> object:
        future: asyncio.Future[Any] = self._loop.create_future()

        def on_outcome(outcome: DownloadOutcome) -> None:
            self._loop.call_soon_threadsafe(resolve, [(future, outcome.result)])

        page.start(on_outcome)
        return await future

    def _share_cookies(self, sent: HttpRequest, response: HttpResponse, now: float) -> None:
        """Gives the browser the cookies that Scrapy has sent for a page, and those that the page sets."""
        lines = [f"{pair}; Path=/" for pair in sent.headers.get("Cookie", "").split("; ") if pair]
        with_all = response._replace(
            headers={"set-cookie": [*lines, *response.headers.get("set-cookie", ())]}
        )
        self._pipeline.headers.remember_cookies(sent.url, response_headers.cookies(with_all, sent.url, now))


def _as_the_spider_sees_it(result: Result, response: HttpResponse) -> Result:
    """Takes back what only matters to our own parser, such as that a page is a login form."""
    if result.error and not response.error and response.is_success:
        result = result._replace(error=None, cause=None, failed=False)
    if result.placeholder or result.is_redirect:
        result = result._replace(placeholder=None, is_redirect=False, links=b"")
    return result


def _rendered(page: Page, outcome: object, received: HttpResponse) -> Download:
    result = page.result._replace(links=b"", is_redirect=False, placeholder=None)
    if isinstance(outcome, Retry) or page.is_incomplete:
        cause = outcome.cause if isinstance(outcome, Retry) else result.cause or ""
        result = result._replace(error=result.error or "connection", cause=cause, failed=True)
        return Download(result, received, HttpResponse(error="connection", cause=cause))
    if page.result.is_redirect and result.location:
        # A script has led the browser to another page.
        return Download(result, received, HttpResponse(302, {"location": [result.location]}))
    dom = page.response.without_headers("content-encoding", "content-length")
    return Download(result, received, dom if page.has_new_body else received)
