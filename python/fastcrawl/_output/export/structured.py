"""Reads a page's JSON-LD and Open Graph data, for `export --structured`."""

from typing import Any

from fastcrawl._content import json_ld
from fastcrawl._fetcher.parse.body import Body

_OPEN_GRAPH = ("og:", "article:", "book:", "music:", "video:", "profile:", "product:", "place:", "business:")


def read(body: Body) -> dict[str, Any] | None:
    """`json_ld` lists the entities, also those in a @graph. In `open_graph` a repeated property is a list."""
    if not body.document:
        return None
    tree = body.document.tree
    scripts = [node.text() for node in tree.css('script[type*="ld+json" i]')]
    entities = json_ld.tidied(json_ld.entities(scripts))
    properties: dict[str, list[str]] = {}
    for node in tree.css("meta[content]"):
        name = (node.attrs.get("property") or node.attrs.get("name") or "").strip().lower()
        if name.startswith(_OPEN_GRAPH):
            properties.setdefault(name, []).append((node.attrs["content"] or "").strip())
    open_graph = {name: values if len(values) > 1 else values[0] for name, values in properties.items()}
    return {"json_ld": entities, "open_graph": open_graph} if entities or open_graph else None
