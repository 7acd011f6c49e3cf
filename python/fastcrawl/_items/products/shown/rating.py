"""Reads the mean rating that a page shows beside its product's name."""

import re

from fastcrawl._items.products.shown.hints import Hint
from fastcrawl._items.products.shown.layout import Layout
from fastcrawl._items.products.shown.outline import Element

REACH = 24
STARS = 5
MAX_TEXT_CHARS = 60

_SCORE = r"(?<![\d.,/])([0-5](?:[.,]\d{1,2})?)"
_OUT_OF_FIVE = re.compile(
    _SCORE + r" ?(?:stars? )?(?:out of|of|von|sur|de|su|van|av|af|z|из|/) ?5(?:\.0)?(?![\d/]|[.,]\d)"
)
_SCORE_ALONE = re.compile(rf"\(?{_SCORE}(?:(?<=[.,]\d)|(?<=[.,]\d\d)| stars?)\)?")
_WIDTH = re.compile(r"width: ?(\d{1,3}(?:\.\d{1,9})?)%")
_STARS_BY_CLASS = {"one": 1.0, "two": 2.0, "three": 3.0, "four": 4.0, "five": 5.0}


def find_rating(layout: Layout) -> float | None:
    """Gives the rating out of 5, from a text such as "4.5 out of 5" or from the markup of the stars."""
    outline = layout.outline
    for position in layout.around_name(REACH):
        text, element = outline.lowered[position], outline.parents[position]
        match = len(text) <= MAX_TEXT_CHARS and (_OUT_OF_FIVE.search(text) or _SCORE_ALONE.fullmatch(text))
        if (
            match
            and ("out of" in text or Hint.RATING in element.close_hints(4))
            and not layout.is_elsewhere(element)
        ):
            return _number(match[1]) or None
    first, last = layout.position - REACH // 4, layout.position + REACH
    for tag in ("div", "span", "p", "img"):
        for element in outline.between(first, last, tag):
            is_stars = element.size <= 2 and Hint.RATING in element.hints and not layout.is_elsewhere(element)
            if is_stars and (rating := _rating_in_markup(element)):
                return rating
    return None


def _rating_in_markup(element: Element) -> float | None:
    for attribute in ("aria-label", "title", "alt"):
        if match := _OUT_OF_FIVE.search(element.get(attribute)[:MAX_TEXT_CHARS].lower()):
            return _number(match[1])
    if (match := _WIDTH.search(element.get("style"))) and float(match[1]) <= 100:
        return round(float(match[1]) * STARS / 100, 2)
    classes = element.get("class").lower().split()
    return next((_STARS_BY_CLASS[name] for name in classes if name in _STARS_BY_CLASS), None)


def _number(text: str) -> float:
    return min(float(text.replace(",", ".")), STARS)
