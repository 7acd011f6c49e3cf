"""The queries and statements of `fastcrawl remove`."""

import json
from collections.abc import Collection, Iterator
from typing import NamedTuple

from fastcrawl._model.capture import Place
from fastcrawl._model.reasons import SkipReason
from fastcrawl._store.catalog.sql import Tables

_TABLES_BY_KEY = ("pages", "skipped", "reach", "handovers", "anchors", "pending", "changes", "displaced")
_AMONG = "IN (SELECT value FROM json_each(?))"


class PageRow(NamedTuple):
    key: bytes
    url: str
    referrer: str | None
    domain: str
    capture: int | None


class Takedown(Tables):
    def pages(self) -> Iterator[PageRow]:
        for rows in self._chunks("SELECT id, key, url, referrer, domain, capture FROM pages WHERE id > ?"):
            yield from (PageRow(*row[1:]) for row in rows)

    def delete_page(self, key: bytes) -> None:
        """Only its key stays, as that of a skipped URL."""
        for table in _TABLES_BY_KEY:
            self._write(f"DELETE FROM {table} WHERE key = ?", key)
        self._write(
            "INSERT INTO skipped (key, url, reason, depth, queued) VALUES (?, '', ?, 1, 1)",
            key,
            SkipReason.REMOVED,
        )

    def forget_urls(self, urls: Collection[str]) -> None:
        """Also drops the links that were found on those pages and were not followed."""
        for statement in (
            f"DELETE FROM skipped WHERE referrer {_AMONG} AND NOT queued",
            f"DELETE FROM visits WHERE url {_AMONG}",
            f"DELETE FROM strays WHERE seed {_AMONG}",
            f"DELETE FROM checks WHERE url {_AMONG}",
            f"UPDATE handovers SET source = NULL WHERE source {_AMONG}",
            *(
                f"UPDATE {table} SET referrer = NULL WHERE referrer {_AMONG}"
                for table in ("pages", "skipped", "checks")
            ),
        ):
            self._write(statement, json.dumps(list(urls)))

    def delete_captures(self, ids: Collection[int]) -> None:
        self._write(f"DELETE FROM captures WHERE id {_AMONG}", json.dumps(list(ids)))

    def move_capture(
        self,
        capture: int,
        place: Place,
        request_length: int,
        original: int | None,
        payload_hash: bytes | None,
    ) -> None:
        self._write(
            "UPDATE captures SET file = ?, offset = ?, length = ?, "
            "request_length = iif(request_length, ?, NULL), original = ?, print = ? WHERE id = ?",
            *place, request_length, original, payload_hash, capture,
        )  # fmt: skip
