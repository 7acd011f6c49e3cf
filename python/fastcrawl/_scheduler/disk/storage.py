"""The Scheduler's storage in a job folder: the log of seen keys, the spilled frontier and the checkpoint."""

from typing import Any

from fastcrawl import _core
from fastcrawl._files.folder import Folder
from fastcrawl._scheduler.disk import checkpoint
from fastcrawl._scheduler.disk.checkpoint import CURRENT, PREVIOUS, SEEN_LOG, Checkpoint
from fastcrawl._scheduler.disk.spill_store import DiskSpillStore
from fastcrawl._settings import Settings
from fastcrawl.errors import JobError

_NEW_STATE: dict[str, Any] = {
    "cursor": 0,
    "records": 0,
    "leased": [],
    "errors": 0.0,
    "frontier": None,
    "reference_sites": [[], []],
    "linked_first": [],
}
_BUFFER_BYTES = 1024 * 1024
_KEY_BYTES = 16
_DEFAULT_CAPACITY = 3_000_000
"""Up to this many keys, a set that was given no capacity is left to grow by itself."""


class DiskStorage:
    """Keeps the Scheduler's state between runs."""

    def __init__(self, folder: Folder, settings: Settings) -> None:
        """Loads the current checkpoint. `checkpoint.recover` must have run first."""
        saved = checkpoint.read(folder, CURRENT) if folder.exists(CURRENT) else Checkpoint(_NEW_STATE)
        if saved is None:
            raise JobError(f"{CURRENT} in {folder} is damaged. Run the same command again.")
        self._folder = folder
        self.state = saved.state
        previous = checkpoint.read(folder, PREVIOUS)
        self.oldest_cursor = min(previous.cursor, saved.cursor) if previous else 0
        """The cursor of the oldest checkpoint that may be needed again."""
        self._cursor = saved.cursor
        self.spill = DiskSpillStore(folder, saved.spilled)
        # The log holds every key, so the set is built afresh, in one piece and with the present settings.
        keys = saved.seen_bytes // _KEY_BYTES
        capacity = settings.capacity
        if keys > (capacity or _DEFAULT_CAPACITY):
            capacity = keys + keys // 2
        self.seen = _core.SeenSet(settings.dedup, capacity, settings.error_rate)
        folder.truncate(SEEN_LOG, saved.seen_bytes)
        for block in folder.blocks(SEEN_LOG, saved.seen_bytes):
            self.seen.restore(block)
        self._log_bytes = saved.seen_bytes
        self._log_checksum = saved.seen_checksum
        self._unwritten = bytearray()

    def log_seen(self, marks: bytes) -> None:
        """Keeps what has just been added to the seen set."""
        self._unwritten += marks
        if len(self._unwritten) >= _BUFFER_BYTES:
            self._write_log()

    def save(self, state: dict[str, Any]) -> None:
        """Makes the state, the spilled values and the seen set durable, all as of one moment."""
        self._write_log()
        self._folder.sync(SEEN_LOG)
        saved = Checkpoint(state, self.spill.snapshot(), self._log_bytes, self._log_checksum)
        checkpoint.write(self._folder, saved)
        self.oldest_cursor = self._cursor
        self._cursor = saved.cursor

    def close(self) -> None:
        self.spill.close()

    def _write_log(self) -> None:
        keys, self._unwritten = bytes(self._unwritten), bytearray()
        self._folder.write(SEEN_LOG, keys, append=True)
        self._log_bytes += len(keys)
        self._log_checksum = _core.crc32(keys, self._log_checksum)
