"""Prints messages, and the progress of an export, on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from fastcrawl._model.text import printable

T = TypeVar("T")


def print_message(text: str) -> None:
    # The terminal may have gone, and a job must be saved all the same.
    with contextlib.suppress(OSError):
        print(printable(text), file=sys.stderr, flush=True)


def print_warning(text: str) -> None:
    print_message(f"warning: {text}")


def with_progress(
    items: Iterable[T], noun: str, total: Callable[[], int] | None, *, redraws: bool
) -> Iterator[T]:
    """Yields the items and prints their count now and then. A short export never has to call `total`."""
    interval = 0.5 if redraws else 10.0
    due_at = time.monotonic() + interval
    suffix = None
    try:
        for count, item in enumerate(items):
            if time.monotonic() >= due_at:
                suffix = suffix or (f" of {total():,} {noun}" if total else f" {noun}")
                print(f"{count:,}{suffix}", end="\r" if redraws else "\n", file=sys.stderr, flush=True)
                due_at = time.monotonic() + interval
            yield item
    finally:
        if suffix and redraws:
            print("\x1b[K", end="", file=sys.stderr, flush=True)
