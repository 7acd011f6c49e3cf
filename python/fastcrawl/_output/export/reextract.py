"""Reads archived responses again, to extract other items, the main content or the structured data."""

import contextlib
import io
import itertools
import json
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from fastcrawl._fetcher.extract import Extraction
from fastcrawl._fetcher.http.compression import decompress
from fastcrawl._fetcher.http.head import read_head
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.request import Kind
from fastcrawl._output.export import content, structured
from fastcrawl._settings import Settings
from fastcrawl._settings.options import cores
from fastcrawl._settings.selection import check_extraction_options
from fastcrawl._store.bodies.archive import body_store_of, read_record
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.exports import ArchivedResponse, Row
from fastcrawl.errors import FastcrawlError, JobError

CONTENT_FIELDS = {"text": content.text, "markdown": content.markdown, "structured": structured.read}
_MAX_CHUNK_PAGES = 200
_MAX_CHUNK_BYTES = 2_000_000

Input = tuple[Row, ArchivedResponse | None]
Output = tuple[Row, str | None]
"""The new record and the extractor's traceback. That is empty if it passed, and None if it was not called."""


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
        body = self._read_body(response, row["size"]) if response and 200 <= row["status"] < 300 else None
        for name in self._fields:
            row[name] = CONTENT_FIELDS[name](body) if body else None
        if not self._extraction:
            return row, None
        row["data"] = row["extract_error"] = None
        if (
            not body
            or not response
            or body.limit_error
            or (response.kind is Kind.ASSET and not body.document)
        ):
            return row, None
        extracted = self._extraction.run(body, response.data)
        row["data"] = extracted.data and json.loads(extracted.data)
        row["extract_error"] = extracted.error
        return row, (extracted.traceback or "") if extracted.extractor_called else None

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

    def _read_body(self, response: ArchivedResponse, size: int | None) -> Body:
        head, payload = read_record(self._bodies, response.place)
        if response.payload_place:
            _, payload = read_record(self._bodies, response.payload_place)
        parsed = read_head(io.BufferedReader(io.BytesIO(head)), len(head))
        return Body(response.url, decompress(HttpResponse(parsed.status, parsed.headers, payload), size or 0))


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
