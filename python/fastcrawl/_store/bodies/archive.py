"""Reads the archive, and compares its segments with the lengths that the catalog has committed."""

from collections.abc import Iterator
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._files import partial, warc
from fastcrawl._model.capture import Place
from fastcrawl._model.http import Payload, Spooling
from fastcrawl._store.bodies.body_store import ArchiveDamage, BodyStore, FolderBodyStore
from fastcrawl._store.catalog import Catalog

_BLOCK_BYTES = 1 << 20


def body_store_of(catalog: Catalog) -> FolderBodyStore:
    return FolderBodyStore(catalog.folder, catalog.meta.get("archive_name", ""))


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
    return [
        ShortSegment(number, bodies.location(number), size, expected)
        for number, expected in sorted(catalog.segments.lengths().items())
        if ((size := bodies.size(number)) or 0) < expected
    ]


def cut_off_uncommitted(catalog: Catalog) -> None:
    """Removes all that was written and not committed. The ring must not be running."""
    bodies = body_store_of(catalog)
    existing = bodies.segments()
    if unknown := set(existing) - catalog.segments.lengths().keys():
        # Their numbers are never used again, since a Fetcher can outlive a killed run by a moment.
        with catalog.transaction():
            for number in unknown:
                catalog.segments.set_length(number, 0)
    lengths = catalog.segments.exact_lengths()
    for number in filter(lengths.__contains__, existing):
        if not lengths[number]:
            bodies.remove(number)
        elif (bodies.size(number) or 0) > lengths[number]:
            bodies.cut_back(number, lengths[number])


def remove_finished_downloads(catalog: Catalog) -> None:
    """The part of a body that has failed is kept, so that --retry-failed goes on with it."""
    for key in partial.keys_in(catalog.folder.path):
        if catalog.pages.has_failed(key) is False and catalog.recrawls.is_hinted(key) is None:
            partial.remove(catalog.folder.path, key)


def read_payload(bodies: BodyStore, place: Place) -> tuple[bytes, Payload]:
    """Like `read_record`, but a large payload goes to a temporary file."""
    buffer = _core.BodyBuffer(Spooling())
    try:
        head = warc.split_stream(read_blocks(bodies, place), buffer.write)
    except ValueError:
        raise _damage_at(bodies, place) from None
    return head, buffer.take()


def read_record(bodies: BodyStore, place: Place) -> tuple[bytes, bytes]:
    """The HTTP head and the payload of one record."""
    try:
        return warc.split(bodies.read(place))
    except ValueError:
        raise _damage_at(bodies, place) from None


def read_blocks(bodies: BodyStore, place: Place) -> Iterator[bytes]:
    """A record in pieces, as it is stored."""
    end = place.offset + place.length
    for offset in range(place.offset, end, _BLOCK_BYTES):
        length = min(_BLOCK_BYTES, end - offset)
        block = bodies.read(Place(place.segment, offset, length))
        if len(block) < length:
            raise _damage_at(bodies, place)
        yield block


def check_record(bodies: BodyStore, place: Place) -> None:
    """Raises ArchiveDamage unless the record is whole. It is not held in memory."""
    if not warc.is_intact(read_blocks(bodies, place)):
        raise _damage_at(bodies, place)


def _damage_at(bodies: BodyStore, place: Place) -> ArchiveDamage:
    return ArchiveDamage(f"{bodies.location(place.segment)} is damaged at byte {place.offset:,}")
