"""The `skipped` table: every URL that was met and not fetched, with the reason."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fastcrawl._model.batch import Links
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Skip
from fastcrawl._store.catalog.sql import SPEC_COLUMNS, ResultTable, Tables, request_from_row

RefusedLink = tuple[bytes, str, str]
"""The key, the URL and the reason."""

_SELECT = f"""
    SELECT id, reason, queued, key, url, depth, referrer, kind, {SPEC_COLUMNS}
    FROM skipped LEFT JOIN handovers USING (key)"""
_UPSERT = """
    INSERT INTO skipped (key, url, reason, depth, referrer, kind, queued)
    SELECT ?1, ?2, ?3, ?4, ?5, ?6, {queued} WHERE NOT EXISTS (SELECT 1 FROM {results} WHERE key = ?1)
    ON CONFLICT DO UPDATE SET url = ?2, reason = ?3, depth = ?4, referrer = ?5, kind = ?6, queued = {queued}
    WHERE NOT queued"""
# Of several refused links to one key, the one nearest to a seed is kept. A link that only --max-depth stops
# comes before all others.
_ADD_LINK = (
    _UPSERT.format(queued=0, results="pages")
    + " AND (?3 != 'max_depth', ?4) < (reason != 'max_depth', depth)"
)


class SkippedUrl(NamedTuple):
    request: Request
    reason: str
    was_queued: bool
    """Whether it was refused only when its turn came. If so, its key is in the Scheduler's seen set."""


class Skipped(Tables):
    def get(self, key: bytes) -> SkippedUrl | None:
        row = self._row(f"{_SELECT} WHERE key = ?", key)
        return _from_row(row) if row else None

    def add_links(self, refused: list[RefusedLink], source: Links) -> None:
        if refused:
            rows = [(*link, source.depth, source.referrer, source.kind or None) for link in refused]
            self._db.executemany(_ADD_LINK, rows)

    def add_queued(self, skip: Skip, results: ResultTable) -> bool:
        """Gives False if the request already has a result, or has been skipped in this way before."""
        request = skip.request
        values = request.key, request.url, skip.reason, request.depth, request.referrer, request.kind or None
        return self._write(_UPSERT.format(queued=1, results=results.name), *values)

    def set_reason(self, key: bytes, reason: SkipReason) -> None:
        self._write("UPDATE skipped SET reason = ? WHERE key = ?", reason, key)

    def delete(self, key: bytes) -> None:
        self._write("DELETE FROM skipped WHERE key = ?", key)

    def reversible(self, *, only_out_of_scope: bool) -> Iterator[list[SkippedUrl]]:
        """The URLs that other settings might allow, some at a time. Rows added meanwhile are left out."""
        which = "reason NOT IN ('invalid_url', 'not_http', 'too_nested', 'no_https', 'removed')"
        if only_out_of_scope:
            which = "reason = 'out_of_scope' AND NOT queued"
        for rows in self._chunks(f"{_SELECT} WHERE id > ? AND id <= ? AND {which}", self._last_id("skipped")):
            yield [_from_row(row) for row in rows]

    def delete_as_down(self) -> Iterator[list[Request]]:
        """Deletes the URLs that were skipped because their site was down, and gives their requests."""
        for rows in self._chunks(f"{_SELECT} WHERE id > ? AND reason = 'site_down'"):
            requests = [_from_row(row).request for row in rows]
            for request in requests:
                self.delete(request.key)
            yield requests

    def first(self) -> SkippedUrl | None:
        """The first that is a valid URL, and was not replaced by its plain HTTP form."""
        row = self._row(
            f"{_SELECT} WHERE reason NOT IN ('invalid_url', 'no_https', 'removed') ORDER BY id LIMIT 1"
        )
        return _from_row(row) if row else None

    def first_sitemaps(self, count: int) -> list[SkippedUrl]:
        return [
            _from_row(row) for row in self._rows(f"{_SELECT} WHERE kind = ? LIMIT ?", Kind.SITEMAP, count)
        ]

    def counts(self) -> dict[str, int]:
        """The number of URLs for each reason, the largest first."""
        return dict(self._rows("SELECT reason, urls FROM reasons WHERE urls ORDER BY urls DESC"))


def _from_row(row: tuple[Any, ...]) -> SkippedUrl:
    _, reason, queued, *request = row
    return SkippedUrl(request_from_row(*request), reason, bool(queued))
