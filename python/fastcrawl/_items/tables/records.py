"""Turns the rows of a table into records with named columns."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fastcrawl._items.tables.cells import Cell
from fastcrawl._items.tables.grid import Part, Row
from fastcrawl._items.tables.headers import COLONS, MAX_NAME_CHARS, Layout, is_banner

_FOOTER_SECTION = "footer"
_SORT_ARROWS = " ▲▼△▽↑↓↕⇅▴▾"
_MAX_LABELLED_ROWS = 200
_MAX_PLAIN_LABEL_CHARS = 60
_Pair = tuple[Cell | None, Cell | None]


@dataclass
class Record:
    cells: list[Cell | None]
    """The cell of each column. The list ends early if the row does."""
    section: str = ""
    notes: list[str] = field(default_factory=list)


class Records(NamedTuple):
    names: list[str]
    """The name of each column. It may be empty, or the same as another."""
    records: list[Record]


def records_of(layout: Layout) -> Records:
    if _has_labels(layout):
        return _labelled_values(layout)
    return Records([_column_name(layout.header, at) for at in range(layout.width)], _row_records(layout))


def _column_name(header: list[Row], column: int) -> str:
    """Joins the texts above a column, as in "2024 / Sales"."""
    above = (
        row.texts[column][:MAX_NAME_CHARS].strip(_SORT_ARROWS) for row in header if column < len(row.texts)
    )
    return " / ".join(dict.fromkeys(filter(None, above)))


def _row_records(layout: Layout) -> list[Record]:
    """Gives a record for each row of data.

    A row that is one cell across the table names the section below it. It is instead a note on the row above
    if it is no heading, unless the table begins with a section that is no heading either.
    """
    header_texts = {tuple(row.texts) for row in layout.header}
    has_plain_sections = is_banner(layout.body[0], layout.width) and not layout.body[0].is_all_headings
    records: list[Record] = []
    section = ""
    for row in layout.body:
        if tuple(row.texts) in header_texts:
            continue
        if not is_banner(row, layout.width):
            records.append(Record(row.places, _FOOTER_SECTION if row.part is Part.FOOT else section))
        elif row.part is Part.FOOT:
            continue
        elif row.is_all_headings or (has_plain_sections and len(row.cells[0].text) <= MAX_NAME_CHARS):
            section = row.cells[0].text[:MAX_NAME_CHARS]
        elif records:
            records[-1].notes.append(row.cells[0].text)
    if len(records) > 1 and not any(record.notes for record in records[:-1]):
        # What follows only the last row is about the whole table, as a pager or a footnote is.
        records[-1].notes.clear()
    return records


def _has_labels(layout: Layout) -> bool:
    """Whether each row is a label and its value, or two such pairs."""
    if layout.header or layout.width not in (2, 3, 4) or len(layout.body) > _MAX_LABELLED_ROWS:
        return False
    rows = [row for row in layout.body if not is_banner(row, layout.width)]
    pairs = [pair for row in rows for pair in _pairs(row)]
    labels = [label for label, _ in pairs if label and label.text]
    if not labels or len(set(labels)) < len(labels):
        return False
    has_one_value_each = all(label and label.text for label, _ in pairs) or layout.width == 2
    if all(label.is_heading or label.text.endswith(COLONS) for label in labels):
        return has_one_value_each
    # Plain cells are no labels if they repeat, or if they link to the things that the rows describe.
    are_distinct = len({label.text for label in labels}) == len(rows) == len(pairs)
    return are_distinct and all(
        len(label.text) <= _MAX_PLAIN_LABEL_CHARS and label.text[0].isalpha() and not label.hrefs
        for label in labels
    )


def _pairs(row: Row) -> list[_Pair]:
    """Pairs a row's cells, without one that holds only the colon between a label and its value."""
    first, *others = dict.fromkeys(row.places)
    between = [cell for cell in others[:-1] if not (cell and cell.text in COLONS)]
    cells = [first, *between, *others[-1:]]
    pairs = zip(cells[::2], [*cells[1::2], None], strict=False)
    return [pair for pair in pairs if any(cell and (cell.text or cell.hrefs) for cell in pair)]


def _labelled_values(layout: Layout) -> Records:
    """Makes one record, whose columns are the labels. A label that repeats has its section before it."""
    names: list[str] = []
    record = Record([])
    section = ""
    for row in layout.body:
        if not is_banner(row, layout.width):
            for label, value in _pairs(row):
                name = label.text[:MAX_NAME_CHARS].rstrip("".join(COLONS)).strip() if label else ""
                names.append(f"{section} / {name}" if section and name and name in names else name)
                record.cells.append(value)
        elif row.is_all_headings:
            section = row.cells[0].text[:MAX_NAME_CHARS]
        else:
            record.notes.append(row.cells[0].text)
    return Records(names, [record])
