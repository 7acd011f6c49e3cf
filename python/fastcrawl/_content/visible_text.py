"""Gives an element's text as a reader sees it."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeVar

from selectolax.lexbor import LexborNode

if TYPE_CHECKING:
    from fastcrawl._content.lxml_trees import Element

HIDDEN_ATTRIBUTE = "fastcrawl-hidden"
"""In a DOM that a browser has made, the elements whose text it did not show have this attribute."""
UNSEEN_TAGS = frozenset({"script", "style", "template", "noscript"})
BLOCK_TAGS = frozenset({
    "address", "article", "aside", "blockquote", "br", "caption", "dd", "details", "div", "dl", "dt",
    "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr",
    "legend", "li", "main", "nav", "ol", "option", "p", "pre", "section", "summary", "table", "td", "th",
    "tr", "ul",
})  # fmt: skip
_SPACES = re.compile(r"[ \t\n\f\r]+")
_SCRIPT_MARKS = {"sup": "^", "sub": "_"}
_Node = TypeVar("_Node", LexborNode, "Element")


def collapse_spaces(text: str) -> str:
    """Turns each run of white space into one space, as a browser does."""
    return _SPACES.sub(" ", text).strip()


def visible_text(
    element: LexborNode, *, with_hidden: bool = False, leaves_out: Callable[[LexborNode], bool] | None = None
) -> str:
    """Gives an element's text, with a space between blocks. A script counts only if it is the element.

    `leaves_out` tells which further elements within it are to be skipped.
    """

    def children(parent: LexborNode) -> Iterator[LexborNode | str]:
        for node in parent.iter(include_text=True):
            if node.is_text_node:
                yield node.text_content or ""
            elif leaves_out and node.is_element_node and leaves_out(node):
                continue
            elif node.tag not in UNSEEN_TAGS and (with_hidden or HIDDEN_ATTRIBUTE not in node.attributes):
                yield node

    return _text_of(element, children, LexborNode.text)


def visible_text_in_lxml(element: "Element") -> str:
    """Does for an HTML element of lxml what `visible_text` does for one of selectolax."""

    def children(parent: "Element") -> Iterator["Element | str"]:
        yield parent.text or ""
        for node in parent:
            if (
                isinstance(node.tag, str)
                and node.tag not in UNSEEN_TAGS
                and node.get(HIDDEN_ATTRIBUTE) is None
            ):
                yield node
            yield node.tail or ""

    return _text_of(element, children, lambda node: "".join(node.itertext()))


def _text_of(
    element: _Node, children: Callable[[_Node], Iterator[_Node | str]], whole_text: Callable[[_Node], str]
) -> str:
    parts: list[str] = []
    waiting: list[_Node | str] = [*children(element)][::-1]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            if node:
                parts.append(node)
            continue
        if node.tag in BLOCK_TAGS:
            parts.append(" ")
            waiting.append(" ")
        elif (
            node.tag in _SCRIPT_MARKS and parts and parts[-1][-1].isdigit() and whole_text(node)[:1].isdigit()
        ):
            # Without the mark, the digits would read as one number.
            parts.append(_SCRIPT_MARKS[node.tag])
        waiting.extend(reversed(list(children(node))))
    return collapse_spaces("".join(parts))


def shown_if_any(matches: list[LexborNode]) -> list[LexborNode]:
    """Gives the matches that are not hidden. If all are, the user has asked for what is hidden."""
    return [node for node in matches if not _is_hidden(node)] or matches


def _is_hidden(node: LexborNode | None) -> bool:
    while node and node.is_element_node:
        if HIDDEN_ATTRIBUTE in node.attributes:
            return True
        node = node.parent
    return False
