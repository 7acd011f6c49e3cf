"""The Archive: numbered, append-only segments, each of which is one WARC file in a folder or a bucket."""

import abc
import contextlib
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._files import partial
from fastcrawl._model.capture import ArchiveLabel, Place, SegmentWrite
from fastcrawl._model.http import Payload, Spooling
from fastcrawl.errors import JobError

_BLOCK_BYTES = 1 << 20


class ArchiveDamage(JobError):
    """A part of the archive is missing or damaged."""


class Archive(abc.ABC):
    """A Fetcher writes and syncs segments, the Store commits them, and a job is tidied between its runs."""

    is_remote = False
    """Whether a segment ends with its first `sync`, and the Store should neither read nor write any."""
    _digits: int

    def __init__(self, label: ArchiveLabel) -> None:
        self.label = label

    def name(self, segment: int) -> str:
        """Returns the segment's file name, as the WARC itself and a CDXJ index give it."""
        return f"{self.label.name}-{segment:0{self._digits}}.warc.gz"

    @abc.abstractmethod
    def location(self, segment: int) -> str:
        """Returns where the segment is, for messages."""

    @abc.abstractmethod
    def sizes(self) -> Iterator[tuple[int, int]]:
        """Yields the number and the size of each segment that exists, in the order of the numbers."""

    @abc.abstractmethod
    def size(self, segment: int) -> int | None:
        """Returns the segment's size, or None if it is missing."""

    @abc.abstractmethod
    def read(self, place: Place) -> bytes:
        """Returns the bytes at a place. Raises ArchiveDamage if the segment cannot be read."""

    @abc.abstractmethod
    def create(self, at_least: int = 0) -> int:
        """Makes an empty segment and returns its number, which no other segment has had or will have."""

    @abc.abstractmethod
    def write(self, segment: int, data: bytes) -> None:
        """Appends data to a segment. It is not durable until `sync` is called."""

    @abc.abstractmethod
    def sync(self, segment: int) -> None:
        """Makes a segment durable."""

    @abc.abstractmethod
    def commit(
        self, catalog: Catalog, accepted: _core.AcceptedCaptures, writes: Sequence[SegmentWrite]
    ) -> None:
        """Gives each accepted capture its lasting place, and notes the segments' lengths in the catalog."""

    @abc.abstractmethod
    def cut_back(self, segment: int, length: int) -> None:
        """Removes all that follows a point."""

    @abc.abstractmethod
    def remove(self, segment: int) -> None:
        """Deletes a segment."""

    def is_own(self, segment: int) -> bool:
        """Returns whether this job folder has written the segment, and not a copy of it."""
        return True

    def tidy(self, catalog: Catalog) -> list[str]:
        """Takes out all that this job folder has written and not committed. No ring may be running.

        Returns the locations of the segments that it has newly found to be another folder's. Those stay.
        """
        segments = catalog.segments
        foreign = []
        for number, size in self.sizes():
            if segments.length(number) is None:
                # Its number is never used again, since a Fetcher can outlive a killed run by a moment.
                with catalog.transaction():
                    if self.is_own(number):
                        segments.set_length(number, 0)
                    else:
                        segments.close_at(number, 0)
                        foreign.append(self.location(number))
            length = segments.exact_length(number)
            if length == 0:
                self.remove(number)
            elif length is not None and size > length:
                self.cut_back(number, length)
        return foreign

    def read_blocks(self, place: Place) -> Iterator[bytes]:
        """Yields a record in pieces, as it is stored."""
        end = place.offset + place.length
        with self.reporting_damage(place):
            for offset in range(place.offset, end, _BLOCK_BYTES):
                length = min(_BLOCK_BYTES, end - offset)
                if len(block := self.read(Place(place.segment, offset, length))) < length:
                    raise ValueError("the segment is cut short")
                yield block

    def read_record(self, place: Place) -> tuple[bytes, Payload]:
        """Returns the HTTP head and the payload of a record. A large payload goes to a temporary file."""
        payload = _core.BodyBuffer(Spooling())
        with self.reporting_damage(place):
            pieces = inflate(self.read_blocks(place))
            _, head, held = split_record(next(pieces, b""))
            for piece in pieces:
                held += piece
                # A record ends with two line breaks.
                payload.write(held[:-4])
                held = held[-4:]
        payload.write(held[:-4])
        return head, payload.take()

    def check_record(self, place: Place) -> None:
        """Raises ArchiveDamage unless the record is whole. It is not held in memory."""
        with self.reporting_damage(place):
            for _ in inflate(self.read_blocks(place)):
                pass

    @contextlib.contextmanager
    def reporting_damage(self, place: Place) -> Iterator[None]:
        try:
            yield
        except (ValueError, zlib.error):
            raise ArchiveDamage(
                f"{self.location(place.segment)} is damaged at byte {place.offset:,}"
            ) from None

    def _number_in(self, file_name: str) -> int | None:
        """Returns the number in a file's name, or None if the file is no segment of this archive."""
        match = re.fullmatch(rf"{re.escape(self.label.name)}-([0-9]{{5,19}})\.warc\.gz", file_name)
        return int(match[1]) if match else None


