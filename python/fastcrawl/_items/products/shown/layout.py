"""The landmarks of a page: the product's name, prices and buy control, and the cards of other products."""

from fastcrawl._items.currencies import Locale
from fastcrawl._items.products.shown.cards import Cards
from fastcrawl._items.products.shown.controls import BuyControl, find_buy_controls
from fastcrawl._items.products.shown.hints import Hint
from fastcrawl._items.products.shown.mentions import find_mentions
from fastcrawl._items.products.shown.name import find_name
from fastcrawl._items.products.shown.outline import Element, Outline, Regions
from fastcrawl._items.products.shown.style_sheets import StyleSheets
from fastcrawl._items.products.shown.titles import Titles

BACKWARD_COST = 2
"""What belongs to a product mostly follows its name, so a piece of text before it counts as this many."""

_ELSEWHERE = frozenset({Hint.OTHER_PRODUCTS, Hint.BASKET, Hint.NAVIGATION})


class Layout:
    def __init__(
        self, outline: Outline, url: str, titles: Titles, locale: Locale, style_sheets: StyleSheets
    ) -> None:
        self.style_sheets = style_sheets
        self.outline = outline
        self.url = url
        self.titles = titles
        self.mentions = [mention for mention in find_mentions(outline, locale) if mention.price.amount]
        controls = find_buy_controls(outline)
        price_positions = [mention.start for mention in self.mentions]
        self.name = find_name(outline, titles, price_positions, [found.position for found in controls])
        self.position, self.anchor = self._anchor(controls)
        self.regions = Regions(self.anchor)
        self.cards = Cards(outline, self.mentions, self.anchor, url)
        self.controls = [control for control in controls if not self.is_elsewhere(control.element)]
        """Those that are not of other products, the likeliest first."""
        self.controls.sort(key=lambda found: (self.is_hidden(found.element), self.distance(found.position)))

    def _anchor(self, controls: list[BuyControl]) -> tuple[int, Element]:
        if self.name:
            return self.name.position, self.name.element
        return controls[0] if controls else (0, self.outline.root)

    def distance(self, position: int) -> int:
        """Gives the number of pieces of text between the name and a position."""
        gap = position - self.position
        return gap if gap >= 0 else -gap * BACKWARD_COST

    def around_name(self, reach: int) -> list[int]:
        """Gives the positions within a distance of the name, the nearest first."""
        first = max(self.position - reach // BACKWARD_COST, 0)
        return sorted(range(first, min(self.position + reach, len(self.outline.texts))), key=self.distance)

    def is_elsewhere(self, element: Element) -> bool:
        """Whether an element is about another product, or is part of the site's frame."""
        return self.cards.contain(element) or not _ELSEWHERE.isdisjoint(self.regions.hints(element))

    def is_hidden(self, element: Element) -> bool:
        return Hint.HIDDEN in self.regions.hints(element)
