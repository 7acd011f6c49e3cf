"""The read-only queries from which `audit.sqlite` is built."""

from collections.abc import Iterator
from typing import NamedTuple

from fastcrawl._catalog.exports import WITH_RESPONSES, ArchivedResponse, response_from_row
from fastcrawl._catalog.sql import Tables
from fastcrawl._model.request import Kind

_HASH_BYTES = 16
_BROKEN = """WITH RECURSIVE broken (url) AS (
    SELECT url FROM pages WHERE status >= 400 OR error IS NOT NULL
    UNION SELECT url FROM checks WHERE status >= 400 OR error IS NOT NULL
    UNION SELECT pages.url FROM pages JOIN broken ON location = broken.url)"""


class AuditedRecord(NamedTuple):
    """The columns of `pages` that an audit needs."""

    id: int
    key: bytes
    url: str
    kind: str | None
    method: str | None
    depth: int
    referrer: str | None
    status: int | None
    error: str | None
    cause: str | None
    location: str | None
    content_type: str | None
    encoding: str | None
    size: int | None
    latency: float | None
    fetched_at: str
    duplicate_of: str | None
    placeholder: str | None
    title: str | None
    noindex: bool
    nofollow: bool | None
    fingerprint: bytes | None

    @property
    def is_success(self) -> bool:
        return 200 <= (self.status or 0) < 300

    @property
    def is_html(self) -> bool:
        """Whether it is HTML, and not some other file that its server calls so."""
        return "html" in (self.content_type or "") and bool(self.encoding or self.error)

    @property
    def body_hash(self) -> bytes | None:
        return self.fingerprint[:_HASH_BYTES] if self.fingerprint else None


_COLUMNS = ", ".join(f"pages.{name}" for name in AuditedRecord._fields)


class Audits(Tables):
    def records(self, last_id: int) -> Iterator[list[AuditedRecord]]:
        """The records up to an id, some at a time."""
        query = f"SELECT {_COLUMNS} FROM pages WHERE id > ? AND id <= ?"
        for rows in self._chunks(query, last_id, size=1000):
            yield list(map(AuditedRecord._make, rows))

    def last_record_id(self) -> int:
        return self._last_id("pages")

    def with_responses(self, last_id: int) -> Iterator[tuple[AuditedRecord, ArchivedResponse | None]]:
        joins, count = WITH_RESPONSES.format(pages="pages"), len(AuditedRecord._fields)
        query = f"SELECT {_COLUMNS} {joins} WHERE pages.id > ? AND pages.id <= ?"
        for rows in self._chunks(query, last_id, size=200):
            for row in rows:
                yield AuditedRecord._make(row[:count]), response_from_row(*row[count:])

    def anchors_of(self, key: bytes) -> bytes | None:
        """The links that `--check-links` has kept of a page, or the entries of a sitemap."""
        links: bytes | None = self._value("SELECT links FROM anchors WHERE key = ?", key)
        return links

    def broken_urls(self) -> frozenset[str]:
        """The URLs of the records and link checks that have failed, and of the redirects to those."""
        return frozenset(url for (url,) in self._db.execute(f"{_BROKEN} SELECT url FROM broken"))

    def referrers_of_broken_assets(self) -> frozenset[str]:
        """The URLs at which the pages and stylesheets were served that have led the crawl to those assets."""
        query = f"""{_BROKEN}
            SELECT ifnull(location, url) FROM pages WHERE status BETWEEN 200 AND 299
                AND url IN (SELECT referrer FROM pages WHERE kind = '{Kind.ASSET}' AND url IN broken)"""
        return frozenset(url for (url,) in self._db.execute(query))

    def sitemaps(self) -> list[tuple[bytes, str, int | None, str | None, int | None, bool]]:
        """The key, the URL, the status, the error, the number of URLs and the failure of each sitemap."""
        return self._rows("SELECT key, url, status, error, urls, failed FROM sitemaps ORDER BY url")

    def listed_pages(self) -> Iterator[tuple[str, str]]:
        """The URL of a sitemap and of a page, for each page that the crawl met there first."""
        query = (
            f"SELECT id, referrer, url FROM pages WHERE id > ? AND kind = '{Kind.LISTED}' "
            "AND referrer IN (SELECT url FROM sitemaps)"
        )
        for rows in self._chunks(query):
            yield from ((sitemap, url) for _, sitemap, url in rows)
