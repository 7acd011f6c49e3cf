"""checkpoint.msgpack, and the choice of the one to resume from."""

from typing import Any, NamedTuple

import msgpack

from fastcrawl import _core
from fastcrawl._files.folder import Folder
from fastcrawl._scheduler.disk import spill_store as shelf
from fastcrawl._scheduler.disk.spill_store import Cut
from fastcrawl.errors import JobError

CURRENT = "checkpoint.msgpack"
PREVIOUS = "checkpoint.previous.msgpack"
SEEN_LOG = "seen.log"
VERSION = 2
_TEMPORARY = "checkpoint.tmp"


class Checkpoint(NamedTuple):
    state: dict[str, Any]
    cut: Cut = Cut()
    seen_bytes: int = 0
    seen_checksum: int = 0

    @property
    def cursor(self) -> int:
        return int(self.state.get("cursor", 0))


def write(folder: Folder, checkpoint: Checkpoint) -> None:
    body = msgpack.packb(checkpoint)
    envelope = {"format": "fastcrawl checkpoint", "version": VERSION, "checksum": _checksum(VERSION, body)}
    folder.write(_TEMPORARY, msgpack.packb(envelope | {"body": body}))
    folder.sync(_TEMPORARY)
    if folder.exists(CURRENT):
        folder.rename(CURRENT, PREVIOUS)
    folder.rename(_TEMPORARY, CURRENT)
    folder.sync()


def read(folder: Folder, name: str) -> Checkpoint | None:
    """None if it is missing or damaged."""
    try:
        envelope = msgpack.unpackb(folder.read(name) or b"")
        version = envelope["version"]
        if version > VERSION:
            known = (_checksum(each, envelope.get("body", b"")) for each in range(1, VERSION + 1))
            if envelope.get("checksum") in known:
                return None
            raise JobError(f"{name} in {folder} is from a newer fastcrawl. Upgrade to resume this job.")
        if envelope["checksum"] != _checksum(version, envelope["body"]):
            return None
        state, cut, seen_bytes, seen_checksum = msgpack.unpackb(envelope["body"])
        return Checkpoint(state, Cut(*cut), seen_bytes, seen_checksum)
    except (ValueError, KeyError, TypeError, msgpack.UnpackException):
        return None


def _checksum(version: int, body: bytes) -> int:
    return _core.crc32(body, version)


def recover(folder: Folder, trimmed: int, head: int) -> str | None:
    """Leaves the newest usable checkpoint as the current one, and says so if that meant falling back.

    The journal holds the batches after `trimmed` and up to `head`. If nothing is usable, nothing is changed.
    """
    damaged = [name for name in (CURRENT, PREVIOUS) if folder.exists(name)]
    for name in list(damaged):
        checkpoint = read(folder, name)
        if not checkpoint or not trimmed <= checkpoint.cursor <= head or not _is_whole(folder, checkpoint):
            continue
        if name == CURRENT:
            # A killed run may have renamed it and not synced, and the journal is about to be trimmed to it.
            folder.sync()
            return None
        folder.rename(PREVIOUS, CURRENT)
        folder.sync()
        return (
            "the checkpoint is damaged; resuming from the one before. Nothing is lost."
            if damaged[1:]
            else None
        )
    if trimmed:
        raise JobError(
            f"the job in {folder} cannot be resumed: its checkpoints, {SEEN_LOG} or {shelf.FILE} are missing "
            "or damaged. Restore it from a copy; `fastcrawl export` still gives its records."
        )
    for name in reversed(damaged):
        folder.remove(name)
    folder.sync()
    return "the checkpoint is damaged; rebuilding it from the journal. Nothing is lost." if damaged else None


def _is_whole(folder: Folder, checkpoint: Checkpoint) -> bool:
    length = checksum = 0
    for block in folder.blocks(SEEN_LOG, checkpoint.seen_bytes):
        length, checksum = length + len(block), _core.crc32(block, checksum)
    seen_is_whole = (length, checksum) == (checkpoint.seen_bytes, checkpoint.seen_checksum)
    return seen_is_whole and shelf.holds(folder, checkpoint.cut)
