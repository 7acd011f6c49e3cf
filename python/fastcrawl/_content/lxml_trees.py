"""Builds the lxml trees that XPath runs on: of HTML as Scrapy reads it, of a browser's DOM, and of XML."""

import html.entities
import re
from typing import TYPE_CHECKING, TypeAlias

import lxml.html
from lxml import etree
from parsel import Selector
from selectolax.lexbor import LexborHTMLParser, LexborNode

from fastcrawl.errors import ContentError

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

Element: TypeAlias = etree._Element

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_NOT_IN_NAME = re.compile(r"[^\w:.@-]")
_AMPERSAND = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)(\w+;)?",
    re.DOTALL,
)


def selector_of(body: "Body") -> Selector:
    """Gives parsel's selector for a body. It is empty unless that is HTML, XML or other text than JSON."""
    if body.is_xml:
        root = parse_xml(body.text)
        prefixes = {prefix: uri for prefix, uri in root.nsmap.items() if prefix not in (None, "re", "set")}
        return Selector(root=root, type="xml", namespaces=prefixes)
    if not body.page.is_html and body.utf8 and not body.limit_error and "json" not in (body.media_type or ""):
        body = body.of_html(body.url, body.utf8)
    if body.limit_error:
        raise ContentError(body.limit_error, "the page is too costly to parse")
    return Selector(root=parse_html(body), type="html")


def parse_html(body: "Body") -> Element:
    """Parses HTML as Scrapy does. Unlike a browser, that adds no `<tbody>` and moves no misplaced element."""
    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
    markup = body.text.strip().replace("\0", "").encode() if body.document else b""
    root = etree.fromstring(markup, parser) if markup else None
    if body.document and _has_hit_a_limit(parser):
        return DomCopy(body.document.tree).root
    return parser.makeelement("html") if root is None else root


def parse_xml(text: str) -> Element:
    """Parses XML, and recovers from its errors. Raises ContentError if it exceeds the limits of libxml2.

    No entity that the document declares is expanded, so it can neither read a file nor blow up.
    """
    parser = etree.XMLParser(
        encoding="utf-8", recover=True, huge_tree=True, resolve_entities=False, no_network=True
    )
    markup = _AMPERSAND.sub(_escaped, _NOT_IN_XML.sub("", text).strip()).encode()
    root = etree.fromstring(markup, parser) if markup else None
    if _has_hit_a_limit(parser):
        raise ContentError("too_deep", "the XML is too costly to parse")
    return etree.Element("xml") if root is None else root


def _escaped(match: re.Match[str]) -> str:
    """Rewrites a bare `&` or an entity such as `&nbsp;`. Feeds often have them, and libxml2 drops them."""
    if not match[0].startswith("&"):
        return match[0]
    if characters := html.entities.html5.get(match[1] or ""):
        return "".join(f"&#{ord(character)};" for character in characters)
    return f"&amp;{match[1] or ''}"


def _has_hit_a_limit(parser: etree.XMLParser | etree.HTMLParser) -> bool:
    """Whether libxml2 has left out the rest of the document, as it does below 2,048 open elements."""
    return any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log)


class DomCopy:
    """A copy in lxml of the DOM that selectolax has built, which is the one that a browser builds."""

    def __init__(self, dom: LexborHTMLParser) -> None:
        assert dom.root
        self._parser = lxml.html.HTMLParser()
        self._copies: dict[int, Element] = {}
        self._originals: dict[Element, LexborNode] = {}
        self.root = self._copy(dom.root, None)
        waiting = [(dom.root, self.root)]
        while waiting:
            waiting += self._copy_children(*waiting.pop())

    def copy_of(self, node: LexborNode) -> Element:
        return self._copies[node.mem_id]

    def original_of(self, element: Element) -> LexborNode:
        return self._originals[element]

    def _copy_children(self, source: LexborNode, parent: Element) -> list[tuple[LexborNode, Element]]:
        """Copies an element's children, and gives the elements among them with their copies."""
        elements, last = [], None
        for node in source.iter(include_text=True):
            if node.is_element_node:
                last = self._copy(node, parent)
                elements.append((node, last))
            elif node.is_text_node:
                text = _NOT_IN_XML.sub(" ", node.text_content or "")
                if last is None:
                    parent.text = (parent.text or "") + text
                else:
                    last.tail = (last.tail or "") + text
            else:
                last = etree.Comment()
                last.text = _NOT_IN_XML.sub(" ", (node.html or "").removeprefix("<!--").removesuffix("-->"))
                parent.append(last)
        return elements

    def _copy(self, node: LexborNode, parent: Element | None) -> Element:
        tag = _NOT_IN_NAME.sub("_", node.tag or "_")
        attributes = {
            _NOT_IN_NAME.sub("_", name): _NOT_IN_XML.sub(" ", value or "")
            for name, value in node.attributes.items()
        }
        if parent is None:
            element = self._parser.makeelement(tag, attributes)
        else:
            element = etree.SubElement(parent, tag, attributes)
        self._copies[node.mem_id], self._originals[element] = element, node
        return element
