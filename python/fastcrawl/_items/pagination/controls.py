"""Finds the links and buttons that may belong to a pager, and reads each with its surroundings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from fastcrawl._content.visible_text import collapse_spaces
from fastcrawl._items.pagination.labels import (
    MAX_LABEL_CHARS,
    Label,
    label_of_names,
    label_of_text,
    name_parts,
    page_number,
)

_URL_ATTRIBUTES = (
    "data-next-url", "data-next-page-url", "data-next-page", "data-next", "data-href", "data-url",
    "data-link", "hx-get", "data-hx-get",
)  # fmt: skip
_CONTROLS = ":is(a, area, link[rel~=next i], button, [onclick], {})".format(
    ", ".join(f"[{name}]" for name in _URL_ATTRIBUTES)
)
_SCRIPTED_URL = re.compile(r"""location(?:\.href)?\s{0,3}(?:=|\.assign\()\s{0,3}(['"])([^'"]{1,2000})\1""")
_LOOKS_LIKE_URL = re.compile(r"https?://|[/?]|[\w./-]{1,200}(?:\?|\.html?$)")
_PAGED_HREF = re.compile(r"(?:pag|pg|seite|[?&/]p|offset|start)[\w\]]{0,8}[=/_-]?\d", re.IGNORECASE)
_HINT = re.compile(r"next|nxt|older|more|forward|weiter|suivant|siguiente|volgende", re.IGNORECASE)
_TEXT_ATTRIBUTES = ("aria-label", "title", "alt", "value", "data-original-title")
_NAME_ATTRIBUTES = ("class", "id", "data-testid", "data-test", "data-icon", "data-action")
_PAGER_NAME = re.compile(
    r"pagina[tcz]|pagin[ag]|pager|pagenav|page[ _-]?(?:nav|links?|numbers?|list|bar)|\bpages\b|pagnation",
    re.IGNORECASE,
)
_OTHER_WIDGET = re.compile(
    r"carousel|slider|slideshow|swiper|slick|lightbox|calendar|datepicker"
    r"|(?<![a-z])(?:post|article|entry|product|image|chapter)[_-]{0,2}(?:nav|next)"
    r"|(?:next|adjacent)[_-]?(?:post|article|entry|product|story)(?![a-z])",
    re.IGNORECASE,
)
_CURRENT_NAMES = frozenset({"current", "active", "selected", "cur", "curr", "on", "now", "here", "actual"})
_PAGER_LEVELS = 4
_SIDEBAR_LEVELS = 8
_MAX_INNER_NODES = 30
_MAX_NODES_BETWEEN_NUMBERS = 40
_LEADS_ON = frozenset(Label) - {Label.PREVIOUS, Label.END, Label.TITLE, Label.NONE}


@dataclass(frozen=True)
class Control:
    """A link or a button."""

    href: str
    text: Label
    """What it says to a reader."""
    names: Label
    """What its classes and its icon say."""
    has_rel_next: bool
    number: int | None
    """The page number that it shows."""
    is_current: bool
    follows_current: bool
    """Whether its number comes right after that of the current page."""
    is_in_pager: bool
    is_in_other_widget: bool
    """Whether it belongs to a carousel, a calendar, a sidebar or the links between posts."""


def controls_of(tree: LexborHTMLParser) -> Iterator[Control]:
    """Gives each enabled control that has any sign of leading to another page of a list."""
    is_right_to_left = tree.css_first("html[dir=rtl i], body[dir=rtl i], body.rtl") is not None
    for node in tree.css(_CONTROLS):
        href = _href_of(node.attributes)
        if href and (control := _read(node, href, is_right_to_left)):
            yield control


def _href_of(attributes: dict[str, str | None]) -> str | None:
    """Gives where a control leads. That of a button, or of a link for scripts, is in another attribute."""
    href = (attributes.get("href") or "").strip()
    if href and not href.lower().startswith(("#", "javascript:")):
        return href
    for name in _URL_ATTRIBUTES:
        if _LOOKS_LIKE_URL.match(value := attributes.get(name) or ""):
            return value
    scripted = _SCRIPTED_URL.search(attributes.get("onclick") or href)
    return scripted[2] if scripted else None


def _read(node: LexborNode, href: str, is_right_to_left: bool) -> Control | None:
    attributes = node.attributes
    shown = _short_text(node)
    text = label_of_text(shown, is_right_to_left)
    has_rel_next = "next" in (attributes.get("rel") or "").lower().split()
    wrappers = _with_wrappers(node)
    own_names = " ".join(map(_names_of, wrappers))
    own_names += "".join(f" {name}" for name in attributes if name.startswith("data-next"))
    if shown and not (
        text in _LEADS_ON or has_rel_next or _HINT.search(own_names) or _PAGED_HREF.search(href)
    ):
        return None
    parts = name_parts(own_names)
    if parts & {"disabled", "disable"} or any(map(_is_disabled, wrappers)):
        return None
    inner = [part for part in islice(node.traverse(), _MAX_INNER_NODES) if part.is_element_node]
    if text in (Label.NONE, Label.ARROW, Label.DOUBLE_ARROW):
        text = _label_of_attributes(inner, is_right_to_left) or text
    names = label_of_names(parts, is_right_to_left)
    if names is Label.NONE:
        names = label_of_names(name_parts(" ".join(map(_icon_names_of, inner[1:]))), is_right_to_left)
    if "last" in parts and names is not Label.NEXT and text in (Label.ARROW, Label.DOUBLE_ARROW):
        text = Label.END
    if not (text in _LEADS_ON or names in _LEADS_ON or has_rel_next or _PAGED_HREF.search(href)):
        return None
    number = page_number(shown) if text is Label.NUMBER else None
    lineage = list(islice(_lineage(node), _SIDEBAR_LEVELS))
    near_names = " ".join(
        f"{_names_of(near)} {near.attrs.get('aria-label')}" for near in lineage[:_PAGER_LEVELS]
    )
    return Control(
        href=href,
        text=text,
        names=names,
        has_rel_next=has_rel_next,
        number=number,
        is_current=number is not None and _is_marked_current(node),
        follows_current=number is not None and _current_page_before(node) == number - 1,
        is_in_pager=bool(_PAGER_NAME.search(near_names)),
        is_in_other_widget=bool(_OTHER_WIDGET.search(near_names)) or any(map(_is_sidebar, lineage)),
    )


def _short_text(node: LexborNode) -> str:
    """Gives the text of a control's first nodes, so that a large one costs no more than a small one."""
    inner = islice(node.traverse(include_text=True), _MAX_INNER_NODES)
    pieces = [piece for part in inner if (piece := part.text_content) and _is_prose(part)]
    return collapse_spaces(" ".join(pieces))[: MAX_LABEL_CHARS + 1]


def _is_prose(text: LexborNode) -> bool:
    return text.parent is not None and text.parent.tag not in ("style", "script")


def _label_of_attributes(elements: list[LexborNode], is_right_to_left: bool) -> Label | None:
    for element in elements:
        attributes = element.attributes
        for text in filter(None, map(attributes.get, _TEXT_ATTRIBUTES)):
            label = label_of_text(text, is_right_to_left)
            if label not in (Label.NONE, Label.NUMBER):
                return label
    return None


def _lineage(node: LexborNode | None) -> Iterator[LexborNode]:
    """Gives an element and those around it. The classes of `<body>` describe the page, so it is left out."""
    while node is not None and node.is_element_node and node.tag not in ("body", "head"):
        yield node
        node = node.parent


def _with_wrappers(node: LexborNode) -> list[LexborNode]:
    """Gives an element, and its parent if that has no other element, as in `<li class="next"><a>`."""
    parent = node.parent
    if parent is None or parent.tag == "body":
        return [node]
    elements = (child for child in islice(parent.iter(), _MAX_INNER_NODES) if child.is_element_node)
    return [node, parent] if parent.tag == "li" or len(list(islice(elements, 2))) == 1 else [node]


def _names_of(element: LexborNode) -> str:
    return " ".join(filter(None, map(element.attributes.get, _NAME_ATTRIBUTES)))


def _icon_names_of(element: LexborNode) -> str:
    attributes = element.attributes
    source = attributes.get("src") or attributes.get("href") or attributes.get("xlink:href") or ""
    file_name = "" if source.startswith("data:") else source.partition("?")[0].rpartition("/")[2]
    return f"{_names_of(element)} {file_name}"


def _is_disabled(element: LexborNode) -> bool:
    attributes = element.attributes
    return attributes.get("aria-disabled") == "true" or attributes.get("disabled", "false") != "false"


def _is_sidebar(element: LexborNode) -> bool:
    attributes = element.attributes
    names = [attributes.get("id"), *(attributes.get("class") or "").split()]
    return element.tag == "aside" or attributes.get("role") == "complementary" or "sidebar" in names


def _is_marked_current(link: LexborNode) -> bool:
    return any(
        element.attrs.get("aria-current", "false") != "false"
        or name_parts(_names_of(element)) & _CURRENT_NAMES
        for element in _with_wrappers(link)
    )


def _current_page_before(link: LexborNode) -> int | None:
    """Gives the number that is shown before a link, if it is marked as current or is no link itself."""
    for node in islice(_nodes_before(link), _MAX_NODES_BETWEEN_NUMBERS):
        text = (node.text_content or "").strip()[-MAX_LABEL_CHARS:]
        if not any(map(str.isdecimal, text)):
            continue
        # The text may hold other numbers and words, as "Pages (7): 1" does.
        number = page_number(text.rpartition(":")[2])
        around = next(
            (near for near in islice(_lineage(node.parent), _PAGER_LEVELS) if near.tag == "a"), None
        )
        is_link = around is not None and _href_of(around.attributes) and not _is_marked_current(around)
        return None if is_link else number
    return None


def _nodes_before(node: LexborNode | None) -> Iterator[LexborNode]:
    """Walks backwards through the document."""
    while node is not None:
        if node.prev is None:
            node = node.parent
        else:
            node = node.prev
            while node.last_child is not None:
                yield node
                node = node.last_child
        if node is not None:
            yield node
