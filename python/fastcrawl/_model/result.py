"""From a Fetcher to the Store."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fastcrawl._inputs.cookies import Cookie
from fastcrawl._model.lease import LeaseId, Rest
from fastcrawl._model.request import Task

CLAIMED = "claimed"
"""The reason for skipping a URL that another job fetches."""


class Capture(NamedTuple):
    """One exchange, ready for the archive."""

    url: str
    date: str
    id: str
    status: int
    media_type: str | None
    digest: str
    print: bytes
    """Equal for equal payloads, and empty if the response must be kept whole."""
    head: bytes
    """The response's, for a revisit record."""
    response: bytes
    request: bytes
    """Each a compressed WARC record."""


class Page(NamedTuple):
    """What a task came to: a record, and its packed links."""

    task: Task
    fetched_at: float
    """Unix time."""
    status: int | None = None
    error: str | None = None
    location: str | None = None
    content_type: str | None = None
    encoding: str | None = None
    size: int | None = None
    title: str | None = None
    data: str | None = None
    """In JSON."""
    extract_error: str | None = None
    noindex: bool = False
    failed: bool = False
    links: bytes = b""
    redirects: bool = False
    """Whether `links` is the target of a redirect, which is as deep as this page."""
    cause: str | None = None
    """The error in words."""
    has_cookies: bool = False
    """Whether the target of its redirect would be sent any."""
    sitemaps: tuple[str, ...] = ()
    """Those that a sitemap lists or redirects to."""
    latency: float | None = None
    capture: Capture | None = None
    extracted: bool = False
    """Whether the user's function was called."""
    follows: tuple[tuple[bytes, str | None], ...] = ()
    """The links that it asked for, each with its data."""
    assets: bytes = b""
    anchors: bytes = b""
    """For --check-links: the target and text of every link, in msgpack."""
    fingerprint: bytes | None = None
    validators: tuple[str | None, str | None] = (None, None)
    age: float = 0.0
    """Seconds since it was last modified, if it says."""
    dates: tuple[tuple[bytes, float], ...] = ()
    """The keys that a sitemap lists, each with the Unix time of its last change."""

    @property
    def is_success(self) -> bool:
        return not self.failed and 200 <= (self.status or 0) < 300

    @property
    def nbytes(self) -> int:
        """Of its large parts."""
        archived = len(self.capture.response) if self.capture else 0
        return archived + len(self.links) + len(self.anchors) + len(self.data or "")


class Skip(NamedTuple):
    """A task that was queued, and that a rule refuses after all."""

    task: Task
    reason: str


class Retry(NamedTuple):
    """A task or an errand that failed, and has no record."""

    lease: LeaseId
    task: Task
    cause: str
    kind: str = "failure"
    """Or "overload" (429 or 503), or one of UNSENT."""
    error: str | None = None
    """What a record would call it, unless it was a status."""


UNSENT = ("unreachable", "hopeless")
"""No request went out, so the site is at fault and not the page. Waiting will not cure the second."""


class Answer(NamedTuple):
    """What an errand found: a body or a redirect."""

    lease: LeaseId
    body: bytes = b""
    location: str | None = None
    robots_of: str | None = None
    """The origin, if this is its robots.txt."""


class End(NamedTuple):
    """A lease is over. Whatever in it has no result goes back to its queue."""

    lease: LeaseId
    speed: float | None = None
    """Pages a second, if any was fetched."""
    wait: float = 0.0
    why: str = ""
    moved: tuple[Task, ...] = ()
    """Tasks handed back in the middle of a redirect."""


class Cookies(NamedTuple):
    """A response has set these. The Store passes them on, and never writes them."""

    domain: str
    cookies: tuple[Cookie, ...]


Report = Retry | Answer | End | Cookies


@dataclass(slots=True)
class Results:
    """To the Store, which makes them durable and passes the reports on to the Scheduler."""

    pages: list[Page] = field(default_factory=list)
    skips: list[Skip] = field(default_factory=list)
    pauses: list[Rest] = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)
    hops: list[Capture] = field(default_factory=list)
    """Redirects to the same key, which have no record of their own."""
    nbytes: int = 0

    def __len__(self) -> int:
        return len(self.pages) + len(self.skips) + len(self.pauses) + len(self.reports) + len(self.hops)

    def extend(self, other: "Results") -> None:
        self.pages += other.pages
        self.skips += other.skips
        self.pauses += other.pauses
        self.reports += other.reports
        self.hops += other.hops
        self.nbytes += other.nbytes

    def add(self, result: Page | Skip | Report) -> None:
        if isinstance(result, Page):
            self.pages.append(result)
            self.nbytes += result.nbytes
        elif isinstance(result, Skip):
            self.skips.append(result)
        else:
            self.reports.append(result)
