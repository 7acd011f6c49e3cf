"""Makes pandas DataFrames of the rows of an export."""

from collections.abc import Iterable
from typing import Any

from fastcrawl._catalog.exports import RECORD_FIELDS, Row
from fastcrawl._content.chunks import CHUNK_FIELDS
from fastcrawl._export.options import ExportOptions
from fastcrawl._export.tables import MAX_EXACT_FLOAT, is_amount

_OPTIONAL_INTEGERS = ("status", "size", "click_depth", "inlinks", "final_status", "words")
"""pandas would make floats of these columns, since a value may be missing."""


def frame_of(pandas: Any, rows: Iterable[Row], options: ExportOptions, amounts: Iterable[str]) -> Any:
    """Makes a DataFrame of an export's records, chunks or items. `amounts` is as for `frame_of_items`."""
    own = CHUNK_FIELDS if options.content.chunk_size else RECORD_FIELDS
    columns = own | dict.fromkeys(options.added_columns, str)
    if usage := options.usage_column:
        rows, columns = usage.plain_rows(rows), usage.plain_columns(columns)
    if options.items:
        return frame_of_items(pandas, list(rows), amounts)
    if options.content.chunk_size:
        return pandas.DataFrame(rows, columns=[*columns])
    return frame_of_records(pandas, rows, columns)


def frame_of_records(pandas: Any, records: Iterable[Row], columns: Iterable[str]) -> Any:
    frame = pandas.DataFrame(records, columns=[*columns])
    frame = frame.astype({name: "Int64" for name in _OPTIONAL_INTEGERS if name in frame})
    for name in ("fetched_at", "changed_at", "due_at"):
        frame[name] = pandas.to_datetime(frame[name], utc=True, format="ISO8601")
    return frame


def frame_of_items(pandas: Any, items: list[Row], amounts: Iterable[str] = ()) -> Any:
    """Makes a DataFrame of items. It keeps large integers, which pandas would round to floats.

    Each of the columns in `amounts` becomes numbers, if all its texts are such as "12.50".
    """
    frame = pandas.DataFrame(items or {"url": []})
    for name in amounts:
        if name in frame and all(map(is_amount, frame[name].dropna())):
            frame[name] = frame[name].astype(float)
    for name in frame.select_dtypes("float").columns:
        values = [item.get(name) for item in items]
        if any(type(value) is int and abs(value) > MAX_EXACT_FLOAT for value in values):
            frame[name] = pandas.Series(values, dtype=object)
    return frame
