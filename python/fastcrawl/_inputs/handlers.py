"""Gives the user's handlers the names under which a job saves them, and finds them again by those names.

A function that stands beside the extractor has its plain name: one of the same module, of the same enclosing
function, or a method of the same object. One of another module has the name MODULE:FUNCTION.
The classes that a request's data names are found in the same places.
"""

import contextlib
import functools
import inspect
import pkgutil
import sys
from collections.abc import Iterable, Iterator
from enum import Enum
from types import FunctionType, ModuleType
from typing import Any

from fastcrawl._content.record import Content
from fastcrawl._inputs.imports import closed_over, imports_of, packages_imported_by
from fastcrawl._model.data import class_name, is_data_class
from fastcrawl._model.request_options import RequestOptions
from fastcrawl._model.user_request import Handler, Request


class Handlers:
    def __init__(self, roots: Iterable[Handler], classes: Iterable[type] = ()) -> None:
        """The roots are the extractor and the functions of the seeds. `classes` are in the seeds' data."""
        self._given_classes = list(classes)
        self._classes: dict[str, type] = {}
        self._by_name: dict[str, Handler] = {}
        roots = list(roots)
        for root in roots:
            self._add_enclosed(root)
        for root in roots:
            for name, function in _in_module_of(root):
                self._by_name.setdefault(name, function)
        self._names = {function: name for name, function in self._by_name.items()}
        # A function that also has an alias is saved under its own name.
        self._names |= {
            function: name
            for name, function in self._by_name.items()
            if getattr(function, "__name__", None) == name
        }

    def find(self, name: str) -> Handler | None:
        """Finds a handler. Its name may be a stranger's, so this imports only what the user's code would."""
        if ":" in name and name not in self._by_name and self._may_import(name.partition(":")[0]):
            with contextlib.suppress(ImportError, AttributeError, ValueError):
                if not _is_from_standard_library(handler := pkgutil.resolve_name(name)):
                    self._by_name[name] = handler
        return self._by_name.get(name)

    def options_of(self, request: Request) -> RequestOptions:
        """A request's options, with its functions' names. Raises TypeError if a name could not be found."""
        for cls in request._data_classes:
            if self.find_class(class_name(cls)) is not cls:
                raise TypeError(
                    f"the class {cls.__qualname__} in data cannot be saved by name; define it beside the "
                    "extractor and not inside it, without __del__, or pass a dict"
                )
        if request.handler is None and request.errback is None:
            return request._options
        handler, errback = (each and self._name_of(each) for each in (request.handler, request.errback))
        return request._options._replace(handler=handler, errback=errback)

    def find_class(self, name: str) -> type | None:
        """Finds a class of data. Its name may be a stranger's, so this imports nothing by that name."""
        if name not in self._classes:
            module, _, qualified_name = name.partition(":")
            near = self._classes_near_code()
            # A script's class is of another module when the same file is given as --extract.
            cls = near.get(name) or self._class_in(module, qualified_name) or near.get(qualified_name)
            if cls and _may_be_built(cls):
                self._classes[name] = cls
        return self._classes.get(name)

    def _classes_near_code(self) -> dict[str, type]:
        """The classes that the functions can refer to, by their full names and by their names there."""
        functions = [_innermost(each) for each in list(self._by_name.values())]
        namespaces = {id(each): each for each in map(_namespace_of, list(self._by_name.values()))}
        named = [(cls.__qualname__, cls) for cls in self._given_classes]
        for namespace in (*namespaces.values(), *map(closed_over, functions)):
            named += [(name, value) for name, value in list(namespace.items()) if isinstance(value, type)]
        owners = {type(each.__self__) for each in functions if inspect.ismethod(each)}
        named += [(owner.__qualname__, owner) for owner in owners]
        named += [(f"{name}.{inner}", value) for name, cls in named for inner, value in vars(cls).items()]
        classes = {name: cls for name, cls in named if is_data_class(cls)}
        return classes | {class_name(cls): cls for _, cls in named if is_data_class(cls)}

    def _class_in(self, module: str, qualified_name: str) -> type | None:
        if module == "__main__":
            return None
        if module not in sys.modules:
            self._import_as_the_code_would(module)
        found: Any = sys.modules.get(module)
        for part in qualified_name.split("."):
            # `getattr` could run a module's `__getattr__`, which often imports.
            found = vars(found).get(part) if isinstance(found, ModuleType | type) else None
        return found if is_data_class(found) else None

    def _import_as_the_code_would(self, module: str) -> None:
        """Runs those imports inside the user's own functions that are from a module's package."""
        functions = map(_innermost, list(self._by_name.values()))
        for code in filter(None, (getattr(each, "__code__", None) for each in functions)):
            for name, member in imports_of(code):
                if name and name.partition(".")[0] == module.partition(".")[0]:
                    with contextlib.suppress(ImportError):
                        __import__(name, fromlist=[member] if member else [])

    def _may_import(self, module: str) -> bool:
        """Whether it is loaded, or a function of the user's imports its package when it is called."""
        if module in sys.modules:
            return True
        package = module.partition(".")[0]
        functions = _functions_around(list(self._by_name.values()))
        return any(package in packages_imported_by(function.__code__) for function in functions)

    def _name_of(self, handler: Handler) -> str:
        if _is_function(handler) and handler in self._names:
            return self._names[handler]
        name = f"{getattr(handler, '__module__', '')}:{getattr(handler, '__qualname__', '')}"
        if not name.startswith("__main__:") and self.find(name) == handler:
            return name
        raise TypeError(
            f"the handler {getattr(handler, '__qualname__', handler)} cannot be saved by name; define it "
            "with def beside the extractor, under a name of its own, and pass values to it as data"
        )

    def _add_enclosed(self, function: Handler) -> None:
        """Adds a function, the other methods of its object, and the functions that it closes over."""
        name = getattr(function, "__name__", "")
        if _is_function(function) and name.isidentifier() and name not in self._by_name:
            self._by_name[name] = function
        for name, other in [*_methods_beside(function), *closed_over(function).items()]:
            if _is_function(other) and name not in self._by_name:
                self._by_name[name] = other
                self._add_enclosed(other)


