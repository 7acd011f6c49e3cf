"""What a Fetcher sends to the Store: the results of requests, and reports for the Scheduler."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any, NamedTuple, Protocol, Self

from fastcrawl import _core
from fastcrawl._core import Capture, Exchange
from fastcrawl._model.capture import SegmentWrite
from fastcrawl._model.cookies import Cookie
from fastcrawl._model.lease import LeaseId, Pause
from fastcrawl._model.reasons import Placeholder, SkipReason, WaitReason
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.request_options import RequestOptions
from fastcrawl._model.signals import SiteFile

_COPIES_OF_A_MESSAGE = 5
"""On their way to the Scheduler, links and items are held this many times at once. A payload is not sent."""
_BYTES_OF_A_DATE = 170
"""The memory that one entry of `sitemap_dates` takes."""


class Result(NamedTuple):
    """What came of a request: the fields of its record, and the links that were found."""

    request: Request
    fetched_at: float
    """A Unix time."""
    status: int | None = None
    error: str | None = None
    location: str | None = None
    content_type: str | None = None
    encoding: str | None = None
    size: int | None = None
    title: str | None = None
    data: str | None = None
    """The extracted items, in JSON."""
    extract_error: str | None = None
    noindex: bool = False
    failed: bool = False
    links: bytes = b""
    """The page's links as the core packs them, or the one target of a redirect."""
    is_redirect: bool = False
    cause: str | None = None
    """The error in words, or else the extractor's traceback, or else a ListNote."""
    target_has_cookies: bool = False
    """Whether a request to the redirect's target would carry cookies."""
    sitemaps: tuple[str, ...] = ()
    """The further sitemaps that a sitemap lists or redirects to."""
    latency: float | None = None
    exchange: Exchange | None = None
    capture: Capture | None = None
    """It replaces `exchange` before the result leaves its Fetcher."""
    extractor_called: bool = False
    follows: tuple[tuple[bytes, RequestOptions | None], ...] = ()
    """The links that the extractor asked for, each with its options unless that is plain."""
    assets: bytes = b""
    modules: tuple[tuple[bytes, RequestOptions], ...] = ()
    """Those of the assets that need their page's import map, each with options that hands it on."""
    anchors: bytes = b""
    """The target and text of every link, in msgpack. Only --check-links needs them."""
    fingerprint: bytes | None = None
    validators: tuple[str | None, str | None] = (None, None)
    """The ETag and Last-Modified headers."""
    age: float = 0.0
    """The seconds since the page was last modified, or 0 if it does not say."""
    sitemap_dates: tuple[tuple[str, float], ...] = ()
    """The URLs that a sitemap lists, each with the Unix time of its last change."""
    placeholder: Placeholder | None = None
    note: Any = None
    """What a stage of the Fetcher has to tell its feature's plugin in the Store."""
    secrets: Mapping[str, str] | None = None
    """What the placeholders in `follows` stand for. The Store passes them on and never writes them."""
    sets_cookies: bool = False
    nofollow: bool = False
    headers_hash: int | None = None
    """A hash of the headers that give the page's canonical URL and its language, if it has any."""
    extra_exchanges: tuple[Exchange, ...] = ()
    """Further exchanges to archive with the page. Each has an `identity`, and so is archived only once."""
    extra_captures: tuple[Capture, ...] = ()
    """They replace `extra_exchanges` before the result leaves its Fetcher."""
    list_links: tuple[tuple[Kind, bytes], ...] = ()
    """The packed links that --paginate follows, by the kind of their requests."""
    signals: str | None = None
    """The headers and meta tags that say what the page may be used for. `page_signals` reads the text."""

    @classmethod
    def of_known_failure(cls, request: Request, now: float) -> Self:
        assert request.known_failure
        status, error, cause = request.known_failure
        return cls(request, now, status, error, failed=True, cause=cause)

    @property
    def is_success(self) -> bool:
        return not self.failed and 200 <= (self.status or 0) < 300

    @property
    def is_failure(self) -> bool:
        """Whether it is for an errback: it has failed, or its status is an error or leads nowhere."""
        return self.failed or ((self.status or 0) >= 300 and self.status != 304 and not self.is_redirect)

    @property
    def options_of_target(self) -> RequestOptions:
        """Returns what the request to `location` inherits from this one."""
        is_same_origin = _core.origin_of(self.location or "") == _core.origin_of(self.request.url)
        status = 303 if self.request.submission else self.status
        return self.request.options.after_redirect(status, is_same_origin=is_same_origin)

    @property
    def nbytes(self) -> int:
        """Estimates the memory that the fields which can be large will take."""
        payload = len(self.exchange.payload) if self.exchange else 0
        sent = len(self.links) + len(self.assets) + len(self.anchors) + len(self.data or "")
        if self.extra_exchanges:
            payload += sum(len(each.payload) for each in self.extra_exchanges)
        if self.follows or self.request.body:
            bodies = [self.request.body, *(options.body for _, options in self.follows if options)]
            sent += sum(map(len, filter(None, bodies)))
        return payload + _COPIES_OF_A_MESSAGE * sent + _BYTES_OF_A_DATE * len(self.sitemap_dates)

    def as_submitted(self) -> Self:
        """Makes the answer to a submission the result of that submission."""
        if not (submission := self.request.submission):
            return self
        return self._replace(
            request=self.request.with_options(submission.options),
            sets_cookies=self.sets_cookies or submission.sets_cookies,
        )

    def with_links(self, links: bytes, are_all: bool) -> Self:
        """Sets the links. A page that had more than the limit is marked as failed."""
        if are_all:
            return self._replace(links=links)
        return self._replace(links=links, error=self.error or "too_many_links", failed=True)


