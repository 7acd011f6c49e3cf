"""Reads JSON-LD as sites really write it."""

import contextlib
import html
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from fastcrawl._model.items import to_json

_COMMENT_MARKS = re.compile(r"^(?:\s|<!--|<!\[CDATA\[|//|/\*|\*/)++")
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[}\]])', re.DOTALL)
_REFERENCE = re.compile(r"&(?:#\d+|#[xX][\da-fA-F]+|\w+);")
"""Only references with a semicolon are expanded, so that `?a=1&copy=2` stays as it is."""

Entity = dict[str, Any]


def entities(scripts: Iterable[str]) -> list[Entity]:
    """The objects in the texts of a page's scripts, also those in a @graph. Their values are as written."""
    return [entity for script in scripts for entity in _entities(_parse_leniently(script))]


def tidied(entities: list[Entity]) -> list[Entity]:
    """Expands character references, and leaves out an entity that cannot be written as JSON again."""
    kept = []
    for entity in entities:
        with contextlib.suppress(ValueError, RecursionError):
            kept.append(json.loads(to_json(_with_text_unescaped(entity))))
    return kept


def _parse_leniently(script: str) -> object:
    """Parses JSON despite comment marks, raw line breaks, trailing commas and escaping meant for HTML."""
    for mend in (str, _cleaned, lambda text: _cleaned(_unescaped(text))):
        with contextlib.suppress(ValueError, RecursionError):
            return json.JSONDecoder(strict=False).raw_decode(mend(script).strip())[0]
    return None


def _cleaned(script: str) -> str:
    return _TRAILING_COMMA.sub(r"\1", _COMMENT_MARKS.sub("", script))


def _unescaped(text: str) -> str:
    return _REFERENCE.sub(lambda reference: html.unescape(reference[0]), text)


def _with_text_unescaped(value: object) -> object:
    if isinstance(value, dict):
        return {name: _with_text_unescaped(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_with_text_unescaped, value))
    return _unescaped(value) if isinstance(value, str) else value


def _entities(value: object) -> Iterator[Entity]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += reversed(value)
        elif isinstance(value, dict) and "@graph" in value and "@type" not in value:
            waiting.append(value["@graph"])
        elif isinstance(value, dict):
            yield value
