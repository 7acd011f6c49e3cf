"""The Store's side of the archive: it commits the captures that Fetchers have written or relayed.

Usually it only adds their rows and the new length of their segment. But a segment must hold nothing except
what is committed. So from the first capture that is refused, or is not in the form that it should have, the
rest of that write is moved to the Store's own segment, and the Fetcher cuts it off.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fastcrawl._files import warc
from fastcrawl._model.capture import RELAYED, Capture, Place, SegmentWrite
from fastcrawl._store.bodies import records
from fastcrawl._store.bodies.archive import body_store_of, read_blocks, read_record
from fastcrawl._store.bodies.segment_writer import SegmentWriter
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.captures import CaptureRow, Original


class _Accepted(NamedTuple):
    id: int
    capture: Capture
    original: Original | None

    @property
    def has_right_form(self) -> bool:
        """Whether it is a revisit record of its original or, if it has none, a response record."""
        return self.capture.refers_to == (self.original and (self.original.url, self.original.date))


class CaptureCommitter:
    """Invariant: after `flush`, the segments hold all that the catalog's open transaction names."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._bodies = body_store_of(catalog)
        self._own = SegmentWriter(catalog)
        self._last_id = catalog.captures.last_id()
        self._writes: list[SegmentWrite] = []
        self._accepted: list[_Accepted] = []
        self._by_payload: dict[bytes, Original] = {}
        """The originals that were added or looked up since the last flush."""

    def take_write(self, write: SegmentWrite) -> bool:
        """Gives False if the write has been taken before. Its places may then hold other records by now."""
        is_new = self._catalog.segments.advance(write)
        if is_new:
            self._writes.append(write)
        return is_new

    def add(self, captures: Sequence[Capture | None]) -> list[int | None]:
        """Gives their ids. A payload that the archive already holds gets only a revisit record."""
        self._look_up([capture.payload_hash for capture in captures if capture and capture.payload_hash])
        return [self._add(capture) if capture else None for capture in captures]

    def add_redirect(self, capture: Capture) -> None:
        """For a capture that has no record. Its WARC id serves as its hash, so that a repeat is noticed."""
        self.add_once(capture._replace(payload_hash=capture.head.id.encode()))

    def add_once(self, capture: Capture) -> int:
        """For a capture whose hash is its identity. Gives its id, or that of the same one added before."""
        self._look_up([capture.payload_hash])
        known = self._by_payload.get(capture.payload_hash)
        return known.id if known else self._add(capture)

    def flush(self) -> None:
        places = self._keep_in_place()
        if others := [each for each in self._accepted if each.id not in places]:
            nbytes = sum(each.capture.end - each.capture.place.offset for each in others)
            self._own.begin(nbytes, others[0].capture.head.date)
            places |= {each.id: self._move(each) for each in others}
            self._own.sync()
            self._catalog.segments.set_length(self._own.segment, self._own.length)
        self._catalog.captures.insert([_row(each, places[each.id]) for each in self._accepted])
        self._writes, self._accepted, self._by_payload = [], [], {}

    def _look_up(self, payload_hashes: list[bytes]) -> None:
        self._by_payload.update(self._catalog.captures.originals(payload_hashes))

    def _add(self, capture: Capture) -> int:
        self._last_id += 1
        original = self._by_payload.get(capture.payload_hash)
        if capture.payload_hash and not original:
            self._by_payload[capture.payload_hash] = Original(
                self._last_id, capture.head.url, capture.head.date
            )
        self._accepted.append(_Accepted(self._last_id, capture, original))
        return self._last_id

    def _keep_in_place(self) -> dict[int, Place]:
        """Commits each write up to its first gap, and gives the places of those captures by their ids."""
        starting_at = {each.capture.place[:2]: each for each in self._accepted if each.has_right_form}
        places = {}
        for segment, _, start in self._writes:
            end = start
            while accepted := starting_at.get((segment, end)):
                places[accepted.id] = accepted.capture.place
                end = accepted.capture.end
            if end > start:
                self._catalog.segments.set_length(segment, end)
        return places

    def _move(self, accepted: _Accepted) -> Place:
        capture = accepted.capture
        place = self._own.append(self._response_blocks(accepted))
        request_offset = capture.place.offset + capture.place.length
        self._own.append(
            self._read(capture, Place(capture.place.segment, request_offset, capture.request_length))
        )
        return place

    def _response_blocks(self, accepted: _Accepted) -> Iterable[bytes]:
        _, capture, original = accepted
        if accepted.has_right_form:
            return self._read(capture, capture.place)
        if original:
            return warc.blocks(records.revisit(capture.head, capture.digest, (original.url, original.date)))
        # It was written as a revisit of a response that has been refused, or that has come after it.
        assert capture.payload_place
        _, payload = read_record(self._bodies, capture.payload_place)
        return warc.blocks(records.response(capture.head, capture.digest, payload))

    def _read(self, capture: Capture, place: Place) -> Iterable[bytes]:
        if place.segment == RELAYED:
            return [capture.records[place.offset : place.offset + place.length]]
        return read_blocks(self._bodies, place)


def _row(accepted: _Accepted, place: Place) -> CaptureRow:
    capture_id, capture, original = accepted
    head = capture.head
    return CaptureRow(
        capture_id,
        head.url,
        head.date,
        head.status,
        head.media_type,
        capture.digest,
        *place,
        original=original.id if original else None,
        payload_hash=None if original else capture.payload_hash or None,
        request_length=None if head.method == "GET" else capture.request_length,
        brought_by=capture.brought_by,
    )
