"""Appends records to segments that no other process writes to. The Store and each Fetcher have one writer."""

from collections.abc import Iterable

from fastcrawl._files import warc
from fastcrawl._model.capture import ArchiveLabel, Place
from fastcrawl._store.bodies import records
from fastcrawl._store.bodies.body_store import BodyStore

MAX_SEGMENT_BYTES = 1_000_000_000
"""One group of records always goes into one segment, so only a larger group makes a larger file."""
_BUFFER_BYTES = 1 << 20


class SegmentWriter:
    """A group of records is written by one `begin`, any number of `append` calls and one `sync`."""

    def __init__(self, bodies: BodyStore, label: ArchiveLabel) -> None:
        self._bodies = bodies
        self._settings = label.settings
        self._is_open = False
        self._buffer: list[bytes] = []
        self._buffered_bytes = 0
        self.segment = 0
        self.length = 0
        """It includes what is still in the buffer."""

    def begin(self, nbytes: int, date: str) -> None:
        """Makes sure of a segment that has room."""
        has_room = not self.length or self.length + nbytes <= MAX_SEGMENT_BYTES
        if not (self._is_open and has_room and self._bodies.can_continue(self.segment, self.length)):
            self.segment = self._bodies.create()
            self.length = 0
            self._is_open = True
        if not self.length:
            self.append(warc.blocks(records.warcinfo(self._bodies.name(self.segment), date, self._settings)))

    def append(self, blocks: Iterable[bytes]) -> Place:
        start = self.length
        for block in blocks:
            self._buffer.append(block)
            self._buffered_bytes += len(block)
            self.length += len(block)
            if self._buffered_bytes >= _BUFFER_BYTES:
                self._write()
        return Place(self.segment, start, self.length - start)

    def sync(self) -> None:
        self._write()
        self._bodies.sync(self.segment)

    def cut_back(self, length: int) -> None:
        if length < self.length == self._bodies.size(self.segment):
            self._bodies.cut_back(self.segment, length)
            self.length = length

    def leave_segment(self) -> None:
        """The present segment is not changed again."""
        self._is_open = False

    def _write(self) -> None:
        self._bodies.append(self.segment, b"".join(self._buffer))
        self._buffer.clear()
        self._buffered_bytes = 0