_IN_EVERY_ROW = {"request", "exchange", "capture", *_core.ResultRows.field_names()}
_details_of = operator.attrgetter(*(name for name in Result._fields if name not in _IN_EVERY_ROW))
_NO_DETAILS = _details_of(Result(Request(b"", "", 0, None), 0.0))
_PLAIN_REQUESTS = [Request(b"", "", 0, None, kind=kind)[4:] for kind in (Kind.PAGE, Kind.LISTED)]
"""All but the key, the URL, the depth and the referrer of a request for a plain link."""


class Results(_core.ResultRows, Sequence[Result]):
    """A list of results as rows in the core. Reading one by index or by iteration makes a new Result.

    A row holds the fields of a record, the links and the capture, which is all that a plain link's page has.
    Any other result is *detailed*: its row also keeps the Result itself.
    """

    @classmethod
    def of(cls, results: Iterable[Result]) -> Self:
        rows = cls()
        for result in results:
            rows.append(result)
        return rows

    def append(self, result: Result) -> None:
        is_plain = _details_of(result) == _NO_DETAILS and result.request[4:] in _PLAIN_REQUESTS
        self.add_row(result, None if is_plain else result._replace(exchange=None, capture=None))

    def take(self, indices: Sequence[int]) -> Self:
        """Returns a new list of the results at these indices."""
        rows = type(self)()
        rows.extend(self, indices)
        return rows

    def detailed(self) -> dict[int, Result]:
        """Returns the detailed results by their indices."""
        return {index: self[index] for index in self.detailed_indices()}

    def __getitem__(self, index: int) -> Result:  # type: ignore[override]
        exchange, capture, details = self.attachments(index)
        if details:
            return details._replace(exchange=exchange, capture=capture)
        request, fields = self.fields(index)
        request["kind"] = Kind(request["kind"])
        fields["placeholder"] = fields["placeholder"] and Placeholder(fields["placeholder"])
        return Result(Request(**request), exchange=exchange, capture=capture, **fields)

    def __setitem__(self, index: int, result: Result) -> None:
        self.append(result)
        self.move_last_to(index)


OUTCOME_UNKNOWN = "outcome_unknown"
"""The error of a request that may be sent only once, may have been sent, and has had no answer."""


class Skip(NamedTuple):
    """A request that was queued, but that a rule refuses when its turn comes."""

    request: Request
    reason: SkipReason
    detail: str | None = None
    """The line of the site's that decided, quoted."""
    result: Result | None = None
    """The links of a page that was downloaded before it was refused."""


def refusal_as_failure(reason: str) -> tuple[None, str, str]:
    """The `known_failure` of a request that a rule has refused."""
    return None, str(reason), f"it was not requested ({reason})"


class Failure(StrEnum):
    """The way in which a request failed, which decides how it is retried. Jobs store these values."""

    TEMPORARY = auto()
    """The site answered with an error that may pass."""
    OVERLOAD = auto()
    """The site answered 429 or 503."""
    BROKEN_OFF = auto()
    """The request was sent, and its response did not come or did not end."""
    UNREACHABLE = auto()
    """A connection was refused, or could not be set up."""
    SILENT = auto()
    """Nothing came back from the attempt to connect."""
    LOCAL = auto()
    """Our machine, network, name server or proxy did not let a connection be made."""
    PERMANENT = auto()
    """No connection was made, for a reason that waiting will not cure."""
    NOT_QUICK = auto()
    """A new site did not answer within the short time of a first try. That counts as no attempt."""
    DOUBTED = auto()
    """The site answered, and a SiteGate must decide whether to believe it. That counts as no attempt."""

    @property
    def was_sent(self) -> bool:
        return self.was_answered or self is Failure.BROKEN_OFF

    @property
    def was_answered(self) -> bool:
        return self in (Failure.TEMPORARY, Failure.OVERLOAD, Failure.DOUBTED)


