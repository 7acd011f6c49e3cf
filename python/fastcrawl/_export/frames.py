"""Makes pandas DataFrames of the rows of an export."""

from collections.abc import Iterable
from typing import Any

from fastcrawl._catalog.exports import Row
from fastcrawl._export.tables import MAX_EXACT_FLOAT


def frame_of_records(pandas: Any, records: Iterable[Row], columns: Iterable[str]) -> Any:
    frame = pandas.DataFrame(records, columns=[*columns]).astype({"status": "Int64", "size": "Int64"})
    for name in ("fetched_at", "changed_at", "due_at"):
        frame[name] = pandas.to_datetime(frame[name], utc=True, format="ISO8601")
    return frame


def frame_of_items(pandas: Any, items: list[Row]) -> Any:
    """Makes a DataFrame of items. It keeps large integers, which pandas would round to floats."""
    frame = pandas.DataFrame(items or {"url": []})
    for name in frame.select_dtypes("float").columns:
        values = [item.get(name) for item in items]
        if any(type(value) is int and abs(value) > MAX_EXACT_FLOAT for value in values):
            frame[name] = pandas.Series(values, dtype=object)
    return frame
