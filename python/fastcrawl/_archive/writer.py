"""The CaptureWriter: a Fetcher's side of the archive, which turns the exchanges of a batch into captures.

Before each write it asks the Store which payloads the archive has. The answer also says how much of the last
write the Store has kept, and the rest is cut off. A write without an answer is just as safe: the Store then
has more to copy.
"""

import dataclasses
import itertools
import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence

from fastcrawl import _core
from fastcrawl._archive.archive import Archive
from fastcrawl._archive.segment_writer import SegmentWriter
from fastcrawl._bucket import BucketError
from fastcrawl._core import Capture, Exchange
from fastcrawl._model.capture import KnownPayloads, PayloadQuery, SegmentWrite
from fastcrawl._model.result import Report, Result, ResultBatch, Results, Retry

RETRY_DELAY = 1.0
SLOW_UPLOAD = 30.0
_BYTES_BESIDE_PAYLOAD = 2000
"""About how much a capture takes for its headers and its request."""

Originals = dict[bytes, tuple[str, str]]
Write = Callable[[list[Exchange], Originals], list[Capture]]


class CaptureWriter:
    """One thread calls `query` and `write`. Any other may use the rest."""

    def __init__(self, fetcher: str, archive: Archive | None) -> None:
        """`archive` is None on a node that cannot reach it. All records are then relayed to the Store."""
        self._fetcher = fetcher
        self._segments = archive and SegmentWriter(archive)
        self._is_remote = bool(archive and archive.is_remote)
        self._serials = itertools.count(1)
        self._last_write: SegmentWrite | None = None
        self._halted = threading.Event()
        self._failure: str | None = None
        self._uploading_since = math.inf

    def problem(self, now: float) -> str | None:
        """Returns a message for the user while `write` waits for a bucket."""
        is_slow = self._is_remote and now - self._uploading_since > SLOW_UPLOAD
        cause = self._failure or (f"an upload has taken over {SLOW_UPLOAD:g} seconds." if is_slow else None)
        return cause and f"the crawl waits for its bucket: {cause}"

    def halt(self) -> None:
        """Makes `write` raise the error of a failed upload instead of trying again."""
        self._halted.set()

    def query(self, batch: ResultBatch) -> PayloadQuery | None:
        """Returns what to ask the Store before writing a batch, or None if the batch has no exchange."""
        exchanges = list(batch.lone_exchanges)
        for results in (batch.results, _results_in(batch.reports)):
            exchanges += results.exchanges() + _extras_of(results)
        if not exchanges:
            return None
        hashes = _core.payload_hashes(exchanges)
        return PayloadQuery(self._fetcher, next(self._serials), hashes, self._last_write)

    def write(self, batch: ResultBatch, answer: KnownPayloads | None = None) -> ResultBatch:
        """Returns the batch with captures in the place of its exchanges. Those that it wrote are durable."""
        if answer and self._segments:
            self._segments.next_segment = answer.next_segment
            if answer.committed_length is not None:
                self._segments.cut_back(answer.committed_length)
        originals = answer.originals if answer else {}
        earlier_write = self._last_write
        write: Write = self._append if self._segments else _core.relay_captures
        # Results that may never be recorded stay out of the segment, which then needs no copying.
        write_apart: Write = self._append if self._is_remote else _core.relay_captures
        usual, failed_revisits = batch.results, Results()
        if self._is_remote:
            usual, failed_revisits = _split_off_failed_revisits(batch.results)
        unchanged = answer.unchanged if answer else ()
        lone = [each for each in batch.lone_exchanges if each.identity not in unchanged]
        results, lone_captures = _captured(usual, lone, originals, write)
        results.extend(_captured(failed_revisits, [], originals, write_apart)[0])
        unconfirmed, _ = _captured(_results_in(batch.reports), [], originals, write_apart)
        return dataclasses.replace(
            batch,
            results=results,
            reports=_with_results(batch.reports, unconfirmed),
            lone_exchanges=[],
            lone_captures=lone_captures,
            written=None if self._last_write is earlier_write else self._last_write,
        )

    def _append(self, exchanges: list[Exchange], originals: Originals) -> list[Capture]:
        segments = self._segments
        assert segments
        nbytes = sum([len(each.payload) + _BYTES_BESIDE_PAYLOAD for each in exchanges])
        earlier_length = segments.begin(nbytes, exchanges[0].date)
        start = segments.length
        captures = _core.write_captures(
            exchanges, originals, (segments.segment, start), segments.write, may_be_moved=not self._is_remote
        )
        self._sync_when_possible(segments)
        if not self._is_remote:
            self._last_write = SegmentWrite(segments.segment, next(self._serials), earlier_length, start)
        return captures

    def _sync_when_possible(self, segments: SegmentWriter) -> None:
        """Waits for a bucket that fails. The Fetcher's outbox fills meanwhile, which stops its downloads."""
        self._uploading_since = time.monotonic()
        while True:
            try:
                segments.sync()
            except BucketError as error:
                self._failure = str(error)
                if self._halted.wait(RETRY_DELAY):
                    raise
            else:
                self._failure, self._uploading_since = None, math.inf
                return


def _captured(
    results: Results, lone: list[Exchange], originals: Originals, write: Write
) -> tuple[Results, list[Capture]]:
    """Writes all their exchanges together. Returns the results with captures, and those of the lone ones."""
    extras = {each.identity: each for each in _extras_of(results) if each.identity not in originals}
    exchanges = [*extras.values(), *lone, *results.exchanges()]
    captures = write(exchanges, originals) if exchanges else []
    first_own = len(extras) + len(lone)
    captured = results.take(range(len(results)))
    captured.set_captures(captures[first_own:])
    by_identity = dict(zip(extras, captures, strict=False))
    for index, result in captured.detailed().items():
        if result.extra_exchanges:
            captured[index] = _with_extra_captures(result, by_identity)
    return captured, captures[len(extras) : first_own]


def _extras_of(results: Results) -> list[Exchange]:
    return [exchange for result in results.detailed().values() for exchange in result.extra_exchanges]


def _with_extra_captures(result: Result, by_identity: Mapping[bytes, Capture]) -> Result:
    """Leaves out the exchanges that the archive already has."""
    captures = filter(None, (by_identity.get(each.identity) for each in result.extra_exchanges))
    return result._replace(extra_exchanges=(), extra_captures=tuple(captures))


def _split_off_failed_revisits(results: Results) -> tuple[Results, Results]:
    """Returns the other results, and the revisits that will probably leave their page's record as it was."""
    failed = set()
    for index, result in results.detailed().items():
        status = result.status or 0
        is_error = result.failed or (status >= 400 and status not in (404, 410))
        if is_error and result.request.validators is not None:
            failed.add(index)
    return results.take([index for index in range(len(results)) if index not in failed]), results.take(
        sorted(failed)
    )


def _results_in(reports: Sequence[Report]) -> Results:
    """Returns the results that retries hold."""
    return Results.of([each.result for each in reports if isinstance(each, Retry) and each.result])


def _with_results(reports: Sequence[Report], results: Results) -> list[Report]:
    """Puts back what `_results_in` took."""
    remaining = iter(results)
    return [
        each._replace(result=next(remaining)) if isinstance(each, Retry) and each.result else each
        for each in reports
    ]
