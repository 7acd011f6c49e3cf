"""Reads an HTML page's title, its links and its instructions to robots."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from fastcrawl import _core

MAX_TITLE_CHARS = 2000
MAX_LINK_CHARS = 200

_REFRESH = re.compile(
    r"\s*+[\d.]++(?:\s*+[;,]|\s)\s*+(?:url\s*=\s*)?(?:'([^']*)|\"([^\"]*)|(.+))", re.I | re.S
)
_INSTANT = re.compile(r"\s*+0*+(?!\d)")
_SPACES = re.compile(r"[ \t\n\f\r]+")
_VALUED_DIRECTIVES = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")


def collapse_spaces(text: str) -> str:
    """Turns each run of white space into one space, as a browser does."""
    return _SPACES.sub(" ", text).strip()


def refresh_target(content: str) -> str | None:
    """The href in a Refresh header or meta tag, if it has one."""
    match = _REFRESH.match(content)
    return match and (match[1] or match[2] or match[3])


def instant_refresh_target(contents: Iterable[str]) -> str | None:
    """The href of the first Refresh header or meta tag that has no delay."""
    return next(filter(None, (refresh_target(each) for each in contents if _INSTANT.match(each))), None)


def robots_directives(values: Iterable[str], agent: str) -> set[str]:
    """What `X-Robots-Tag` headers or robots meta tags say to this agent."""
    found = set()
    for value in values:
        addressed = True
        for part in value.lower().split(","):
            name, colon, rest = (piece.strip() for piece in part.partition(":"))
            if colon and name not in _VALUED_DIRECTIVES and re.fullmatch(r"[a-z_*-]+", name):
                addressed, part = name in (agent, "*"), rest
            if addressed:
                found.update(part.replace(";", " ").split())
    return found | {"noindex", "nofollow"} if "none" in found else found


class Skim(NamedTuple):
    """What a crawl needs from every page. The core can usually find it by scanning the tags alone."""

    title: str | None
    base_href: str | None
    metas: list[list[str]]
    """The name, http-equiv and content attributes of each meta tag."""
    links: list[str]
    nofollow_links: list[str]
    other_links: list[str]
    """The hrefs of frames, of `<link rel=next>` and of translations."""
    is_small: bool = False
    """Whether the page is certain to be within the HTML parser's limits."""


def skim_tree(tree: LexborHTMLParser) -> Skim:
    """Finds the same as `_core.skim` in a DOM, for the pages on which the core gives up."""
    title = base_href = None
    skim = Skim(None, None, [], [], [], [])
    for node in tree.css(
        "title, base[href], meta[content], link[href]:is([rel~=next i], [rel~=alternate i][hreflang]), "
        "frame[src], iframe[src]"
    ):
        tag, attributes = node.tag, node.attrs
        if tag == "meta":
            skim.metas.append([attributes.get(name) or "" for name in ("name", "http-equiv", "content")])
        elif tag == "title":
            if title is None and not (node.parent and node.parent.tag == "svg"):
                title = node.text()
        elif tag == "base":
            if base_href is None:
                base_href = attributes.get("href") or ""
        else:
            skim.other_links.append(attributes.get("href" if tag == "link" else "src") or "")
    for node, href in _link_elements(tree):
        is_nofollow = "nofollow" in (node.attributes.get("rel") or "").lower()
        (skim.nofollow_links if is_nofollow else skim.links).append(href)
    return skim._replace(title=title, base_href=base_href)


def _link_elements(tree: LexborHTMLParser) -> Iterator[tuple[LexborNode, str]]:
    for node in tree.css(":is(a[href], area[href], svg a)"):
        attributes = node.attributes
        name = "href" if "href" in attributes else "xlink:href"
        if name in attributes:
            yield node, attributes[name] or ""


class HtmlLimitError(ValueError):
    """The page would cost the HTML parser too much. The argument is the name of the limit."""


class Document:
    """Building a DOM costs ten times as much as scanning the tags, so `tree` is built on first use."""

    def __init__(self, utf8: bytes, agent: str, *, is_xhtml: bool = False) -> None:
        found = None if is_xhtml else _core.skim(utf8)
        if not found:
            utf8 = _core.repair_markup(utf8, is_xhtml) or utf8
            found = _core.skim(utf8)
        self.utf8 = utf8
        """The markup, rewritten where an HTML parser would read it differently from a browser."""
        self._tree: LexborHTMLParser | None = None
        skimmed = Skim._make(found) if found else None
        if not (skimmed and skimmed.is_small) and (limit := _core.html_limit_error(utf8)):
            raise HtmlLimitError(limit)
        skim = self._skim = skimmed or skim_tree(self.tree)
        self.title = None if skim.title is None else collapse_spaces(skim.title)[:MAX_TITLE_CHARS]
        self.base_href = skim.base_href
        self.robots_tags: list[str] = []
        self.refresh_tags: list[str] = []
        for name, http_equiv, content in skim.metas:
            if name.strip().lower() in ("robots", agent):
                self.robots_tags.append(content)
            if http_equiv.lower() == "refresh" and (target := refresh_target(content)):
                skim.other_links.append(target)
                self.refresh_tags.append(content)

    @property
    def tree(self) -> LexborHTMLParser:
        if self._tree is None:
            self._tree = LexborHTMLParser(self.utf8)
        return self._tree

    def links(self) -> tuple[list[str | None], list[str | None]]:
        """Gives the hrefs to follow, and those that are marked `rel=nofollow`."""
        return [*self._skim.links, *self._skim.other_links], [*self._skim.nofollow_links]

    def anchors(self) -> list[tuple[str, str]]:
        """The href and the text of each link. The text of an image link is its alternative text."""
        found = []
        for node, href in _link_elements(self.tree):
            text = collapse_spaces(node.text()[: 20 * MAX_LINK_CHARS])
            if not text:
                labelled = node.css_first("[alt], [aria-label], [title]") or node
                text = next(filter(None, map(labelled.attributes.get, ("alt", "aria-label", "title"))), "")
            found.append((href, text[:MAX_LINK_CHARS]))
        return found + [(href, "") for href in self._skim.other_links if href]
