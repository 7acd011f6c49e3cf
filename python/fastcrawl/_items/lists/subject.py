"""Decides whether a page is about its best list, or about one article or product that the list accompanies."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from fastcrawl._items.lists.choosing import Candidate
from fastcrawl._items.lists.outline import HEADING, HEADINGS, PRICE, Node
from fastcrawl._items.lists.regions import Regions

MIN_PARAGRAPH_CHARS = 60
MAX_INTRODUCTION_CHARS = 1200
MAX_PROSE_AROUND_LINKS = 250
MAX_BUTTON_CHARS = 40

_BUY = re.compile(
    r"add to (?:shopping |my )?(?:cart|basket|bag|trolley)|buy (?:it )?now|in den (?:warenkorb|einkaufswagen)"
    r"|ajouter au panier|(?:añadir|agregar) a(?:l| la) |aggiungi al carrello|in winkel|do koszyka|в корзину"
    r"|adicionar ao|カートに|加入购物车|장바구니",
    re.IGNORECASE,
)
_COMMENT_WORDS = frozenset({"comment", "comments", "commentlist", "review", "reviews"})


@dataclass
class Surroundings:
    """What a page has outside the records of its lists, and outside its menus."""

    prose_before: int = 0
    """The length of the paragraphs between the headline and the list."""
    prose_after: int = 0
    has_price: bool = False
    has_buy_button: bool = False


def is_main_list(best: Candidate, others: list[Candidate], nodes: list[Node], regions: Regions) -> bool:
    around = _surroundings(best, others, nodes, regions)
    return _why_not(best, around, nodes, regions) is None


def _why_not(best: Candidate, around: Surroundings, nodes: list[Node], regions: Regions) -> str | None:
    headline = regions.headline
    prose = around.prose_before + around.prose_after
    chars = best.chars
    first = best.records[0].first
    if headline and best.record_around(headline):
        return "holds headline"
    if around.has_price and around.has_buy_button:
        return "product"
    if headline and best.records[-1].last.end < headline.order and (prose or not best.is_rich):
        return "before"
    if around.prose_before > MAX_INTRODUCTION_CHARS and around.prose_before > chars / 4:
        return "long intro"
    if not best.is_rich and prose > max(MAX_PROSE_AROUND_LINKS, chars):
        return "poor"
    if len(best.records) < 3 and prose > max(MAX_PROSE_AROUND_LINKS, chars):
        return "few"
    if len(best.records) == 1 and not best.is_linked:
        return "single"
    return None


def _surroundings(best: Candidate, others: list[Candidate], nodes: list[Node], regions: Regions) -> Surroundings:
    around = Surroundings()
    start = regions.headline.order if regions.headline else 0
    first = best.records[0].first.order
    lists = [best, *(other for other in others if other.is_rich and other.is_linked and len(other.records) > 2)]
    for node in _outside(lists, nodes, regions):
        if node.order < start:
            continue
        if node.has_own_text and not node.link:
            own_chars = node.plain_chars - sum(child.plain_chars for child in node.children)
            if own_chars >= MIN_PARAGRAPH_CHARS:
                if node.order < first:
                    around.prose_before += own_chars
                else:
                    around.prose_after += own_chars
        if node.order < first or first < start:
            around.has_price |= bool(node.marks & PRICE and node.has_own_text and not node.link)
            around.has_buy_button |= _is_buy_button(node)
    return around


def _outside(lists: list[Candidate], nodes: list[Node], regions: Regions) -> Iterator[Node]:
    ends = {record.first.order: record.last.end for each in lists for record in each.records}
    index = 0
    while index < len(nodes):
        node = nodes[index]
        if index in ends:
            index = ends[index]
        elif regions.is_side(node):
            index = node.end
        else:
            yield node
        index += 1


def _is_buy_button(node: Node) -> bool:
    if node.tag == "input":
        return bool(_BUY.search(node.get("value")[:MAX_BUTTON_CHARS] or node.get("alt")[:MAX_BUTTON_CHARS]))
    return node.tag in ("button", "a") and node.chars <= MAX_BUTTON_CHARS and bool(_BUY.search(node.text()))
