"""The columns of an exported record, and the flat rows that `export --items` makes of its items."""

from collections.abc import Iterator, Sequence

from fastcrawl._store.catalog.exports import RECORD_FIELDS, Row

RECORD_COLUMNS: dict[str, type] = dict.fromkeys(RECORD_FIELDS, str) | {
    "status": int,
    "depth": int,
    "size": int,
    "noindex": bool,
    "rendered": bool,
}


def as_item_list(data: object) -> list[object]:
    """A record's `data` as a list of items. It may be one item, a list of them, or None."""
    if data is None:
        return []
    return data if isinstance(data, list) else [data]


def item_rows(record: Row, fields: Sequence[str] = ()) -> Iterator[Row]:
    """A row for each item, with its page's `url` and `fields`. A clashing name gets the prefix `item_`."""
    page = {name: record[name] for name in fields}
    for item in as_item_list(record["data"]):
        row = {"url": record["url"]}
        for name, value in _flatten(item if isinstance(item, dict) else {"value": item}):
            while name in row or name in page:
                name = f"item_{name}"
            row[name] = value
        yield row | page


def _flatten(item: Row, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in item.items():
        if isinstance(value, dict) and value:
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
