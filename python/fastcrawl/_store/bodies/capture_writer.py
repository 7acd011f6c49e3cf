"""A Fetcher's side of the archive: it writes exchanges to a segment of its own, for the Store to commit.

Only one write is uncommitted at a time. The Store may keep just a first part of it, so the next write waits
for the Store's commit, and then begins by cutting the segment back to the committed length.
"""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from functools import cached_property

from fastcrawl import _core
from fastcrawl._files import warc
from fastcrawl._files.folder import Folder
from fastcrawl._model.capture import RELAYED, Capture, Exchange, Place, SegmentWrite
from fastcrawl._model.result import Report, Result, ResultBatch, Retry
from fastcrawl._store.bodies import records
from fastcrawl._store.bodies.segment_writer import SegmentWriter
from fastcrawl._store.catalog import Catalog

COMMIT_TIMEOUT = 10.0
"""A write that is not committed by then is left as it is, since its message may only be late."""
_BYTES_BESIDE_PAYLOAD = 2000
"""About how much a capture takes for its headers and its request."""

_Digests = tuple[str, bytes]
"""A payload's WARC digest, and its hash as in `Capture.payload_hash`."""


class CaptureWriter:
    def __init__(self, folder: Folder | None) -> None:
        """`folder` is None on a node that does not have the job folder. All records are then relayed."""
        self._folder = folder
        self._serials = itertools.count(1)
        self._uncommitted: SegmentWrite | None = None
        self._written_at = -math.inf

    def is_ready(self, now: float) -> bool:
        """Whether `write` may be called."""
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
        """Gives the batch with captures in the place of its exchanges. They are durable when this returns."""
        renderings = [each.rendering for each in batch.results if each.rendering]
        extras = self._not_yet_archived([exchange for each in renderings for exchange in each.exchanges])
        exchanges = [
            *extras,
            *batch.redirect_exchanges,
            *filter(None, (each.exchange for each in batch.results)),
        ]
        captures = iter(self._append(exchanges) if self._folder and exchanges else _relayed(exchanges))
        by_identity = {each.payload_hash: each for each in itertools.islice(captures, len(extras))}
        redirect_captures = list(itertools.islice(captures, len(batch.redirect_exchanges)))
        results = [_with(each, next(captures)) if each.exchange else each for each in batch.results]
        return dataclasses.replace(
            batch,
            redirect_exchanges=[],
            redirect_captures=redirect_captures,
            results=[_with_extras(each, by_identity) for each in results] if renderings else results,
            reports=list(map(_relayed_report, batch.reports)),
            written=self._uncommitted if exchanges else None,
        )

    def _not_yet_archived(self, exchanges: list[Exchange]) -> list[Exchange]:
        distinct = {exchange.identity: exchange for exchange in exchanges}
        known = self._catalog.captures.urls_and_dates(list(distinct)) if self._folder and distinct else {}
        return [exchange for identity, exchange in distinct.items() if identity not in known]

    @cached_property
    def _catalog(self) -> Catalog:
        """It is only read."""
        assert self._folder
        return Catalog.open(self._folder)

    @cached_property
    def _segments(self) -> SegmentWriter:
        return SegmentWriter(self._catalog)

    def _append(self, exchanges: list[Exchange]) -> list[Capture]:
        digests = _digests(exchanges)
        refers_to = self._originals(exchanges, digests)
        groups = list(map(_records_of, exchanges, digests, refers_to))
        nbytes = sum(len(response.payload) + _BYTES_BESIDE_PAYLOAD for response, *_ in groups)
        self._segments.begin(nbytes, exchanges[0].head.date)
        written = SegmentWrite(self._segments.segment, next(self._serials), self._segments.length)
        places = self._append_groups(groups)
        self._segments.sync()
        self._uncommitted, self._written_at = written, math.inf
        captures = []
        payload_places: dict[bytes, Place] = {}
        for exchange, (digest, payload_hash), original, (place, request_length) in zip(
            exchanges, digests, refers_to, places, strict=True
        ):
            payload_place = payload_places.get(payload_hash) if original else None
            if not original:
                payload_places[payload_hash] = place
            captures.append(
                Capture(exchange.head, digest, payload_hash, place, request_length, original, payload_place)
            )
        return captures

    def _originals(self, exchanges: list[Exchange], digests: list[_Digests]) -> list[tuple[str, str] | None]:
        """For each exchange, the URL and the date of an earlier response that has the same payload."""
        known = self._catalog.captures.urls_and_dates([payload_hash for _, payload_hash in digests])
        originals = []
        for exchange, (_, payload_hash) in zip(exchanges, digests, strict=True):
            originals.append(known.get(payload_hash))
            # If the Store refuses an uncommitted original, it has to load that to rebuild the revisits.
            if payload_hash and isinstance(exchange.payload, bytes):
                known.setdefault(payload_hash, (exchange.head.url, exchange.head.date))
        return originals

    def _append_groups(self, groups: list[list[warc.Record]]) -> list[tuple[Place, int]]:
        """Gives the place of each response and the length of its request.

        Spooled payloads go first, because the Store must copy all that follows a capture that it refuses.
        """
        append = self._segments.append
        places = {}
        for index, (response, *request) in enumerate(groups):
            if not isinstance(response.payload, bytes):
                places[index] = append(warc.blocks(response)), append(warc.compressed(request)).length
        small = [index for index in range(len(groups)) if index not in places]
        members = warc.compressed([record for index in small for record in groups[index]])
        segment, offset, _ = append(members)
        lengths = map(len, members)
        for index in small:
            length, request_length = next(lengths), next(lengths) if len(groups[index]) > 1 else 0
            places[index] = Place(segment, offset, length), request_length
            offset += length + request_length
        return [places[index] for index in range(len(groups))]


