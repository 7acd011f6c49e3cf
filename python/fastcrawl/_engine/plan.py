"""The Plan that the ring is given when it starts, and the Ending that it reports when it stops."""

import importlib
import logging
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from fastcrawl import _core
from fastcrawl._settings import Settings

if TYPE_CHECKING:
    from fastcrawl._inputs.access import Access
    from fastcrawl._model.epoch import Epoch
    from fastcrawl._model.reasons import StopReason
    from fastcrawl._model.steering import Steering
    from fastcrawl._model.terminal import Debugger, Printed
    from fastcrawl._scheduler.progress import Progress

Update: TypeAlias = "Progress | logging.LogRecord | str | Printed | Debugger | Steering"
"""What the ring reports while it runs: progress, log records, warnings, user output and steering taken."""


class Engine(StrEnum):
    """What runs the ring's components: the threads of one process, or Ray's actors."""

    EMBEDDED = auto()
    RAY = auto()


class Launch(NamedTuple):
    """What an engine's process needs to know to start, before the job is open."""

    engine: Engine
    transport: str
    address: str | None = None
    """The cluster that Ray joins. Without one it starts a private instance."""
    patch_ray: bool = False
    """Whether that instance may be started faster by means of Ray's private API."""
    actors: int = 0
    """The number of actors for which it starts processes in advance."""

    def import_components(self) -> None:
        """Imports what the actors will need, so that they need not do it once the job is open."""
        importlib.import_module("fastcrawl._engine.actors")
        importlib.import_module(f"fastcrawl._fetcher.http.{self.transport}_transport")


class Plan(NamedTuple):
    """All that the ring's components are made from."""

    settings: Settings
    path: str
    """The absolute path of the job folder."""
    epoch: "Epoch"
    quiet_since: float
    """The last Unix time at which an earlier run can have sent a request."""
    access: "Access"
    engine: Engine = Engine.RAY
    follows_hang: bool = False
    """Whether the embedded engine has hung in this run, which the user's extractor may have caused."""
    log_level: int = logging.WARNING
    is_on_head: bool = True
    """False in the Plan of a Fetcher on another node, which does not have the job folder."""
    run_id: str = ""
    """Steering may pause or stop the ring, or add seeds, only if it names this id."""
    version: str = _core.VERSION

    def restore_extractor_context(self) -> None:
        """Gives a Fetcher's process the folder and the import path that the user's code expects."""
        if self.settings.extract:
            from fastcrawl._inputs.extractor import Extractor

            if isinstance(self.settings.extract, Extractor):
                self.settings.extract.restore_context()


class Order(Enum):
    """What the caller wants of the ring."""

    RUN = auto()
    PAUSE = auto()
    STOP = auto()


class Interruption(Enum):
    """Why the ring stopped before the crawl was over."""

    REQUESTED = auto()
    SHORT_OF_CPU = auto()
    """The embedded engine has stopped because Ray would be faster."""
    CRASH = auto()
    """A process died, and a restart may get further."""
    HANG = auto()
    """The embedded engine stopped answering, and a restart may get further."""
    FAILURE = auto()
    """A restart would meet the same fault."""


class Ending(NamedTuple):
    """Why the ring has stopped, with a message for the user if that was an error."""

    reason: "StopReason | Interruption"
    error: str = ""
