"""The Scheduler's memory on disk: the seen log, the shelf, and the checkpoint that names a cut of both."""

from typing import Any

from fastcrawl import _core
from fastcrawl._files.folder import Folder
from fastcrawl._scheduler.disk import checkpoint
from fastcrawl._scheduler.disk.checkpoint import CURRENT, PREVIOUS, SEEN_LOG, Checkpoint
from fastcrawl._scheduler.disk.spill_store import DiskShelf
from fastcrawl._settings import Settings
from fastcrawl.errors import JobError

_BUFFER_BYTES = 1024 * 1024
_HASH_BYTES = 16
_FEW_KEYS = 3_000_000


class DiskMemory:
    def __init__(self, folder: Folder, settings: Settings) -> None:
        """`checkpoint.recover` must have run."""
        saved = checkpoint.read(folder, CURRENT) if folder.exists(CURRENT) else Checkpoint({})
        if saved is None:
            raise JobError(f"{CURRENT} in {folder} is damaged. Run the same command again.")
        self._folder = folder
        self.state = saved.state
        previous = checkpoint.read(folder, PREVIOUS)
        self.trim = min(previous.cursor, saved.cursor) if previous else 0
        self._cursor = saved.cursor
        self.shelf = DiskShelf(folder, saved.cut)
        # The log holds every hash, so the set is built afresh: in one layer, and as the settings now ask.
        keys, capacity = saved.seen_bytes // _HASH_BYTES, settings.capacity
        if keys > (capacity or _FEW_KEYS):
            capacity = keys + keys // 2
        self.seen = _core.Seen(settings.dedup, capacity, settings.error_rate)
        folder.truncate(SEEN_LOG, saved.seen_bytes)
        for block in folder.blocks(SEEN_LOG, saved.seen_bytes):
            self.seen.restore(block)
        self._length, self._checksum = saved.seen_bytes, saved.seen_checksum
        self._unwritten = bytearray()

    def admit(self, links: bytes) -> list[tuple[str, bytes, str]]:
        new = self.seen.admit(links)
        for _, key, _ in new:
            self._unwritten += key
        if len(self._unwritten) >= _BUFFER_BYTES:
            self._write_log()
        return new

    def save(self, state: dict[str, Any]) -> None:
        self._write_log()
        self._folder.sync(SEEN_LOG)
        checkpoint.write(self._folder, Checkpoint(state, self.shelf.cut(), self._length, self._checksum))
        self.trim, self._cursor = self._cursor, state["cursor"]

    def close(self) -> None:
        self.shelf.close()

    def _write_log(self) -> None:
        hashes, self._unwritten = bytes(self._unwritten), bytearray()
        self._folder.write(SEEN_LOG, hashes, append=True)
        self._length, self._checksum = self._length + len(hashes), _core.crc32(hashes, self._checksum)
