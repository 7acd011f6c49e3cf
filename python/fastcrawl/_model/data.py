"""The stored form of a request's `data`, which keeps types that JSON lacks.

A value that JSON can hold is stored as JSON. Any other is stored as `typed [VALUE, TYPES]`, where VALUE is
plain JSON and TYPES is a tree of the same shape. For example, `{"sizes": (1, 2)}` gives
`typed [{"sizes": [1, 2]}, ["dict", [null], [["tuple", [null, null]]]]]`. So a secret stands beside its name
and in its own letters, where redaction finds it.

The text may come from a stranger's job. Reading it builds only the types that are named here, and instances
of the classes that the caller's `FindClass` gives, whose constructors it does not call.
"""

import dataclasses
import json
import math
import weakref
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, time, timedelta
from enum import Enum, Flag
from typing import Any

from fastcrawl._model.items import MAX_NESTING, to_plain

FindClass = Callable[[str], type | None]
"""Finds a class by what `class_name` gives."""
_Types = list[Any] | None
"""The name of a type and its details, or None for a value that is plain JSON throughout."""

_PREFIX = "typed "
_COLLECTIONS: dict[str, type] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_encoded_classes: "weakref.WeakValueDictionary[str, type]" = weakref.WeakValueDictionary()
"""The classes that this process has put into data. `fetch` and `from_html` have no other way to find them."""


