"""Finds where a value stands on a page: in elements, text nodes and attributes, as all or part of them."""

import bisect
import difflib
import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from price_parser import Price

from fastcrawl._content.lxml_trees import DomCopy, Element, parse_html
from fastcrawl._content.visible_text import UNSEEN_TAGS, visible_text_in_lxml
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._learn.values import fold, normalize_space, numbers_in

_MAX_PLACES = 200
_MAX_OCCURRENCES = 10_000
_MAX_CONTEXT_CHARS = 400
"""A value is cut out of a text only if the rest of that text is at most this long."""
_MAX_WRAPPERS = 5
_MAX_COMPARED_TEXTS = 5_000
_MAX_COMPARED_CHARS = 200
_LINK_ATTRIBUTES = ("href", "src")
_OTHER_LINK_ATTRIBUTES = ("data-src", "data-original", "data-href", "content", "poster", "action")


class TextNode(NamedTuple):
    parent: Element
    previous: Element | None
    """The sibling that it follows, which may be a comment."""
    text: str


class Place(NamedTuple):
    """An element's text, one of its text nodes or one of its attributes, with a value in it."""

    element: Element
    value: str
    """The value as the page spells it."""
    before: str = ""
    after: str = ""
    node: TextNode | None = None
    attribute: str | None = None

    @property
    def is_whole(self) -> bool:
        return not (self.before + self.after).strip()


class PageText:
    """A page's tree with the folded text of all its text nodes, in which a value is found in one search."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self.root = parse_html(body)
        self._needs_browser_tree = _has_broken_tables(self.root)
        if self._needs_browser_tree and body.document:
            self.root = DomCopy(body.document.tree).root
        self._nodes: list[TextNode] = []
        self._starts: list[int] = []
        self._spans: dict[Element, tuple[int, int]] = {}
        self._text = self._read()
        self._places: dict[str, list[Place]] = {}

    def anchored(self, xpath: str) -> str:
        """Makes a path run on its own tree. An export tries a browser's tree if the path names tbody."""
        return with_condition(xpath, "//tbody") if self._needs_browser_tree else xpath

    def places_of(self, value: str) -> list[Place]:
        if value not in self._places:
            found = [*self._in_text(value), *self._in_attributes(value)]
            self._places[value] = found or list(itertools.islice(self._in_long_texts(value), _MAX_PLACES))
        return self._places[value]

    def spelling_of(self, value: str) -> str | None:
        """Gives a value that is on the page as it is, a number as the page writes it, and else None."""
        if self.places_of(value):
            return value
        numbers = numbers_in(value)
        if len(numbers) != 1 or sum(map(str.isalpha, value)) > len("EUR"):
            return None
        amount, digits = Price.fromstring(value).amount, _significant_digits(numbers[0])
        on_page = (number for node in self._nodes for number in numbers_in(node.text))
        alike = (number for number in on_page if _significant_digits(number) == digits)
        return next((each for each in alike if Price.fromstring(each).amount == amount), None)

    def closest_to(self, value: str) -> str | None:
        """Gives the text or the attribute that is most like a value."""
        texts = itertools.chain((node.text for node in self._nodes), (each[2] for each in self._attributes))
        by_folded = {
            fold(text[:_MAX_COMPARED_CHARS]): text for text in itertools.islice(texts, _MAX_COMPARED_TEXTS)
        }
        close = difflib.get_close_matches(fold(value[:_MAX_COMPARED_CHARS]), by_folded, 1, cutoff=0.4)
        return " ".join(by_folded[close[0]].split()) if close else None

    def nodes_before(self, place: Place, count: int) -> list[TextNode]:
        """Gives the text nodes before a place that are not blank, the nearest first."""
        if place.node:
            index = next(index for index, node in enumerate(self._nodes) if node is place.node)
        else:
            index = bisect.bisect_left(self._starts, self._spans.get(place.element, (0, 0))[0])
        return self._nodes[max(index - count, 0) : index][::-1]

    def nodes_in(self, element: Element) -> list[TextNode]:
        start, end = self._spans.get(element, (0, 0))
        return self._nodes[bisect.bisect_left(self._starts, start) : bisect.bisect_left(self._starts, end)]

    def has_same_text(self, first: Element, second: Element) -> bool:
        return self._spans.get(first) == self._spans.get(second)

    def _read(self) -> str:
        parts: list[str] = []
        length = 0
        waiting: list[TextNode | tuple[Element, int | None]] = [(self.root, None)]
        while waiting:
            entry = waiting.pop()
            if isinstance(entry, TextNode):
                if folded := fold(entry.text):
                    self._nodes.append(entry)
                    self._starts.append(length)
                    parts.append(folded)
                    length += len(folded)
                continue
            element, start = entry
            if start is not None:
                self._spans[element] = start, length
            elif isinstance(element.tag, str) and element.tag not in UNSEEN_TAGS:
                waiting.append((element, length))
                for child in reversed(element):
                    waiting += [TextNode(element, child, child.tail or ""), (child, None)]
                waiting.append(TextNode(element, None, element.text or ""))
        return "".join(parts)

    def _in_text(self, value: str) -> Iterator[Place]:
        folded = fold(value)
        found = (place for start in _starts_of(folded, self._text) for place in self._at(start, len(folded)))
        return itertools.islice(found, _MAX_PLACES)

    def _at(self, start: int, length: int) -> Iterator[Place]:
        """Yields the text node and the innermost elements that hold a stretch of the page's text."""
        index = bisect.bisect_right(self._starts, start) - 1
        node = self._nodes[index]
        offset = start - self._starts[index]
        node_end = self._starts[index + 1] if index + 1 < len(self._starts) else len(self._text)
        if start + length <= node_end:
            if node_end - self._starts[index] - length > _MAX_CONTEXT_CHARS:
                return
            if not (place := _place_in(node.parent, node.text, offset, length)):
                return
            if len(node.parent):
                yield place._replace(node=node)
        holders = (each for each in lineage(node.parent) if self._spans[each][1] >= start + length)
        innermost = None
        for element in itertools.islice(holders, _MAX_WRAPPERS):
            first, last = self._spans[element]
            innermost = innermost or (first, last)
            if (first, last) != innermost or last - first - length > _MAX_CONTEXT_CHARS:
                return
            if element is not node.parent and element.tag in ("head", "body", "html"):
                return
            if (first, last) == (start, start + length):
                yield Place(element, visible_text_in_lxml(element))
            elif place := _place_in(element, "".join(element.itertext()), start - first, length):
                yield place

    @cached_property
    def _attributes(self) -> list[tuple[Element, str, str]]:
        return [
            (element, name, text)
            for element in self._spans
            for name, text in element.items()
            if name.replace("-", "").isalnum() and text.strip()
        ]

    def _in_attributes(self, value: str) -> Iterator[Place]:
        return itertools.islice(self._all_in_attributes(value), _MAX_PLACES)

    def _all_in_attributes(self, value: str) -> Iterator[Place]:
        folded = fold(value)
        may_be_link = "/" in value or "." in value or "?" in value
        url = self._body.absolute([value.strip()])[0] if may_be_link else None
        for element, name, text in self._attributes:
            is_link = url and name in (*_LINK_ATTRIBUTES, *_OTHER_LINK_ATTRIBUTES)
            if is_link and self._body.absolute([text.strip()])[0] == url:
                spelling = url if url and name in _LINK_ATTRIBUTES else text.strip()
                yield Place(element, spelling, attribute=name)
            elif len(text) - len(value) <= _MAX_CONTEXT_CHARS:
                found = (_place_in(element, text, at, len(folded)) for at in _starts_of(folded, fold(text)))
                if place := next(filter(None, found), None):
                    yield place._replace(attribute=name)

    def _in_long_texts(self, value: str) -> Iterator[Place]:
        """Yields the places in scripts and long texts, with only what stands near the value."""
        scripts = (TextNode(script, None, script.text or "") for script in self.root.iter("script"))
        for node in itertools.chain(self._nodes, scripts):
            before, found, after = normalize_space(node.text).partition(value)
            before, after = before[-_MAX_CONTEXT_CHARS:], after[:_MAX_CONTEXT_CHARS]
            if found and _is_between_words(before, found, after):
                yield Place(node.parent, value, before, after, node if len(node.parent) else None)


