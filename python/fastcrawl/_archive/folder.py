"""The archive in the job folder.

A commit usually only notes the new length of a Fetcher's segment. But a segment must hold nothing except what
is committed. So from the first capture that is refused, or is not in the form that it should have, the rest
of that write is copied to the Store's own segment, and the Fetcher cuts it off.
"""

from collections.abc import Iterable, Iterator, Sequence

from fastcrawl import _core
from fastcrawl._archive.archive import Archive, ArchiveDamage
from fastcrawl._archive.segment_writer import SegmentWriter
from fastcrawl._catalog import Catalog
from fastcrawl._core import Capture
from fastcrawl._files.folder import Folder
from fastcrawl._model.capture import ArchiveLabel, Place, SegmentWrite

SUBFOLDER = "warc"


class FolderArchive(Archive):
    _digits = 5

    def __init__(self, folder: Folder, label: ArchiveLabel) -> None:
        super().__init__(label)
        self._folder = folder
        self._has_new_file = False
        self._own = SegmentWriter(self)

    def location(self, segment: int) -> str:
        return str(self._folder.path / self._path(segment))

    def sizes(self) -> Iterator[tuple[int, int]]:
        numbers = (self._number_in(name) for name in self._folder.names(SUBFOLDER))
        for segment in sorted(number for number in numbers if number is not None):
            if (size := self.size(segment)) is not None:
                yield segment, size

    def create(self, at_least: int = 0) -> int:
        self._folder.make_folder(SUBFOLDER)
        self._has_new_file = True
        segment = at_least
        while True:
            try:
                self._folder.create(self._path(segment))
            except FileExistsError:
                segment += 1
            else:
                return segment

    def write(self, segment: int, data: bytes) -> None:
        self._folder.write(self._path(segment), data, append=True)

    def sync(self, segment: int) -> None:
        self._folder.sync(self._path(segment))
        if self._has_new_file:
            self._folder.sync(SUBFOLDER)
            self._folder.sync()
            self._has_new_file = False

    def read(self, place: Place) -> bytes:
        try:
            return self._folder.read_range(self._path(place.segment), place.offset, place.length)
        except OSError as error:
            raise ArchiveDamage(f"cannot read {self.location(place.segment)}: {error.strerror}") from None

    def size(self, segment: int) -> int | None:
        path = self._path(segment)
        return self._folder.size(path) if self._folder.exists(path) else None

    def cut_back(self, segment: int, length: int) -> None:
        self._folder.truncate(self._path(segment), length)
        self._folder.sync(self._path(segment))

    def remove(self, segment: int) -> None:
        self._folder.remove(self._path(segment))

    def commit(
        self, catalog: Catalog, accepted: _core.AcceptedCaptures, writes: Sequence[SegmentWrite]
    ) -> None:
        segments, own = catalog.segments, self._own
        for segment, _, earlier_length, start in writes:
            # A write that follows bytes which are not committed cannot stay where it is.
            if (
                earlier_length == segments.length(segment)
                and (end := accepted.keep_in_place(segment, start)) > start
            ):
                segments.set_length(segment, end)
        if unplaced := accepted.unplaced():
            own.next_segment = segments.next_number()
            nbytes = sum(capture.place[2] + capture.request_length for _, capture, _ in unplaced)
            own.begin(nbytes, unplaced[0][1].date)
            for index, capture, refers_to in unplaced:
                accepted.set_place(index, self._copy(capture, refers_to))
            own.sync()
            segments.set_length(own.segment, own.length)

    def _copy(self, capture: Capture, refers_to: tuple[str, str] | None) -> Place:
        """Copies a capture to the Store's own segment, as a revisit if it has an original to refer to."""
        own, (segment, offset, length) = self._own, capture.place
        blocks = self._blocks(capture, Place(segment, offset, length))
        if capture.refers_to == refers_to:
            place = own.append(blocks)
        elif refers_to:
            place = own.append_as(blocks, refers_to)
        else:
            # It was written as a revisit of a response that has been refused, or that has come after it.
            assert capture.payload_place
            place = own.append_as(blocks, payload=self.read_record(Place(*capture.payload_place))[1])
        own.append(self._blocks(capture, Place(segment, offset + length, capture.request_length)))
        return place

    def _blocks(self, capture: Capture, place: Place) -> Iterable[bytes]:
        if capture.records:
            return [capture.records[place.offset : place.offset + place.length]]
        return self.read_blocks(place)

    def _path(self, segment: int) -> str:
        return f"{SUBFOLDER}/{self.name(segment)}"
