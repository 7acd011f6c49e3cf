"""Copies segments of the archive without some of their captures, within the caller's transaction.

The new segments count only once that is committed, and until then the old ones are untouched.
"""

import itertools
import re
import zlib
from collections.abc import Callable

from fastcrawl import _core
from fastcrawl._archive.archive import archive_of, split_record
from fastcrawl._archive.segment_writer import SegmentWriter
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.captures import CaptureRow
from fastcrawl._model.capture import Place

_REFERER = re.compile(rb"(?i)\r\nreferer: ([^\r]*)")
_REQUEST_TYPE = "application/http; msgtype=request"
_READ_BYTES = 16_384


class Rewriter:
    def __init__(self, catalog: Catalog, is_removed: Callable[[str], bool] = lambda _: False) -> None:
        """`is_removed` says which URLs to take out of the Referer headers of the requests that stay."""
        self._catalog = catalog
        self._plan = catalog.rewrites
        self._archive = archive_of(catalog)
        self._writer = SegmentWriter(self._archive)
        self._is_removed = is_removed

    def rewrite(self) -> None:
        """Carries out the plan in `catalog.rewrites`."""
        segments, writer = self._catalog.segments, self._writer
        for _, rows in itertools.groupby(self._plan.delete_dropped(), lambda row: row.segment):
            first = next(rows)
            writer.leave_segment()
            writer.begin(0, first.date)
            for row in itertools.chain([first], rows):
                self._copy(row)
            writer.sync()
            segments.set_length(writer.segment, writer.length)
        for segment in self._plan.segments():
            segments.set_length(segment, 0)

    def _copy(self, row: CaptureRow) -> None:
        writer, original, payload_hash = self._writer, row.original, row.payload_hash
        blocks = self._archive.read_blocks(row.place)
        if row.original is None or not (lost := self._plan.dropped_capture(row.original)):
            place = writer.append(blocks)
        elif (heir_id := self._plan.heir_of(lost.id, row.id)) == row.id:
            place = writer.append_as(blocks, payload=self._archive.read_record(lost.place)[1])
            original, payload_hash = None, lost.payload_hash
        else:
            heir = self._catalog.captures.get(heir_id)
            assert heir
            place = writer.append_as(blocks, (heir.url, heir.date))
            original, payload_hash = heir_id, None
        request = b"" if row.url.startswith("urn:") else self.request_after(row.place)
        writer.write(request)
        self._plan.move_capture(row.id, place, len(request), original, payload_hash)

    def request_after(self, response: Place) -> bytes:
        """Returns the request record that follows a response, without a Referer that names a removed URL."""
        segment, start = response.segment, response.offset + response.length
        inflater, member, plain = zlib.decompressobj(wbits=31), bytearray(), bytearray()
        with self._archive.reporting_damage(Place(segment, start, 0)):
            for offset in range(start, self._archive.size(segment) or 0, _READ_BYTES):
                member += (piece := self._archive.read(Place(segment, offset, _READ_BYTES)))
                plain += inflater.decompress(piece)
                if inflater.eof:
                    break
            else:
                raise ValueError("the record is cut short")
            header, head, body = split_record(bytes(plain))
        if not (match := _REFERER.search(head)) or not self._is_removed(match[1].decode(errors="replace")):
            return bytes(member.removesuffix(inflater.unused_data))
        fields = re.findall(r"^WARC-(?!Block-Digest)(.*?): (.*)\r", header.decode(), re.MULTILINE)
        return _core.warc_record(fields, _REQUEST_TYPE, head.replace(match[0], b"", 1) + body[:-4])
