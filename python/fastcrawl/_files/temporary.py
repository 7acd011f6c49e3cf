"""Temporary folders that a later run removes if their owner is killed.

The owner holds a lock on a marker file inside its folder, and the system releases that lock when it dies.
"""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

MARKER = "fastcrawl-temporary.lock"


@contextlib.contextmanager
def temporary_folder(parent: str, prefix: str) -> Iterator[str]:
    """First removes the abandoned folders that have the same parent and prefix."""
    for marker in Path(parent).glob(f"{prefix}*/{MARKER}"):
        _remove_if_abandoned(marker)
    with (
        tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True) as folder,
        open(Path(folder, "new.lock"), "wb") as lock,
    ):
        # The marker gets its name only once it is locked. A file system without locks gets no marker.
        with contextlib.suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
            os.rename(lock.name, Path(folder, MARKER))
        yield folder


def _remove_if_abandoned(marker: Path) -> None:
    """A folder that is in use, is another user's or is a symbolic link is left alone."""
    with contextlib.suppress(OSError):
        if marker.parent.lstat().st_uid == os.getuid():
            with open(marker, "r+b") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(marker.parent)
