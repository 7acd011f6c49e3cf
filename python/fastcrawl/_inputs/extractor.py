"""`--extract`: the user's function, in a form that can travel to the Fetchers."""

import contextlib
import os
import sys
import traceback
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, cast

from fastcrawl.errors import UsageError

Function = Callable[[Any], object]
TRIAL_PAGES = 10
"""One that fails on each of so many stops a run or an export."""


@dataclass(frozen=True, repr=False)
class Extractor:
    name: str
    file: str | None
    code: bytes
    """The file's content, or else the pickled function."""
    folder: str
    paths: tuple[str, ...]
    """The working folder and the import path that the user had."""

    @classmethod
    def of(cls, source: str | Function) -> Self:
        """Raises UsageError unless it can be loaded."""
        here = os.getcwd(), tuple(map(os.path.abspath, sys.path))
        if not isinstance(source, str):
            return cls(name_of(source), None, _pickled(source), *here)
        path, _, name = source.rpartition(":")
        try:
            with open(path, "rb") as file:
                extractor = cls(name, os.path.abspath(path), file.read(), *here)
        except OSError as error:
            raise UsageError(f"cannot read the extractor {path}: {error.strerror}.") from None
        extractor.load()
        return extractor

    def restore_context(self) -> None:
        """For a Fetcher's process: relative paths and imports then mean what they did to the user."""
        sys.path += [path for path in self.paths if path not in sys.path]
        with contextlib.suppress(OSError):
            os.chdir(self.folder)

    def load(self) -> Function:
        if self.file is None:
            import cloudpickle

            return cast(Function, cloudpickle.loads(self.code))
        module = sys.modules["fastcrawl_extractor"] = types.ModuleType("fastcrawl_extractor")
        module.__file__ = self.file
        if os.path.dirname(self.file) not in sys.path:
            sys.path.append(os.path.dirname(self.file))
        try:
            with contextlib.redirect_stdout(sys.stderr):
                exec(compile(self.code, self.file, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            lines = [
                each.lineno
                for each in traceback.extract_tb(error.__traceback__)
                if each.filename == self.file
            ]
            place = f", line {lines[-1]}" if lines else ""
            raise UsageError(f"cannot load {self.file}{place}: {summary(error)}") from None
        if not callable(getattr(module, self.name, None)):
            own = [
                name
                for name, each in vars(module).items()
                if getattr(each, "__module__", 0) == module.__name__
            ]
            raise UsageError(f"{self.file} has no function {self.name}; it has {', '.join(own) or 'none'}.")
        return cast(Function, getattr(module, self.name))


Source = str | Function | Extractor


def load_function(source: Source) -> Function:
    if isinstance(source, str):
        source = Extractor.of(source)
    return source.load() if isinstance(source, Extractor) else source


def name_of(function: Function) -> str:
    return str(getattr(function, "__qualname__", type(function).__name__))


def summary(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _pickled(function: Function) -> bytes:
    import cloudpickle

    try:
        pickled: bytes = cloudpickle.dumps(function)
        cloudpickle.loads(pickled)
    except Exception as error:
        raise UsageError(
            f"the extractor {name_of(function)} cannot be sent to the Fetchers ({summary(error)}); "
            "make files, locks and connections inside it."
        ) from None
    return pickled
