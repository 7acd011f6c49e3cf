"""Finds each record's title."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from statistics import fmean
from typing import NamedTuple

from fastcrawl._content.metadata import parse_date
from fastcrawl._items.lists import names
from fastcrawl._items.lists.controls import is_action_link, is_control
from fastcrawl._items.lists.outline import AUTHOR, BLOCK, DATE, HEADINGS, IMAGE, PRICE, Node
from fastcrawl._items.lists.records import Record, have_mostly
from fastcrawl._items.prices import find_prices

MAX_TITLE_CHARS = 400
FULL_TITLE_CHARS = 60
MAX_VALUE_CHARS = 24
MAX_COMPARED_TEXTS = 8
MIN_MERIT = 1.5
RARE_SHARE, STEADY_SHARE = 0.4, 0.8
"""The shares of the records under which a place is an exception, and from which it is the rule."""
IN_HEADING, NAMED_AS_TITLE, LINKED, ALSO_ON_PICTURE, SAME_AS_ALT = 3.0, 3.0, 2.0, 1.5, 1.0
OTHER_FIELD, CONSTANT, IN_SENTENCE, UNSEEN, ONLY_ALT, TO_CATEGORY = -5.0, -2.5, -2.0, -1.5, -0.45, -0.4
"""Each of these is added to the score of an element that is so."""

_POST_NUMBER = re.compile(r"#\d+|\d{1,3}\.")
_CATEGORY_URL = re.compile(r"/(?:tags?|topics|category|categories|brands?)/")
_ELLIPSIS = re.compile(r"\.\.\.|…")
_TITLE_COLUMNS = frozenset({"name", "topic", "thread", "product", "file"})
_WHOLE_TEXT_ATTRIBUTES = ("title", "aria-label", "alt", "data-title", "data-name", "data-original-title")
_FIELDS_AROUND_TITLES = frozenset({None, names.TITLE, names.SUMMARY})
"""Sites often call the element that holds all text of a record its description."""


class _Choice(NamedTuple):
    node: Node
    place: int
    """A number that is the same for the elements in the same place of other records."""
    score: float
    is_marked: bool
    """Whether it is in a heading or is named as a title, and is not merely a link."""


class _Context(NamedTuple):
    """What an element has from itself and from the elements around it in its record."""

    place: int = 0
    is_in_heading: bool = False
    is_hidden: bool = False
    field: str | None = None


def find_titles(records: list[Record], nodes: list[Node], columns: dict[Node, str]) -> list[Node | None]:
    """Scores the places of possible titles over all records, so that each takes its title from the same."""
    choices = [list(_choices(record, record.elements(nodes), columns)) for record in records]
    by_place: dict[int, list[_Choice]] = defaultdict(list)
    for choice in chain.from_iterable(choices):
        by_place[choice.place].append(choice)
    merits = {place: _merit(each, len(records)) for place, each in by_place.items()}
    good = {place for place, merit in merits.items() if merit >= MIN_MERIT}
    is_steady = any(len(by_place[place]) >= STEADY_SHARE * len(records) for place in good)
    if have_mostly(records, AUTHOR | DATE) and (records[0].is_named_as_post or not is_steady):
        # These are posts, and their plain links belong to their messages.
        good = {place for place in good if by_place[place][0].is_marked and merits[place] > LINKED}
    titles: list[Node | None] = []
    for record, each in zip(records, choices, strict=True):
        fit = [choice for choice in each if choice.place in good]
        if not fit and good and record.links == 1:
            # The record lacks the markup that the others have around their titles.
            fit = [choice for choice in each if choice.score >= MIN_MERIT]
        titles.append(max(fit, key=lambda choice: merits[choice.place]).node if fit else None)
    return titles


def whole_title(title: Node, elements: list[Node]) -> str:
    """Gives the title's text, or the attribute that has all of it if the text is cut short."""
    text = _text_of(title)
    ellipsis = _ELLIPSIS.search(text)
    opening = text[: ellipsis.start()].strip() if ellipsis else ""
    if not opening:
        return text
    for node in elements:
        for attribute in _WHOLE_TEXT_ATTRIBUTES:
            whole = " ".join(node.get(attribute).split())
            if len(whole) > len(opening) and whole.startswith(opening) and whole != text:
                return whole
    return text


def is_only_a_value(node: Node) -> bool:
    """Whether an element's text is a price, a date or the number of a post."""
    if not 0 < node.chars <= MAX_VALUE_CHARS:
        return False
    text = node.text()
    if node.marks & PRICE and 2 * sum(price.end - price.start for price in find_prices(text)) > len(text):
        return True
    return bool(_POST_NUMBER.fullmatch(text) or (node.marks & DATE and parse_date(text)))


def _text_of(title: Node) -> str:
    return " ".join(title.get("alt").split()) if title.tag == "img" else title.text()


