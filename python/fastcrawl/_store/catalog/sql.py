"""Many rows in one statement. For one row, SQLite spends more on the statement than on the row."""

import functools
import itertools
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

_SIZES = (64, 8, 1)
"""Few, so that the prepared statements stay in the connection's cache."""


def insert(db: sqlite3.Connection, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> int:
    """Gives the id of the last row. A column that is null in every row is left out."""
    used = [
        (name, values) for name, values in zip(columns, zip(*rows, strict=True), strict=False) if _any(values)
    ]
    names = tuple(name for name, _ in used)
    flat, last = list(itertools.chain.from_iterable(zip(*(values for _, values in used), strict=True))), 0
    for start, size in _parts(len(rows)):
        values = flat[start * len(names) : (start + size) * len(names)]
        last = db.execute(_insertion(table, names, size), values).lastrowid or 0
    return last


def select(db: sqlite3.Connection, query: str, keys: Sequence[Any]) -> Iterator[Any]:
    """The rows of a query in which `{}` stands for the list of keys."""
    for start, size in _parts(len(keys)):
        yield from db.execute(_selection(query, size), keys[start : start + size]).fetchall()


def _any(values: tuple[Any, ...]) -> bool:
    return values[0] is not None or values.count(None) < len(values)


def _parts(count: int) -> Iterator[tuple[int, int]]:
    start = 0
    for size in _SIZES:
        while start + size <= count:
            yield start, size
            start += size


@functools.lru_cache(256)
def _insertion(table: str, columns: tuple[str, ...], rows: int) -> str:
    row = f"({','.join('?' * len(columns))})"
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES {','.join([row] * rows)}"


@functools.cache
def _selection(query: str, keys: int) -> str:
    return query.replace("{}", f"({','.join(f'?{number + 1}' for number in range(keys))})")
