"""What travels round the ring. Any message may be lost, repeated or late without harm.

Actors share no clock. A time in a message is a duration, unless its field says whose clock it is on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fastcrawl.policy.pace import Pace, Terms
from fastcrawl.settings.cookies import Cookie

SCHEDULER = "scheduler"
STORE = "store"

CLAIMED = "claimed"
"""The reason for skipping a URL that another job fetches."""

LEASE_LIFE = 10.0
"""No request of a lease starts later than this after the lease was issued."""

MAX_REDIRECTS = 20

Mail = list[tuple[str, object]]
"""Messages, each after the name of the actor that it is for."""

LeaseId = tuple[int, int]
"""The epoch, which rises at each start of the ring, and a number."""

# The kinds of task, beside the plain one of a seed or a link. Jobs store these names.
BARE = "bare"
"""A seed that was given with no scheme: if https fails, http takes its place."""
SITEMAP = "sitemap"
"""Gets no record, and has its key in a space of this name."""
LISTED = "listed"
"""Named by a sitemap. It is as deep as a seed, and is judged as a link."""
FOLLOWED = "followed"
"""Asked for by the extractor. Judged as a link, but for --no-follow and traps."""
ASSET = "asset"
"""What a page needs to display, on any host."""
CHECK = "check"
"""The target of a link that is not followed. As a sitemap, it has no record and a key of its own."""


class Task(NamedTuple):
    """A URL to fetch. Jobs store it as a list, so a new field goes last and has a default."""

    key: bytes
    url: str
    depth: int
    referrer: str | None
    hops: int = 0
    """Redirects that led here."""
    attempts: int = 0
    crashes: int = 0
    location: str | None = None
    """Where `url` redirects, if that has the same key and is what to request now."""
    kind: str = ""
    data: str | None = None
    """What the extractor handed over to it, in JSON."""
    validators: Sequence[str | None] | None = None
    """Set if it has a result from an earlier visit: that one's ETag and Last-Modified."""

    @property
    def is_seed(self) -> bool:
        """Or a URL that a seed redirects to."""
        return not self.depth and self.kind in ("", BARE)


class Lease(NamedTuple):
    """Scheduler to RateLimiter: a run of URLs from one origin, for one Fetcher."""

    id: LeaseId
    domain: str
    fetcher: str
    good_until: float
    """On the Fetcher's clock."""
    terms: Terms
    tasks: tuple[Task, ...]
    robots: bytes = b""
    errand: str | None = None
    """ "robots" or "probe" if its one task is no page, but asks about the origin that is its referrer."""
    cookies: tuple[Cookie, ...] = ()
    """Those that the domain has set."""


class Permit(NamedTuple):
    """RateLimiter to Fetcher: the `serial`-th lease under a loan of the domain's pace."""

    lease: Lease
    limiter: str
    loan: int
    serial: int
    pace: Pace
    """As it was lent, with its times counted from that moment."""


class Return(NamedTuple):
    """Fetcher to RateLimiter: the loan is over, unless a permit after `serial` is on its way."""

    domain: str
    fetcher: str
    loan: int
    serial: int
    pace: Pace


class Rest(NamedTuple):
    """Fetcher to RateLimiter to the domain's other Fetchers: the site asked for a pause."""

    domain: str
    seconds: float


class Pulse(NamedTuple):
    """Driver to Scheduler: this Fetcher is alive, and its clock has passed `clock`."""

    slot: int
    fetcher: str
    clock: float
    busy: float = 0.0
    """The share of its workers' time since the last pulse that went to requests."""
    threads: int = 1
    trouble: str | None = None
    """What keeps it from working, for the user."""
    is_strained: bool = False
    """Whether it has had all the CPU that it could get."""


class Gone(NamedTuple):
    """Driver to Scheduler to RateLimiters: this Fetcher gets no more work."""

    fetcher: str
    is_certain: bool = True
    """Whether it is known to be dead. One that is only cut off may still have requests in flight."""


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

    def add(self, result: Page | Skip | Report) -> None:
        if isinstance(result, Page):
            self.pages.append(result)
            self.nbytes += result.nbytes
        elif isinstance(result, Skip):
            self.skips.append(result)
        else:
            self.reports.append(result)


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
