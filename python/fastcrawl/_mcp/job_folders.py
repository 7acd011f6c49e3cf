"""The folder that the server serves: the names of its jobs, and the checks that keep every path inside it."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from fastcrawl._archive.archive import bucket_of
from fastcrawl._catalog import FILE, Catalog
from fastcrawl._files.folder import Folder, is_job_name
from fastcrawl._jobs.trust import links_out_of
from fastcrawl._mcp.answers import Refusal
from fastcrawl.errors import UsageError

_NAME = re.compile(r"\w(?:[\w .-]{0,58}[\w-])?")
_OWN_FOLDER = ".fastcrawl-mcp"
"""No job can have this name."""


class JobFolders:
    """The jobs directly in one folder."""

    def __init__(self, path: str) -> None:
        """Makes the folder if it is missing. Raises UsageError if it cannot hold jobs."""
        self.path = Path(os.path.realpath(path))
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else str(error.strerror).lower()
            raise UsageError(f"cannot keep jobs in {path}: {cause}; name another folder.") from None
        if (self.path / FILE).exists():
            raise UsageError(f"{path} is a job; name the folder that holds it, {self.path.parent}.")

    def names(self) -> list[str]:
        found = (each for each in self.path.iterdir() if is_valid_name(each.name) and not each.is_symlink())
        return sorted(each.name for each in found if os.path.exists(each / FILE))

    def folder(self, name: str) -> Folder:
        """The folder of a job, which need not exist."""
        if not is_valid_name(name):
            raise Refusal(
                'A job is named by up to 60 letters, digits, dots and dashes, as in "python-docs". '
                "It is not a path. `jobs` lists those that exist."
            )
        return self._without_links(name)

    def own_folder(self) -> Folder:
        """The folder for the server's files about its crawls, which need not exist."""
        return self._without_links(_OWN_FOLDER)

    def check_is_free(self, name: str) -> None:
        """Refuses a name for a new job if anything else has it."""
        path = self.folder(name).path
        if path.exists() and not (path.is_dir() and all(map(is_job_name, os.listdir(path)))):
            raise Refusal("Something that is not a job has that name. Choose another name for the job.")

    @contextlib.contextmanager
    def reading(self, name: str) -> Iterator[Catalog]:
        folder = self.folder(name)
        if not folder.exists(FILE):
            raise Refusal(f'There is no job "{name}". `jobs` lists those that exist, and `crawl` makes one.')
        with Catalog.reading(folder) as catalog:
            if bucket_of(catalog):
                raise Refusal(
                    "This job keeps its pages in a bucket, and this server uses no credentials. "
                    "Crawl the site under another job name."
                )
            yield catalog

    def _without_links(self, name: str) -> Folder:
        folder = Folder(self.path / name)
        if folder.path.is_symlink() or any(links_out_of(folder)):
            raise Refusal(
                f'"{name}" is or holds a symbolic link, which this server does not follow. '
                "Choose another job, or ask the user to put the real files there."
            )
        return folder


def is_valid_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))
