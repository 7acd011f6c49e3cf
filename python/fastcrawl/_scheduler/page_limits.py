"""--max-pages and --max-pages-per-domain. A leased request counts as a page, so no more are fetched."""

import math

from fastcrawl._model import STORE
from fastcrawl._model.reasons import SkipReason
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.leases import Leases
from fastcrawl._settings import Settings


class PageLimits:
    """In a recrawl the limits must not hold up revisits, so new pages beyond them are skipped instead."""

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
