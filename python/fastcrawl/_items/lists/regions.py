"""Finds a page's headline, and the regions that cannot hold its main list: menus, filters and side strips."""

import re
from bisect import bisect_left
from itertools import islice

from fastcrawl._items.lists.outline import HEADINGS, IMAGE, MAX_HEADING_CHARS, Node, words_of

MAX_SIDE_SHARE = 0.6
"""A region with more of the page's unlinked text than this is its content, whatever it is called."""
MAX_CAPTION_CHARS = 70
MAX_PAGER_DISTANCE, MAX_PAGER_CHARS = 60, 200
MAX_PAGER_LINK_CHARS = 15
MIN_TEASERS = 3
MAX_HEADLINES = 30
MAX_STRIP_PARTS = 200
MIN_HEADLINE_AGREEMENT = 0.6

_SIDE_TAGS = frozenset({"header", "footer", "aside", "nav", "menu", "marquee"})
_SIDE_WORDS = frozenset({
    "blogroll", "breadcrumb", "breadcrumbs", "catlinks", "cloud", "complementary", "consent", "contentinfo",
    "cookie", "cookies", "drawer", "dropdown", "facet", "facets", "filter", "filters", "footer", "footnotes",
    "header", "mainmenu", "marquee", "masthead", "megamenu", "menu", "menubar", "minicart", "modal", "nav",
    "navbar", "navbox", "navigation", "newsletter", "offcanvas", "popup", "references", "refinement",
    "refinements", "share", "sharing", "sidebar", "sidebox", "sidenav", "social", "submenu", "subnav",
    "tablist", "tagcloud", "ticker", "toc", "toolbar", "topmenu", "topnav",
})  # fmt: skip
_STRIP_WORDS = frozenset({
    "related", "upsell", "upsells", "crosssell", "crosssells", "sells", "recommended", "recommendations",
    "similar", "viewed",
})  # fmt: skip
_PAGER_WORDS = frozenset({
    "pagination", "pager", "paging", "pagenav", "paginator", "pagenavi", "paginate", "pages", "pagelinks",
})  # fmt: skip
_LOGO_WORDS = frozenset({"logo", "site", "brand", "branding", "sitename"})
_SIDE_CAPTION = re.compile(
    r"\brelated\b|recently viewed|\b(?:may|might) (?:also )?(?:like|enjoy|be interested)"
    r"|\bsimilar\b|\bsee also|also (?:bought|viewed|like|read)|recommended for|we recommend"
    r"|^more (?:from|like|in) |read next|^up next"
    r"|bought together|complete the look|further reading|^references$|^external links|most (?:read|popular)"
    r"|zuletzt angesehen|ähnliche|auch (?:gefallen|interessieren)|kauften auch|siehe auch"
    r"|similaires|récemment (?:vus|consultés)|aimerez aussi|voir aussi|lire aussi"
    r"|relacionad[oa]s|vistos recientemente|también te puede|correlati|visti di recente"
    r"|gerelateerde|recent bekeken|podobne|ostatnio oglądane|похожие|вы смотрели|читайте также"
    r"|関連|最近(?:見た|チェック|浏览)|相关|猜你喜欢|관련|최근 본",
    re.IGNORECASE,
)
_WORD = re.compile(r"\w+")


