"""The kinds of item that need no selectors, and how any item becomes JSON."""

import dataclasses
import json
import math
from collections.abc import Iterable, Mapping
from datetime import date, time
from enum import Enum, StrEnum
from pathlib import PurePath

MAX_NESTING = 100
LEADING_FIELDS = ("title", "url", "price", "regular_price", "currency", "image", "date")
"""The fields that come first in an item of a list, in their order."""
AMOUNT_FIELDS = ("price", "regular_price")
"""The fields of automatic items that hold a Decimal, which JSON keeps exact as text."""


class Auto(StrEnum):
    """The values of --auto."""

    PRODUCT = "product"
    LIST = "list"
    TABLE = "table"


def to_json(value: object) -> str:
    """Writes JSON without lone surrogates. Raises TypeError for a value that JSON cannot hold."""
    return json.dumps(to_plain(value), ensure_ascii=False).encode(errors="replace").decode()


def is_one_item(value: object) -> bool:
    """Whether an extractor has returned a single item, as opposed to a collection of them."""
    is_record = isinstance(value, Mapping) or any(
        hasattr(value, name) for name in ("_asdict", "model_dump", "css_first")
    )
    return is_record or isinstance(value, str | bytes) or not isinstance(value, Iterable)


def to_plain(value: object, depth: int = 0) -> object:
    """The value as the dicts, lists, strings and numbers that `json` can write."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if depth > MAX_NESTING:
        raise ValueError(f"an item is nested more than {MAX_NESTING} deep")
    if isinstance(value, date | time):
        return value.isoformat()
    # These are imported late, since `fastcrawl get` would spend milliseconds on them.
    from decimal import Decimal
    from uuid import UUID

    if isinstance(value, Decimal | UUID | PurePath):
        return str(value)
    if isinstance(value, Mapping):
        return {str(name): to_plain(each, depth + 1) for name, each in value.items()}
    if dataclasses.is_dataclass(value):
        return to_plain(
            {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}, depth
        )
    if isinstance(value, Enum):
        return to_plain(value.value, depth + 1)
    # These methods convert named tuples, pydantic models, and NumPy arrays and numbers.
    for method in ("_asdict", "model_dump", "tolist"):
        if hasattr(value, method):
            return to_plain(getattr(value, method)(), depth + 1)
    hint = "; take its .text()" if hasattr(value, "css_first") else ""
    if isinstance(value, Iterable) and not isinstance(value, bytes) and not hint:
        return [to_plain(each, depth + 1) for each in value]
    raise TypeError(f"an item cannot hold a {type(value).__name__}{hint}")
