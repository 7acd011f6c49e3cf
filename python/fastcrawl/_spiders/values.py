"""The stored form of a spider's values, which keeps their types. Reading one never runs code.

It is msgpack with extensions. A class is stored by its name, and is looked for only among the modules that
are loaded anyway. It must be a class of items or an enum, and none of its methods is called.
"""

import collections
import dataclasses
import datetime
import enum
import functools
import json
import pathlib
import sys
import uuid
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any

import msgpack
import scrapy
from itemadapter import ItemAdapter

from fastcrawl._model.data import class_name, dataclass_instance, join_scalar, split_scalar
from fastcrawl._model.items import MAX_NESTING, to_json, to_plain

_EXTENSION = 1
_SCALARS = (Decimal, uuid.UUID, datetime.datetime, datetime.date, datetime.time, datetime.timedelta)
_FACTORIES = {each.__name__: each for each in (list, dict, set, int, float, str)}
_LIBRARIES = {*sys.stdlib_module_names, "scrapy", "twisted", "fastcrawl"} - {"http"}
"""No stored value may name a class of these. The module `http` has the enum of statuses."""


class Unstorable(ValueError):
    """A value has no stored form, or what is stored cannot be made into a value again."""


def _defaultdict_parts(value: "collections.defaultdict[Any, Any]") -> list[Any]:
    if value.default_factory not in _FACTORIES.values():
        raise Unstorable("a defaultdict with a function of its own")
    return [getattr(value.default_factory, "__name__", ""), dict(value)]


_FORMS: dict[type, tuple[str, Callable[[Any], Any], Callable[[Any], Any]]] = {
    **dict.fromkeys(
        _SCALARS, ("scalar", lambda each: list(split_scalar(each)), lambda parts: join_scalar(*parts))
    ),
    tuple: ("tuple", list, tuple),
    set: ("set", list, set),
    frozenset: ("frozenset", list, frozenset),
    int: ("int", hex, lambda text: int(text, 16)),
    type(pathlib.Path()): ("path", str, pathlib.Path),
    range: ("range", lambda each: [each.start, each.stop, each.step], lambda parts: range(*parts)),
    collections.OrderedDict: ("ordered", dict, collections.OrderedDict),
    collections.Counter: ("counter", dict, collections.Counter),
    collections.deque: (
        "deque",
        lambda each: [list(each), each.maxlen],
        lambda each: collections.deque(*each),
    ),
    collections.defaultdict: (
        "defaultdict",
        _defaultdict_parts,
        lambda parts: collections.defaultdict(_FACTORIES[parts[0]], parts[1]),
    ),
}
"""For each type: its stored name, what is stored of a value, and what makes the value of that."""
_READERS = {name: read for name, _, read in _FORMS.values()}


def pack(value: object, *, is_item: bool = False) -> bytes:
    """Stores a value, or raises Unstorable. In an item, a value of an unknown type becomes a plain one."""
    try:
        return _pack(value, is_item)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        if is_item:
            return _pack(_for_json(value), is_item)
        raise Unstorable(str(error)) from None


def unpack(stored: bytes, *, is_item: bool = False) -> Any:
    """Reads a value, or raises Unstorable. In an item, an object whose class is gone becomes a plain one."""
    try:
        return msgpack.unpackb(
            stored,
            ext_hook=lambda _, data: _from_extension(*unpack(data, is_item=is_item), is_item=is_item),
            strict_map_key=False,
            unicode_errors="surrogatepass",
        )
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise Unstorable(str(error)) from None


def map_texts(stored: bytes, change: Callable[[str], str]) -> bytes:
    """Changes each text in a stored value, without making its objects."""

    def changed(value: Any) -> Any:
        match value:
            case str():
                return change(value)
            case bytes():
                return change(value.decode(errors="surrogateescape")).encode(errors="surrogateescape")
            case msgpack.ExtType():
                return msgpack.ExtType(value.code, map_texts(value.data, change))
            case list():
                return list(map(changed, value))
            case dict():
                return {changed(key): changed(each) for key, each in value.items()}
        return value

    plain = msgpack.unpackb(stored, strict_map_key=False, unicode_errors="surrogatepass")
    return bytes(msgpack.packb(changed(plain), unicode_errors="surrogatepass"))


