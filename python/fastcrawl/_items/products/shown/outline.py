"""A page as a list of its pieces of text, with the range of that list that each element covers.

It is made in one walk of the DOM. After that, an element's text and the distance between two places need no
further walk. A position is an index of the list.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

from selectolax.lexbor import LexborNode

from fastcrawl._items.prices import UNSEEN_TAGS
from fastcrawl._items.products.shown.hints import NO_HINTS, Hints, hints_of

MAX_ELEMENTS = 60_000
"""The rest of a larger page is not read."""
MAX_TEXT_CHARS = 600
"""A longer piece of text is prose, and only its beginning is read."""

_SKIPPED_TAGS = UNSEEN_TAGS | {"svg", "textarea", "iframe", "pre", "code", "-comment"}
_ORDER = attrgetter("order")
_START = attrgetter("start")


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
    def __init__(self, body: LexborNode) -> None:
        self.root = Element(body, "body", None, 0, 0)
        self.texts: list[str] = []
        self.nodes: list[LexborNode] = []
        self.parents: list[Element] = []
        self.by_tag: defaultdict[str, list[Element]] = defaultdict(list)
        self._walk()
        self.lowered = [text.lower() for text in self.texts]

    def _walk(self) -> None:
        texts, nodes, parents, by_tag = self.texts, self.nodes, self.parents, self.by_tag
        parent: Element | None = self.root
        node = self.root.node.first_child
        order = 0
        while parent:
            if node is None or order >= MAX_ELEMENTS:
                parent.end, parent.last = len(texts), order
                node, parent = parent.node.next, parent.parent
                continue
            tag = node.tag
            if tag == "-text":
                if text := (node.text_content or "").strip():
                    texts.append(" ".join(text[:MAX_TEXT_CHARS].split()))
                    nodes.append(node)
                    parents.append(parent)
            elif tag and tag not in _SKIPPED_TAGS:
                order += 1
                parent = Element(node, tag, parent, order, len(texts))
                by_tag[tag].append(parent)
                node = node.first_child
                continue
            node = node.next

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