def _digests(exchanges: Sequence[Exchange]) -> list[_Digests]:
    found = _core.warc_digests([exchange.payload for exchange in exchanges])
    return [
        (digest, exchange.identity or (payload_hash if exchange.may_be_revisit else b""))
        for exchange, (digest, payload_hash) in zip(exchanges, found, strict=True)
    ]


def _records_of(
    exchange: Exchange, digests: _Digests, refers_to: tuple[str, str] | None
) -> list[warc.Record]:
    if not exchange.head.lines:
        return [records.resource(exchange.head, digests[0], exchange.payload)]
    request = records.request(exchange.head, exchange.request)
    if refers_to:
        return [records.revisit(exchange.head, digests[0], refers_to), request]
    return [records.response(exchange.head, digests[0], exchange.payload, exchange.truncation), request]


def _relayed(exchanges: Sequence[Exchange]) -> list[Capture]:
    captures = []
    for exchange, digests in zip(exchanges, _digests(exchanges), strict=True):
        members = [b"".join(warc.blocks(each)) for each in _records_of(exchange, digests, None)]
        place, whole = Place(RELAYED, 0, len(members[0])), b"".join(members)
        captures.append(Capture(exchange.head, *digests, place, len(whole) - place.length, records=whole))
    return captures


def _relayed_report(report: Report) -> Report:
    """The result in a Retry may never be recorded, so it stays out of the segment."""
    if not isinstance(report, Retry) or not (result := report.result) or not result.exchange:
        return report
    own, *extras = _relayed([result.exchange, *(result.rendering.exchanges if result.rendering else ())])
    return report._replace(
        result=_with_extras(_with(result, own), {each.payload_hash: each for each in extras})
    )


def _with(result: Result, capture: Capture) -> Result:
    return result._replace(exchange=None, capture=capture)


def _with_extras(result: Result, by_identity: dict[bytes, Capture]) -> Result:
    if not (rendering := result.rendering):
        return result
    captures = filter(None, (by_identity.get(each.identity) for each in rendering.exchanges))
    return result._replace(rendering=rendering._replace(exchanges=(), captures=tuple(captures)))
