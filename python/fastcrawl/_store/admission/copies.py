"""Finds the pages that are near-copies of an earlier one, and sets their `duplicate_of`."""

from functools import cached_property

from fastcrawl import _core
from fastcrawl._store.catalog import Catalog

FILE = "copies.index"
PAGES_BETWEEN_SYNCS = 200_000
"""After a kill, at most this many pages are indexed again."""


class CopyDetector:
    """Only originals are indexed, so a copy always names an original.

    The index is written after each commit. It can always be built again from the records.
    """

    def __init__(self, catalog: Catalog) -> None:
        self._path = catalog.folder.path / FILE
        self._originals = catalog.originals
        self._last_page = catalog.originals.highest_page_id()
        self._is_open = False

    def judge(self, page_id: int, fingerprint: bytes, domain: str) -> None:
        """Marks a record that has just been written as a copy, or else adds it to the index."""
        candidates = self._index.candidates(fingerprint)
        self._last_page = max(self._last_page, page_id)
        stale = []
        for other in candidates:
            url, theirs, their_domain = self._originals.get(other) or (None, b"", None)
            if other < page_id and url and _core.is_copy(fingerprint, theirs, domain == their_domain):
                self._originals.set_duplicate_of(page_id, url)
                return
            if not url or not _core.shares_key(fingerprint, theirs):
                stale.append(other)
        self._index.add(fingerprint, page_id, candidates, stale)

    def judge_copies_again(self, url: str) -> None:
        """For an original that has changed or gone."""
        for page_id, fingerprint, domain in self._originals.copies_of(url):
            self._originals.set_duplicate_of(page_id, None)
            self.judge(page_id, fingerprint, domain)

    def after_commit(self, *, is_last: bool = False) -> None:
        if self._is_open:
            self._index.commit()
            if is_last or self._last_page - self._index.synced >= PAGES_BETWEEN_SYNCS:
                self._index.sync(self._last_page)

    @cached_property
    def _index(self) -> _core.CopyIndex:
        """Opens the index, and adds the originals that were recorded since it was last synced."""
        index = _core.CopyIndex(self._path, self._last_page)
        self._is_open = True
        for originals in self._originals.between(index.synced, self._last_page):
            for page_id, fingerprint in originals:
                index.add(fingerprint, page_id, index.candidates(fingerprint), ())
            index.commit()
        return index
