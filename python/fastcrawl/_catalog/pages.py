"""The `pages` table, which holds the job's records: one row for each URL that was fetched or has failed."""

import struct
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._catalog.sql import (
    MAY_BE_SENT,
    NOT_PENDING,
    OPTION_COLUMNS,
    WAS_REFUSED,
    ResultTable,
    Tables,
    request_from_row,
)
from fastcrawl._model import signals
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Result, Results
from fastcrawl._model.times import iso_time, unix_time

_IS_ORIGINAL = f"fingerprint IS NOT NULL AND duplicate_of IS NULL AND kind IS NOT '{Kind.ASSET}'"


class NewRecord(NamedTuple):
    """A result that replaces a record, with what follows from the visits before it."""

    result: Result
    depth: int
    domain: str
    history: Sequence[float]
    """The page's history of changes, as `rust/bloomcore/src/freshness.rs` defines it."""
    due_at: float
    id: int | None = None
    changed_at: str | None = None
    false_hints: int | None = None
    is_judged: bool = False
    """Whether it has the earlier record's fingerprint, and so stays a copy or an original."""
    duplicate_of: str | None = None


class Freshness(NamedTuple):
    """The fields of a NewRecord that follow from whether a visit found a change."""

    history: Sequence[float]
    due_at: float
    changed_at: str | None
    false_hints: int | None


class StoredPage(NamedTuple):
    """The columns of a record that the crawl itself reads."""

    id: int
    key: bytes
    url: str
    depth: int
    referrer: str | None
    kind: str | None
    fetched_at: str
    status: int | None
    error: str | None
    cause: str | None
    failed: bool
    location: str | None
    size: int | None
    title: str | None
    etag: str | None
    modified: str | None
    fingerprint: bytes | None
    history: bytes | None
    duplicate_of: str | None
    changed_at: str | None
    due_at: str | None
    false_hints: int | None
    """The number of times in a row that a sitemap's date announced a change that was none."""
    data: str | None
    extract_error: str | None
    placeholder: str | None
    body: str
    noindex: bool
    content_type: str | None
    encoding: str | None
    headers_hash: int | None
    links_hash: int | None
    """A hash of the set of its links, by which it is compared with its aliases."""

    @property
    def request(self) -> Request:
        return request_from_row(self.key, self.url, self.depth, self.referrer, self.kind)

    @property
    def is_success(self) -> bool:
        return not self.failed and 200 <= (self.status or 0) < 300

    @property
    def is_success_or_redirect(self) -> bool:
        return not self.failed and 200 <= (self.status or 0) < 400

    @property
    def change_history(self) -> Sequence[float]:
        return _unpack_history(self.history)


class Unsuccessful(StrEnum):
    """The sets of results that can be deleted in order to be fetched again."""

    FAILED = "failed"
    FAILED_OR_ERROR_STATUS = "failed OR status >= 400"
    EXTRACTOR_FAILED = "extract_error IS NOT NULL"


