"""Finds out what the user's code imports and refers to, without running it."""

import ast
import contextlib
import dis
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any


def local_imports(extractor: Path) -> dict[Path, str]:
    """The files of the modules and packages beside an extractor that it imports, directly or through them.

    Each comes with its path from the extractor's folder.
    """
    found: dict[Path, str] = {}
    pending = [extractor]
    while pending:
        for name in _imported_names(pending.pop()):
            module = extractor.with_name(f"{name}.py")
            package = extractor.with_name(name)
            files = {module: module.name} if module.is_file() else {}
            if (package / "__init__.py").is_file():
                files.update(files_in(package, name))
            pending += [path for path in files if path not in found and path.suffix == ".py"]
            found |= files
    return {path: name for path, name in found.items() if not name.startswith("fastcrawl/")}


def files_in(folder: Path, name: str) -> Iterator[tuple[Path, str]]:
    """The files of the package `name`, each with its path from the package's parent."""
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.suffix != ".pyc":
            yield path, f"{name}/{path.relative_to(folder)}"


def packages_imported_by(code: CodeType) -> Iterator[str]:
    """The top-level names in the import statements of a function, and of the functions within it."""
    return (module.partition(".")[0] for module, _ in imports_of(code))


def imports_of(code: CodeType) -> Iterator[tuple[str, str | None]]:
    """The modules in a function's import statements, each also with every name that is taken from it."""
    for each in code_within(code):
        module = ""
        for instruction in dis.get_instructions(each):
            if instruction.opname == "IMPORT_NAME":
                module = instruction.argval
                yield module, None
            elif instruction.opname == "IMPORT_FROM":
                yield module, instruction.argval


def code_within(code: CodeType) -> Iterator[CodeType]:
    """Yields a function's code, and that of the functions within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_within(constant)


def closed_over(function: object) -> dict[str, Any]:
    """The variables of enclosing functions that a function uses, by name."""
    values = {}
    if isinstance(function, FunctionType):
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            # A cell is empty if its variable has no value yet.
            with contextlib.suppress(ValueError):
                values[name] = cell.cell_contents
    return values


def _imported_names(path: Path) -> Iterator[str]:
    """The top-level names that a file imports. It has none if it cannot be read or parsed."""
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        for node in ast.walk(ast.parse(path.read_bytes(), path)):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module.partition(".")[0]
