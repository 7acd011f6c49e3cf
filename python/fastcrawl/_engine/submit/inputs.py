"""The files of a submitted crawl that may hold secrets. They are on a node's disk only while a job opens."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from fastcrawl._files.temporary import temporary_folder

InputFiles = Mapping[str, bytes]
"""The content of each file, by a name of the form OPTION/FILE."""


class Unpacked(NamedTuple):
    paths: dict[str, str]
    """The options that name the files."""

    def delete(self) -> None:
        for path in self.paths.values():
            Path(path).unlink(missing_ok=True)


@contextlib.contextmanager
def unpacked(files: InputFiles) -> Iterator[Unpacked]:
    """Writes the files to a folder that only this user can read."""
    with temporary_folder(tempfile.gettempdir(), "fastcrawl-inputs-") as folder:
        paths = {}
        for name, content in files.items():
            path = Path(folder, name)
            path.parent.mkdir()
            path.write_bytes(content)
            paths[path.parent.name] = str(path)
        yield Unpacked(paths)
