"""The tables that only a spider's job has: its requests, the values that they share, and its items."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from fastcrawl._catalog.catalog import Catalog
from fastcrawl._catalog.sql import Meta, Tables
from fastcrawl.errors import JobError

VERSION = 1
"""The version of these tables, and of the form of the values in them."""

_TABLES = {
    "spider_requests": """
        id INTEGER PRIMARY KEY, parent INTEGER NOT NULL, fingerprint BLOB NOT NULL, method TEXT NOT NULL,
        url TEXT NOT NULL, request BLOB, flags INTEGER NOT NULL, seen BLOB, pages BLOB NOT NULL""",
    "spider_values": "id INTEGER PRIMARY KEY, value BLOB NOT NULL",
    "spider_items": "id INTEGER PRIMARY KEY, page BLOB NOT NULL, item BLOB NOT NULL",
}


class RequestRow(NamedTuple):
    """A request of the spider, together with its redirects and retries."""

    id: int
    parent: int
    """The request whose callback has made it."""
    fingerprint: bytes
    method: str
    url: str
    request: bytes | None
    """The whole request, if it can be stored and may still be needed."""
    flags: int
    seen: bytes | None
    """The fingerprints that it has added to the filter of duplicates, in msgpack."""
    pages: bytes
    """The keys of its records, one after the other."""


class SpiderTables(Tables):
    @classmethod
    def of(cls, catalog: Catalog) -> Self:
        if catalog.meta.get("spider_format", VERSION) > VERSION:
            raise JobError(f"the job in {catalog.folder} is from a newer fastcrawl. Upgrade to open it.")
        return cls(catalog._db)

    def exist(self) -> bool:
        return bool(Meta(self._db).get("spider_format", None))

    def create(self) -> None:
        """Makes the tables, or empties them."""
        for name, columns in _TABLES.items():
            self._write(f"DROP TABLE IF EXISTS {name}")
            self._write(f"CREATE TABLE {name} ({columns})")
        Meta(self._db).set("spider_format", VERSION)

    def requests(self) -> Iterator[RequestRow]:
        chunks = self._chunks("SELECT * FROM spider_requests WHERE id > ?", after=-1)
        return map(RequestRow._make, itertools.chain.from_iterable(chunks))

    def put_requests(self, rows: Sequence[RequestRow]) -> None:
        self._put_many("spider_requests", rows)

    def values(self) -> dict[int, bytes]:
        return dict(self._rows("SELECT id, value FROM spider_values"))

    def put_values(self, values: Mapping[int, bytes | None]) -> None:
        """Writes values by their ids. None deletes one."""
        gone = [(number,) for number, value in values.items() if value is None]
        self._db.executemany("DELETE FROM spider_values WHERE id = ?", gone)
        self._put_many("spider_values", [each for each in values.items() if each[1] is not None])

    def items(self) -> Iterator[bytes]:
        for rows in self._chunks("SELECT id, item FROM spider_items WHERE id > ?", size=256):
            yield from (item for _, item in rows)

    def has_items(self) -> bool:
        return self.exist() and bool(self._row("SELECT 1 FROM spider_items"))

    def count_items(self) -> int:
        return int(self._value("SELECT count(*) FROM spider_items"))

    def count_items_with(self, text: str) -> int:
        return int(self._value("SELECT count(*) FROM spider_items WHERE instr(item, ?)", text.encode()))

    def last_failure(self) -> tuple[str, str] | None:
        """The URL and the cause of the latest record that failed without a status."""
        row: tuple[str, str] | None = self._row(
            "SELECT url, cause FROM pages WHERE failed AND cause IS NOT NULL ORDER BY id DESC"
        )
        return row

    def example_of_skip(self, reason: str) -> str | None:
        url: str | None = self._value("SELECT url FROM skipped_urls WHERE reason = ?", reason)
        return url

    def add_items(self, items: Sequence[tuple[bytes, bytes]]) -> None:
        """Appends items, each given with the key of its record."""
        self._insert_many("spider_items", ("page", "item"), items)

    def record_keys(self) -> Iterable[bytes]:
        return (key for (key,) in self._db.execute("SELECT key FROM pages ORDER BY id"))

    def _put_many(self, table: str, rows: Sequence[Sequence[Any]]) -> None:
        """Writes many rows in each statement, since each call must win the GIL back from the spider."""
        for start in range(0, len(rows), 256):
            some = rows[start : start + 256]
            marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            self._write(f"INSERT OR REPLACE INTO {table} VALUES {marks}", *itertools.chain(*some))
