"""Loads the user's `--extract` function, and holds it in a form that can be sent to the Fetchers."""

import contextlib
import dataclasses
import os
import sys
import traceback
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, cast

from fastcrawl._inputs.handlers import Handlers, classes_of_script
from fastcrawl.errors import UsageError

Function = Callable[[Any], object]
_MODULE = "fastcrawl_extractor"
TRIAL_PAGES = 10
"""An extractor that fails on each of its first so many pages stops the run or the export."""


class UserCode(NamedTuple):
    function: Function | None
    """It is None if there is no extractor, but a seed has a handler."""
    handlers: Handlers

    @classmethod
    def of(
        cls, function: Function | None, handlers: Sequence[Function] = (), classes: Sequence[type] = ()
    ) -> Self:
        return cls(function, Handlers([function, *handlers] if function else handlers, classes))


@dataclass(frozen=True, repr=False)
class Extractor:
    """The user's function and handlers with their code, so that a process on another node can load them."""

    name: str
    file: str | None
    code: bytes
    """The file's content."""
    pickled: bytes
    """The function unless it is in the file, and the handlers and classes that it may not refer to."""
    folder: str
    paths: tuple[str, ...]
    """`folder` and `paths` are the user's working folder and import path."""
    code_digest: str | None = None
    """It changes with the functions, and with the functions and values that they use."""

    @classmethod
    def from_source(
        cls,
        source: str | Function | None,
        handlers: Sequence[Function] = (),
        names: Sequence[str] = (),
        classes: Sequence[type] = (),
    ) -> Self:
        """Captures a function, or FILE.py:FUNCTION. Raises UsageError if it cannot be read or pickled.

        `handlers` and `classes` are those of the seeds, and `names` the handlers that the job has saved.
        """
        function = source if callable(source) else None
        roots = [*filter(None, [function]), *handlers]
        # A script's function is pickled with only the globals that it uses.
        named = filter(None, map(Handlers(roots).find, names))
        name = _name_of(roots[0]) if roots else ""
        classes = [*classes, *filter(_can_be_pickled, classes_of_script(roots))]
        pickled = _pickled(name, (function, [*handlers, *named], classes)) if roots or classes else b""
        paths = tuple(map(os.path.abspath, sys.path))
        extractor = cls(name, file=None, code=b"", pickled=pickled, folder=os.getcwd(), paths=paths)
        if not isinstance(source, str):
            return extractor
        path, _, name = source.rpartition(":")
        try:
            with open(path, "rb") as file:
                return dataclasses.replace(extractor, name=name, file=os.path.abspath(path), code=file.read())
        except OSError as error:
            raise UsageError(f"cannot read the extractor {path}: {error.strerror}.") from None

    def restore_context(self) -> None:
        """Gives this process the user's working folder and import path."""
        sys.path += [path for path in self.paths if path not in sys.path]
        with contextlib.suppress(OSError):
            os.chdir(self.folder)

    def load(self) -> UserCode:
        """Loads the code. Raises UsageError if the file's code fails, or does not define the function."""
        function, handlers, classes = None, [], []
        if self.pickled:
            import cloudpickle

            function, handlers, classes = cloudpickle.loads(self.pickled)
        return UserCode.of(self._run_file() if self.file else function, handlers, classes)

    def _run_file(self) -> Function:
        assert self.file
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
            hint = "; Python cannot read UTF-16, so save it as UTF-8" if b"\0" in self.code else ""
            raise UsageError(f"cannot load {self.file}{place}: {describe_error(error)}{hint}") from None
        if not callable(getattr(module, self.name, None)):
            defined = ", ".join(
                name for name, each in vars(module).items() if getattr(each, "__module__", None) == _MODULE
            )
            raise UsageError(f"{self.file} has no function {self.name}; it has {defined or 'none'}.")
        return cast(Function, getattr(module, self.name))


Source = str | Function | Extractor


def load(source: Source | None) -> UserCode:
    if isinstance(source, str):
        source = Extractor.from_source(source)
    return source.load() if isinstance(source, Extractor) else UserCode.of(source)


def missing_handlers(code: UserCode, names: Sequence[str], where: str) -> str | None:
    """The sentence that says which of a job's handlers the user's code lacks, if it lacks any."""
    if not (missing := [name for name in names if not code.handlers.find(name)]):
        return None
    return (
        f"the job's requests name the handler {', '.join(missing)}, which {where} no longer defines. "
        f"Put it back, or write `{missing[0].rpartition(':')[2]} = NEW_NAME` if it has been renamed."
    )


def _name_of(function: Function) -> str:
    return str(getattr(function, "__qualname__", type(function).__name__))


def describe_error(error: BaseException) -> str:
    """An exception's type and message, as the last line of a traceback gives them."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _can_be_pickled(cls: type) -> bool:
    try:
        _pickled(cls.__name__, cls)
    except UsageError:
        return False
    return True


def _pickled(name: str, functions: object) -> bytes:
    import cloudpickle

    try:
        pickled: bytes = cloudpickle.dumps(functions)
        cloudpickle.loads(pickled)
    except Exception as error:
        raise UsageError(
            f"the extractor {name} cannot be sent to the Fetchers ({describe_error(error)}); "
            "make files, locks and connections inside it."
        ) from None
    return pickled
