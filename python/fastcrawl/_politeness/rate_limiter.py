"""The RateLimiter: lends each domain's token bucket and connections to one Fetcher at a time.

Permits of the form "n requests, this far apart" would not keep the rate, because requests that are late
would bunch with those that are on time. A domain that has no rate lends its connections to several Fetchers.
"""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from fastcrawl._model import Outgoing
from fastcrawl._model.lease import LEASE_LIFETIME, DomainLimits, FetcherLost, Lease, Pause
from fastcrawl._politeness.address_limiter import AddressClaim, AddressLimiter
from fastcrawl._politeness.token_bucket import TokenBucket

CLOSE_GRACE = 1.0
"""A server gets this long to notice that a dead Fetcher's connections have closed."""


class Permit(NamedTuple):
    """A lease on its way to a Fetcher, with the loan of the domain's bucket."""

    lease: Lease
    rate_limiter: str
    loan: int
    serial: int
    """The leases of one loan are numbered from 1."""
    bucket: TokenBucket
    """The bucket as it was when the loan began, with its times counted from that moment."""


class LoanReturn(NamedTuple):
    """A Fetcher gives a bucket back. The loan goes on if a permit after `serial` is already on its way."""

    domain: str
    fetcher: str
    loan: int
    serial: int
    bucket: TokenBucket


class LoanRenewal(NamedTuple):
    """A Fetcher still has a download in flight after its leases have run out, and so keeps its loan."""

    domain: str
    fetcher: str
    loan: int


class RateChanged(NamedTuple):
    """The Scheduler's later leases have another rate."""


@dataclass(slots=True)
class _Loan:
    id: int
    connections: int
    bucket: TokenBucket
    serial: int = 0
    expires_at: float = 0.0


@dataclass(slots=True)
class _DomainState:
    """A domain's bucket and loans. Invariant: the loans together hold no more than its connections."""

    bucket: TokenBucket
    limits: DomainLimits
    loans: dict[str, _Loan] = field(default_factory=dict)
    """The loans by the name of the Fetcher."""
    waiting: deque[Lease] = field(default_factory=deque)

    def end_loan(self, fetcher: str, bucket: TokenBucket) -> None:
        del self.loans[fetcher]
        bucket.pause_until(self.bucket.paused_until)
        self.bucket = bucket


class RateLimiter:
    """The lender of its domains' buckets. It takes messages and the time, and gives messages."""

    def __init__(self, name: str, timeout: float, quiet_since: float) -> None:
        """`quiet_since` is the last moment at which an earlier run can have sent a request."""
        self._name = name
        self._loan_lifetime = LEASE_LIFETIME + timeout + CLOSE_GRACE
        self._quiet_since = quiet_since
        self._domains: dict[str, _DomainState] = {}
        self._lost_fetchers: set[str] = set()
        self._loans_made = 0
        self._addresses = AddressLimiter(self._loan_lifetime)

    def receive(self, messages: list[object], now: float) -> Outgoing:
        return [each for message in messages for each in self._handle(message, now)]

    def tick(self, now: float) -> Outgoing:
        """Ends the loans that have expired, and forgets the domains that have been idle long enough."""
        permits: Outgoing = []
        for name, domain in list(self._domains.items()):
            for fetcher, loan in list(domain.loans.items()):
                if now >= loan.expires_at:
                    domain.end_loan(fetcher, TokenBucket.empty_since(now))
            permits += self._grant(domain, now)
            if not domain.loans and now >= domain.bucket.forgettable_at(domain.limits):
                del self._domains[name]
        return permits + self._addresses.tick(now)

    def is_lent(self, name: str) -> bool:
        """Whether a Fetcher has the domain's bucket, or a lease waits for it."""
        domain = self._domains.get(name)
        return bool(domain and (domain.loans or domain.waiting))

    def bucket_of(self, name: str) -> TokenBucket | None:
        """The bucket of a domain that is not lent. It is None if the domain has been forgotten."""
        domain = self._domains.get(name)
        return domain.bucket if domain else None

    def set_bucket(self, name: str, bucket: TokenBucket, limits: DomainLimits) -> None:
        """Takes over a domain's bucket from a RateLimiter of another job."""
        domain = self._domains.setdefault(name, _DomainState(bucket, limits))
        bucket.pause_until(domain.bucket.paused_until)
        domain.bucket = bucket

    def _handle(self, message: object, now: float) -> Outgoing:
        match message:
            case Lease():
                if (domain := self._domains.get(message.domain)) is None:
                    domain = _DomainState(TokenBucket.empty_since(self._quiet_since), message.limits)
                    self._domains[message.domain] = domain
                domain.waiting.append(message)
                return self._grant(domain, now)
            case LoanReturn() if domain := self._domains.get(message.domain):
                loan = domain.loans.get(message.fetcher)
                if loan and (loan.id, loan.serial) == (message.loan, message.serial):
                    domain.end_loan(message.fetcher, message.bucket.shifted(now))
                return self._grant(domain, now)
            case LoanRenewal() if domain := self._domains.get(message.domain):
                loan = domain.loans.get(message.fetcher)
                if loan and loan.id == message.loan and message.fetcher not in self._lost_fetchers:
                    loan.expires_at = now + self._loan_lifetime
            case Pause() if domain := self._domains.get(message.domain):
                domain.bucket.pause_until(now + message.seconds)
                return [(fetcher, message) for fetcher in domain.loans]
            case RateChanged():
                # A bucket that was forgotten because it was full must not return as a burst either.
                self._quiet_since = now
                for domain in self._domains.values():
                    domain.bucket.drop_saved_tokens(now)
            case AddressClaim() if message.fetcher not in self._lost_fetchers:
                return self._addresses.on_claim(message, now)
            case FetcherLost():
                self._lost_fetchers.add(message.fetcher)
                self._addresses.on_fetcher_lost(
                    message.fetcher, now + CLOSE_GRACE if message.is_dead else math.inf
                )
                for domain in self._domains.values():
                    if message.is_dead and (loan := domain.loans.get(message.fetcher)):
                        loan.expires_at = min(loan.expires_at, now + CLOSE_GRACE)
        return []

    def _grant(self, domain: _DomainState, now: float) -> Outgoing:
        """Grants leases strictly in order, so that one which must wait keeps older loans from renewing."""
        permits: Outgoing = []
        while domain.waiting:
            lease = domain.waiting[0]
            if lease.fetcher not in self._lost_fetchers:
                if (loan := self._loan_for(domain, lease, now)) is None:
                    break
                loan.serial += 1
                loan.expires_at = now + self._loan_lifetime
                domain.limits = lease.limits
                permits.append((lease.fetcher, Permit(lease, self._name, loan.id, loan.serial, loan.bucket)))
            domain.waiting.popleft()
        return permits

    def _loan_for(self, domain: _DomainState, lease: Lease, now: float) -> _Loan | None:
        """The Fetcher's present loan or a new one. It is None while the connections are lent elsewhere."""
        wanted = lease.limits.share
        if loan := domain.loans.get(lease.fetcher):
            fits = loan.connections == wanted or (lease.is_for_subrequest and loan.connections > wanted)
            return loan if fits else None
        if wanted + sum(loan.connections for loan in domain.loans.values()) > lease.limits.connections:
            return None
        self._loans_made += 1
        loan = domain.loans[lease.fetcher] = _Loan(self._loans_made, wanted, domain.bucket.shifted(-now))
        return loan
