"""What a page shows about its product. Each field is read on first use."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING

from selectolax.lexbor import LexborNode

from fastcrawl._items.currencies import Locale
from fastcrawl._items.products import values
from fastcrawl._items.products.shown.availability import find_availability
from fastcrawl._items.products.shown.clues import Clue
from fastcrawl._items.products.shown.image import find_image
from fastcrawl._items.products.shown.label_words import Label
from fastcrawl._items.products.shown.labels import Labels, find_fields
from fastcrawl._items.products.shown.layout import Layout
from fastcrawl._items.products.shown.name import find_main_heading
from fastcrawl._items.products.shown.outline import Outline, Window
from fastcrawl._items.products.shown.ranking import Ranking, ShownPrice
from fastcrawl._items.products.shown.rating import find_rating
from fastcrawl._items.products.shown.style_sheets import StyleSheets
from fastcrawl._items.products.shown.titles import Titles

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

MIN_LIKELIHOOD = 0.3
MIN_CARDS_OF_A_LISTING = 4
BUY_CONTROL_REACH = 150
CONVINCING_REACH = 25
MIN_NAME_SCORE = 4.5

MIN_SCORE_WITH_BUY_CONTROL = 2.5
CONVINCING_SCORE = 3.5
PLAIN_SCORE = 5.0

CLOSE_PIECES = (20, 56)
"""How much text before and after the main heading is read first. It is enough if the price is plain."""
NEAR_PIECES = (60, 140)
WIDE_PIECES = (250, 420)
"""How much is read for a code, which may be at the end of a table of details."""

_GTIN_LABEL = re.compile(rb">\s*+(?:EAN|UPC|GTIN|ISBN|JAN|Barcode)")


def read_shown(body: "Body", names: Sequence[str] = ()) -> "Shown":
    """Reads an HTML page. The `names` that it declares for the product help to find the heading."""
    return Shown(body, names)


class Shown:
    """The fields that one page shows.

    Most of a page is menus and other products. So the text around the main heading is read first, and more
    only if that does not settle the matter.
    """

    def __init__(self, body: "Body", names: Sequence[str]) -> None:
        assert body.document
        self._body = body
        self._utf8 = body.document.utf8
        self._tree = tree = body.document.tree
        assert tree.root
        self._root = tree.body or tree.root
        og_title = tree.head.css_first('meta[property="og:title"]') if tree.head else None
        titles = [body.document.title, og_title.attrs.get("content") if og_title else None, *names]
        self._titles = Titles(list(filter(None, titles)), body.url)
        self._style_sheets = StyleSheets(tree)
        self._locale = Locale.of(body.url, tree.root.attrs.get("lang"))

    @property
    def name(self) -> str | None:
        return self._layout.name.text if self._layout.name else None

    @property
    def prices(self) -> tuple[ShownPrice, ...]:
        """Each amount that is shown with the product, once, the likeliest first."""
        return self._ranking.prices

    @property
    def price(self) -> ShownPrice | None:
        """The price that a visitor would pay, if one is likely enough."""
        return self.prices[0] if self.prices and self.prices[0].likelihood >= MIN_LIKELIHOOD else None

    @property
    def regular_price(self) -> Decimal | None:
        return self.price.regular_amount if self.price else None

    @cached_property
    def nearby_sku(self) -> str | None:
        """The shop's code if it is near the name, which costs little to find."""
        return self._labels.sku()

    @cached_property
    def sku(self) -> str | None:
        return self.nearby_sku or self._all_labels.sku()

    @property
    def model(self) -> str | None:
        """The maker's code or else a bar code, which some shops use in place of their own."""
        return next(iter(self._all_labels.codes(Label.MODEL) + self._all_labels.codes(Label.GTIN)), None)

    @cached_property
    def gtin(self) -> str | None:
        codes = self._labels.codes(Label.GTIN)
        if not codes and _GTIN_LABEL.search(self._utf8):
            codes = self._all_labels.codes(Label.GTIN)
        return next(filter(None, map(values.gtin, codes)), None)

    @cached_property
    def brand(self) -> str | None:
        return self._labels.brand()

    @cached_property
    def availability(self) -> str | None:
        """One of schema.org's names, such as `InStock`."""
        return find_availability(self._layout)

    @cached_property
    def image(self) -> str | None:
        href = find_image(self._layout)
        return self._body.resolve([href])[0] if href else None

    @cached_property
    def rating(self) -> float | None:
        return find_rating(self._layout)

    @property
    def has_buy_control(self) -> bool:
        """Whether the product has one of its own, enabled or not."""
        layout = self._layout
        near = (found for found in layout.controls if layout.distance(found.position) <= BUY_CONTROL_REACH)
        return any(not control.leaves_site(layout.url) for control in near)

    @cached_property
    def is_product(self) -> bool:
        """Whether the page offers one product: it has a name, a dominant price and the signs of a shop."""
        name, best = self._layout.name, self._ranking.best
        if not name or not best or not self.price or (name.score < MIN_NAME_SCORE and not self.nearby_sku):
            return False
        if self.has_buy_control and best.score >= MIN_SCORE_WITH_BUY_CONTROL:
            return True
        if not _is_convincing(self._ranking) or Clue.IN_SENTENCE in best.clues:
            return False
        if _is_plain(self._ranking) and best.clues & {Clue.NAMED_PRICE, Clue.IN_NAME}:
            return True
        return bool(self.sku or self.model or self.availability)

    @property
    def is_listing(self) -> bool:
        """Whether the page has cards with prices, and no convincing price of its own."""
        has_cards = len(self._layout.cards.cards) >= MIN_CARDS_OF_A_LISTING
        return has_cards and not _is_convincing(self._ranking) and not self.is_product

    @property
    def _layout(self) -> Layout:
        return self._ranking.layout

    @cached_property
    def _heading(self) -> LexborNode | None:
        return find_main_heading(self._tree, self._titles)

    @cached_property
    def _ranking(self) -> Ranking:
        if self._heading is None:
            return self._rank(None)
        close = self._rank(Window(self._heading, *CLOSE_PIECES))
        if _is_plain(close) and close.layout.controls:
            return close
        near = self._rank(Window(self._heading, *NEAR_PIECES))
        if _is_convincing(near):
            return near
        return max(self._rank(None), near, key=lambda ranking: ranking.score)

    @cached_property
    def _labels(self) -> Labels:
        return Labels(self._layout, find_fields(self._layout.outline))

    @cached_property
    def _all_labels(self) -> Labels:
        if self._heading is None or self._layout.outline.is_whole:
            return self._labels
        outline = Outline(self._root, Window(self._heading, *WIDE_PIECES))
        fields = [field for field in find_fields(outline) if field.label is not Label.BRAND]
        return Labels(self._layout_of(outline), fields) if fields else self._labels

    def _rank(self, window: Window | None) -> Ranking:
        return Ranking(self._layout_of(Outline(self._root, window)))

    def _layout_of(self, outline: Outline) -> Layout:
        return Layout(outline, self._body.url, self._titles, self._locale, self._style_sheets)


def _is_plain(ranking: Ranking) -> bool:
    """Whether the best price scores very well, and is beside the name."""
    if ranking.best is None or ranking.best.score < PLAIN_SCORE:
        return False
    return ranking.layout.distance(ranking.best.mention.start) <= CONVINCING_REACH


def _is_convincing(ranking: Ranking) -> bool:
    """Whether the best price scores well, and is beside the name or the buy control."""
    best = ranking.best
    if best is None or best.score < CONVINCING_SCORE:
        return False
    return (
        Clue.BY_BUY_CONTROL in best.clues or ranking.layout.distance(best.mention.start) <= CONVINCING_REACH
    )
