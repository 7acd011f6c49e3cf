"""Every link of a job that was crawled with `--check-links`, with what lies at the end of its redirects."""

import functools
import re
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import msgpack

from fastcrawl._model import CHECK, MAX_REDIRECTS
from fastcrawl._output.export.stored import Row
from fastcrawl._settings import Settings
from fastcrawl._store.admission.links import CHECKED

COLUMNS = {"source": str, "target": str, "text": str, "verdict": str, "status": int, "error": str}
OK, BROKEN, UNVERIFIED = "ok", "broken", "unverified"
_BARRED = (401, 403, 407, 429, 999)
"""These turn a crawler away, and may well serve a person."""
_ROWS = 50


class Ending(NamedTuple):
    verdict: str
    status: int | None = None
    error: str | None = None
    """Also why it was not asked for."""


class Links:
    def __init__(self, db: sqlite3.Connection, settings: Settings) -> None:
        self._db = db
        self._rules = settings.rules()
        self._ending = functools.lru_cache(50_000)(self._follow)

    def rows(self) -> Iterator[Row]:
        query = "SELECT id, ifnull(location, url), links FROM pages JOIN anchors USING (key) WHERE id > ?"
        last = 0
        while pages := self._db.execute(f"{query} ORDER BY id LIMIT {_ROWS}", (last,)).fetchall():
            last = pages[-1][0]
            for _, source, links in pages:
                for target, text, is_url in msgpack.unpackb(links):
                    ending = self._ending(target) if is_url else _of_no_url(target)
                    yield {"source": source, "target": target, "text": text, **ending._asdict()}

    def _follow(self, url: str) -> Ending:
        has_cookies = False
        for _ in range(MAX_REDIRECTS + 1):
            keys = self._rules.key(url), self._rules.key(url, CHECK)
            row = self._db.execute(
                "SELECT status, error, location, 0 FROM pages WHERE key = ? UNION ALL "
                "SELECT status, error, location, has_cookies FROM checks WHERE key = ?",
                keys,
            ).fetchone()
            if row is None:
                return self._unasked(url, keys)
            status, error, location, cookies = row
            if error or not location or not 300 <= status < 400:
                return Ending(verdict(status, error), status, error)
            url, has_cookies = location, has_cookies or cookies
        # A browser might come out of it with its cookie.
        return Ending(UNVERIFIED if has_cookies else BROKEN, status, "redirect_loop")

    def _unasked(self, url: str, keys: tuple[bytes, bytes]) -> Ending:
        for key in reversed(keys):
            for (reason,) in self._db.execute("SELECT reason FROM skipped WHERE key = ?", (key,)).fetchall():
                if reason not in CHECKED:
                    return Ending(UNVERIFIED, None, reason)
        return Ending(UNVERIFIED, None, "not_fetched" if self._rules.excluding(url) is None else "excluded")


def verdict(status: int | None, error: str | None) -> str:
    if status in _BARRED or error in ("proxy", "crashed", "headers_too_large"):
        return UNVERIFIED
    return OK if status and (status < 300 or (status < 400 and not error)) else BROKEN


def _of_no_url(href: str) -> Ending:
    if re.match(r"\s*(?!https?:)[a-z][a-z\d+.-]*:", href, re.IGNORECASE):
        return Ending(UNVERIFIED, None, "not_http")
    return Ending(BROKEN, None, "invalid_url")
