"""The Unit: a spider's request with its redirects, retries and callback, which are committed together."""

import contextvars
import enum
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import scrapy

    from fastcrawl._model.result import Skip
    from fastcrawl._spiders.exchanges import Download
    from fastcrawl._spiders.stored_requests import SharedValue

START = 0
"""The id of the unit that stands for the spider's `start`."""
NO_PARENT = -1
"""The parent of a request that comes from neither `start` nor a callback, but from a signal's handler."""


class Flag(enum.IntEnum):
    """The bits of a unit's `flags`. Jobs store these values."""

    DONE = 1
    SCRAPED = 2
    """It has reached its callback or errback. A redirect to a duplicate does not."""
    OPENS_SESSION = 4
    """It has sent a password or received a session's cookie, and so is sent again in a later run."""
    SETS_ATTRIBUTE = 8
    """Its callback has given the spider an attribute that cannot be stored, and so is replayed."""


@dataclass(slots=True, eq=False)
class Unit:
    id: int
    parent: int
    fingerprint: bytes = b""
    method: str = ""
    url: str = ""
    stored: bytes | None = None
    flags: int = 0
    seen: list[bytes] = field(default_factory=list)
    """The fingerprints that it has added to the filter of duplicates."""
    pages: list[bytes] = field(default_factory=list)
    """The keys of its records. In a replay, those that are still to be read."""

    shared: "list[SharedValue]" = field(default_factory=list)
    request: "scrapy.Request | None" = None
    """The present hop."""
    goes_on: bool = False
    """Whether a middleware has just replaced its request, which has yet to be queued."""
    seen_in_hops: list[bytes] = field(default_factory=list)
    """They join `seen` once it is done. Until then, a later run must be free to follow its redirects."""
    downloads: "list[Download | Skip]" = field(default_factory=list)
    items: list[tuple[bytes, str]] = field(default_factory=list)
    """Each in its stored form and in JSON."""
    error: str | None = None
    """What its callback or errback has raised."""
    is_handled: bool = False
    """Whether its callback has got the response, as it does for a status that the spider handles."""
    is_replay: bool = False
    """Whether it was done in an earlier run, and runs again only to make requests that were not stored."""
    is_from_archive: bool = False
    is_waiting: bool = False
    """Whether its request waits for its domain's turn."""
    has_ended: bool = False
    """Whether this run is through with it."""

    @property
    def makes_seeds(self) -> bool:
        """Whether its requests are the user's own choice: it is `start`, or a local file that this reads."""
        return self.id == START or (self.parent == START and self.url.startswith(("file:", "data:")))


current_unit: contextvars.ContextVar[Unit | None] = contextvars.ContextVar("unit", default=None)


def running_unit() -> Unit | None:
    """The unit for which the present code runs. A task or a timer may outlive the unit that began it."""
    unit = current_unit.get()
    return unit if unit and not unit.has_ended else None
