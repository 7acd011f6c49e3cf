"""The SiteGate that holds back a session's domains, for all Fetchers at once, while the session is in doubt.

No more pages are then leased, and the open leases are waited for, since a late response could overwrite new
cookies. What is requested next depends on whether the crawl can log in.
"""

import abc
from collections.abc import Sequence

from fastcrawl import _core
from fastcrawl._login.records import InSession, SessionPage
from fastcrawl._model.lease import Lease
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import GateReport, Result, Retry
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.gates import Check, GateContext, Screened, SiteGate
from fastcrawl._scheduler.leases import OpenLease
from fastcrawl._scheduler.site import Site

FALSE_ALARMS_ALLOWED = 10
PAGES_PER_FALSE_ALARM = 5
"""A link to log out is expected only while nearly all pages have one, since each doubt costs requests."""


def false_alarms_allowed(pages: int) -> int:
    """How many needless tests of the session a crawl of so many pages may make."""
    return FALSE_ALARMS_ALLOWED + pages // PAGES_PER_FALSE_ALARM


def step_request(url: str) -> Request:
    """A request whose response the login's Stage reads."""
    return Request(key=b"", url=url, depth=0, referrer=None, kind=Kind.GATE_STEP)


class SessionGate(SiteGate, abc.ABC):
    """A gate that is open while a session is live. It raises CrawlError if the session has ended for good."""

    def __init__(self, context: GateContext, domains: frozenset[str]) -> None:
        super().__init__(context)
        self._domains = domains
        self._confirmed: dict[bytes, Result] = {}
        """The records to make of doubtful pages that are not to be fetched again."""
        self._cleared_of_doubt: set[bytes] = set()
        """The pages that lack a link to log out in a live session. They are fetched again, and kept."""

    def is_open(self, domain: Domain, site: Site, now: float) -> bool:
        return domain.name not in self._domains or self._is_live

    def next_check(self, site: Site, now: float) -> Check | None:
        if any(lease.domain.name in self._domains for lease in self._leases):
            return None
        return self._next_step(site, now)

    def on_failure(self, lease: OpenLease, retry: Retry, now: float) -> None:
        is_own_site = _core.origin_of(retry.request.url) == lease.site.origin
        if is_own_site and not retry.failure.was_sent:
            # It may be an outage, which is waited out as it is for any page.
            self._failing_sites.add_strike(lease, retry, now)
        else:
            self._on_step_failure(retry, now)

    def on_page(self, report: GateReport) -> None:
        if isinstance(report, SessionPage):
            self._on_served_page(report)
            self._cleared_of_doubt.discard(report.key)
        elif isinstance(report, Retry):
            self._on_doubt(report)

    def screen(self, site: Site, requests: list[Request]) -> Sequence[Screened]:
        return [self._screened(request) for request in requests]

    def amend(self, site: Site, lease: Lease) -> Lease:
        if lease.domain not in self._domains:
            return lease
        return lease._replace(extras=(*lease.extras, self._extra(lease.domain)))

    def _screened(self, request: Request) -> Screened:
        if request.key in self._confirmed:
            return self._confirmed.pop(request.key)
        if request.key in self._cleared_of_doubt:
            # The Stage does not doubt a page that has failed before.
            return request._replace(uncounted_failures=max(1, request.uncounted_failures))
        return request

    @property
    @abc.abstractmethod
    def _is_live(self) -> bool: ...

    @abc.abstractmethod
    def _extra(self, domain: str) -> InSession: ...

    @abc.abstractmethod
    def _next_step(self, site: Site, now: float) -> Check | None: ...

    @abc.abstractmethod
    def _on_step_failure(self, retry: Retry, now: float) -> None: ...

    @abc.abstractmethod
    def _on_served_page(self, page: SessionPage) -> None: ...

    @abc.abstractmethod
    def _on_doubt(self, retry: Retry) -> None: ...