class Regions:
    """Tells which elements are beside a page's content."""

    def __init__(self, nodes: list[Node], title: str) -> None:
        self.headline = _find_headline(nodes, title)
        """The heading that names the page, if it has one."""
        self._page = nodes[0]
        self._pager_offsets = [node.offset for node in nodes if _is_pager(node)]
        self.main = next((node for node in nodes if node.tag == "main" and node.links), None)
        self._landmarks = [node for node in (self.main, self.headline) if node]
        self._is_side = bytearray(len(nodes))
        for node in islice(nodes, 1, None):
            if self._is_side[node.order]:
                continue
            if self._is_named_as_side(node):
                self._mark(node)
            elif _is_side_caption(node) and not self._is_headline(node):
                for part in _captioned_by(node):
                    if not self._holds_landmark(part):
                        self._mark(part)

    def is_side(self, node: Node) -> bool:
        return bool(self._is_side[node.order])

    def has_pager_after(self, node: Node) -> bool:
        """Whether links to further pages come right after an element."""
        end = node.offset + node.chars
        index = bisect_left(self._pager_offsets, end)
        return index < len(self._pager_offsets) and self._pager_offsets[index] <= end + MAX_PAGER_DISTANCE

    def _mark(self, node: Node) -> None:
        if not self._is_side[node.order]:
            self._is_side[node.order : node.end + 1] = b"\1" * (node.end + 1 - node.order)

    def _is_headline(self, node: Node) -> bool:
        return self.headline is not None and (node.holds(self.headline) or self.headline.holds(node))

    def _holds_landmark(self, node: Node) -> bool:
        return any(node.holds(landmark) for landmark in self._landmarks)

    def _is_named_as_side(self, node: Node) -> bool:
        if not node.children:
            return False
        if node.tag in _SIDE_TAGS:
            return node.tag == "aside" or not self._holds_landmark(node)
        words = _words_with_id(node)
        if not _PAGER_WORDS.isdisjoint(words) and _is_pager(node):
            return not self._holds_landmark(node) and node.chars <= MAX_PAGER_LINK_CHARS * node.links
        if "tabs" in words and not node.plain_chars and not node.marks & IMAGE:
            return True
        if not _STRIP_WORDS.isdisjoint(words):
            return not self._holds_landmark(node)
        return not (
            _SIDE_WORDS.isdisjoint(words) or self._holds_landmark(node) or self._is_most_of_page(node)
        )

    def _is_most_of_page(self, node: Node) -> bool:
        if node.teasers > max(self._page.teasers * MAX_SIDE_SHARE, MIN_TEASERS) and node.marks & IMAGE:
            return "sidebar" not in _words_with_id(node) or node.chars > self._page.chars * MAX_SIDE_SHARE
        return node.plain_chars > max(self._page.plain_chars * MAX_SIDE_SHARE, node.link_chars / 2)


def _words_with_id(node: Node) -> frozenset[str]:
    name = node.attributes.get("id")
    # The id of a heading's section is made of the heading's own words.
    if not name or len(words := words_of(name[:MAX_CAPTION_CHARS])) > 3:
        return node.words
    return node.words.union(words)


def _is_pager(node: Node) -> bool:
    if node.chars > MAX_PAGER_CHARS or not (node.links or node.tag == "nav"):
        return False
    if node.href and node.get("rel") in ("next", "prev"):
        return True
    is_named = not _PAGER_WORDS.isdisjoint(node.words) or "pagina" in node.get("aria-label").lower()
    return is_named and not node.marks & IMAGE


def _is_side_caption(node: Node) -> bool:
    """Whether this is a heading such as "Related products". One with a link is the title of a record."""
    if not node.is_heading or not 0 < node.chars <= MAX_CAPTION_CHARS or node.links or node.link:
        return False
    return bool(_SIDE_CAPTION.search(node.text()))


def _captioned_by(caption: Node) -> list[Node]:
    """Gives the first element with links after a caption, and those of its kind that follow it at once."""
    top = caption
    while top.parent and top.parent.chars <= caption.chars + MAX_CAPTION_CHARS and top.parent.links < 2:
        top = top.parent
    if top.parent is None:
        return []
    found: list[Node] = []
    for part in top.parent.content[top.position + 1 : top.position + MAX_STRIP_PARTS]:
        if isinstance(part, str) or not (part.chars or part.links):
            continue
        if part.tag == caption.tag and part.tag in HEADINGS:
            break
        if found and (part.tag, part.classes) != (found[0].tag, found[0].classes):
            break
        if part.links:
            found.append(part)
    return found


def _find_headline(nodes: list[Node], title: str) -> Node | None:
    """Prefers an `h1` that agrees with the page's title, then any `h1`, then a lesser heading that agrees."""
    title_words = set(_WORD.findall(title.lower()))

    def headings(*tags: str) -> list[Node]:
        found = (node for node in nodes if node.tag in tags and 0 < node.chars <= MAX_HEADING_CHARS)
        return [node for node in islice(found, MAX_HEADLINES) if not _is_logo(node)]

    def agrees(heading: Node) -> bool:
        words = _WORD.findall(heading.text().lower())
        return sum(word in title_words for word in words) > MIN_HEADLINE_AGREEMENT * len(words)

    first_level = headings("h1")
    unlinked = [node for node in first_level if not node.links and not node.link]
    candidates = [*filter(agrees, first_level), *unlinked] or [*filter(agrees, headings("h2", "h3"))]
    return next(iter(candidates), None)


def _is_logo(heading: Node) -> bool:
    link = heading.link or next((child for child in heading.children if child.href), None)
    if link and ("home" in link.get("rel") or (link.href or "").split("//")[-1].rstrip("/").count("/") == 0):
        return True
    parent_words = heading.parent.words if heading.parent else frozenset()
    return not _LOGO_WORDS.isdisjoint(heading.words) or "logo" in parent_words or "logo" in heading.get("id")
