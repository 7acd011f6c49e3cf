"""Turns the records of a list into items: dictionaries with the same name for the same field."""

import re
from collections import Counter
from typing import TYPE_CHECKING, Any

from fastcrawl._items.currencies import Locale
from fastcrawl._items.lists import names
from fastcrawl._items.lists.fields import Piece, join_pieces, read_pieces
from fastcrawl._items.lists.groups import Record, is_header_row
from fastcrawl._items.lists.outline import Node
from fastcrawl._items.lists.titles import Heading, find_headings
from fastcrawl._items.lists.values import find_image, find_rating, take_dates, take_prices
from fastcrawl._model.items import LEADING_FIELDS

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

MIN_RECORDS_FOR_CONSTANT = 3
MAX_CONSTANT_CHARS = 40
MAX_COLUMNS = 100

_BY = re.compile(r"^(?:(?:posted|written|started) )?by:? ", re.IGNORECASE)


def read_items(records: list[Record], nodes: list[Node], body: "Body", language: str) -> list[dict[str, Any]]:
    headings = find_headings(records, nodes)
    columns = _column_names(records)
    pieces = [read_pieces(record, each.node, columns) for record, each in zip(records, headings, strict=True)]
    constants = _constant_texts(pieces)
    locale = Locale.of(body.url, language)
    is_month_first = language.lower().replace("_", "-") in ("", "en", "en-us")
    items = []
    for record, heading, own in zip(records, headings, pieces, strict=True):
        prices, own = take_prices(own, locale)
        dates, own = take_dates(own, is_month_first)
        texts = join_pieces([piece for piece in own if _constant_key(piece) not in constants])
        items.append(_item(heading, record.elements(nodes), nodes, texts | prices | dates))
    for name in ("url", "image"):
        having = [item for item in items if name in item]
        for item, url in zip(having, body.absolute([item[name] for item in having]), strict=True):
            item[name] = url
    return [item for item in items if item]


def _item(heading: Heading, elements: list[Node], nodes: list[Node], fields: dict[str, Any]) -> dict[str, Any]:
    if "author" in fields:
        fields["author"] = _BY.sub("", fields["author"])
    fields[names.RATING] = find_rating(elements, nodes)
    fields |= {"title": heading.text or fields.get("title"), "url": heading.href, "image": find_image(elements)}
    ordered = dict.fromkeys(LEADING_FIELDS) | fields
    return {name: value for name, value in ordered.items() if value is not None}


def _constant_key(piece: Piece) -> str | None:
    """Gives the text of a piece that may be mere furniture: a short one that is not in a common field."""
    text = piece.text.strip()
    if len(text) > MAX_CONSTANT_CHARS or any(map(str.isdigit, text)) or piece.name in names.KNOWN_FIELDS:
        return None
    return text if piece.name is None or piece.node.link else None


def _constant_texts(pieces: list[list[Piece]]) -> set[str]:
    """Gives the texts that every record has, such as "by" and "history"."""
    if len(pieces) < MIN_RECORDS_FOR_CONSTANT:
        return set()
    counts = Counter(key for own in pieces for key in set(map(_constant_key, own)))
    return {key for key, count in counts.items() if key and count == len(pieces)}


def _column_names(records: list[Record]) -> dict[Node, str]:
    """Names the cells of records that are rows, after their column's header or else its number."""
    headers: dict[Node | None, dict[int, str | None]] = {}
    columns = {}
    for row in (record.first for record in records if record.first.tag == "tr"):
        if row.parent not in headers:
            headers[row.parent] = _header_of(row)
        for index, cell in _cells(row):
            name = headers[row.parent].get(index) or names.name_of(cell)
            if name or not cell.children:
                columns[cell] = name or f"column_{index + 1}"
    return columns


def _header_of(row: Node) -> dict[int, str | None]:
    section = row.parent
    if section is None or section.parent is None:
        return {}
    heads = [each for each in section.parent.children[:3] if each.tag == "thead"]
    rows = [*(each for head in heads for each in head.children), *section.children[:MAX_COLUMNS]]
    header = next((each for each in reversed(rows) if each.order < row.order and each.chars and is_header_row(each)), None)
    return {index: names.name_of_label(cell.text()) for index, cell in _cells(header)} if header else {}


def _cells(row: Node) -> list[tuple[int, Node]]:
    """Gives each cell with the number of its first column."""
    cells = []
    index = 0
    for cell in row.children[:MAX_COLUMNS]:
        cells.append((index, cell))
        span = cell.get("colspan")
        index += max(int(span), 1) if span.isdecimal() and len(span) <= 3 else 1
    return cells