def _merit(choices: list[_Choice], records: int) -> float:
    merit = fmean(choice.score for choice in choices)
    texts = {_text_of(choice.node) for choice in choices[:MAX_COMPARED_TEXTS]}
    if len(choices) > 2 and len(texts) == 1:
        merit += CONSTANT
    is_rare_link = len(choices) < RARE_SHARE * records and merit < LINKED + NAMED_AS_TITLE
    return merit / 2 if is_rare_link else merit


def _choices(record: Record, elements: list[Node], columns: dict[Node, str]) -> Iterator[_Choice]:
    picture_links = {node.href for node in elements if node.href and node.marks & IMAGE and not node.chars}
    alts = {node.get("alt") for node in elements if node.tag == "img"}
    for node, context in _with_contexts(record, elements, columns):
        if not _may_be_title(node, context) or (record.marks & DATE and _is_byline(node, context)):
            continue
        score = _score(node, context)
        if node.link and node.chars:
            score += ALSO_ON_PICTURE if node.link.href in picture_links else 0
            score += SAME_AS_ALT if alts and node.text() in alts else 0
        # A page may well be called "Report", so a record's only text is no button.
        if node.chars < record.chars and not context.is_in_heading and _is_in_control(node):
            score += OTHER_FIELD
        yield _Choice(node, context.place, score, context.is_in_heading or context.field == names.TITLE)


def _with_contexts(
    record: Record, elements: list[Node], columns: dict[Node, str]
) -> Iterator[tuple[Node, _Context]]:
    contexts: dict[Node | None, _Context] = {}
    seen: Counter[int] = Counter()
    for node in elements:
        if not node.chars and not node.marks & IMAGE:
            continue
        outer = contexts.get(node.parent, _Context())
        name = None if record.is_element(node) else _name_of(node, outer, record, columns)
        kind = hash((outer.place, node.tag, name))
        seen[kind] += 1
        is_heading = node.tag in HEADINGS or (node.tag == "dt" and node is record.first)
        field = name or outer.field
        if is_heading and outer.field == names.AUTHOR:
            field = outer.field
        elif is_heading and not name and field not in _FIELDS_AROUND_TITLES:
            field = None
        is_hidden = outer.is_hidden or (node.is_hidden and node is not record.first)
        contexts[node] = _Context(
            hash((kind, seen[kind])), outer.is_in_heading or is_heading, is_hidden, field
        )
        yield node, contexts[node]


def _name_of(node: Node, outer: _Context, record: Record, columns: dict[Node, str]) -> str | None:
    """Gives the common field that an element is, if it is one."""
    name = columns.get(node) or names.name_of(node)
    if node in columns and name in _TITLE_COLUMNS:
        return names.TITLE
    if record.marks & DATE and node.is_profile_link:
        return names.AUTHOR
    if name in names.COMMON_FIELDS:
        return name
    is_name = name is None and "name" in node.words and outer.field in _FIELDS_AROUND_TITLES
    return names.TITLE if is_name else None


def _may_be_title(node: Node, context: _Context) -> bool:
    if node.tag == "img":
        return bool(node.link and node.get("alt"))
    if not 0 < node.chars <= MAX_TITLE_CHARS:
        return False
    if node.tag in HEADINGS:
        return True
    if node is node.link:
        # A link around a whole card is no title, but one of its parts is.
        return node.has_own_text or (
            not node.is_wrapper and sum(bool(each.chars) for each in node.children) == 1
        )
    if context.is_in_heading and node.link and node.link.marks & BLOCK:
        return False
    is_marked = (
        bool(node.link) or context.field == names.TITLE or (node.tag == "dt" and context.is_in_heading)
    )
    is_in_text = node.parent is not None and node.parent.has_own_text
    return node.has_own_text and is_marked and (not is_in_text or names.name_of(node) == names.TITLE)


def _is_byline(node: Node, context: _Context) -> bool:
    """Whether an element tells who wrote a post. Forums put that in headings."""
    if context.field in (names.AUTHOR, names.USER_TITLE):
        return True
    if node.tag in HEADINGS and node.marks & AUTHOR and node.marks & DATE and node.links > 1:
        return True
    return not node.href and any(child.is_profile_link for child in node.children[:2])


def _score(node: Node, context: _Context) -> float:
    score = min(node.chars / FULL_TITLE_CHARS, 1.0)
    if context.is_in_heading:
        score += IN_HEADING
    if context.field == names.TITLE:
        score += NAMED_AS_TITLE
    elif context.field not in _FIELDS_AROUND_TITLES or is_only_a_value(node):
        score += OTHER_FIELD
    if node.link:
        score += LINKED
        score += TO_CATEGORY if _CATEGORY_URL.search(node.link.href or "") else 0
        score += IN_SENTENCE if node.link.is_in_sentence else 0
    if node.tag == "img":
        score += ONLY_ALT
    return score + UNSEEN if context.is_hidden else score


def _is_in_control(node: Node) -> bool:
    link = node.link
    if link is None or link is node:
        return is_control(node)
    return is_control(node) or is_action_link(link) or is_control(link)
