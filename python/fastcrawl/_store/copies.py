"""Finds the pages that are near-copies of an earlier one, and sets their `duplicate_of`."""

from collections.abc import Sequence
from functools import cached_property

from fastcrawl import _core
from fastcrawl._catalog import Catalog

FILE = "copies.index"
PAGES_BETWEEN_SYNCS = 200_000
"""After a kill, at most this many pages are indexed again."""


class CopyDetector:
    """Only originals are indexed, so a copy always names an original.

    The index is written after each commit. It can always be built again from the records.
    """

    def __init__(self, catalog: Catalog, filter_bytes: int = 0) -> None:
        self._filter_bytes = filter_bytes
        self._path = catalog.folder.path / FILE
        self._originals = catalog.originals
        self._last_page = catalog.originals.highest_page_id()
        self._is_open = False

    def add_new(self, pages: Sequence[tuple[int, bytes, str]]) -> None:
        """Judges records that have just been written, given by their ids, fingerprints and domains."""
        for page_id, fingerprint, domain in pages:
            if not self._index.add_unless_similar(fingerprint, page_id):
                self.mark_or_index(page_id, fingerprint, domain)
            self._last_page = max(self._last_page, page_id)

    def mark_or_index(self, page_id: int, fingerprint: bytes, domain: str) -> None:
        """Marks a record as a copy, or else adds it to the index."""
        candidates = self._index.candidates(fingerprint)
        self._last_page = max(self._last_page, page_id)
        # An entry of the index is stale if its page is no longer an original, or has changed since.
        stale = []
        for other_id in candidates:
            original = self._originals.get(other_id)
            if original is None:
                stale.append(other_id)
                continue
            other_url, other_fingerprint, other_domain = original
            if other_id < page_id and _core.is_copy(fingerprint, other_fingerprint, domain == other_domain):
                self._originals.set_duplicate_of(page_id, other_url)
                return
            if not _core.shares_key(fingerprint, other_fingerprint):
                stale.append(other_id)
        self._index.add(fingerprint, page_id, candidates, stale)

    def recheck_copies_of(self, url: str) -> None:
        """Checks again the copies of an original that has changed or gone."""
        for page_id, fingerprint, domain in self._originals.copies_of(url):
            self._originals.set_duplicate_of(page_id, None)
            self.mark_or_index(page_id, fingerprint, domain)

    def judge_changed(self, pages: Sequence[tuple[int, str, bytes | None]]) -> None:
        """Judges changed pages by id, URL and new fingerprint. Those that changed alike stay copies."""
        for page_id, _, fingerprint in pages:
            self._originals.set_fingerprint(page_id, fingerprint)
        for page_id, url, _ in sorted(pages):
            if original := self._originals.get(page_id):
                self.mark_or_index(page_id, *original[1:])
            self.recheck_copies_of(url)

    def after_commit(self, *, is_last: bool = False) -> None:
        if self._is_open:
            self._index.commit()
            if is_last or self._last_page - self._index.synced >= PAGES_BETWEEN_SYNCS:
                self._index.sync(self._last_page)

    @cached_property
    def _index(self) -> _core.CopyIndex:
        """Opens the index, and adds the originals that were recorded since it was last synced."""
        index = _core.CopyIndex(self._path, self._last_page, self._filter_bytes)
        self._is_open = True
        for originals in self._originals.between(index.synced, self._last_page):
            for page_id, fingerprint in originals:
                index.add(fingerprint, page_id, index.candidates(fingerprint), ())
            index.commit()
        return index
