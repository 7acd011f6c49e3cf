"""A site's /.well-known/tdmrep.json, of the TDM Reservation Protocol."""

import json
import re
import string
import urllib.parse
from typing import Any

from fastcrawl._model.signals import Source
from fastcrawl._signals.mapping import statement_of
from fastcrawl._signals.paths import MAX_PATTERN_BYTES, FirstMatch
from fastcrawl._signals.statements import Signal, Statement

RESERVATION = "tdm-reservation"
POLICY = "tdm-policy"
_LOCATION = "location"

_ORIGIN = re.compile(r"https?://[^/]*", re.IGNORECASE)
_UNESCAPED = string.punctuation.replace("#", "")


class TdmrepFile:
    """The rules of one file. The first whose location matches a URL is the one that applies."""

    def __init__(self, body: bytes) -> None:
        document = _load(body)
        is_array = isinstance(document, list)
        patterns = []
        self._statements: list[Statement] = []
        for rule in document if is_array else [document]:
            location = rule.get(_LOCATION) if isinstance(rule, dict) else None
            if not location or not isinstance(location, str):
                continue
            is_well_formed = is_array and location.startswith(("/", "*"))
            pattern = _pattern_of(location)
            if len(pattern) <= MAX_PATTERN_BYTES and (is_well_formed or _reserves(rule)):
                patterns.append(pattern)
                self._statements.append(_statement_of(rule))
        self._matcher = FirstMatch(patterns)

    def __bool__(self) -> bool:
        return bool(self._statements)

    def statements(self, url: str) -> list[Statement]:
        index = self._matcher.index(url)
        return [] if index is None else [self._statements[index]]


def _load(body: bytes) -> Any:
    try:
        return json.loads(body.decode(json.detect_encoding(body), errors="replace")) if body else None
    except (ValueError, RecursionError):
        return None


def _pattern_of(location: str) -> bytes:
    """The location as a pattern of robots.txt. A whole URL, or a path without its first slash, is mended."""
    origin = _ORIGIN.match(location)
    path = location[origin.end() :] if origin else location
    if not path.startswith(("/", "*")):
        path = f"/{path}"
    return urllib.parse.quote(path, safe=_UNESCAPED, errors="replace").encode()


def _reserves(rule: dict[str, Any]) -> bool:
    """Whether the rule reserves the rights. The protocol asks for 1, but "1" and true are as clear."""
    return rule.get(RESERVATION) in (1, "1")


def _statement_of(rule: dict[str, Any]) -> Statement:
    value = rule.get(RESERVATION)
    preferences = {}
    if _reserves(rule):
        preferences[RESERVATION] = False
    elif type(value) is int and value == 0:
        preferences[RESERVATION] = True
    keys = [key for key in (_LOCATION, RESERVATION, POLICY) if isinstance(rule.get(key), str | int)]
    text = json.dumps({key: rule[key] for key in keys}, ensure_ascii=False)
    return statement_of(Signal.TDMREP, Source.TDMREP_JSON, text, preferences)
