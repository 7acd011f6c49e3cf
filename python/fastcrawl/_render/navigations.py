"""The navigations that a page has asked for, and whose requests the tab has yet to intercept."""

import asyncio
import contextlib

START_TIMEOUT = 2.0
"""A navigation that the page has cancelled again never sends its request."""


class PendingNavigations:
    """A busy browser can take longer to start a navigation than a page takes to look quiet.

    The page and the network report separately, so the request may also be seen first.
    """

    def __init__(self) -> None:
        self._intercepted: set[str] = set()
        self._is_settled = asyncio.Event()
        self._is_settled.set()

    def on_requested(self, url: str) -> None:
        if url.startswith(("http:", "https:")) and url.partition("#")[0] not in self._intercepted:
            self._is_settled.clear()

    def on_intercepted(self, url: str) -> None:
        self._intercepted.add(url)
        self._is_settled.set()

    def on_new_document(self) -> None:
        self._intercepted.clear()

    async def wait(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._is_settled.wait(), START_TIMEOUT)
        self._is_settled.set()
