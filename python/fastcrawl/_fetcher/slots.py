"""A Fetcher's state for each domain and lease, and the two kinds of job that its workers do."""

import math
from collections import deque
from dataclasses import dataclass, field

from fastcrawl._model.lease import Lease, LeaseId, with_their_one_attempt
from fastcrawl._model.reasons import WaitReason
from fastcrawl._model.request import Request
from fastcrawl._model.result import LeaseEnd
from fastcrawl._politeness.token_bucket import TokenBucket


@dataclass(slots=True, eq=False)
class ActiveLease:
    """A lease that the Fetcher is working through."""

    lease: Lease
    unsent: deque[Request]
    began_at: float
    address: str | None = None
    """The server's IP address. It is None until DNS has answered, and empty if the name has none."""
    in_flight: int = 0
    in_stages: int = 0
    """The number of its pages that a stage is busy with, not counting the held ones."""
    held: int = 0
    """The number of its pages that a stage may hold for long."""
    has_reported_held: bool = False
    finished: int = 0
    was_answered: bool = False
    redirected: tuple[Request, ...] = ()
    """The requests that are being given back in the middle of a redirect."""
    never_sent: tuple[bytes, ...] = ()
    """As in `LeaseEnd`."""

    def give_back_unsent(self) -> None:
        self.redirected += tuple(request for request in self.unsent if request.redirected_to)
        self.never_sent += with_their_one_attempt(self.unsent)
        self.unsent.clear()

    def end(self, pages_per_second: float | None, wait: float, wait_reason: WaitReason) -> LeaseEnd:
        return LeaseEnd(
            lease=self.lease.id,
            pages_per_second=pages_per_second,
            wait=wait,
            wait_reason=wait_reason,
            redirected=self.redirected,
            was_answered=self.was_answered,
            never_sent=self.never_sent,
            held=self.held,
        )


class SendOnceLeases:
    """The leases that may be sent only once. One that comes twice is given two permits, so each is kept."""

    def __init__(self) -> None:
        self._good_until: dict[LeaseId, float] = {}

    def is_first_arrival(self, lease: Lease, now: float) -> bool:
        """Notes a lease, and gives whether it is new. An expired one may have come before."""
        if lease.id in self._good_until or now >= lease.good_until:
            return False
        self._good_until[lease.id] = lease.good_until
        return True

    def forget_expired(self, now: float) -> None:
        self._good_until = {lease: moment for lease, moment in self._good_until.items() if now <= moment}


@dataclass(slots=True, eq=False)
class DomainSlot:
    """One loan of a domain's token bucket, and the leases that came with it.

    It is kept until those leases expire, so that a permit which arrives twice is recognized.
    """

    domain: str
    rate_limiter: str
    loan: int
    bucket: TokenBucket
    serial: int = 0
    good_until: float = 0.0
    leases: deque[ActiveLease] = field(default_factory=deque)
    """The leases that still have requests to send."""
    in_flight: int = 0
    due_at: float | None = None
    is_resolving: bool = False
    last_lease_ended_at: float = -math.inf
    wait_reason: WaitReason = WaitReason.NONE


@dataclass(slots=True, eq=False)
class Download:
    """A job: to send a request and put its response through the pipeline."""

    slot: DomainSlot
    active: ActiveLease
    request: Request
    is_quick_try: bool
    """Whether the request is the first to its domain, and gets short timeouts because workers are scarce."""
    groups: tuple[str, ...] = ()
    """The groups of `ConcurrencyLimits` in which it counts."""


@dataclass(slots=True, eq=False)
class DnsLookup:
    """A job that precedes a lease's first download: to find the server's address."""

    slot: DomainSlot
    active: ActiveLease
    url: str
    groups: tuple[str, ...] = ()
