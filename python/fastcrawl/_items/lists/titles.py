"""Finds each record's title and its link."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from statistics import fmean
from typing import NamedTuple

from fastcrawl._content.metadata import parse_date
from fastcrawl._items.lists import names
from fastcrawl._items.lists.controls import is_action_link, is_control, is_more_link
from fastcrawl._items.lists.groups import Record
from fastcrawl._items.lists.outline import BLOCK, DATE, HEADINGS, IMAGE, MAX_LEAD_IN_CHARS, PRICE, Node
from fastcrawl._items.lists.posts import POST_ANCHOR
from fastcrawl._items.prices import find_prices

MAX_TITLE_CHARS = 400
FULL_TITLE_CHARS = 60
MIN_SCORE = 1.5
MIN_SHARE_OF_RECORDS = 0.4
"""A link that is not marked as a title is one only if so many records have a link in its place."""
IN_HEADING, NAMED_AS_TITLE, LINKED, ALSO_ON_PICTURE = 3.0, 3.0, 2.0, 1.5
OTHER_FIELD, IN_SENTENCE, UNSEEN, ONLY_ALT = -5.0, -2.0, -1.5, -0.45
CONSTANT = -2.5
MAX_COMPARED_TEXTS = 8

MAX_VALUE_CHARS = 24

_NO_WORDS = re.compile(r"#\d+|[\d\W]{1,3}")
_ELLIPSIS = re.compile(r"\.\.\.|…")
_WHOLE_TEXT_ATTRIBUTES = ("title", "aria-label", "alt", "data-title", "data-name", "data-original-title")
_FIELDS_AROUND_TITLES = frozenset({names.TITLE, names.SUMMARY})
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
    by_place: dict[int, list[_Choice]] = defaultdict(list)
    for choice in chain.from_iterable(choices):
        by_place[choice.place].append(choice)
    merits = {place: _merit(each, len(records)) for place, each in by_place.items()}
    headings = []
    for record, each in zip(records, choices, strict=True):
        best = max(each, key=lambda choice: merits[choice.place], default=None)
        title = best.node if best and merits[best.place] >= MIN_SCORE else None
        elements = record.elements(nodes)
        headings.append(Heading(title, _whole_text(title, elements) if title else "", _href(title, record, elements)))
    return headings


def _merit(choices: list[_Choice], records: int) -> float:
    merit = fmean(choice.score for choice in choices)
    share = len(choices) / records
    texts = {_text_of(choice.node) for choice in choices[:MAX_COMPARED_TEXTS]}
    if len(choices) > 2 and len(texts) == 1:
        merit += CONSTANT
    if share < MIN_SHARE_OF_RECORDS and merit < LINKED + NAMED_AS_TITLE:
        return merit / 2
    return merit + share / 10


def _choices(record: Record, nodes: list[Node]) -> Iterator[_Choice]:
    elements = record.elements(nodes)
    pictured = {node.href for node in elements if node.marks & IMAGE and not node.chars}
    contexts: dict[Node | None, _Context] = {}
    seen: Counter[int] = Counter()
    for node in elements:
        if not node.chars and not node.marks & IMAGE:
            continue
        context = contexts[node] = _context(node, contexts.get(node.parent), record, seen)
        if node.chars <= MAX_TITLE_CHARS and _may_be_title(node, context):
            score = _score(node, context, pictured)
            if node.chars < record.chars and not context.is_in_heading and _is_in_control(node):
                score += OTHER_FIELD
            yield _Choice(node, context.place, score)


def _context(node: Node, outer: _Context | None, record: Record, seen: Counter[int]) -> _Context:
    if outer is None and len(record.parts) == 1:
        return _Context(is_in_heading=node.tag in HEADINGS)
    outer = outer or _Context()
    name = names.AUTHOR if record.marks & DATE and names.is_profile_link(node) else names.name_of(node)
    if name is None and (node.get("itemprop") == "name" or "name" in node.words) and not _is_other(outer.field):
        name = names.TITLE
    place = hash((outer.place, node.tag, name))
    seen[place] += 1
    field = name if name in names.COMMON_FIELDS else outer.field
    if node.tag in HEADINGS and name is None and outer.field != names.AUTHOR and _is_other(field):
        field = None
    return _Context(
        hash((place, seen[place])),
        outer.is_in_heading or node.tag in HEADINGS or (node.tag == "dt" and node is record.first),
        outer.is_hidden or node.is_hidden,
        field,
    )


def _is_other(field: str | None) -> bool:
    return field is not None and field not in _FIELDS_AROUND_TITLES


def _may_be_title(node: Node, context: _Context) -> bool:
    if node.tag == "img":
        return bool(node.link and node.get("alt"))
    if not node.chars:
        return False
    if node.tag in HEADINGS:
        return True
    if context.is_in_heading and node.link and node.link.marks & BLOCK and not node.href:
        # The link is around the heading, so the heading is the title.
        return False
    if node.href and not node.has_own_text:
        filled = [child for child in node.children if child.chars]
        return len(filled) == 1 and not filled[0].marks & BLOCK and not filled[0].children
    is_in_text = node.parent is not None and node.parent.has_own_text and not node.href
    is_marked = node.link is not None or context.field == names.TITLE or node.tag == "dt" and context.is_in_heading
    return node.has_own_text and is_marked and (not is_in_text or names.name_of(node) == names.TITLE)


def _score(node: Node, context: _Context, pictured: set[str | None]) -> float:
    score = min(node.chars / FULL_TITLE_CHARS, 1.0)
    if context.is_in_heading:
        score += IN_HEADING
    if context.field == names.TITLE:
        score += NAMED_AS_TITLE
    elif _is_other(context.field) or _is_only_a_value(node):
        score += OTHER_FIELD
    if node.link:
        score += LINKED
        if node.link.href in pictured and node.tag != "img":
            score += ALSO_ON_PICTURE
        if _is_in_sentence(node.link):
            score += IN_SENTENCE
    if node.tag == "img":
        score += ONLY_ALT
    return score + UNSEEN if context.is_hidden else score


def _is_in_control(node: Node) -> bool:
    link = node.link
    return is_control(node) or (link is not None and (is_action_link(link) or is_control(link)))


def _is_only_a_value(node: Node) -> bool:
    """Whether an element's text is a price, a date or the number of a post."""
    if not node.chars or node.chars > MAX_VALUE_CHARS:
        return False
    text = node.text()
    if node.marks & PRICE and 2 * sum(price.end - price.start for price in find_prices(text)) > len(text):
        return True
    return bool(_NO_WORDS.fullmatch(text) or (node.marks & DATE and not node.is_heading and parse_date(text)))


