"""Finds a page's main list of repeated records."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from fastcrawl._items.lists.addresses import page_links
from fastcrawl._items.lists.choosing import rank
from fastcrawl._items.lists.groups import find_candidates, with_strays
from fastcrawl._items.lists.items import read_items
from fastcrawl._items.lists.outline import read_outline
from fastcrawl._items.lists.regions import Regions
from fastcrawl._items.lists.subject import is_subject
from fastcrawl._items.lists.surroundings import find_declared, measure

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body


@dataclass(frozen=True)
class ItemList:
    items: list[dict[str, Any]]
    """One for each record, in the order of the page. It lacks the fields that its record lacks."""
    links: list[str]
    """The other pages that the items link to, each once and without a fragment, unless that is a route."""


def find_list(body: "Body") -> ItemList | None:
    """Gives the list that a page is about, or None if it has none or is about one article or product."""
    document = body.document
    if document is None or document.tree.body is None or document.tree.root is None:
        return None
    nodes = read_outline(document.tree.body, body.url)
    regions = Regions(nodes, document.title or "")
    candidates = rank(find_candidates(nodes[0], regions), regions)
    if not candidates:
        return None
    best = replace(candidates[0], records=with_strays(candidates[0].records, nodes, regions))
    around = measure(best, candidates[1:], nodes, regions)
    if not is_subject(best, around, find_declared(document.tree, regions.headline, body.url), regions):
        return None
    items = read_items(best.records, nodes, body, document.tree.root.attributes.get("lang") or "")
    return ItemList(items, page_links(items, body.url)) if items else None