class Retry(NamedTuple):
    """A request that failed and gets no record yet."""

    lease: LeaseId
    request: Request
    cause: str
    failure: Failure = Failure.TEMPORARY
    error: str | None = None
    """The error name that a record would get. It is None if the failure was an HTTP status."""
    result: Result | None = None
    """The record to make if the site turns out to be up, or the doubt to be unfounded."""
    doubt: Any = None
    """What a Stage has found against the response, in a form that only its SiteGate knows."""


class SiteCheck(NamedTuple):
    """The answer to a request for robots.txt or another SiteFile, or to a probe: a body or a redirect."""

    lease: LeaseId
    body: bytes = b""
    location: str | None = None
    robots_of: str | None = None
    """The origin whose `file` the body is. It is None for a probe or a redirect."""
    sets_cookies: bool = False
    file: SiteFile = SiteFile.ROBOTS_TXT
    fetched_at: float = 0.0
    """A Unix time."""


class GateReport(Protocol):
    """What a feature's Stage has to tell its SiteGate about a response. Only those two know its fields."""

    @property
    def lease(self) -> LeaseId: ...


class LeaseEnd(NamedTuple):
    """A Fetcher has finished with a lease. Its requests that have no result go back to their queue."""

    lease: LeaseId
    pages_per_second: float | None = None
    wait: float = 0.0
    """The seconds until the domain may get another request."""
    wait_reason: WaitReason = WaitReason.NONE
    redirected: tuple[Request, ...] = ()
    """The requests that are given back in the middle of a redirect."""
    was_answered: bool = False
    """Whether any of its requests got a status."""
    never_sent: tuple[bytes, ...] = ()
    """The keys of the requests that may be sent only once, and are given back unsent."""
    held: int = 0
    """So many pages are still held by a Stage. If any are, the lease stays open until a second report."""


class NewCookies(NamedTuple):
    """The cookies that a response has set. The Store passes them on and never writes them."""

    domain: str
    cookies: tuple[Cookie, ...]


class NewSecrets(NamedTuple):
    """The secrets that the user's code has put into requests, by their placeholders."""

    values: Mapping[str, str]


Report = NewSecrets | Retry | SiteCheck | LeaseEnd | NewCookies | GateReport


@dataclass(slots=True)
class ResultBatch:
    """One message to the Store, which commits the results and then passes the reports to the Scheduler."""

    results: Results = field(default_factory=Results)
    skips: list[Skip] = field(default_factory=list)
    pauses: list[Pause] = field(default_factory=list)
    reports: list[Any] = field(default_factory=list)
    lone_exchanges: list[Exchange] = field(default_factory=list)
    """They are archived but have no record: redirects to the same key, and the answers for a SiteFile."""
    lone_captures: list[Capture] = field(default_factory=list)
    written: SegmentWrite | None = None
    nbytes: int = 0

    def __len__(self) -> int:
        return (
            len(self.results)
            + len(self.skips)
            + len(self.pauses)
            + len(self.reports)
            + len(self.lone_exchanges)
            + len(self.lone_captures)
        )

    def add(self, item: object) -> None:
        match item:
            case Result():
                self.results.append(item.as_submitted() if item.request.submission else item)
                self.nbytes += item.nbytes
            case Skip():
                self.skips.append(item)
            case Pause():
                self.pauses.append(item)
            case Exchange():
                # Each needs an identity, so that a message which arrives again is noticed.
                self.lone_exchanges.append(item.replace(identity=item.identity or item.id.encode()))
                self.nbytes += len(item.payload)
            case Retry(result=Result() as result):
                self.reports.append(item)
                self.nbytes += result.nbytes
            case _:
                self.reports.append(item)

    def extend(self, other: Self) -> None:
        self.results.extend(other.results)
        self.skips += other.skips
        self.pauses += other.pauses
        self.reports += other.reports
        self.lone_exchanges += other.lone_exchanges
        self.lone_captures += other.lone_captures
        self.nbytes += other.nbytes
