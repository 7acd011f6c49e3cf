"""The Lease, by which the Scheduler hands requests to a Fetcher, and the messages about Fetchers."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

from fastcrawl._model.cookies import Cookie
from fastcrawl._model.request import Request

LEASE_LIFETIME = 10.0
"""No request starts later than this many seconds after its lease was issued."""
MAX_WAIT_IN_FETCHER = 3.0
"""A domain that must wait more seconds than this gives its leases back and waits in the Scheduler."""
LEAD_TIME = MAX_WAIT_IN_FETCHER / 2
"""A domain is leased this long before its wait ends, so that the lease is at the Fetcher in time."""
UPLOAD_DELAY = 3.0
"""A Fetcher that has work collects its results for this long before it uploads them to a bucket."""

LeaseId = tuple[int, int]
"""The epoch, which rises each time the ring starts, and a serial number."""
SUBREQUEST_LEASE: LeaseId = (0, -1)

_Extra = TypeVar("_Extra")


class DomainLimits(NamedTuple):
    """How hard one Fetcher may work a domain."""

    rate: float
    burst: int
    delay: float
    """The least number of seconds from one response to the next request."""
    connections: int
    """The domain's connections across all Fetchers."""
    share: int
    """The connections that this Fetcher may use. It has all of them if there is a rate or a delay."""
    autothrottle: bool = False


class Reachability(IntEnum):
    """What is known of whether a domain answers. A Fetcher serves the lower numbers first."""

    ANSWERED = 0
    NEW = 1
    SILENT = 2
    """It has never answered, and a request to it has timed out."""


class ArchivedPage(NamedTuple):
    """A response from the job's archive."""

    url: str
    head: bytes
    payload: bytes
    size: int
    """The length of the payload once it is decompressed."""
    is_dom: bool
    """Whether the payload is what a browser has made of the page."""


def with_their_one_attempt(requests: Iterable[Request]) -> tuple[bytes, ...]:
    """The keys that a LeaseEnd must name if these requests are given back unsent."""
    return tuple(request.key for request in requests if request.has_its_one_attempt)


class Lease(NamedTuple):
    """Requests of one origin for one Fetcher. The Scheduler sends it to the domain's RateLimiter."""

    id: LeaseId
    domain: str
    fetcher: str
    good_until: float
    """No request starts after this time, which is on the Fetcher's clock."""
    limits: DomainLimits
    requests: tuple[Request, ...]
    robots_txt: bytes = b""
    cookies: tuple[Cookie, ...] = ()
    """The cookies that the domain has set so far."""
    reachability: Reachability = Reachability.ANSWERED
    isolates_extractor: bool = False
    """Whether the user's function must run in a process of its own, because it may have hung a Fetcher."""
    is_for_local_seed: bool = False
    """Whether its origin is that of a local seed which the Fetcher's guard may not know yet."""
    archived: ArchivedPage | None = None
    """If this is set, it answers the lease's one request, and nothing is sent."""
    secrets: Mapping[str, str] | None = None
    """What the placeholders in its requests stand for. It is None until the user's code has sent a secret."""
    notes: Mapping[str, Sequence[Any]] | None = None
    """What a feature has learnt about the site, by name. The Scheduler keeps these without reading them."""
    extras: tuple[object, ...] = ()
    """What the gates have to tell their stages. Each has a type of its own."""
    steering_serial: int = 0
    """That of the Steering under which it was issued. A Fetcher that has a later one gives it back."""

    @property
    def is_for_subrequest(self) -> bool:
        """Whether it answers a `SubrequestWanted`. The Scheduler keeps no account of such a lease."""
        return self.id == SUBREQUEST_LEASE

    def is_void(self, now: float, steering_serial: int) -> bool:
        """Whether it has expired on its Fetcher's clock, or is from before that Fetcher's latest Steering."""
        return now >= self.good_until or self.steering_serial < steering_serial

    def extra(self, of_type: type[_Extra]) -> _Extra | None:
        """Finds the extra of a type, if the lease has one."""
        return next((each for each in self.extras if isinstance(each, of_type)), None)


class SubrequestWanted(NamedTuple):
    """A Fetcher asks for a lease of one request that a page needs, under the limits of its own domain."""

    fetcher: str
    clock: float
    request: Request
    crawl_delay: float


class SubrequestDelayed(NamedTuple):
    """A sub-request has not been sent, and should be asked for again after so many seconds."""

    key: bytes
    wait: float


class ErrbackLease(NamedTuple):
    """A lease of requests with a `known_failure`. Nothing is sent, so it goes straight to its Fetcher."""

    lease: Lease


class SendOnce(NamedTuple):
    """The lease of one request that may be sent only once. The Store notes it, and then passes it on."""

    lease: Lease
    rate_limiter: str
    unsent_in: LeaseId | None = None
    """A `PlainLease` of the request that has ended without sending it."""


class PlainLease(NamedTuple):
    """Tells the Store that a request which may be sent only once was already leased as a plain link."""

    key: bytes
    lease: LeaseId


class Pause(NamedTuple):
    """A domain has asked us to slow down, and gets no request from any Fetcher for this long."""

    domain: str
    seconds: float


class Heartbeat(NamedTuple):
    """Tells the Scheduler that a Fetcher is alive, and how busy it is."""

    number: int
    """The Fetcher's place in the pool. A replacement keeps the number and gets a new name."""
    fetcher: str
    clock: float
    """A time that the Fetcher's clock has reached."""
    utilization: float = 0.0
    """The share of its workers' time that went to requests since the last heartbeat."""
    workers: int = 1
    problem: str | None = None
    """A message for the user, if something keeps the Fetcher from working."""
    is_cpu_bound: bool = False
    overdue_leases: tuple[LeaseId, ...] = ()
    """The leases that are past their time, and that a download or an extraction still keeps open."""
    notice: str | None = None
    """A message that the user should see once."""


class FetcherLost(NamedTuple):
    """Tells the Scheduler, and through it the RateLimiters, that a Fetcher gets no more work."""

    fetcher: str
    is_dead: bool = True
    """False if it is only out of reach, in which case it may still have requests in flight."""
    had_hung: bool = False
    """Whether it stopped answering before it was ended."""
