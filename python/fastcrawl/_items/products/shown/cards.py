"""Finds the cards of other products: elements, mostly repeated, with a price and a link to another page."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from urllib.parse import urlsplit

from fastcrawl._items.products.shown.hints import Hint
from fastcrawl._items.products.shown.mentions import Mention
from fastcrawl._items.products.shown.outline import Element, Outline

MAX_CARD_PIECES = 60
MAX_PLAIN_CARD_PIECES = 11
"""A card whose link is neither an image nor a heading has no more text than this."""
CLASS_PREFIX_CHARS = 8
"""Two prices have the same markup if their classes begin alike."""
MAX_TEASER_PIECES = 14
MAX_CARD_LEVELS = 14
MAX_LINKS_READ = 6
MIN_ROWS = 3
MIN_LINK_TEXT_CHARS = 8

_HEADINGS = frozenset({"h2", "h3", "h4", "h5", "h6"})
_NOT_A_PAGE = re.compile(r"#|javascript:|mailto:|tel:|[^?]*\.(?:jpe?g|png|gif|webp)(?:\?|$)", re.IGNORECASE)


class Cards:
    def __init__(self, outline: Outline, mentions: Sequence[Mention], anchor: Element, url: str) -> None:
        self._outline = outline
        self._path = urlsplit(url).path
        self._has_query = "?" in url
        self.cards: set[Element] = set()
        self.rows: set[Element] = set()
        """Repeated elements with a price and no such link, as the variants of one product are."""
        for group in self._repeated(mentions, anchor):
            needed = 2 if len(group) > 2 else len(group)
            if sum(map(self._presents_another_page, group[:MIN_ROWS])) >= needed:
                self.cards.update(group)
            elif len(group) >= MIN_ROWS:
                are_links = all(self._has_text_link(element) for element in group[:MIN_ROWS])
                (self.cards if are_links else self.rows).update(group)
        for mention in mentions:
            if not self.contain(mention.element):
                self._add_if_single(mention, anchor)

    def contain(self, element: Element) -> bool:
        return not self.cards.isdisjoint(islice(element.lineage(), MAX_CARD_LEVELS))

    def _add_if_single(self, mention: Mention, anchor: Element) -> None:
        """Notes a teaser as a card if its title is a heading. Without that, its links may be to the brand."""
        for element in islice(mention.element.lineage(), MAX_CARD_LEVELS):
            if element.size > MAX_TEASER_PIECES or element.contains(anchor):
                return
            titles = self.teaser_titles(element, mention.start)
            if any(title.parent and title.parent.tag in _HEADINGS for title in titles):
                self.cards.add(element)
                return

    def _repeated(self, mentions: Sequence[Mention], anchor: Element) -> list[list[Element]]:
        """Gives the groups of siblings that have a price in the same place."""
        groups: defaultdict[object, dict[Element, None]] = defaultdict(dict)
        for mention in mentions:
            path = mention.element.get("class")[:CLASS_PREFIX_CHARS]
            for element in islice(mention.element.lineage(), MAX_CARD_LEVELS):
                if element.size > MAX_CARD_PIECES or element.contains(anchor):
                    break
                path += element.tag
                groups[element.parent, path][element] = None
        return [list(group) for group in groups.values() if len(group) > 1]

    def _presents_another_page(self, element: Element) -> bool:
        """Whether an element has a link to another page, in the form of an image or a title."""
        outline = self._outline
        for link in outline.inside(element, "a", MAX_LINKS_READ):
            if not self.leads_away(link):
                continue
            if link is element or outline.inside(link, "img", 1):
                return True
            if (
                link.size
                and link.parent
                and (link.parent.tag in _HEADINGS or Hint.NAME in link.close_hints(link.size))
            ):
                return True
        return (
            bool(outline.inside(element, "img", 1))
            and self._has_text_link(element)
            and element.size <= MAX_PLAIN_CARD_PIECES
        )

    def teaser_titles(self, element: Element, price_position: int) -> list[Element]:
        """Gives an element's text links that come before the price, and lead where a linked image does."""
        links = [
            link
            for link in self._outline.inside(element, "a", MAX_LINKS_READ)
            if link.start <= price_position and self.leads_away(link)
        ]
        pictured = {link.get("href") for link in links if self._outline.inside(link, "img", 1)}
        return [link for link in links if link.size and link.get("href") in pictured]

    def leads_away(self, link: Element) -> bool:
        href = link.get("href").strip()
        if not href or _NOT_A_PAGE.match(href):
            return False
        path = href.partition("?")[0].partition("#")[0]
        return self._has_query or (bool(path) and (len(self._path) <= 1 or not path.endswith(self._path)))

    def _has_text_link(self, element: Element) -> bool:
        return any(
            len(self._outline.text_of(link)) >= MIN_LINK_TEXT_CHARS and self.leads_away(link)
            for link in self._outline.inside(element, "a", MAX_LINKS_READ)
        )
