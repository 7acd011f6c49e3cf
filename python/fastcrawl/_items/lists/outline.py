"""A light copy of a page's DOM, in which each element knows what it holds. The search for a list reads it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import urlsplit, urlunsplit

from selectolax.lexbor import LexborNode

from fastcrawl._content.visible_text import BLOCK_TAGS, HIDDEN_ATTRIBUTE
from fastcrawl._items.prices import find_prices

HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
MAX_PRICE_CHARS = 48
"""An amount in a longer text is part of a sentence."""
MAX_HEADING_CHARS = 300
MAX_NAMES_CHARS = 500
SHAPE_BITS = 2048

MAX_LEAD_IN_CHARS = 20
"""A link that comes after more text than this is part of a sentence."""

IMAGE, PRICE, DATE, HEADING, AUTHOR, BLOCK, OWN_LINK, TITLE_LINK = (1 << bit for bit in range(8))
"""The bits of `Node.marks`. They are plain integers, since the operators of a Flag are too slow.

An own link is one that is in no sentence, and a title link is one in or around a heading.
"""

_SKIPPED = frozenset({
    "script", "style", "template", "svg", "select", "textarea", "iframe", "link", "datalist",
    "dialog", "object", "canvas", "wbr",
})  # fmt: skip
_TAG_MARKS = (
    dict.fromkeys(BLOCK_TAGS, BLOCK)
    | dict.fromkeys(HEADINGS, BLOCK | HEADING)
    | {"img": IMAGE, "amp-img": IMAGE, "time": DATE}
)
_WORD_MARKS = (
    dict.fromkeys(("price", "prices", "pricing", "prix", "preis", "precio", "prezzo", "prijs", "cena"), PRICE)
    | dict.fromkeys(("date", "time", "timestamp", "published", "age", "datum"), DATE)
    | dict.fromkeys(("author", "username", "byline", "user", "poster"), AUTHOR)
    | dict.fromkeys(("title", "headline", "subject"), HEADING)
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NUMBER = re.compile(r"\d+")
_TAXONOMY_CLASS = re.compile(r"(?:tag|category|product_cat|product_tag)-|(?:.*[-_])?(?:has|no|with)[-_A-Z]")
"""Such a class tells what a record is about, or what an element has, and not what it is."""
_HIDING_STYLE = re.compile(r"display\s*:\s*none")
_HIDING_CLASSES = frozenset({
    "hidden", "hide", "d-none", "sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text",
    "show-for-sr", "element-invisible", "offscreen",
})  # fmt: skip
_SHOWING_CLASS = re.compile(r"[:-](?:block|flex|inline|grid|table)")
_PROFILE_URL = re.compile(
    r"(?:^|/)(?:members?|users?|u|author|profile)/[^/]++/?$|(?:member|profile|user)(?:\.php)?\?"
    r"|(?:action|mode)=(?:view)?profile"
)
_YEAR_OR_CLOCK = re.compile(r"\b(?:19|20)\d\d\b|\d:\d\d|\bago\b")


class Node:
    """An element, with totals over all that is in it."""

    __slots__ = (
        "attributes", "chars", "children", "classes", "content", "dom", "end", "first_href", "has_own_text",
        "href", "is_heading", "is_hidden", "is_in_sentence", "is_profile_link", "is_wrapper", "link",
        "link_chars", "links", "marks", "offset", "order", "parent", "position", "shape", "tag", "teasers",
        "words",
    )  # fmt: skip

    def __init__(
        self, dom: LexborNode, tag: str, parent: "Node | None", order: int, offset: int, own_hrefs: set[str]
    ) -> None:
        self.dom, self.tag, self.parent = dom, tag, parent
        self.attributes = attributes = dom.attributes
        self.order = self.end = order
        """The numbers of this element and of the last one in it, in the order of the page."""
        self.offset = offset
        """The length of the page's text before this element."""
        self.position = len(parent.content) if parent else 0
        self.content: list[Node | str] = []
        self.children: list[Node] = []
        self.href = _target(attributes.get("href"), own_hrefs) if tag == "a" else None
        self.link: Node | None = (
            self if tag == "a" and "href" in attributes else parent.link if parent else None
        )
        """The link that this element is, or is in. It has an `href` only if it leads to another page."""
        self.is_in_sentence = tag not in BLOCK_TAGS and parent is not None and _is_in_midsentence(parent)
        self.first_href = self.href
        self.links = 1 if self.href else 0
        self.chars = self.link_chars = 0
        self.teasers = 0
        """The number of prices and title links."""
        self.has_own_text = False
        self.is_wrapper = False
        """Whether it has a block with text in it."""
        self.shape = 0
        """A set of bits, with one for each kind of element that is in this one."""
        self.classes, self.words, marks, is_hidden = _read_names(
            attributes.get("class"),
            attributes.get("itemprop") or attributes.get("data-testid") or attributes.get("role"),
        )
        self.marks = (
            marks | _TAG_MARKS.get(tag, 0) | (OWN_LINK if self.href and not self.is_in_sentence else 0)
        )
        self.is_profile_link = self.href is not None and _is_profile(self.href, attributes.get("rel"))
        if self.is_profile_link:
            self.marks |= AUTHOR
        self.is_heading = bool(self.marks & HEADING)
        self.is_hidden = (
            is_hidden or tag == "noscript" or "hidden" in attributes or HIDDEN_ATTRIBUTE in attributes
        )
        if style := attributes.get("style"):
            self.is_hidden = self.is_hidden or bool(_HIDING_STYLE.search(style))
            if "url(" in style:
                self.marks |= IMAGE

    @property
    def plain_chars(self) -> int:
        """The length of the text that is in no link."""
        return self.chars - self.link_chars

    def get(self, attribute: str) -> str:
        return (self.attributes.get(attribute) or "").strip()

    def holds(self, other: "Node") -> bool:
        """Whether the other element is this one, or is in it."""
        return self.order <= other.order <= self.end

    def ancestors(self) -> Iterator["Node"]:
        """This element, and then those around it."""
        node: Node | None = self
        while node:
            yield node
            node = node.parent

    def text(self) -> str:
        """The text on one line, without that of hidden elements."""
        parts: list[str] = []
        waiting = self.content[::-1]
        while waiting:
            part = waiting.pop()
            if isinstance(part, str):
                parts.append(part)
            elif not part.is_hidden:
                # A style sheet mostly sets apart the named elements that have no text between them.
                if part.tag in BLOCK_TAGS or (part.classes and part.parent and not part.parent.has_own_text):
                    parts.append(" ")
                    waiting.append(" ")
                waiting += part.content[::-1]
        return " ".join("".join(parts).split())


