"""One browser process with its tabs, from its start until it is recycled.

It has no network. Its proxy has a name that never resolves, so what a tab does not intercept goes nowhere.
It ends with the Fetcher however that ends, because it exits when its pipe to Playwright's driver closes.
"""

import asyncio
import contextlib
import functools
import os
import signal
import threading
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Self

from playwright import async_api

from fastcrawl._fetcher.http.request_headers import RequestHeaders
from fastcrawl._render.program import Launch, Program
from fastcrawl._render.records import RenderError, RenderInput, RenderOutput
from fastcrawl._render.resources import ResourceLoader
from fastcrawl._render.tab import Tab
from fastcrawl._render.traffic import Paused, resolve, shows_media
from fastcrawl._settings import Settings

MAX_TAB_BYTES = 1_000_000_000
MEMORY_CHECK_INTERVAL = 0.25
START_TIMEOUT = 60.0
CLOSE_TIMEOUT = 10.0
_ENVIRONMENT_LOCK = threading.Lock()
"""Two Renderers of one process must not change TMPDIR at once. Each runs on a thread of its own."""
_ARGUMENTS = (
    "--proxy-server=http://no-network.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--block-new-web-contents",
    "--disable-gpu",
)


class Browser:
    def __init__(self, browser: async_api.Browser, settings: Settings, *, has_sandbox: bool) -> None:
        self._browser = browser
        self._settings = settings
        self._idle: list[Tab] = []
        self._busy: dict[str, Tab] = {}
        """The tabs that have a page, by the id of their context."""
        self._memory_kills = 0
        self.has_sandbox = has_sandbox
        self.is_broken = False

    @classmethod
    @contextlib.asynccontextmanager
    async def running(cls, program: Program, settings: Settings) -> AsyncIterator[Self]:
        with program.launch() as launch:
            # A driver whose start was cancelled would stay until this process ends.
            starting = asyncio.create_task(_start_driver(launch.folder))
            try:
                playwright = await asyncio.shield(starting)
                browser, has_sandbox = await _launch(
                    playwright, launch, settings, as_root=program.runs_as_root
                )
                own = cls(browser, settings, has_sandbox=has_sandbox)
                session = await browser.new_browser_cdp_session()
                session.on("Fetch.requestPaused", functools.partial(own._on_request, session))
                await session.send("Fetch.enable")
                watch = asyncio.create_task(own._watch_memory(session))
                try:
                    yield own
                finally:
                    watch.cancel()
                    with contextlib.suppress(Exception):
                        await asyncio.wait_for(browser.close(), CLOSE_TIMEOUT)
            finally:
                with contextlib.suppress(Exception):
                    playwright = await asyncio.wait_for(starting, CLOSE_TIMEOUT)
                    await asyncio.wait_for(playwright.stop(), CLOSE_TIMEOUT)

    @property
    def is_alive(self) -> bool:
        return self._browser.is_connected() and not self.is_broken

    async def render(
        self, given: RenderInput, loader: ResourceLoader, headers: RequestHeaders
    ) -> RenderOutput:
        tab = (
            self._idle.pop()
            if self._idle
            else await asyncio.wait_for(Tab.open(self._browser, self._settings), START_TIMEOUT)
        )
        kills_before = self._memory_kills
        self._busy[tab.context_id] = tab
        try:
            output = await tab.render(given, loader, headers)
        finally:
            del self._busy[tab.context_id]
        if not output.error and await tab.clear():
            self._idle.append(tab)
        else:
            await tab.close()
        if output.error is RenderError.CRASHED and self._memory_kills > kills_before:
            return output._replace(
                error=RenderError.MEMORY, cause=f"the page took over {MAX_TAB_BYTES:,} bytes"
            )
        return output

    async def _on_request(self, session: async_api.CDPSession, paused: Paused) -> None:
        """Takes a request that no tab has intercepted, such as a service worker's, to the tab of its page."""
        tab = None
        with contextlib.suppress(async_api.Error):
            target = (await session.send("Target.getTargetInfo", {"targetId": paused["frameId"]}))[
                "targetInfo"
            ]
            tab = self._busy.get(target.get("browserContextId"))
        if tab:
            tab.on_request(session, paused, target["type"])
        else:
            with contextlib.suppress(async_api.Error):
                await session.send(*resolve(paused, None))

    async def _watch_memory(self, session: async_api.CDPSession) -> None:
        """Watches the memory of the tabs' processes.

        A limit on the JavaScript heap would not cover buffers or the DOM.
        """
        with contextlib.suppress(async_api.Error):
            while True:
                await asyncio.sleep(MEMORY_CHECK_INTERVAL)
                if self._busy:
                    for process in (await session.send("SystemInfo.getProcessInfo"))["processInfo"]:
                        if process["type"] == "renderer" and process["id"] > 0:
                            self._kill_if_too_large(process["id"])

    def _kill_if_too_large(self, pid: int) -> None:
        with contextlib.suppress(OSError):
            resident_pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
            if resident_pages * os.sysconf("SC_PAGE_SIZE") > MAX_TAB_BYTES:
                self._memory_kills += 1
                os.kill(pid, signal.SIGKILL)


async def _start_driver(folder: str) -> async_api.Playwright:
    """The driver takes the place for its profiles from the environment, and leaves them there if killed."""
    with _ENVIRONMENT_LOCK:
        before = os.environ.get("TMPDIR")
        os.environ["TMPDIR"] = folder
        try:
            return await async_api.async_playwright().start()
        finally:
            if before is None:
                del os.environ["TMPDIR"]
            else:
                os.environ["TMPDIR"] = before


async def _launch(
    playwright: async_api.Playwright, launch: Launch, settings: Settings, *, as_root: bool
) -> tuple[async_api.Browser, bool]:
    """Starts the browser. Gives it, and whether it has its sandbox, which most containers do not allow."""
    start = functools.partial(
        playwright.chromium.launch,
        executable_path=launch.executable,
        args=[*_ARGUMENTS, *([] if shows_media(settings) else ["--blink-settings=imagesEnabled=false"])],
        env={**launch.environment},
        timeout=1000 * START_TIMEOUT,
    )
    if not as_root:
        with contextlib.suppress(async_api.Error):
            return await start(chromium_sandbox=True), True
    return await start(chromium_sandbox=False), False
