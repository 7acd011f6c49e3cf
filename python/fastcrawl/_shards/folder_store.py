"""The store that the shards of one machine share without Redis: a file for each key in a temporary folder."""

import contextlib
import fcntl
import hashlib
import math
import os
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

from fastcrawl._shards.turns import Entry, StoreUnavailable
from fastcrawl.errors import CrawlError

LOCK_TIMEOUT = 3.0
SWEEP_INTERVAL = 60.0

T = TypeVar("T")


class FolderStore:
    """The SharedStore of one machine. A file's time of modification is the time at which it expires."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.gettempdir(), f"fastcrawl-1-turns-{os.geteuid()}")
        self._swept_at = -math.inf

    def update(self, key: str, change: Callable[[Entry], T]) -> T:
        try:
            self._make_folder()
            self._sweep_if_due()
            path = self._folder / hashlib.blake2b(key.encode(), digest_size=16).hexdigest()
            with _locked(path) as file:
                now = time.time()
                # A write that was cut short has not set the time, so its file counts as expired.
                entry = Entry(file.read() if path.stat().st_mtime > now else None, now)
                result = change(entry)
                file.truncate(0)
                file.write(entry.value or b"")
                os.utime(path, (now, entry.expires_at))
        except OSError as error:
            raise self._unusable(error.strerror) from None
        return result

    def _make_folder(self) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        status = self._folder.lstat()
        if status.st_uid != os.geteuid() or not stat.S_ISDIR(status.st_mode):
            raise self._unusable("it is not a folder of this user")

    def _sweep_if_due(self) -> None:
        if time.monotonic() - self._swept_at < SWEEP_INTERVAL:
            return
        self._swept_at = time.monotonic()
        for path in self._folder.iterdir():
            with contextlib.suppress(FileNotFoundError, StoreUnavailable), _locked(path) as file:
                if os.fstat(file.fileno()).st_mtime <= time.time():
                    path.unlink()

    def _unusable(self, cause: str | None) -> CrawlError:
        return CrawlError(
            f"the shards cannot share their rate limits in {self._folder}: {cause}. "
            "Set TMPDIR to another folder, the same for all shards."
        )


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[BinaryIO]:
    """Opens and locks a file. It waits only a while, since the holder of the lock may be suspended."""
    deadline = time.monotonic() + LOCK_TIMEOUT
    while time.monotonic() < deadline:
        with open(path, "a+b", buffering=0) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.002)
                continue
            # Another shard may have deleted the file since it was opened.
            if os.fstat(file.fileno()).st_nlink:
                file.seek(0)
                yield file
                return
    raise StoreUnavailable
