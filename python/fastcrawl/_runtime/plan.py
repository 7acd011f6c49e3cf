"""The Plan that the ring is given when it starts, and the Ending that it reports when it stops."""

import logging
from enum import Enum, auto
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._inputs.access import Access
from fastcrawl._jobs.opening import Epoch
from fastcrawl._model.reasons import StopReason
from fastcrawl._scheduler.progress import Progress
from fastcrawl._settings import Settings

Update = Progress | logging.LogRecord | str
"""What the ring reports while it runs: its progress, a log record, or a warning for the user."""


class Plan(NamedTuple):
    settings: Settings
    path: str
    """The absolute path of the job folder."""
    epoch: Epoch
    quiet_since: float
    """The last Unix time at which an earlier run can have sent a request."""
    access: Access
    patch_ray: bool = False
    """Whether a private Ray instance may be started faster by means of Ray's private API."""
    log_level: int = logging.WARNING
    is_on_head: bool = True
    """False in the Plan of a Fetcher on another node, which does not have the job folder."""
    version: str = _core.VERSION


class Interruption(Enum):
    """Why the ring stopped before the crawl was over."""

    REQUESTED = auto()
    CRASH = auto()
    """A process died, and a restart may get further."""
    FAILURE = auto()
    """A restart would meet the same fault."""


class Ending(NamedTuple):
    reason: StopReason | Interruption
    error: str = ""
