"""Reads stored responses again: for other items, for their main content, or for their structured data."""

import contextlib
import io
import itertools
import json
import multiprocessing
import os
import signal
import sqlite3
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
from fastcrawl._files.folder import Folder
from fastcrawl._model import ASSET
from fastcrawl._model.http import Reply
from fastcrawl._output.export import content, structured
from fastcrawl._output.export.stored import Response, Row
from fastcrawl._settings import Settings
from fastcrawl._settings.options import cores
from fastcrawl._settings.selection import check_together
from fastcrawl._store.bodies.archive import Files
from fastcrawl.errors import FastcrawlError, JobError
from fastcrawl.page import Body

FIELDS = {"text": content.text, "markdown": content.markdown, "structured": structured.read}
_CHUNK_PAGES, _CHUNK_BYTES = 200, 2_000_000

Work = tuple[Row, Response | None]


class Rework:
    def __init__(
        self, folder: Folder, db: sqlite3.Connection, settings: Settings, fields: Sequence[str]
    ) -> None:
        """`settings` holds the options of extraction, if that is to be done again."""
        check_together(settings.select, settings.each, settings.extract, settings.extract_on)
        has_bodies = db.execute("SELECT 1 FROM captures LIMIT 1").fetchone()
        if not has_bodies and db.execute("SELECT 1 FROM pages WHERE size LIMIT 1").fetchone():
            raise JobError(
                f"the job in {folder} has kept no bodies to read; crawl again, without --no-bodies."
            )
        self._files = Files(folder, db)
        self._extraction = Extraction(settings) if settings.select or settings.extract else None
        self._fields = fields

    def one(self, row: Row, response: Response | None) -> tuple[Row, str | None]:
        """The new record, and the extractor's traceback: empty if it passed, None if it was not called."""
        body = self._body(response, row["size"]) if response and 200 <= row["status"] < 300 else None
        for name in self._fields:
            row[name] = FIELDS[name](body) if body else None
        if not self._extraction:
            return row, None
        row["data"] = row["extract_error"] = None
        if not body or not response or body.excess or (response.kind == ASSET and not body.document):
            return row, None
        found = self._extraction.run(body, response.handed)
        row["data"], row["extract_error"] = found.data and json.loads(found.data), found.error
        return row, (found.traceback or "") if found.was_called else None

    def on_all_cores(self, work: Iterable[Work]) -> Iterator[tuple[Row, str | None]]:
        """In order, with a bounded amount under way. It forks, so it is for a process with one thread."""
        global _shared
        _shared, waiting = self, deque[Future[list[tuple[Row, str | None]]]]()
        pool = ProcessPoolExecutor(
            cores(), multiprocessing.get_context("fork"), _become_helper, (os.getpid(),)
        )
        try:
            for chunk in _chunks(work):
                waiting.append(pool.submit(_do, chunk))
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

    def _body(self, response: Response, size: int | None) -> Body:
        head, payload = self._files.read(response.place)
        if response.payload:
            payload = self._files.read(response.payload)[1]
        parsed = read_head(io.BufferedReader(io.BytesIO(head)), len(head))
        return Body(response.url, decompress(Reply(parsed.status, parsed.headers, payload), size or 0))


_shared: Rework


def _do(chunk: list[Work]) -> list[tuple[Row, str | None]]:
    # Standard output may be the export itself.
    with contextlib.redirect_stdout(sys.stderr):
        return list(itertools.starmap(_shared.one, chunk))


def _become_helper(parent: int) -> None:
    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


def _chunks(work: Iterable[Work]) -> Iterator[list[Work]]:
    chunk: list[Work] = []
    size = 0
    for each in work:
        chunk.append(each)
        size += each[0]["size"] or 0
        if len(chunk) == _CHUNK_PAGES or size >= _CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
