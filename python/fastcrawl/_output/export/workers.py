"""Applies a function to many inputs on all cores, in order and with a bound on the work under way."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, TypeVar

from fastcrawl._settings.options import cores
from fastcrawl.errors import FastcrawlError

_MAX_CHUNK_INPUTS = 200
_MAX_CHUNK_BYTES = 2_000_000

Input = TypeVar("Input")
Output = TypeVar("Output")

_function: Callable[[Any], Any]
"""Forked workers find the function here, since it may hold a user's function that cannot be pickled."""


class Mapper(Protocol):
    def __call__(
        self, function: Callable[[Input], Output], inputs: Iterable[Input], size_of: Callable[[Input], int]
    ) -> Iterator[Output]: ...


def in_this_process(
    function: Callable[[Input], Output], inputs: Iterable[Input], size_of: Callable[[Input], int]
) -> Iterator[Output]:
    """For a caller that may have threads or children of its own."""
    return map(function, inputs)


def on_all_cores(
    function: Callable[[Input], Output], inputs: Iterable[Input], size_of: Callable[[Input], int]
) -> Iterator[Output]:
    """It forks, so the process must have one thread. `size_of` gives the bytes that an input stands for."""
    import multiprocessing
    from concurrent.futures import Future
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    global _function
    _function = function
    waiting: deque[Future[list[Output]]] = deque()
    pool = ProcessPoolExecutor(cores(), multiprocessing.get_context("fork"), _start_worker, (os.getpid(),))
    try:
        for chunk in _chunks(inputs, size_of):
            waiting.append(pool.submit(_process_chunk, chunk))
            if len(waiting) > 2 * cores():
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    except BrokenProcessPool:
        raise FastcrawlError(
            "a process died while reading the pages, out of memory or in the extractor."
        ) from None
    except BaseException:
        for process in multiprocessing.active_children():
            process.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _process_chunk(chunk: list[Any]) -> list[Any]:
    # The export itself may be going to standard output, so an extractor must not print there.
    with contextlib.redirect_stdout(sys.stderr):
        return list(map(_function, chunk))


def _start_worker(parent: int) -> None:
    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _chunks(inputs: Iterable[Input], size_of: Callable[[Input], int]) -> Iterator[list[Input]]:
    chunk: list[Input] = []
    size = 0
    for each in inputs:
        chunk.append(each)
        size += size_of(each)
        if len(chunk) == _MAX_CHUNK_INPUTS or size >= _MAX_CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
