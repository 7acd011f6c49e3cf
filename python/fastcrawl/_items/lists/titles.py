"""Finds each record's title and its link."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from fastcrawl._items.lists import names
from fastcrawl._items.lists.controls import is_action_link, is_control, is_more_link
from fastcrawl._items.lists.groups import Record
from fastcrawl._items.lists.outline import BLOCK, HEADINGS, IMAGE, PRICE, Node
from fastcrawl._items.prices import find_prices

MAX_TITLE_CHARS = 400
FULL_TITLE_CHARS = 60
MIN_SCORE = 1.5
MIN_SHARE_OF_RECORDS = 0.4
"""A link that is not marked as a title is one only if so many records have a link in its place."""
IN_HEADING, NAMED_AS_TITLE, LINKED, REPEATED_LINK = 3.0, 3.0, 2.0, 1.5
OTHER_FIELD, IN_SENTENCE, UNSEEN, ONLY_ALT = -5.0, -2.0, -1.5, -1.8
MAX_LEAD_IN_CHARS = 25

_ELLIPSIS = re.compile(r"\.\.\.|…")
_WHOLE_TEXT_ATTRIBUTES = ("title", "aria-label", "alt", "data-title", "data-name", "data-original-title")
_FIELDS_AROUND_TITLES = frozenset({names.TITLE, names.SUMMARY, names.TEXT})
"""Sites often put such a class on the element that holds all text of a record."""


class Heading(NamedTuple):
    """What names a record. A record may have a link and no title, or a title and no link."""

    node: Node | None
    text: str
    href: str | None


class _Choice(NamedTuple):
    node: Node
    place: int
    """A number that is the same for the elements in the same place of other records."""
    score: float


class _Context(NamedTuple):
    place: int = 0
    is_in_heading: bool = False
    is_hidden: bool = False
    field: str | None = None


def find_headings(records: list[Record], nodes: list[Node]) -> list[Heading]:
    """Scores the places that a title can have over all records, so that each takes it from the same place."""
    choices = [list(_choices(record, nodes)) for record in records]
    scores: dict[int, list[float]] = defaultdict(list)
    for choice in (choice for each in choices for choice in each):
        scores[choice.place].append(choice.score)
    merits = {place: _merit(each, len(records)) for place, each in scores.items()}
    headings = []
    for record, each in zip(records, choices, strict=True):
        best = max(each, key=lambda choice: merits[choice.place], default=None)
        title = best.node if best and merits[best.place] >= MIN_SCORE else None
        elements = record.elements(nodes)
        headings.append(Heading(title, _whole_text(title, elements) if title else "", _href(title, elements)))
    return headings


def _merit(scores: list[float], records: int) -> float:
    merit = fmean(scores)
    share = len(scores) / records
    if share < MIN_SHARE_OF_RECORDS and merit < LINKED + NAMED_AS_TITLE:
        return merit / 2
    return merit + share / 10


def _choices(record: Record, nodes: list[Node]) -> Iterator[_Choice]:
    elements = record.elements(nodes)
    link_counts = Counter(node.href for node in elements if node.href)
    contexts: dict[Node | None, _Context] = {}
    seen: Counter[int] = Counter()
    for node in elements:
        if not node.chars and not node.marks & IMAGE:
            continue
        context = contexts[node] = _context(node, contexts.get(node.parent), record, seen)
        if node.chars <= MAX_TITLE_CHARS and _may_be_title(node, context):
            yield _Choice(node, context.place, _score(node, context, link_counts))


def _context(node: Node, outer: _Context | None, record: Record, seen: Counter[int]) -> _Context:
    if outer is None and len(record.parts) == 1:
        return _Context(is_in_heading=node.tag in HEADINGS)
    outer = outer or _Context()
    name = names.name_of(node)
    if name is None and (node.get("itemprop") == "name" or "name" in node.words) and not _is_other(outer.field):
        name = names.TITLE
    place = hash((outer.place, node.tag, name))
    seen[place] += 1
    return _Context(
        hash((place, seen[place])),
        outer.is_in_heading or node.tag in HEADINGS or (node.tag == "dt" and node is record.first),
        outer.is_hidden or node.is_hidden,
        name if name in names.KNOWN_FIELDS else outer.field,
    )


def _is_other(field: str | None) -> bool:
    return field is not None and field not in _FIELDS_AROUND_TITLES


def _may_be_title(node: Node, context: _Context) -> bool:
    if node.tag == "img":
        return bool(node.link and node.get("alt"))
    if not node.chars or is_control(node) or (node.link and is_action_link(node.link)):
        return False
    if node.tag in HEADINGS:
        return True
    if node.href and not node.has_own_text:
        filled = [child for child in node.children if child.chars]
        return len(filled) == 1 and not filled[0].marks & BLOCK and not filled[0].children
    is_in_text = node.parent is not None and node.parent.has_own_text and not node.href
    is_marked = node.link is not None or context.is_in_heading or context.field == names.TITLE
    return node.has_own_text and is_marked and (not is_in_text or names.name_of(node) == names.TITLE)


def _score(node: Node, context: _Context, link_counts: Counter[str]) -> float:
    score = min(node.chars / FULL_TITLE_CHARS, 1.0)
    if context.is_in_heading:
        score += IN_HEADING
    if context.field == names.TITLE:
        score += NAMED_AS_TITLE
    elif _is_other(context.field) or _is_only_price(node):
        score += OTHER_FIELD
    if node.link:
        score += LINKED
        if link_counts[node.link.href or ""] > 1:
            score += REPEATED_LINK
        if context.field == names.TEXT or _is_in_sentence(node.link):
            score += IN_SENTENCE
    if node.tag == "img":
        score += ONLY_ALT if link_counts[node.link and node.link.href or ""] > 1 else ONLY_ALT / 4
    return score + UNSEEN if context.is_hidden else score


def _is_only_price(node: Node) -> bool:
    if not node.marks & PRICE:
        return False
    text = node.text()
    return 2 * sum(price.end - price.start for price in find_prices(text)) > len(text)


def _is_in_sentence(link: Node) -> bool:
    before = link.parent.content[link.position - 1] if link.parent and link.position else ""
    return isinstance(before, str) and len(before.strip()) > MAX_LEAD_IN_CHARS


def _whole_text(title: Node, elements: list[Node]) -> str:
    """Gives the title's text, or the attribute that has all of it if the text is cut short."""
    text = " ".join(title.get("alt").split()) if title.tag == "img" else title.text()
    ellipsis = _ELLIPSIS.search(text)
    if not ellipsis:
        return text
    opening = text[: ellipsis.start()].strip()
    for node in elements:
        for attribute in _WHOLE_TEXT_ATTRIBUTES:
            whole = " ".join(node.get(attribute).split())
            if opening and len(whole) > len(opening) and whole.startswith(opening) and whole != text:
                return whole
    return text


def _href(title: Node | None, elements: list[Node]) -> str | None:
    """Gives the title's link, or else one that stands for the whole record: a picture, or "Read more"."""
    if title and title.link:
        return title.link.href
    links = [node for node in elements if node.href and not is_action_link(node)]
    if title is None:
        return next((link.href for link in links if is_more_link(link) or "bookmark" in link.get("rel")), None)
    own = [link for link in links if title.holds(link) or not link.chars or is_more_link(link)]
    others = [link for link in links if not _is_other(names.name_of(link)) and not _is_in_sentence(link)]
    return next((link.href for link in own or others), None)
