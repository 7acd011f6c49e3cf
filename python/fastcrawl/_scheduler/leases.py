"""The Scheduler's account of the leases that are open, and the page limits that they count towards."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fastcrawl._model import STORE
from fastcrawl._model.lease import LEASE_LIFETIME, LeaseId
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import RENEWAL_PRIORITY, Kind, Request
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.site import Site
from fastcrawl._settings import Settings

if TYPE_CHECKING:
    from fastcrawl._scheduler.gates import Check

NO_FETCHER = -1
ISOLATE_AFTER_CRASHES = 2
"""A request that was in this many Fetchers when they died gets a Fetcher to itself."""
MIN_LEASE_AGE = LEASE_LIFETIME
"""No lease expires sooner."""


@dataclass(slots=True, eq=False)
class OpenLease:
    """A lease that has been issued and has not ended."""

    id: LeaseId
    domain: Domain
    site: Site
    fetcher: int
    holder: str
    """The name of the Fetcher, or the Store's for requests that were refused and are being recorded."""
    issued_at: float
    expires_at: float
    requests: dict[bytes, Request]
    """The requests that have no result yet, by key."""
    check: "Check | None"
    """What a gate has asked for, if the lease is for that. It then has no `requests`."""
    is_renewal: bool
    is_held: bool = False
    """Whether its downloads have ended, and a Stage holds the pages that are left."""


class Leases:
    """The open leases. Invariant: a key is in at most one, and only that one can put it back in its queue."""

    def __init__(self, epoch: int) -> None:
        self.epoch = epoch
        self._serials = itertools.count(1)
        self._by_id: dict[LeaseId, OpenLease] = {}
        self._by_key: dict[bytes, OpenLease] = {}
        self.load: Counter[str] = Counter()
        """The number of requests that each holder has."""
        self.checks: Counter[Kind] = Counter()
        """The number of checks of each kind that are under way."""
        self.isolating: dict[str, LeaseId] = {}
        """The Fetchers that have a request to themselves, each with its lease."""

    def __len__(self) -> int:
        return len(self._by_id)

    def __iter__(self) -> Iterator[OpenLease]:
        return iter(list(self._by_id.values()))

    @property
    def request_count(self) -> int:
        return len(self._by_key)

    def expired(self, now: float) -> list[OpenLease]:
        """The leases that have expired. They are in the order of issue, so only the oldest are looked at."""
        old = itertools.takewhile(lambda lease: now >= lease.issued_at + MIN_LEASE_AGE, self._by_id.values())
        return [lease for lease in old if now >= lease.expires_at]

    def get(self, lease: LeaseId) -> OpenLease | None:
        return self._by_id.get(lease)

    def with_key(self, key: bytes) -> OpenLease | None:
        return self._by_key.get(key)

    def open(
        self,
        domain: Domain,
        site: Site,
        requests: Sequence[Request],
        *,
        fetcher: int,
        holder: str,
        issued_at: float,
        expires_at: float,
        check: "Check | None" = None,
    ) -> LeaseId:
        first = requests[0]
        by_key = {} if check else {request.key: request for request in requests}
        lease_id = self.epoch, next(self._serials)
        is_renewal = fetcher != NO_FETCHER and first.priority == RENEWAL_PRIORITY
        lease = OpenLease(
            lease_id, domain, site, fetcher, holder, issued_at, expires_at, by_key, check, is_renewal
        )
        self._by_id[lease_id] = lease
        self._by_key.update(dict.fromkeys(by_key, lease))
        self._count(lease, 1)
        if fetcher != NO_FETCHER and first.crashes >= ISOLATE_AFTER_CRASHES:
            self.isolating[holder] = lease_id
        return lease_id

    def remove_requests(self, keys: Iterable[bytes]) -> dict[bytes, tuple[Site, Request]]:
        """Takes requests out of whichever leases have them. Gives those that were leased, by key."""
        removed = {}
        for key in keys:
            if lease := self._by_key.pop(key, None):
                self.load[lease.holder] -= 1
                lease.domain.leased_requests[lease.fetcher] -= 1
                removed[key] = lease.site, lease.requests.pop(key)
        return removed

    def mark_held(self, lease: OpenLease) -> None:
        if not lease.is_held:
            lease.is_held = True
            lease.domain.held_leases[lease.fetcher] += 1

    def close(self, lease: OpenLease) -> None:
        del self._by_id[lease.id]
        for key in lease.requests:
            del self._by_key[key]
        self._count(lease, -1)
        if lease.is_held:
            lease.domain.held_leases[lease.fetcher] -= 1
        if self.isolating.get(lease.holder) == lease.id:
            del self.isolating[lease.holder]

    def _count(self, lease: OpenLease, sign: int) -> None:
        self.load[lease.holder] += sign * (1 if lease.check else len(lease.requests))
        lease.domain.leased_requests[lease.fetcher] += sign * len(lease.requests)
        lease.domain.open_leases[lease.fetcher] += sign
        lease.site.open_leases += sign
        if lease.check:
            lease.site.is_being_checked = sign > 0
            self.checks[lease.check.request.kind] += sign
        if lease.is_renewal:
            lease.domain.is_renewing = sign > 0


class PageLimits:
    """--max-pages and --max-pages-per-domain. A leased request counts as a page, so no more are fetched.

    In a recrawl the limits must not hold up revisits, so new pages beyond them are skipped instead.
    """

    def __init__(self, settings: Settings, leases: Leases, recrawling: bool, records: int) -> None:
        self._in_job = settings.max_pages or math.inf
        self._in_domain = settings.max_pages_per_domain or math.inf
        self._leases = leases
        self._recrawling = recrawling
        self.records = records
        """The number of records in the job, as of the last batch that was applied."""

    def left(self, domain: Domain | None = None) -> float:
        """How many more requests may be leased, in the job or in one domain."""
        if self._recrawling:
            return math.inf
        left = self._in_job - self.records - self._leases.request_count
        if domain and self._in_domain < math.inf:
            return min(left, self._in_domain - domain.records - domain.leased_requests.total())
        return left

    def is_job_full(self) -> bool:
        return not self._recrawling and self.records >= self._in_job

    def is_domain_full(self, domain: Domain) -> bool:
        return not self._recrawling and domain.records >= self._in_domain

    def room_in_recrawl(self, domain: Domain) -> tuple[float, SkipReason]:
        """How many more records a recrawl may add to a domain, and the limit that says so."""
        if not self._recrawling or min(self._in_job, self._in_domain) == math.inf:
            return math.inf, SkipReason.MAX_PAGES
        leased = [
            lease.domain
            for lease in self._leases
            for request in lease.requests.values()
            if lease.holder != STORE and request.adds_record
        ]
        in_job = self._in_job - self.records - len(leased)
        in_domain = self._in_domain - domain.records - leased.count(domain)
        return min((in_job, SkipReason.MAX_PAGES), (in_domain, SkipReason.MAX_PAGES_PER_DOMAIN))
