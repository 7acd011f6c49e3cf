"""The `captures` table: the index of the archive, with one row for each response or revisit record."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fastcrawl._store.catalog.sql import Tables

_COLUMNS = (
    "id",
    "url",
    "date",
    "status",
    "media_type",
    "digest",
    "file",
    "offset",
    "length",
    "original",
    "print",
)


class CaptureRow(NamedTuple):
    """The fields are in the order of _COLUMNS."""

    id: int
    url: str
    date: str
    status: int
    media_type: str | None
    digest: str
    segment: int
    offset: int
    length: int
    original: int | None
    """For a revisit record, the id of the capture that holds the payload."""
    payload_hash: bytes | None


class Captures(Tables):
    _SELECT = f"SELECT {', '.join(_COLUMNS)} FROM captures"

    def last_id(self) -> int:
        return self._last_id("captures")

    def insert(self, rows: Sequence[CaptureRow]) -> None:
        self._insert_many("captures", _COLUMNS, rows)

    def with_payloads(self, payload_hashes: Sequence[bytes]) -> Iterator[CaptureRow]:
        return map(CaptureRow._make, self._select_many(f"{self._SELECT} WHERE print IN {{}}", payload_hashes))

    def all(self) -> Iterator[CaptureRow]:
        for rows in self._chunks(f"{self._SELECT} WHERE id > ? AND id <= ?", self.last_id()):
            yield from map(CaptureRow._make, rows)
