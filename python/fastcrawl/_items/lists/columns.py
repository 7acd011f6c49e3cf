"""Names the cells of records that are the rows of a table."""

from fastcrawl._items.lists import names
from fastcrawl._items.lists.groups import Record, header_above
from fastcrawl._items.lists.outline import Node

MAX_COLUMNS = 100
MAX_SPAN_DIGITS = 3


def name_cells(records: list[Record]) -> dict[Node, str]:
    """Names each cell after its column's header. In a table with none, a plain cell is named by its number."""
    headers: dict[Node | None, dict[int, str | None]] = {}
    columns = {}
    for row in (record.first for record in records if record.first.tag == "tr"):
        if row.parent not in headers:
            header = header_above(row)
            cells = _cells(header) if header else []
            headers[row.parent] = {index: names.name_of_label(cell.text()) for index, cell in cells}
        for index, cell in _cells(row):
            if name := headers[row.parent].get(index):
                columns[cell] = name
            elif cell.has_own_text and not cell.children and not names.name_of(cell):
                columns[cell] = f"column_{index + 1}"
    return columns


def _cells(row: Node) -> list[tuple[int, Node]]:
    """Gives each cell with the number of its first column."""
    cells = []
    index = 0
    for cell in row.children[:MAX_COLUMNS]:
        cells.append((index, cell))
        span = cell.get("colspan")
        index += max(int(span), 1) if span.isdecimal() and len(span) <= MAX_SPAN_DIGITS else 1
    return cells