def class_name(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def is_data_class(value: object) -> bool:
    """Whether data can name it: it is a dataclass, an enum or a named tuple."""
    if not isinstance(value, type):
        return False
    return dataclasses.is_dataclass(value) or issubclass(value, Enum) or _is_named_tuple(value)


def encode(value: object) -> tuple[str | None, set[type]]:
    """Gives a value's stored form and the classes that it names. Raises TypeError if it has none."""
    if value is None:
        return None, set()
    encoder = _Encoder()
    plain, types = encoder.split(value, 0)
    text = _PREFIX + _json([plain, types]) if types else _json(plain)
    return text.encode(errors="replace").decode(), encoder.classes


def decode(text: str | None, find_class: FindClass | None = None) -> Any:
    """Gives the value of a stored form. Raises LookupError if that names a class which is not found."""
    if not text:
        return None
    if not text.startswith(_PREFIX):
        return json.loads(text)
    plain, types = json.loads(text.removeprefix(_PREFIX))
    return _Decoder(find_class or _encoded_classes.get).join(plain, types)


class _Encoder:
    """Splits values into plain JSON and their types."""

    def __init__(self) -> None:
        self.classes: set[type] = set()

    def split(self, value: Any, depth: int) -> tuple[Any, _Types]:
        if depth > MAX_NESTING:
            raise ValueError(f"data is nested more than {MAX_NESTING} deep")
        if is_data_class(type(value)):
            return self._split_instance(value, depth)
        if isinstance(value, Mapping):
            return self._split_mapping(value, depth)
        for name, kind in _COLLECTIONS.items():
            if isinstance(value, kind):
                return self._split_collection(name, value, depth)  # type: ignore[arg-type]
        return split_scalar(value)

    def _split_instance(self, value: Any, depth: int) -> tuple[Any, _Types]:
        cls = type(value)
        self.classes.add(cls)
        _encoded_classes[class_name(cls)] = cls
        if isinstance(value, Enum):
            return value.value if isinstance(value, Flag) else value.name, ["class", class_name(cls), None]
        names = value._fields if _is_named_tuple(cls) else [each.name for each in dataclasses.fields(value)]
        fields = {name: getattr(value, name) for name in names if hasattr(value, name)}
        plain, types = self._split_mapping(fields, depth)
        return plain, ["class", class_name(cls), types]

    def _split_mapping(self, mapping: Mapping[Any, Any], depth: int) -> tuple[Any, _Types]:
        plain, key_types, value_types = {}, [], []
        for key, value in mapping.items():
            name, key_type = self.split(key, depth + 1)
            if not isinstance(name, str):
                name, key_type = _json(name), ["json", key_type]
            if name in plain:
                raise ValueError(f"a dict in data has two keys that are both written {name}")
            plain[name], value_type = self.split(value, depth + 1)
            key_types.append(key_type)
            value_types.append(value_type)
        return plain, ["dict", key_types, value_types] if any(key_types) or any(value_types) else None

    def _split_collection(self, name: str, values: Iterable[Any], depth: int) -> tuple[Any, _Types]:
        pairs = [self.split(value, depth + 1) for value in values]
        if isinstance(values, set | frozenset):
            # Equal data must have equal text in every process, and the order of a set differs.
            pairs.sort(key=_json)
        types = [each for _, each in pairs]
        return [each for each, _ in pairs], [name, types] if name != "list" or any(types) else None


def split_scalar(value: object) -> tuple[Any, _Types]:
    """Gives a value that holds no others as plain JSON, and its type."""
    if value is None or isinstance(value, str | int):
        return value, None
    if isinstance(value, float):
        return (value, None) if math.isfinite(value) else (str(value), ["float"])
    if isinstance(value, bytes | bytearray):
        try:
            return value.decode(), ["bytes", "utf-8"]
        except UnicodeDecodeError:
            return value.decode("latin-1"), ["bytes", "latin-1"]
    if isinstance(value, datetime | time):
        name = "datetime" if isinstance(value, datetime) else "time"
        return value.isoformat(), [name, getattr(value.tzinfo, "key", None), value.fold]
    if isinstance(value, date):
        return value.isoformat(), ["date"]
    if isinstance(value, timedelta):
        return [value.days, value.seconds, value.microseconds], ["timedelta"]
    # These are imported late, since `fastcrawl get` would spend milliseconds on them.
    from decimal import Decimal
    from uuid import UUID

    if isinstance(value, Decimal | UUID):
        return str(value), ["decimal" if isinstance(value, Decimal) else "uuid"]
    try:
        return to_plain(value), None
    except TypeError as error:
        raise TypeError(str(error).replace("an item", "data", 1)) from None


class _Decoder:
    """Joins plain JSON and its types into values."""

    def __init__(self, find_class: FindClass) -> None:
        self._find_class = find_class

    def join(self, plain: Any, types: _Types) -> Any:
        match types:
            case None:
                return plain
            case ["json", inner]:
                return self.join(json.loads(plain), inner)
            case ["dict", key_types, value_types]:
                keys = map(self.join, plain, key_types)
                return dict(zip(keys, map(self.join, plain.values(), value_types), strict=True))
            case ["class", name, inner]:
                return self._instance(name, self.join(plain, inner))
            case [name, inner] if name in _COLLECTIONS:
                return _COLLECTIONS[name](map(self.join, plain, inner))
        try:
            return join_scalar(plain, types)
        except (ValueError, ArithmeticError):
            # An export has no secrets, so it gives the placeholder of a value that was taken for one.
            return plain

    def _instance(self, name: str, plain: Any) -> Any:
        cls: Any = self._find_class(name)
        if not is_data_class(cls):
            short = name.rpartition(":")[2]
            raise LookupError(
                f"the request's data holds a {short}, which your code does not define. "
                f"Put the class back, or write `{short} = NEW_NAME` if it has been renamed"
            )
        if issubclass(cls, Flag):
            return cls(int(plain))
        if issubclass(cls, Enum):
            if plain not in cls.__members__:
                raise LookupError(f"the request's data holds {cls.__name__}.{plain}, which is not defined")
            return cls.__members__[plain]
        if _is_named_tuple(cls):
            values = cls._field_defaults | plain
            return tuple.__new__(cls, [values[field] for field in cls._fields])
        return dataclass_instance(cls, plain)


def dataclass_instance(cls: Any, values: dict[str, Any]) -> Any:
    """Makes an instance without its constructor. A field that is new to the class gets its default."""
    instance = object.__new__(cls)
    for field in dataclasses.fields(cls):
        if field.name in values:
            object.__setattr__(instance, field.name, values[field.name])
        elif field.default is not dataclasses.MISSING:
            object.__setattr__(instance, field.name, field.default)
        elif field.default_factory is not dataclasses.MISSING:
            object.__setattr__(instance, field.name, field.default_factory())
    return instance


def join_scalar(plain: Any, types: _Types) -> Any:
    """The reverse of `split_scalar`."""
    from decimal import Decimal
    from uuid import UUID

    match types:
        case ["float"]:
            return float(plain)
        case ["bytes", "utf-8" | "latin-1" as encoding]:
            return plain.encode(encoding)
        case ["datetime" | "time" as name, zone, fold]:
            moment = (datetime if name == "datetime" else time).fromisoformat(plain).replace(fold=fold)
            if not zone:
                return moment
            from zoneinfo import ZoneInfo

            return moment.replace(tzinfo=ZoneInfo(zone))
        case ["date"]:
            return date.fromisoformat(plain)
        case ["timedelta"]:
            return timedelta(*plain)
        case ["decimal"]:
            return Decimal(plain)
        case ["uuid"]:
            return UUID(plain)
    raise TypeError(f"the request's data has the unknown type {types!r:.80}")


def _is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_field_defaults")


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
