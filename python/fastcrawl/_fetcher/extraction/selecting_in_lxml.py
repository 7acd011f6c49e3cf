"""Applies the selections that need lxml: XPath, Scrapy's CSS, and any on XML.

Scrapy and a browser build different trees from the same HTML. Above all, only a browser adds `<tbody>`. So a
selection is tried first on the tree that it was probably written for, and then on the other.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from lxml import etree
from selectolax.lexbor import LexborNode

from fastcrawl._content.lxml_trees import DomCopy, Element, parse_html, parse_xml
from fastcrawl._content.visible_text import HIDDEN_ATTRIBUTE, collapse_spaces, visible_text_in_lxml
from fastcrawl._fetcher.extraction.selecting_in_dom import Dom, attribute_value
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._settings import xpath
from fastcrawl._settings.selection import EACH_MATCH, Query, Selection, Syntax


class Trees:
    """The trees of one HTML or XML page. Each is built on first use."""

    def __init__(self, body: Body) -> None:
        self._body = body

    def to_try(self, queries: list[Query]) -> Iterator["LxmlTree | BrowserTree"]:
        """Yields the trees that the queries may be meant for, the likeliest first."""
        is_plain = [query.syntax is Syntax.CSS for query in queries]
        if not self._body.document:
            yield self._source
        elif all(is_plain):
            yield self._browser
        elif any(is_plain) or any(xpath.is_from_browser(query.text) for query in queries):
            yield self._browser
            yield self._source
        else:
            yield self._source
            if any(word in query.text for query in queries for word in ("tbody", "colgroup")):
                yield self._browser

    @cached_property
    def _source(self) -> "LxmlTree":
        body = self._body
        return LxmlTree(body, parse_html(body) if body.document else parse_xml(body.text))

    @cached_property
    def _browser(self) -> "BrowserTree":
        return BrowserTree(self._body)


class LxmlTree:
    """A tree on which every kind of query runs as XPath."""

    def __init__(self, body: Body, root: Element) -> None:
        self._body = body
        self._root = root
        self._is_xml = not body.document
        self._has_hidden = not self._is_xml and HIDDEN_ATTRIBUTE.encode() in body.utf8
        self._absolute_matches: dict[str, list[Any]] = {}

    def scopes(self, each: Query) -> list[Element]:
        return self._shown_if_any([match for match in self._matches(None, each) if _is_element(match)])

    def values(self, scope: Element | None, selection: Selection) -> Iterator[object]:
        matches = self._matches(scope, selection.query)
        values: Iterator[object]
        if selection.attribute is None:
            values = map(self._value_of, self._shown_if_any(matches))
        else:
            values = (self._attribute_of(match, selection.attribute) for match in matches)
        return (value for value in values if value is not None)

    def _matches(self, scope: Element | None, query: Query) -> list[Any]:
        if query.text == EACH_MATCH:
            return [self._root if scope is None else scope]
        is_xpath = query.syntax is Syntax.XPATH
        expression = query.text if is_xpath else xpath.from_css(query.text, is_xml=self._is_xml)
        if expression is None:
            return []
        if expression in self._absolute_matches:
            return self._absolute_matches[expression]
        matches = self._evaluate(expression, self._root if scope is None else scope)
        if scope is not None and xpath.is_absolute(expression):
            self._absolute_matches[expression] = matches
        return matches

    def _evaluate(self, expression: str, context: Element) -> list[Any]:
        """Evaluates a path such as `//div//a` in parts, since libxml2 would take quadratic time."""
        first, *rest = xpath.split_at_descendants(expression)
        result = xpath.compiled(first, self._is_xml)(context)
        matches = result if isinstance(result, list) else [result]
        for part in rest:
            find = xpath.compiled(part, self._is_xml)
            matches = [match for element in _outermost(matches) for match in find(element)]
        return matches

    def _shown_if_any(self, matches: list[Any]) -> list[Any]:
        if not self._has_hidden:
            return matches
        return [match for match in matches if not _is_hidden(match)] or matches

    def _value_of(self, match: Any) -> object:
        """Gives the value of a node, a string, a number or a boolean. None means that it has none."""
        if _is_element(match):
            return _xml_text(match) if self._is_xml else visible_text_in_lxml(match)
        if isinstance(match, bool):
            return match
        if isinstance(match, float):
            if not math.isfinite(match):
                return None
            return int(match) if match.is_integer() and abs(match) < 2**63 else match
        if isinstance(match, tuple):
            _prefix, namespace = match
            return namespace
        if getattr(match, "is_attribute", False):
            return attribute_value(self._body, match.attrname, match)
        text = match if isinstance(match, str) else match.text or ""
        return text.strip() or None

    def _attribute_of(self, match: Any, name: str) -> str | None:
        if not _is_element(match):
            return None
        for value in xpath.compiled("@*", False)(match):
            spelling = value.attrname.lower()
            # lxml gives a prefixed name with its namespace in place of the prefix.
            if spelling == name or (":" in name and spelling.endswith("}" + name.partition(":")[2])):
                return attribute_value(self._body, name, value)
        if name != "html":
            return None
        method = "xml" if self._is_xml else "html"
        return str(etree.tostring(match, method=method, encoding="unicode", with_tail=False))


class BrowserTree:
    """The DOM as a browser builds it. Plain CSS runs on it, and all else on a copy in lxml."""

    def __init__(self, body: Body) -> None:
        self._body = body
        self._dom = Dom(body)

    def scopes(self, each: Query) -> list[LexborNode]:
        if each.syntax is Syntax.CSS:
            return self._dom.scopes(each)
        return [self._copy.original_of(element) for element in self._copied_tree.scopes(each)]

    def values(self, scope: LexborNode | None, selection: Selection) -> Iterator[object]:
        if selection.query.syntax is Syntax.CSS:
            return self._dom.values(scope, selection)
        return self._copied_tree.values(None if scope is None else self._copy.copy_of(scope), selection)

    @cached_property
    def _copy(self) -> DomCopy:
        return DomCopy(self._dom.tree)

    @cached_property
    def _copied_tree(self) -> LxmlTree:
        return LxmlTree(self._body, self._copy.root)


def _is_element(match: object) -> bool:
    """Whether a match is an element. For lxml a comment is one too, whose tag is a function."""
    return isinstance(getattr(match, "tag", None), str)


def _outermost(matches: list[Any]) -> Iterator[Element]:
    """Yields the elements that are not inside another of the matches, which are in document order."""
    inside: set[Element] = set()
    for match in filter(_is_element, matches):
        if match not in inside:
            yield match
            inside = set(match.iterdescendants()) if len(matches) > 1 else inside


def _is_hidden(match: Any) -> bool:
    """Whether a match is an element or a text that the browser did not show."""
    if getattr(match, "is_text", False):
        match = match.getparent()
    elif getattr(match, "is_tail", False):
        match = match.getparent().getparent()
    return _is_element(match) and bool(
        xpath.compiled(f"ancestor-or-self::*/@{HIDDEN_ATTRIBUTE}", False)(match)
    )


def _xml_text(element: Element) -> str:
    """Gives an XML element's text. Unless it has text of its own, its children are set apart by spaces."""
    has_own_text = any((text or "").strip() for text in (element.text, *(child.tail for child in element)))
    return collapse_spaces(("" if has_own_text else " ").join(element.itertext()))
