"""Appends captures to the archive and indexes them in the catalog, and reads them back.

The archive is synced before each commit, and the commit holds its length. On resuming, whatever lies
beyond that length is cut off.
"""

from collections.abc import Sequence
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._files import warc
from fastcrawl._model.result import Capture, Place
from fastcrawl._store.bodies.body_store import ArchiveDamage, BodyStore, FolderBodyStore
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.captures import CaptureRow

MAX_SEGMENT_BYTES = 1_000_000_000


def body_store_of(catalog: Catalog) -> FolderBodyStore:
    return FolderBodyStore(catalog.folder, catalog.meta.get("archive_name", ""))


def committed_end(catalog: Catalog) -> tuple[int, int]:
    """The last segment and its length, as of the last commit."""
    segment, length = catalog.meta.get("archive", (0, 0))
    return segment, length


class ShortSegment(NamedTuple):
    number: int
    location: str
    size: int | None
    """It is None if the segment is missing."""
    expected: int

    def __str__(self) -> str:
        if self.size is None:
            return f"{self.location} is missing"
        return f"{self.location} is cut short: it has {self.size:,} of {self.expected:,} bytes"


def short_segments(catalog: Catalog) -> list[ShortSegment]:
    """The segments that hold less than was committed. Only their lengths are looked at."""
    bodies = body_store_of(catalog)
    lengths = dict([committed_end(catalog)]) | catalog.captures.segment_lengths()
    return [
        ShortSegment(number, bodies.location(number), size, expected)
        for number, expected in sorted(lengths.items())
        if ((size := bodies.size(number)) or 0) < expected
    ]


def read_record(bodies: BodyStore, place: Place) -> tuple[bytes, bytes]:
    """The HTTP head and the payload of one record."""
    try:
        return warc.split(bodies.read(place))
    except ValueError:
        where = bodies.location(place.segment)
        raise ArchiveDamage(f"{where} is damaged at byte {place.offset:,}") from None


class ArchiveWriter:
    """Invariant: after `flush`, the segments and the catalog's open transaction agree."""

    def __init__(self, catalog: Catalog, bodies: BodyStore) -> None:
        self._catalog = catalog
        self._bodies = bodies
        self._segment, self._length = committed_end(catalog)
        """The length includes what is not yet written."""
        if not bodies.cut_back(self._segment, self._length):
            # The last segment has been moved away or cut, so a new one is begun.
            self._segment += 1
            self._length = 0
        self._unwritten: list[bytes] = []
        self._rows: list[CaptureRow] = []
        self._last_id = catalog.captures.last_id()
        self._by_payload: dict[bytes | None, CaptureRow] = {}
        """The captures that were added or looked up since the last flush."""

    def add(self, captures: Sequence[Capture | None]) -> list[int | None]:
        """Gives their ids. A payload that the archive already holds gets only a revisit record."""
        self._look_up([capture.payload_hash for capture in captures if capture and capture.payload_hash])
        return [self._add(capture) if capture else None for capture in captures]

    def add_redirect(self, capture: Capture) -> None:
        """For a capture that has no record. Its WARC id serves as its hash, so that a repeat is noticed."""
        capture = capture._replace(payload_hash=capture.id.encode())
        self._look_up([capture.payload_hash])
        if capture.payload_hash not in self._by_payload:
            self._add(capture)

    def flush(self) -> None:
        self._write()
        self._catalog.captures.insert(self._rows)
        self._rows = []
        self._by_payload = {}

    def _look_up(self, payload_hashes: list[bytes]) -> None:
        rows = self._catalog.captures.with_payloads(payload_hashes)
        self._by_payload.update((row.payload_hash, row) for row in rows)

    def _add(self, capture: Capture) -> int:
        original = self._by_payload.get(capture.payload_hash)
        record = _revisit_record(capture, original) if original else capture.response_record
        offset = self._append(record + capture.request_record, capture.date)
        self._last_id += 1
        row = CaptureRow(
            id=self._last_id,
            url=capture.url,
            date=capture.date,
            status=capture.status,
            media_type=capture.media_type,
            digest=capture.digest,
            segment=self._segment,
            offset=offset,
            length=len(record),
            original=original.id if original else None,
            payload_hash=None if original else capture.payload_hash or None,
        )
        self._rows.append(row)
        if row.payload_hash:
            self._by_payload[row.payload_hash] = row
        return row.id

    def _append(self, records: bytes, date: str) -> int:
        """Gives the offset at which the records will be in the present segment."""
        if self._length and self._length + len(records) > MAX_SEGMENT_BYTES:
            self._write()
            self._segment += 1
            self._length = 0
        if not self._length:
            info = _warcinfo_record(self._bodies.name(self._segment), date)
            self._unwritten.append(info)
            self._length = len(info)
        self._unwritten.append(records)
        self._length += len(records)
        return self._length - len(records)

    def _write(self) -> None:
        if self._unwritten:
            self._bodies.append(self._segment, b"".join(self._unwritten))
            self._bodies.sync(self._segment)
            self._unwritten = []
            self._catalog.meta.set("archive", (self._segment, self._length))
            self._catalog.captures.set_segment_length(self._segment, self._length)


def _revisit_record(capture: Capture, original: CaptureRow) -> bytes:
    fields = {
        "Target-URI": capture.url,
        "Payload-Digest": capture.digest,
        "Profile": warc.IDENTICAL_PAYLOAD,
        "Refers-To-Target-URI": original.url,
        "Refers-To-Date": original.date,
    }
    return warc.record("revisit", capture.id, capture.date, warc.RESPONSE, fields, capture.response_head)


def _warcinfo_record(file_name: str, date: str) -> bytes:
    about = f"software: fastcrawl/{_core.VERSION}\r\nformat: WARC File Format 1.1\r\n".encode()
    return warc.record(
        "warcinfo", warc.new_id(), date, "application/warc-fields", {"Filename": file_name}, about
    )
