"""A digest of the user's functions, which tells whether they have been redefined between two runs.

It covers their code and the values that they refer to, and is the same in every process. Pickled bytes are
not, and they leave out the code of a function that can be imported.
"""

import functools
import hashlib
import inspect
import re
import site
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from enum import Enum
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType

from fastcrawl._inputs.imports import closed_over, code_within

MAX_DEPTH = 40
_PLAIN_VALUES = (str, bytes, Number, type(None), date, timedelta, PurePath, Enum, range)


def code_digest(functions: Iterable[object]) -> str:
    return _Digester().of(tuple(functions), frozenset(), 0).hex()


class _Digester:
    def __init__(self) -> None:
        self._seen: dict[int, object] = {}
        """It holds the objects, so that none of their ids is used again."""

    def of(self, value: object, names: frozenset[str], depth: int) -> bytes:
        """Digests a value. Of a module, only the `names` that the nearest function uses count."""
        digest = hashlib.sha256(type(value).__name__.encode())
        if isinstance(value, _PLAIN_VALUES):
            digest.update(repr(value).encode(errors="backslashreplace"))
        elif isinstance(value, set | frozenset):
            # The order of a set differs from process to process.
            digest.update(b"".join(sorted(_Digester().of(each, names, depth + 1) for each in value)))
        elif depth < MAX_DEPTH and self._is_first_visit(value, names):
            if isinstance(value, FunctionType):
                names = frozenset(name for code in code_within(value.__code__) for name in code.co_names)
            for part in _parts_of(value, names):
                digest.update(self.of(part, names, depth + 1))
        return digest.digest()

    def _is_first_visit(self, value: object, names: frozenset[str]) -> bool:
        # Whether equal tuples are one object is a matter of chance, and no cycle is made of tuples alone.
        if isinstance(value, tuple):
            return True
        identity = hash((id(value), names)) if isinstance(value, ModuleType) else id(value)
        is_first = identity not in self._seen
        self._seen[identity] = value
        return is_first


def _parts_of(value: object, names: frozenset[str]) -> Iterable[object]:
    """What decides how a value behaves. Of a library's code, only the name does."""
    match value:
        case list() | tuple():
            return value
        case dict():
            return list(value.items())
        case re.Pattern():
            return value.pattern, value.flags
        case CodeType():
            return value.co_code, value.co_consts, value.co_names
        case MethodType():
            return value.__func__, value.__self__
        case functools.partial():
            return value.func, value.args, value.keywords
        case staticmethod() | classmethod():
            return [value.__func__]
        case property():
            return [value.fget]
        case FunctionType() if not _is_library(value.__code__.co_filename):
            defaults = value.__defaults__, value.__kwdefaults__
            enclosed = list(closed_over(value).values())
            return value.__code__, defaults, enclosed, _used(value.__globals__, names)
        case ModuleType():
            return _used(vars(value), names) if _is_users(value) else [value.__name__]
        case type() if _is_users_class(value):
            members = [(name, each) for name, each in vars(value).items() if _is_definition(name, each)]
            return value.__bases__, members, list(vars(value).get("__annotations__", ()))
    if _is_users_class(type(value)):
        return type(value), getattr(value, "__dict__", None)
    # A library's decorator keeps the user's function under this name.
    wrapped = inspect.getattr_static(value, "__wrapped__", None)
    return [value.__qualname__ if inspect.isroutine(value) or inspect.isclass(value) else None, wrapped]


def _used(namespace: Mapping[str, object], names: frozenset[str]) -> list[tuple[str, object]]:
    return [(name, namespace[name]) for name in sorted(names) if name in namespace and name[:2] != "__"]


def _is_definition(name: str, member: object) -> bool:
    """Whether a class's member is the user's. Python and libraries add some with two underscores."""
    return not name.startswith("__") or isinstance(member, FunctionType)


def _is_users_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return module is None or _is_users(module)


def _is_users(module: ModuleType) -> bool:
    """Whether a module is the user's. A notebook's code is in a `__main__` that has no file."""
    path = vars(module).get("__file__")
    return module.__name__ == "__main__" or (isinstance(path, str) and not _is_library(path))


def _is_library(path: str) -> bool:
    return path.startswith(_library_folders())


@functools.cache
def _library_folders() -> tuple[str, ...]:
    own_package = str(PurePath(__file__).parents[1])
    folders = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), own_package)
    return ("<frozen ", *(f"{folder}/" for folder in folders))
