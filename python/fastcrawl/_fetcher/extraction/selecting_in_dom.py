"""Applies plain CSS selections to the DOM that selectolax builds."""

from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from fastcrawl._content.visible_text import HIDDEN_ATTRIBUTE, shown_if_any, visible_text
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._settings.selection import EACH_MATCH, Query, Selection


class Dom:
    def __init__(self, body: Body) -> None:
        assert body.document
        self._body = body
        self.tree = body.document.tree
        self._has_hidden = HIDDEN_ATTRIBUTE.encode() in body.document.utf8

    def scopes(self, each: Query) -> list[LexborNode]:
        matches = self.tree.css(each.text)
        return shown_if_any(matches) if self._has_hidden else matches

    def values(self, scope: LexborNode | None, selection: Selection) -> Iterator[object]:
        css, within = selection.query.text, self.tree if scope is None else scope
        if css == EACH_MATCH and scope is not None:
            nodes = [scope]
        elif self._has_hidden and selection.attribute is None:
            nodes = shown_if_any(within.css(css))
        elif selection.is_list:
            nodes = within.css(css)
        else:
            nodes = [node] if (node := within.css_first(css)) else []
        return (value for node in nodes if (value := self._value_of(node, selection.attribute)) is not None)

    def _value_of(self, node: LexborNode, attribute: str | None) -> str | None:
        if attribute is None:
            return visible_text(node)
        if attribute not in node.attrs:
            return node.html if attribute == "html" else None
        return attribute_value(self._body, attribute, node.attrs[attribute] or "")


def attribute_value(body: Body, name: str, value: str) -> str:
    """Gives an attribute's value as an item holds it: trimmed, and absolute if it is a link."""
    return body.absolute([value.strip()])[0] if name in ("href", "src") else value.strip()
