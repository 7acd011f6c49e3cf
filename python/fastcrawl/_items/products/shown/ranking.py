"""Ranks the amounts on a page by how likely each is to be the price that a visitor would pay."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from fastcrawl._items.products.shown import clues
from fastcrawl._items.products.shown.clues import Candidate, Clue
from fastcrawl._items.products.shown.comparing import compare
from fastcrawl._items.products.shown.layout import Layout
from fastcrawl._items.products.shown.observing import clues_of

_OTHER = clues.OTHER_AMOUNT | clues.ELSEWHERE | {Clue.HAS_TWIN_WITH_TAX}


class ShownPrice(NamedTuple):
    amount: Decimal
    currency: str | None
    """An ISO 4217 code. For a sign such as "$" it is a guess from the page's country."""
    likelihood: float
    """From 0 to 1, that a visitor would pay this."""
    is_former: bool = False
    """Whether it is struck out, or called a former or a recommended price."""
    is_other: bool = False
    """Whether it is a saving, an instalment, a shipping cost, a price before tax, or another product's."""
    regular_amount: Decimal | None = None
    """The former price that is shown beside it."""


class Ranking:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.candidates = _score_candidates(layout)
        self.best = self.candidates[0] if self.candidates else None
        self.score = self.best.score if self.best else -math.inf
        self.prices = _prices_of(self.candidates)


def _score_candidates(layout: Layout) -> list[Candidate]:
    """Gives every mention with its clues and its score, the best first."""
    candidates = [
        Candidate(mention, clues_of(layout, index)) for index, mention in enumerate(layout.mentions)
    ]
    compare(layout, candidates)
    for candidate in candidates:
        doublings = math.log2(max(_distance(layout, candidate) / clues.FREE_DISTANCE, 1))
        weights = sum(clues.WEIGHTS[clue] for clue in candidate.clues)
        candidate.score = round(clues.BIAS + weights + clues.DISTANCE_WEIGHT * doublings, 6)
    return sorted(candidates, key=lambda candidate: -candidate.score)


def _prices_of(candidates: Sequence[Candidate]) -> tuple[ShownPrice, ...]:
    """Gives each amount once, as its best mention shows it."""
    best: dict[Decimal, Candidate] = {}
    for candidate in candidates:
        first = best.setdefault(candidate.amount, candidate)
        first.regular_amount = first.regular_amount or candidate.regular_amount
    # A bare number is in the currency of the page's likeliest other amount.
    currency = next(filter(None, (candidate.mention.price.currency for candidate in candidates)), None)
    total = math.exp(clues.NO_PRICE_SCORE) + sum(math.exp(candidate.score) for candidate in best.values())
    return tuple(
        ShownPrice(
            amount,
            candidate.mention.price.currency or currency,
            math.exp(candidate.score) / total,
            is_former=not candidate.clues.isdisjoint(clues.FORMER),
            is_other=not candidate.clues.isdisjoint(_OTHER),
            regular_amount=candidate.regular_amount,
        )
        for amount, candidate in best.items()
    )


def _distance(layout: Layout, candidate: Candidate) -> float:
    """A price by the buy control is near the product, however long the description before it is."""
    distance = layout.distance(candidate.mention.start)
    return (
        min(distance, math.sqrt(distance * clues.FREE_DISTANCE))
        if Clue.BY_BUY_CONTROL in candidate.clues
        else distance
    )