class Pages(ResultTable):
    name = "pages"
    _GET = f"SELECT {', '.join(StoredPage._fields)} FROM pages WHERE key = ?"

    def get(self, key: bytes) -> StoredPage | None:
        row = self._row(self._GET, key)
        return StoredPage._make(row) if row else None

    def other_methods(self, url: str) -> list[tuple[str, int, bytes]]:
        """Returns each method but GET with which a URL was requested, with its count and its first key."""
        query = (
            "SELECT method, count(*), key, min(id) FROM pages WHERE method IS NOT NULL AND url = ? GROUP BY 1"
        )
        return [(method, count, key) for method, count, key, _ in self._rows(query, url)]

    def count(self) -> int:
        return int(self._value("SELECT total(pages) FROM outcomes"))

    def count_in(self, domain: str) -> int:
        return int(self._value("SELECT total(pages) FROM domains WHERE domain = ?", domain))

    def urls_and_items(self) -> Iterator[tuple[str, bool]]:
        """The URL of each record, and whether it has items."""
        return self._db.execute("SELECT url, data IS NOT NULL FROM pages ORDER BY id")

    def last_id(self) -> int:
        return self._last_id("pages")

    def recorded_or_skipped(self, keys: Sequence[bytes]) -> tuple[set[bytes], set[bytes]]:
        """Returns the keys whose requests have ended before, and those to which only a link was refused."""
        query = "SELECT key, 1 FROM pages WHERE key IN {} "
        query += "UNION ALL SELECT key, queued FROM skipped_urls WHERE key IN {}"
        rows = list(self._select_many(query, keys))
        return {key for key, has_ended in rows if has_ended}, {
            key for key, has_ended in rows if not has_ended
        }

    def insert(
        self,
        results: Results,
        depths: list[int],
        captures: list[int | None],
        intervals: tuple[float, float],
        replacement: NewRecord | None = None,
    ) -> int:
        """Inserts a record for each result, and returns the first of their ids, which are consecutive.

        `intervals` are the least and the most time between visits. With a `replacement`, there is one result.
        """
        columns, values = results.parameters(depths, captures, intervals)
        if replacement:
            row = dict(zip(columns, values, strict=True))
            row |= {
                name: getattr(replacement, name)
                for name in ("id", "changed_at", "false_hints", "duplicate_of")
            }
            row |= {"history": _pack_history(replacement.history), "due_at": iso_time(replacement.due_at)}
            columns, values = list(row), list(row.values())
        first_id = self._insert_rows(columns, values)
        for result in results.detailed().values():
            if result.anchors:
                self._write(
                    "INSERT OR REPLACE INTO anchors VALUES (?, ?)", result.request.key, result.anchors
                )
        return first_id

    def mark_not_modified(self, record: NewRecord) -> None:
        """Updates a record after a 304. Its content stays, but its headers may add `noindex` and signals."""
        result = record.result
        if result.signals:
            stored = self._value("SELECT signals FROM pages WHERE key = ?", result.request.key)
            result = result._replace(signals=signals.updated(stored, result.signals))
        self._write(
            "UPDATE pages SET fetched_at = ?, history = ?, due_at = ?, false_hints = ?, changed_at = ?, "
            "noindex = max(noindex, ?), etag = ifnull(?, etag), modified = ifnull(?, modified), "
            "signals = ifnull(?, signals) WHERE key = ?",
            iso_time(result.fetched_at),
            _pack_history(record.history),
            iso_time(record.due_at),
            record.false_hints,
            record.changed_at,
            int(result.noindex),
            *result.validators,
            result.signals,
            result.request.key,
        )

    def set_freshness(self, key: bytes, freshness: Freshness) -> None:
        history, due_at, changed_at, false_hints = freshness
        self._write(
            "UPDATE pages SET history = ?, due_at = ?, changed_at = ?, false_hints = ? WHERE key = ?",
            *(_pack_history(history), iso_time(due_at), changed_at, false_hints, key),
        )

    def replace_items(self, result: Result) -> int:
        """Puts a result's items into its record. Returns the record's new id, by which a stream finds it."""
        record = self.columns_of(result.request.key)
        record |= {"id": None, "data": result.data, "extract_error": result.extract_error}
        record |= {"cause": result.cause, "extracted": 1}
        # Items are counted only when a record is inserted or deleted.
        self.delete(result.request.key)
        return self.insert_columns(record)

    def insert_columns(self, record: dict[str, object]) -> int:
        """Inserts a record such as `columns_of` returns, and returns its id."""
        return self._insert_rows(list(record), list(record.values()))

    def _insert_rows(self, columns: list[str], values: list[object]) -> int:
        """Inserts rows and counts them. Returns the first of their ids, which must be consecutive."""
        last_id = self._insert_flat("pages", columns, values)
        first_id = last_id - len(values) // len(columns) + 1
        self._write("INSERT INTO added_pages VALUES (?, ?)", first_id, last_id)
        return first_id

    def columns_of(self, key: bytes) -> dict[str, object]:
        """Returns a record's values by name, without the column that is generated."""
        cursor = self._db.execute("SELECT * FROM pages WHERE key = ?", (key,))
        record = dict(zip((column[0] for column in cursor.description), cursor.fetchone(), strict=True))
        del record["body"]
        return record

    def set_due_at(self, key: bytes, moment: float) -> None:
        self._write("UPDATE pages SET due_at = ? WHERE key = ?", iso_time(moment), key)

    def reschedule(self, intervals: tuple[float, float]) -> None:
        """Sets anew when each page is due, given the least and the most time between visits."""

        def in_sql(fetched_at: str, history: bytes | None, depth: int) -> str:
            return iso_time(_core.due_at(unix_time(fetched_at), _unpack_history(history), depth, intervals))

        self._db.create_function("due", 3, in_sql)
        self._write("UPDATE pages SET due_at = due(fetched_at, history, depth)")

    def lower_depth(self, key: bytes, depth: int) -> str | None:
        """Lowers a record's depth. Returns its URL, if there is one and its depth was greater."""
        rows = self._rows(
            "UPDATE pages SET depth = ?2 WHERE key = ?1 AND ?2 < depth RETURNING url", key, depth
        )
        return rows[0][0] if rows else None

    def delete_with_anchors(self, key: bytes) -> None:
        self.delete(key)
        self._write("DELETE FROM anchors WHERE key = ?", key)

    def delete_unless_pending(self, key: bytes) -> bool:
        return self._write(f"DELETE FROM pages WHERE key = ? AND {NOT_PENDING}", key)

    def delete_all(self, condition: str) -> Iterator[list[Request]]:
        """Deletes the records that meet a condition, some at a time, and yields their requests.

        A refused request keeps its record, since only other settings can change its outcome.
        """
        query = (
            f"SELECT id, key, url, depth, referrer, kind, {OPTION_COLUMNS} FROM pages LEFT JOIN handovers "
            f"USING (key) WHERE id > ? AND ({condition}) AND {NOT_PENDING} AND {MAY_BE_SENT} "
            f"AND NOT {WAS_REFUSED}"
        )
        for rows in self._chunks(query):
            requests = [request_from_row(*row[1:]) for row in rows]
            for request in requests:
                self.delete(request.key)
                self._write("UPDATE pages SET duplicate_of = NULL WHERE duplicate_of = ?", request.url)
            yield requests


