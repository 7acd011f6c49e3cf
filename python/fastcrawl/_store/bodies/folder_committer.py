"""Commits the captures that Fetchers have written to the job folder, or have relayed.

Usually it only adds their rows and the new length of their segment. But a segment must hold nothing except
what is committed. So from the first capture that is refused, or is not in the form that it should have, the
rest of that write is moved to the Store's own segment, and the Fetcher cuts it off.
"""

from collections.abc import Iterable

from fastcrawl._files import warc
from fastcrawl._model.capture import RELAYED, Capture, Place
from fastcrawl._store.bodies import records
from fastcrawl._store.bodies.archive import body_store_of, label_of, read_blocks, read_record
from fastcrawl._store.bodies.committer import Accepted, CaptureCommitter, row_of
from fastcrawl._store.bodies.segment_writer import SegmentWriter
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.captures import CaptureRow


class FolderCommitter(CaptureCommitter):
    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        self._bodies = body_store_of(catalog)
        self._own = SegmentWriter(self._bodies, label_of(catalog))

    def _commit_segments(self) -> list[CaptureRow]:
        places = self._keep_in_place()
        if others := [each for each in self._accepted if each.id not in places]:
            nbytes = sum(each.capture.end - each.capture.place.offset for each in others)
            self._own.begin(nbytes, others[0].capture.head.date)
            places |= {each.id: self._move(each) for each in others}
            self._own.sync()
            self._catalog.segments.set_length(self._own.segment, self._own.length)
        return [
            row_of(id, capture, places[id], original.id, None)
            if original
            else row_of(id, capture, places[id], None, capture.payload_hash)
            for id, capture, original in self._accepted
        ]

    def _keep_in_place(self) -> dict[int, Place]:
        """Commits each write up to its first gap, and gives the places of those captures by their ids."""
        starting_at = {each.capture.place[:2]: each for each in self._accepted if _has_right_form(each)}
        places = {}
        for segment, _, start in self._writes:
            end = start
            while accepted := starting_at.get((segment, end)):
                places[accepted.id] = accepted.capture.place
                end = accepted.capture.end
            if end > start:
                self._catalog.segments.set_length(segment, end)
        return places

    def _move(self, accepted: Accepted) -> Place:
        capture = accepted.capture
        place = self._own.append(self._response_blocks(accepted))
        request_offset = capture.place.offset + capture.place.length
        self._own.append(
            self._read(capture, Place(capture.place.segment, request_offset, capture.request_length))
        )
        return place

    def _response_blocks(self, accepted: Accepted) -> Iterable[bytes]:
        _, capture, original = accepted
        if _has_right_form(accepted):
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


def _has_right_form(accepted: Accepted) -> bool:
    """Whether it is a revisit record of its original or, if it has none, a response record."""
    _, capture, original = accepted
    return capture.refers_to == (original and (original.url, original.date))
