"""Writes and reads checkpoint.msgpack, and chooses the checkpoint from which a job resumes."""

from typing import Any, NamedTuple

import msgpack

from fastcrawl import _core
from fastcrawl._files.folder import Folder
from fastcrawl._scheduler.disk import migrations, spill_store
from fastcrawl._scheduler.disk.migrations import VERSION
from fastcrawl._scheduler.disk.spill_store import Snapshot
from fastcrawl.errors import JobError

CURRENT = "checkpoint.msgpack"
PREVIOUS = "checkpoint.previous.msgpack"
SEEN_LOG = "seen.log"
ALL_DAMAGED = f"its checkpoints, {SEEN_LOG} or {spill_store.FILE} are missing or damaged"
_TEMPORARY = "checkpoint.tmp"


class Checkpoint(NamedTuple):
    """The Scheduler's state, and how much of frontier.sqlite and of seen.log belongs to it."""

    state: dict[str, Any]
    spilled: Snapshot = Snapshot()
    seen_bytes: int = 0
    seen_checksum: int = 0

    @property
    def cursor(self) -> int:
        return int(self.state["cursor"])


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
    """Reads a checkpoint, in the current format. Gives None if the file is missing or damaged."""
    try:
        envelope = msgpack.unpackb(folder.read(name) or b"")
        version = envelope["version"]
        if version > VERSION:
            # If the checksum fits a version that we know, then it is the version field that is damaged.
            known = (_checksum(each, envelope.get("body", b"")) for each in range(1, VERSION + 1))
            if envelope.get("checksum") in known:
                return None
            raise JobError(f"{name} in {folder} is from a newer fastcrawl. Upgrade to resume this job.")
        if envelope["checksum"] != _checksum(version, envelope["body"]):
            return None
        state, spilled, seen_bytes, seen_checksum = msgpack.unpackb(envelope["body"])
        for step in migrations.after(version):
            state = step.state(state)
        return Checkpoint(state, Snapshot(*spilled), seen_bytes, seen_checksum)
    except (ValueError, KeyError, TypeError, msgpack.UnpackException):
        return None


def newest_usable(folder: Folder, trimmed: int, head: int) -> str | None:
    """The name of a checkpoint that is whole, and that the journal's batches after `trimmed` continue."""
    for name in filter(folder.exists, (CURRENT, PREVIOUS)):
        checkpoint = read(folder, name)
        if checkpoint and trimmed <= checkpoint.cursor <= head and _is_whole(folder, checkpoint):
            return name
    return None


def recover(folder: Folder, trimmed: int, head: int) -> str | None:
    """Makes the newest usable checkpoint the current one. Gives a warning if a newer one was damaged.

    The journal holds the batches after `trimmed`, up to `head`. If the job cannot be resumed, this raises
    JobError and changes nothing.
    """
    present = [name for name in (CURRENT, PREVIOUS) if folder.exists(name)]
    if name := newest_usable(folder, trimmed, head):
        if name == PREVIOUS:
            folder.rename(PREVIOUS, CURRENT)
        # A killed run may have renamed the file without syncing, and the journal is about to be trimmed.
        folder.sync()
        if name == PREVIOUS and CURRENT in present:
            return "the checkpoint is damaged; resuming from the one before. Nothing is lost."
        return None
    if trimmed:
        raise JobError(
            f"the job in {folder} cannot be resumed: {ALL_DAMAGED}. "
            "Restore it from a copy. Its records can still be exported."
        )
    for name in reversed(present):
        folder.remove(name)
    folder.sync()
    return "the checkpoint is damaged; rebuilding it from the journal. Nothing is lost." if present else None


def _checksum(version: int, body: bytes) -> int:
    return _core.crc32(body, version)


def _is_whole(folder: Folder, checkpoint: Checkpoint) -> bool:
    """Whether the files that a checkpoint refers to still hold what it needs."""
    length = checksum = 0
    for block in folder.blocks(SEEN_LOG, checkpoint.seen_bytes):
        length += len(block)
        checksum = _core.crc32(block, checksum)
    seen_is_whole = (length, checksum) == (checkpoint.seen_bytes, checkpoint.seen_checksum)
    return seen_is_whole and spill_store.can_restore(folder, checkpoint.spilled)
