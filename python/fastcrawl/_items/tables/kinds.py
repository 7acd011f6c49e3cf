"""Tells tables of data from those that lay out a page, a menu, a form, a calendar or a listing of code.

`rust/content/src/tables.rs` has the same rules for layout.
"""

import re
from itertools import islice, pairwise

from selectolax.lexbor import LexborNode

from fastcrawl._items.tables.grid import MAX_COLUMNS, Part, Row, SourceRow, is_table

# A cell with more text is a column of the page, unless the table has header cells.
_MAX_CELL_CHARS = 1_000
_PAGE_PARTS = ("h2", "h3", "pre", "form")
_NAVIGATION_NAME = re.compile(
    r"(?<![\w-])(?:nav(?:igation|box|bar|header|footer|box-inner|box-subgroup)?|toc|pager|pagination|breadcrumbs?)"
    r"(?![\w-])",
    re.IGNORECASE,
)
_CODE_NAME = re.compile(
    r"highlight|hljs|line-?(?:nos?|num)|gutter|(?<![a-z])(?:blob|diff|code)(?![a-z])", re.IGNORECASE
)
_WEEK_WIDTHS = (7, 8)
_MIN_DAYS = 28
_LEADING_DAY = re.compile(r"\d{1,2}(?![\d.,:/])")


def may_hold_data(table: LexborNode, source: list[SourceRow]) -> bool:
    """Judges a table by its tags alone, so that the cells of a page's layout are never read."""
    if table.attrs.get("role") in ("presentation", "none", "navigation") or _is_in_navigation(table):
        return False
    if not 0 < max((len(row.cells) for row in source), default=0) < MAX_COLUMNS:
        return False
    has_header = any(row.part is Part.HEAD or any(map(_is_header_cell, row.cells)) for row in source)
    for element in islice(table.traverse(), 1, None):
        if element.tag == "h1" or (element.tag in _PAGE_PARTS and not has_header):
            return False
        if element.is_element_node and is_table(element):
            return _has_clear_headers(source)
    return True


def _is_in_navigation(table: LexborNode) -> bool:
    parent = table.parent
    assert parent
    if parent.tag == "nav" or parent.attrs.get("role") == "navigation":
        return True
    return any(_NAVIGATION_NAME.search(_names_of(element)) for element in (table, parent))


def _names_of(element: LexborNode) -> str:
    return f"{element.attrs.get('class') or ''} {element.attrs.get('id') or ''}"


def _is_header_cell(cell: LexborNode) -> bool:
    return cell.tag == "th" or cell.attrs.get("role") in ("columnheader", "rowheader")


def _has_clear_headers(source: list[SourceRow]) -> bool:
    """Whether several columns or several rows have a header cell, as a table that holds another must."""
    wide = [row.cells for row in source if len(row.cells) > 1]
    return len(wide) > 1 and (
        all(map(_is_header_cell, wide[0])) or all(_is_header_cell(cells[0]) for cells in wide)
    )


def holds_data(table: LexborNode, rows: list[Row], has_header: bool) -> bool:
    """Judges a table by its cells. `rows` are those below the header, if it has one."""
    if not rows or _is_calendar(rows):
        return False
    if has_header:
        return True
    cells = [cell for row in rows for cell in row.cells]
    full_rows = [row for row in rows if len(row.cells) > 1]
    if any(row.cells[0].is_header for row in full_rows):
        return not _is_form(full_rows)
    if len(full_rows) < 2 or any(len(cell.text) > _MAX_CELL_CHARS for cell in cells):
        return False
    is_menu = all(
        cell.is_all_links for row in full_rows for cell in row.cells if any(map(str.isalnum, cell.text))
    )
    return not (is_menu or _is_form(full_rows) or _is_code(table, rows))


def _is_form(rows: list[Row]) -> bool:
    return 2 * sum(any(cell.has_field for cell in row.places if cell) for row in rows) > len(rows)


def _is_code(table: LexborNode, rows: list[Row]) -> bool:
    first_cell = next(filter(None, rows[0].places))
    return any(_CODE_NAME.search(_names_of(element)) for element in (table, first_cell.node))


def _is_calendar(rows: list[Row]) -> bool:
    """Whether the cells count the days of a month, in rows of a week."""
    if max(len(row.places) for row in rows) not in _WEEK_WIDTHS or len(rows) > _MIN_DAYS // 2:
        return False
    starts = (_LEADING_DAY.match(text) for row in rows for text in row.texts[-7:])
    days = [int(start[0]) for start in starts if start]
    return sum(later == day + 1 for day, later in pairwise(days)) >= _MIN_DAYS - 1
