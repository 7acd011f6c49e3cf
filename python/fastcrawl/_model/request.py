"""The Request: one URL to fetch, from the moment it is queued until its result is stored."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Self

from fastcrawl._model.request_options import RequestOptions

MAX_REDIRECTS = 20
RENEWAL_PRIORITY = 1001
"""The priority of the requests that a resumed job repeats to get its secrets again. No user's is as high."""
ANSWER_PRIORITY = 1002
"""The place in the queue of a request that is on its way from a submission to its answer."""
MAX_UNCOUNTED_FAILURES = 3
"""A page that makes its server crash looks like an outage each time, so only so many cost no attempt."""


class Kind(StrEnum):
    """Why a URL is requested. Jobs store these values, so they never change."""

    PAGE = ""
    """A seed or a link."""
    BARE_SEED = "bare"
    """A seed that was given without a scheme. If HTTPS fails, HTTP is tried."""
    LISTED = "listed"
    """A page that a sitemap lists. It has a seed's depth, but scope and filters apply to it."""
    FOLLOWED = "followed"
    """A page that the user's extractor asked for. --no-follow and trap detection do not apply to it."""
    NEXT_PAGE = "next"
    """The next page of a list, under --paginate."""
    ITEM = "item"
    """The page of an item in a list, under --paginate. It is not read as a list itself."""
    ASSET = "asset"
    """A file that a page needs to display, on any host."""
    SITEMAP = "sitemap"
    CHECK = "check"
    """The target of a link that is not followed, requested for --check-links."""
    ROBOTS = "robots"
    """A site's robots.txt."""
    TDMREP = "tdmrep"
    """A site's /.well-known/tdmrep.json, which only --purpose requests."""
    PROBE = "probe"
    """A page that a failing site once served, requested to learn whether the whole site is down."""
    PING = "ping"
    """A request to learn whether a site still answers. Any response will do."""
    CONNECTIVITY_CHECK = "connectivity"
    """A ping of a site that has answered, to learn whether our network is why another site does not."""
    GATE_STEP = "step"
    """A request by a feature's SiteGate, whose response that feature's Stage reads."""
    RESOURCE = "resource"
    """A sub-request: one that the page in `Request.referrer` needs at once. It is never queued."""

    def __init__(self, _: str) -> None:
        self.is_site_file = self._name_ in ("ROBOTS", "TDMREP")
        """Whether it asks for a file in which a site states its rules."""
        self.is_site_check = self.is_site_file or self._name_ in (
            "PROBE",
            "PING",
            "CONNECTIVITY_CHECK",
            "GATE_STEP",
        )
        """Whether the request is made on behalf of a whole site. Such a request is never queued."""
        self.has_record = not self.is_site_check and self._name_ not in ("SITEMAP", "CHECK", "RESOURCE")
        """Whether the result becomes a record. The kinds that do not have their own space of keys."""
        self.ignores_scope = self._name_ in ("ASSET", "CHECK")
        """Whether the URL may be on any host and need not match --include."""
        self.is_in_list = self._name_ in ("NEXT_PAGE", "ITEM")
        """Whether --paginate has picked the link."""


class Submission(NamedTuple):
    """A form, or a request such as a POST, that the site has answered with a redirect to a GET."""

    options: RequestOptions
    sets_cookies: bool


