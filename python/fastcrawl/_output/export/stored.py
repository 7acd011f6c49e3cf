"""A job's records, each with the places of its response in the archive."""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

from fastcrawl._store.bodies.archive import Place
from fastcrawl._store.catalog.catalog import RECORD_FIELDS

Row = dict[str, Any]
_ROWS = 200

_PLACES = """
    , captures.url, captures.file, captures.offset, captures.length, first.file, first.offset, first.length,
    handovers.data, kind
    FROM pages LEFT JOIN captures ON captures.id = capture
    LEFT JOIN captures AS first ON first.id = captures.original LEFT JOIN handovers USING (key)"""


class Response(NamedTuple):
    url: str
    place: Place
    payload: Place | None
    """Where the payload is, if `place` holds a revisit."""
    handed: str | None
    kind: str | None


def count(db: sqlite3.Connection, which: str) -> int:
    return int(db.execute(f"SELECT count(*) FROM pages WHERE {which}").fetchone()[0])


def records(
    db: sqlite3.Connection, which: str, *, with_places: bool, change: str | None = None
) -> Iterator[tuple[Row, Response | None]]:
    """Those that the job holds when the first is asked for, in the order of their arrival.

    `which` is a condition in SQL, and `change` an expression for a field of that name.
    """
    names = (*RECORD_FIELDS, "change") if change else RECORD_FIELDS
    fields = ", ".join(f"pages.{name}" for name in ("id", *RECORD_FIELDS)) + (f", {change}" if change else "")
    # Short reads, so that a slow consumer does not keep a running crawl's log from being recycled.
    query = f"SELECT {fields} {_PLACES if with_places else 'FROM pages'} WHERE pages.id > ? AND pages.id <= ?"
    query += f" AND ({which}) ORDER BY pages.id LIMIT {_ROWS}"
    last, (end,) = 0, db.execute("SELECT max(id) FROM pages").fetchone()
    while rows := db.execute(query, (last, end)).fetchall():
        last = rows[-1][0]
        for row in rows:
            record = dict(zip(names, row[1:], strict=False))
            record["data"], record["noindex"] = (
                record["data"] and json.loads(record["data"]),
                bool(record["noindex"]),
            )
            yield record, _response(row[1 + len(names) :]) if with_places else None


def _response(row: tuple[Any, ...]) -> Response | None:
    if row[0] is None:
        return None
    return Response(row[0], Place(*row[1:4]), None if row[4] is None else Place(*row[4:7]), *row[7:])
