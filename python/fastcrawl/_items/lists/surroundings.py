"""Measures what a page has besides its list, and reads what it declares itself to be."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser

from fastcrawl._content.structured import entities
from fastcrawl._items.lists.choosing import Candidate
from fastcrawl._items.lists.outline import MAX_PRICE_CHARS, PRICE, Node
from fastcrawl._items.lists.records import MAX_TEASER_CHARS
from fastcrawl._items.lists.regions import Regions
from fastcrawl._items.products.shown.words import BUY

MIN_PARAGRAPH_CHARS = 60
MAX_BUTTON_CHARS = 40
MAX_DECLARATIONS = 2
"""A page that declares more articles or products than this declares the records of its list."""

_ARTICLE_TYPE = re.compile("Article|BlogPosting|Recipe")
_THREAD_TYPE = re.compile("DiscussionForumPosting|QAPage")
_THREAD_URL = re.compile(r"forum|thread|topic|discussion|/questions/", re.IGNORECASE)
_PRODUCT_KINDS = ("product", "og:product", "product.item")


class Declared(Enum):
    NOTHING = auto()
    ARTICLE = auto()
    PRODUCT = auto()
    THREAD = auto()


@dataclass
class Surroundings:
    """What a page has from its headline on, outside its lists and its menus."""

    prose_before: int = 0
    """The length of the paragraphs before the list."""
    prose_after: int = 0
    chars: int = 0
    """The length of all text, however short its pieces."""
    has_price_before: bool = False
    has_buy_button_before: bool = False

    @property
    def prose(self) -> int:
        return self.prose_before + self.prose_after


def find_declared(tree: LexborHTMLParser, headline: Node | None, url: str) -> Declared:
    """Reads the page's JSON-LD and Open Graph, the microdata around its headline, and its URL."""
    scripts = (node.text() for node in tree.css('script[type*="ld+json" i]'))
    types = [str(entity.get("@type")) for entity in entities(scripts)]
    if headline:
        types += filter(None, (node.get("itemtype") for node in headline.ancestors()))
    metas = tree.css('meta[property="og:type"], meta[property="article:published_time"]')
    properties = {meta.attributes["property"]: meta.attributes.get("content") for meta in metas}
    if any(map(_THREAD_TYPE.search, types)) or tree.css_first('[itemtype$="/DiscussionForumPosting"]'):
        return Declared.THREAD
    products = sum("Product" in name for name in types)
    if 0 < products <= MAX_DECLARATIONS or (not products and properties.get("og:type") in _PRODUCT_KINDS):
        return Declared.PRODUCT
    articles = sum(bool(_ARTICLE_TYPE.search(name)) for name in types)
    if 0 < articles <= MAX_DECLARATIONS or (not articles and properties.get("article:published_time")):
        return Declared.ARTICLE
    address = urlsplit(url)
    return Declared.THREAD if _THREAD_URL.search(address.netloc + address.path) else Declared.NOTHING


def measure(best: Candidate, others: list[Candidate], nodes: list[Node], regions: Regions) -> Surroundings:
    around = Surroundings()
    start = regions.headline.order if regions.headline else 0
    first = best.records[0].first.order
    listed: Counter[Node | None] = Counter()
    for record in best.records:
        listed[record.first.parent] += sum(
            len(part.strip()) for part in record.parts if isinstance(part, str)
        )
    for node in _outside([best, *filter(_are_teasers, others)], nodes, regions):
        if node.order < start or (node.link and not node.href):
            continue
        if node.has_own_text and not node.link:
            own_chars = node.plain_chars - sum(child.plain_chars for child in node.children) - listed[node]
            around.chars += own_chars
            if own_chars >= MIN_PARAGRAPH_CHARS and node.order < first:
                around.prose_before += own_chars
            elif own_chars >= MIN_PARAGRAPH_CHARS:
                around.prose_after += own_chars
        if node.order < first or first < start:
            around.has_price_before |= bool(node.marks & PRICE) and 0 < node.plain_chars <= MAX_PRICE_CHARS
            around.has_buy_button_before |= _is_buy_button(node)
    return around


def _are_teasers(candidate: Candidate) -> bool:
    count = len(candidate.records)
    return (
        candidate.is_rich and candidate.is_linked and count > 2 and candidate.chars < MAX_TEASER_CHARS * count
    )


def _outside(lists: list[Candidate], nodes: list[Node], regions: Regions) -> Iterator[Node]:
    """Yields the shown elements that are in none of these lists, and not beside the content."""
    ends = {record.first.order: record.last.end for each in lists for record in each.records}
    index = 0
    while index < len(nodes):
        node = nodes[index]
        if index in ends:
            index = ends[index]
        elif regions.is_side(node) or (node.is_hidden and node.chars < nodes[0].chars / 2):
            index = node.end
        else:
            yield node
        index += 1


def _is_buy_button(node: Node) -> bool:
    if node.tag == "input":
        text = node.get("value") or node.get("alt")
    elif node.tag in ("button", "a") and node.chars <= MAX_BUTTON_CHARS:
        text = node.text()
    else:
        return False
    return bool(BUY.match(text[:MAX_BUTTON_CHARS].lower()))
