"""The queries for the failed and the refused requests that have an errback."""

from collections.abc import Iterator, Sequence

from fastcrawl._catalog.skipped import SkippedUrl
from fastcrawl._catalog.sql import (
    ERRBACK_REASONS,
    NOT_PENDING,
    OPTION_COLUMNS,
    WAS_REFUSED,
    Tables,
    request_from_row,
)
from fastcrawl._model.request import Request

_REQUEST = f"key, url, depth, referrer, kind, {OPTION_COLUMNS}"
_IS_FAILURE = "(failed OR status >= 400 OR (status >= 300 AND status != 304 AND location IS NULL))"
"""What `Result.is_failure` says, for a record."""


class Errbacks(Tables):
    def mark_failures(self, keys: Sequence[bytes]) -> list[Request]:
        """Marks as pending the failed records among `keys` that await their errback. Gives their requests."""
        query = (
            f"SELECT status, error, cause, {_REQUEST} FROM pages JOIN handovers USING (key) "
            f"WHERE key IN {{}} AND errback IS NOT NULL AND {_IS_FAILURE} AND extracted IS NULL "
            f"AND {NOT_PENDING}"
        )
        rows = list(self._select_many(query, keys))
        requests = [
            request_from_row(*row[3:])._replace(known_failure=row[:3], validators=(None, None))
            for row in rows
        ]
        self._db.executemany("INSERT INTO pending VALUES (?, 0)", [(each.key,) for each in requests])
        return requests

    def skipped(self, max_depth: int | None) -> Iterator[list[SkippedUrl]]:
        """The refused requests that await their errback, some at a time."""
        query = (
            f"SELECT id, reason, queued, {_REQUEST} FROM skipped_urls CROSS JOIN handovers USING (key) "
            f"WHERE id > ? AND reason IN {ERRBACK_REASONS} AND errback IS NOT NULL "
            "AND depth <= ifnull(?, depth)"
        )
        return self._as_skipped(query, max_depth)

    def recorded_refusals(self) -> Iterator[list[SkippedUrl]]:
        """The refused requests whose errback has been called, some at a time."""
        query = (
            f"SELECT id, error, 1, {_REQUEST} FROM pages JOIN handovers USING (key) "
            f"WHERE id > ? AND failed AND {WAS_REFUSED} AND {NOT_PENDING}"
        )
        return self._as_skipped(query)

    def _as_skipped(self, query: str, *values: object) -> Iterator[list[SkippedUrl]]:
        for rows in self._chunks(query, *values):
            yield [
                SkippedUrl(request_from_row(*row), reason, bool(queued)) for _, reason, queued, *row in rows
            ]
