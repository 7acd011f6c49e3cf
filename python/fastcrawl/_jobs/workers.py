"""Applies a function to many inputs on all cores, in order and with a bound on the work under way."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from fastcrawl._fetcher.extraction import debugging
from fastcrawl._settings.options import cores
from fastcrawl.errors import FastcrawlError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_MAX_THREADS = 4
_MAX_CHUNK_INPUTS = 200
_MAX_CHUNK_BYTES = 2_000_000

Input = TypeVar("Input")

_function: Callable[[Any], Any]
"""Forked workers find the function here, since it may hold a user's function that cannot be pickled."""

SizeOf = Callable[[Any], int]
"""Gives the bytes that an input stands for."""
Mapper = Callable[[Callable[[Any], Any], Iterable[Any], SizeOf], Iterator[Any]]
"""Maps inputs to outputs by a function, in order."""
ShowProgress = Callable[[Iterable[Any], str, Callable[[], int] | None], Iterator[Any]]
"""Passes items through and shows the progress. It takes the items, their name and a way to count them."""


def without_progress(items: Iterable[Input], noun: str, total: Callable[[], int] | None) -> Iterator[Input]:
    return iter(items)


def in_this_process(function: Callable[[Any], Any], inputs: Iterable[Any], size_of: SizeOf) -> Iterator[Any]:
    """The Mapper for a caller that may have threads or children of its own."""
    return map(function, inputs)


def on_threads(function: Callable[[Any], Any], inputs: Iterable[Any], size_of: SizeOf) -> Iterator[Any]:
    """The Mapper for a caller that may not fork, and a function that works mostly without the GIL."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(min(cores(), _MAX_THREADS)) as pool:
        yield from _in_order(pool, lambda chunk: list(map(function, chunk)), inputs, size_of)


def on_all_cores(function: Callable[[Any], Any], inputs: Iterable[Any], size_of: SizeOf) -> Iterator[Any]:
    """The Mapper that forks a worker for each core. The process must have one thread."""
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    global _function
    _function = function
    pool = ProcessPoolExecutor(cores(), multiprocessing.get_context("fork"), _start_worker, (os.getpid(),))
    try:
        yield from _in_order(pool, _process_chunk, inputs, size_of)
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


def _in_order(
    pool: "Executor", process: Callable[[Any], Any], inputs: Iterable[Any], size_of: SizeOf
) -> Iterator[Any]:
    waiting: deque[Future[list[Any]]] = deque()
    for chunk in in_chunks(inputs, size_of, _MAX_CHUNK_INPUTS, _MAX_CHUNK_BYTES):
        waiting.append(pool.submit(process, chunk))
        if len(waiting) > 2 * cores():
            yield from waiting.popleft().result()
    while waiting:
        yield from waiting.popleft().result()


def _process_chunk(chunk: list[Any]) -> list[Any]:
    # The export itself may be going to standard output, so an extractor must not print there.
    with contextlib.redirect_stdout(sys.stderr):
        return list(map(_function, chunk))


def _start_worker(parent: int) -> None:
    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    debugging.refuse("in the processes of an export; call Job(...).records(extract=...) from Python")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def in_chunks(
    inputs: Iterable[Input], size_of: SizeOf, max_count: int, max_size: int
) -> Iterator[list[Input]]:
    """Groups inputs into lists within both limits. An input that is too large comes alone."""
    chunk: list[Input] = []
    size = 0
    for each in inputs:
        size += (own_size := size_of(each))
        if chunk and (len(chunk) == max_count or size > max_size):
            yield chunk
            chunk, size = [], own_size
        chunk.append(each)
    if chunk:
        yield chunk
