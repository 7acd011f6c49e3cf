"""Reads archived responses again, to extract other items, the main content or the structured data."""

import contextlib
import itertools
import json
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import NamedTuple

from fastcrawl._fetcher.extract import Extraction, ExtractorOutput, ExtractorTimeout
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._jobs.archived import read_response
from fastcrawl._model.request import Kind
from fastcrawl._output.export import content, structured
from fastcrawl._settings import Settings
from fastcrawl._settings.options import cores
from fastcrawl._settings.selection import check_extraction_options
from fastcrawl._store.bodies.archive import body_store_of
from fastcrawl._store.bodies.body_store import ArchiveDamage
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.exports import ArchivedResponse, Row
from fastcrawl.errors import FastcrawlError, JobError

CONTENT_FIELDS = {"text": content.text, "markdown": content.markdown, "structured": structured.read}
_MAX_CHUNK_PAGES = 200
_MAX_CHUNK_BYTES = 2_000_000

Input = tuple[Row, ArchivedResponse | None]


class Output(NamedTuple):
    row: Row
    trace: str | None = None
    """The extractor's traceback. It is empty if the extractor passed, and None if it was not called."""
    damage: str | None = None
    """Why the archive could not give the page's body, if it should have."""


class Reextractor:
    def __init__(self, catalog: Catalog, settings: Settings, fields: Sequence[str]) -> None:
        """`settings` holds the options of extraction, and `fields` names the CONTENT_FIELDS to add."""
        check_extraction_options(settings.select, settings.each, settings.extract, settings.extract_on)
        if not catalog.captures.last_id() and catalog.exports.has_downloaded_bodies():
            raise JobError(
                f"the job in {catalog.folder} has kept no bodies to read; crawl again, without --no-bodies."
            )
        self._bodies = body_store_of(catalog)
        self._extraction = Extraction(settings) if settings.select or settings.extract else None
        self._fields = fields

    def process(self, row: Row, response: ArchivedResponse | None) -> Output:
        body = damage = None
        is_success = 200 <= (row["status"] or 0) < 300
        if is_success and response:
            try:
                body = Body(response.url, read_response(self._bodies, response, row["size"] or 0))
            except ArchiveDamage as error:
                damage, row["body"] = str(error), "none"
        elif is_success and row["size"] and row["body"] == "none":
            damage = "it has not been fetched again since the archive was repaired"
        return Output(row, self._fill(row, response, body), damage)

    def _fill(self, row: Row, response: ArchivedResponse | None, body: Body | None) -> str | None:
        """Adds the content and the items to the row, and gives the extractor's traceback."""
        for name in self._fields:
            row[name] = CONTENT_FIELDS[name](body) if body else None
        if not self._extraction:
            return None
        row["data"] = row["extract_error"] = None
        if (
            not body
            or not response
            or body.limit_error
            or (response.kind is Kind.ASSET and not body.document)
        ):
            return None
        if not self._extraction.applies_to(body.url):
            return None
        items, trace = self._extraction.select(body), None
        if self._extraction.has_function:
            output = _call_in_time(self._extraction, body, response.data)
            items, trace = items.plus(output.items), output.traceback or ""
            row["extract_error"] = output.error
        row["data"] = json.loads(items.to_json() or "null")
        return trace

    def process_on_all_cores(self, inputs: Iterable[Input]) -> Iterator[Output]:
        """Keeps the order, and bounds the work under way. It forks, so the process must have one thread."""
        global _inherited
        _inherited = self
        waiting: deque[Future[list[Output]]] = deque()
        pool = ProcessPoolExecutor(
            cores(), multiprocessing.get_context("fork"), _start_worker, (os.getpid(),)
        )
        try:
            for chunk in _chunks(inputs):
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


def _call_in_time(extraction: Extraction, body: Body, data: str | None) -> ExtractorOutput:
    """Only the main thread gets signals, so on any other thread the call has no time limit."""
    if threading.current_thread() is not threading.main_thread():
        return extraction.call(body, data)

    def interrupt(*_: object) -> None:
        raise ExtractorTimeout

    earlier_handler = signal.signal(signal.SIGALRM, interrupt)
    earlier_timer = signal.setitimer(signal.ITIMER_REAL, extraction.timeout)
    try:
        try:
            return extraction.call(body, data)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except ExtractorTimeout as timeout:
        return extraction.timed_out(traceback.extract_tb(timeout.__traceback__))
    finally:
        signal.signal(signal.SIGALRM, earlier_handler)
        signal.setitimer(signal.ITIMER_REAL, *earlier_timer)


_inherited: Reextractor
"""Forked workers find the Reextractor here, since a user's function may not be picklable."""


def _process_chunk(chunk: list[Input]) -> list[Output]:
    # The export itself may be going to standard output, so an extractor must not print there.
    with contextlib.redirect_stdout(sys.stderr):
        return list(itertools.starmap(_inherited.process, chunk))


def _start_worker(parent: int) -> None:
    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _chunks(inputs: Iterable[Input]) -> Iterator[list[Input]]:
    chunk: list[Input] = []
    size = 0
    for row, response in inputs:
        chunk.append((row, response))
        size += row["size"] or 0
        if len(chunk) == _MAX_CHUNK_PAGES or size >= _MAX_CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
