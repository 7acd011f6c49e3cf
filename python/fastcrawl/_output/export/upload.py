"""`export -o s3://...`: the export is written to a temporary folder, and is uploaded once it is whole."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from fastcrawl._bucket import Bucket
from fastcrawl._files.temporary import temporary_folder
from fastcrawl.errors import UsageError


class Upload:
    def __init__(self, url: str, *, is_folder: bool) -> None:
        self._prefix, self._name = Bucket(url).url, ""
        if not is_folder:
            self._prefix, _, self._name = self._prefix.rpartition("/")
            if self._prefix == "s3:/":
                raise UsageError(f"{url} is a whole bucket; name a file in it.")

    def check(self) -> None:
        """Raises UsageError if the upload would be refused."""
        Bucket(self._prefix).check(reads=False)

    @contextlib.contextmanager
    def staged(self) -> Iterator[str]:
        """Gives the path to write to. Files that are written beside it, as a sitemap's are, go along."""
        bucket = Bucket(self._prefix)
        with temporary_folder(tempfile.gettempdir(), "fastcrawl-export-") as folder:
            root = Path(folder, "files")
            root.mkdir()
            yield os.path.join(root, self._name)
            for path in filter(Path.is_file, root.rglob("*")):
                with path.open("rb") as file:
                    bucket.put(path.relative_to(root).as_posix(), file)
