"""What the Scheduler keeps for requests that the user's code makes: turns, single attempts and secrets."""

import itertools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from fastcrawl._model import STORE, Outgoing
from fastcrawl._model.lease import LeaseId, PlainLease
from fastcrawl._model.request import Request
from fastcrawl._model.result import OUTCOME_UNKNOWN, GateReport, LeaseEnd, Result, Retry
from fastcrawl._secrets.redactor import name_in
from fastcrawl._secrets.request_secrets import placeholders_in

if TYPE_CHECKING:
    from fastcrawl._scheduler.leases import Leases, OpenLease

MAX_SECRETS = 200_000
"""Beyond this many the oldest half is forgotten. Only a crawl with a token for each request has so many."""


class Submissions:
    """Keeps one site's submissions in turn. A submission is a form, or any request that is not a GET.

    A site may keep the answer to a submission in the session, and redirect to one URL for all of them. So the
    next is sent only once the answer to the last has been fetched.
    """

    __slots__ = ("_has_redirected", "_interrupted", "latest")

    def __init__(self) -> None:
        self.latest: bytes | None = None
        """The key of the last one that the others must wait for."""
        self._interrupted: set[bytes] = set()
        """The keys of those that have come back in this run between their redirect and its target."""
        self._has_redirected: bool | None = None
        """Whether the site has redirected an API call or a GET form. It is None before the first."""

    @property
    def is_any_interrupted(self) -> bool:
        return bool(self._interrupted)

    def needs_turn(self, request: Request) -> bool:
        """Whether a submission must wait for the last. A posted form must, as it may redirect at times."""
        return _is_posted_form(request) or self._has_redirected is not False

    def on_answer(self, request: Request, was_redirected: bool) -> None:
        if not _is_posted_form(request):
            self._has_redirected = was_redirected or bool(self._has_redirected)

    def on_return(self, request: Request) -> None:
        """Notes a request that goes back to the queue."""
        if request.submission:
            self._interrupted.add(request.key)

    def resumed(self, request: Request) -> Request:
        """Resumes a request on its way to an answer. One from an earlier run begins again, if it may."""
        assert request.submission
        if request.key not in self._interrupted and request.submission.options.retry:
            return request.restarted()
        self._interrupted.discard(request.key)
        self.latest = request.key
        return request


def _is_posted_form(request: Request) -> bool:
    return request.is_form and request.method != "GET"


class LinkedFirst:
    """The GETs with `retry=False` that a plain link has queued first, and that have no result yet.

    A queue cannot be searched, so such a request is changed when its turn comes. If it is already leased, the
    Store is told, and notes that it may have been sent.
    """

    def __init__(self, leases: "Leases", state: list[Any]) -> None:
        self._leases = leases
        self.unsent_in: dict[bytes, LeaseId | None] = dict(state)
        """The keys, each with the plain lease that has given the request back unsent, if one has."""
        self._notes: Outgoing = []

    def state(self) -> list[Any]:
        return list(self.unsent_in.items())

    def add(self, key: bytes) -> None:
        self.unsent_in.setdefault(key, None)
        lease = self._leases.with_key(key)
        if lease and lease.holder != STORE and lease.requests[key].retry:
            self._notes.append((STORE, PlainLease(key, lease.id)))

    def discard(self, keys: Iterable[bytes]) -> None:
        for key in self.unsent_in.keys() & keys:
            del self.unsent_in[key]

    def sent_once(self, request: Request, now: float) -> Request | Result:
        """The request as the user's code wants it, or its result if the link has used its one attempt."""
        if not request.retry or request.key not in self.unsent_in:
            return request
        if request.attempts or request.uncounted_failures or request.crashes:
            cause = "it failed as a plain link, and retry=False forbids sending it again"
            return Result(request, now, error=OUTCOME_UNKNOWN, failed=True, cause=cause)
        return request._replace(retry=False)

    def take_notes(self) -> Outgoing:
        notes, self._notes = self._notes, []
        return notes

    def on_report(self, lease: "OpenLease", report: GateReport) -> None:
        """Notes which requests a lease has given back unsent."""
        if not self.unsent_in or not isinstance(report, Retry | LeaseEnd):
            return
        if isinstance(report, Retry):
            unsent = set() if report.failure.was_sent else {report.request.key}
        elif report.held:
            unsent = set()
        else:
            unsent = lease.requests.keys() - {request.key for request in report.redirected}
        for key in unsent:
            if key in self.unsent_in and key in lease.requests and lease.requests[key].retry:
                self.unsent_in[key] = lease.id


class RequestSecrets:
    """The secrets that the user's code has put into requests. They are held only in memory."""

    def __init__(self, of_seeds: Mapping[str, str] | None) -> None:
        self._values = None if of_seeds is None else dict(of_seeds)

    def add(self, values: Mapping[str, str]) -> None:
        known = self._values = self._values or {}
        for placeholder, value in values.items():
            # One that is used again moves to the end.
            known.pop(placeholder, None)
            known[placeholder] = value
        if len(known) > MAX_SECRETS:
            self._values = dict(itertools.islice(known.items(), MAX_SECRETS // 2, None))

    def for_lease(self, requests: Iterable[Request]) -> dict[str, str] | None:
        if (known := self._values) is None:
            return None
        return {key: known[key] for request in requests for key in placeholders_in(request) if key in known}

    def screen(self, requests: list[Request], now: float) -> list[Request | Result]:
        """Replaces each request whose secrets this run has not got by its failure."""
        return [
            self._unless_lacking(each, now) if self._values is not None or each.headers or each.body else each
            for each in requests
        ]

    def _unless_lacking(self, request: Request, now: float) -> Request | Result:
        if not (missing := [key for key in placeholders_in(request) if key not in (self._values or ())]):
            return request
        cause = f"a job keeps no secrets, and your code has not given its {name_in(missing[0])} again"
        return Result(request, now, error="secret_missing", cause=cause, failed=True)
