"""Finds every place where a page shows an amount of money, with the words on either side of it."""

import re
from dataclasses import dataclass

from fastcrawl._items.currencies import CODES, SIGNS, Locale
from fastcrawl._items.prices import Price, find_prices, joined_text, joint, parse_price
from fastcrawl._items.products.shown import words
from fastcrawl._items.products.shown.hints import Hint
from fastcrawl._items.products.shown.outline import Element, Outline

MAX_MENTIONS = 600
MAX_PARTS = 5
"""A price may be split into as many pieces of text: the sign, the whole amount, the point, cents, a code."""
MAX_PART_CHARS = 24
MAX_PRICE_ELEMENT_PIECES = 12
MAX_LABEL_CHARS = 30
MAX_MARK_CHARS = 2
"""So little text beside a price is a mark, such as an asterisk, and not a word."""

_DIGIT = re.compile(r"\d")
_BARE_NUMBER = re.compile(r"\d[\d.,' ]{0,14}")
_NUMBER_WITH_UNKNOWN_SIGN = re.compile(r"[^\d\s(+-]{0,5} ?\d[\d.,' ]{0,14}(?:[^\d\s%)]{1,5})?")
_HAS_CENTS = re.compile(r"[.,]\d\d(?!\d)")
_ENDS_OF_A_PART = frozenset("0123456789.,-–€")
_SIGNS = SIGNS | {code.lower() for code in CODES}


@dataclass(slots=True, eq=False)
class Mention:
    """One price in the text, which covers the positions from `start` up to `end`."""

    price: Price
    start: int
    end: int
    element: Element
    before: str
    """The rest of the text at those positions, in lower case, as far as any other price."""
    after: str
    is_bare: bool = False
    """Whether it has no currency."""


def find_mentions(outline: Outline, locale: Locale) -> list[Mention]:
    mentions: list[Mention] = []
    taken = 0
    has_digit = _DIGIT.search
    for position in [at for at, text in enumerate(outline.texts) if has_digit(text)]:
        if position < taken:
            continue
        start, end = _extent(outline, position, taken)
        text = joined_text(outline.nodes[start:end]) if end - start > 1 else outline.texts[position]
        prices = [] if text.isdigit() else find_prices(text, locale)
        is_bare = not prices
        if is_bare and _is_bare_price(outline, position, text) and (price := parse_price(text)):
            prices = [price]
        for index, price in enumerate(prices):
            left = prices[index - 1].end if index else 0
            right = prices[index + 1].start if index + 1 < len(prices) else len(text)
            before, after = text[left : price.start].lower(), text[price.end : right].lower()
            mentions.append(Mention(price, start, end, outline.parents[position], before, after, is_bare))
            taken = end
        if len(mentions) >= MAX_MENTIONS:
            break
    return mentions


def _extent(outline: Outline, position: int, taken: int) -> tuple[int, int]:
    """Widens a position to the pieces beside it that are parts of the same price."""
    texts, nodes = outline.lowered, outline.nodes
    text = texts[position]
    has_sign = text[0].isdigit() and position > taken and _ends_in_sign(texts[position - 1])
    has_sign = has_sign and _are_close(outline, position, position - 1)
    start, end = position - 1 if has_sign else position, position + 1
    while end < min(len(texts), start + MAX_PARTS) and text[-1] in _ENDS_OF_A_PART:
        between = joint(text, nodes[end - 1], texts[end], nodes[end])
        if between == " " or texts[end] == "€":
            if has_sign or not _begins_with_sign(texts[end]) or _is_sign_of_next(outline, position, end):
                break
            has_sign = True
        if not _are_close(outline, position, end):
            break
        text += between + texts[end]
        end += 1
    return start, end


def _ends_in_sign(text: str) -> bool:
    return text[-1] in "$£€¥￥₹" or text.rpartition(" ")[2].rstrip(".") in _SIGNS


def _begins_with_sign(text: str) -> bool:
    sign = text.partition(" ")[0].partition("/")[0].partition("(")[0].rstrip(".*")
    return sign in _SIGNS and not _DIGIT.search(text[:MAX_PART_CHARS].partition("/")[0])


def _is_sign_of_next(outline: Outline, number: int, sign: int) -> bool:
    """Whether a sign between two numbers shares a smaller element with the second than with the first."""
    if sign + 1 == len(outline.texts) or not outline.texts[sign + 1][0].isdigit():
        return False
    element = outline.parents[sign]
    first, second = (element.common_ancestor(outline.parents[at]) for at in (number, sign + 1))
    return second.size < first.size


def _are_close(outline: Outline, one: int, other: int) -> bool:
    first, second = outline.parents[one], outline.parents[other]
    around = first.common_ancestor(second)
    return around is first or around is second or around.size <= MAX_PRICE_ELEMENT_PIECES


def _is_bare_price(outline: Outline, position: int, text: str) -> bool:
    """Whether a number is called a price. Its currency may be an image, or come from a style sheet."""
    if len(text) > MAX_LABEL_CHARS:
        return False
    if not _BARE_NUMBER.fullmatch(text):
        label = words.PRICE_LABEL.match(text.lower())
        if label and _BARE_NUMBER.fullmatch(text[label.end() :].strip()):
            return True
        if not _NUMBER_WITH_UNKNOWN_SIGN.fullmatch(text):
            return False
        return Hint.PRICE in outline.parents[position].close_hints(
            MAX_PARTS if _HAS_CENTS.search(text) else 1
        )
    element = outline.parents[position]
    if Hint.PRICE in element.close_hints(MAX_PARTS if _HAS_CENTS.search(text) else MAX_PARTS - 2):
        return True
    return position > 0 and bool(words.PRICE_LABEL.fullmatch(outline.lowered[position - 1]))