def read_outline(body: LexborNode, url: str) -> list[Node]:
    """Gives the elements in the order of the page. Those in a node `n` are `nodes[n.order : n.end + 1]`."""
    nodes = [Node(body, "body", None, 0, 0, set())]
    offset = 0
    address = urlsplit(url)
    own_hrefs = {url, urlunsplit(("", "", address.path, address.query, ""))}
    feature_bits: dict[object, int] = {}
    open_elements = [(nodes[0], body.iter(include_text=True))]
    while open_elements:
        node, children = open_elements[-1]
        for dom in children:
            tag = dom.tag
            if tag == "-text":
                offset += _add_text(node, dom.text_content or "")
            elif tag and tag[0] != "-" and tag not in _SKIPPED:
                child = Node(dom, tag, node, len(nodes), offset, own_hrefs)
                nodes.append(child)
                node.content.append(child)
                node.children.append(child)
                if not _is_menu(child):
                    open_elements.append((child, dom.iter(include_text=True)))
                    break
        else:
            open_elements.pop()
            node.end = len(nodes) - 1
            _add_to_parent(node, feature_bits)
    return nodes


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """Splits a class or an id: "productCard__old-price" gives product, card, old and price."""
    return tuple(word.lower() for word in _WORD.findall(name))


def has_route(url: str) -> bool:
    """Whether a URL's fragment names a page of a site that a script builds."""
    return "#/" in url or "#!/" in url


