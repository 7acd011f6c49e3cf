"""Finds the links and buttons that may belong to a pager, and reads each with its surroundings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from fastcrawl._items.pagination.elements import Element, Elements
from fastcrawl._items.pagination.labels import (
    MAX_LABEL_CHARS,
    Label,
    label_of_names,
    label_of_text,
    name_parts,
    page_number,
)

_URL_ATTRIBUTES = (
    "data-next-url", "data-next-page-url", "data-next-page", "data-next", "data-href", "data-url", "hx-get",
)  # fmt: skip
_CONTROLS = ":is(a, area, link[rel~=next i], option[selected] + option, [onclick], {})".format(
    ", ".join(f"[{name}]" for name in _URL_ATTRIBUTES)
)
_SCRIPTED_URL = re.compile(
    r"""location(?:\.href)?\s{0,3}(?:=|\.assign\()\s{0,3}(['"])([^'"]{1,2000})\1(?!\s{0,3}\+)"""
)
_LOOKS_LIKE_URL = re.compile(r"https?://|[/?]|[\w./-]{1,200}(?:\?|\.html?$)")
_PAGED_HREF = re.compile(r"(?:pag|pg|seite|[?&/]p|offset|start)[\w\]]{0,8}[=/_-]?\d")
_NEXT_IN_NAMES = re.compile(r"next|nxt|older|more|forward|weiter|suivant|siguiente|volgende")
_TEXT_ATTRIBUTES = ("aria-label", "title", "alt", "value", "data-original-title")
_WIDGET_LEVELS = 4
_SIDEBAR_LEVELS = 8
_MAX_INNER_NODES = 30
_MAX_NODES_BETWEEN_NUMBERS = 40
_ARROWS = (Label.ARROW, Label.DOUBLE_ARROW)
_MAY_LEAD_ON = {Label.NEXT_PAGE, Label.OLDER, Label.NEXT, Label.MORE, Label.MENTION, Label.NUMBER, *_ARROWS}


@dataclass(frozen=True)
class Control:
    """A link or a button."""

    href: str
    text: Label
    """What it says to a reader."""
    names: Label
    """What its classes and its icon say."""
    has_rel_next: bool
    is_shown: bool
    """False for a `<link>`."""
    number: int | None
    """The page number that it shows."""
    is_current: bool
    follows_current: bool
    """Whether its number comes right after that of the current page."""
    is_in_pager: bool
    is_in_other_widget: bool
    """Whether it belongs to a carousel, a calendar or the links between posts."""
    is_in_sidebar: bool


def controls_of(tree: LexborHTMLParser) -> list[Control]:
    """Gives each enabled control that has any sign of leading to another page of a list."""
    reader = _Reader(tree)
    return list(filter(None, map(reader.read, tree.css(_CONTROLS))))


class _Reader:
    def __init__(self, tree: LexborHTMLParser) -> None:
        self._elements = Elements()
        roots = filter(None, (tree.root, tree.body))
        self._is_right_to_left = any((root.attrs.get("dir") or "").lower() == "rtl" for root in roots)

    def read(self, node: LexborNode) -> Control | None:
        element = Element(node)
        href = _href_of(element)
        if not href:
            return None
        shown = _short_text(node)
        text = label_of_text(shown, self._is_right_to_left)
        own = self._elements.with_wrapper(element)
        has_rel_next = "next" in (element.attributes.get("rel") or "").lower().split()
        has_other_sign = has_rel_next or _has_next_attribute(element) or _PAGED_HREF.search(href.lower())
        is_worded = text not in _MAY_LEAD_ON and text is not Label.NONE
        if is_worded and not (has_other_sign or any(_NEXT_IN_NAMES.search(e.names.lower()) for e in own)):
            # Most links end here, before the costlier part.
            return None
        text, names = self._labels(text, own)
        if not (has_other_sign or _MAY_LEAD_ON & {text, names}) or any(e.is_disabled for e in own):
            return None
        number = page_number(shown) if text is Label.NUMBER else None
        around = list(islice(self._elements.around(node), _SIDEBAR_LEVELS))
        near = [element, *around[:_WIDGET_LEVELS]]
        return Control(
            href=href,
            text=text,
            names=names,
            has_rel_next=has_rel_next,
            is_shown=node.tag != "link",
            number=number,
            is_current=number is not None and any(e.is_current for e in own),
            follows_current=number is not None and self._current_page_before(node) == number - 1,
            is_in_pager=any(e.is_pager for e in near),
            is_in_other_widget=any(e.is_other_widget for e in near),
            is_in_sidebar=any(e.is_sidebar for e in around),
        )

    def _labels(self, text: Label, own: list[Element]) -> tuple[Label, Label]:
        """Gives what a control says in its text or else its `title`, and in its classes or else its icon."""
        link = own[0]
        if _has_next_attribute(link):
            return Label.NONE, Label.NEXT
        nodes = islice(link.node.traverse(), 1, _MAX_INNER_NODES)
        inner = [Element(node) for node in nodes if node.is_element_node]
        if text is Label.NONE or text in _ARROWS:
            text = self._label_in_attributes([link, *inner]) or text
        parts = set().union(*(element.name_parts for element in own))
        names = label_of_names(parts, self._is_right_to_left)
        if names is Label.NONE:
            names = label_of_names(name_parts(" ".join(map(_icon_names, inner))), self._is_right_to_left)
        if "last" in parts and names is not Label.NEXT and (text is Label.NONE or text in _ARROWS):
            text = Label.END
        return text, names

    def _label_in_attributes(self, elements: list[Element]) -> Label | None:
        texts = (element.attributes.get(name) for element in elements for name in _TEXT_ATTRIBUTES)
        labels = (
            label_of_text(text[: MAX_LABEL_CHARS + 1], self._is_right_to_left) for text in texts if text
        )
        return next((label for label in labels if label not in (Label.NONE, Label.NUMBER)), None)

    def _current_page_before(self, link: LexborNode) -> int | None:
        """Gives the number that is shown before a link, if it is marked as current or is no link itself."""
        for node in islice(_nodes_before(link), _MAX_NODES_BETWEEN_NUMBERS):
            text = (node.text_content or "").strip()[-MAX_LABEL_CHARS:]
            if not any(map(str.isdecimal, text)):
                continue
            for holder in islice(self._elements.around(node), _WIDGET_LEVELS):
                is_link = holder.node.tag == "a" and _href_of(holder)
                if is_link and not any(e.is_current for e in self._elements.with_wrapper(holder)):
                    return None
            # The text may begin with other numbers and words, as "Pages (7): 1" does.
            return page_number(text.rpartition(":")[2])
        return None


def _href_of(element: Element) -> str | None:
    """Gives where a control leads. That of a button, or of a link for scripts, is in another attribute."""
    attributes = element.attributes
    href = (attributes.get("href") or "").strip()
    if href and not href.lower().startswith(("#", "javascript:")):
        return href
    for name in ("value",) if element.node.tag == "option" else _URL_ATTRIBUTES:
        if _LOOKS_LIKE_URL.match(value := attributes.get(name) or ""):
            return value
    scripted = _SCRIPTED_URL.search(attributes.get("onclick") or href)
    return scripted[2] if scripted else None


def _has_next_attribute(element: Element) -> bool:
    """Whether it names the next page for a script, as the list itself does on a page that scrolls on."""
    return "href" not in element.attributes and any(
        name.startswith("data-next") for name in element.attributes
    )


def _short_text(node: LexborNode) -> str:
    """Gives the text of a control's first nodes, so that a large one costs no more than a small one."""
    pieces = []
    for inner in islice(node.traverse(include_text=True), _MAX_INNER_NODES):
        piece = (inner.text_content or "").strip()
        if piece and inner.parent and inner.parent.tag not in ("style", "script"):
            pieces.append(piece)
    return " ".join(pieces)[: MAX_LABEL_CHARS + 1]


def _icon_names(element: Element) -> str:
    """Gives an element's names, with that of its image or of the SVG symbol that it uses."""
    source = next(filter(None, map(element.attributes.get, ("src", "href", "xlink:href"))), "")
    file_name = "" if source.startswith("data:") else source.partition("?")[0].rpartition("/")[2]
    return f"{element.names} {file_name}"


def _nodes_before(start: LexborNode) -> Iterator[LexborNode]:
    """Walks backwards through the document."""
    node: LexborNode | None = start
    while node is not None:
        yield node
        if node.prev is None:
            node = node.parent
            continue
        node = node.prev
        while node.last_child is not None:
            yield node
            node = node.last_child
