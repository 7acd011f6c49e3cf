"""The robots.txt files that a session has read."""

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import NamedTuple

from fastcrawl._model.robots import ROBOTS_LIFETIME
from fastcrawl._single.event_loop import wait
from fastcrawl.errors import FetchError

MAX_BYTES = 16_000_000
BYTES_PER_ENTRY = 400
"""The memory that an entry takes besides its body."""


class _Download(NamedTuple):
    group: object
    failure: Future[FetchError | None]
    """Its result is None if the file has come, or if its call was cancelled."""


class RobotsCache:
    """A cache for any thread. When it is full, it drops the file that has gone unused for longest."""

    def __init__(self) -> None:
        self._files: OrderedDict[str, tuple[float, bytes]] = OrderedDict()
        """The time of expiry and the body, by origin."""
        self.after_fork()

    async def get(self, origin: str, download: Callable[[], Awaitable[bytes]], group: object) -> bytes:
        """Gives a file. Of the calls that want it at the same time, one downloads it and the others wait.

        No failure is kept. But the waiting calls of the same `group` fail too, since each would take as long
        to find the site dead.
        """
        while True:
            with self._lock:
                expires_at, body = self._files.get(origin, (0.0, b""))
                if time.time() < expires_at:
                    self._files.move_to_end(origin)
                    return body
                if not (other := self._downloads.get(origin)):
                    own = self._downloads[origin] = _Download(group, Future())
                    break
            theirs = await wait(other.failure)
            # A guard refuses an address to one call, and may allow it to the next.
            if theirs and other.group == group and theirs.name != "private_address":
                raise FetchError(theirs.name, theirs.cause)
        failure = None
        try:
            body = await download()
            with self._lock:
                self._keep(origin, body)
            return body
        except FetchError as error:
            failure = error
            raise
        finally:
            with self._lock:
                self._downloads.pop(origin, None)
            own.failure.set_result(failure)

    def after_fork(self) -> None:
        """Renews the lock, the downloads and the count, which the parent's threads may have been using."""
        self._lock = threading.Lock()
        self._downloads: dict[str, _Download] = {}
        self._bytes = sum(BYTES_PER_ENTRY + len(body) for _, body in self._files.values())

    def _keep(self, origin: str, body: bytes) -> None:
        if origin in self._files:
            self._drop(origin)
        self._files[origin] = time.time() + ROBOTS_LIFETIME, body
        self._bytes += BYTES_PER_ENTRY + len(body)
        while self._bytes > MAX_BYTES:
            self._drop(next(iter(self._files)))

    def _drop(self, origin: str) -> None:
        _, body = self._files.pop(origin)
        self._bytes -= BYTES_PER_ENTRY + len(body)


shared = RobotsCache()
"""The cache of the sessions that fetch only one page. A `Client` has one of its own."""
os.register_at_fork(after_in_child=lambda: shared.after_fork())
