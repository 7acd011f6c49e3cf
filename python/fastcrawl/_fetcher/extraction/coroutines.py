"""Runs the user's async functions. A process has one event loop for all of them, on a thread of its own.

So they can share a client or a semaphore, and a loop that the caller runs is left alone.
"""

import asyncio
import contextlib
import os
import threading
from collections.abc import Callable, Coroutine
from typing import Any

from fastcrawl._fetcher.extraction import debugging
from fastcrawl._fetcher.extraction.timeouts import ExtractorTimeout, TimedOut, interrupt_thread

POLL_INTERVAL = 0.5
"""A thread that waits for a coroutine wakes this often, since only then can it be interrupted."""
BLOCKED_AFTER = 0.2


class _LoopThread:
    def __init__(self) -> None:
        self.pid = os.getpid()
        self.loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name="fastcrawl-async", daemon=True)
        self._thread.start()
        self.is_given_up = False

    def give_up_if_blocked(self) -> None:
        """Tries to end a coroutine that does not give way. Later calls then get a new loop."""
        has_run = threading.Event()
        self.loop.call_soon_threadsafe(has_run.set)
        if not has_run.wait(BLOCKED_AFTER) and not self.is_given_up:
            self.is_given_up = True
            interrupt_thread(self._thread.ident or 0)

    def _run(self) -> None:
        while True:
            # A task of the user's that calls `sys.exit` must not end the loop of all others.
            with contextlib.suppress(ExtractorTimeout, SystemExit, KeyboardInterrupt):
                self.loop.run_forever()


_lock = threading.Lock()
_current: _LoopThread | None = None


def _loop_thread() -> _LoopThread:
    global _current
    with _lock:
        if _current is None or _current.is_given_up or _current.pid != os.getpid():
            _current = _LoopThread()
        return _current


def run(start: Callable[[], Coroutine[Any, Any, None]], timeout: float) -> None:
    """Runs a coroutine to its end, and raises what it raises.

    After `timeout` it is cancelled, and this raises TimedOut. If it blocks the loop instead, the caller's own
    time limit must end the wait.
    """
    owner, ended = _loop_thread(), threading.Event()
    raised: list[BaseException] = []

    async def main() -> None:
        try:
            await start()
        except BaseException as error:
            raised.append(error)
        ended.set()

    future = asyncio.run_coroutine_threadsafe(main(), owner.loop)
    deadline = debugging.clock() + timeout
    try:
        while not ended.is_set() and (seconds_left := deadline - debugging.clock()) > 0:
            ended.wait(min(POLL_INTERVAL, seconds_left))
        if not ended.is_set():
            future.cancel()
        while not ended.wait(POLL_INTERVAL):
            pass
    except BaseException:
        future.cancel()
        owner.give_up_if_blocked()
        raise
    if raised and isinstance(raised[0], asyncio.CancelledError):
        error = TimedOut() if future.cancelled() else RuntimeError("the function was cancelled")
        raise error.with_traceback(raised[0].__traceback__)
    if raised:
        raise raised[0]
