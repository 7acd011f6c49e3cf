"""Gives an element's text as a reader sees it, for `--select`."""

from selectolax.lexbor import LexborNode

from fastcrawl._fetcher.parse.document import collapse_spaces

_UNSEEN = frozenset({"script", "style", "template", "noscript"})
_BLOCKS = frozenset({
    "address", "article", "aside", "blockquote", "br", "caption", "dd", "details", "div", "dl", "dt",
    "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr",
    "legend", "li", "main", "nav", "ol", "option", "p", "pre", "section", "summary", "table", "td", "th",
    "tr", "ul",
})  # fmt: skip
_SCRIPT_MARKS = {"sup": "^", "sub": "_"}


def visible_text(element: LexborNode) -> str:
    """Blocks and lines are set apart by a space. A script counts only if it is the element itself."""
    parts: list[str] = []
    waiting: list[LexborNode | str] = [*reversed(list(element.iter(include_text=True)))]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            parts.append(node)
        elif node.is_text_node:
            parts.append(node.text_content or "")
        elif node.tag not in _UNSEEN:
            if node.tag in _BLOCKS:
                parts.append(" ")
                waiting.append(" ")
            elif (
                node.tag in _SCRIPT_MARKS and parts and parts[-1][-1:].isdigit() and node.text()[:1].isdigit()
            ):
                # Without the mark, the digits would read as one number.
                parts.append(_SCRIPT_MARKS[node.tag])
            waiting += reversed(list(node.iter(include_text=True)))
    return collapse_spaces("".join(parts))
