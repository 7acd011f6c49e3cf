"""Commits the captures that Fetchers have uploaded. It makes no request to the bucket.

An object cannot be changed, so each capture stays where it is, in the form that it has. Two Fetchers that
upload one payload at the same moment therefore both keep it. An object of which no capture is accepted is
never named by the catalog. One of which only some are is noted, and is rewritten once the ring has stopped.
"""

from collections import Counter

from fastcrawl._model.capture import Capture, Place
from fastcrawl._store.bodies.committer import CaptureCommitter, row_of
from fastcrawl._store.catalog.captures import CaptureRow


class BucketCommitter(CaptureCommitter):
    def _commit_segments(self) -> list[CaptureRow]:
        rows: list[CaptureRow] = []
        ids = {each.capture.place: each.id for each in self._accepted}
        accepted_bytes: Counter[tuple[int, tuple[int, int]]] = Counter()
        for id, capture, original in self._accepted:
            place = capture.place
            assert capture.upload
            accepted_bytes[place.segment, capture.upload] += place.length + capture.request_length
            if not capture.refers_to:
                rows.append(row_of(id, capture, place, None, None if original else capture.payload_hash))
            elif payload_place := capture.payload_place:
                if payload_place not in ids:
                    rows.append(self._stand_in(capture, capture.refers_to, payload_place))
                    ids[payload_place] = rows[-1].id
                rows.append(row_of(id, capture, place, ids[payload_place], None))
            else:
                # The Store has named this original itself, and none is deleted while the ring runs.
                assert original
                rows.append(row_of(id, capture, place, original.id, None))
        for (segment, (start, size)), nbytes in accepted_bytes.items():
            self._catalog.segments.set_length(segment, size)
            if nbytes < size - start:
                self._catalog.segments.note_partly_committed(segment)
        return rows

    def _stand_in(self, revisit: Capture, refers_to: tuple[str, str], place: Place) -> CaptureRow:
        """A row for a refused response that holds the payload of a revisit, until the object is rewritten."""
        self._last_id += 1
        self._catalog.segments.note_partly_committed(place.segment, stand_in=self._last_id)
        head = revisit.head
        url, date = refers_to
        return CaptureRow(
            self._last_id, url, date, head.status, head.media_type, revisit.digest, *place, None, None
        )
