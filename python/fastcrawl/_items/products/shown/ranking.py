"""Ranks the amounts on a page by how likely each is to be the price that a visitor would pay."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from fastcrawl._items.prices import find_prices
from fastcrawl._items.products.shown import clues
from fastcrawl._items.products.shown.clues import Clue
from fastcrawl._items.products.shown.layout import Layout
from fastcrawl._items.products.shown.mentions import Mention
from fastcrawl._items.products.shown.observing import clues_of

NEIGHBOUR_PIECES = 4
"""Two prices are shown together if no more pieces of text are between them."""
BUY_CONTROL_PIECES = 25
MAX_DISCOUNT_FACTOR = 10
MAX_UNMARKED_DISCOUNT_FACTOR = 4
MAX_TAX_FACTOR = Decimal("1.28")

_UNLIKELY = clues.FORMER | clues.OTHER_AMOUNT | clues.ELSEWHERE | {Clue.HIDDEN, Clue.IN_SENTENCE, Clue.IN_BASKET}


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
    position: int = 0


@dataclass(slots=True, eq=False)
class Candidate:
    mention: Mention
    clues: set[Clue]
    regular_amount: Decimal | None = None
    score: float = 0

    @property
    def amount(self) -> Decimal:
        return self.mention.price.amount


def score_candidates(layout: Layout, struck_classes: frozenset[str]) -> list[Candidate]:
    """Gives every mention with its clues and its score, the best first."""
    candidates = [
        Candidate(mention, clues_of(layout, index, struck_classes))
        for index, mention in enumerate(layout.mentions)
    ]
    own = [candidate for candidate in candidates if candidate.clues.isdisjoint(clues.ELSEWHERE)]
    _compare_neighbours(own)
    _compare_places(layout, own)
    for candidate in candidates:
        doublings = math.log2(max(_distance(layout, candidate) / clues.FREE_DISTANCE, 1))
        weights = sum(clues.WEIGHTS[clue] for clue in candidate.clues)
        candidate.score = round(clues.BIAS + weights + clues.DISTANCE_WEIGHT * doublings, 6)
    return sorted(candidates, key=lambda candidate: -candidate.score)


def rank_prices(candidates: Sequence[Candidate]) -> tuple[ShownPrice, ...]:
    """Gives each amount once, as its best mention shows it. That none is the price has a score of 0."""
    best: dict[Decimal, Candidate] = {}
    for candidate in candidates:
        first = best.setdefault(candidate.amount, candidate)
        first.regular_amount = first.regular_amount or candidate.regular_amount
    total = 1 + sum(math.exp(candidate.score) for candidate in best.values())
    return tuple(
        ShownPrice(
            amount,
            candidate.mention.price.currency,
            math.exp(candidate.score) / total,
            is_former=not candidate.clues.isdisjoint(clues.FORMER | {Clue.ABOVE_NEIGHBOUR}),
            is_other=not candidate.clues.isdisjoint(clues.OTHER_AMOUNT | clues.ELSEWHERE | {Clue.HAS_TWIN_WITH_TAX}),
            regular_amount=candidate.regular_amount,
            position=candidate.mention.start,
        )
        for amount, candidate in best.items()
    )


def _distance(layout: Layout, candidate: Candidate) -> float:
    """A price by the buy control is near the product, however long the description before it is."""
    distance = layout.distance(candidate.mention.start)
    return min(distance, math.sqrt(distance * clues.FREE_DISTANCE)) if Clue.BY_BUY_CONTROL in candidate.clues else distance


def _neighbours(candidates: list[Candidate]) -> Iterator[tuple[Candidate, Candidate]]:
    """Gives the pairs of different amounts that are shown together, the lower first."""
    for index, one in enumerate(candidates):
        for other in candidates[index + 1 : index + 4]:
            currencies = {one.mention.price.currency, other.mention.price.currency} - {None}
            is_near = other.mention.start - one.mention.end <= NEIGHBOUR_PIECES
            if is_near and one.amount != other.amount and len(currencies) <= 1:
                yield (one, other) if one.amount < other.amount else (other, one)


def _compare_neighbours(candidates: list[Candidate]) -> None:
    for lower, higher in _neighbours(candidates):
        if not lower.clues.isdisjoint(clues.FORMER | clues.OTHER_AMOUNT | {Clue.IN_SENTENCE}):
            continue
        if not higher.clues.isdisjoint(clues.OTHER_AMOUNT) or (Clue.HIDDEN in lower.clues) != (Clue.HIDDEN in higher.clues):
            continue
        factor = higher.amount / lower.amount
        if not higher.clues.isdisjoint(clues.FORMER):
            if factor <= MAX_DISCOUNT_FACTOR:
                lower.clues.add(Clue.BELOW_FORMER)
                lower.regular_amount = lower.regular_amount or higher.amount
        elif _are_tax_twins(lower, higher):
            lower.clues.add(Clue.HAS_TWIN_WITH_TAX)
        elif factor <= MAX_UNMARKED_DISCOUNT_FACTOR and _is_unmarked_discount(lower, higher):
            higher.clues.add(Clue.ABOVE_NEIGHBOUR)
            lower.regular_amount = lower.regular_amount or higher.amount


def _are_tax_twins(lower: Candidate, higher: Candidate) -> bool:
    if higher.amount > lower.amount * MAX_TAX_FACTOR:
        return False
    if Clue.BEFORE_TAX in lower.clues:
        return Clue.BEFORE_TAX not in higher.clues or Clue.WITH_TAX in higher.clues
    return Clue.WITH_TAX in higher.clues and Clue.WITH_TAX not in lower.clues and higher.mention.before.strip().startswith("(")


def _is_unmarked_discount(lower: Candidate, higher: Candidate) -> bool:
    """Whether two prices side by side are a reduced and a former one, though only a style sheet says so."""
    if Clue.REGULAR in higher.clues and Clue.REGULAR not in lower.clues:
        return True
    if not lower.clues.isdisjoint((Clue.IN_ROW, Clue.IN_CHOICE, Clue.NO_CURRENCY)):
        return False
    is_current = (Clue.NAMED_CURRENT, Clue.LABELLED_CURRENT)
    if not higher.clues.isdisjoint(is_current):
        return False
    if not lower.clues.isdisjoint(is_current):
        return True
    first, second = sorted((lower.mention, higher.mention), key=lambda mention: mention.start)
    return Clue.ALONE in lower.clues & higher.clues and first.end == second.start and not second.before


def _compare_places(layout: Layout, candidates: list[Candidate]) -> None:
    in_titles = {price.amount for title in layout.titles for price in find_prices(title)}
    control = layout.controls[0] if layout.controls else None
    for candidate in candidates:
        if candidate.amount in in_titles and Clue.LABELLED_OTHER not in candidate.clues:
            candidate.clues.add(Clue.IN_TITLE)
        if control and -BUY_CONTROL_PIECES / 4 <= control.position - candidate.mention.start <= BUY_CONTROL_PIECES:
            candidate.clues.add(Clue.BY_BUY_CONTROL)
    likely = [
        candidate
        for candidate in candidates
        if candidate.clues.isdisjoint(_UNLIKELY | {Clue.ABOVE_NEIGHBOUR, Clue.HAS_TWIN_WITH_TAX})
    ]
    if not likely:
        return
    min(likely, key=lambda candidate: layout.distance(candidate.mention.start)).clues.add(Clue.FIRST)
    counts = Counter(candidate.amount for candidate in likely)
    sizes = [layout.anchor.common_ancestor(candidate.mention.element).size for candidate in likely]
    smallest = min(sizes)
    for candidate, size in zip(likely, sizes, strict=True):
        if size == smallest:
            candidate.clues.add(Clue.CLOSEST_IN_TREE)
        if counts[candidate.amount] > 1:
            candidate.clues.add(Clue.REPEATED)