def item_as_json(item: object) -> str:
    """Writes an item as `export --items` gives it."""
    try:
        return _JSON.encode(item).encode(errors="replace").decode()
    except (ValueError, TypeError, RecursionError):
        return to_json(_for_json(item))


def _for_json(value: object, around: tuple[int, ...] = ()) -> object:
    """A value without the things that JSON refuses: other keys than texts, cycles, and other types."""
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) in around or len(around) >= MAX_NESTING:
        return "..."
    around = (*around, id(value))
    if isinstance(value, dict):
        return {str(key): _for_json(each, around) for key, each in value.items()}
    if isinstance(value, list):
        return [_for_json(each, around) for each in value]
    return _for_json(_plain(value), around)


def name_of(cls: type) -> str:
    """The name by which `loaded_class` finds a class. Raises Unstorable if there is none."""
    name = class_name(cls)
    if loaded_class(name) is not cls:
        raise Unstorable(f"a {cls.__name__}, whose class is not at the top of its module")
    return name


def loaded_class(name: str) -> type | None:
    module, _, path = name.partition(":")
    found = sys.modules.get(module)
    for part in path.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found if isinstance(found, type) else None


def _pack(value: object, is_item: bool) -> bytes:
    default = _to_extension_or_plain if is_item else _to_extension
    return bytes(msgpack.packb(value, default=default, strict_types=True, unicode_errors="surrogatepass"))


def _to_extension(value: Any, is_item: bool = False) -> msgpack.ExtType:
    cls: Any = type(value)
    if form := _FORMS.get(cls):
        parts = [form[0], form[1](value)]
    elif kind := _kind_of(cls):
        parts = [kind, _content_of(kind, value), name_of(cls)]
    else:
        raise Unstorable(f"a {cls.__name__}")
    return msgpack.ExtType(_EXTENSION, _pack(parts, is_item))


def _to_extension_or_plain(value: Any) -> object:
    try:
        return _to_extension(value, is_item=True)
    except Unstorable:
        return _plain(value)


def _plain(value: Any) -> object:
    """The nearest value of a built-in type."""
    if isinstance(value, Mapping):
        return dict(value)
    if ItemAdapter.is_item(value):
        return dict(ItemAdapter(value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    try:
        return str(value) if isinstance(value, Iterable) else to_plain(value)
    except (TypeError, ValueError):
        return str(value)


_JSON = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain)


@functools.lru_cache(256)
def _kind_of(cls: type) -> str | None:
    """Which of the kinds of class that may be stored this is, if any."""
    if cls.__module__.partition(".")[0] in _LIBRARIES or hasattr(cls, "__del__"):
        return None
    if issubclass(cls, scrapy.Item):
        return "item"
    if issubclass(cls, enum.Enum):
        return "enum"
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return "namedtuple"
    return "fields" if dataclasses.is_dataclass(cls) or hasattr(cls, "__attrs_attrs__") else None


def _content_of(kind: str, value: Any) -> object:
    if kind == "enum":
        return [value.name, value.value]
    if kind == "namedtuple":
        return list(value)
    if kind == "item":
        return dict(value._values)
    return {**getattr(value, "__dict__", {}), **ItemAdapter(value)}


def _from_extension(kind: str, content: Any, stored_class: str | None = None, *, is_item: bool) -> object:
    if stored_class is None:
        return _READERS[kind](content)
    cls: Any = loaded_class(stored_class)
    if cls is None or _kind_of(cls) != kind or (kind == "enum" and content[0] not in cls.__members__):
        if not is_item:
            raise Unstorable(f"the class {stored_class} is not loaded")
        return content[1] if kind == "enum" else content
    if kind == "enum":
        return cls.__members__[content[0]]
    if kind == "namedtuple":
        return tuple.__new__(cls, content)
    made = dataclass_instance(cls, content) if dataclasses.is_dataclass(cls) else object.__new__(cls)
    for name, each in {"_values": content}.items() if kind == "item" else content.items():
        if hasattr(made, "__dict__") and not name.startswith("__") and not _is_slot(cls, name):
            vars(made)[name] = each
        elif _is_slot(cls, name):
            object.__setattr__(made, name, each)
    return made


def _is_slot(cls: type, name: str) -> bool:
    return any(name in vars(each).get("__slots__", ()) for each in cls.__mro__)
