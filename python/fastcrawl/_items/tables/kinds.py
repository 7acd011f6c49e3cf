"""Tells tables of data from those that lay out a page, a menu, a form, a calendar or a listing of code.

`rust/content/src/tables.rs` has the same rules for layout, except that no table there may hold another.
"""

import re
from itertools import islice, pairwise

from selectolax.lexbor import LexborNode

from fastcrawl._items.tables.cells import is_header_cell, names_of
from fastcrawl._items.tables.grid import MAX_COLUMNS, Part, Row, SourceRow, is_table
from fastcrawl._items.tables.headers import Layout

# A cell with more text is a column of the page, unless the table has header cells.
_MAX_CELL_CHARS = 1_000
_PAGE_PARTS = ("h2", "h3", "pre", "form")
_NAVIGATION_NAMES = frozenset({
    "nav", "navigation", "navbar", "navbox", "navbox-inner", "navbox-subgroup", "navheader", "navfooter",
    "toc", "pager", "pagination", "breadcrumb", "breadcrumbs",
})  # fmt: skip
_CODE_NAME = re.compile(r"highlight|hljs|line-?(?:no|num)|gutter|(?<![a-z])(?:blob|diff)(?![a-z])")
_WEEK_DAYS = 7
_MIN_MONTH_DAYS = 28
_LEADING_DAY = re.compile(r"\d{1,2}(?![\d.,:/])")


def may_hold_data(table: LexborNode, source: list[SourceRow]) -> bool:
    """Judges a table by its tags alone, so that the cells of a page's layout are never read."""
    if table.attrs.get("role") in ("presentation", "none") or any(map(_is_navigation, (table, table.parent))):
        return False
    if not 0 < max((len(row.cells) for row in source), default=0) < MAX_COLUMNS:
        return False
    has_header = any(row.part is Part.HEAD or any(map(is_header_cell, row.cells)) for row in source)
    for element in islice(table.traverse(), 1, None):
        if element.tag == "h1" or (element.tag in _PAGE_PARTS and not has_header):
            return False
        if element.is_element_node and is_table(element):
            return _has_clear_headers(source)
    return True


def _is_navigation(element: LexborNode | None) -> bool:
    if element is None:
        return False
    is_marked = element.tag == "nav" or element.attrs.get("role") == "navigation"
    return is_marked or not _NAVIGATION_NAMES.isdisjoint(names_of(element).split())


def _has_clear_headers(source: list[SourceRow]) -> bool:
    """Whether several columns or several rows have a header cell, as a table that holds another must."""
    wide = [row.cells for row in source if len(row.cells) > 1]
    if len(wide) < 2:
        return False
    return all(map(is_header_cell, wide[0])) or all(is_header_cell(cells[0]) for cells in wide)


def holds_data(table: LexborNode, layout: Layout) -> bool:
    """Judges a table by its cells."""
    rows = layout.body
    if not rows or _is_calendar(layout):
        return False
    if layout.header:
        return "diff" not in names_of(table).split()
    full_rows = [row for row in rows if len(row.cells) > 1]
    if _is_form(rows):
        return False
    if any(row.cells[0].is_header for row in full_rows):
        return True
    if len(full_rows) < 2 or any(len(cell.text) > _MAX_CELL_CHARS for row in rows for cell in row.cells):
        return False
    is_menu = not any(cell.has_unlinked_text for row in full_rows for cell in row.cells)
    return not is_menu and not _is_code(table, rows)


def _is_form(rows: list[Row]) -> bool:
    """Whether most rows have a field after their label. A field that comes first only selects its row."""
    return 2 * sum(any(cell and cell.has_field for cell in row.places[1:]) for row in rows) > len(rows)


def _is_code(table: LexborNode, rows: list[Row]) -> bool:
    first_cell = next(filter(None, rows[0].places))
    return any(_CODE_NAME.search(names_of(element)) for element in (table, first_cell.node))


def _is_calendar(layout: Layout) -> bool:
    """Whether the cells count the days of a month, in rows of a week that may begin with its number."""
    if layout.width not in (_WEEK_DAYS, _WEEK_DAYS + 1) or len(layout.body) > _MIN_MONTH_DAYS // 2:
        return False
    starts = (_LEADING_DAY.match(text) for row in layout.body for text in row.texts[-_WEEK_DAYS:])
    days = [int(start[0]) for start in starts if start]
    return sum(later == day + 1 for day, later in pairwise(days)) >= _MIN_MONTH_DAYS - 1
