"""Lines on standard error, and the progress of an export."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from fastcrawl._output.display import words

T = TypeVar("T")


def say(text: str) -> None:
    # The terminal may have gone, and a job must be saved all the same.
    with contextlib.suppress(OSError):
        print(words.printable(text), file=sys.stderr, flush=True)


def with_progress(
    things: Iterable[T], noun: str, total: Callable[[], int] | None, *, redraws: bool
) -> Iterator[T]:
    """A short export shows nothing, and is not counted beforehand."""
    interval = 0.5 if redraws else 10.0
    due_at, of = time.monotonic() + interval, None
    try:
        for count, thing in enumerate(things):
            if time.monotonic() >= due_at:
                of = of or (f" of {total():,} " if total else " ")
                print(f"{count:,}{of}{noun}", end="\r" if redraws else "\n", file=sys.stderr, flush=True)
                due_at = time.monotonic() + interval
            yield thing
    finally:
        if of and redraws:
            print("\x1b[K", end="", file=sys.stderr, flush=True)
