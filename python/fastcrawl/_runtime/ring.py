"""What the ring is told at its start, and what it says at its end. Importing this does not import Ray."""

from typing import NamedTuple

from fastcrawl._inputs.access import Access
from fastcrawl._settings import Settings


class Plan(NamedTuple):
    settings: Settings
    path: str
    """The job folder, absolute."""
    epoch: int
    domains: int
    recrawling: bool
    quiet_since: float
    """The last Unix time at which an earlier run can have sent a request."""
    access: Access
    version: str
    hurries: bool = False
    """Whether a private Ray instance is started with the shortcuts."""


class Ending(NamedTuple):
    reason: str
    """The Scheduler's verdict, or one of the three below."""
    cause: str = ""


STOPPED = "stopped"
"""As it was asked to."""
BROKEN = "broken"
"""An actor died. A new start may get further."""
FAILED = "failed"
"""A new start would meet the same fault."""
