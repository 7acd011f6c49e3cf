"""The Store's side of the archive: it gives captures their ids, and finds the payloads that it has."""

import abc
from collections.abc import Sequence
from typing import NamedTuple

from fastcrawl._model.capture import Capture, Place, SegmentWrite
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.captures import CaptureRow, Original


class Accepted(NamedTuple):
    id: int
    capture: Capture
    original: Original | None
    """The earlier capture that has the same payload."""


class CaptureCommitter(abc.ABC):
    """Invariant: after `flush`, the segments hold all that the catalog's open transaction names."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._last_id = catalog.captures.last_id()
        self._writes: list[SegmentWrite] = []
        self._accepted: list[Accepted] = []
        self._by_payload: dict[bytes, Original] = {}
        """The originals that were added or looked up since the last flush."""

    def take_write(self, write: SegmentWrite) -> bool:
        """Gives False if the write has been taken before. Its places may then hold other records by now."""
        is_new = self._catalog.segments.advance(write)
        if is_new:
            self._writes.append(write)
        return is_new

    def add(self, captures: Sequence[Capture | None]) -> list[int | None]:
        """Gives their ids."""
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
        self._catalog.captures.insert(self._commit_segments())
        self._writes, self._accepted, self._by_payload = [], [], {}

    @abc.abstractmethod
    def _commit_segments(self) -> list[CaptureRow]:
        """Notes the new lengths of the segments, and gives the rows of the accepted captures."""

    def _look_up(self, payload_hashes: list[bytes]) -> None:
        self._by_payload.update(self._catalog.captures.originals(payload_hashes))

    def _add(self, capture: Capture) -> int:
        self._last_id += 1
        original = self._by_payload.get(capture.payload_hash)
        if capture.payload_hash and not original:
            self._by_payload[capture.payload_hash] = Original(
                self._last_id, capture.head.url, capture.head.date
            )
        self._accepted.append(Accepted(self._last_id, capture, original))
        return self._last_id


def row_of(
    capture_id: int, capture: Capture, place: Place, original: int | None, payload_hash: bytes | None
) -> CaptureRow:
    head = capture.head
    request_length = None if head.method == "GET" else capture.request_length
    return CaptureRow(
        capture_id, head.url, head.date, head.status, head.media_type, capture.digest, *place,
        original, payload_hash or None, request_length, capture.brought_by,
    )  # fmt: skip
