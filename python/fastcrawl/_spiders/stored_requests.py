"""The stored form of a Scrapy request, and of the changeable values in its `meta` and `cb_kwargs`.

Such a value is stored apart from its requests, and again whenever a callback may have changed it. So a dict
or an item that several requests share is still one object in a later run.
"""

import datetime
import inspect
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import scrapy

from fastcrawl._spiders import values
from fastcrawl._spiders.secrets import Secrets
from fastcrawl._spiders.values import Unstorable

IDS_PER_RUN = 2**40

_UNCHANGEABLE = frozenset(
    (type(None), bool, int, float, str, bytes, Decimal, datetime.date, datetime.datetime)
)
_STORED_APART = ("callback", "errback", "headers", "meta", "cb_kwargs")


class Withheld(Unstorable):
    """A request is not stored, because it has a secret or needs trust."""


@dataclass(slots=True, eq=False)
class SharedValue:
    id: int
    value: object
    holders: int = 0
    """The number of unfinished requests that have it."""


class StoredRequests:
    """Packs and unpacks the requests of one spider."""

    def __init__(self, spider: scrapy.Spider, secrets: Secrets, epoch: int, *, has_cookie_jar: bool) -> None:
        self._spider = spider
        self._secrets = secrets
        self._has_cookie_jar = has_cookie_jar
        self._ids = itertools.count(epoch * IDS_PER_RUN)
        self._held: dict[int, SharedValue] = {}
        """The values of unfinished requests, by Python's `id`."""
        self._restored: dict[int, SharedValue] = {}
        self._changed: set[SharedValue] = set()
        self._method_names = {
            each: name
            for cls in reversed(type(spider).__mro__[:-1])
            for name, each in vars(cls).items()
            if inspect.isfunction(each) and inspect.getattr_static(spider, name) is each and name[:2] != "__"
        }
        self._methods = {name: each.__get__(spider) for each, name in self._method_names.items()}

    def pack(self, request: scrapy.Request) -> tuple[bytes, list[SharedValue]]:
        """Gives the stored form and the changeable values, which must be released. Raises Unstorable."""
        if _needs_trust(request):
            raise Withheld
        callbacks = self._name_of(request.callback), self._name_of(request.errback)
        headers = dict(request.headers.items())
        if self._has_cookie_jar and not request.meta.get("dont_merge_cookies"):
            headers.pop(b"Cookie", None)
        secrets = self._secrets
        if secrets.are_in_headers(headers) or (request.cookies and secrets.are_in_cookies(request)):
            raise Withheld
        meta, shared_meta = _split(request.meta)
        keywords, shared_keywords = _split(request.cb_kwargs)
        shared = [self._hold(each) for each in (*shared_meta.values(), *shared_keywords.values())]
        ids = [each.id for each in shared]
        cls = type(request)
        try:
            stored = values.pack(
                [
                    None if cls is scrapy.Request else values.name_of(cls),
                    *callbacks,
                    headers,
                    meta,
                    dict(zip(shared_meta, ids, strict=False)),
                    keywords,
                    dict(zip(shared_keywords, ids[len(shared_meta) :], strict=True)),
                    {name: getattr(request, name) for name in cls.attributes if name not in _STORED_APART},
                ]
            )
            if secrets.are_in([meta, keywords], stored):
                raise Withheld
        except Unstorable:
            self.release(shared)
            raise
        return stored, shared

    def unpack(
        self, stored: bytes, stored_values: Mapping[int, bytes]
    ) -> tuple[scrapy.Request, list[SharedValue]]:
        """The reverse of `pack`. It raises Unstorable if the spider has lost a class or a method."""
        try:
            name, callback, errback, headers, meta, in_meta, keywords, in_keywords, rest = values.unpack(
                stored
            )
            cls = values.loaded_class(name) if name else scrapy.Request
            if not cls or not issubclass(cls, scrapy.Request):
                raise Unstorable("no request")
            shared = []
            for table, ids in ((meta, in_meta), (keywords, in_keywords)):
                for key, number in ids.items():
                    if number not in self._restored:
                        self._restored[number] = SharedValue(number, values.unpack(stored_values[number]))
                    shared.append(self._restored[number])
                    table[key] = shared[-1].value
            request = cls(
                callback=callback and self._methods[callback],
                errback=errback and self._methods[errback],
                headers=headers,
                meta=meta,
                cb_kwargs=keywords,
                **{name: rest[name] for name in cls.attributes if name in rest},
            )
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise Unstorable(repr(error)) from None
        if _needs_trust(request):
            raise Withheld
        for each in shared:
            each.holders += 1
            self._held[id(each.value)] = each
        return request, shared

    def may_share_objects(self, request: scrapy.Request) -> bool:
        """Whether the request's callback may change an object that others have, and is not stored."""
        changeable = [*_split(request.meta)[1].values(), *_split(request.cb_kwargs)[1].values()]
        try:
            self.release(self.pack(request)[1])
            stored = values.pack(changeable)
        except Withheld:
            return bool(changeable)
        except Unstorable:
            return True
        return self._secrets.are_in(changeable, stored)

    def id_of(self, value: object) -> int | None:
        """The id of a value, if an unfinished request has it."""
        return shared.id if (shared := self._held.get(id(value))) else None

    def restored_value(self, number: int) -> object:
        """The value with this id that the requests of an earlier run have got back, or else None."""
        return shared.value if (shared := self._restored.get(number)) else None

    def release(self, shared: list[SharedValue]) -> None:
        """Notes that a request has finished with these values."""
        for each in shared:
            each.holders -= 1
            self._changed.add(each)
            if not each.holders:
                del self._held[id(each.value)]
                self._restored.pop(each.id, None)

    def take_changes(self) -> dict[int, bytes | None]:
        """Gives the values that may have changed. One is None if it is not needed, or cannot be stored."""
        changed, self._changed = self._changed, set()
        return {each.id: self._packed(each.value) if each.holders else None for each in changed}

    def _packed(self, value: object) -> bytes | None:
        try:
            stored = values.pack(value)
        except Unstorable:
            return None
        return None if self._secrets.are_in(value, stored) else stored

    def _hold(self, value: object) -> SharedValue:
        if (shared := self._held.get(id(value))) is None:
            shared = self._held[id(value)] = SharedValue(next(self._ids), value)
        shared.holders += 1
        self._changed.add(shared)
        return shared

    def _name_of(self, callback: Any) -> str | None:
        if callback is None:
            return None
        is_own = getattr(callback, "__self__", None) is self._spider
        if not is_own or (name := self._method_names.get(getattr(callback, "__func__", None))) is None:  # type: ignore[arg-type]
            raise Unstorable("a callback that is not a method of the spider")
        return name


def _needs_trust(request: scrapy.Request) -> bool:
    """Whether it names a local file, a proxy, or a class that Scrapy would import. No stored request may."""
    meta = request.meta
    is_http = request.url.startswith(("http://", "https://"))
    return not is_http or bool(meta.get("proxy")) or "." in str(meta.get("referrer_policy", ""))


def _split(table: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Gives a table with None for its changeable values, which keeps its order, and a table of those."""
    changeable = {name: each for name, each in table.items() if type(each) not in _UNCHANGEABLE}
    return {**table, **dict.fromkeys(changeable)}, changeable
