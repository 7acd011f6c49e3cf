"""A browser's tab, which renders one page after another.

Its requests are intercepted with the DevTools protocol. Playwright's own routes miss the hops of a redirect.
"""

import asyncio
import contextlib
from typing import Self

from playwright.async_api import Browser, CDPSession, Dialog, Error, Page

from fastcrawl import _core
from fastcrawl._fetcher.http.request_headers import RequestHeaders
from fastcrawl._render.page_state import PageState
from fastcrawl._render.records import RenderError, RenderInput, RenderOutput
from fastcrawl._render.resources import ResourceLoader
from fastcrawl._render.scripts import PAGE_SCRIPT
from fastcrawl._render.traffic import Paused, resolve
from fastcrawl._render.visit import ANSWER_TIMEOUT, HEIGHT, WIDTH, Visit
from fastcrawl._settings import Settings


class Tab:
    def __init__(self, page: Page, session: CDPSession, target: dict[str, str], settings: Settings) -> None:
        """`target` is the protocol's description of the page."""
        self._page = page
        self._session = session
        self._main_frame = target["targetId"]
        self.context_id = target["browserContextId"]
        self._settings = settings
        self._visit: Visit | None = None
        self._answers: set[asyncio.Task[None]] = set()
        self._origins: set[str] = set()
        """The origins of the latest page and of its frames, which may have stored something."""
        self._storage_script: str | None = None
        self._has_background_worker = False
        session.on("Fetch.requestPaused", lambda paused: self.on_request(session, paused))
        session.on("Page.frameRequestedNavigation", self._on_requested_navigation)
        page.on("dialog", self._on_dialog)
        page.on("download", lambda _: self._visit.on_download() if self._visit else None)
        page.on("crash", lambda _: self.fail(RenderError.CRASHED, "the page crashed its tab"))
        page.on("close", lambda _: self.fail(RenderError.CRASHED, "the browser has died"))

    @classmethod
    async def open(cls, browser: Browser, settings: Settings) -> Self:
        """Opens a tab with a context, and so processes, of its own. A page that hangs stops no other."""
        context = await browser.new_context(
            user_agent=settings.user_agent,
            viewport={"width": WIDTH, "height": HEIGHT},
            accept_downloads=False,
        )
        await context.add_init_script(path=PAGE_SCRIPT)
        page = await context.new_page()
        session = await context.new_cdp_session(page)
        tab = cls(page, session, (await session.send("Target.getTargetInfo"))["targetInfo"], settings)
        await asyncio.gather(session.send("Fetch.enable"), session.send("Page.enable"))
        return tab

    async def close(self) -> None:
        with contextlib.suppress(Error, TimeoutError):
            await asyncio.wait_for(self._page.context.close(), ANSWER_TIMEOUT)

    def fail(self, error: RenderError, cause: str) -> None:
        if self._visit:
            self._visit.fail(error, cause)

    async def render(
        self, given: RenderInput, loader: ResourceLoader, headers: RequestHeaders
    ) -> RenderOutput:
        """Renders a page. After an error the tab must be closed, and otherwise `clear` must be called."""
        state = PageState(self._session, given.url, headers, keeps_cookies=self._settings.accept_cookies)
        self._visit = Visit(self._page, self._session, self._main_frame, self._settings, given, loader, state)
        try:
            return await self._visit.run()
        finally:
            self._visit = None
            self._storage_script = state.storage_script
            for task in self._answers:
                task.cancel()

    async def clear(self) -> bool:
        """Ends the page, and deletes all that it has left. Gives False if the tab cannot be used again."""
        # A service worker or a shared worker outlives its page.
        if self._has_background_worker:
            return False
        with contextlib.suppress(Error, TimeoutError):
            await asyncio.wait_for(self._reset(), ANSWER_TIMEOUT)
            return not self._has_background_worker
        return False

    def on_request(self, session: CDPSession, paused: Paused, target_type: str = "page") -> None:
        """Answers a request that `session` has intercepted. A worker's comes from the browser's session."""
        if target_type in ("service_worker", "shared_worker"):
            self._has_background_worker = True
            if self._visit:
                self._visit.has_background_worker = True
        task = asyncio.create_task(self._answer(self._visit, session, paused, target_type))
        self._answers.add(task)
        task.add_done_callback(self._answers.discard)

    async def _answer(
        self, visit: Visit | None, session: CDPSession, paused: Paused, target_type: str
    ) -> None:
        response = None
        with contextlib.suppress(Error):
            if visit:
                response = await visit.answer(paused, is_from_service_worker=target_type == "service_worker")
        if response and paused["resourceType"] == "Document":
            self._origins.add(_core.origin_of(paused["request"]["url"]))
        with contextlib.suppress(Error):
            await session.send(*resolve(paused, response))

    def _on_requested_navigation(self, event: dict[str, str]) -> None:
        if self._visit and event["frameId"] == self._main_frame and event["disposition"] == "currentTab":
            self._visit.navigations.on_requested(event["url"])

    async def _on_dialog(self, dialog: Dialog) -> None:
        if self._visit:
            self._visit.on_dialog()
        with contextlib.suppress(Error):
            await (dialog.accept() if dialog.type == "beforeunload" else dialog.dismiss())

    async def _reset(self) -> None:
        """Makes the tab like a new one, which would cost as much CPU again as the page itself."""
        send = self._session.send
        origins, self._origins = self._origins, set()
        if self._storage_script:
            await send("Page.removeScriptToEvaluateOnNewDocument", {"identifier": self._storage_script})
        # Without its scripts, the page cannot store anything more while it is unloaded.
        await send("Emulation.setScriptExecutionDisabled", {"value": True})
        # Web Storage is reached through a frame of its origin. If that has gone, this raises an Error.
        await asyncio.gather(
            *(
                send(
                    "DOMStorage.clear",
                    {"storageId": {"storageKey": f"{origin}/", "isLocalStorage": is_local}},
                )
                for origin in origins
                for is_local in (True, False)
            )
        )
        await send("Page.navigate", {"url": "about:blank"})
        # The answer to this also shows that the blank page is in place, which the next commands need.
        await send("Runtime.evaluate", {"expression": "window.name = ''"})
        await asyncio.gather(
            send("Emulation.setScriptExecutionDisabled", {"value": False}),
            send("Page.resetNavigationHistory"),
            send("Network.clearBrowserCookies"),
            *(
                send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "all"})
                for origin in origins
            ),
        )