class Originals(Tables):
    """The queries of copy detection. An original is a page that has a fingerprint and is not a copy."""

    def highest_page_id(self) -> int:
        """Returns the highest id that a record has ever had."""
        return self._value("SELECT max(seq) FROM sqlite_sequence") or 0

    def get(self, page_id: int) -> tuple[str, bytes, str] | None:
        """Returns the URL, fingerprint and domain of a record, if it is an original."""
        query = f"SELECT url, fingerprint, domain FROM pages WHERE id = ? AND {_IS_ORIGINAL}"
        row: tuple[str, bytes, str] | None = self._row(query, page_id)
        return row

    def between(self, after: int, up_to: int) -> Iterator[list[tuple[int, bytes]]]:
        """Yields the ids and fingerprints of the originals in a range of ids, some at a time."""
        query = f"SELECT id, fingerprint FROM pages WHERE id > ? AND id <= ? AND {_IS_ORIGINAL}"
        return self._chunks(query, up_to, after=after)

    def copies_of(self, url: str) -> Iterator[tuple[int, bytes, str]]:
        """Yields the id, fingerprint and domain of each copy of a page."""
        for rows in self._chunks(
            "SELECT id, fingerprint, domain FROM pages WHERE id > ? AND duplicate_of = ?", url
        ):
            yield from rows

    def set_fingerprint(self, page_id: int, fingerprint: bytes | None) -> None:
        """Changes a record's fingerprint. The page then counts as an original, until it is judged again."""
        self._write(
            "UPDATE pages SET fingerprint = ?, duplicate_of = NULL WHERE id = ?", fingerprint, page_id
        )

    def set_duplicate_of(self, page_id: int, url: str | None) -> None:
        self._write("UPDATE pages SET duplicate_of = ? WHERE id = ?", url, page_id)


def _pack_history(history: Sequence[float]) -> bytes:
    return struct.pack(f"<{len(history)}f", *history)


def _unpack_history(packed: bytes | None) -> Sequence[float]:
    return struct.unpack(f"<{len(packed) // 4}f", packed) if packed else [0.0]