class Request(NamedTuple):
    """Copy one with `_replace`. Jobs store it as a list, so a new field goes last and has a default."""

    key: bytes
    """By this the crawl knows that it has seen a request before. It is the hash of the normalized URL and,
    unless the request is a GET, of the method and the body. A request that must be kept apart from another
    with that key has a variant of it."""
    url: str
    depth: int
    referrer: str | None
    hops: int = 0
    """The number of redirects that led here."""
    attempts: int = 0
    crashes: int = 0
    """The number of Fetchers that died while they held this request."""
    redirected_to: str | None = None
    """The URL to ask for instead, after `url` has redirected to the same key, or to a submission's answer."""
    kind: Kind = Kind.PAGE
    data: str | None = None
    """What the extractor passed to `page.follow` for this URL, in JSON."""
    validators: Sequence[str | None] | None = None
    """The ETag and Last-Modified of an earlier visit. It is None unless this is a revisit."""
    method: str = "GET"
    headers: Sequence[tuple[str, str]] = ()
    """Pairs of name and value, which are sent on top of the crawl's own headers."""
    body: bytes | None = None
    uncounted_failures: int = 0
    """The number of failures that cost no attempt. After one, the request always gets a new connection."""
    handler: str | None = None
    """The name of the user's function that gets the page, if that is not the job's extractor."""
    priority: int = 0
    """A domain's requests with a higher number go first."""
    retry: bool = True
    """If this is False, the request is sent at most once."""
    had_record: bool = False
    """Whether the job has deleted a record of this request in order to fetch it again."""
    alias_of: bytes | None = None
    """The key of a link that has come before in another spelling. Such a request is never sent: it is queued
    only to reach the Store, under its `alias_key`."""
    submission: Submission | None = None
    """What was sent to `url`, if this request has gone on as a GET of `redirected_to`."""
    is_form: bool = False
    """Whether it sends a form, with any method."""
    errback: str | None = None
    """The name of the user's function that is called if the request fails for good."""
    repeat_id: str | None = None
    """It is a part of the key, and so sets the request apart from every other for the same URL."""
    known_failure: Sequence[Any] | None = None
    """The status, the error and the cause of a request that has already failed. Such a request is never
    sent: it is queued only to reach a Fetcher, which calls its errback."""

    @property
    def options(self) -> RequestOptions:
        return RequestOptions(
            self.data,
            self.method,
            self.headers,
            self.body,
            self.handler,
            self.priority,
            self.retry,
            self.is_form,
            self.errback,
            self.repeat_id,
        )

    def with_options(self, options: RequestOptions) -> Self:
        return self._replace(**options._asdict())

    def restarted(self) -> Self:
        """The request from its beginning, even if it has gone on to a submission's answer."""
        if not self.submission:
            return self
        return self.with_options(self.submission.options)._replace(redirected_to=None, submission=None)

    @property
    def is_submission(self) -> bool:
        """Whether it sends something to the site, and is not yet on its way to the answer."""
        return (self.is_form or self.method != "GET") and not self.submission

    @property
    def queue_priority(self) -> int:
        return ANSWER_PRIORITY if self.submission else self.priority

    @property
    def current_url(self) -> str:
        return self.redirected_to or self.url

    @property
    def is_seed(self) -> bool:
        """Whether this is a seed, or a URL that a seed redirects to."""
        return self.depth == 0 and self.kind in (Kind.PAGE, Kind.BARE_SEED)

    @property
    def adds_record(self) -> bool:
        """Whether its result counts towards the page limits, which a revisit does not."""
        return self.validators is None and self.kind.has_record

    @property
    def is_repeatable(self) -> bool:
        """Whether its URL may be asked for again, to learn something about the site."""
        return self.method == "GET" and self.retry and not self.submission

    @property
    def has_its_one_attempt(self) -> bool:
        """For a request that comes back unsent: whether it may be sent only once, and still has that once."""
        return not self.retry and not self.redirected_to

    def to_stored(self) -> tuple[Any, ...]:
        """The fields as a job stores them. Those at the end that have their defaults are left out."""
        # Most requests are plain, and one comparison then does for all their last fields.
        length = _USUAL_FIELDS if self[_USUAL_FIELDS:] == _UNUSUAL_DEFAULTS else len(self)
        while length > _REQUIRED_FIELDS and self[length - 1] == _DEFAULTS[length - 1]:
            length -= 1
        return self[:length]

    @classmethod
    def from_stored(cls, fields: Sequence[Any]) -> Self:
        request = cls(*fields)
        if request.submission:
            options, sets_cookies = request.submission
            request = request._replace(submission=Submission(RequestOptions(*options), sets_cookies))
        return request if isinstance(request.kind, Kind) else request._replace(kind=Kind(request.kind))


_DEFAULTS = tuple(map(Request._field_defaults.get, Request._fields))
_USUAL_FIELDS = Request._fields.index("attempts")
_UNUSUAL_DEFAULTS = _DEFAULTS[_USUAL_FIELDS:]
_REQUIRED_FIELDS = len(Request._fields) - len(Request._field_defaults)
