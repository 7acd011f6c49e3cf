"""Runs a Transport on a thread of its own, for callers on an event loop."""

import asyncio
import functools
import threading
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from fastcrawl._fetcher.http.resolver import Resolver, bare_host, server_address
from fastcrawl._fetcher.http.transports import transport_for
from fastcrawl._model.http import HttpRequest, HttpResponse
from fastcrawl._settings import Settings

if TYPE_CHECKING:
    from fastcrawl._signing.signatures import Identity

CLOSING_DELAY = 600.0
"""No download is expected to take longer than this."""


class Connections:
    def __init__(
        self,
        settings: Settings,
        resolver: Resolver,
        certificates: str | None,
        on_error: Callable[[Exception], None],
        identity: "Identity | None",
    ) -> None:
        """`on_error` is called on the loop if the transport fails, as when the disk is full."""
        self.resolver = resolver
        self._on_error = on_error
        self._transport = transport_for(settings, settings.workers, resolver, certificates, identity)
        self._loop = asyncio.get_running_loop()
        self._calls: deque[Callable[[], None]] = deque()
        self._answers: list[tuple[asyncio.Future[Any], object]] = []
        self._is_closed = False
        threading.Thread(target=self._run, name="fastcrawl-transport", daemon=True).start()

    def send(self, request: HttpRequest) -> "asyncio.Future[HttpResponse]":
        return self._call(self._transport.start, request)

    async def address_of(self, url: str) -> str:
        """The address of a URL's server. It is empty if there is none, or a proxy looks it up."""
        if (address := self.resolver.cached_address_of(url)) is None:
            return server_address(await self._call(self._transport.look_up, bare_host(url)))
        return address

    def close(self) -> None:
        self._is_closed = True
        self._transport.wake()

    def close_when_idle(self) -> None:
        """Closes the connections once the requests that are under way must have ended."""
        self._loop.call_later(CLOSING_DELAY, self.close)

    def _call(self, method: Callable[[Any, Any], None], argument: object) -> "asyncio.Future[Any]":
        future = self._loop.create_future()
        self._calls.append(
            functools.partial(method, argument, lambda each: self._answers.append((future, each)))
        )
        if len(self._calls) == 1:
            # The thread is woken once for all the calls that this turn of the loop makes.
            self._loop.call_soon(self._transport.wake)
        return future

    def _run(self) -> None:
        try:
            while not self._is_closed:
                while self._calls:
                    self._calls.popleft()()
                self._transport.run_callbacks(1.0)
                if self._answers and not self._is_closed:
                    answers, self._answers = self._answers, []
                    self._loop.call_soon_threadsafe(resolve, answers)
        except Exception as error:
            if not self._is_closed:
                self._loop.call_soon_threadsafe(self._on_error, error)
        finally:
            self._transport.close()


def resolve(answers: "list[tuple[asyncio.Future[Any], object]]") -> None:
    for future, answer in answers:
        if not future.done():
            future.set_result(answer)
