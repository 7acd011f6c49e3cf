"""A private HTTP cache in memory for the scripts, styles and data that pages share, after RFC 9111."""

import re
from collections import OrderedDict
from collections.abc import Mapping
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._model.http import HttpResponse
from fastcrawl._render.records import Resource

MAX_BYTES = 64_000_000
HEURISTIC_SHARE = 0.1
"""A response that does not say how long it is fresh stays so for this share of its age."""
MAX_HEURISTIC_LIFETIME = 86400.0
_CACHEABLE_BY_DEFAULT = frozenset((200, 203, 204, 300, 301, 308, 404, 405, 410, 414, 501))
_UPDATED_BY_304 = ("cache-control", "expires", "date", "age", "etag", "last-modified")
_ENTRY_BYTES = 2000


class Entry(NamedTuple):
    resource: Resource
    fresh_until: float
    varying: dict[str, str | None]
    """The request headers that the response depends on."""

    @property
    def nbytes(self) -> int:
        exchange = self.resource.exchange
        return (
            _ENTRY_BYTES
            + len(self.resource.response.body or b"")
            + (len(exchange.payload) if exchange else 0)
        )

    def conditional_headers(self) -> dict[str, str]:
        etag, modified = _core.validators(self.resource.response.headers)
        return {
            name: value for name, value in (("if-none-match", etag), ("if-modified-since", modified)) if value
        }


class HttpCache:
    """It takes the answers to GETs. Request headers have their names in lower case."""

    def __init__(self) -> None:
        self._entries: OrderedDict[object, Entry] = OrderedDict()
        self._bytes = 0

    def get(self, key: object, headers: Mapping[str, str]) -> Entry | None:
        entry = self._entries.get(key)
        if entry is None or any(headers.get(name) != value for name, value in entry.varying.items()):
            return None
        self._entries.move_to_end(key)
        return entry

    def put(self, key: object, headers: Mapping[str, str], resource: Resource, now: float) -> None:
        if old := self._entries.pop(key, None):
            self._bytes -= old.nbytes
        response = resource.response
        varying = _words(response, "vary")
        if (
            response.error
            or response.status == 206
            or "*" in varying
            or "no-store" in _words(response, "cache-control")
        ):
            return
        lifetime = _lifetime(response, now)
        if lifetime <= 0 and not (response.is_success and any(_core.validators(response.headers))):
            return
        resource = resource._replace(response=response.without_headers("set-cookie"))
        entry = self._entries[key] = Entry(
            resource, now + lifetime, {name: headers.get(name) for name in varying}
        )
        self._bytes += entry.nbytes
        while self._bytes > MAX_BYTES:
            self._bytes -= self._entries.popitem(last=False)[1].nbytes


def revalidated(entry: Entry, not_modified: HttpResponse) -> Resource:
    old = entry.resource.response
    headers = dict(old.without_headers("age", "date").headers)
    headers |= {name: not_modified.headers[name] for name in _UPDATED_BY_304 if name in not_modified.headers}
    return entry.resource._replace(response=old._replace(headers=headers))


def _words(response: HttpResponse, header: str) -> list[str]:
    return [word.strip().lower() for value in response.headers.get(header, ()) for word in value.split(",")]


def _lifetime(response: HttpResponse, now: float) -> float:
    """The seconds from now for which a response may be used without asking."""
    directives = _words(response, "cache-control")
    if "no-cache" in directives:
        return 0.0
    date = _core.http_date(response.header("date") or "") or now
    age = float(header) if re.fullmatch("[0-9]+", header := response.header("age") or "") else 0.0
    for directive in directives:
        if match := re.fullmatch('max-age="?([0-9]+)"?', directive):
            return float(match[1]) - age
    if (expires := response.header("expires")) is not None:
        return (_core.http_date(expires) or date) - date - age
    if response.status not in _CACHEABLE_BY_DEFAULT:
        return 0.0
    return min(HEURISTIC_SHARE * _core.age(response.headers, date), MAX_HEURISTIC_LIFETIME) - age
