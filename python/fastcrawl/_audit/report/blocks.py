"""Packs the tables that the report's scripts read. scripts/data.js unpacks them.

Each column is cut into blocks of some thousand values, and a block is a gzipped JSON array in Base64. So the
writer holds one group of rows at a time, the browser unpacks only what it shows, and no text of a page is
ever read as HTML.
"""

import base64
import functools
import gzip
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fastcrawl._audit.checks.findings import Check
from fastcrawl._audit.facts.database import Facts

ROWS_IN_BLOCK = 4_000
MAX_INLINKS_LISTED = 100
MIN_INLINKS_LISTED = 20
INLINKS_IN_ALL = 2_000_000
"""Each page lists its share of these, within the two bounds above."""
MAX_TEXT_LENGTH = 2_000
INDEXABLE = "coalesce('no: ' || not_indexable, 'yes')"
"""SQL for whether a page is indexable, with the reason if it is not."""
_COMPRESSION_LEVEL = 4
_MAX_ID_LENGTH = len("1073741823, ")


class Block(NamedTuple):
    column: str
    """The table and the column, as in "pages.title"."""
    start: int
    """The number of the first row."""
    text: str


def _cut(column: str) -> str:
    """SQL for a text that ends in an ellipsis if it is too long."""
    return (
        f"iif(length({column}) > {MAX_TEXT_LENGTH}, substr({column}, 1, {MAX_TEXT_LENGTH}) || '…', {column})"
    )


_PAGE_COLUMNS = {
    **{name: name for name in ("id", "url", "kind", "method", "size", "fetched_at", "words")},
    **{name: name for name in ("location", "canonical", "sitemap", "referrer")},
    **{name: name for name in ("click_depth", "parent_id", "inlinks", "outlinks")},
    **{name: _cut(name) for name in ("title", "h1", "description", "lang", "content_type", "cause")},
    "status": "coalesce(error, status)",
    "indexable": INDEXABLE,
    "rank": "round(rank, 10)",
    "milliseconds": "CAST(round(latency * 1000) AS INTEGER)",
    "final_id": "nullif(final_id, id)",
    "source_count": "coalesce(json_array_length(sources), 0)",
    "sources": f"first_ids(substr(coalesce(sources, '[]'), 1, {MAX_INLINKS_LISTED * _MAX_ID_LENGTH + 1}))",
}
_FINDING_COLUMNS = {
    "check": '"check"',
    "url_id": "url_id",
    # The URL of a record is in the table of pages already.
    "other_url": "iif(url_id IN (SELECT id FROM records), NULL, url)",
    "detail": _cut("detail"),
}
_CHECK_COLUMNS = ("name", "title", "severity", "advice")


def blocks(facts: Facts, checks: Sequence[Check]) -> Iterator[Block]:
    """The blocks of the checks, of their findings in the same order, and of the pages."""
    descriptions = ([getattr(check, name) for name in _CHECK_COLUMNS] for check in checks)
    yield from _packed("checks", _CHECK_COLUMNS, descriptions)

    query = (
        f'SELECT {", ".join(_FINDING_COLUMNS.values())} FROM findings WHERE "check" = ? ORDER BY url, target'
    )
    findings = itertools.chain.from_iterable(facts.db.execute(query, (check.name,)) for check in checks)
    yield from _packed("findings", list(_FINDING_COLUMNS), findings)

    (records,) = facts.db.execute("SELECT count(*) FROM records").fetchone()
    listed = min(max(INLINKS_IN_ALL // max(records, 1), MIN_INLINKS_LISTED), MAX_INLINKS_LISTED)
    facts.db.create_function("first_ids", 1, functools.partial(_first_ids, listed))
    query = f"""SELECT {", ".join(_PAGE_COLUMNS.values())}
        FROM pages LEFT JOIN packed_sources ON target_id = id ORDER BY id"""
    yield from _packed("pages", list(_PAGE_COLUMNS), facts.db.execute(query))


def _first_ids(count: int, start: str) -> str:
    """Makes a whole JSON array of the first numbers, from the start of a longer one."""
    ids = start.strip("[]").split(",", count)[:count]
    return f"[{','.join(ids)}]"


def _packed(table: str, names: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[Block]:
    remaining = iter(rows)
    start = 0
    while group := list(itertools.islice(remaining, ROWS_IN_BLOCK)):
        for name, values in zip(names, zip(*group, strict=True), strict=True):
            packed = gzip.compress(
                json.dumps(values, separators=(",", ":")).encode(), _COMPRESSION_LEVEL, mtime=0
            )
            yield Block(f"{table}.{name}", start, base64.b64encode(packed).decode())
        start += len(group)
