"""Finds which rows of a table are its title and its header, and names its columns."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from fastcrawl._items.tables.cells import Cell
from fastcrawl._items.tables.grid import Part, Row

MAX_NAME_CHARS = 120
_MAX_HEADER_ROWS = 6
_HEADER_CLASS = re.compile(r"head|hdr|title|caption|thead|tcat", re.IGNORECASE)
_SORT_ARROWS = " ▲▼△▽↑↓↕⇅▴▾"


class Layout(NamedTuple):
    title: str
    """The text of a first row that is as wide as the table."""
    header: list[Row]
    body: list[Row]
    width: int


def layout_of(rows: list[Row]) -> Layout:
    width = max((len(row.places) for row in rows), default=0)
    banners = list(takewhile(lambda row: is_banner(row, width), rows))
    header = _header_rows(rows[len(banners) :], width)
    if not header:
        # A heading above the first rows is the title only if the other rows have no such headings.
        has_title = len(banners) > 1 or (banners and not any(is_banner(row, width) for row in rows[1:]))
        banners = banners[:1] if has_title and banners[0].cells[0].is_heading else []
    title = banners[0].cells[0].text if banners else ""
    return Layout(title, header, rows[len(banners) + len(header) :], width)


def is_banner(row: Row, width: int) -> bool:
    """Whether a row is one cell across the table, or one header cell with no others beside it."""
    first = row.places[0]
    if width < 2 or first is None or any(cell is not first for cell in row.places):
        return False
    return (len(row.places) > width / 2 and len(row.places) > 1) or first.is_header


def _header_rows(rows: list[Row], width: int) -> list[Row]:
    def is_header(row: Row) -> bool:
        is_marked = (all(cell.is_header for cell in row.cells) and len(row.places) > 1) or (
            width == 1 and row.cells[0].is_header
        )
        return (row.part is Part.HEAD or is_marked) and not is_banner(row, width)

    header = list(takewhile(is_header, rows))
    if len(header) == len(rows) or len(header) > _MAX_HEADER_ROWS:
        return header[:1]
    if header and header[-1].part is not Part.HEAD and _has_labels_only(header[-1], rows[len(header) :]):
        return header[:-1]
    if header or len(rows) < 2 or not _looks_like_header(rows[0], rows[1:]):
        return header
    # A cell that spans columns has their names below it.
    has_groups = len(rows[0].cells) < sum(map(bool, rows[0].texts))
    return rows[:2] if has_groups and len(rows) > 2 and _is_all_headings(rows[1]) else rows[:1]


def _has_labels_only(row: Row, below: list[Row]) -> bool:
    """Whether a row seems a header only because the value beside its label is empty."""
    return (
        len(row.cells) == 1
        and row.cells[0] is row.places[0]
        and any(cell and not cell.is_header for cell in row.places)
    )


def _is_all_headings(row: Row) -> bool:
    return all(cell.is_heading for cell in row.cells)


def _looks_like_header(first: Row, below: list[Row]) -> bool:
    """Whether a first row of ordinary cells differs from the others in its type, its class or its values."""
    if len(first.cells) < 2 or first.cells[0].text.endswith(":"):
        return False
    if any(len(cell.text) > MAX_NAME_CHARS for cell in first.cells):
        return False
    if _is_all_headings(first):
        return not all(map(_is_all_headings, below))
    if _is_styled_as_header(first) and not _is_styled_as_header(below[0]):
        return True
    if len(below) < 2 or first.cells[0].is_header or any(_is_figure(cell.text) for cell in first.cells):
        return False
    full_rows = [row.texts for row in below if len(row.cells) > 1]
    columns = zip(first.texts, *full_rows, strict=False)
    return any(name and not any(map(str.isdigit, name)) and _are_figures(values) for name, *values in columns)


def _is_styled_as_header(row: Row) -> bool:
    def is_named(cell: Cell) -> bool:
        return bool(_HEADER_CLASS.search(cell.node.attrs.get("class") or ""))

    return bool(_HEADER_CLASS.search(row.node.attrs.get("class") or "")) or all(map(is_named, row.cells))


def _is_figure(text: str) -> bool:
    """Whether a text is a number, a price or a date with no letters."""
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text))


def _are_figures(values: list[str]) -> bool:
    worded = [value for value in values if any(map(str.isalnum, value))]
    return len(worded) > 1 and all(map(_is_figure, worded))


def column_names(layout: Layout) -> list[str]:
    """Gives each column the texts above it, such as "2024 / Sales", or else a name such as `column_3`."""
    names = []
    for column in range(layout.width):
        above = (row.texts[column].strip(_SORT_ARROWS) for row in layout.header if column < len(row.texts))
        name = " / ".join(dict.fromkeys(text[:MAX_NAME_CHARS] for text in above if text))
        names.append(name or f"column_{column + 1}")
    return names


class UniqueNames:
    """Makes each name differ from those before it: a second "Price" is "Price (2)"."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._uses = Counter(taken)

    def add(self, name: str) -> str:
        unique = name
        while self._uses[unique]:
            self._uses[name] += 1
            unique = f"{name} ({self._uses[name]})"
        self._uses[unique] = 1
        return unique
