"""One page's stay in a tab: it is loaded, waited for, scrolled and read."""

import asyncio
import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from playwright.async_api import CDPSession, Error, Page

from fastcrawl import _core
from fastcrawl._fetcher.parse.placeholders import placeholder_of_redirect
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.routes import without_route
from fastcrawl._render.lacks import Lack, LackKind
from fastcrawl._render.mutations import is_action
from fastcrawl._render.navigations import PendingNavigations
from fastcrawl._render.page_state import PageState
from fastcrawl._render.records import BrowserLink, RenderError, RenderInput, RenderOutput
from fastcrawl._render.resources import ResourceLoader
from fastcrawl._render.scripts import Scripts
from fastcrawl._render.scrolling import Scrolling
from fastcrawl._render.traffic import Paused, Traffic
from fastcrawl._settings import Settings

WIDTH, HEIGHT = 1280, 800
MAX_SCREENSHOT_HEIGHT = 16_000
MAX_RESTLESS_ROUNDS = 10
"""A page whose requests have ended is read after so many rounds of 250 ms, even if it keeps changing."""
RESTLESS_ROUNDS_PER_STEP = 3
"""After each step of scrolling, a page that has never been quiet gets only so many."""
MAX_RELOADS = 3
MAX_DIALOGS = 20
MAX_FRAMES = 50
CLOCK_TICK = 0.1
ANSWER_TIMEOUT = 5.0
"""A page that is not stuck in a script answers within this time."""


