"""Names the cells of records that are the rows of a table."""

from fastcrawl._items.lists import names
from fastcrawl._items.lists.outline import Node
from fastcrawl._items.lists.records import Record, header_above, is_header_row

MAX_COLUMNS = 100
MAX_SPAN_DIGITS = 3

_Header = dict[int, str | None]
"""The name of each column, by its number."""


def name_cells(records: list[Record]) -> dict[Node, str]:
    """Names each cell after its column's header. If there is none, a plain cell is named by its number."""
    headers: dict[Node, _Header] = {}
    columns = {}
    for row in (record.first for record in records if record.first.tag == "tr"):
        if row not in headers:
            headers |= _headers_of_section(row)
        for index, cell in _cells(row):
            if name := headers[row].get(index):
                columns[cell] = name
            elif cell.has_own_text and not cell.children and not names.name_of(cell):
                columns[cell] = f"column_{index + 1}"
    return columns


def _headers_of_section(first: Node) -> dict[Node, _Header]:
    """Gives the header that applies to a row and to each of its siblings. A table may have several."""
    headers = {}
    header = _read_header(header_above(first))
    for row in first.parent.children if first.parent else [first]:
        if is_header_row(row):
            header = _read_header(row)
        headers[row] = header
    return headers


def _read_header(row: Node | None) -> _Header:
    return {index: names.name_of_label(cell.text()) for index, cell in _cells(row)} if row else {}


def _cells(row: Node) -> list[tuple[int, Node]]:
    """Gives each cell with the number of its first column."""
    cells = []
    index = 0
    for cell in row.children[:MAX_COLUMNS]:
        cells.append((index, cell))
        span = cell.get("colspan")
        index += max(int(span), 1) if span.isdecimal() and len(span) <= MAX_SPAN_DIGITS else 1
    return cells
