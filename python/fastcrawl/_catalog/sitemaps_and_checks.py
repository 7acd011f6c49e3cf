"""The results of the two kinds of request that get no record: sitemaps, and the checks of --check-links."""

from collections.abc import Iterator
from typing import NamedTuple

from fastcrawl._catalog.pages import Unsuccessful
from fastcrawl._catalog.sql import NOT_PENDING, ResultTable, request_from_row
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Result


class StoredSitemap(NamedTuple):
    url: str
    referrer: str | None
    status: int | None
    error: str | None
    cause: str | None
    urls: int | None
    """The number of URLs that it lists."""


class StoredCheck(NamedTuple):
    status: int | None
    error: str | None
    location: str | None
    has_cookies: bool


class _WithoutRecords(ResultTable):
    _kind: Kind
    _depth: int

    def delete_all(self, which: Unsuccessful | None) -> Iterator[list[Request]]:
        """Deletes those results or all, some at a time, and gives the requests that fetch them again."""
        condition = which.value if which else "1"
        some = f"SELECT rowid FROM {self.name} WHERE ({condition}) AND {NOT_PENDING} LIMIT 4096"
        while rows := self._rows(
            f"DELETE FROM {self.name} WHERE rowid IN ({some}) RETURNING key, url, referrer"
        ):
            yield [
                request_from_row(key, url, self._depth, referrer, self._kind) for key, url, referrer in rows
            ]


class Sitemaps(_WithoutRecords):
    name = "sitemaps"
    _kind = Kind.SITEMAP
    _depth = 0
    _SELECT = f"SELECT {', '.join(StoredSitemap._fields)} FROM sitemaps"

    def get(self, key: bytes) -> StoredSitemap | None:
        row = self._row(f"{self._SELECT} WHERE key = ?", key)
        return StoredSitemap._make(row) if row else None

    def first_failed(self, count: int) -> list[StoredSitemap]:
        return [StoredSitemap._make(row) for row in self._rows(f"{self._SELECT} WHERE failed LIMIT ?", count)]

    def failures(self) -> Iterator[StoredSitemap]:
        return map(StoredSitemap._make, self._db.execute(f"{self._SELECT} WHERE failed"))

    def doubtful_entries(self) -> Iterator[tuple[str, str]]:
        """The URL of a sitemap and of a page in it, for each such page that did not answer with success."""
        return self._db.execute(
            f"SELECT referrer, url FROM pages WHERE kind = '{Kind.LISTED}' AND ifnull(status, 999) >= 300 "
            "AND referrer IN (SELECT url FROM sitemaps)"
        )

    def is_empty(self) -> bool:
        return not self._row("SELECT 1 FROM sitemaps")

    def put(self, result: Result) -> None:
        request = result.request
        etag, modified = result.validators if result.is_success else (None, None)
        self._db.execute(
            "INSERT OR REPLACE INTO sitemaps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (request.key, request.url, request.referrer, result.status, result.error, result.cause,
             result.size, result.failed, etag, modified),
        )  # fmt: skip
        self._write("DELETE FROM anchors WHERE key = ?", request.key)
        if result.anchors:
            self._write("INSERT INTO anchors VALUES (?, ?)", request.key, result.anchors)


class Checks(_WithoutRecords):
    name = "checks"
    _kind = Kind.CHECK
    _depth = 1

    def get(self, key: bytes) -> StoredCheck | None:
        row = self._row(f"SELECT {', '.join(StoredCheck._fields)} FROM checks WHERE key = ?", key)
        return StoredCheck._make(row) if row else None

    def put(self, result: Result) -> None:
        request = result.request
        self._db.execute(
            "INSERT INTO checks VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (request.key, request.url, request.referrer, result.status, result.error, result.location,
             result.target_has_cookies, result.failed),
        )  # fmt: skip
