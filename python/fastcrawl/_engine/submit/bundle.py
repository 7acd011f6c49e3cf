"""Builds the zip files that `submit` uploads: fastcrawl, its dependencies and the user's files."""

import importlib.metadata
import io
import json
import os
import re
import sys
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from fastcrawl._bucket import is_bucket_url
from fastcrawl._engine.submit import boot
from fastcrawl._inputs.access import read_identity, with_variables_read
from fastcrawl._inputs.imports import files_in, local_imports
from fastcrawl._settings import Settings
from fastcrawl._settings.extras import import_extra
from fastcrawl._settings.sources import GivenOptions
from fastcrawl.errors import UsageError

MAX_BUNDLE_BYTES = 100_000_000
"""The largest upload that Ray's API server accepts."""
_NOT_SHIPPED = ("ray", "rich")
"""The cluster has its own Ray, and only a terminal needs rich."""
_PACKAGE = Path(__file__).parents[2]


class Packages(NamedTuple):
    """The two zip files that are uploaded."""

    bundle: bytes
    """The code. Ray unpacks it on every node, and keeps it there."""
    manifest: bytes
    """The options and the files that may hold secrets. The job takes it out of the cluster's store."""


def pack(given: GivenOptions, revisit: str | None = None, jobs: int | None = None) -> Packages:
    options = with_variables_read(given)
    # A file that is no key is refused here, so that it never leaves this machine.
    read_identity(Settings(**given))
    shipped = {boot.PLATFORM: json.dumps(boot.describe()).encode()}
    modules = dict([*files_in(_PACKAGE, "fastcrawl"), *_dependencies(given)])
    if path := given.get("ca_bundle"):
        options["ca_bundle"] = f"inputs/ca_bundle/{os.path.basename(path)}"
        shipped[options["ca_bundle"]] = _read(path)
    if given.get("extract"):
        file, _, function = given["extract"].rpartition(":")
        options["extract"] = f"inputs/{os.path.basename(file)}:{function}"
        shipped[f"inputs/{os.path.basename(file)}"] = _read(file)
        modules |= local_imports(Path(file))
    shipped["fastcrawl_boot.py"] = Path(boot.__file__).read_bytes()
    private = {}
    for option in ("seeds", "cookies", "proxies", "sign"):
        if (path := given.get(option)) and not is_bucket_url(path):
            # The file keeps its name, since messages show it and the ending tells a table from a list.
            private[f"{option}/{'stdin' if path == '-' else os.path.basename(path)}"] = _read(path)
    private[boot.MANIFEST] = json.dumps({"options": options, "revisit": revisit, "jobs": jobs}).encode()
    return Packages(_zip(shipped, modules), _zip(private, {}))


def _zip(contents: Mapping[str, bytes], files: Mapping[Path, str]) -> bytes:
    """Makes a ZIP file. `files` gives the name under which each file on disk is stored."""
    content = io.BytesIO()
    with zipfile.ZipFile(
        content, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as package:
        for path, name in files.items():
            package.write(path, name)
        for name, data in contents.items():
            package.writestr(name, data)
    if content.tell() > MAX_BUNDLE_BYTES:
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


def _dependencies(given: GivenOptions) -> Iterator[tuple[Path, str]]:
    """The files of the dependencies as they are installed here, so that the nodes need no package index."""
    pending = list(importlib.metadata.requires("fastcrawl") or ())
    if given.get("archive") or is_bucket_url(given.get("seeds") or ""):
        import_extra("obstore")
    # A job that is resumed may have a bucket among its saved settings.
    pending.append("obstore")
    if given.get("sign"):
        pending.append("cryptography")
    seen = set(_NOT_SHIPPED)
    while pending:
        requirement = pending.pop()
        name = re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")
        if name in seen or re.search(r"\bextra\b", requirement):
            continue
        seen.add(name)
        # A requirement that is not installed is for another platform or Python.
        for distribution in list(importlib.metadata.distributions(name=name))[:1]:
            pending += distribution.requires or ()
            for file in distribution.files or ():
                path = Path(file.locate())
                if file.parts[0] != ".." and file.suffix != ".pyc" and path.is_file():
                    yield path, str(file)
