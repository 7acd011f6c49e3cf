"""Places a table's cells in rows and columns, as a browser does."""

import enum
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from fastcrawl._content.visible_text import HIDDEN_ATTRIBUTE
from fastcrawl._items.tables.cells import Cell, is_undisplayed, read_cell

TABLE_ROLES = ("table", "grid", "treegrid")
MAX_COLUMNS = 500
MAX_GROWTH = 16
"""A table's spans are ignored if they would make it more than this many times as large."""
_CELL_ROLES = ("cell", "gridcell", "columnheader", "rowheader")
# A cell with this much text counts as two.
_CHARS_PER_PLACE = 100
_MAX_SPAN_DIGITS = 9


class Part(enum.Enum):
    HEAD = "thead"
    BODY = "tbody"
    FOOT = "tfoot"


class SourceRow(NamedTuple):
    """A row as it is written, before its cells are read."""

    node: LexborNode
    cells: list[LexborNode]
    part: Part
    rows_left: int
    """The number of rows from this one to the end of its group, which no cell can reach beyond."""


@dataclass(frozen=True)
class Row:
    node: LexborNode
    places: list[Cell | None]
    """The cell in each column. One that spans several places is in each of them."""
    part: Part

    @cached_property
    def cells(self) -> list[Cell]:
        """Each cell that shows anything, once."""
        return [cell for cell in dict.fromkeys(self.places) if cell and (cell.text or cell.hrefs)]

    @cached_property
    def texts(self) -> list[str]:
        return [cell.text if cell else "" for cell in self.places]

    @property
    def is_all_headings(self) -> bool:
        return all(cell.is_heading for cell in self.cells)


class _Area(NamedTuple):
    cell: Cell
    rows: range
    columns: range


def is_table(element: LexborNode) -> bool:
    return element.tag == "table" or element.attrs.get("role") in TABLE_ROLES


def source_rows(table: LexborNode) -> list[SourceRow]:
    """Gives a table's own rows, without those of the tables in its cells."""
    if table.tag != "table":
        nodes = list(_with_role(table, ("row",)))
        return [
            SourceRow(node, list(_with_role(node, _CELL_ROLES)), Part.BODY, len(nodes) - number)
            for number, node in enumerate(nodes)
        ]
    rows = []
    for group in table.iter():
        if group.tag in ("thead", "tbody", "tfoot"):
            nodes = [node for node in group.iter() if node.tag == "tr"]
            for number, node in enumerate(nodes):
                cells = [cell for cell in node.iter() if cell.tag in ("td", "th")]
                rows.append(SourceRow(node, cells, Part(group.tag), len(nodes) - number))
    return sorted(rows, key=lambda row: list(Part).index(row.part))


def _with_role(parent: LexborNode, roles: tuple[str, ...]) -> Iterator[LexborNode]:
    """Gives the outermost elements that have one of some ARIA roles, outside any inner table."""
    waiting = list(parent.iter())[::-1]
    while waiting:
        node = waiting.pop()
        if not node.is_element_node:
            continue
        if node.attrs.get("role") in roles:
            yield node
        elif not is_table(node):
            waiting.extend(list(node.iter())[::-1])


def grid_of(source: list[SourceRow]) -> list[Row]:
    """Reads the cells and places them. Rows that show nothing are left out."""
    cells = [[read_cell(node) for node in _shown_cells(row)] for row in source]
    allowed = MAX_GROWTH * sum(_size(cell) for row in cells for cell in row)
    areas = _areas(source, cells, allowed)
    places = _filled(areas, len(source), allowed) if areas else None
    if places is None:
        places = [list(row) for row in cells]
    rows = [Row(row.node, row_places, row.part) for row, row_places in zip(source, places, strict=True)]
    # A row with no cell of its own would only repeat the cells that reach into it.
    return [row for row, own in zip(rows, cells, strict=True) if own and row.cells]


def _shown_cells(row: SourceRow) -> list[LexborNode]:
    """Gives the cells that are not hidden. If all are, the row is only folded away."""
    shown = [
        node for node in row.cells if not is_undisplayed(node) and HIDDEN_ATTRIBUTE not in node.attributes
    ]
    return shown or row.cells


def _size(cell: Cell) -> int:
    return 1 + (len(cell.text) + sum(map(len, cell.hrefs))) // _CHARS_PER_PLACE


def _span(cell: Cell, name: str) -> int:
    attributes = cell.node.attributes
    text = (attributes.get(name) or attributes.get(f"aria-{name}") or "").strip()
    return int(text[:_MAX_SPAN_DIGITS]) if text.isdecimal() else 1


def _areas(source: list[SourceRow], cells: list[list[Cell]], allowed: int) -> list[_Area] | None:
    """Gives the rows and columns that each cell covers, or None if the spans are too many or too wide."""
    areas = []
    first_free_row = [0] * MAX_COLUMNS
    for number, (row, row_cells) in enumerate(zip(source, cells, strict=True)):
        column = 0
        for cell in row_cells:
            while column < MAX_COLUMNS and first_free_row[column] > number:
                column += 1
            width = min(max(_span(cell, "colspan"), 1), MAX_COLUMNS - column)
            height = min(_span(cell, "rowspan") or row.rows_left, row.rows_left)
            allowed -= height
            if not width or allowed < 0:
                return None
            if height > 1:
                first_free_row[column : column + width] = [number + height] * width
            areas.append(_Area(cell, range(number, number + height), range(column, column + width)))
            column += width
    return areas


def _filled(areas: list[_Area], row_count: int, allowed: int) -> list[list[Cell | None]] | None:
    """Puts each cell in all of its places, or gives None if those are too many.

    A column in which no cell begins is left out, since it would only repeat the one before.
    """
    starts = sorted({area.columns.start for area in areas})
    rows: list[list[Cell | None]] = [[] for _ in range(row_count)]
    for area in areas:
        first, end = bisect_left(starts, area.columns.start), bisect_left(starts, area.columns.stop)
        size = _size(area.cell) * (end - first)
        for number in area.rows:
            places = rows[number]
            allowed -= size + max(first - len(places), 0)
            if allowed < 0:
                return None
            places.extend([None] * (end - len(places)))
            places[first:end] = [area.cell] * (end - first)
    return rows
