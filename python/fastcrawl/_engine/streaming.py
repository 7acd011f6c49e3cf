"""Runs a crawl on a thread, and reads its records from the job as they are committed."""

import json
import sys
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import Row
from fastcrawl._engine.engines import Hooks, launch_and_run
from fastcrawl._engine.signals import Signals
from fastcrawl._files.folder import Folder
from fastcrawl._settings.sources import GivenOptions
from fastcrawl.errors import JobError

if TYPE_CHECKING:
    from fastcrawl._engine.run import RunResult

POSITION_FILE = "stream.json"
VERSION = 1
SAVE_INTERVAL = 1.0


@dataclass
class Receipt:
    """Whether the reader has handled the latest record. It says so before it asks again or closes."""

    is_handled: bool = False


def records_of_run(
    given: GivenOptions, receipt: Receipt, wake: Callable[[], None], on_end: Callable[["RunResult"], None]
) -> Generator[Row | None, None, None]:
    """Runs a crawl, and yields its records. After None the caller waits in its own way for `wake`.

    The crawl never waits for the reader, and the records wait on disk. Closing the generator stops the crawl.
    """
    signals, is_open = Signals(), threading.Event()
    outcome: Future[RunResult] = Future()

    def on_open() -> None:
        is_open.set()
        wake()

    def crawl() -> None:
        try:
            outcome.set_result(launch_and_run(given, None, Hooks(on_open, wake), signals))
        except BaseException as error:
            outcome.set_exception(error)
        wake()

    thread = threading.Thread(target=crawl, name="fastcrawl-stream", daemon=True)
    thread.start()
    try:
        while not is_open.is_set() and not outcome.done():
            yield None
        if is_open.is_set():
            yield from _follow(Folder(given["job"]), outcome, receipt)
        on_end(outcome.result())
    finally:
        signals.request_stop()
        # When Python exits, the thread no longer runs, and the engine ends with this process.
        if not sys.is_finalizing():
            thread.join()


def _follow(
    folder: Folder, outcome: "Future[RunResult]", receipt: Receipt
) -> Generator[Row | None, None, None]:
    """Yields the job's records, from after the last one that the reader of an earlier stream has handled."""
    last_id, saved_at = _read_position(folder), time.monotonic()
    try:
        while True:
            has_ended = outcome.done()
            # The catalog is not held open, since the caller may come back on another thread.
            with Catalog.reading(folder) as catalog:
                records = catalog.exports.next_records(last_id)
            if has_ended and not records:
                return
            for page_id, row in records:
                if time.monotonic() - saved_at > SAVE_INTERVAL:
                    _save_position(folder, last_id)
                    saved_at = time.monotonic()
                receipt.is_handled = False
                try:
                    yield row
                finally:
                    if receipt.is_handled:
                        last_id = page_id
            if not records:
                yield None
    finally:
        if not sys.is_finalizing():
            _save_position(folder, last_id)


def _read_position(folder: Folder) -> int:
    try:
        position = json.loads(folder.read(POSITION_FILE) or '{"version": 1, "last_id": 0}')
        if position["version"] == VERSION:
            return int(position["last_id"])
        cause = "from a newer fastcrawl"
    except (ValueError, KeyError, TypeError):
        cause = "damaged"
    raise JobError(f"{folder.path / POSITION_FILE} is {cause}; remove it to stream all records again.")


def _save_position(folder: Folder, last_id: int) -> None:
    with folder.translating_errors():
        folder.write(f"{POSITION_FILE}.tmp", json.dumps({"version": VERSION, "last_id": last_id}).encode())
        folder.rename(f"{POSITION_FILE}.tmp", POSITION_FILE)
