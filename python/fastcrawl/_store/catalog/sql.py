"""What the catalog's classes have in common: shorthands for queries, and statements for many rows."""

import functools
import itertools
import json
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from fastcrawl._model.request import Kind, Request
from fastcrawl._model.spec import Spec

NOT_PENDING = "key NOT IN (SELECT key FROM pending)"
"""The condition that a recrawl has not queued the row's URL again."""
SPEC_COLUMNS = "handovers.data, request_method, request_headers, request_body, handler, priority, retry"
"""A query joins `handovers` for these. The first is NULL only if the key has no row there."""
MAY_BE_SENT = "sent_in IS NULL"
"""The condition, in such a query, that the request has not used up its only attempt."""
_STATEMENT_SIZES = (64, 8, 1)
"""Statements have only these numbers of rows, so that they stay in the connection's cache."""


def request_from_row(
    key: bytes, url: str, depth: int, referrer: str | None, kind: str | None, *spec: Any
) -> Request:
    """The one place where a row becomes a Request. The kind of a plain page is stored as NULL.

    `spec` holds the values of SPEC_COLUMNS, if the query has them.
    """
    request = Request(key, url, depth, referrer, kind=Kind(kind or ""))
    return request.with_spec(spec_from_row(*spec)) if spec and spec[0] is not None else request


def spec_from_row(
    data: str | None,
    method: str | None,
    headers: str | None,
    body: bytes | None,
    handler: str | None,
    priority: int | None,
    retry: int | None,
) -> Spec:
    pairs = tuple(json.loads(headers).items()) if headers else ()
    return Spec(data or None, method or "GET", pairs, body, handler, priority or 0, retry != 0)


class Tables:
    """The base of the classes that each cover a few related tables."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def _write(self, statement: str, *values: object) -> bool:
        """Gives whether any row changed."""
        return self._db.execute(statement, values).rowcount > 0

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._db.execute(query, values).fetchall()

    def _row(self, query: str, *values: object) -> Any:
        """The first row, or None."""
        return self._db.execute(query, values).fetchone()

    def _value(self, query: str, *values: object) -> Any:
        """The first column of the first row, or None."""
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
        """Gives the id of the last row. With one row each, SQLite would spend most time on the statements."""
        by_column = zip(columns, zip(*rows, strict=True), strict=False)
        used = {name: values for name, values in by_column if not _are_all_null(values)}
        names = tuple(used)
        flat = list(itertools.chain.from_iterable(zip(*used.values(), strict=True)))
        last_id = 0
        for start, size in _split(len(rows)):
            values = flat[start * len(names) : (start + size) * len(names)]
            last_id = self._db.execute(_insert_statement(table, names, size), values).lastrowid or 0
        return last_id

    def _select_many(self, query: str, keys: Sequence[Any]) -> Iterator[Any]:
        """The rows of a query in which `{}` stands for the list of keys."""
        for start, size in _split(len(keys)):
            yield from self._db.execute(_select_statement(query, size), keys[start : start + size]).fetchall()


class ResultTable(Tables):
    """A table that holds one result for each key: that of pages, of sitemaps or of link checks."""

    name: str

    def has_failed(self, key: bytes) -> bool | None:
        """It is None if the key has no result."""
        failed = self._value(f"SELECT failed FROM {self.name} WHERE key = ?", key)
        return None if failed is None else bool(failed)

    def delete(self, key: bytes) -> None:
        self._write(f"DELETE FROM {self.name} WHERE key = ?", key)


class Meta(Tables):
    """Single values by name, such as the job's saved settings. They are stored as JSON."""

    def get(self, name: str, default: Any) -> Any:
        value = self._value("SELECT value FROM meta WHERE name = ?", name)
        return default if value is None else json.loads(value)

    def set(self, name: str, value: object) -> None:
        self._write("INSERT OR REPLACE INTO meta VALUES (?, ?)", name, json.dumps(value))


def _are_all_null(values: tuple[Any, ...]) -> bool:
    return values[0] is None and values.count(None) == len(values)


def _split(count: int) -> Iterator[tuple[int, int]]:
    """Gives the start and the size of each statement that `count` rows need."""
    start = 0
    for size in _STATEMENT_SIZES:
        while start + size <= count:
            yield start, size
            start += size


@functools.lru_cache(256)
def _insert_statement(table: str, columns: tuple[str, ...], rows: int) -> str:
    row = f"({','.join('?' * len(columns))})"
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES {','.join([row] * rows)}"


@functools.cache
def _select_statement(query: str, keys: int) -> str:
    return query.replace("{}", f"({','.join(f'?{number + 1}' for number in range(keys))})")
