"""The forms that `usage` takes in an export: a struct in Parquet, and plain columns in CSV and pandas."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from fastcrawl._catalog.exports import Row
from fastcrawl._signals.statements import Purpose

USAGE = "usage"
ANSWERS = tuple(purpose.field for purpose in Purpose)
"""The keys of `usage` that hold true, false or null."""
_SIGNALS = "signals"
PLAIN_NAMES = {key: f"{USAGE}_{key}" for key in (*ANSWERS, _SIGNALS)}


def answers_of(usage: Row | None) -> Row | None:
    """The `usage` of a chunk or an item. It lacks the signals, so that a moved line changes no such row."""
    return usage and {key: usage[key] for key in ANSWERS}


class UsageColumn:
    """The column `usage` of one export."""

    def __init__(self, *, has_signals: bool) -> None:
        self._has_signals = has_signals
        self._keys = (*ANSWERS, _SIGNALS) if has_signals else ANSWERS

    def plain_columns(self, columns: Mapping[str, type]) -> dict[str, type]:
        """Puts a column for each key in the place of `usage`."""
        own = {PLAIN_NAMES[key]: str if key == _SIGNALS else bool for key in self._keys}
        plain: dict[str, type] = {}
        for name, kind in columns.items():
            plain |= own if name == USAGE else {name: kind}
        return plain

    def plain_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            usage = row.pop(USAGE, None) or {}
            yield row | {PLAIN_NAMES[key]: usage.get(key) for key in self._keys}

    def arrow_type(self, arrow: Any) -> Any:
        fields = [(key, arrow.bool_()) for key in ANSWERS]
        if self._has_signals:
            text = arrow.string()
            signal = [("signal", text), ("source", text), ("line", arrow.int64()), ("text", text), *fields]
            fields.append((_SIGNALS, arrow.list_(arrow.struct(signal))))
        return arrow.struct(fields)
