"""--scroll and --click: moves through a page as a visitor would, until nothing more comes."""

import asyncio
from collections.abc import Awaitable, Callable

from fastcrawl._render.lacks import Lack, LackKind
from fastcrawl._render.scripts import Scripts
from fastcrawl._render.traffic import Traffic
from fastcrawl._settings import Settings

MAX_STEPS = 2000
MAX_PRESSES = 500
PAUSE_AT_END = 0.3
"""Some pages look at the scroll position by a timer, and not when it changes."""


class _LimitReached(Exception):
    pass


class Scrolling:
    def __init__(
        self, scripts: Scripts, traffic: Traffic, settings: Settings, wait: Callable[[], Awaitable[None]]
    ) -> None:
        """`wait` returns when the page has gone quiet."""
        self._scripts = scripts
        self._traffic = traffic
        self._settings = settings
        self._wait = wait
        self._steps = 0
        self._presses = 0

    async def run(self) -> None:
        try:
            await self._press_chosen()
            for _ in range(self._settings.scroll):
                await self._scroll_to_end()
                if not await self._has_more():
                    break
        except _LimitReached as limit:
            self._traffic.lacks.append(Lack(f"the page had not ended after {limit}", LackKind.UNFINISHED))

    async def _scroll_to_end(self) -> None:
        self._traffic.allow_repeats()
        await self._scripts.call("beginRound")
        while await self._act("step"):
            self._steps += 1
            if self._steps > MAX_STEPS:
                raise _LimitReached(f"{MAX_STEPS:,} steps of scrolling")

    async def _has_more(self) -> bool:
        if await self._scripts.call("hasRoom") or await self._press_chosen() or await self._press_load_more():
            return True
        await asyncio.sleep(PAUSE_AT_END)
        await self._wait()
        return bool(await self._scripts.call("hasRoom"))

    async def _press_chosen(self) -> bool:
        """Presses what --click matches. Gives whether that has brought anything."""
        has_brought = False
        while self._settings.click and (brought := await self._press(self._settings.click)) is not None:
            has_brought |= brought
        return has_brought

    async def _press_load_more(self) -> bool:
        while await self._scripts.call("hasLoadMore"):
            # The page may send its request at any later time.
            self._traffic.may_only_read = True
            brought = await self._press(None)
            if brought is not False:
                return bool(brought)
        return False

    async def _press(self, selector: str | None) -> bool | None:
        """Gives whether the press has brought anything, or None if there was nothing to press."""
        self._traffic.allow_repeats()
        earlier_lacks = len(self._traffic.lacks)
        if not await self._act("press", selector):
            return None
        self._presses += 1
        if self._presses > MAX_PRESSES:
            raise _LimitReached(f"{MAX_PRESSES} presses")
        if await self._scripts.call("endPress"):
            return True
        for lack in self._traffic.lacks[earlier_lacks:]:
            if lack.is_own and lack.kind in (LackKind.UNSAFE, LackKind.WITHHELD):
                advice = "" if selector else "; if it only reads, name its button with --click"
                cause = f"a button brought nothing, since {lack.cause}{advice}"
                self._traffic.lacks.append(Lack(cause, LackKind.UNFINISHED))
        return False

    async def _act(self, tool: str, *arguments: object) -> bool:
        """Calls a tool that gives whether it has done something, and waits for what comes of that."""
        started = self._traffic.started
        await self._scripts.call_in_page("mark")
        if not await self._scripts.call(tool, *arguments):
            return False
        has_reacted = await self._scripts.call_in_page("hasReacted")
        if has_reacted or self._traffic.started != started or tool == "press":
            await self._wait()
        return True