def _is_in_sentence(link: Node) -> bool:
    before = link.parent.content[link.position - 1] if link.parent and link.position else ""
    return isinstance(before, str) and len(before.strip()) > MAX_LEAD_IN_CHARS


def _text_of(title: Node) -> str:
    return " ".join(title.get("alt").split()) if title.tag == "img" else title.text()


def _whole_text(title: Node, elements: list[Node]) -> str:
    """Gives the title's text, or the attribute that has all of it if the text is cut short."""
    text = _text_of(title)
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


def _href(title: Node | None, record: Record, elements: list[Node]) -> str | None:
    """Gives the title's link, or else one that stands for the whole record: a picture, or "Read more"."""
    if title and title.link and not is_action_link(title.link):
        return title.link.href
    anchors = [node for node in elements if node.tag == "a"]
    links = [node for node in anchors if node.href and not is_action_link(node) and not _is_other_link(node)]
    own = [link for link in links if is_more_link(link) or "bookmark" in link.get("rel")]
    if title:
        own = [link for link in anchors if link.href and title.holds(link) and not is_action_link(link)] + own + [link for link in links if not link.chars]
    if own:
        return own[0].href
    for anchor in anchors:
        # A link to a post in a quotation has no date, number or title for its text.
        is_permalink = anchor.marks & DATE or _is_only_a_value(anchor) or (title and title.holds(anchor))
        if is_permalink and POST_ANCHOR.search(anchor.get("href")):
            return anchor.get("href")
    if record.marks & DATE and not title:
        return None
    return next((link.href for link in links if title or link.marks & IMAGE or link is record.first), None)


def _is_other_link(link: Node) -> bool:
    if names.is_profile_link(link) or _is_in_sentence(link) and not is_more_link(link):
        return True
    return names.name_of(link) in (names.AUTHOR, names.CATEGORY, names.TAGS, "brand")


