"""Learns the secrets that a spider sends, and keeps them out of what its job stores."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote_plus

import scrapy

from fastcrawl._model.request_options import RequestOptions
from fastcrawl._secrets import names
from fastcrawl._secrets.redactor import Redactor, Secret, name_in, secret_in_url, secrets_in_headers
from fastcrawl._secrets.request_secrets import Concealer

MAX_RECENT = 32
"""So many tokens and cookies are looked for. The secrets that the run was given are never forgotten."""

_PLAIN_HEADERS = frozenset((b"Referer", b"Accept", b"Accept-Language", b"Accept-Encoding", b"User-Agent"))
_MAY_NAME_SECRET = re.compile(rb"pass|pw|secret|key|token|proxy", re.IGNORECASE)


class Concealed(NamedTuple):
    """A request's URL and body, with placeholders for the fields that are named like secrets."""

    url: str
    body: bytes
    has_secret: bool = False
    has_password: bool = False


class Secrets:
    def __init__(self, salt: bytes, given: Iterable[Secret] = ()) -> None:
        self._salt = salt
        self._given = list(given)
        self._recent: dict[Secret, None] = {}
        self.redactor = Redactor(self._given)
        self.has_credentials = bool(self._given)
        """Whether the spider has a password or a key, as opposed to a cookie that any visitor gets."""

    def learn(self, secrets: Iterable[Secret]) -> bool:
        """Notes secrets, and returns whether there were any."""
        found = list(secrets)
        is_new = any(each not in self._recent for each in found)
        for each in found:
            self._recent.pop(each, None)
            self._recent[each] = None
        if is_new:
            self._recent = dict.fromkeys(list(self._recent)[-MAX_RECENT:])
            self.redactor = Redactor([*self._given, *self._recent])
        return bool(found)

    def conceal(self, request: scrapy.Request) -> Concealed:
        url, body = request.url, request.body
        # As in any crawl, a key in a URL is a part of the address. Only a password there is not.
        has_secret_in_query = False
        if "?" in url and _MAY_NAME_SECRET.search(url.encode()) and names.has_secret_in_query(url):
            self.has_credentials = True
            has_secret_in_query = any(
                names.names_password(name) for name, _ in parse_qsl(url.partition("?")[2])
            )
        if not has_secret_in_query and "@" not in url and not (body and _MAY_NAME_SECRET.search(body)):
            return Concealed(url, body)
        concealer = Concealer(self._salt)
        media_type = (request.headers.get("Content-Type") or b"").decode("latin-1")
        options = RequestOptions(headers=(("Content-Type", media_type),), body=body)
        url, options = concealer.conceal(url, options, ("password",) if has_secret_in_query else ())
        self.has_credentials |= bool(concealer.values)
        found = [(name_in(placeholder), value) for placeholder, value in concealer.values.items()]
        self.learn([*found, *((name, unquote_plus(value)) for name, value in found)])
        return Concealed(url, options.body or b"", bool(found), any(name == "password" for name, _ in found))

    def are_in_headers(self, headers: Mapping[bytes, list[bytes]]) -> bool:
        if headers.keys() <= _PLAIN_HEADERS:
            return False
        pairs = [
            (name.decode("latin-1"), value.decode("latin-1"))
            for name, values in headers.items()
            for value in values
        ]
        return self.learn(secrets_in_headers(pairs))

    def are_in_cookies(self, request: scrapy.Request) -> bool:
        cookies = request.cookies
        pairs = (
            cookies.items()
            if isinstance(cookies, dict)
            else [(c.get("name"), c.get("value")) for c in cookies]
        )
        texts = [(_text(name), _text(value)) for name, value in pairs]
        return self.learn(each for each in texts if names.is_credential(*each))

    def are_in(self, value: object, stored: bytes) -> bool:
        """Whether a value, also given in its stored form, has a known secret or a field named like one."""
        if _MAY_NAME_SECRET.search(stored) and self.learn(_secret_fields(value)):
            return True
        return bool(self.redactor) and self.redactor.redact(stored) is not stored


def _secret_fields(value: object) -> Iterator[Secret]:
    if isinstance(value, list | tuple):
        for each in value:
            yield from _secret_fields(each)
    elif isinstance(value, Mapping):
        for name, each in value.items():
            if not isinstance(name, str) or not isinstance(each, str):
                yield from _secret_fields(each)
            elif name == "proxy" and "@" in each:
                yield secret_in_url(each)
            elif each and names.names_secret_field(name):
                yield name, each


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
