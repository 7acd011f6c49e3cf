"""Copies segments of the archive without some of their captures, within the caller's transaction.

The new segments count only once that is committed, and until then the old ones are untouched.
"""

import re
from collections.abc import Collection, Iterable

from fastcrawl._files import warc
from fastcrawl._model.capture import Place, ResponseHead
from fastcrawl._store.bodies import records
from fastcrawl._store.bodies.archive import body_store_of, label_of, read_blocks, read_payload
from fastcrawl._store.bodies.body_store import ArchiveDamage
from fastcrawl._store.bodies.segment_writer import SegmentWriter
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.captures import CaptureRow

_REFERER = re.compile(rb"(?i)\r\nreferer: ([^\r]*)")
_READ_BYTES = 16_384


class Rewriter:
    def __init__(self, catalog: Catalog, dropped: dict[int, CaptureRow], urls: Collection[str]) -> None:
        """`urls` are taken out of the Referer headers of the requests that stay."""
        self._catalog = catalog
        self._bodies = body_store_of(catalog)
        self._writer = SegmentWriter(self._bodies, label_of(catalog))
        self._dropped = dropped
        self._urls = urls
        self._heirs: dict[int, CaptureRow] = {}
        """For each dropped response that has revisits, the one that now holds its payload."""

    def rewrite(self, referring: Collection[int], also: Collection[int] = ()) -> None:
        """`referring` are the captures whose requests may name one of the URLs. `also` are more segments."""
        catalog = self._catalog
        segments = set(also) | {
            row.segment
            for row in catalog.captures.all()
            if row.id in self._dropped or row.original in self._dropped or row.id in referring
        }
        catalog.takedown.delete_captures(self._dropped)
        id_ranges = catalog.captures.id_ranges(segments)
        for segment in sorted(segments):
            if segment in id_ranges:
                rows = catalog.captures.in_segment(segment, *id_ranges[segment])
                self._writer.leave_segment()
                self._writer.begin(0, rows[0].date)
                for row in rows:
                    self._copy(row)
                self._writer.sync()
                catalog.segments.set_length(self._writer.segment, self._writer.length)
            catalog.segments.set_length(segment, 0)

    def _copy(self, row: CaptureRow) -> None:
        writer = self._writer
        original, payload_hash = row.original, row.payload_hash
        blocks: Iterable[bytes] = read_blocks(self._bodies, row.place)
        if row.original is not None and (lost := self._dropped.get(row.original)):
            heir = self._heirs.setdefault(lost.id, row)
            blocks = warc.blocks(self._without_original(row, lost, heir))
            original, payload_hash = (None, lost.payload_hash) if heir is row else (heir.id, None)
        place = writer.append(blocks)
        request = b"" if row.url.startswith("urn:") else self._request_after(row.place)
        writer.append([request])
        self._catalog.takedown.move_capture(row.id, place, len(request), original, payload_hash)

    def _without_original(self, row: CaptureRow, lost: CaptureRow, heir: CaptureRow) -> warc.Record:
        revisit = warc.parse(self._bodies.read(row.place))
        fields = dict(revisit.fields)
        head = ResponseHead(
            row.url, row.date, fields["Record-ID"], row.status, row.media_type, "Protocol" in fields,
            revisit.head, address=fields.get("IP-Address"),
        )  # fmt: skip
        if heir is row:
            return records.response(head, row.digest, read_payload(self._bodies, lost.place)[1])
        return records.revisit(head, row.digest, (heir.url, heir.date))

    def _request_after(self, response: Place) -> bytes:
        start = response.offset + response.length
        offsets = range(start, self._bodies.size(response.segment) or 0, _READ_BYTES)
        try:
            length = warc.first_length(
                self._bodies.read(Place(response.segment, offset, _READ_BYTES)) for offset in offsets
            )
        except ValueError:
            raise ArchiveDamage(
                f"{self._bodies.location(response.segment)} is damaged at byte {start:,}"
            ) from None
        member = self._bodies.read(Place(response.segment, start, length))
        record = warc.parse(member)
        if (match := _REFERER.search(record.head)) and match[1].decode(errors="replace") in self._urls:
            return warc.compressed([record._replace(head=record.head.replace(match[0], b"", 1))])[0]
        return member
