"""From the Scheduler by way of a RateLimiter to a Fetcher, and what comes back that way."""

from typing import NamedTuple

from fastcrawl._inputs.cookies import Cookie
from fastcrawl._model.request import Task
from fastcrawl._politeness.token_bucket import Pace, Terms

LEASE_LIFE = 10.0
"""No request of a lease starts later than this after the lease was issued."""

LeaseId = tuple[int, int]
"""The epoch, which rises at each start of the ring, and a number."""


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