def inflate(member: Iterable[bytes]) -> Iterator[bytes]:
    """Yields the content of a record, which is a gzip member of its own, in pieces of bounded size."""
    inflater = zlib.decompressobj(wbits=31)
    for piece in member:
        while not inflater.eof and (plain := inflater.decompress(piece, _BLOCK_BYTES)):
            yield plain
            piece = inflater.unconsumed_tail
    if not inflater.eof:
        raise ValueError("the record is cut short")


def split_record(plain: bytes) -> tuple[bytes, bytes, bytes]:
    """Splits the start of any record but a warcinfo into its WARC header, its HTTP head and the rest."""
    start = plain.index(b"\r\n\r\n") + 4
    header = plain[:start]
    end = start if b"\r\nWARC-Type: resource\r\n" in header else plain.index(b"\r\n\r\n", start) + 4
    return header, plain[start:end], plain[end:]


def label_of(catalog: Catalog) -> ArchiveLabel:
    meta = catalog.meta
    name, settings = meta.get("archive_name", ""), meta.get("settings", {})
    return ArchiveLabel(name, settings, meta.get("uploader", ""), catalog.segments.next_number())


def bucket_of(catalog: Catalog) -> str | None:
    """Returns the job's --archive, or None if the archive is in the job folder."""
    url: str | None = catalog.meta.get("settings", {}).get("archive")
    return url


def archive_of(catalog: Catalog) -> Archive:
    """Opens the job's archive. Only the kind that it has is imported."""
    if url := bucket_of(catalog):
        from fastcrawl._archive.bucket import BucketArchive

        return BucketArchive(url, label_of(catalog))
    from fastcrawl._archive.folder import FolderArchive

    return FolderArchive(catalog.folder, label_of(catalog))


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
    """Returns the segments that hold less than was committed. Only their lengths are looked at."""
    archive = archive_of(catalog)
    short = []
    # A bucket can hold millions of segments, so its listing is read alongside the catalog's rows.
    listing = archive.sizes()
    listed, listed_size = -1, 0
    for number, expected in catalog.segments.in_order():
        while listed < number:
            listed, listed_size = next(listing, (sys.maxsize, 0))
        # A crawl that is running may have written more since the listing.
        is_whole = not expected or (listed == number and listed_size >= expected)
        if not is_whole and ((size := archive.size(number)) or 0) < expected:
            short.append(ShortSegment(number, archive.location(number), size, expected))
    return short


def short_files(catalog: Catalog) -> list[ShortSegment]:
    """Like `short_segments`, for a command that reads no body, and so must not need a bucket or its keys."""
    return [] if bucket_of(catalog) else short_segments(catalog)


def remove_finished_downloads(catalog: Catalog) -> None:
    """Deletes the partial bodies of recorded pages. That of a failure stays, for --retry-failed."""
    for key in partial.keys_in(catalog.folder.path):
        if catalog.pages.has_failed(key) is False and catalog.recrawls.is_hinted(key) is None:
            partial.remove(catalog.folder.path, key)


def foreign_objects(catalog: Catalog) -> Iterator[str]:
    """Yields the locations of all objects that no record names, and that tidying has left."""
    if bucket_of(catalog):
        archive = archive_of(catalog)
        yield from (
            archive.location(each) for each, _ in archive.sizes() if not catalog.segments.length(each)
        )
