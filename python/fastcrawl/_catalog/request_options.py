"""The `handovers` table: the options of each request that the user's code has made, by its key."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from fastcrawl._catalog.sql import OPTION_COLUMNS, Meta, Tables, options_from_row
from fastcrawl._model.lease import LeaseId
from fastcrawl._model.request_options import RequestOptions

_PUT = """
    INSERT INTO handovers (
        key, source, recrawl, data, request_method, request_headers, request_body, handler, priority, retry,
        request_url, is_form, errback, repeat_id)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)
    ON CONFLICT DO UPDATE SET
        source = ?2, recrawl = ?3, data = ?4, request_headers = ?6, handler = ?8, priority = ?9, retry = ?10,
        is_form = ?12, errback = ?13
    WHERE retry IS NULL AND (
        (source = ?2 AND recrawl < ?3)
        OR (data = '' AND coalesce(request_method, request_headers, handler, errback) IS NULL))"""


class StoredOptions(NamedTuple):
    options: RequestOptions
    url: str | None
    """The URL as it was spelt in the request, if that is known."""
    source: str | None
    """The page whose handler has made the request."""
    recrawl: int


class RequestOptionsTable(Tables):
    def earlier(self, key: bytes) -> StoredOptions | None:
        row = self._row(
            f"SELECT request_url, source, recrawl, {OPTION_COLUMNS} FROM handovers WHERE key = ?", key
        )
        return StoredOptions(options_from_row(*row[3:]), *row[:3]) if row else None

    def urls(self, keys: Sequence[bytes]) -> list[tuple[bytes, str]]:
        query = "SELECT key, request_url FROM handovers WHERE key IN {} AND request_url IS NOT NULL"
        return list(self._select_many(query, keys))

    def move(self, key: bytes, new_key: bytes) -> None:
        """Moves options to another key, as unsent: what was sent under the old key was another request."""
        self._write("UPDATE OR IGNORE handovers SET key = ?2, sent_in = NULL WHERE key = ?1", key, new_key)
        self._write("DELETE FROM handovers WHERE key = ?", key)

    def get(self, key: bytes) -> RequestOptions | None:
        row = self._row(f"SELECT {OPTION_COLUMNS} FROM handovers WHERE key = ?", key)
        return options_from_row(*row) if row else None

    def is_empty(self) -> bool:
        return not self._row("SELECT 1 FROM handovers")

    def to_send_once(self, keys: Sequence[bytes]) -> list[tuple[bytes, RequestOptions]]:
        """Returns those of the keys whose options say retry=False, each with its options."""
        query = f"SELECT key, {OPTION_COLUMNS} FROM handovers WHERE key IN {{}} AND NOT retry"
        return [(key, options_from_row(*options)) for key, *options in self._select_many(query, keys)]

    def put(self, key: bytes, url: str, options: RequestOptions, source: str | None, recrawl: int) -> bool:
        """Stores a request's options, or returns False if earlier ones stay.

        They do unless they only set a priority, or the same source replaces them in a later recrawl.
        """
        for name in filter(None, (options.handler, options.errback)):
            if name not in (names := self.handler_names()):
                Meta(self._db).set("handlers", [*names, name])
        if options.errback and not self.has_errbacks():
            Meta(self._db).set("has_errbacks", True)
        return self._write(
            _PUT,
            key,
            source,
            recrawl,
            options.data or "",
            None if options.method == "GET" else options.method,
            json.dumps(dict(options.headers)) if options.headers else None,
            options.body,
            options.handler,
            options.priority or None,
            None if options.retry else False,
            url,
            options.is_form or None,
            options.errback,
            options.repeat_id,
        )

    def has_errbacks(self) -> bool:
        return bool(Meta(self._db).get("has_errbacks", False))

    def handler_names(self) -> list[str]:
        """The names of the handlers and the errbacks that the job's requests have."""
        names: list[str] = Meta(self._db).get("handlers", [])
        return names

    def note_sent(self, key: bytes, lease: LeaseId) -> bool:
        """Notes that a lease may send a request. Gives False if an earlier lease may have sent it."""
        statement = "UPDATE handovers SET sent_in = ?2 WHERE key = ?1 AND ifnull(sent_in, ?2) = ?2"
        return self._write(statement, key, json.dumps(lease))

    def note_unsent(self, key: bytes, lease: LeaseId) -> None:
        statement = "UPDATE handovers SET sent_in = NULL WHERE key = ? AND sent_in = ?"
        self._write(statement, key, json.dumps(lease))
