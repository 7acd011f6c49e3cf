"""A job's working folder on every node, as a zip file: the package, what it needs, and the user's files."""

import ast
import importlib.metadata
import io
import json
import os
import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from fastcrawl._settings.sources import GivenOptions
from fastcrawl.errors import UsageError

MOST_BYTES = 100_000_000
"""What Ray's API server takes."""
_LEFT_OUT = ("ray", "rich", "html-to-markdown")
"""The cluster has the first, and a crawl with no terminal needs neither of the others."""
_PACKAGE = Path(__file__).parents[2]


def pack(given: GivenOptions, order_name: str, order: dict[str, object]) -> bytes:
    """`order` is stored with the options, in which the paths are those within the folder."""
    options, content = dict(given), io.BytesIO()
    with zipfile.ZipFile(
        content, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as parcel:
        for path, name in dict([*_files_in(_PACKAGE, "fastcrawl"), *_dependencies()]).items():
            parcel.write(path, name)
        parcel.write(Path(__file__).with_name("boot.py"), "fastcrawl_boot.py")
        for option in filter(given.get, ("seeds", "cookies", "ca_bundle")):
            # Its name is kept, since messages show it and the ending tells a table from a list.
            options[option] = (
                f"inputs/{option}/{'stdin' if given[option] == '-' else os.path.basename(given[option])}"
            )
            parcel.writestr(options[option], _read(given[option]))
        if given.get("extract"):
            file, _, function = given["extract"].rpartition(":")
            options["extract"] = f"inputs/{os.path.basename(file)}:{function}"
            parcel.writestr(f"inputs/{os.path.basename(file)}", _read(file))
            for path, name in _neighbours(Path(file)).items():
                parcel.write(path, name)
        parcel.writestr(order_name, json.dumps(order | {"options": options}))
    if content.tell() > MOST_BYTES:
        raise UsageError(
            f"the files to ship come to {content.tell() / 1e6:,.0f} MB, more than Ray takes; split the "
            "seeds and submit the rest with --add-seeds, or use `fastcrawl run --address auto` on the head."
        )
    return content.getvalue()


def _read(path: str) -> bytes:
    try:
        return sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}.") from None


def _files_in(folder: Path, name: str) -> Iterator[tuple[Path, str]]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.suffix != ".pyc":
            yield path, f"{name}/{path.relative_to(folder)}"


def _dependencies() -> Iterator[tuple[Path, str]]:
    """As they are installed here, so that the nodes need no index."""
    waiting, met = list(importlib.metadata.requires("fastcrawl") or ()), set(_LEFT_OUT)
    while waiting:
        requirement = waiting.pop()
        name = re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")
        if name in met or re.search(r"\bextra\b", requirement):
            continue
        met.add(name)
        # One that is not installed is for another platform or Python.
        for distribution in list(importlib.metadata.distributions(name=name))[:1]:
            waiting += distribution.requires or ()
            for file in distribution.files or ():
                if (
                    file.parts[0] != ".."
                    and file.suffix != ".pyc"
                    and (path := Path(file.locate())).is_file()
                ):
                    yield path, str(file)


def _neighbours(extractor: Path) -> dict[Path, str]:
    """The modules and packages beside an extractor that it imports, directly or through them."""
    found: dict[Path, str] = {}
    waiting = [extractor]
    while waiting:
        for name in _imports(waiting.pop()):
            module, package = extractor.with_name(f"{name}.py"), extractor.with_name(name)
            files = {module: module.name} if module.is_file() else {}
            files |= _files_in(package, name) if (package / "__init__.py").is_file() else ()
            waiting += [path for path in files if path not in found and path.suffix == ".py"]
            found |= files
    return {path: name for path, name in found.items() if not name.startswith("fastcrawl/")}


def _imports(path: Path) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes(), path)
    except SyntaxError as error:
        raise UsageError(f"cannot load {path}, line {error.lineno}: {error.msg}.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
