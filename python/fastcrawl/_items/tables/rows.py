"""Finds the tables of a page, and writes each of their rows as an item."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from fastcrawl._content.visible_text import collapse_spaces
from fastcrawl._items.tables.cells import Cell, shown_text
from fastcrawl._items.tables.grid import MAX_GROWTH, TABLE_ROLES, grid_of, is_table, source_rows
from fastcrawl._items.tables.headers import MAX_NAME_CHARS, Layout, layout_of
from fastcrawl._items.tables.kinds import holds_data, may_hold_data
from fastcrawl._items.tables.records import Records, records_of

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

_TABLE_KEY, _SECTION_KEY, _NOTE_KEY = "table", "section", "note"
_TABLES = ":is(table, {})".format(", ".join(f"[role={role}]" for role in TABLE_ROLES))
_CAPTION_PLACES = 3


def table_rows(body: "Body") -> list[dict[str, Any]]:
    """Gives the rows of each table of data. If there are several tables, each row has its table's title."""
    if body.document is None:
        return []
    tables = list(_data_tables(body.document.tree))
    titles = _UniqueNames()
    items: list[dict[str, Any]] = []
    for number, layout in enumerate(tables, 1):
        title = titles.add(layout.title or f"Table {number}") if len(tables) > 1 else None
        items += _items(records_of(layout), title, body)
    return items


class _UniqueNames:
    """Makes each name differ from those before it: a second "Price" is "Price (2)"."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def add(self, name: str) -> str:
        unique = name
        while self._uses[unique]:
            self._uses[name] += 1
            unique = f"{name} ({self._uses[name]})"
        self._uses[unique] = 1
        return unique


def _data_tables(tree: LexborHTMLParser) -> Iterator[Layout]:
    """Gives each table of data, titled by its caption, by its first row or by the last heading."""
    heading: LexborNode | str = ""
    # How many tables each table is within, of those whose cells have been read.
    depths: Counter[int] = Counter()
    for node in tree.css(f":is({_TABLES}, h1, h2, h3, h4, h5, h6)"):
        if not is_table(node):
            heading = node
            continue
        depth = depths[node.mem_id]
        source = source_rows(node)
        if depth > 1 or not may_hold_data(node, source):
            continue
        depths.update(inner.mem_id for inner in node.css(_TABLES))
        layout = layout_of(grid_of(source))
        # An inner table's text is in the outer one's cell. Only with a header does it give rows as well.
        if (layout.header or not depth) and holds_data(node, layout):
            if not isinstance(heading, str):
                # A heading whose end tag is missing may hold the rest of the page.
                heading = "" if heading.css_first(_TABLES) else shown_text(heading)
            yield layout._replace(title=(_caption(node) or layout.title or heading)[:MAX_NAME_CHARS])


def _caption(table: LexborNode) -> str:
    """Gives the caption of a table or of the figure around it, or else its label for screen readers."""
    candidates = list(islice(table.iter(), _CAPTION_PLACES))
    if table.parent and table.parent.tag == "figure":
        candidates += islice(table.parent.iter(), _CAPTION_PLACES)
    for node in candidates:
        if node.tag in ("caption", "figcaption"):
            return shown_text(node)
    label = table.attrs.get("aria-label") or table.attrs.get("summary") or ""
    return collapse_spaces(label) if len(label) <= MAX_NAME_CHARS else ""


def _items(table: Records, title: str | None, body: "Body") -> Iterator[dict[str, str]]:
    """Writes records with the same keys. A column with links has a second key, for their URLs."""
    names, records = table
    placed = [(at, cell) for record in records for at, cell in enumerate(record.cells) if cell]
    filled = {at for at, cell in placed if cell.text or cell.hrefs}
    linked = {at for at, cell in placed if cell.hrefs}
    urls = _urls_by_cell({cell for _, cell in placed if cell.hrefs}, body)
    has_sections = any(record.section for record in records)
    has_notes = any(record.notes for record in records)

    keys = _UniqueNames()
    for key, is_used in (
        (_TABLE_KEY, title is not None),
        (_SECTION_KEY, has_sections),
        (_NOTE_KEY, has_notes),
    ):
        if is_used:
            keys.add(key)
    text_keys = {
        at: keys.add(name or f"column_{at + 1}") for at, name in enumerate(names) if name or at in filled
    }
    link_keys = {at: keys.add(f"{text_keys[at]}_url") for at in sorted(linked)}
    # Short rows are padded, unless that would make far more of a table than the page has.
    is_padded = len(names) * len(records) <= MAX_GROWTH * len(placed)

    for record in records:
        item = {} if title is None else {_TABLE_KEY: title}
        if has_sections:
            item[_SECTION_KEY] = record.section
        padding = [None] * (len(names) - len(record.cells)) if is_padded else []
        for at, cell in enumerate([*record.cells, *padding]):
            if at in text_keys:
                item[text_keys[at]] = cell.text if cell else ""
            if at in link_keys:
                item[link_keys[at]] = urls.get(cell, "")
        if has_notes:
            item[_NOTE_KEY] = " ".join(record.notes)
        yield item


def _urls_by_cell(cells: set[Cell], body: "Body") -> dict[Cell | None, str]:
    """Gives the absolute URLs of each cell's links, with spaces between them."""
    hrefs = list({href for cell in cells for href in cell.hrefs})
    urls = dict(zip(hrefs, body.absolute(hrefs), strict=True))
    return {cell: " ".join(dict.fromkeys(urls[href] for href in cell.hrefs)) for cell in cells}
