"""Appends records to segments that no other process writes to. The Store and each Fetcher have one writer."""

import json
import math
from collections.abc import Iterable, Mapping

from fastcrawl import _core
from fastcrawl._archive.archive import Archive, inflate, split_record
from fastcrawl._model.capture import Place
from fastcrawl._model.http import Payload

MAX_SEGMENT_BYTES = 1_000_000_000
"""One group of records always goes into one segment, so only a larger group makes a larger file."""
_BUFFER_BYTES = 1 << 20
_PRIVATE_SETTINGS = ("archive", "ca_bundle", "extract", "browser", "proxy", "proxies", "redis")
"""An archive may be published, and these name files and hosts of the user's own."""


class SegmentWriter:
    """A group of records is written by one `begin`, any number of `write` calls and one `sync`."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._is_open = False
        self._buffer = bytearray()
        self.next_segment = archive.label.next_segment
        """A number above that of every committed segment, as far as the caller knows."""
        self.segment = 0
        self.length = 0
        """It includes what is still in the buffer."""

    def begin(self, nbytes: int, date: str) -> int:
        """Makes sure of a segment that has room, and returns the length that it has had so far."""
        archive = self._archive
        has_room = not self.length or self.length + nbytes <= MAX_SEGMENT_BYTES
        # A file that was moved away or changed is not continued.
        if not (self._is_open and has_room and archive.size(self.segment) == self.length):
            self.segment = archive.create(self.next_segment)
            self.next_segment, self.length = self.segment + 1, 0
            self._is_open = not archive.is_remote
        earlier_length = self.length
        if not earlier_length:
            self.write(_warcinfo(archive.name(self.segment), date, archive.label.settings))
        return earlier_length

    def write(self, block: bytes) -> None:
        self.length += len(block)
        if len(self._buffer) + len(block) < _BUFFER_BYTES:
            self._buffer += block
        else:
            self._flush()
            self._archive.write(self.segment, block)

    def append(self, blocks: Iterable[bytes]) -> Place:
        """Appends a record as it is."""
        start = self.length
        for block in blocks:
            self.write(block)
        return Place(self.segment, start, self.length - start)

    def append_as(
        self,
        blocks: Iterable[bytes],
        refers_to: tuple[str, str] | None = None,
        payload: Payload | None = None,
    ) -> Place:
        """Appends a record in the other form: as a revisit of a URL and date, or with its payload."""
        start = self.length
        header, head, _ = split_record(next(inflate(blocks)))
        _core.rewrite_record(header.decode(), head, refers_to, payload, self.write)
        return Place(self.segment, start, self.length - start)

    def sync(self) -> None:
        self._flush()
        self._archive.sync(self.segment)

    def cut_back(self, length: int) -> None:
        if length < self.length == self._archive.size(self.segment):
            self._archive.cut_back(self.segment, length)
            self.length = length

    def leave_segment(self) -> None:
        """Ends the present segment, so that the next group begins a new one."""
        self._is_open = False

    def _flush(self) -> None:
        if self._buffer:
            self._archive.write(self.segment, bytes(self._buffer))
            self._buffer.clear()


def _warcinfo(file_name: str, date: str, settings: Mapping[str, object]) -> bytes:
    """Returns a segment's first record. `settings` are those that the job has saved, which hold no secret."""
    # JSON has no infinity.
    shown = {
        name: "inf" if value == math.inf else value
        for name, value in settings.items()
        if name not in _PRIVATE_SETTINGS
    }
    about = {
        "software": f"fastcrawl/{_core.VERSION}",
        "format": "WARC File Format 1.1",
        "robots": "ignore" if settings.get("ignore_robots") else "obey",
        "fastcrawl-settings": json.dumps(shown),
    }
    block = "".join(f"{name}: {value}\r\n" for name, value in about.items()).encode()
    fields = [("Type", "warcinfo"), ("Record-ID", _core.warc_id()), ("Date", date), ("Filename", file_name)]
    return _core.warc_record(fields, "application/warc-fields", block)
