"""A page as a list of its pieces of text, with the range of that list that each element covers.

It is made in one walk of the DOM. After that, an element's text and the distance between two places need no
further walk. A position is an index of the list.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from fastcrawl._content.visible_text import UNSEEN_TAGS
from fastcrawl._items.products.shown.hints import NO_HINTS, Hints, hints_of

MAX_ELEMENTS = 30_000
MAX_PIECES = 6_000
"""The rest of a larger page is not read."""
MAX_OPTIONS = 12
MAX_TEXT_CHARS = 1000
"""A longer piece of text is prose, and only its beginning is read."""

_SKIPPED_TAGS = UNSEEN_TAGS | {"svg", "textarea", "iframe", "pre", "code", "-comment"}
_ORDER = attrgetter("order")
_START = attrgetter("start")


class Window(NamedTuple):
    """A part of a page: an element, and a number of pieces of text on either side of its start."""

    centre: LexborNode
    before: int
    after: int


class Element:
    """An element, whose text is at the positions from `start` up to `end`."""

    __slots__ = ("_hints", "end", "last", "node", "order", "parent", "start", "tag")

    def __init__(self, node: LexborNode, tag: str, parent: "Element | None", order: int, start: int) -> None:
        self.node = node
        self.tag = tag
        self.parent = parent
        self.order = self.last = order
        """Its number in document order, and that of its last descendant."""
        self.start = self.end = start
        self._hints: Hints | None = None

    @property
    def hints(self) -> Hints:
        if self._hints is None:
            self._hints = hints_of(self.tag, self.node.attributes)
        return self._hints

    @property
    def size(self) -> int:
        """The number of its pieces of text."""
        return self.end - self.start

    def get(self, attribute: str) -> str:
        return self.node.attrs.get(attribute) or ""

    def contains(self, other: "Element") -> bool:
        return self.order <= other.order <= self.last

    def lineage(self) -> Iterator["Element"]:
        """Gives the element and then each of its ancestors."""
        element: Element | None = self
        while element:
            yield element
            element = element.parent

    def common_ancestor(self, other: "Element") -> "Element":
        element = self
        while element.parent and not element.order <= other.order <= element.last:
            element = element.parent
        return element

    def close_hints(self, max_size: int) -> Hints:
        """Gives the hints of the element and of those ancestors that have little other text."""
        hints = self.hints
        element = self.parent
        while element and element.size <= max_size:
            hints |= element.hints
            element = element.parent
        return hints


class Outline:
    def __init__(self, body: LexborNode, window: Window | None = None) -> None:
        self.root = Element(body, "body", None, 0, 0)
        self.is_whole = window is None
        self.texts: list[str] = []
        self.nodes: list[LexborNode] = []
        self.parents: list[Element] = []
        self.by_tag: defaultdict[str, list[Element]] = defaultdict(list)
        if window is None:
            self._walk(self.root, body.first_child, MAX_PIECES)
        else:
            first, pieces = _step_back(window.centre, window.before)
            self._walk(self._enter_ancestors(first), first, pieces + window.after)
        self.lowered = [text.lower() for text in self.texts]

    def _enter_ancestors(self, node: LexborNode) -> Element:
        ancestors = []
        ancestor = node.parent
        while ancestor and ancestor.mem_id != self.root.node.mem_id:
            ancestors.append(ancestor)
            ancestor = ancestor.parent
        parent = self.root
        for order, ancestor in enumerate(reversed(ancestors), 1):
            parent = Element(ancestor, ancestor.tag or "", parent, order, 0)
            self.by_tag[parent.tag].append(parent)
        return parent

    def _walk(self, first_parent: Element, node: LexborNode | None, max_pieces: int) -> None:
        texts, nodes, parents, by_tag = self.texts, self.nodes, self.parents, self.by_tag
        parent: Element | None = first_parent
        order, position = first_parent.order, 0
        while parent is not None:
            if node is None:
                parent.end, parent.last = position, order
                has_room = position < max_pieces and order < MAX_ELEMENTS
                node = parent.node.next if has_room else None
                parent = parent.parent
            elif node.is_text_node:
                if not node.is_empty_text_node and (
                    words := (node.text_content or "")[:MAX_TEXT_CHARS].split()
                ):
                    texts.append(" ".join(words))
                    nodes.append(node)
                    parents.append(parent)
                    position += 1
                node = node.next
            elif (tag := node.tag or "") in _SKIPPED_TAGS:
                node = node.next
            elif tag == "option" and position - parent.start >= MAX_OPTIONS:
                node = None
            else:
                order += 1
                parent = Element(node, tag, parent, order, position)
                by_tag[tag].append(parent)
                node = node.first_child

    def text_of(self, element: Element) -> str:
        return " ".join(self.texts[element.start : element.end])

    def inside(self, element: Element, tag: str, limit: int) -> list[Element]:
        """Gives the first elements with a tag among an element and its descendants."""
        elements = self.by_tag[tag]
        first = bisect_left(elements, element.order, key=_ORDER)
        return [found for found in elements[first : first + limit] if found.order <= element.last]

    def between(self, first: int, last: int, tag: str) -> list[Element]:
        """Gives the elements with a tag that begin between two positions."""
        elements = self.by_tag[tag]
        return elements[bisect_left(elements, first, key=_START) : bisect_left(elements, last, key=_START)]


def _step_back(node: LexborNode, max_pieces: int) -> tuple[LexborNode, int]:
    """Gives an earlier node of the main content, and how many pieces of text back it is."""
    pieces = 0
    for _ in range(MAX_ELEMENTS):
        if (previous := node.prev) is None:
            parent = node.parent
            if parent is None or parent.tag in ("main", "body"):
                break
            node = parent
            continue
        node = previous
        while (child := node.last_child) is not None and node.tag not in _SKIPPED_TAGS:
            node = child
        if node.is_text_node and not node.is_empty_text_node:
            pieces += 1
            if pieces == max_pieces:
                break
    return node, pieces


class Regions:
    """The hints that elements inherit, from those ancestors that are not also the ancestors of an anchor.

    A class such as `with-sidebar` on a wrapper of the whole page says nothing about one part of it.
    """

    def __init__(self, anchor: Element) -> None:
        self._hints = dict.fromkeys(anchor.lineage(), NO_HINTS)

    def hints(self, element: Element) -> Hints:
        unknown = []
        while element not in self._hints and element.parent:
            unknown.append(element)
            element = element.parent
        hints = self._hints[element]
        for descendant in reversed(unknown):
            hints = self._hints[descendant] = hints | descendant.hints
        return hints
