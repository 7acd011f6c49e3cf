"""The columns of a record, and the rows of its items."""

from collections.abc import Iterator, Sequence

from fastcrawl._output.export.stored import Row
from fastcrawl._store.catalog.catalog import RECORD_FIELDS

RECORD_COLUMNS = dict.fromkeys(RECORD_FIELDS, str) | {
    "status": int,
    "depth": int,
    "size": int,
    "noindex": bool,
}


def listed(data: object) -> list[object]:
    return data if isinstance(data, list) else [data] * (data is not None)


def items(record: Row, fields: Sequence[str] = ()) -> Iterator[Row]:
    """Each with its page's `url` and `fields`. An item's field of the same name gets the prefix `item_`."""
    page = {name: record[name] for name in fields}
    for item in listed(record["data"]):
        row = {"url": record["url"]}
        for name, value in _flat(item if isinstance(item, dict) else {"value": item}):
            while name in row or name in page:
                name = f"item_{name}"
            row[name] = value
        yield row | page


def _flat(item: Row, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in item.items():
        if isinstance(value, dict) and value:
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
