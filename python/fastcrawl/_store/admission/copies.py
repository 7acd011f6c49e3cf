"""Sets `duplicate_of`. Only originals are indexed, so a copy always names one."""

import sqlite3
from functools import cached_property

from fastcrawl import _core
from fastcrawl._files.folder import Folder
from fastcrawl._model import ASSET

FILE = "copies.index"
SYNC_PAGES = 200_000
"""At most so many are indexed again after a kill."""
_SOME = "ORDER BY id LIMIT 4096"
_ORIGINAL = f"fingerprint IS NOT NULL AND duplicate_of IS NULL AND kind IS NOT '{ASSET}'"


class Copies:
    """The index is written after each commit, and can always be made again from the records."""

    def __init__(self, folder: Folder, db: sqlite3.Connection) -> None:
        self._folder = folder
        self._db = db
        self._last_page: int = db.execute("SELECT ifnull(max(seq), 0) FROM sqlite_sequence").fetchone()[0]
        self._is_used = False

    def judge(self, page: int, fingerprint: bytes, domain: str) -> None:
        """For a record that has just been written."""
        candidates, lapsed = self._index.candidates(fingerprint), []
        self._last_page = max(self._last_page, page)
        for other in candidates:
            query = f"SELECT url, fingerprint, domain FROM pages WHERE id = ? AND {_ORIGINAL}"
            url, theirs, their_domain = self._db.execute(query, (other,)).fetchone() or (None, b"", None)
            if other < page and url and _core.is_copy(fingerprint, theirs, domain == their_domain):
                self._db.execute("UPDATE pages SET duplicate_of = ? WHERE id = ?", (url, page))
                return
            if not url or not _core.shares_key(fingerprint, theirs):
                lapsed.append(other)
        self._index.add(fingerprint, page, candidates, lapsed)

    def release(self, url: str) -> None:
        """Judges the copies of a page again, which has changed or gone."""
        query = f"SELECT id, fingerprint, domain FROM pages WHERE duplicate_of = ? AND id > ? {_SOME}"
        last = 0
        while rows := self._db.execute(query, (url, last)).fetchall():
            last = rows[-1][0]
            for page, fingerprint, domain in rows:
                self._db.execute("UPDATE pages SET duplicate_of = NULL WHERE id = ?", (page,))
                self.judge(page, fingerprint, domain)

    def committed(self, *, is_last: bool = False) -> None:
        if self._is_used:
            self._index.commit()
            if is_last or self._last_page - self._index.synced >= SYNC_PAGES:
                self._index.sync(self._last_page)

    @cached_property
    def _index(self) -> _core.CopyIndex:
        index, self._is_used = _core.CopyIndex(self._folder.path / FILE, self._last_page), True
        query = f"SELECT id, fingerprint FROM pages WHERE id > ? AND id <= ? AND {_ORIGINAL} {_SOME}"
        last = index.synced
        while rows := self._db.execute(query, (last, self._last_page)).fetchall():
            last = rows[-1][0]
            for page, fingerprint in rows:
                index.add(fingerprint, page, index.candidates(fingerprint), ())
            index.commit()
        return index
