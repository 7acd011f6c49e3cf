"""The folder `partial/`, in which a large body waits until it is whole and committed.

Each download has two files, named after its key: the body so far, and a note of its response.
"""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

SUBFOLDER = "partial"
VERSION = 1


class Note(NamedTuple):
    url: str
    size: int
    head: str
    """The status line and the headers of the first response, without credentials, in Latin-1."""
    boot: str
    """Names the start of the system in which the body was last written."""
    synced: int = 0
    """After the system has started again, only so many bytes can be trusted."""

    @classmethod
    def read(cls, path: Path) -> Self | None:
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
            fields = json.loads(path.read_bytes())
            if fields.pop("version") == VERSION:
                return cls(**fields)
        return None

    def write(self, path: Path) -> None:
        temporary = path.with_suffix(".new")
        temporary.write_text(json.dumps({"version": VERSION, **self._asdict()}))
        temporary.replace(path)


def paths_of(job: Path, key: bytes) -> tuple[Path, Path]:
    """The paths of a download's body and of its note."""
    return job / SUBFOLDER / f"{key.hex()}.part", job / SUBFOLDER / f"{key.hex()}.json"


def keys_in(job: Path) -> set[bytes]:
    with contextlib.suppress(OSError):
        names = os.listdir(job / SUBFOLDER)
        return {bytes.fromhex(name[:32]) for name in names if re.fullmatch(r"[0-9a-f]{32}\.part", name)}
    return set()


def downloads_in(job: Path) -> Iterator[tuple[Note, int]]:
    """Yields the note of each download, with the number of bytes that have arrived."""
    for key in sorted(keys_in(job)):
        body, note_path = paths_of(job, key)
        with contextlib.suppress(OSError):
            if note := Note.read(note_path):
                yield note, body.stat().st_size


def remove(job: Path, key: bytes) -> None:
    body, note = paths_of(job, key)
    for path in (note, note.with_suffix(".new"), body):
        path.unlink(missing_ok=True)
