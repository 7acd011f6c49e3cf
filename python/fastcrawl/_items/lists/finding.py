"""Finds a page's main list of repeated records."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fastcrawl._content.visible_text import visible_text

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body


@dataclass(frozen=True)
class ItemList:
    items: list[dict[str, Any]]
    links: list[str]


def find_list(body: "Body") -> ItemList | None:
    if body.document is None:
        return None
    anchors = body.document.tree.css("article h2 a[href], article h3 a[href], main li > a[href]")
    links = body.absolute([anchor.attributes["href"] or "" for anchor in anchors])
    items = [{"title": visible_text(anchor), "url": url} for anchor, url in zip(anchors, links, strict=True)]
    return ItemList(items, links) if items else None
