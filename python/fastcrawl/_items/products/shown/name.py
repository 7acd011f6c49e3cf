"""Finds the element that names a page's product. Everything else is judged by its distance from that."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from fastcrawl._items.prices import find_prices
from fastcrawl._items.products.shown.hints import Hint
from fastcrawl._items.products.shown.outline import Element, Outline
from fastcrawl._items.products.shown.titles import MAX_NAME_CHARS, Titles

MIN_HEADING_AGREEMENT = 0.4
CLEAR_HEADING_AGREEMENT = 0.7
MAX_NAME_PIECES = 8
MAX_CANDIDATES_OF_A_KIND = 30
NEAR_PIECES = 40
MIN_SCORE = 1.5
CONVINCING_SCORE = 7.5

_SCORE_BY_TAG = {"h1": 3.0, "h2": 0.8, "h3": 0.3}
_SCORE_BY_HINT = {
    Hint.NAME: 0.6, Hint.PRODUCT: 0.5, Hint.LARGE: 0.4, Hint.BOLD: 0.3, Hint.LOGO: -3.0, Hint.HIDDEN: -1.0,
}  # fmt: skip
_AGREEMENT_SCORE = 4.5
_PRICE_NEARBY_SCORE = 1.0
_BUY_NEARBY_SCORE = 0.5
_LINK_SCORE = -1.5
_ELSEWHERE_SCORE = -1.5
_SITE_NAME_SCORE = -5.0
_ELSEWHERE = frozenset({Hint.NAVIGATION, Hint.DIALOG, Hint.BASKET, Hint.OTHER_PRODUCTS})
_LEVELS_OF_REGION = 5
_ICON = re.compile(r"[\ue000-\uf8ff] ?")


class Name(NamedTuple):
    text: str
    element: Element
    position: int
    score: float = 0


def find_main_heading(tree: LexborHTMLParser, titles: Titles) -> LexborNode | None:
    """Gives the `h1` that agrees with the titles, if there is one. This needs no outline."""
    best, best_agreement = None, MIN_HEADING_AGREEMENT
    for heading in _main_headings(tree):
        # Its own text is tried too, since a heading may hold buttons and their menus.
        texts = {heading.text(deep=is_deep, separator=" ", strip=True) for is_deep in (True, False)}
        agreement = max(map(titles.agreement, texts))
        if agreement >= CLEAR_HEADING_AGREEMENT:
            return heading
        if agreement > best_agreement:
            best, best_agreement = heading, agreement
    return best


def _main_headings(tree: LexborHTMLParser) -> Iterator[LexborNode]:
    """Gives the first `h1` without searching the rest of the page, since it is mostly the right one."""
    if first := tree.css_first("h1"):
        yield first
        yield from tree.tags("h1")[1:MAX_CANDIDATES_OF_A_KIND]


def find_name(
    outline: Outline, titles: Titles, prices: Sequence[int], controls: Sequence[int]
) -> Name | None:
    """Gives the heading or text that agrees best with the titles and is near a price and a buy control.

    `prices` and `controls` are positions, in order.
    """
    best, best_score = None, MIN_SCORE
    for name in _candidates(outline, titles):
        if best_score >= CONVINCING_SCORE and name.element.tag != "h1":
            break
        score = _markup_score(name.element, outline) + _AGREEMENT_SCORE * titles.agreement(name.text)
        if titles.is_site_name(name.text):
            score += _SITE_NAME_SCORE
        score += _PRICE_NEARBY_SCORE * _nearness(name.position, prices)
        score += _BUY_NEARBY_SCORE * _nearness(name.position, controls)
        if score > best_score:
            best, best_score = name._replace(score=score), score
    return best


def _candidates(outline: Outline, titles: Titles) -> Iterator[Name]:
    for tag in _SCORE_BY_TAG:
        for heading in outline.by_tag[tag][:MAX_CANDIDATES_OF_A_KIND]:
            if text := _heading_text(outline, heading):
                yield Name(text, heading, heading.start)
    in_title = [at for at, text in enumerate(outline.lowered) if len(text) > 3 and text in titles.lowered]
    for position in in_title[:MAX_CANDIDATES_OF_A_KIND]:
        element = outline.parents[position]
        if element.tag not in _SCORE_BY_TAG:
            yield Name(outline.texts[position], element, position)


def _heading_text(outline: Outline, heading: Element) -> str:
    pieces = []
    for position in range(heading.start, min(heading.end, heading.start + MAX_NAME_PIECES)):
        parent = outline.parents[position]
        if parent is heading or parent.hints.isdisjoint((Hint.HIDDEN, Hint.PRICE, Hint.BADGE, Hint.SKU)):
            pieces.append(outline.texts[position])
    text = re.sub(r" (?=[®™,])", "", " ".join(pieces))
    if len(text) > MAX_NAME_CHARS:
        return ""
    for price in find_prices(text)[:1]:
        if price.start == 0 or price.end == len(text):
            text = text[: price.start] + text[price.end :]
    return _ICON.sub("", text).strip(" -–|·:")


def _markup_score(element: Element, outline: Outline) -> float:
    hints = element.close_hints(element.size)
    score = _SCORE_BY_TAG.get(element.tag, 0) + sum(_SCORE_BY_HINT.get(hint, 0) for hint in hints)
    around = list(islice(element.lineage(), _LEVELS_OF_REGION))
    if any(ancestor.tag == "a" for ancestor in around) or any(
        link.size == element.size for link in outline.inside(element, "a", 1)
    ):
        score += _LINK_SCORE
    if any(ancestor.hints & _ELSEWHERE and ancestor.size < outline.root.size / 2 for ancestor in around):
        score += _ELSEWHERE_SCORE
    return score


def _nearness(position: int, others: Sequence[int]) -> float:
    """Gives 1 if one of the other positions follows at once, and less the further away that is."""
    after = bisect_left(others, position)
    gaps = [
        other - position if other >= position else 3 * (position - other)
        for other in others[max(after - 1, 0) : after + 1]
    ]
    return max(0, 1 - min(gaps, default=NEAR_PIECES) / NEAR_PIECES)
