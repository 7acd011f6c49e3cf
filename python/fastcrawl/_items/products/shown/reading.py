"""What a page shows about its product. Each field is read on first use."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING

from selectolax.lexbor import LexborHTMLParser

from fastcrawl._items.currencies import Locale
from fastcrawl._items.products import values
from fastcrawl._items.products.shown.availability import find_availability
from fastcrawl._items.products.shown.clues import Candidate, Clue
from fastcrawl._items.products.shown.image import find_image
from fastcrawl._items.products.shown.labels import Label, Labels
from fastcrawl._items.products.shown.layout import Layout
from fastcrawl._items.products.shown.outline import Outline
from fastcrawl._items.products.shown.ranking import ShownPrice, rank_prices, score_candidates
from fastcrawl._items.products.shown.rating import find_rating

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

MIN_LIKELIHOOD = 0.3
MIN_CARDS_OF_A_LISTING = 4
BUY_CONTROL_REACH = 150
MIN_SCORE_WITH_BUY_CONTROL = 2.0
MIN_SCORE_WITHOUT_BUY_CONTROL = 3.5
MIN_SCORE_BY_ITSELF = 5.0
MIN_NAME_SCORE = 4.5
MAX_RULE_CHARS = 400
MAX_STRIKING_RULES = 100

_CLASS_SELECTOR = re.compile(r"\s*\.([\w-]+)\s*")


def read_shown(body: "Body", names: Sequence[str] = ()) -> "Shown":
    """Reads an HTML page. `names` are those that it declares for the product, and help to find its heading."""
    return Shown(body, names)


class Shown:
    def __init__(self, body: "Body", names: Sequence[str]) -> None:
        assert body.document
        self._body = body
        self._tree = tree = body.document.tree
        assert tree.root
        og_title = tree.head.css_first('meta[property="og:title"]') if tree.head else None
        titles = [body.document.title, og_title.attrs.get("content") if og_title else None, *names]
        locale = Locale.of(body.url, tree.root.attrs.get("lang"))
        self._layout = Layout(Outline(tree.body or tree.root), body.url, list(filter(None, titles)), locale)

    @property
    def name(self) -> str | None:
        return self._layout.name.text if self._layout.name else None

    @cached_property
    def prices(self) -> tuple[ShownPrice, ...]:
        """Every amount on the page, once, the likeliest first."""
        return rank_prices(self._candidates)

    @property
    def price(self) -> ShownPrice | None:
        """The price that a visitor would pay, if one is likely enough."""
        return self.prices[0] if self.prices and self.prices[0].likelihood >= MIN_LIKELIHOOD else None

    @property
    def regular_price(self) -> Decimal | None:
        return self.price.regular_amount if self.price else None

    @cached_property
    def sku(self) -> str | None:
        return self._labels.sku()

    @property
    def model(self) -> str | None:
        """The maker's code or else a bar code, which some shops use in place of their own."""
        return next(iter(self._labels.codes(Label.MODEL) + self._labels.codes(Label.GTIN)), None)

    @property
    def gtin(self) -> str | None:
        return next(filter(None, map(values.gtin, self._labels.codes(Label.GTIN))), None)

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
        return any(layout.distance(control.position) <= BUY_CONTROL_REACH for control in layout.controls)

    @cached_property
    def is_product(self) -> bool:
        """Whether the page offers one product: a name, a dominant price, and a way to buy or to identify it."""
        name = self._layout.name
        if not name or not self.price or (name.score < MIN_NAME_SCORE and not self.sku):
            return False
        best = self._candidates[0]
        if self.has_buy_control and best.score >= MIN_SCORE_WITH_BUY_CONTROL:
            return True
        if best.score < MIN_SCORE_WITHOUT_BUY_CONTROL or Clue.IN_SENTENCE in best.clues:
            return False
        is_plain = best.score >= MIN_SCORE_BY_ITSELF and bool(best.clues & {Clue.NAMED_PRICE, Clue.IN_NAME})
        return is_plain or bool(self.sku or self.model or self.availability)

    @property
    def is_listing(self) -> bool:
        """Whether the page has cards with prices, and no price of its own."""
        return len(self._layout.cards.cards) >= MIN_CARDS_OF_A_LISTING and not self.price

    @cached_property
    def _candidates(self) -> list[Candidate]:
        return score_candidates(self._layout, _struck_classes(self._tree)) if self._layout.mentions else []

    @cached_property
    def _labels(self) -> Labels:
        return Labels(self._layout)


def _struck_classes(tree: LexborHTMLParser) -> frozenset[str]:
    """Gives the classes that the page's own style sheets strike out, whose names may say nothing."""
    classes = set()
    for sheet in tree.tags("style"):
        for before in sheet.text().split("line-through", MAX_STRIKING_RULES)[:-1]:
            selectors = before[-MAX_RULE_CHARS:].rpartition("{")[0].rpartition("}")[2]
            classes |= {match[1] for part in selectors.split(",") if (match := _CLASS_SELECTOR.fullmatch(part))}
    return frozenset(classes)
