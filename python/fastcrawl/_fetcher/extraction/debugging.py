"""Lets the user's code stop at `breakpoint()` in the embedded engine, and says why it cannot elsewhere.

A call has the terminal from its first breakpoint until it returns. Meanwhile no other call begins or gets the
terminal, and the clock of --extract-timeout stands still.
"""

import contextlib
import io
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, NoReturn, TextIO

from fastcrawl._model.terminal import Debugger

_current_call: ContextVar[object] = ContextVar("call", default=None)


class _Terminal(io.TextIOBase):
    """The user's standard input, which one call at a time may read. It also serves `pdb.set_trace`."""

    def __init__(self, stdin: TextIO, report: Callable[[Debugger], None]) -> None:
        self._stdin = stdin
        self._report = report
        self._changed = threading.Condition()
        self._thread: int | None = None
        self._calls: set[object] = set()
        """The calls that have it. Async ones share a thread, and so must not wait for each other."""
        self._paused_seconds = 0.0
        self._taken_at = 0.0

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        if _current_call.get() is None:
            return ""
        self.take()
        if not (line := self._stdin.readline(size)) and not self._stdin.isatty():
            raise RuntimeError("breakpoint() has no input to read; run the crawl in a terminal")
        return line

    def read(self, size: int | None = -1, /) -> str:
        return ""

    def clock(self) -> float:
        with self._changed:
            return (self._taken_at if self._calls else time.monotonic()) - self._paused_seconds

    def wait_until_free(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._calls)

    def take(self) -> None:
        thread = threading.get_ident()
        with self._changed:
            self._changed.wait_for(lambda: not self._calls or self._thread == thread)
            if not self._calls:
                self._thread, self._taken_at = thread, time.monotonic()
                self._report(Debugger.BEGUN)
            self._calls.add(_current_call.get())

    def give_back(self, call: object) -> None:
        with self._changed:
            if self._calls == {call}:
                self._paused_seconds += time.monotonic() - self._taken_at
                self._report(Debugger.ENDED)
                self._changed.notify_all()
            self._calls.discard(call)

    def quit(self) -> NoReturn:
        """Stops the crawl. The call never returns, so its page gets no record and is fetched next time."""
        self._report(Debugger.QUIT)
        while True:
            threading.Event().wait()


_terminal: _Terminal | None = None


def enable(stdin: TextIO, report: Callable[[Debugger], None]) -> None:
    """Connects this process's `breakpoint()` to the user's standard input."""
    global _terminal
    sys.stdin = _terminal = _Terminal(stdin, report)
    # Ray names its own debugger in the environment of every process that has started it.
    if os.environ.get("PYTHONBREAKPOINT", "").partition(".")[0] in ("", "pdb", "ray"):
        sys.breakpointhook = _stop_in_pdb


def refuse(why: str) -> None:
    """Makes `breakpoint()` fail the call with an error that ends in `why`."""

    def fail(*_: object, **__: object) -> None:
        raise RuntimeError(f"breakpoint() cannot stop {why}")

    if os.environ.get("PYTHONBREAKPOINT") != "0":
        sys.breakpointhook = fail


def write_lines_at_once() -> None:
    """Makes standard output and error pass on each line in UTF-8, although they are pipes."""
    sys.stdout, sys.stderr = (
        open(descriptor, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
        for descriptor in (1, 2)
    )


def clock() -> float:
    """A monotonic time that leaves out the time at breakpoints."""
    return _terminal.clock() if _terminal else time.monotonic()


@contextlib.contextmanager
def one_call() -> Iterator[None]:
    """Encloses a call of the user's function. It begins once no other call has the terminal."""
    if not _terminal:
        yield
        return
    _terminal.wait_until_free()
    _current_call.set(call := object())
    try:
        yield
    finally:
        _terminal.give_back(call)


def _stop_in_pdb(*_: object, **__: object) -> None:
    import pdb

    assert _terminal
    terminal: _Terminal = _terminal

    class Pdb(pdb.Pdb):
        def do_quit(self, arg: str) -> Any:
            terminal.quit()

        do_q = do_exit = do_EOF = do_quit

    if _current_call.get() is None:
        raise RuntimeError("breakpoint() can stop only in an extractor, a handler or an errback")
    terminal.take()
    Pdb(stdin=sys.stdin, stdout=sys.stderr, nosigint=True).set_trace(sys._getframe(1))