class Visit:
    def __init__(
        self,
        page: Page,
        session: CDPSession,
        main_frame: str,
        settings: Settings,
        given: RenderInput,
        loader: ResourceLoader,
        state: PageState,
    ) -> None:
        self._page = page
        self._session = session
        self._main_frame = main_frame
        self._settings = settings
        self._rules = loader.rules
        self._url = given.url
        self._is_seed = given.result.request.is_seed
        self._state = state
        self._traffic = Traffic(without_route(given.url), loader, settings, state)
        self._scripts = self._new_scripts()
        self._document: HttpResponse | None = _document(given)
        """The response that the crawl already has, until the browser asks for it."""
        self._reloads_left = MAX_RELOADS if given.result.request.is_repeatable else 0
        self._reload_url: str | None = None
        """The address under which the page has asked to be loaded again."""
        self._is_reloading = False
        self._is_scrolling = False
        self._has_matched = not settings.wait_for
        self._restless_rounds = MAX_RESTLESS_ROUNDS
        self._seconds_left = settings.render_timeout
        self._dialogs = 0
        self._links: dict[str, dict[str, str]] = {}
        """The attributes of each link, by its href."""
        self._ending: asyncio.Future[RenderOutput] = asyncio.get_running_loop().create_future()
        """The first to set this decides what becomes of the page."""
        self._needs_service_worker = asyncio.Event()
        self.has_background_worker = False
        self.navigations = PendingNavigations()

    async def run(self) -> RenderOutput:
        work = [asyncio.create_task(self._load_and_read()), asyncio.create_task(self._keep_time())]
        try:
            output = await self._ending
        finally:
            for task in work:
                task.cancel()
        if not output.error:
            with contextlib.suppress(Error, TimeoutError):
                await asyncio.wait_for(self._state.collect_cookies(), ANSWER_TIMEOUT)
        links = (BrowserLink(href, attributes) for href, attributes in self._links.items())
        return output._replace(
            exchanges=tuple(self._traffic.exchanges),
            lacks=(*self._traffic.lacks, *output.lacks),
            links=tuple(filter(self._may_follow, links)),
            cookies=tuple(self._state.new_cookies.values()),
        )

    def fail(self, error: RenderError, cause: str) -> None:
        self._end(RenderOutput(error=error, cause=cause))

    def on_dialog(self) -> None:
        self._dialogs += 1
        if self._dialogs > MAX_DIALOGS and not self._is_scrolling:
            self.fail(RenderError.DIALOG, f"the page opened over {MAX_DIALOGS} dialogs")

    def on_download(self) -> None:
        if not self._is_scrolling:
            self.fail(RenderError.DOWNLOAD, "the page started a download")

    async def answer(self, paused: Paused, *, is_from_service_worker: bool = False) -> HttpResponse | None:
        """It is None for a request that is to fail."""
        if is_from_service_worker and paused["resourceType"] in ("XHR", "Fetch"):
            await self._needs_service_worker.wait()
        if self._ending.done():
            return None
        if paused["resourceType"] != "Document" or paused["frameId"] != self._main_frame:
            return await self._traffic.answer(paused)
        if self._document:
            response, self._document = self._document, None
            return response
        if self._is_reloading:
            self._is_reloading = False
            self.navigations.on_new_document()
            return await self._answer_reload(paused)
        self.navigations.on_intercepted(paused["request"]["url"])
        if paused["request"]["method"] == "GET":
            self._on_navigation(paused["request"]["url"])
        return None

    def _end(self, output: RenderOutput) -> None:
        if not self._ending.done():
            self._ending.set_result(output)

    def _new_scripts(self) -> Scripts:
        may_scroll = bool(self._settings.scroll or self._settings.click)
        return Scripts(self._session, self._main_frame, may_scroll=may_scroll)

    def _on_navigation(self, url: str) -> None:
        """Notes where the page wants to go. The browser stays where it is."""
        target = self._other_page(url)
        if self._is_scrolling:
            if target and not is_action(target):
                self._links.setdefault(target, {})
        elif target:
            self._end(RenderOutput(redirect=target))
        elif self._reloads_left:
            self._reload_url = without_route(url)

    async def _load_and_read(self) -> None:
        try:
            await self._state.restore()
            await self._load()
            if self._settings.scroll or self._settings.click:
                self._note_address(await self._scripts.call("address"))
                self._is_scrolling = True
                await Scrolling(self._scripts, self._traffic, self._settings, self._wait_after_step).run()
            self._end(await self._read())
        except Exception as error:
            # If the tab has crashed, the event that says so comes a moment later.
            await asyncio.sleep(CLOCK_TICK)
            self.fail(RenderError.CRASHED, f"the browser failed: {str(error).partition(chr(10))[0][:200]}")

    async def _load(self) -> None:
        """Loads the page.

        A reload would loop, unless it has another spelling or the page has stored something.
        """
        stored: object = (without_route(self._url), self._state.cookie_values, [[], [], 0])
        await self._navigate(self._url)
        await self._wait_until_ready()
        while url := self._reload_url:
            self._reload_url = None
            await self._state.collect_cookies()
            storage = await self._scripts.call("storage")
            earlier, stored = stored, (url, self._state.cookie_values, storage)
            if stored == earlier:
                self._reloads_left = 0
            else:
                self._reloads_left -= 1
                await self._reload(url)
            await self._wait_until_ready()
        self._has_matched = True

    async def _navigate(self, url: str) -> None:
        if problem := (await self._session.send("Page.navigate", {"url": url})).get("errorText"):
            raise Error(problem)

    async def _reload(self, url: str) -> None:
        self._is_reloading = True
        self._seconds_left = self._settings.render_timeout
        self._traffic.allow_repeats()
        self._traffic.forget_failures()
        # With a fragment, the browser would only move within the page.
        route = "".join(self._url.partition("#")[1:])
        if route:
            await self._navigate("about:blank")
        await self._session.send("Page.navigate", {"url": url + route})
        self._is_reloading = False
        self._scripts = self._new_scripts()

    async def _answer_reload(self, paused: Paused) -> HttpResponse | None:
        response = await self._traffic.answer(paused, is_reload=True)
        if response and (response.is_success or response.is_redirect):
            return response
        outcome = f"gave status {response.status}" if response else "got no answer"
        self.fail(RenderError.INCOMPLETE, f"the page asked to be loaded again, and that {outcome}")
        return None

    async def _keep_time(self) -> None:
        while self._seconds_left > 0:
            await asyncio.sleep(CLOCK_TICK)
            if not self._traffic.waits.count:
                self._seconds_left -= CLOCK_TICK
        within = f"within {self._settings.render_timeout:g}s (--render-timeout)"
        cause = f"a script did not end {within}"
        with contextlib.suppress(Error, TimeoutError):
            output = await asyncio.wait_for(self._read(), min(ANSWER_TIMEOUT, self._settings.render_timeout))
            if self._has_matched or not self._settings.wait_for:
                lacks = self._traffic.unanswered(within)
                if self._settings.scroll or self._settings.click:
                    lacks.append(
                        Lack(f"the page was not gone through to its end {within}", LackKind.UNFINISHED)
                    )
                self._end(output._replace(lacks=tuple(lacks)))
            cause = f"--wait-for {self._settings.wait_for} did not match {within}"
        self.fail(RenderError.TIMEOUT, cause)

    async def _wait_until_ready(self) -> None:
        if not self._settings.wait_for:
            if not await self._wait_until_quiet():
                self._restless_rounds = RESTLESS_ROUNDS_PER_STEP
            return
        while not self._reload_url and not await self._scripts.call("matches", self._settings.wait_for):
            if self.has_background_worker:
                await self._is_quiet()

    async def _wait_after_step(self) -> None:
        self._seconds_left = self._settings.render_timeout
        await self._wait_until_quiet(self._restless_rounds if self._is_scrolling else MAX_RESTLESS_ROUNDS)

    async def _wait_until_quiet(self, max_rounds: int = MAX_RESTLESS_ROUNDS) -> bool:
        """Gives False for a page that keeps changing."""
        rounds = 0
        while rounds < max_rounds and not self._reload_url:
            await self._traffic.is_idle.wait()
            started = self._traffic.started
            is_quiet = await self._is_quiet()
            if self._traffic.started != started:
                rounds = 0
            elif is_quiet:
                break
            else:
                rounds += 1
        return rounds < max_rounds

    async def _is_quiet(self) -> bool:
        report = await self._scripts.call_in_page("waitForQuiet")
        await self.navigations.wait()
        if report["needsServiceWorker"] and not self._needs_service_worker.is_set():
            self._needs_service_worker.set()
            return False
        if report["navigationTarget"]:
            self._on_navigation(report["navigationTarget"])
        return bool(report["isQuiet"])

    async def _read(self) -> RenderOutput:
        if len(self._page.frames) > 1:
            tree = (await self._session.send("Page.getFrameTree"))["frameTree"]
            await self._read_frames(tree, self._scripts, itertools.count(1))
        address, html, links = await self._scripts.call("read", self._url, self._settings.max_size)
        self._links |= links
        # Endless pages change their address as they are scrolled, so only the one before that counts.
        if not self._is_scrolling:
            self._note_address(address)
        if html is None:
            return RenderOutput(error=RenderError.TOO_LARGE, cause="its DOM is larger than --max-size")
        screenshot = await self._screenshot() if self._settings.screenshots else b""
        return RenderOutput(html.encode(), screenshot=screenshot)

    async def _read_frames(self, tree: dict[str, Any], scripts: Scripts, numbers: Iterator[int]) -> None:
        """Takes the links of the frames within a frame, and tells its `scripts` what they show."""
        for child in tree.get("childFrames", ()):
            frame = child["frame"]
            if frame.get("unreachableUrl") or not frame["url"] or (number := next(numbers)) > MAX_FRAMES:
                continue
            # The page may remove a frame at any time.
            with contextlib.suppress(Error):
                inner = Scripts(self._session, frame["id"])
                await self._read_frames(child, inner, numbers)
                links, content = await inner.call("readFrame", f"f{number}")
                self._links |= links
                if content:
                    await scripts.set_frame(frame["id"], content)

    def _note_address(self, address: str) -> None:
        """Notes the address that a script has set.

        The server may not have a path that a script has set, so the page is kept under its own.
        """
        target = self._other_page(address)
        # Scripts often tidy their query.
        if not target or target.partition("?")[0] == without_route(self._url).partition("?")[0]:
            return
        if placeholder_of_redirect(self._url, target):
            self._end(RenderOutput(redirect=target))
        elif self._is_seed:
            # A page that made up a new path each time would otherwise lead on without end.
            self._links.setdefault(target, {})

    def _other_page(self, address: str) -> str | None:
        """The fetch URL of an address, unless that is the page itself."""
        target = _core.resolve_all(self._url, [address], None, "utf-8")[0]
        is_other = target and self._rules.key(target) != self._rules.key(without_route(self._url))
        return target if is_other else None

    def _may_follow(self, link: BrowserLink) -> bool:
        return not self._settings.obeys_nofollow or "nofollow" not in link.attributes.get("rel", "").lower()

    async def _screenshot(self) -> bytes:
        size = (await self._session.send("Page.getLayoutMetrics"))["cssContentSize"]
        height = min(max(size["height"], HEIGHT), MAX_SCREENSHOT_HEIGHT)
        return await self._page.screenshot(
            full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": height}
        )


def _document(given: RenderInput) -> HttpResponse:
    """The response that we have, in the charset in which we have read it."""
    response = given.response.without_headers("content-disposition", "set-cookie")
    media_type = (
        "application/xhtml+xml" if given.result.content_type == "application/xhtml+xml" else "text/html"
    )
    headers = {**response.headers, "content-type": [f"{media_type}; charset={given.result.encoding}"]}
    return response._replace(status=200, headers=headers)
