"""Where the files go that are derived from a job, such as its search index."""

import os
import tempfile
from collections.abc import Callable

from fastcrawl._files.folder import Folder


class _TemporaryFolder(Folder):
    """A private folder that is deleted with this object."""

    def __init__(self) -> None:
        self._directory = tempfile.TemporaryDirectory(prefix="fastcrawl-derived-")
        super().__init__(self._directory.name)


def home_of(job: Folder, lock: str, noun: str, warn: Callable[[str], None]) -> Folder:
    """Gives the job's own folder if the files and their lock can be written there, or else a temporary one.

    A job from elsewhere could have a symbolic link as its lock, through which another file would be written.
    """
    if os.access(job.path, os.W_OK) and not (job.path / lock).is_symlink():
        return job
    warn(f"{job} cannot be written to, so its {noun} is temporary. A copy would keep one.")
    return _TemporaryFolder()
