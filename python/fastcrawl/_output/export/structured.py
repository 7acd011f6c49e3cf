"""Reads a page's JSON-LD and Open Graph data, for `export --structured`."""

import html
import json
import re
from typing import Any

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.items import to_json

_COMMENT_MARKS = re.compile(r"^(?:\s|<!--|<!\[CDATA\[|//|/\*|\*/)++")
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*+[}\]])', re.DOTALL)
_REFERENCE = re.compile(r"&(?:#\d+|#[xX][\da-fA-F]+|\w+);")
"""Only references with a semicolon are expanded, so that `?a=1&copy=2` stays as it is."""
_OPEN_GRAPH = ("og:", "article:", "book:", "music:", "video:", "profile:", "product:", "place:", "business:")


def read(body: Body) -> dict[str, Any] | None:
    """`json_ld` lists the entities, also those in a @graph. In `open_graph` a repeated property is a list."""
    if not body.document:
        return None
    tree = body.document.tree
    entities = [
        entity
        for node in tree.css('script[type*="ld+json" i]')
        for entity in _entities(_parse_leniently(node.text()))
    ]
    properties: dict[str, list[str]] = {}
    for node in tree.css("meta[content]"):
        name = (node.attrs.get("property") or node.attrs.get("name") or "").strip().lower()
        if name.startswith(_OPEN_GRAPH):
            properties.setdefault(name, []).append((node.attrs["content"] or "").strip())
    open_graph = {name: values if len(values) > 1 else values[0] for name, values in properties.items()}
    return {"json_ld": entities, "open_graph": open_graph} if entities or open_graph else None


def _parse_leniently(script: str) -> object:
    """Parses JSON despite comment marks, raw line breaks, trailing commas and escaping meant for HTML."""
    for text in (script, _cleaned(script), _cleaned(_unescaped(script))):
        try:
            value = json.JSONDecoder(strict=False).raw_decode(text.strip())[0]
            return json.loads(to_json(_with_text_unescaped(value)))
        except (ValueError, RecursionError):
            continue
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


def _entities(value: object) -> list[dict[str, Any]]:
    if isinstance(value, list):
        return [entity for each in value for entity in _entities(each)]
    if isinstance(value, dict):
        return _entities(value["@graph"]) if "@graph" in value and "@type" not in value else [value]
    return []
