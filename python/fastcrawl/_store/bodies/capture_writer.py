"""A Fetcher's side of an archive in the job folder: it writes exchanges to a segment of its own.

Only one write is uncommitted at a time. The Store may keep just a first part of it, so the next write waits
for the Store's commit, and then begins by cutting the segment back to the committed length.
"""

import dataclasses
import itertools
import math
from functools import cached_property

from fastcrawl._files.folder import Folder
from fastcrawl._model.archive import Archive
from fastcrawl._model.capture import Capture, Exchange, SegmentWrite
from fastcrawl._model.result import ResultBatch
from fastcrawl._store.bodies import capturing
from fastcrawl._store.bodies.archive import body_store_of, label_of
from fastcrawl._store.bodies.segment_writer import SegmentWriter
from fastcrawl._store.catalog import Catalog

COMMIT_TIMEOUT = 10.0
"""A write that is not committed by then is left as it is, since its message may only be late."""


class CaptureWriter(Archive):
    def __init__(self, folder: Folder | None) -> None:
        """`folder` is None on a node that does not have the job folder. All records are then relayed."""
        self._folder = folder
        self._serials = itertools.count(1)
        self._uncommitted: SegmentWrite | None = None
        self._written_at = -math.inf

    def is_ready(self, now: float) -> bool:
        if self._uncommitted is None:
            return True
        self._written_at = min(self._written_at, now)
        if (length := self._catalog.segments.length_after(self._uncommitted)) is not None:
            self._segments.cut_back(length)
        elif now - self._written_at >= COMMIT_TIMEOUT:
            self._segments.leave_segment()
        else:
            return False
        self._uncommitted = None
        return True

    def write(self, batch: ResultBatch) -> ResultBatch:
        earlier = self._uncommitted
        write = self._append if self._folder else capturing.relayed
        results, redirect_captures = capturing.with_captures(
            batch.results, batch.redirect_exchanges, write, self._find_originals
        )
        # The result in a Retry may never be recorded, so it stays out of the segment.
        unconfirmed, _ = capturing.with_captures(
            capturing.results_in(batch.reports), (), capturing.relayed, self._find_originals
        )
        return dataclasses.replace(
            batch,
            redirect_exchanges=[],
            redirect_captures=redirect_captures,
            results=results,
            reports=capturing.with_results(batch.reports, unconfirmed),
            written=None if self._uncommitted is earlier else self._uncommitted,
        )

    def _find_originals(self, payload_hashes: list[bytes]) -> dict[bytes, tuple[str, str]]:
        return self._catalog.captures.urls_and_dates(payload_hashes) if self._folder else {}

    @cached_property
    def _catalog(self) -> Catalog:
        """It is only read."""
        assert self._folder
        return Catalog.open(self._folder)

    @cached_property
    def _segments(self) -> SegmentWriter:
        return SegmentWriter(body_store_of(self._catalog), label_of(self._catalog))

    def _append(self, exchanges: list[Exchange]) -> list[Capture]:
        captures = capturing.append(self._segments, exchanges, self._find_originals, may_be_moved=True)
        self._segments.sync()
        start = min(each.place.offset for each in captures)
        self._uncommitted = SegmentWrite(self._segments.segment, next(self._serials), start)
        self._written_at = math.inf
        return captures
