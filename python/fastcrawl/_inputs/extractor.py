"""Loads the user's `--extract` function, and holds it in a form that can be sent to the Fetchers."""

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
_MODULE = "fastcrawl_extractor"
TRIAL_PAGES = 10
"""An extractor that fails on each of its first so many pages stops the run or the export."""


@dataclass(frozen=True, repr=False)
class Extractor:
    """The user's function with its code, so that a process on another node can load it."""

    name: str
    file: str | None
    code: bytes
    """The file's content, or else the pickled function."""
    folder: str
    paths: tuple[str, ...]
    """`folder` and `paths` are the user's working folder and import path."""

    @classmethod
    def from_source(cls, source: str | Function) -> Self:
        """Captures a function, or FILE.py:FUNCTION. Raises UsageError if it cannot be loaded."""
        folder = os.getcwd()
        paths = tuple(map(os.path.abspath, sys.path))
        if not isinstance(source, str):
            return cls(_name_of(source), file=None, code=_pickled(source), folder=folder, paths=paths)
        path, _, name = source.rpartition(":")
        try:
            with open(path, "rb") as file:
                code = file.read()
        except OSError as error:
            raise UsageError(f"cannot read the extractor {path}: {error.strerror}.") from None
        extractor = cls(name, file=os.path.abspath(path), code=code, folder=folder, paths=paths)
        extractor.load()
        return extractor

    def restore_context(self) -> None:
        """For a Fetcher's process: relative paths and imports then mean what they did to the user."""
        sys.path += [path for path in self.paths if path not in sys.path]
        with contextlib.suppress(OSError):
            os.chdir(self.folder)

    def load(self) -> Function:
        """Unpickles the function, or runs the file's code and returns the function that it defines."""
        if self.file is None:
            import cloudpickle

            return cast(Function, cloudpickle.loads(self.code))
        module = sys.modules[_MODULE] = types.ModuleType(_MODULE)
        module.__file__ = self.file
        if os.path.dirname(self.file) not in sys.path:
            sys.path.append(os.path.dirname(self.file))
        try:
            with contextlib.redirect_stdout(sys.stderr):
                exec(compile(self.code, self.file, "exec", dont_inherit=True), vars(module))
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == self.file]
            place = f", line {lines[-1]}" if lines else ""
            raise UsageError(f"cannot load {self.file}{place}: {describe_error(error)}") from None
        if not callable(getattr(module, self.name, None)):
            defined = ", ".join(
                name for name, each in vars(module).items() if getattr(each, "__module__", None) == _MODULE
            )
            raise UsageError(f"{self.file} has no function {self.name}; it has {defined or 'none'}.")
        return cast(Function, getattr(module, self.name))


Source = str | Function | Extractor


def load_function(source: Source) -> Function:
    if isinstance(source, str):
        source = Extractor.from_source(source)
    return source.load() if isinstance(source, Extractor) else source


def _name_of(function: Function) -> str:
    return str(getattr(function, "__qualname__", type(function).__name__))


def describe_error(error: BaseException) -> str:
    """An exception's type and message, as the last line of a traceback gives them."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _pickled(function: Function) -> bytes:
    import cloudpickle

    try:
        pickled: bytes = cloudpickle.dumps(function)
        cloudpickle.loads(pickled)
    except Exception as error:
        raise UsageError(
            f"the extractor {_name_of(function)} cannot be sent to the Fetchers ({describe_error(error)}); "
            "make files, locks and connections inside it."
        ) from None
    return pickled
