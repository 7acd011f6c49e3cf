"""An HTML page with its DOM, for what the core's token loop does not find: text, feeds and shadow roots."""

import re
from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from fastcrawl import _core
from fastcrawl._content.visible_text import collapse_spaces

XHTML = "application/xhtml+xml"
MAX_LINK_CHARS = 200

_INSTANT = re.compile(r"\s*+0*+(?!\d)")
_FEED_TYPE = re.compile(r"\s*application/(?:(?:rss|atom|rdf)\+xml|feed\+json)", re.IGNORECASE)
_DECLARED_RELATIONS = frozenset(("canonical", "prev", "amphtml", "author", "help", "license", "search"))
_DECLARED_PROPERTY = re.compile(r"og:url|(?:og|twitter):(?:image|video|audio)(?::url|:secure_url|:src)?")


def instant_refresh_target(contents: Iterable[str]) -> str | None:
    """Gives the href of the first Refresh header or meta tag that has no delay."""
    return next(filter(None, map(_core.refresh_target, filter(_INSTANT.match, contents))), None)


def is_feed(link: LexborNode) -> bool:
    """Whether a `<link>` names an RSS, Atom or JSON feed."""
    relations = (link.attrs.get("rel") or "").lower().split()
    return "feed" in relations or (
        "alternate" in relations and bool(_FEED_TYPE.match(link.attrs.get("type") or ""))
    )


def _link_elements(tree: LexborHTMLParser) -> Iterator[tuple[LexborNode, str]]:
    for node in tree.css(":is(a[href], area[href], svg a)"):
        attributes = node.attributes
        name = "href" if "href" in attributes else "xlink:href"
        if name in attributes:
            yield node, attributes[name] or ""


class Document:
    """An HTML page. A DOM costs ten times as much as the token loop, so `tree` is built on first use."""

    def __init__(self, page: _core.Page, utf8: bytes) -> None:
        is_xhtml = page.content_type == XHTML
        self.utf8 = (_core.repair_markup(utf8, is_xhtml) or utf8) if page.is_repaired else utf8
        """The markup, rewritten where an HTML parser would read it differently from a browser."""
        self.title = page.title
        self.base_href = page.base_href
        self.refresh_tags = page.refresh_tags
        """The content of each meta tag that redirects. A script that only redirects counts as one."""
        self._page = page
        self._tree: LexborHTMLParser | None = None

    @property
    def tree(self) -> LexborHTMLParser:
        if self._tree is None:
            self._tree = LexborHTMLParser(self.utf8)
        return self._tree

    def links(self) -> tuple[list[str], list[str]]:
        """Gives the hrefs to follow, and those that are marked `rel=nofollow`."""
        plain, nofollow, others = self._page.hrefs()
        return plain + others, nofollow

    def roots(self) -> list[LexborNode]:
        """Gives the root element and each declarative shadow root, which a selector does not enter."""
        assert self.tree.root
        roots = [self.tree.root]
        if not self.tree.tags("template"):
            return roots
        for root in roots:
            roots += [
                node.template_fragments()[0]
                for node in root.css("template[shadowrootmode]")
                if node.template_fragments()
            ]
        return roots

    def declared_links(self) -> list[tuple[str, str]]:
        """Gives the URLs that the page names for programs, such as its canonical, feed and `og:image`.

        Each href comes with the name of what it is. A check requests these, and a plain crawl does not.
        """
        found = []
        for node in [*self.tree.tags("link"), *self.tree.tags("meta")]:
            attributes = node.attributes
            if node.tag == "meta":
                name = (attributes.get("property") or attributes.get("name") or "").strip().lower()
                if _DECLARED_PROPERTY.fullmatch(name):
                    found.append((attributes.get("content") or "", name))
            elif is_feed(node):
                found.append((attributes.get("href") or "", "feed"))
            elif names := _DECLARED_RELATIONS.intersection((attributes.get("rel") or "").lower().split()):
                found.append((attributes.get("href") or "", min(names)))
        return [(href, name) for href, name in found if href.strip()]

    def anchors(self) -> list[tuple[str, str]]:
        """Gives the href and the text of each link, declared ones too. That of an image is its `alt`."""
        found = []
        for node, href in _link_elements(self.tree):
            text = collapse_spaces(node.text()[: 20 * MAX_LINK_CHARS])
            if not text:
                labelled = node.css_first("[alt], [aria-label], [title]") or node
                text = next(filter(None, map(labelled.attributes.get, ("alt", "aria-label", "title"))), "")
            found.append((href, text[:MAX_LINK_CHARS]))
        _, _, others = self._page.hrefs()
        return found + [(href, "") for href in others if href] + self.declared_links()
