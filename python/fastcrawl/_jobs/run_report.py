"""status.json: what the latest run of a job has reported about itself."""

import contextlib
import dataclasses
import json
from dataclasses import dataclass, field
from typing import Any, Self

from fastcrawl._files.folder import Folder

FILE = "status.json"
VERSION = 2


@dataclass
class RunReport:
    """The content of the file. It serves only the status and politeness, so a job resumes without it."""

    stop_reason: str | None = None
    """It is None while the run lasts, and so also after a kill."""
    updated_at: float = 0.0
    seconds: float = 0.0
    pages: int = 0
    pages_per_second: float = 0.0
    queued: int = 0
    seen: int = 0
    checkpoints: dict[str, float] = field(default_factory=dict)
    dedup: dict[str, Any] = field(default_factory=dict)
    held: dict[str, int] = field(default_factory=dict)
    parked: dict[str, str] = field(default_factory=dict)
    domains: list[dict[str, Any]] = field(default_factory=list)
    short_of_cpu: str | None = None
    engine: str | None = None
    """What the run is on, or has ended on."""
    in_outage: bool = False
    """Whether the run was waiting for the network, or for a site that had stopped answering."""
    repeated_flags: list[str] = field(default_factory=list)
    """The arguments that a suggested command must repeat."""
    run_id: str = ""
    """A random name, by which `fastcrawl steer` addresses this run and no other."""
    steered: int = 0
    """The serial of the latest Steering that the run has taken."""
    is_paused: bool = False

    @classmethod
    def read(cls, folder: Folder) -> Self | None:
        try:
            # Version 1 names no engine, since Ray was the only one.
            stored = {"engine": "ray"} | json.loads(folder.read(FILE) or b"")
            return cls(
                **{each.name: stored[each.name] for each in dataclasses.fields(cls) if each.name in stored}
            )
        except (OSError, ValueError, TypeError):
            return None

    def write(self, folder: Folder) -> None:
        # If the disk is full, the Store will report that.
        with contextlib.suppress(OSError):
            folder.write(f"{FILE}.tmp", json.dumps({"version": VERSION} | vars(self)).encode())
            folder.rename(f"{FILE}.tmp", FILE)
