"""The tables about pages that are fetched more than once: in a recrawl, or for an extractor's data.

Invariant: a key is in `pending` exactly when it has a result and is nevertheless queued or leased.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from fastcrawl._catalog.schema import LOST_CAPTURE
from fastcrawl._catalog.sql import (
    MAY_BE_SENT,
    NOT_PENDING,
    OPTION_COLUMNS,
    WAS_REFUSED,
    Meta,
    Tables,
    request_from_row,
)
from fastcrawl._model.request import Kind, Request

END_OF_TIME = "9"
"""As text, this is greater than any ISO time."""
_EXTRACTION_SINCE = "SELECT json_extract(value, '$') FROM meta WHERE name = 'extraction_since'"
_MAY_STAY = f"body = 'stored' AND dom IS NULL AND fetched_at >= ifnull(({_EXTRACTION_SINCE}), '')"
"""Whether a 304 would do: the job holds the page's body, and took its items with the present selectors.
A page with a DOM can change while its response stays the same."""
_REVISITABLE = f"""
    SELECT pages.id, iif({_MAY_STAY}, etag, NULL), iif({_MAY_STAY}, modified, NULL),
        key, url, depth, referrer, kind, {OPTION_COLUMNS}
    FROM pages LEFT JOIN handovers USING (key) WHERE {NOT_PENDING} AND {MAY_BE_SENT} AND NOT {WAS_REFUSED}"""


class Recrawl(NamedTuple):
    """The state of a job's latest recrawl. The number is 0 if it has had none."""

    number: int = 0
    began_at: str = ""
    is_open: bool = False
    due: int = 0
    not_due: int = 0
    next_due_at: str | None = None


class Recrawls(Tables):
    """The state of revisits. A `revisit_` method marks URLs as pending, and gives the requests to queue."""

    def latest(self) -> Recrawl:
        return Recrawl(*Meta(self._db).get("recrawl", ()))

    def save(self, recrawl: Recrawl) -> None:
        Meta(self._db).set("recrawl", recrawl)

    def revisit_due(self, due_by: str, fetched_by: str) -> Iterator[list[Request]]:
        return self.revisit_where("ifnull(due_at, '') <= ? AND fetched_at <= ?", due_by, fetched_by)

    def revisit_sitemaps(self) -> list[Request]:
        query = f"SELECT NULL, etag, modified, key, url, 0, referrer, ? FROM sitemaps WHERE {NOT_PENDING}"
        return self._mark_pending(self._rows(query, Kind.SITEMAP))

    def revisit_unless_error(self, key: bytes) -> list[Request]:
        return self._mark_pending(self._rows(f"{_REVISITABLE} AND key = ? AND status < 400", key))

    def revisit_in_archive(self, request: Request) -> list[Request]:
        """Marks a request that must not be sent again, and whose handler needs its archived response."""
        is_new = self._write("INSERT OR IGNORE INTO pending VALUES (?, 0)", request.key)
        return [request._replace(validators=(None, None))] if is_new else []

    def revisit_left_out(self, media_type: str) -> Iterator[list[Request]]:
        return self.revisit_where("body = 'content_type' AND content_type = ?", media_type)

    def revisit_too_large(self) -> Iterator[list[Request]]:
        return self.revisit_where("failed AND error IN ('too_large', 'page_too_large')")

    def revisit_lost(self) -> Iterator[list[Request]]:
        return self.revisit_where(f"capture = {LOST_CAPTURE}")

    def revisit_on_hint(self, key: bytes, fetched_before: str, max_false_hints: int) -> list[Request]:
        query = f"{_REVISITABLE} AND key = ? AND fetched_at < ? AND ifnull(false_hints, 0) < ?"
        return self._mark_pending(self._rows(query, key, fetched_before, max_false_hints), is_hinted=True)

    def is_hinted(self, key: bytes) -> bool | None:
        """Whether a sitemap's date caused a pending revisit. It is None if the key is not pending."""
        hinted = self._value("SELECT is_hinted FROM pending WHERE key = ?", key)
        return None if hinted is None else bool(hinted)

    def pending_among(self, keys: list[bytes]) -> set[bytes]:
        return {key for (key,) in self._select_many("SELECT key FROM pending WHERE key IN {}", keys)}

    def remove_pending(self, key: bytes) -> bool:
        return self._write("DELETE FROM pending WHERE key = ?", key)

    def has_pending(self) -> bool:
        return bool(self._row("SELECT 1 FROM pending"))

    def is_under_way(self) -> bool:
        """Whether there are revisits to make that the page limits must not hold up."""
        latest = self.latest()
        has_revisited = latest.number > 0 or Meta(self._db).get("has_refetched", False)
        return latest.is_open or (has_revisited and self.has_pending())

    def with_counts(self, recrawl: Recrawl, due_by: str) -> Recrawl:
        """Fills in how many pages are pending, and how many are due only later."""
        query = f"SELECT count(*), min(due_at) FROM pages WHERE due_at > ? AND {NOT_PENDING}"
        not_due, next_due_at = self._row(query, due_by)
        due = self._value("SELECT count(*) FROM pending JOIN pages USING (key)")
        return recrawl._replace(due=due, not_due=not_due, next_due_at=next_due_at)

    def add_visit(self, url: str, outcome: str) -> None:
        self._write("INSERT INTO visits VALUES (NULL, ?, ?)", url, outcome)

    def clear_visits(self) -> None:
        self._write("DELETE FROM visits")
        self._write("DELETE FROM displaced")

    def last_visit_id(self) -> int:
        return self._last_id("visits")

    def visit_counts(self) -> dict[str, int]:
        return dict(self._rows("SELECT outcome, count(*) FROM visits GROUP BY 1"))

    def revisit_where(self, condition: str, *values: object) -> Iterator[list[Request]]:
        for rows in self._chunks(f"{_REVISITABLE} AND pages.id > ? AND {condition}", *values):
            yield self._mark_pending(rows)

    def _mark_pending(self, rows: list[Any], *, is_hinted: bool = False) -> list[Request]:
        requests = [
            request_from_row(*request)._replace(validators=(etag, modified))
            for _, etag, modified, *request in rows
        ]
        self._db.executemany(
            "INSERT INTO pending VALUES (?, ?)", [(each.key, is_hinted) for each in requests]
        )
        return requests
