"""The index of the archive: a row for each response or revisit record."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._catalog.schema import LOST_CAPTURE
from fastcrawl._catalog.sql import Tables
from fastcrawl._model.capture import Place

CAPTURE_COLUMNS = (
    "id, url, date, status, media_type, digest, file, offset, length, original, print, request_length, "
    "brought_by"
)


class CaptureRow(NamedTuple):
    """A row of `captures`. The fields are in the order of CAPTURE_COLUMNS."""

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
    request_length: int | None = None
    """The length of the request record that follows. It is kept only if the request is not a GET."""
    brought_by: bytes | None = None

    @property
    def place(self) -> Place:
        return Place(self.segment, self.offset, self.length)


class Captures(Tables):
    _SELECT = f"SELECT {CAPTURE_COLUMNS} FROM captures"

    def last_id(self) -> int:
        return self._last_id("captures")

    def insert(self, accepted: _core.AcceptedCaptures) -> None:
        self._insert_flat("captures", *accepted.parameters())

    def originals(self, payload_hashes: Sequence[bytes]) -> dict[bytes, tuple[int, str, str]]:
        """Returns the id, the URL and the date of the capture that holds each payload, by its hash."""
        # The rows come as one, because each row that is read makes the thread wait for the GIL.
        query = (
            "SELECT json_group_array(json_array(hex(print), id, url, date)) FROM captures WHERE print IN {}"
        )
        return {
            bytes.fromhex(payload_hash): (capture, url, date)
            for (found,) in self._select_many(query, payload_hashes)
            for payload_hash, capture, url, date in json.loads(found)
        }

    def identities_from(self, prefix: bytes) -> list[bytes]:
        """Returns the identities that begin with a prefix and go on with a date, in the order of those."""
        query = "SELECT print FROM captures WHERE print BETWEEN ? AND ? ORDER BY print"
        return [identity for (identity,) in self._rows(query, prefix, prefix + b"\xff")]

    def all(self) -> Iterator[CaptureRow]:
        for rows in self._chunks(f"{self._SELECT} WHERE id > ? AND id <= ?", self.last_id()):
            yield from map(CaptureRow._make, rows)

    def get(self, capture: int) -> CaptureRow | None:
        row = self._row(f"{self._SELECT} WHERE id = ?", capture)
        return CaptureRow._make(row) if row else None

    def redirects(self) -> Iterator[CaptureRow]:
        for rows in self._chunks(f"{self._SELECT} WHERE id > ? AND status BETWEEN 300 AND 399"):
            yield from map(CaptureRow._make, rows)

    def of_records(self) -> Iterator[tuple[str, list[int | None]]]:
        """Yields the URL of each record that has had a capture, with the ids of that and of its DOM."""
        for rows in self._chunks(
            "SELECT id, url, capture, dom FROM pages WHERE id > ? AND capture IS NOT NULL"
        ):
            yield from ((url, ids) for _, url, *ids in rows)

    def delete(self, ids: Iterable[int]) -> None:
        """Deletes captures, and marks each record whose capture does not exist as having lost its body."""
        self._db.executemany("DELETE FROM captures WHERE id = ?", zip(ids, strict=True))
        self._write(
            f"UPDATE pages SET capture = {LOST_CAPTURE}, dom = NULL "
            "WHERE capture IS NOT NULL AND capture NOT IN (SELECT id FROM captures) "
            "OR dom IS NOT NULL AND dom NOT IN (SELECT id FROM captures)"
        )

    def missing(self) -> set[int]:
        """Returns the ids that records refer to and that the index lacks."""
        query = "SELECT capture FROM pages WHERE capture AND capture NOT IN (SELECT id FROM captures)"
        return {capture for (capture,) in self._db.execute(query)}
