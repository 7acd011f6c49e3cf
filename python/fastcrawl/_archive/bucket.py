"""The archive in a bucket: Fetchers upload each segment as one object, and the Store commits only rows.

An object cannot be changed, so each capture stays where it is, in the form that it has. Two Fetchers that
upload one payload at the same moment therefore both keep it. An object of which no capture is accepted is
never named by the catalog. One of which only some are is noted, and is rewritten once the ring has stopped.
"""

import functools
import secrets
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import IO

from fastcrawl import _core
from fastcrawl._archive.archive import Archive, ArchiveDamage
from fastcrawl._archive.rewriting import Rewriter
from fastcrawl._bucket import Bucket, NoSuchObject
from fastcrawl._catalog import Catalog
from fastcrawl._model.capture import ArchiveLabel, Place, SegmentWrite

MAX_BYTES_IN_MEMORY = 16 << 20
"""A larger segment waits for its upload in a temporary file."""
READ_AHEAD_BYTES = 1 << 20
SEGMENTS_CACHED = 16
_UPLOADER = "fastcrawl-uploader"


class BucketArchive(Archive):
    is_remote = True
    _digits = 19

    def __init__(self, url: str, label: ArchiveLabel, variables: Mapping[str, str] | None = None) -> None:
        """Each job has a folder of its own below `url`, so that it lists and deletes only its own objects."""
        super().__init__(label)
        self._bucket = Bucket(f"{url}/{label.name}", variables)
        self._unsynced: dict[int, IO[bytes]] = {}
        self._last_reads: dict[int, tuple[int, bytes]] = {}
        """The offset and the bytes of the last read from each of the latest segments."""
        self._cached_size = functools.lru_cache(SEGMENTS_CACHED)(self._ask_for_size)

    def check(self) -> None:
        """Raises UsageError unless the keys allow all that a crawl does."""
        self._bucket.check(reads=True)

    def location(self, segment: int) -> str:
        return self._bucket.location(self.name(segment))

    def sizes(self) -> Iterator[tuple[int, int]]:
        for name, size in self._bucket.sizes():
            if (segment := self._number_in(name)) is not None:
                yield segment, size

    def is_own(self, segment: int) -> bool:
        """Reads the object's metadata, which says which copy of the job folder has uploaded it."""
        try:
            uploader = self._bucket.attributes(self.name(segment)).get(_UPLOADER)
        except NoSuchObject:
            return False
        return bool(uploader) and uploader == self.label.uploader

    def create(self, at_least: int = 0) -> int:
        """Starts a segment with a random number, since Fetchers share no counter."""
        segment = secrets.randbits(63)
        self._unsynced[segment] = tempfile.SpooledTemporaryFile(MAX_BYTES_IN_MEMORY)  # noqa: SIM115
        return segment

    def write(self, segment: int, data: bytes) -> None:
        self._unsynced[segment].seek(0, 2)
        self._unsynced[segment].write(data)

    def sync(self, segment: int) -> None:
        """Uploads the segment. After a BucketError it can be called again."""
        self._put(segment, self._unsynced[segment])
        self._unsynced.pop(segment).close()

    def read(self, place: Place) -> bytes:
        """Reads a place. A second read of a segment reads ahead, as a request costs more than its bytes."""
        segment, offset, length = place
        start, data = self._last_reads.pop(segment, (0, b""))
        if not start <= offset <= start + len(data) - length:
            wanted = max(length, READ_AHEAD_BYTES) if data else length
            try:
                start, data = offset, self._bucket.read(self.name(segment), offset, wanted)
            except NoSuchObject:
                raise ArchiveDamage(f"{self.location(segment)} is missing") from None
        if len(data) <= READ_AHEAD_BYTES:
            self._last_reads[segment] = start, data
        if len(self._last_reads) > SEGMENTS_CACHED:
            del self._last_reads[next(iter(self._last_reads))]
        return data[offset - start : offset - start + length]

    def size(self, segment: int) -> int | None:
        return self._cached_size(segment)

    def cut_back(self, segment: int, length: int) -> None:
        """Replaces the object by its first part. Only a repair needs this."""
        with tempfile.SpooledTemporaryFile(MAX_BYTES_IN_MEMORY) as part:
            for offset in range(0, length, READ_AHEAD_BYTES):
                part.write(self.read(Place(segment, offset, min(READ_AHEAD_BYTES, length - offset))))
            self._put(segment, part)
        self._forget(segment)

    def remove(self, segment: int) -> None:
        self._bucket.delete(self.name(segment))
        self._forget(segment)

    def commit(
        self, catalog: Catalog, accepted: _core.AcceptedCaptures, writes: Sequence[SegmentWrite]
    ) -> None:
        uploads, stand_ins = accepted.keep_uploaded()
        for segment, size, is_whole in uploads:
            catalog.segments.set_length(segment, size)
            if not is_whole:
                catalog.segments.note_partly_committed(segment)
        for segment, stand_in in stand_ins:
            catalog.segments.note_partly_committed(segment, stand_in)

    def tidy(self, catalog: Catalog) -> list[str]:
        self._rewrite_partly_committed(catalog)
        return super().tidy(catalog)

    def _rewrite_partly_committed(self, catalog: Catalog) -> None:
        """Copies each object that holds a refused capture without it, since an object cannot be cut."""
        segments, stand_ins = catalog.segments.partly_committed()
        # One that is missing or cut short is left for a repair.
        whole = {each for each in segments if self.size(each) == catalog.segments.exact_length(each)}
        if not whole:
            return
        inherited = [each for each in whole if not self.is_own(each)]
        dropped = [row.id for row in map(catalog.captures.get, stand_ins) if row and row.segment in whole]
        catalog.rewrites.begin()
        with catalog.transaction():
            catalog.rewrites.drop_captures(dropped)
            catalog.rewrites.add_segments(whole)
            Rewriter(catalog).rewrite()
            catalog.segments.forget_partly_committed()
            catalog.segments.keep_superseded(inherited)

    def _put(self, segment: int, content: IO[bytes]) -> None:
        attributes = {"Content-Type": "application/gzip", _UPLOADER: self.label.uploader}
        self._bucket.put(self.name(segment), content, attributes)

    def _forget(self, segment: int) -> None:
        self._last_reads.pop(segment, None)
        self._cached_size.cache_clear()

    def _ask_for_size(self, segment: int) -> int | None:
        try:
            return self._bucket.info(self.name(segment)).size
        except NoSuchObject:
            return None
