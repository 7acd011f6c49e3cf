"""Reads a page's structured data: its Open Graph properties, and JSON-LD as sites really write it."""

import contextlib
import html
import json
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from fastcrawl._model.items import to_json

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

    from fastcrawl._fetcher.parse.body import Body

_COMMENT_MARKS = re.compile(r"^(?:\s|<!--|<!\[CDATA\[|//|/\*|\*/)++")
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[}\]])', re.DOTALL)
_BETWEEN_VALUES = re.compile(r"[\s,;]*+(?=[{\[])")
_REFERENCE = re.compile(r"&(?:#\d+|#[xX][\da-fA-F]+|\w+);")
"""Only references with a semicolon are expanded, so that `?a=1&copy=2` stays as it is."""

Entity = dict[str, Any]
_OPEN_GRAPH = ("og:", "article:", "book:", "music:", "video:", "profile:", "product:", "place:", "business:")


def read(body: "Body") -> dict[str, Any] | None:
    """Gives a page's `json_ld` entities and `open_graph` properties. A repeated property is a list."""
    if not body.document:
        return None
    tree = body.document.tree
    found = _tidied(entities(scripts(tree)))
    properties: dict[str, list[str]] = {}
    for node in tree.css("meta[content]"):
        name = (node.attrs.get("property") or node.attrs.get("name") or "").strip().lower()
        if name.startswith(_OPEN_GRAPH):
            properties.setdefault(name, []).append((node.attrs["content"] or "").strip())
    open_graph = {name: values if len(values) > 1 else values[0] for name, values in properties.items()}
    return {"json_ld": found, "open_graph": open_graph} if found or open_graph else None


def scripts(tree: "LexborHTMLParser") -> list[str]:
    """The texts of a page's JSON-LD scripts."""
    return [node.text() for node in tree.css('script[type*="ld+json" i]')]


def entities(texts: Iterable[str]) -> list[Entity]:
    """The objects in the texts of a page's scripts, also those in a @graph. Their values are as written."""
    return [entity for script in texts for entity in _entities(_parse_leniently(script))]


def _tidied(entities: list[Entity]) -> list[Entity]:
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
            return _consecutive_values(mend(script).strip())
    return None


def _consecutive_values(text: str) -> list[object]:
    """Parses one value, and any that follow it without a list around them."""
    decoder = json.JSONDecoder(strict=False)
    value, end = decoder.raw_decode(text)
    found = [value]
    with contextlib.suppress(ValueError, RecursionError):
        while gap := _BETWEEN_VALUES.match(text, end):
            value, end = decoder.raw_decode(text, gap.end())
            found.append(value)
    return found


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
