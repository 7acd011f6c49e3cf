"""Finds the tables of a page, and writes each of their rows as an item."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from fastcrawl._content.visible_text import collapse_spaces
from fastcrawl._items.tables.cells import Cell, shown_text
from fastcrawl._items.tables.grid import TABLE_ROLES, Part, Row, grid_of, is_table, source_rows
from fastcrawl._items.tables.headers import (
    MAX_NAME_CHARS,
    Layout,
    UniqueNames,
    column_names,
    is_banner,
    layout_of,
)
from fastcrawl._items.tables.kinds import holds_data, may_hold_data

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

TABLE_KEY, SECTION_KEY, NOTE_KEY = "table", "section", "note"
_FOOTER_SECTION = "footer"
_TABLES = "table, " + ", ".join(f"[role={role}]" for role in TABLE_ROLES)
_MAX_LABELS = 200
_MAX_LABEL_CHARS = 60


class _Table(NamedTuple):
    title: str
    layout: Layout


@dataclass
class _Record:
    """One item, with a cell for each of its columns."""

    cells: list[Cell | None]
    section: str = ""
    notes: list[str] = field(default_factory=list)


def table_rows(body: "Body") -> list[dict[str, Any]]:
    """Gives the rows of each table of data. If there are several tables, each row has its table's title."""
    if body.document is None:
        return []
    tables = list(_data_tables(body.document.tree))
    titles = UniqueNames()
    items = []
    for number, (title, layout) in enumerate(tables, 1):
        origin = {TABLE_KEY: titles.add(title or f"Table {number}")} if len(tables) > 1 else {}
        names, records = _labelled_values(layout) or (column_names(layout), _records(layout))
        items += [origin | item for item in _items(names, records, body)]
    return items


def _data_tables(tree: LexborHTMLParser) -> Iterator[_Table]:
    heading = None
    inner_tables: Counter[int] = Counter()
    for node in tree.css(f":is({_TABLES}, h1, h2, h3, h4, h5, h6)"):
        if not is_table(node):
            heading = node
            continue
        depth = inner_tables[node.mem_id]
        source = source_rows(node)
        if depth > 1 or not may_hold_data(node, source):
            continue
        layout = layout_of(grid_of(source))
        # The text of a table within another is in the outer one's cell, so only a header makes it worth more.
        if (layout.header or not depth) and holds_data(node, layout.body, bool(layout.header)):
            title = _caption(node) or layout.title or (shown_text(heading) if heading else "")
            yield _Table(title[:MAX_NAME_CHARS], layout)
        inner_tables.update(inner.mem_id for inner in node.css(_TABLES))


def _caption(table: LexborNode) -> str:
    """Gives a table's own title, or that of the figure around it."""
    assert table.parent
    candidates = list(islice(table.iter(), 2))
    if table.parent.tag == "figure":
        candidates += islice(table.parent.iter(), 3)
    caption = next((node for node in candidates if node.tag in ("caption", "figcaption")), None)
    label = table.attrs.get("aria-label") or table.attrs.get("summary") or ""
    return shown_text(caption) if caption else collapse_spaces(label if len(label) <= MAX_NAME_CHARS else "")


def _records(layout: Layout) -> list[_Record]:
    """Gives a record for each row of data.

    A row that is one cell across the table names the section below it. It is instead a note on the row above
    if it is no heading and the table does not begin with such a row.
    """
    header_texts = {tuple(row.texts) for row in layout.header}
    begins_with_section = is_banner(layout.body[0], layout.width)
    records: list[_Record] = []
    section = ""
    for row in layout.body:
        if tuple(row.texts) in header_texts:
            continue
        if not is_banner(row, layout.width):
            records.append(_Record(row.places, _FOOTER_SECTION if row.part is Part.FOOT else section))
        elif row.cells[0].is_heading or begins_with_section:
            section = row.cells[0].text[:MAX_NAME_CHARS]
        elif records and row.part is not Part.FOOT:
            records[-1].notes.append(row.cells[0].text)
    return records


def _labelled_values(layout: Layout) -> tuple[list[str], list[_Record]] | None:
    """Reads a table whose rows are each a label and its value, or two such pairs, as one record."""
    rows = [row for row in layout.body if not is_banner(row, layout.width)]
    if (
        layout.header
        or layout.width not in (2, 4)
        or not 0 < len(rows) <= _MAX_LABELS
        or not _has_labels(rows)
    ):
        return None
    names: list[str] = []
    record = _Record([])
    section = ""
    for row in layout.body:
        if is_banner(row, layout.width):
            if row.cells[0].is_heading:
                section = row.cells[0].text[:MAX_NAME_CHARS]
            else:
                record.notes.append(row.cells[0].text)
            continue
        for label, value in _pairs(row):
            name = label.text[:MAX_NAME_CHARS].rstrip(" :：\xa0") if label else ""
            names.append(
                f"{section} / {name}" if section and name in names else name or f"column_{len(names) + 1}"
            )
            record.cells.append(value)
    return names, [record]


def _pairs(row: Row) -> list[tuple[Cell | None, Cell | None]]:
    cells = [*dict.fromkeys(row.places), None]
    return [
        pair
        for pair in zip(cells[::2], cells[1::2], strict=False)
        if any(cell and cell.text for cell in pair)
    ]


def _has_labels(rows: list[Row]) -> bool:
    pairs = [pair for row in rows for pair in _pairs(row)]
    labels = [label for label, _ in pairs if label and label.text]
    if not labels or len(set(labels)) < len(labels):
        return False
    if all(label.is_heading or label.text.endswith((":", "：")) for label in labels):
        return True
    texts = {label.text for label in labels}
    is_short = all(len(text) <= _MAX_LABEL_CHARS and text[0].isalpha() for text in texts)
    # Plain cells are labels only in two columns, and not if they are links to the things that the rows describe.
    return (
        is_short
        and len(texts) == len(rows) == len(pairs)
        and all(len(row.places) <= 2 for row in rows)
        and not any(label.hrefs for label in labels)
    )


def _items(names: list[str], records: list[_Record], body: "Body") -> Iterator[dict[str, str]]:
    """Writes records with the same keys. A column with links has a second key, for their URLs."""
    filled = {at for record in records for at, cell in enumerate(record.cells) if cell and cell.text}
    linked = {at for record in records for at, cell in enumerate(record.cells) if cell and cell.hrefs}
    hrefs = list({href for record in records for cell in record.cells if cell for href in cell.hrefs})
    urls = dict(zip(hrefs, body.absolute(hrefs), strict=True))
    has_sections, has_notes = (
        any(record.section for record in records),
        any(record.notes for record in records),
    )
    unique = UniqueNames(
        [TABLE_KEY, *([SECTION_KEY] if has_sections else []), *([NOTE_KEY] if has_notes else [])]
    )
    keys = {
        at: unique.add(name)
        for at, name in enumerate(names)
        if at in filled or not name.startswith("column_")
    }
    link_keys = {at: unique.add(f"{keys.get(at, names[at])}_url") for at in sorted(linked)}
    for record in records:
        item = {SECTION_KEY: record.section} if has_sections else {}
        for at in range(len(names)):
            cell = record.cells[at] if at < len(record.cells) else None
            if at in keys:
                item[keys[at]] = cell.text if cell else ""
            if at in link_keys:
                item[link_keys[at]] = " ".join(urls[href] for href in cell.hrefs) if cell else ""
        if has_notes:
            item[NOTE_KEY] = " ".join(record.notes)
        yield item
