"""The Renderer: takes a Fetcher's pages to the browser, in an event loop on a thread of its own."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from fastcrawl._render.installation import find_browser
from fastcrawl._render.program import prepared
from fastcrawl._render.records import RenderError, RenderInput, RenderOutput
from fastcrawl._render.resources import ResourceLoader
from fastcrawl._render.stage import RenderStage
from fastcrawl._settings import Settings

if TYPE_CHECKING:
    from fastcrawl._render.browser import Browser

PAGES_PER_BROWSER = 200
"""A browser grows with every page, so it is replaced after so many."""
NO_SANDBOX = (
    "the browser runs without its sandbox, which needs user namespaces. This system does not allow them, as "
    "most containers do not. Render only sites that you trust."
)
AS_ROOT = (
    "the browser runs as root and without its sandbox, since this system does not let root become another "
    "user. Render only sites that you trust, or crawl as another user."
)

log = logging.getLogger("fastcrawl.fetcher")


class _Job(NamedTuple):
    page: RenderInput
    stage: RenderStage
    loader: ResourceLoader
    on_output: Callable[[RenderOutput | None], None]
    has_met_crash: bool = False


class Renderer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._path = find_browser(settings.browser)
        self._loop = asyncio.new_event_loop()
        self._jobs: asyncio.Queue[_Job] = asyncio.Queue()
        self._stopped = asyncio.Event()
        self._has_ended = threading.Event()

    def submit(
        self,
        page: RenderInput,
        stage: RenderStage,
        loader: ResourceLoader,
        on_output: Callable[[RenderOutput | None], None],
    ) -> None:
        """Queues a page, from any thread. The output is None if it turns out to need no browser."""
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._jobs.put_nowait, _Job(page, stage, loader, on_output))

    def stop(self) -> None:
        """Makes `run` close the browser and return. The pages that are left get no output."""
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._stopped.set)

    def wait_until_stopped(self, timeout: float) -> None:
        """Waits until the browser and its temporary folders are gone."""
        self._has_ended.wait(timeout)

    def run(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(self._serve_until_stopped())
        finally:
            self._has_ended.set()

    async def _serve_until_stopped(self) -> None:
        serving = asyncio.create_task(self._serve())
        await asyncio.wait(
            [serving, asyncio.create_task(self._stopped.wait())], return_when=asyncio.FIRST_COMPLETED
        )
        serving.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await serving

    async def _serve(self) -> None:
        """Renders the pages with one browser after another. Each starts for the first page that needs it."""
        program = None
        with contextlib.ExitStack() as for_all_browsers:
            while True:
                first = await self._next_job()
                from fastcrawl._render.browser import Browser

                async with contextlib.AsyncExitStack() as stack:
                    try:
                        program = program or for_all_browsers.enter_context(prepared(self._path))
                        browser = await stack.enter_async_context(Browser.running(program, self._settings))
                    except Exception as error:
                        self._finish(first, _crashed("the browser did not start", error))
                        continue
                    if not browser.has_sandbox:
                        first.stage.notice = AS_ROOT if program.runs_as_root else NO_SANDBOX
                    await self._use(browser, first)

    async def _use(self, browser: "Browser", first: _Job) -> None:
        free_tabs = asyncio.Semaphore(self._settings.tabs - 1)
        async with asyncio.TaskGroup() as group:
            job = first
            for count in range(1, PAGES_PER_BROWSER + 1):
                group.create_task(self._render(browser, job)).add_done_callback(lambda _: free_tabs.release())
                if count == PAGES_PER_BROWSER:
                    break
                await free_tabs.acquire()
                job = await self._next_job()
                if not browser.is_alive:
                    self._jobs.put_nowait(job)
                    break

    async def _next_job(self) -> _Job:
        while True:
            job = await self._jobs.get()
            if job.stage.is_still_needed(job.page):
                return job
            job.on_output(None)

    async def _render(self, browser: "Browser", job: _Job) -> None:
        page = job.page
        job.loader.begin_page(page)
        try:
            output = await browser.render(page, job.loader, job.stage.headers)
        except Exception as error:
            browser.is_broken = True
            output = _crashed("the browser failed", error)
        self._finish(job, output)

    def _finish(self, job: _Job, output: RenderOutput) -> None:
        if output.error is RenderError.CRASHED and not job.has_met_crash:
            # Another page may have been the cause.
            log.debug("rendering %s again: %s", job.page.url, output.cause)
            self._jobs.put_nowait(job._replace(has_met_crash=True))
        else:
            job.on_output(output)


def _crashed(what: str, error: Exception) -> RenderOutput:
    first_line = str(error).partition("\n")[0][:200] or type(error).__name__
    return RenderOutput(error=RenderError.CRASHED, cause=f"{what}: {first_line}")
