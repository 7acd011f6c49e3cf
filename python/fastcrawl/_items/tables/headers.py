"""Finds which rows of a table are its title and which are its header."""

import re
from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

from fastcrawl._items.tables.cells import has_letters, names_of
from fastcrawl._items.tables.grid import Part, Row

MAX_NAME_CHARS = 120
COLONS = (":", "：")
_MAX_HEADER_ROWS = 6
_MIN_SENTENCE_WORDS = 5
_HEADER_NAME = re.compile(r"head|hdr|title|caption")


class Layout(NamedTuple):
    title: str
    """The text of a first row that is as wide as the table."""
    header: list[Row]
    body: list[Row]
    width: int


def layout_of(rows: list[Row]) -> Layout:
    width = max((len(row.places) for row in rows), default=0)
    banners = list(takewhile(lambda row: is_banner(row, width), rows))
    below = rows[len(banners) :]
    if header := _header_rows(below, width):
        return Layout(banners[0].cells[0].text if banners else "", header, below[len(header) :], width)
    # One heading above the first rows names only their section, if later rows have such headings too.
    has_sections = any(is_banner(row, width) and row.is_all_headings for row in below)
    if banners and banners[0].is_all_headings and (len(banners) > 1 or not has_sections):
        return Layout(banners[0].cells[0].text, [], rows[1:], width)
    return Layout("", [], rows, width)


def is_banner(row: Row, width: int) -> bool:
    """Whether a row is one cell across most of the table, or one header cell with nothing beside it."""
    if width < 2 or len(row.cells) > 1:
        return False
    cell = row.cells[0]
    if width == 2 and row.part is Part.HEAD:
        return cell is row.places[0]
    span = row.places.count(cell)
    return span > width / 2 or (cell.is_header and span == len(row.places))


def _header_rows(rows: list[Row], width: int) -> list[Row]:
    header = list(takewhile(lambda row: _is_marked_as_header(row, width), rows))
    if len(header) == len(rows) or len(header) > _MAX_HEADER_ROWS:
        return header[:1]
    if header or len(rows) < 2 or not _looks_like_header(rows[0], rows[1:]):
        return header
    # A cell that spans columns has their names below it.
    has_groups = len(rows[0].cells) < sum(map(bool, rows[0].texts))
    return rows[:2] if has_groups and len(rows) > 2 and rows[1].is_all_headings else rows[:1]


def _is_marked_as_header(row: Row, width: int) -> bool:
    if row.part is Part.HEAD:
        return not (is_banner(row, width) and row.places[0] is row.cells[0])
    # A lone header cell in the first column is a title, or a label whose value is empty.
    is_label = width > 1 and row.cells == row.places[:1]
    return all(cell.is_header for cell in row.cells) and not is_label


def _looks_like_header(first: Row, below: list[Row]) -> bool:
    """Whether a first row of ordinary cells differs from the others in its type, its class or its values."""
    if len(first.cells) < 2 or any(len(cell.text) > MAX_NAME_CHARS for cell in first.cells):
        return False
    if first.is_all_headings:
        return not all(row.is_all_headings for row in below)
    if _is_named_as_header(first) and not _is_named_as_header(below[0]):
        return True
    if first.cells[0].is_header or first.cells[0].text.endswith(COLONS):
        return False
    full_rows = [row.texts for row in below if len(row.places) == len(first.places)]
    columns = list(zip(first.texts, *full_rows, strict=True))
    if len(full_rows) < 2 or len(set(first.texts)) < len(columns):
        return False
    if not first.texts[0]:
        # The corner of a table with headers on two sides is empty.
        return all(texts[0] for texts in full_rows)
    if any(_is_figure(text) for text in first.texts):
        return False
    if len(columns) == 2:
        # These may be labels and values, of which some have digits.
        return any(_heads_values(name, values, _is_figure) for name, *values in columns)
    return any(
        _heads_values(name, values, _has_digits) or _heads_sentences_or_ticks(name, values)
        for name, *values in columns
    )


def _is_named_as_header(row: Row) -> bool:
    if _HEADER_NAME.search(names_of(row.node)):
        return True
    return all(_HEADER_NAME.search(names_of(cell.node)) for cell in row.cells)


def _has_digits(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_figure(text: str) -> bool:
    """Whether a text is a number, a price or a date with no letters."""
    return _has_digits(text) and not any(map(str.isalpha, text))


def _heads_values(name: str, values: list[str], is_value: Callable[[str], bool]) -> bool:
    """Whether a word stands above values that are all of another kind."""
    filled = [value for value in values if has_letters(value)]
    return has_letters(name) and not _has_digits(name) and len(filled) > 1 and all(map(is_value, filled))


def _heads_sentences_or_ticks(name: str, values: list[str]) -> bool:
    """Whether a word or two stand above texts that are all much longer, or above signs alone."""
    if not has_letters(name) or len(name.split()) > 2:
        return False
    are_ticks = any(values) and not any(map(has_letters, values))
    return are_ticks or all(len(value.split()) >= _MIN_SENTENCE_WORDS for value in values)
