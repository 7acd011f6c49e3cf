"""What the catalog's classes have in common: shorthands for queries, and statements for many rows."""

import functools
import itertools
import json
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from fastcrawl._model.reasons import GIVEN_TO_ERRBACK
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.request_options import RequestOptions

NOT_PENDING = "key NOT IN (SELECT key FROM pending)"
"""The condition that a recrawl has not queued the row's URL again."""
OPTION_COLUMNS = (
    "handovers.data, request_method, request_headers, request_body, handler, priority, retry, is_form, "
    "errback, repeat_id"
)
"""A query joins `handovers` for these. The first is NULL only if the key has no row there."""
MAY_BE_SENT = "sent_in IS NULL"
"""The condition, in such a query, that the request has not used up its only attempt."""
ERRBACK_REASONS = f"({', '.join(repr(reason.value) for reason in sorted(GIVEN_TO_ERRBACK))})"
WAS_REFUSED = f"(status IS NULL AND ifnull(error, '') IN {ERRBACK_REASONS})"
"""The condition that a record is that of a refused request, which has one only for its errback."""
MAX_STATEMENT_ROWS = 256
MAX_STATEMENT_KEYS = 2048


def request_from_row(
    key: bytes, url: str, depth: int, referrer: str | None, kind: str | None, *options: Any
) -> Request:
    """Makes a Request of a row. The kind of a plain page is stored as NULL.

    `options` holds the values of OPTION_COLUMNS, if the query has them.
    """
    request = Request(key, url, depth, referrer, kind=Kind(kind or ""))
    return request.with_options(options_from_row(*options)) if options and options[0] is not None else request


def options_from_row(
    data: str | None,
    method: str | None,
    headers: str | None,
    body: bytes | None,
    handler: str | None,
    priority: int | None,
    retry: int | None,
    is_form: int | None,
    errback: str | None,
    repeat_id: str | None,
) -> RequestOptions:
    pairs = tuple(json.loads(headers).items()) if headers else ()
    return RequestOptions(
        data or None,
        method or "GET",
        pairs,
        body,
        handler,
        priority or 0,
        retry != 0,
        bool(is_form),
        errback,
        repeat_id,
    )


class Tables:
    """The base of the classes that each cover a few related tables."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def _write(self, statement: str, *values: object) -> bool:
        """Runs a statement, and returns whether any row changed."""
        return self._db.execute(statement, values).rowcount > 0

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._db.execute(query, values).fetchall()

    def _row(self, query: str, *values: object) -> Any:
        """Returns the first row, or None."""
        return self._db.execute(query, values).fetchone()

    def _value(self, query: str, *values: object) -> Any:
        """Returns the first column of the first row, or None."""
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None

    def _last_id(self, table: str) -> int:
        return self._value(f"SELECT max(id) FROM {table}") or 0

    def _chunks(self, query: str, *values: object, size: int = 4096, after: int = 0) -> Iterator[list[Any]]:
        """Reads a query in pieces, so that no read stays open while the caller works or writes.

        The first column must be an id, and the query must ask for the ids above its first parameter.
        """
        while rows := self._rows(f"{query} ORDER BY 1 LIMIT {size}", after, *values):
            after = rows[-1][0]
            yield rows

    def _insert_many(self, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> int:
        """Inserts rows, and returns the id of the last."""
        return self._insert_flat(table, columns, list(itertools.chain.from_iterable(rows)))

    def _insert_flat(self, table: str, columns: Sequence[str], values: list[Any]) -> int:
        """Inserts rows whose values are in one list, and returns the id of the last.

        Each statement costs SQLite time, and a busy process the GIL, so one takes many rows.
        """
        width, last_id = len(columns) or 1, 0
        for start, count, size in _split(len(values) // width, MAX_STATEMENT_ROWS):
            padded = values[start * width : (start + count) * width] + [0] * ((size - count) * width)
            statement = _insert_statement(table, tuple(columns), size)
            last_id = self._db.execute(statement, [*padded, count]).lastrowid or 0
        return last_id

    def _select_many(self, query: str, keys: Sequence[bytes]) -> Iterator[Any]:
        """Yields the rows of a query in which `IN {}` stands for a test against the list of keys."""
        for start, count, size in _split(len(keys), MAX_STATEMENT_KEYS):
            statement = query.replace("{}", _placeholders(size))
            # `sqlite3` binds a bytearray much faster than bytes.
            padded = list(map(bytearray, keys[start : start + count])) + [0] * (size - count)
            yield from self._db.execute(statement, padded * query.count("{}")).fetchall()


class ResultTable(Tables):
    """A table that holds one result for each key: that of pages, of sitemaps or of link checks."""

    name: str

    def has_failed(self, key: bytes) -> bool | None:
        """Returns whether a key's result is a failure, or None if it has no result."""
        failed = self._value(f"SELECT failed FROM {self.name} WHERE key = ?", key)
        return None if failed is None else bool(failed)

    def url_of(self, key: bytes) -> str | None:
        url: str | None = self._value(f"SELECT url FROM {self.name} WHERE key = ?", key)
        return url

    def delete(self, key: bytes) -> None:
        self._write(f"DELETE FROM {self.name} WHERE key = ?", key)


class Meta(Tables):
    """Single values by name, such as the job's saved settings. They are stored as JSON."""

    def get(self, name: str, default: Any) -> Any:
        value = self._value("SELECT value FROM meta WHERE name = ?", name)
        return default if value is None else json.loads(value)

    def set(self, name: str, value: object) -> None:
        self._write("INSERT OR REPLACE INTO meta VALUES (?, ?)", name, json.dumps(value))

    def delete(self, name: str) -> None:
        self._write("DELETE FROM meta WHERE name = ?", name)


def _split(total: int, most: int) -> Iterator[tuple[int, int, int]]:
    """Yields the first item, the number of items and the size of each statement that so many items need.

    A statement's size is a power of two, so that there are few, and they stay in the connection's cache.
    """
    for start in range(0, total, most):
        count = min(most, total - start)
        yield start, count, 1 << (count - 1).bit_length()


@functools.lru_cache(256)
def _insert_statement(table: str, columns: tuple[str, ...], rows: int) -> str:
    # To undo a failed statement, SQLite would copy each page that it changes. A failure ends the transaction.
    values = ",".join([_placeholders(len(columns))] * rows)
    return f"INSERT OR FAIL INTO {table} ({', '.join(columns)}) SELECT * FROM (VALUES {values}) LIMIT ?"


def _placeholders(count: int) -> str:
    return f"({','.join('?' * count)})"
