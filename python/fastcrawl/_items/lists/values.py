"""Reads the fields of a record that are more than text: its picture, its dates and its rating."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from fastcrawl._content.metadata import parse_date, writes_month_first
from fastcrawl._items.lists import names
from fastcrawl._items.lists.fields import Piece
from fastcrawl._items.lists.outline import Node

MAX_ICON_PIXELS = 32
MAX_DATE_CHARS = 60
MAX_BARE_DATE_CHARS = 20
"""A text with a date that is no longer than this says nothing else."""
MAX_RATING_ELEMENTS, MAX_RATING_CHARS = 10, 80

_IMAGE_ATTRIBUTES = (
    "data-src", "data-lazy-src", "data-original", "data-lazy", "data-echo", "data-srcset", "src", "srcset",
)  # fmt: skip
_BACKGROUND_ATTRIBUTES = ("data-bg", "data-bgset", "data-background-image")
_BACKGROUND = re.compile(r"url\(\s*+['\"]?([^'\")]+)")
_NO_PICTURE = re.compile(
    r"^data:|\{width\}|place-?holder|(?:^|/)(?:blank|spacer|pixel|transparent|loading|loader|lazy|1x1)\w{0,8}\.\w{3}\b"
    r"|icons?/|/imageset/|/emoji/|/smil(?:ie|ey)s/|^(?:javascript|about):",
    re.IGNORECASE,
)
_DECORATION_WORDS = frozenset(
    {"icon", "badge", "flag", "rating", "stars", "emoji", "swatch", "sticker", "ribbon"}
)
_DATE_ATTRIBUTES = ("datetime", "content", "title", "data-date")
_DATE_FIELDS = (names.DATE, names.UPDATED)
_FIELDS_WITH_DATES = (None, names.AUTHOR, names.CATEGORY, names.SUMMARY, "age")
_YEAR = re.compile(r"\d{4}")
_RATING_ATTRIBUTES = (
    "data-rating",
    "data-score",
    "data-average-rating",
    "content",
    "aria-label",
    "title",
    "alt",
)
_RATING = re.compile(
    r"(?<![\d.,(])(10|\d(?:[.,]\d{1,2})?)(?![\d%]|[.,]\d|\s*(?:review|rating|vote))", re.IGNORECASE
)
_RATING_WORDS = {"one": 1.0, "two": 2.0, "three": 3.0, "four": 4.0, "five": 5.0}


def find_image(elements: list[Node], href: str | None) -> str | None:
    """Gives the address of a record's picture, even a lazily loaded one. One in its link comes first."""
    first = None
    for node in elements:
        if source := _picture_of(node):
            if href is None or (node.link and node.link.href == href):
                return source
            first = first or source
    return first


def _picture_of(node: Node) -> str | None:
    if node.tag in ("img", "amp-img"):
        return None if _is_decoration(node) else _source(node, _IMAGE_ATTRIBUTES) or _other_source(node)
    if match := _BACKGROUND.search(node.attributes.get("style") or ""):
        return None if _NO_PICTURE.search(match[1]) else match[1].strip()
    return (
        None
        if node.attributes.keys().isdisjoint(_BACKGROUND_ATTRIBUTES)
        else _source(node, _BACKGROUND_ATTRIBUTES)
    )


def _is_decoration(image: Node) -> bool:
    width = image.get("width")
    if width.isdecimal() and len(width) < 3 and 1 < int(width) <= MAX_ICON_PIXELS:
        return True
    return any(not _DECORATION_WORDS.isdisjoint(each.words) for each in islice(image.ancestors(), 2))


def _source(node: Node, attributes: tuple[str, ...]) -> str | None:
    for attribute in attributes:
        value = node.get(attribute)
        if value and attribute.endswith("set"):
            value = value.split(maxsplit=1)[0].rstrip(",")
        if value and not _NO_PICTURE.search(value):
            return value
    return None


def _other_source(image: Node) -> str | None:
    """Looks in the attributes of less common lazy loaders, and in the sources of a `picture`."""
    if source := _source(image, tuple(name for name in image.attributes if name.endswith(("src", "srcset")))):
        return source
    siblings = image.parent.children if image.parent and image.parent.tag == "picture" else []
    return _source(siblings[0], _IMAGE_ATTRIBUTES) if siblings else None


def take_dates(pieces: list[Piece], language: str) -> tuple[dict[str, str], list[Piece]]:
    """Gives `date` and `updated` in ISO 8601, and the other pieces. "Yesterday" becomes `date_text`."""
    is_month_first = writes_month_first(language)
    dates: dict[str, str] = {}
    for piece in sorted(pieces, key=lambda each: each.node.tag != "time"):
        if (
            piece.name in _DATE_FIELDS
            and piece.name not in dates
            and (date := _date_of(piece, is_month_first))
        ):
            dates[piece.name] = date
    rest = []
    for piece in pieces:
        if piece.name in _DATE_FIELDS:
            if piece.name not in dates:
                rest.append(replace(piece, name=f"{piece.name}_text"))
            continue
        if names.DATE not in dates and _may_be_date(piece) and (date := _date_of(piece, is_month_first)):
            dates[names.DATE] = date
            if piece.name == names.AUTHOR or len(piece.text.strip()) <= MAX_BARE_DATE_CHARS:
                continue
        rest.append(piece)
    return dates, rest


def _may_be_date(piece: Piece) -> bool:
    if piece.name not in _FIELDS_WITH_DATES and (piece.label or not (piece.name or "").endswith("date")):
        return False
    if (piece.node.chars if piece.name == names.SUMMARY else len(piece.text.strip())) > MAX_DATE_CHARS:
        return False
    return bool(_YEAR.search(piece.text)) or (
        not piece.node.href and bool(_YEAR.match(piece.node.get("title")))
    )


def _date_of(piece: Piece, is_month_first: bool) -> str | None:
    return next(
        filter(None, (parse_date(text, is_month_first=is_month_first) for text in _date_texts(piece))), None
    )


def _date_texts(piece: Piece) -> Iterator[str]:
    around = [node for node in islice(piece.node.ancestors(), 2) if node.chars <= MAX_DATE_CHARS]
    for node in around:
        yield from filter(None, (node.get(attribute)[:MAX_DATE_CHARS] for attribute in _DATE_ATTRIBUTES))
    yield piece.text.strip()[: 2 * MAX_DATE_CHARS]
    if piece.name in _DATE_FIELDS:
        # The day, the month and the year may each have an element.
        yield from (" ".join(each.text() for each in node.children[:5]) for node in around)


def find_rating(elements: list[Node], shown: str) -> float | None:
    """Gives the number of stars, which may be in an attribute, in the text or in a class."""
    for index, node in enumerate(elements):
        if index and node.words and node.chars <= MAX_RATING_CHARS and names.name_of(node) == names.RATING:
            inner = [each for each in elements[index : index + MAX_RATING_ELEMENTS] if node.holds(each)]
            texts = [each.get(attribute) for each in inner for attribute in _RATING_ATTRIBUTES]
            texts += (part for each in inner for part in each.content[:2] if isinstance(part, str))
            for stars in map(_stars_in, filter(None, texts)):
                if stars is not None:
                    return stars
            if words := node.words & _RATING_WORDS.keys():
                return _RATING_WORDS[min(words)]
    return _stars_in(shown)


def _stars_in(text: str) -> float | None:
    match = _RATING.search(text.strip()[:MAX_RATING_CHARS])
    return float(match[1].replace(",", ".")) if match else None
