"""The Redactor, which replaces the secrets that it knows by placeholders in any text."""

import base64
import contextlib
import functools
import html
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import AnyStr
from urllib.parse import quote, quote_plus, unquote

from fastcrawl._secrets import names

MARK = "REDACTED-"
PLACEHOLDER = re.compile(rf"{MARK}([a-z0-9]{{1,40}})-(?:\d|x[0-9a-f]{{12}})")
"""No encoding changes it. A digit says how the secret was spelt. `request_secrets` makes the other form."""

Secret = tuple[str, str]
"""A name and a value."""


class Redactor:
    def __init__(
        self, secrets: Iterable[Secret] = (), by_placeholder: Mapping[str, str] | None = None
    ) -> None:
        """The secrets in `by_placeholder` already have their placeholders."""
        found: dict[str, str] = {}
        for name, value in secrets:
            if names.is_distinctive(value):
                for number, spelling in enumerate(_spellings(value)):
                    found.setdefault(spelling, f"{MARK}{label_of(name)}-{number}")
        for placeholder, value in (by_placeholder or {}).items():
            if names.is_distinctive(value):
                found |= dict.fromkeys(
                    (*_spellings(value), *_spellings(unquote(value.replace("+", " ")))), placeholder
                )
        # One secret may be a part of another.
        self._placeholders = dict(sorted(found.items(), key=lambda each: -len(each[0])))
        self._as_bytes = {_encoded(value): text.encode() for value, text in self._placeholders.items()}

    def __bool__(self) -> bool:
        return bool(self._placeholders)

    def redact(self, text: AnyStr) -> AnyStr:
        """Replaces the secrets in a text. It gives the very same object if there is none."""
        for value, placeholder in (self._placeholders if isinstance(text, str) else self._as_bytes).items():
            if value in text:
                text = text.replace(value, placeholder)
        return text

    def replace(self, text: str, placeholder_for: Callable[[str, str], str]) -> str:
        """Like `redact`, with the placeholders that a function makes of each secret's name and spelling."""
        for value, placeholder in self._placeholders.items():
            if value in text:
                text = text.replace(value, placeholder_for(name_in(placeholder), value))
        return text

    @functools.cached_property
    def values(self) -> dict[str, str]:
        """What each placeholder stands for."""
        return {placeholder: value for value, placeholder in self._placeholders.items()}


def label_of(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())[:40] or "secret"


def name_in(placeholder: str) -> str:
    return placeholder.split("-")[1]


def restored(text: str, values: Mapping[str, str]) -> str:
    """The text with the value of each placeholder that is among `values`."""
    return PLACEHOLDER.sub(lambda match: values.get(match[0], match[0]), text) if MARK in text else text


def secrets_in_headers(headers: Iterable[tuple[str, str]]) -> Iterator[Secret]:
    """The credentials in a request's headers, and those in its Basic authentication and its cookies."""
    for name, value in headers:
        if name.lower() == "cookie":
            cookies = (pair.strip().partition("=") for pair in value.split(";"))
            yield from ((key, text) for key, _, text in cookies if names.is_credential(key, text))
        elif name.lower().endswith("authorization"):
            scheme, _, token = value.rpartition(" ")
            yield name, token
            if scheme.lower() == "basic":
                with contextlib.suppress(ValueError):
                    user, _, password = base64.b64decode(token).decode().partition(":")
                    # Some services take a key as the user's name.
                    yield "password", password or user
        elif names.may_hold_credential(name) and names.is_credential(name, value):
            yield name, value


def secret_in_url(url: str) -> Secret:
    """The password of a proxy or of Redis. It is empty if the URL has none."""
    return "password", unquote(url.partition("//")[2].rpartition("@")[0].partition(":")[2])


def _spellings(value: str) -> tuple[str, ...]:
    """The value as it is, and as URLs, HTML and JSON have it."""
    in_json = json.dumps(value)[1:-1]
    in_urls = quote(value, safe="", errors="replace"), quote_plus(value, errors="replace"), unquote(value)
    return value, *in_urls, html.escape(value), in_json, in_json.replace("/", "\\/")


def _encoded(value: str) -> bytes:
    return value.encode(errors="replace")