def _is_profile(href: str, relation: str | None = None) -> bool:
    return relation == "author" or bool(_PROFILE_URL.search(href))


def _is_menu(node: Node) -> bool:
    """Whether this is a `nav`, which need not be read. One that is not closed holds the rest of the page."""
    return node.tag == "nav" and node.dom.css_first("main, h1, article") is None


def _target(href: str | None, own_hrefs: set[str]) -> str | None:
    """Gives an href if it leads to another page, or to another route of a page that a script builds."""
    href = (href or "").strip()
    if has_route(href):
        return href
    page = href.partition("#")[0]
    if not page or page in own_hrefs or page[:11].lower().startswith(("javascript:", "mailto:", "tel:")):
        return None
    return href


def _read_names(classes: str | None, role: str | None) -> tuple[frozenset[str], frozenset[str], int, bool]:
    return _read_short_names(
        classes[:MAX_NAMES_CHARS] if classes else "", role[:MAX_NAMES_CHARS] if role else ""
    )


@lru_cache(maxsize=4096)
def _read_short_names(classes: str, role: str) -> tuple[frozenset[str], frozenset[str], int, bool]:
    """Gives an element's classes without their numbers, their words, their marks, and if they hide it."""
    names = [name for name in classes.split() if not _TAXONOMY_CLASS.match(name)]
    words = frozenset(word for name in (*names, role) if "[" not in name for word in words_of(name))
    marks = 0
    for word in words & _WORD_MARKS.keys():
        marks |= _WORD_MARKS[word]
    is_hidden = not _HIDING_CLASSES.isdisjoint(names) and not _SHOWING_CLASS.search(classes)
    return frozenset(_NUMBER.sub("", " ".join(names)).split()), words, marks, is_hidden


def _add_text(node: Node, text: str) -> int:
    """Adds a text to an element, and gives its length as it is shown."""
    if not text or text.isspace():
        node.content.append(" ")
        return 0
    node.content.append(text)
    length = len(" ".join(text.split()))
    node.chars += length
    node.has_own_text = True
    if node.link:
        node.link_chars += length
    if length <= MAX_PRICE_CHARS and _NUMBER.search(text):
        if _YEAR_OR_CLOCK.search(text):
            node.marks |= DATE
        elif find_prices(text):
            node.marks |= PRICE
            node.teasers += 1
    return length


def _is_in_midsentence(node: Node) -> bool:
    """Whether what has been read of an element so far ends within a sentence."""
    if not node.has_own_text or node.plain_chars <= MAX_LEAD_IN_CHARS:
        return node.is_in_sentence
    last = next((part for part in reversed(node.content[-2:]) if part != " "), "")
    return isinstance(last, str) or last.tag not in BLOCK_TAGS


def _has_title_link(heading: Node) -> bool:
    holder = heading.link or heading
    return bool(holder.marks & OWN_LINK) and not _is_profile(holder.first_href or "")


def _add_to_parent(node: Node, feature_bits: dict[object, int]) -> None:
    parent = node.parent
    if parent is None:
        return
    if node.is_heading and node.chars <= MAX_HEADING_CHARS and _has_title_link(node):
        node.marks |= TITLE_LINK
        node.teasers = 1
    parent.marks |= node.marks
    if node.chars and node.marks & BLOCK:
        parent.is_wrapper = True
    parent.teasers += node.teasers
    parent.chars += node.chars
    parent.link_chars += node.link_chars
    parent.links += node.links
    parent.first_href = parent.first_href or node.first_href
    feature = (node.tag, node.classes)
    if feature not in feature_bits:
        tag_bit = feature_bits.setdefault(node.tag, 1 << len(feature_bits) % SHAPE_BITS)
        class_bit = 1 << len(feature_bits) % SHAPE_BITS if node.classes else 0
        feature_bits[feature] = tag_bit | class_bit
    parent.shape |= node.shape | feature_bits[feature]
