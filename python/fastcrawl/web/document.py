"""An HTML page, parsed once: its title, its links and what it asks of robots."""

import re
from collections.abc import Iterable

from selectolax.lexbor import LexborHTMLParser

MAX_TITLE_CHARS = 2000
MAX_LINK_CHARS = 200

_REFRESH = re.compile(
    r"\s*+[\d.]++(?:\s*+[;,]|\s)\s*+(?:url\s*=\s*)?(?:'([^']*)|\"([^\"]*)|(.+))", re.I | re.S
)
_HTML_START = re.compile(
    rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|head|body|title|script|h1|div|p|a|!--)", re.I
)
_SPACES = re.compile(r"[ \t\n\f\r]+")
_VALUED_DIRECTIVES = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")


def is_html(media_type: str | None, body: bytes) -> bool:
    if media_type is None:
        return bool(_HTML_START.match(body, 0, 1024))
    return media_type in ("text/html", "application/xhtml+xml")


def tidy(text: str) -> str:
    """As a browser shows it: each run of white space is one space."""
    return _SPACES.sub(" ", text).strip()


def refresh_target(content: str) -> str | None:
    """The href in a Refresh header or meta tag."""
    match = _REFRESH.match(content)
    return match and (match[1] or match[2] or match[3])


def directives(values: Iterable[str], agent: str) -> set[str]:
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


class Document:
    def __init__(self, utf8: bytes, agent: str) -> None:
        self.tree = LexborHTMLParser(utf8)
        self.title: str | None = None
        self.base_href: str | None = None
        self.robots_tags: list[str] = []
        self._other_links: list[str | None] = []
        for node in self.tree.css("title, base[href], meta[content], link[rel~=next i], frame, iframe"):
            tag, attributes = node.tag, node.attrs
            if tag == "meta":
                content = attributes.get("content") or ""
                if (attributes.get("name") or "").strip().lower() in ("robots", agent):
                    self.robots_tags.append(content)
                is_refresh = (attributes.get("http-equiv") or "").lower() == "refresh"
                if is_refresh:
                    self._other_links.append(refresh_target(content))
            elif tag == "title":
                if self.title is None and not (node.parent and node.parent.tag == "svg"):
                    self.title = tidy(node.text())[:MAX_TITLE_CHARS]
            elif tag == "base":
                if self.base_href is None:
                    self.base_href = attributes.get("href") or ""
            else:
                self._other_links.append(attributes.get("href" if tag == "link" else "src"))

    def links(self) -> tuple[list[str | None], list[str | None]]:
        """The hrefs to follow, and those marked `rel=nofollow`."""
        plain: list[str | None] = []
        marked: list[str | None] = []
        for node in self.tree.css("a[href], area[href]"):
            attributes = node.attributes
            is_marked = "rel" in attributes and "nofollow" in (attributes["rel"] or "").lower()
            (marked if is_marked else plain).append(attributes.get("href"))
        return plain + self._other_links, marked

    def anchors(self) -> list[tuple[str, str]]:
        """The href and the text of each link. An image's is its alternative text."""
        found = []
        for node in self.tree.css("a[href], area[href]"):
            text = tidy(node.text()[: 20 * MAX_LINK_CHARS])
            if not text:
                labelled = node.css_first("[alt], [aria-label], [title]") or node
                text = next(filter(None, map(labelled.attributes.get, ("alt", "aria-label", "title"))), "")
            found.append((node.attributes.get("href") or "", text[:MAX_LINK_CHARS]))
        return found + [(href, "") for href in self._other_links if href]
