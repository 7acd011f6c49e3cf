"""Between the Store and the Scheduler."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fastcrawl._model.request import Task
from fastcrawl._model.result import Report


class Found(NamedTuple):
    links: bytes
    depth: int
    referrer: str | None
    hops: int = 0
    kind: str = ""
    data: str | None = None


class Done(NamedTuple):
    """A key's first result. Later ones for the same key are never announced."""

    key: bytes
    domain: str
    outcome: str
    """ "fetched", "failed" or "skipped"."""


@dataclass(slots=True)
class Batch:
    """What one commit of the Store means for the frontier. Applied in sequence, exactly once."""

    sequence: int = 0
    records: int = 0
    """In the whole job, after this commit."""
    found: list[Found] = field(default_factory=list)
    done: list[Done] = field(default_factory=list)
    requeued: list[Task] = field(default_factory=list)
    """Seen and done before, and to be fetched all the same."""
    unrecorded: list[str] = field(default_factory=list)
    """The domain of each record that was removed."""
    pauses: list[tuple[str, float]] = field(default_factory=list)
    """A domain, and the Unix time until which it rests."""


class Sync(NamedTuple):
    """Scheduler to Store: send what follows `cursor`; batches up to `trim` will never be asked for."""

    cursor: int
    trim: int
    idle: bool


class Feed(NamedTuple):
    """Store to Scheduler."""

    batches: list[Batch]
    head: int
    reports: list[Report]
    drained: bool = False
    """The answer to an idle Sync: the Store has nothing more to offer after `head`."""
