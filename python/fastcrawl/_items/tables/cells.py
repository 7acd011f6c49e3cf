"""Reads one cell of a table: its text as it is shown, its links, and how it is marked."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from fastcrawl._content.visible_text import HIDDEN_ATTRIBUTE, collapse_spaces, visible_text

_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_BOLD_STYLE = re.compile(r"font-weight\s*:\s*(?:bold|[6-9]00)", re.IGNORECASE)
_SCREEN_READER_CLASSES = frozenset({"sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text"})
_LEFT_OUT_CLASSES = _SCREEN_READER_CLASSES | {
    "sortkey", "sort-key", "footnote-reference", "footnote-ref", "headerlink", "hash-link", "permalink",
    "mw-editsection", "copybutton", "tablesaw-cell-label", "ui-table-cell-label",
}  # fmt: skip
_FIELD_TAGS = ("input", "select", "textarea")
_MAX_NAME_CHARS = 300


@dataclass(eq=False, slots=True)
class Cell:
    node: LexborNode
    text: str
    hrefs: list[str] = field(default_factory=list)
    is_header: bool = False
    has_light_text: bool = False
    """Whether any of its letters or digits is not bold."""
    has_unlinked_text: bool = False
    has_field: bool = False
    """Whether it holds a field of a form."""

    @property
    def is_heading(self) -> bool:
        return self.is_header or (not self.has_light_text and has_letters(self.text))


def read_cell(node: LexborNode) -> Cell:
    cell = Cell(node, shown_text(node), is_header=is_header_cell(node))
    icon_text = ""
    waiting = [(node, False, False)]
    while waiting:
        inner, is_bold, is_linked = waiting.pop()
        if inner.is_text_node and has_letters(inner.text_content or ""):
            cell.has_light_text |= not is_bold
            cell.has_unlinked_text |= not is_linked
        if not inner.is_element_node:
            continue
        if not cell.text:
            icon_text = icon_text or _text_in_place_of(inner)
        if inner is not node and _is_left_out(inner):
            continue
        attributes = inner.attributes
        href = attributes.get("href") if inner.tag == "a" else None
        if href and not href.lstrip().lower().startswith("javascript:") and href != "#":
            cell.hrefs.append(href)
        cell.has_field |= inner.tag in _FIELD_TAGS and attributes.get("type") != "hidden"
        is_bold = (
            is_bold or inner.tag in ("b", "strong") or bool(_BOLD_STYLE.search(attributes.get("style") or ""))
        )
        children = list(inner.iter(include_text=True))
        waiting += [(child, is_bold, is_linked or bool(href)) for child in reversed(children)]
    if icon_text:
        cell.text, cell.has_light_text = icon_text, True
    return cell


def shown_text(element: LexborNode) -> str:
    """Gives an element's text without its hidden parts and footnote marks, even if it is hidden itself."""
    is_hidden = HIDDEN_ATTRIBUTE in element.attributes
    return visible_text(element, with_hidden=is_hidden, leaves_out=_is_left_out)


def has_letters(text: str) -> bool:
    """Whether a text has any letter or digit."""
    return any(map(str.isalnum, text))


def is_header_cell(cell: LexborNode) -> bool:
    return cell.tag == "th" or cell.attrs.get("role") in ("columnheader", "rowheader")


def is_undisplayed(element: LexborNode) -> bool:
    attributes = element.attributes
    return "hidden" in attributes or bool(_HIDING_STYLE.search(attributes.get("style") or ""))


def names_of(element: LexborNode) -> str:
    """Gives an element's classes and its id, in lower case."""
    return f"{element.attrs.get('class') or ''} {element.attrs.get('id') or ''}"[:_MAX_NAME_CHARS].lower()


def _has_class(element: LexborNode, classes: frozenset[str]) -> bool:
    return not classes.isdisjoint((element.attrs.get("class") or "").split())


def _is_left_out(element: LexborNode) -> bool:
    """Whether an element is hidden, is a control of the page, or is the mark of a footnote."""
    if is_undisplayed(element) or _has_class(element, _LEFT_OUT_CLASSES):
        return True
    if element.tag == "option":
        return "selected" not in element.attributes
    return element.attrs.get("role") == "doc-noteref" or _is_footnote_mark(element)


def _is_footnote_mark(element: LexborNode) -> bool:
    """Whether an element is a raised link to a place in the page, with the two tags in either order."""
    child = element.first_child
    if child is None or {element.tag, child.tag} != {"sup", "a"}:
        return False
    link = element if element.tag == "a" else child
    return (link.attrs.get("href") or "").startswith("#")


def _text_in_place_of(element: LexborNode) -> str:
    """Gives the words for what shows no text, such as the `alt` of a tick or the value of a field."""
    attributes = element.attributes
    if _has_class(element, _SCREEN_READER_CLASSES):
        return visible_text(element)
    if element.tag in ("td", "th") or is_undisplayed(element):
        return ""
    if element.tag != "input":
        return collapse_spaces(
            attributes.get("alt") or attributes.get("aria-label") or attributes.get("title") or ""
        )
    if attributes.get("type") in ("checkbox", "radio"):
        return "[x]" if "checked" in attributes else "[ ]"
    return "" if attributes.get("type") in ("hidden", "password") else attributes.get("value") or ""