def lineage(element: Element) -> Iterator[Element]:
    """Yields an element and then its ancestors."""
    yield element
    yield from element.iterancestors()


def with_condition(xpath: str, condition: str) -> str:
    """Makes a path from the root match only if a condition holds, which is then tested once for a page."""
    if xpath.lstrip("(").startswith("/html["):
        return xpath.replace("/html[", f"/html[{condition}][", 1)
    return xpath.replace("//", f"/html[{condition}]//", 1)


def _has_broken_tables(root: Element) -> bool:
    """Whether lxml has put cells inside other cells, as it does after a `<font>` that is never closed."""
    misplaced = "//td[not(parent::tr)] | //tr[not(parent::table or parent::thead or parent::form)]"
    return not root.xpath("boolean(//tbody)") and bool(root.xpath(f"boolean({misplaced})"))


def _starts_of(part: str, text: str) -> Iterator[int]:
    start = text.find(part) if part else -1
    for _ in range(_MAX_OCCURRENCES):
        if start < 0:
            return
        yield start
        start = text.find(part, start + len(part))


def _place_in(element: Element, text: str, offset: int, length: int) -> Place | None:
    """Splits a text around a stretch of its folded form. Gives None if that would split a word."""
    text = normalize_space(text)
    ends = list(itertools.accumulate(len(fold(character)) for character in text))
    first, last = bisect.bisect_right(ends, offset), bisect.bisect_left(ends, offset + length) + 1
    before, value, after = text[:first], text[first:last], text[last:]
    return Place(element, value, before, after) if value and _is_between_words(before, value, after) else None


def _is_between_words(before: str, value: str, after: str) -> bool:
    return not _continues(value[0], before[::-1]) and not _continues(value[-1], after)


def _continues(edge: str, rest: str) -> bool:
    """Whether the text beside a value goes on with its number, or its word in a script with case."""
    if edge.isdigit():
        return rest[:1].isdigit() or (rest[:1] in (".", ",") and rest[1:2].isdigit())
    return all(character.lower() != character.upper() for character in (edge, rest[:1]))


def _significant_digits(number: str) -> str:
    return "".join(filter(str.isdigit, number)).strip("0")
