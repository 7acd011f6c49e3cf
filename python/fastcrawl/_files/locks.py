"""File locks on a job. The system releases a lock when its holder dies, so none is ever stale."""

import contextlib
import fcntl
import os
import socket
import time
from collections.abc import Iterator
from typing import Self

from fastcrawl._files.folder import Folder
from fastcrawl._model import SCHEDULER, STORE
from fastcrawl.errors import JobError


def of_writer(actor: str) -> str:
    return f"{actor}.lock"


RUN = "run.lock"
SEARCH = "search.lock"
"""Whoever changes or deletes the search index holds this."""
AUDIT = "audit.lock"
"""Whoever builds or deletes `audit.sqlite` holds this."""
WRITERS = (of_writer(STORE), of_writer(SCHEDULER))
"""Actors can outlive a killed command by a moment, so each one that writes holds a lock of its own."""
WRITER_TIMEOUT = 20.0
"""The actors of a killed run get this long to die."""


class Lock:
    """An exclusive lock on a file of the job. It raises JobError if another process keeps it."""

    def __init__(self, folder: Folder, name: str, timeout: float) -> None:
        mode = 0o600 if folder.is_private else 0o666
        self._descriptor = os.open(folder.path / name, os.O_RDWR | os.O_CREAT, mode)
        deadline = time.monotonic() + timeout
        while not _try_lock(self._descriptor, fcntl.LOCK_EX):
            if time.monotonic() >= deadline:
                holder = os.pread(self._descriptor, 256, 0).decode(errors="replace").strip()
                self.release()
                raise JobError(
                    f"the job in {folder} is in use by {holder or 'another process'}. "
                    "Stop that, or choose another folder with --job."
                )
            time.sleep(0.02)

    def sign(self) -> Self:
        """Writes this process's id into the file, for the message that other processes get."""
        with contextlib.suppress(OSError):
            os.pwrite(
                self._descriptor, f"process {os.getpid()} on {socket.gethostname()}".ljust(128).encode(), 0
            )
        return self

    def fileno(self) -> int:
        """A process that inherits this descriptor holds the lock until it ends."""
        return self._descriptor

    def release(self) -> None:
        os.close(self._descriptor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


@contextlib.contextmanager
def without_a_run(folder: Folder) -> Iterator[None]:
    """Holds the lock of a run for the block, once the writers of any killed run have ended."""
    with Lock(folder, RUN, timeout=0.5).sign():
        wait_for_writers(folder)
        yield


def wait_for_writers(folder: Folder) -> None:
    for name in filter(folder.exists, WRITERS):
        Lock(folder, name, WRITER_TIMEOUT).release()


def is_held(folder: Folder, name: str) -> bool:
    try:
        descriptor = os.open(folder.path / name, os.O_RDONLY)
    except OSError:
        return False
    try:
        return not _try_lock(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
