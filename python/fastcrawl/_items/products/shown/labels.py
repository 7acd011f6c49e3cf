"""Reads the values that follow a label, such as "SKU: AB-12": the shop's code, the GTIN and the brand."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from fastcrawl._items.products.shown.hints import Hint
from fastcrawl._items.products.shown.label_words import LABEL, Label
from fastcrawl._items.products.shown.layout import Layout
from fastcrawl._items.products.shown.outline import Element, Outline

MAX_LINE_CHARS = 160
MAX_LABELS = 200
UNLABELLED_REACH = 40
"""A value without a label counts only within this distance of the name."""
BRAND_REACH = 10
BREADCRUMB_PIECES = 6
"""The code may end the breadcrumbs, just before the name."""
MIN_DIGITS_IN_URL = 5


_NEXT_FIELD = re.compile(r" [|•·/–-] |[,;] | (?=\(|(?i:sku)\b)")
_CODE = re.compile(r"[A-Za-zА-ЯЁ0-9]++(?:[-_./+][A-Za-zА-ЯЁ0-9]++){0,9}")
_SPACED_CODE = re.compile(r"[A-Z0-9][A-Z0-9./-]{0,12}(?: [A-Z0-9][A-Z0-9./-]{0,12}){1,3}")
_MEASURE = re.compile(r"\d+[.,]\d\d?|\d+(?:mm|cm|kg|ml|g|x\d+)|n/?a|none|null|undefined", re.IGNORECASE)
_BRAND = re.compile(r"(?=.{0,5}[^\W\d])[^:]{2,40}")
_BY = re.compile(r"^by\b ?", re.IGNORECASE)
_PUNCTUATION = frozenset({":", "：", "#", ".", "-", ".:", "#:"})
_MAX_CODE_CHARS = 40


class Field(NamedTuple):
    """A label with the text that follows it."""

    label: Label
    value: str
    position: int
    is_marked: bool
    """Whether a colon or the markup separates the label from the value."""


class Labels:
    """The labelled values that belong to the page's own product."""

    def __init__(self, layout: Layout, fields: list[Field]) -> None:
        self._layout = layout
        self._fields = sorted(filter(self._is_own, fields), key=lambda field: layout.distance(field.position))

    def sku(self) -> str | None:
        """Gives the shop's code. Of several, it is one that the URL has too, or else the nearest."""
        unlabelled = list(self._unlabelled_codes())
        named = [code for code, element in unlabelled if Hint.SKU in element.close_hints(2)]
        for codes in (self.codes(Label.SKU), named, self.codes(Label.CODE)):
            if codes:
                return next(filter(self._is_in_url, codes), codes[0])
        return next((code for code, _ in unlabelled if self._is_in_url(code)), None)

    def codes(self, label: Label) -> list[str]:
        return [code for field in self._fields if field.label is label and (code := _code_of(field))]

    def brand(self) -> str | None:
        layout, outline = self._layout, self._layout.outline
        brands = [field.value for field in self._fields if field.label is Label.BRAND and field.is_marked]
        for position in layout.around_name(BRAND_REACH):
            element = outline.parents[position]
            is_named = Hint.BRAND in element.close_hints(2) and not LABEL.match(outline.lowered[position])
            if is_named and not layout.is_elsewhere(element):
                brands.append(_BY.sub("", outline.texts[position]))
        return next((brand for brand in brands if _BRAND.fullmatch(brand)), None)

    def _is_in_url(self, code: str) -> bool:
        has_digits = sum(map(str.isdigit, code)) >= MIN_DIGITS_IN_URL
        return has_digits and _letters_and_digits(code) in _letters_and_digits(unquote(self._layout.url))

    def _is_own(self, field: Field) -> bool:
        layout = self._layout
        element = layout.outline.parents[field.position]
        if field.label is Label.SKU and 0 <= layout.position - field.position <= BREADCRUMB_PIECES:
            return not layout.cards.contain(element)
        return not layout.is_elsewhere(element)

    def _unlabelled_codes(self) -> Iterator[tuple[str, Element]]:
        layout = self._layout
        labelled = {field.value for field in self._fields}
        for position in layout.around_name(UNLABELLED_REACH):
            text, element = layout.outline.texts[position].lstrip("# "), layout.outline.parents[position]
            if (
                text not in labelled
                and _CODE.fullmatch(text)
                and _is_code(text)
                and not layout.is_elsewhere(element)
            ):
                yield text, element


def find_fields(outline: Outline) -> list[Field]:
    return list(islice(_fields(outline), MAX_LABELS))


def _fields(outline: Outline) -> Iterator[Field]:
    texts = outline.texts
    for position, lowered in enumerate(outline.lowered):
        if len(lowered) > MAX_LINE_CHARS:
            continue
        starts = [0]
        if ":" in lowered or "#" in lowered or "(" in lowered:
            starts += [separator.end() for separator in _NEXT_FIELD.finditer(lowered)]
        for start in starts:
            if not (match := LABEL.match(lowered, start)):
                continue
            label = next(label for label in Label if match[label])
            # A few letters change their length in lower case, so the value is counted from the end.
            if rest := len(lowered) - match.end():
                value = _NEXT_FIELD.split(texts[position][-rest:], maxsplit=1)[0]
                yield Field(label, value, position, bool(match["mark"].strip(" -")) or "#" in match[label])
            elif value := _value_after(outline, position):
                yield Field(label, value, position, is_marked=True)


def _value_after(outline: Outline, position: int) -> str | None:
    """Gives the value of a label that is a piece of text by itself: the next piece, or the cell below it."""
    cell = outline.parents[position]
    if cell.tag == "th" and cell.parent and not outline.inside(cell.parent, "td", 1):
        below = position + cell.parent.size
        is_aligned = below < len(outline.texts) and outline.parents[below].tag == "td"
        return outline.texts[below] if is_aligned else None
    if cell.tag in ("a", "option", "button") and not outline.texts[position].endswith(":"):
        return None
    following = (text for text in outline.texts[position + 1 : position + 3] if text not in _PUNCTUATION)
    return next(following, "").lstrip(":：# ")


def _code_of(field: Field) -> str | None:
    value = field.value.rstrip(").]")
    match = _SPACED_CODE.fullmatch(value) or _CODE.match(value)
    if not match or (
        match.end() < len(value) and (value[match.end()].isalpha() or field.label is not Label.SKU)
    ):
        return None
    code = match[0]
    if _is_code(code):
        return code
    is_whole = field.label is Label.SKU and field.is_marked and code == value and not _MEASURE.fullmatch(code)
    return code if is_whole and (code.isupper() or code.isdigit() or "-" in code) else None


def _is_code(text: str) -> bool:
    return 2 < len(text) <= _MAX_CODE_CHARS and any(map(str.isdigit, text)) and not _MEASURE.fullmatch(text)


def _letters_and_digits(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())
