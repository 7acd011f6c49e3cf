"""Reads what the tags, classes and ARIA attributes around a link say of it."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from selectolax.lexbor import LexborNode

from fastcrawl._items.pagination.labels import name_parts

_NAME_ATTRIBUTES = ("class", "id", "data-testid", "data-test", "data-icon", "data-action")
_MAX_NAME_CHARS = 500
_MAX_SIBLINGS = 10
_PAGER_NAME = re.compile(
    r"pagin[ag]|pagnation|pager|page[ _-]?(?:nav|links?|numbers?|list|bar)|\bpages\b", re.IGNORECASE
)
_OTHER_WIDGET_NAME = re.compile(
    r"carousel|slider|slideshow|swiper|slick|lightbox|calendar|datepicker"
    r"|(?<![a-z])(?:post|article|entry|product|image|chapter)[_-]{0,2}(?:nav|next)"
    r"|(?:next|adjacent)[_-]?(?:post|article|entry|product|story)(?![a-z])",
    re.IGNORECASE,
)
_CURRENT_NAMES = frozenset({"current", "active", "selected", "cur", "curr", "on", "now", "here", "actual"})


class Element:
    """An element of the DOM. Each fact is worked out once, however many links the element holds."""

    def __init__(self, node: LexborNode) -> None:
        self.node = node
        self.attributes = node.attributes
        self.names = " ".join(filter(None, map(self.attributes.get, _NAME_ATTRIBUTES)))[:_MAX_NAME_CHARS]
        """Its classes, its id and the like."""

    @cached_property
    def name_parts(self) -> set[str]:
        return name_parts(self.names)

    @cached_property
    def is_wrapper(self) -> bool:
        """Whether its names describe the link within it, as those of `<li class="next">` do."""
        elements = [child for child in islice(self.node.iter(), _MAX_SIBLINGS) if child.is_element_node]
        return len(elements) == 1 or self.node.tag == "li"

    @cached_property
    def is_pager(self) -> bool:
        return bool(_PAGER_NAME.search(f"{self.names} {self.attributes.get('aria-label') or ''}"))

    @cached_property
    def is_other_widget(self) -> bool:
        """Whether it is a carousel, a calendar, or the links between posts."""
        return bool(_OTHER_WIDGET_NAME.search(self.names))

    @cached_property
    def is_sidebar(self) -> bool:
        is_marked = self.node.tag == "aside" or self.attributes.get("role") == "complementary"
        return is_marked or "sidebar" in self.names.split()

    @property
    def is_disabled(self) -> bool:
        if self.attributes.get("aria-disabled") == "true" or self._has_flag("disabled"):
            return True
        return not self.name_parts.isdisjoint(("disabled", "disable"))

    @property
    def is_current(self) -> bool:
        return self._has_flag("aria-current") or not self.name_parts.isdisjoint(_CURRENT_NAMES)

    def _has_flag(self, name: str) -> bool:
        return self.attributes.get(name, "false") != "false"


class Elements:
    """The elements of one page that have been read."""

    def __init__(self) -> None:
        self._by_id: dict[int, Element] = {}

    def around(self, node: LexborNode) -> Iterator[Element]:
        """Gives a node's ancestors, the nearest first. Those from `<body>` up describe the page, not it."""
        parent = node.parent
        while parent is not None and parent.tag not in ("body", "html"):
            if parent.mem_id not in self._by_id:
                self._by_id[parent.mem_id] = Element(parent)
            yield self._by_id[parent.mem_id]
            parent = parent.parent

    def with_wrapper(self, element: Element) -> list[Element]:
        parent = next(self.around(element.node), None)
        return [element, parent] if parent and parent.is_wrapper else [element]
