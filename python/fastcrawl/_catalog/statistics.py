"""The read-only queries behind `status`, the live display, a run's closing summary and the report."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fastcrawl._catalog.sql import Tables
from fastcrawl._model.request import Kind

RECENT_RECORDS = 200_000
"""Queries about extraction look only at this many of the latest records, so that they stay quick."""
_SECONDS = "(julianday({}) - 2440587.5) * 86400"
"""Converts an ISO time to a Unix time."""


class OutcomeCount(NamedTuple):
    status: int
    """It is 0 for records without a status."""
    error: str
    failed: bool
    records: int
    records_with_items: int


class DomainLatency(NamedTuple):
    domain: str
    records: int
    mean: float
    longest: float


class Visit(NamedTuple):
    """What a record tells of the worth of its URL."""

    url: str
    referrer: str | None
    title: str | None
    is_success: bool
    is_copy: bool
    has_items: bool
    is_seed: bool
    """Whether it is a seed, a seed's redirect, or listed in a sitemap."""
    was_picked: bool
    """Whether the user's code or --paginate has asked for it."""


_VISIT = (
    "url, referrer, title, ifnull(status BETWEEN 200 AND 299 AND NOT failed, 0), "
    "duplicate_of IS NOT NULL AND placeholder IS NULL, data IS NOT NULL, depth = 0, "
    f"ifnull(kind, '') IN ('{Kind.FOLLOWED}', '{Kind.NEXT_PAGE}', '{Kind.ITEM}')"
)


class Statistics(Tables):
    def outcomes(self) -> list[OutcomeCount]:
        return [OutcomeCount._make(row) for row in self._rows("SELECT * FROM outcomes WHERE pages")]

    def has_success(self) -> bool:
        return bool(self._row("SELECT 1 FROM outcomes WHERE status BETWEEN 200 AND 299 AND pages"))

    def has_fetched_since(self, moment: str) -> bool:
        return bool(self._row("SELECT 1 FROM pages WHERE fetched_at >= ?", moment))

    def assets(self) -> tuple[int, int]:
        """How many records are of assets that were fetched, and how many of assets that failed."""
        counts = dict(self._rows("SELECT failed, count(*) FROM pages WHERE kind = 'asset' GROUP BY 1"))
        return counts.get(0, 0), counts.get(1, 0)

    def largest_domains(self, count: int) -> list[tuple[str, int]]:
        return self._rows("SELECT domain, pages FROM domains ORDER BY pages DESC LIMIT ?", count)

    def slowest_domains(self, count: int) -> list[DomainLatency]:
        query = (
            "SELECT domain, count(*), avg(latency), max(latency) FROM pages WHERE latency IS NOT NULL "
            "GROUP BY 1 ORDER BY 3 DESC LIMIT ?"
        )
        return [DomainLatency._make(row) for row in self._rows(query, count)]

    def copies(self) -> int:
        return int(self._value("SELECT count(*) FROM pages WHERE duplicate_of IS NOT NULL"))

    def last_record(self) -> tuple[str, int | None, str | None, str | None] | None:
        """Its URL, status, error and cause."""
        rows = self._rows("SELECT url, status, error, cause FROM pages ORDER BY id DESC LIMIT 1")
        return rows[0] if rows else None

    def latest_records(self, count: int) -> list[tuple[str, str | int]]:
        """The URL and the error or status of the last records, the oldest first."""
        query = "SELECT url, ifnull(error, status) FROM pages ORDER BY id DESC LIMIT ?"
        return self._rows(query, count)[::-1]

    def latest_revisits(self, count: int) -> list[tuple[str, str | int]]:
        """The URL and the outcome of a recrawl's last visits, the oldest first."""
        return self._rows("SELECT url, outcome FROM visits ORDER BY id DESC LIMIT ?", count)[::-1]

    def visit(self, key: bytes) -> Visit | None:
        row = self._row(f"SELECT {_VISIT} FROM pages WHERE key = ?", key)
        return Visit._make(row) if row else None

    def visits(self) -> Iterator[tuple[bytes, Visit]]:
        """The key and the visit of every record."""
        for rows in self._chunks(f"SELECT id, key, {_VISIT} FROM pages WHERE id > ?"):
            yield from ((row[1], Visit._make(row[2:])) for row in rows)

    def visits_by_id(self, ids: Sequence[int]) -> list[Visit]:
        query = f"SELECT {_VISIT} FROM pages WHERE id IN ({','.join('?' * len(ids))})"
        return list(map(Visit._make, self._rows(query, *ids)))

    def first_visits(self, count: int) -> list[Visit]:
        return list(map(Visit._make, self._rows(f"SELECT {_VISIT} FROM pages ORDER BY id LIMIT ?", count)))

    def records_after(self, page_id: int) -> list[tuple[int, str, str | int]]:
        """The id, URL and error or status of each."""
        return self._rows(
            "SELECT id, url, ifnull(error, status) FROM pages WHERE id > ? ORDER BY id", page_id
        )

    def revisits_after(self, visit_id: int) -> list[tuple[int, str, str]]:
        """The id, URL and outcome of each."""
        query = "SELECT id, url, outcome FROM visits WHERE id > ? AND outcome != 'new' ORDER BY id"
        return self._rows(query, visit_id)

    def time_span(self) -> tuple[float, float] | None:
        """The Unix times of the first and the last record."""
        first, last = self._row(
            f"SELECT {_SECONDS.format('min(fetched_at)')}, {_SECONDS.format('max(fetched_at)')} FROM pages"
        )
        return None if first is None else (first, last)

    def records_per_step(self, start: float, step: float) -> list[tuple[int, int]]:
        """The number of each step of time in which records were made, and how many were made in it."""
        number = f"cast(({_SECONDS.format('fetched_at')} - ?) / ? AS INTEGER)"
        return self._rows(f"SELECT {number}, count(*) FROM pages GROUP BY 1 ORDER BY 1", start, step)

    def extractor_calls(self, after: int, up_to: int, count: int) -> list[tuple[str, str | None, str | None]]:
        """The URL, extract_error and cause of the first records in a range of ids that the extractor saw."""
        query = "SELECT url, extract_error, cause FROM pages WHERE id > ? AND id <= ? AND extracted"
        return self._rows(f"{query} ORDER BY id LIMIT ?", after, up_to, count)

    def recent_extractor_errors(self) -> tuple[int, str, str]:
        """Their number, and the URL and the error of the first."""
        query = (
            "SELECT count(*), min(id), url, extract_error FROM pages "
            "WHERE id > ? AND extract_error IS NOT NULL"
        )
        count, _, url, error = self._row(query, self._last_id("pages") - RECENT_RECORDS)
        return count, url, error

    def recent_field_counts(self) -> dict[str, int]:
        """For each field name, the number of items in which it is not null."""
        query = """
            SELECT field.key, count(*)
            FROM (SELECT data FROM pages WHERE id > ? AND data IS NOT NULL),
                json_each(iif(data LIKE '[%', data, '[' || data || ']')) AS item,
                json_each(iif(item.type = 'object', item.value, '{}')) AS field
            WHERE field.type != 'null' AND NOT (field.type = 'array' AND field.value = '[]') GROUP BY 1"""
        return dict(self._rows(query, self._last_id("pages") - RECENT_RECORDS))
