"""Reads one cell of a table: its text as it is shown, its links, and how it is marked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from fastcrawl._content.visible_text import HIDDEN_ATTRIBUTE, collapse_spaces, visible_text

_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_BOLD_STYLE = re.compile(r"font-weight\s*:\s*(?:bold|[6-9]00)", re.IGNORECASE)
_SCREEN_READER_CLASSES = frozenset({"sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text"})
_LEFT_OUT_CLASSES = _SCREEN_READER_CLASSES | {
    "sortkey", "sort-key", "footnote-reference", "footnote-ref", "headerlink", "hash-link", "mw-editsection",
    "copybutton", "tablesaw-cell-label", "ui-table-cell-label",
}  # fmt: skip
_HEADER_ROLES = ("columnheader", "rowheader")
_FIELD_TAGS = ("input", "select", "textarea")


@dataclass(frozen=True, eq=False, slots=True)
class Cell:
    node: LexborNode
    text: str
    hrefs: tuple[str, ...] = ()
    is_header: bool = False
    is_bold: bool = False
    is_all_links: bool = False
    has_field: bool = False
    """Whether it holds a field of a form."""

    @property
    def is_heading(self) -> bool:
        return self.is_header or self.is_bold


def read_cell(node: LexborNode) -> Cell:
    is_header = node.tag == "th" or node.attrs.get("role") in _HEADER_ROLES
    is_bold = _is_bold(node)
    child = node.first_child
    if child is None or (child.is_text_node and child.next is None):
        return Cell(node, collapse_spaces(node.text()), is_header=is_header, is_bold=is_bold)

    text = shown_text(node)
    inner = list(_shown_elements(node))
    links = [element for element in inner if element.tag == "a" and element.attrs.get("href")]
    bold = next(filter(_is_bold, inner), None)
    return Cell(
        node,
        text or _text_of_icons(node, inner),
        tuple(dict.fromkeys(link.attrs["href"] or "" for link in links)),
        is_header,
        is_bold or (bold is not None and _letters([bold]) >= _count_letters(text) > 0),
        is_all_links=bool(links) and _letters(links) >= _count_letters(text),
        has_field=any(
            element.tag in _FIELD_TAGS and element.attrs.get("type") != "hidden" for element in inner
        ),
    )


def shown_text(element: LexborNode) -> str:
    return visible_text(element, with_hidden=True, leaves_out=_is_left_out)


def _shown_elements(parent: LexborNode) -> Iterator[LexborNode]:
    waiting = list(parent.iter())[::-1]
    while waiting:
        node = waiting.pop()
        if node.is_element_node and not _is_left_out(node):
            yield node
            waiting.extend(list(node.iter())[::-1])


def is_undisplayed(element: LexborNode) -> bool:
    attributes = element.attributes
    if "hidden" in attributes or HIDDEN_ATTRIBUTE in attributes:
        return True
    return bool(_HIDING_STYLE.search(attributes.get("style") or ""))


def classes_of(element: LexborNode) -> list[str]:
    return (element.attrs.get("class") or "").lower().split()


def _is_left_out(element: LexborNode) -> bool:
    """Whether an element is hidden, is a control of the page, or is the mark of a footnote."""
    if is_undisplayed(element) or not _LEFT_OUT_CLASSES.isdisjoint(classes_of(element)):
        return True
    if element.tag == "option":
        return "selected" not in element.attributes
    return element.attrs.get("role") == "doc-noteref" or _is_footnote_mark(element)


def _is_footnote_mark(element: LexborNode) -> bool:
    """Whether an element is a raised link to a place in the page, written in either order of the tags."""
    if element.tag not in ("sup", "a"):
        return False
    child = element.first_child
    if child is None or {element.tag, child.tag} != {"sup", "a"}:
        return False
    link = element if element.tag == "a" else child
    return (link.attrs.get("href") or "").startswith("#")


def _is_bold(element: LexborNode) -> bool:
    return element.tag in ("b", "strong") or bool(_BOLD_STYLE.search(element.attrs.get("style") or ""))


def _letters(elements: list[LexborNode]) -> int:
    return sum(_count_letters(element.text()) for element in elements)


def _count_letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _text_of_icons(cell: LexborNode, inner: list[LexborNode]) -> str:
    """Gives the words for what a cell with no text shows, such as the `alt` of a tick or a field's value."""
    for element in inner:
        attributes = element.attributes
        if element.tag == "input":
            if attributes.get("type") in ("checkbox", "radio"):
                return "[x]" if "checked" in attributes else "[ ]"
            label = None if attributes.get("type") in ("hidden", "password") else attributes.get("value")
        else:
            label = attributes.get("alt") or attributes.get("aria-label") or attributes.get("title")
        if label:
            return collapse_spaces(label)
    spoken = (
        element
        for element in cell.traverse()
        if element.is_element_node and _SCREEN_READER_CLASSES.intersection(classes_of(element))
    )
    return next(map(visible_text, spoken), "")
