"""A Fetcher's side of an archive in a bucket: it uploads the exchanges of each batch as one object."""

import dataclasses
import itertools
import math
import queue
import threading
import time
from collections.abc import Callable

from fastcrawl._bucket import BucketError
from fastcrawl._model import STORE, Outgoing
from fastcrawl._model.archive import Archive
from fastcrawl._model.capture import ArchiveLabel, Capture, Exchange, KnownPayloads, PayloadQuery
from fastcrawl._model.result import Result, ResultBatch
from fastcrawl._store.bodies import capturing
from fastcrawl._store.bodies.body_store import BodyStore
from fastcrawl._store.bodies.segment_writer import SegmentWriter

ANSWER_TIMEOUT = 10.0
"""Without the Store's answer, payloads are uploaded even if the archive has them."""
RETRY_DELAY = 1.0
SLOW_UPLOAD = 30.0


class BucketWriter(Archive):
    def __init__(
        self, fetcher: str, bodies: BodyStore, label: ArchiveLabel, send: Callable[[Outgoing], None]
    ) -> None:
        self._fetcher = fetcher
        self._segments = SegmentWriter(bodies, label)
        self._send = send
        self._serials = itertools.count()
        self._answers: queue.SimpleQueue[KnownPayloads | None] = queue.SimpleQueue()
        self._halted = threading.Event()
        self._failure: str | None = None
        self._uploading_since = math.inf

    def problem(self, now: float) -> str | None:
        is_slow = now - self._uploading_since > SLOW_UPLOAD
        cause = self._failure or (f"an upload has taken over {SLOW_UPLOAD:g} seconds." if is_slow else None)
        return cause and f"the crawl waits for its bucket: {cause}"

    def write(self, batch: ResultBatch) -> ResultBatch:
        """Results that are often refused get an object of their own, so the other needs no rewriting."""
        usual = [each for each in batch.results if not _is_failed_revisit(each)]
        results, redirect_captures = capturing.with_captures(
            usual, batch.redirect_exchanges, self._upload, self._find_originals
        )
        failed_revisits = list(filter(_is_failed_revisit, batch.results))
        doubtful, _ = capturing.with_captures(
            failed_revisits + capturing.results_in(batch.reports), (), self._upload, self._find_originals
        )
        return dataclasses.replace(
            batch,
            redirect_exchanges=[],
            redirect_captures=redirect_captures,
            results=results + doubtful[: len(failed_revisits)],
            reports=capturing.with_results(batch.reports, doubtful[len(failed_revisits) :]),
        )

    def on_answer(self, answer: KnownPayloads) -> None:
        self._answers.put(answer)

    def halt(self) -> None:
        self._halted.set()
        self._answers.put(None)

    def _find_originals(self, payload_hashes: list[bytes]) -> dict[bytes, tuple[str, str]]:
        if self._halted.is_set() or not any(payload_hashes):
            return {}
        query = PayloadQuery(self._fetcher, next(self._serials), payload_hashes)
        self._send([(STORE, query)])
        try:
            while answer := self._answers.get(timeout=ANSWER_TIMEOUT):
                if answer.serial == query.serial:
                    return answer.originals
        except queue.Empty:
            pass
        return {}

    def _upload(self, exchanges: list[Exchange]) -> list[Capture]:
        captures = capturing.append(self._segments, exchanges, self._find_originals, may_be_moved=False)
        self._sync_when_the_bucket_answers()
        upload = min(each.place.offset for each in captures), self._segments.length
        return [each._replace(upload=upload) for each in captures]

    def _sync_when_the_bucket_answers(self) -> None:
        """The Fetcher's outbox fills meanwhile, and then it starts no more downloads."""
        self._uploading_since = time.monotonic()
        while True:
            try:
                self._segments.sync()
            except BucketError as error:
                self._failure = str(error)
                if self._halted.wait(RETRY_DELAY):
                    raise
            else:
                self._failure, self._uploading_since = None, math.inf
                return


def _is_failed_revisit(result: Result) -> bool:
    """Such a result usually leaves the page's record as it was."""
    status = result.status or 0
    is_error = result.failed or (status >= 400 and status not in (404, 410))
    return is_error and result.request.validators is not None
