"""The page limits. Pages are reserved as their tasks are leased, so the limits are exact."""

import math

from fastcrawl._model import CHECK, SITEMAP, STORE, Task
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.leases import Leases
from fastcrawl._settings import Settings


def is_new_record(task: Task) -> bool:
    return task.validators is None and task.kind not in (SITEMAP, CHECK)


class Quota:
    """In a recrawl a limit must not hold up the revisits, so what is new and beyond it is skipped."""

    def __init__(self, settings: Settings, leases: Leases, recrawling: bool) -> None:
        self._in_job = settings.max_pages or math.inf
        self._in_domain = settings.max_pages_per_domain or math.inf
        self._leases = leases
        self._recrawling = recrawling
        self.records = 0

    def left(self, domain: Domain | None = None) -> float:
        """How many more tasks may be leased."""
        if self._recrawling:
            return math.inf
        left = self._in_job - self.records - self._leases.tasks
        if domain and self._in_domain < math.inf:
            return min(left, self._in_domain - domain.pages - domain.leased.total())
        return left

    def is_full(self, domain: Domain) -> bool:
        return not self._recrawling and domain.pages >= self._in_domain

    def room_for_new(self, domain: Domain) -> tuple[float, str]:
        """How many more records a recrawl may add to a domain, and the option that says so."""
        if not self._recrawling or min(self._in_job, self._in_domain) == math.inf:
            return math.inf, ""
        fetching = (held for held in self._leases if held.holder != STORE)
        leased = [held.domain for held in fetching for task in held.tasks.values() if is_new_record(task)]
        in_job = self._in_job - self.records - len(leased)
        in_domain = self._in_domain - domain.pages - leased.count(domain)
        return min((in_job, "max_pages"), (in_domain, "max_pages_per_domain"))
