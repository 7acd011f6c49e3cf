"""The CaptureCommitter: the Store's side of the archive, which gives captures their ids and their rows."""

from fastcrawl import _core
from fastcrawl._archive.archive import archive_of
from fastcrawl._archive.site_versions import SiteVersions
from fastcrawl._catalog import Catalog
from fastcrawl._core import Capture
from fastcrawl._model import site_captures
from fastcrawl._model.capture import KnownPayloads, PayloadQuery, SegmentWrite
from fastcrawl._model.result import Results

MAX_ABSENT_PAYLOADS = 100_000


class CaptureCommitter:
    """Invariant: after `flush`, the segments hold all that the catalog's open transaction names."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._archive = archive_of(catalog)
        self._writes: list[SegmentWrite] = []
        self._accepted = _core.AcceptedCaptures(catalog.captures.last_id())
        self._site_versions = SiteVersions(catalog)
        self._absent: set[bytes] = set()
        """The payloads that Fetchers have asked about and the archive lacks. They need no second look."""

    def answer(self, query: PayloadQuery) -> KnownPayloads:
        """Answers a Fetcher from what is committed, so no transaction may be open."""
        segments = self._catalog.segments
        originals = self._catalog.captures.originals(query.payload_hashes)
        if len(self._absent) > MAX_ABSENT_PAYLOADS:
            self._absent.clear()
        self._absent.update(query.payload_hashes)
        self._absent.difference_update(originals)
        of_sites = [each for each in query.payload_hashes if each.startswith(site_captures.MARKER)]
        versions = SiteVersions(self._catalog)
        return KnownPayloads(
            query.serial,
            {payload_hash: (url, date) for payload_hash, (_, url, date) in originals.items()},
            segments.length_after(query.last_write) if query.last_write else None,
            0 if self._archive.is_remote else segments.next_number(),
            frozenset(each for each in of_sites if not versions.add(each)),
        )

    def take_write(self, write: SegmentWrite) -> bool:
        """Notes a Fetcher's write. Returns False for an old one, whose places may have been used again."""
        is_new = self._catalog.segments.advance(write)
        if is_new:
            self._writes.append(write)
        return is_new

    def add(self, results: Results) -> list[int | None]:
        """Accepts the captures of some results. Returns the id of each, or None where a result has none."""
        self._look_up(results.payload_hashes())
        return self._accepted.add(results)

    def add_once(self, capture: Capture, brought_by: bytes | None = None) -> int:
        """Accepts a capture that has an identity. Returns its id, or that of the same one added before."""
        self._look_up([capture.payload_hash])
        return self._accepted.add_once(capture, brought_by)

    def add_lone(self, capture: Capture) -> None:
        """Accepts a capture that has no record, unless it only repeats what a site has said."""
        identity = capture.payload_hash
        if not identity.startswith(site_captures.MARKER) or self._site_versions.add(identity):
            self.add_once(capture)

    def flush(self) -> None:
        """Commits the segments' new lengths and the rows of the accepted captures."""
        self._archive.commit(self._catalog, self._accepted, self._writes)
        self._catalog.captures.insert(self._accepted)
        self._writes, self._accepted = [], _core.AcceptedCaptures(self._accepted.last_id)
        self._site_versions.clear()

    def _look_up(self, payload_hashes: list[bytes]) -> None:
        """Finds the originals of captures that are about to be accepted."""
        unsure = [each for each in payload_hashes if each not in self._absent]
        self._absent.difference_update(payload_hashes)
        self._accepted.note_originals(self._catalog.captures.originals(unsure))
