"""The data that a page states for machines: JSON-LD and Open Graph."""

import json
import re
from typing import Any

from fastcrawl._model.items import to_json
from fastcrawl.page import Body

_WRAPPING = re.compile(r"^(?:\s|<!--|<!\[CDATA\[|//|/\*|\*/)++")
_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*+[}\]])', re.DOTALL)
_OPEN_GRAPH = ("og:", "article:", "book:", "music:", "video:", "profile:", "product:", "place:", "business:")


def read(body: Body) -> dict[str, Any] | None:
    """`json_ld` lists the things, with graphs opened. In `open_graph` a repeated property is a list."""
    if not body.document:
        return None
    tree = body.document.tree
    things = [
        thing for node in tree.css('script[type*="ld+json" i]') for thing in _things(_parsed(node.text()))
    ]
    properties: dict[str, list[str]] = {}
    for node in tree.css("meta[content]"):
        name = (node.attrs.get("property") or node.attrs.get("name") or "").strip().lower()
        if name.startswith(_OPEN_GRAPH):
            properties.setdefault(name, []).append((node.attrs["content"] or "").strip())
    open_graph = {name: values if values[1:] else values[0] for name, values in properties.items()}
    return {"json_ld": things, "open_graph": open_graph} if things or open_graph else None


def _parsed(script: str) -> object:
    """Mends what sites commonly get wrong: comment marks, raw line breaks and a last comma."""
    for text in (script, _LAST_COMMA.sub(r"\1", _WRAPPING.sub("", script))):
        try:
            return json.loads(to_json(json.JSONDecoder(strict=False).raw_decode(text.strip())[0]))
        except (ValueError, RecursionError):
            continue
    return None


def _things(value: object) -> list[dict[str, Any]]:
    if isinstance(value, list):
        return [thing for each in value for thing in _things(each)]
    if isinstance(value, dict):
        return _things(value["@graph"]) if "@graph" in value and "@type" not in value else [value]
    return []