def classes_of_script(functions: Iterable[Handler]) -> list[type]:
    """The classes for data that the main script defines, if any of the functions is from that script."""
    namespaces = [each for each in map(_namespace_of, functions) if each.get("__name__") == "__main__"]
    values = list(namespaces[0].values()) if namespaces else []
    return [each for each in values if is_data_class(each) and each.__module__ == "__main__"]


def _may_be_built(cls: type) -> bool:
    """Whether stored data may make an instance of a class. One that acts by itself or holds code may not."""
    is_internal = cls.__module__.startswith("fastcrawl._") and cls is not Content
    return issubclass(cls, Enum) or not (is_internal or hasattr(cls, "__del__"))


def _is_function(value: object) -> bool:
    return inspect.isfunction(value) or inspect.ismethod(value) or isinstance(value, functools.partial)


def _is_from_standard_library(handler: object) -> bool:
    inner = handler.func if isinstance(handler, functools.partial) else handler
    return str(getattr(inner, "__module__", "builtins")).partition(".")[0] in sys.stdlib_module_names


def _functions_around(handlers: list[Handler]) -> set[FunctionType]:
    """The handlers, and the functions and methods of their modules and of the modules that those import."""
    found: list[object] = [_innermost(handler) for handler in handlers]
    namespaces = {id(each): each for each in map(_namespace_of, handlers)}
    found += [value for namespace in namespaces.values() for value in list(namespace.values())]
    for kind in (ModuleType, type):
        found += [value for owner in found if isinstance(owner, kind) for value in list(vars(owner).values())]
    functions = (each.__func__ if inspect.ismethod(each) else each for each in found)
    return {each for each in functions if inspect.isfunction(each) and not _is_from_standard_library(each)}


def _methods_beside(function: Handler) -> Iterator[tuple[str, Handler]]:
    owner = getattr(function, "__self__", function)
    if not _is_function(owner):
        for name, _ in inspect.getmembers(type(owner), inspect.isfunction):
            if not name.startswith("__"):
                yield name, getattr(owner, name)


def _in_module_of(function: Handler) -> Iterator[tuple[str, Handler]]:
    return ((name, value) for name, value in list(_namespace_of(function).items()) if _is_function(value))


def _namespace_of(function: Handler) -> dict[str, Any]:
    return getattr(_innermost(function), "__globals__", {})


def _innermost(function: Handler) -> object:
    """The function that a partial, a decorator or a callable object stands for."""
    inner = inspect.unwrap(function.func if isinstance(function, functools.partial) else function)
    return inner if _is_function(inner) else type(inner).__call__
