"""The Batch, by which the Store tells the Scheduler what it has committed, and the messages that carry it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, NamedTuple, Self

import msgpack

from fastcrawl import _core
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.request_options import PLAIN, RequestOptions
from fastcrawl._model.result import Report, Result

PageLinks = tuple[bytes, int, str | None, str | None]
"""A page's packed links, their depth, the page's URL, and its referrer or "" if that is not at hand."""


class Links(NamedTuple):
    """URLs that were found together, and what their requests have in common. Jobs store it as a list."""

    packed: bytes
    """The keys and URLs, as the core packs them. They stay packed until one turns out to be new."""
    depth: int
    referrer: str | None
    hops: int = 0
    kind: Kind = Kind.PAGE
    options: RequestOptions | None = None
    """What the user's code has asked for. If it is set, there is only one link."""
    known_failure: Sequence[Any] | None = None
    """As in `Request`."""

    def request(self, key: bytes, url: str) -> Request:
        """The request for one of the links."""
        request = Request(key, url, self.depth, self.referrer, self.hops, kind=self.kind)
        if not self.options:
            return request
        return request.with_options(self.options)._replace(known_failure=self.known_failure)

    @classmethod
    def like(cls, request: Request, packed: bytes) -> Self:
        """Returns links that were found where a request was, and have its kind and options."""
        options = None if request.options == PLAIN else request.options
        return cls(packed, request.depth, request.referrer, kind=request.kind, options=options)

    @classmethod
    def from_stored(
        cls,
        packed: bytes,
        depth: int,
        page: str | None,
        hops: int = 0,
        kind: str = "",
        options: Any = None,
        known_failure: Any = None,
    ) -> Self:
        options = RequestOptions(*options) if options else None
        return cls(packed, depth, page, hops, Kind(kind), options, known_failure)

    @property
    def are_seeds(self) -> bool:
        """Whether they are seeds, or URLs that seeds redirect to."""
        return self.depth == 0 and self.kind in (Kind.PAGE, Kind.BARE_SEED) and not self.known_failure


class NewRoot(NamedTuple):
    """A URL that has widened the scope while the crawl ran, and so must widen that of the other jobs too."""

    url: str


class Outcome(StrEnum):
    """How a request has ended."""

    FETCHED = auto()
    REDIRECTED = auto()
    """A request such as a POST was fetched, and its answer came by way of a redirect."""
    FAILED = auto()
    SKIPPED = auto()
    """The request has ended without a record."""

    @classmethod
    def of(cls, result: Result) -> "Outcome":
        if not result.request.kind.has_record:
            return cls.SKIPPED
        if result.failed:
            return cls.FAILED
        return cls.REDIRECTED if result.request.submission else cls.FETCHED


class Done(NamedTuple):
    """A request has its first result. The Store does not announce later results for the same key."""

    key: bytes
    domain: str
    outcome: Outcome

    @classmethod
    def of(cls, request: Request, outcome: Outcome) -> Self:
        return cls(request.key, _core.domain_of(request.url), outcome)


@dataclass(slots=True)
class Batch:
    """What one commit of the Store changes in the frontier. Batches are applied in order, exactly once."""

    sequence: int = 0
    records: int = 0
    """The number of records in the job after this commit."""
    links: list[Links] = field(default_factory=list)
    done: list[tuple[bytes, str, str]] = field(default_factory=list)
    """Each is a Done, or a plain tuple of its fields."""
    requeued: list[Request] = field(default_factory=list)
    """Requests that are queued although their keys have been seen."""
    removed: list[str] = field(default_factory=list)
    """The domain of each record that was removed or replaced."""
    pauses: list[tuple[str, float]] = field(default_factory=list)
    """Domains, each with the Unix time until which it gets no request."""
    notes: list[tuple[str, str, Sequence[Any]]] = field(default_factory=list)
    """What a feature has learnt about sites: the origin, and the name and the new value of a note."""
    forwarded: list[tuple[int, Links | NewRoot]] = field(default_factory=list)
    """What a LinkRouter sends to other jobs, by their numbers. The journal takes it out of the batch."""

    def to_stored(self) -> bytes:
        requeued = [request.to_stored() for request in self.requeued]
        parts = self.records, self.links, self.done, requeued, self.removed, self.pauses, self.notes
        return bytes(msgpack.packb(parts))

    @classmethod
    def from_stored(cls, sequence: int, stored: bytes) -> Self:
        records, links, done, requeued, *rest = msgpack.unpackb(stored)
        links = [Links.from_stored(*fields) for fields in links]
        return cls(sequence, records, links, done, list(map(Request.from_stored, requeued)), *rest)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles a batch in its stored form, which spares the Store a call for each page."""
        return Batch.from_stored, (self.sequence, self.to_stored())


class Poll(NamedTuple):
    """The Scheduler tells the Store how far it has come, and asks for the batches that it lacks."""

    cursor: int
    trim: int
    """No batch up to this one will be asked for again, so the Store may delete them."""
    idle: bool
    must_stop: bool = False
    """Whether the crawl ends even if more is queued, so that there is no point in reading further seeds."""
    is_behind: bool = True
    """Whether the Scheduler knows of batches that it lacks. If not, later ones may be on their way."""


class Commits(NamedTuple):
    """The Store's message to the Scheduler."""

    batches: list[Batch]
    head: int
    """The number of the latest batch, which may be beyond those in this message."""
    reports: list[Report]
    seed_lines_left: int = 0
    """The unread lines of a long list of seeds, which the Store reads while the crawl runs."""
    drained: bool = False
    """In answer to an idle Scheduler: the Store has nothing more to send after `head`."""
    notice: str | None = None
    """In answer to a poll: what the Store waits for, as a message for the user, or else the empty text."""
