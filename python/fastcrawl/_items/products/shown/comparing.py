"""Adds the clues that come from comparing the amounts of a page with each other."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

from fastcrawl._items.prices import RANGE, find_prices, is_with_tax
from fastcrawl._items.products.shown import words
from fastcrawl._items.products.shown.clues import ELSEWHERE, FORMER, OTHER_AMOUNT, Candidate, Clue
from fastcrawl._items.products.shown.layout import Layout
from fastcrawl._items.products.shown.mentions import MAX_MARK_CHARS

NEIGHBOUR_PIECES = 4
"""Two prices are shown together if no more pieces of text are between them."""
MAX_NEIGHBOURS = 3
PIECES_BEFORE_BUY_CONTROL = 25
PIECES_AFTER_BUY_CONTROL = 6
RIVAL_REACH = 60
MAX_DISCOUNT_FACTOR = 10
MAX_UNMARKED_DISCOUNT_FACTOR = 4
MAX_TAX_FACTOR = Decimal("1.28")

_NOT_PAID = FORMER | OTHER_AMOUNT | {Clue.IN_SENTENCE}
_UNLIKELY = _NOT_PAID | {
    Clue.HIDDEN,
    Clue.IN_HEADER,
    Clue.ABOVE_NEIGHBOUR,
    Clue.END_OF_RANGE,
    Clue.HAS_TWIN_WITH_TAX,
}
_CURRENT = frozenset({Clue.NAMED_CURRENT, Clue.LABELLED_CURRENT})
_IMPLYING_A_RIVAL = frozenset({Clue.NAMED_FORMER, Clue.LABELLED_FORMER, Clue.NAMED_OTHER, Clue.PER_UNIT})
_PERCENTAGE = re.compile(r"(?<![\d.,])(\d\d?)(?:[.,]\d\d?)? ?%")


def compare(layout: Layout, candidates: list[Candidate]) -> None:
    own = [candidate for candidate in candidates if not candidate.clues & ELSEWHERE]
    for lower, higher in _neighbours(own, layout.position):
        _compare_pair(layout, lower, higher)
    _mark_landmarks(layout, own)
    _mark_unrivalled(layout, own)
    _mark_closest(layout, [candidate for candidate in own if not candidate.clues & _UNLIKELY])


def _neighbours(candidates: list[Candidate], name_position: int) -> Iterator[tuple[Candidate, Candidate]]:
    """Gives the pairs of different amounts that are shown together, the lower first."""
    for index, one in enumerate(candidates):
        for other in candidates[index + 1 : index + 1 + MAX_NEIGHBOURS]:
            currencies = {one.mention.price.currency, other.mention.price.currency} - {None}
            is_near = other.mention.start - one.mention.end <= NEIGHBOUR_PIECES
            if one.mention.start < name_position < other.mention.start:
                break
            if is_near and one.amount != other.amount and len(currencies) <= 1:
                yield (one, other) if one.amount < other.amount else (other, one)


def _compare_pair(layout: Layout, lower: Candidate, higher: Candidate) -> None:
    if lower.clues & _NOT_PAID or higher.clues & OTHER_AMOUNT or Clue.HIDDEN in lower.clues ^ higher.clues:
        return
    if higher.amount > lower.amount * MAX_DISCOUNT_FACTOR:
        return
    has_percentage = _has_percentage(layout, lower, higher)
    if not higher.clues & FORMER and layout.style_sheets.strike(higher.mention.element):
        higher.clues.add(Clue.STRUCK)
    # Some themes call the only price "old", and so a label for the tax counts for more than a class.
    is_only_named_former = higher.clues & FORMER == {Clue.NAMED_FORMER}
    if is_only_named_former and Clue.BEFORE_TAX in lower.clues and is_with_tax(higher.amount, lower.amount):
        higher.clues.remove(Clue.NAMED_FORMER)
    if higher.clues & FORMER:
        lower.clues.add(Clue.BELOW_FORMER)
    elif _is_range(layout, lower, higher):
        higher.clues.add(Clue.END_OF_RANGE)
        return
    elif _are_tax_twins(lower, higher, has_percentage):
        lower.clues.add(Clue.HAS_TWIN_WITH_TAX)
        return
    elif has_percentage or _is_unmarked_discount(lower, higher):
        higher.clues.add(Clue.ABOVE_NEIGHBOUR)
    else:
        return
    if has_percentage:
        lower.clues.add(Clue.AGREES_WITH_PERCENTAGE)
    lower.regular_amount = lower.regular_amount or higher.amount


def _has_percentage(layout: Layout, lower: Candidate, higher: Candidate) -> bool:
    """Whether a text such as "-20%" beside two amounts is the reduction from one to the other."""
    first, last = sorted((lower.mention.start, higher.mention.start))
    text = " ".join(layout.outline.texts[max(first - NEIGHBOUR_PIECES, 0) : last + NEIGHBOUR_PIECES + 1])
    reduction = 100 - 100 * lower.amount / higher.amount
    return any(abs(int(percentage) - reduction) < 1 for percentage in _PERCENTAGE.findall(text))


def _is_range(layout: Layout, lower: Candidate, higher: Candidate) -> bool:
    between = "".join(layout.outline.lowered[lower.mention.end : higher.mention.start])
    return lower.mention.start <= higher.mention.start and bool(
        RANGE.fullmatch(between or higher.mention.before or lower.mention.after)
    )


def _are_tax_twins(lower: Candidate, higher: Candidate, has_percentage: bool) -> bool:
    if higher.amount > lower.amount * MAX_TAX_FACTOR:
        return False
    if Clue.BEFORE_TAX in lower.clues:
        return Clue.BEFORE_TAX not in higher.clues or Clue.WITH_TAX in higher.clues
    if has_percentage or Clue.WITH_TAX not in higher.clues - lower.clues or Clue.ALONE in higher.clues:
        return False
    return is_with_tax(higher.amount, lower.amount)


def _is_unmarked_discount(lower: Candidate, higher: Candidate) -> bool:
    """Whether two prices side by side are a reduced and a former one, though only a style sheet says so."""
    if higher.amount > lower.amount * MAX_UNMARKED_DISCOUNT_FACTOR:
        return False
    if Clue.REGULAR in higher.clues - lower.clues:
        return True
    if Clue.NO_CURRENCY in lower.clues - higher.clues or Clue.AFTER_OTHER_WORDS in lower.clues:
        return False
    if (lower.clues | higher.clues) & _CURRENT:
        return not higher.clues & _CURRENT
    if lower.clues & {Clue.IN_ROW, Clue.IN_CHOICE, Clue.SMALL}:
        return False
    if Clue.ALONE not in higher.clues or Clue.LARGE in higher.clues - lower.clues:
        return False
    low, high = lower.mention, higher.mention
    has_no_words = (not low.before.strip() or words.FROM.match(low.before)) and len(
        low.after
    ) <= MAX_MARK_CHARS
    return bool(has_no_words) and (low.end == high.start or high.end == low.start)


def _mark_landmarks(layout: Layout, candidates: list[Candidate]) -> None:
    in_titles = {price.amount for title in layout.titles.texts for price in find_prices(title)}
    for candidate in candidates:
        if candidate.amount in in_titles and Clue.LABELLED_OTHER not in candidate.clues:
            candidate.clues.add(Clue.IN_TITLE)
        for control in layout.controls[:1]:
            if (
                -PIECES_AFTER_BUY_CONTROL
                <= control.position - candidate.mention.start
                <= PIECES_BEFORE_BUY_CONTROL
            ):
                candidate.clues.add(Clue.BY_BUY_CONTROL)


def _mark_unrivalled(layout: Layout, candidates: list[Candidate]) -> None:
    """A list price or a unit price is the price, if no other is shown near the name."""
    near = [found for found in candidates if layout.distance(found.mention.start) <= RIVAL_REACH]
    if all(found.clues & _UNLIKELY for found in near):
        for found in near:
            if found.clues & _IMPLYING_A_RIVAL and Clue.STRUCK not in found.clues:
                found.clues = found.clues - _IMPLYING_A_RIVAL | {Clue.NO_RIVAL}


def _mark_closest(layout: Layout, likely: list[Candidate]) -> None:
    if not likely:
        return
    # A bare number may be a count, so it is the first price only if there is no other.
    first = min(likely, key=lambda found: (found.mention.is_bare, layout.distance(found.mention.start)))
    first.clues.add(Clue.FIRST)
    counts = Counter(candidate.amount for candidate in likely)
    sizes = [layout.anchor.common_ancestor(candidate.mention.element).size for candidate in likely]
    smallest = min(sizes)
    for candidate, size in zip(likely, sizes, strict=True):
        if size == smallest:
            candidate.clues.add(Clue.CLOSEST_IN_TREE)
        if counts[candidate.amount] > 1:
            candidate.clues.add(Clue.REPEATED)
