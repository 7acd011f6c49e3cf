"""What came of one download, and whether a failed one is tried again."""

import errno
import os
import random
from collections.abc import Callable
from typing import NamedTuple

from fastcrawl._fetcher.stage import Page
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.lease import DomainLimits, LeaseId
from fastcrawl._model.request import MAX_UNCOUNTED_FAILURES, Kind, Request
from fastcrawl._model.result import Failure, Result, Retry
from fastcrawl._politeness.token_bucket import TokenBucket

OVERLOAD_STATUSES = frozenset((429, 503))
RETRY_STATUSES = OVERLOAD_STATUSES | {408, 500, 502, 504, 520, 521, 522, 523, 524}
MAX_UNANSWERED_LATENCY = 8.0
"""A timeout counts for no more than this. That marks its domain as slow, but does not stop it for minutes."""
_BROKEN_OFF_ERRORS = ("connection", "timeout", "truncated", "tls")
_SILENT_CAUSES = ("timed out", os.strerror(errno.EHOSTUNREACH).lower())


class DownloadOutcome(NamedTuple):
    """What the pipeline has made of one response."""

    result: object
    """What goes to the Store, such as a Result or a Retry, unless it is `Unfinished` or a Request.

    A Request is to be sent next: after a redirect to the same key, or on a new connection.
    """
    reports: tuple[object, ...] = ()
    """What else goes to the Store, such as new cookies."""
    healthy: bool = True
    overloaded: bool = False
    retry_after: float | None = None
    latency: float | None = 0.0
    """It is None if the exchange says nothing about how the server is doing."""
    was_answered: bool = True


class Unfinished(NamedTuple):
    """A page that a stage will go on with later."""

    page: Page
    start: Callable[[Callable[[DownloadOutcome], None]], None]
    """Hands the page to the stage. The argument gets the next outcome, on any thread."""
    held_bytes: int
    """As in `Later`."""


def charge_bucket(
    bucket: TokenBucket,
    limits: DomainLimits,
    request: Request,
    outcome: DownloadOutcome,
    now: float,
    backoff: float,
    rng: random.Random,
) -> None:
    """Spends the token of a request that has ended, and tells the bucket how its domain has answered."""
    bucket.on_request_ended(now, limits)
    is_page = not request.kind.is_site_check
    is_unsent = isinstance(outcome.result, Retry) and not outcome.result.failure.was_sent
    # A site that cannot be reached has a back-off of its own, and the fault may be ours.
    if outcome.latency is None or is_unsent or not (is_page or outcome.was_answered):
        return
    latency = outcome.latency if outcome.was_answered else min(outcome.latency, MAX_UNANSWERED_LATENCY)
    bucket.on_response(now, latency, healthy=outcome.healthy, is_page=is_page)
    if outcome.overloaded:
        bucket.on_overload(now, outcome.retry_after, backoff, rng)


def outcome_without_attempt(
    lease: LeaseId, request: Request, response: HttpResponse, is_quick_try: bool
) -> DownloadOutcome | None:
    """The outcome of a failure that is neither the page's nor the site's, and so costs no attempt."""
    if response.status is not None or not request.retry:
        return None
    result: Request | Retry
    if response.was_reused and response.error in ("connection", "tls"):
        # The server had closed the connection while it was idle.
        result = request._replace(uncounted_failures=request.uncounted_failures + 1)
    elif response.has_other_proxy and request.uncounted_failures < MAX_UNCOUNTED_FAILURES:
        # Silence through more proxies than that is the site's own.
        result = request._replace(uncounted_failures=request.uncounted_failures + 1)
    elif is_quick_try and response.cause.endswith("timed out"):
        result = Retry(lease, request, response.cause, Failure.NOT_QUICK)
    else:
        return None
    return DownloadOutcome(result, latency=None, was_answered=False)


def retry_for(lease: LeaseId, request: Request, response: HttpResponse, retries: int) -> Retry | None:
    """The report to the Scheduler, if the request has failed and should be tried again."""
    status = response.status or 0
    if request.kind is Kind.RESOURCE:
        should_retry = False
    elif not response.was_sent:
        should_retry = True
    elif not request.retry:
        should_retry = False
    elif request.kind in (Kind.PING, Kind.CONNECTIVITY_CHECK):
        should_retry = not status
    elif request.kind.is_site_check:
        is_unreadable = not 0 < status < 500 or response.error in ("compression", "truncated")
        should_retry = is_unreadable or is_temporary_failure(response)
    else:
        # A site that is only linked to is not asked again once it says that it has had enough.
        is_unwelcome = request.kind is Kind.CHECK and status == 429
        should_retry = is_temporary_failure(response) and request.attempts < retries and not is_unwelcome
    if not should_retry:
        return None
    return Retry(lease, request, response.cause or f"status {status}", _failure_of(response), response.error)


def unless_in_doubt(lease: LeaseId, result: Result, response: HttpResponse) -> Result | Retry:
    if is_in_doubt(result, response):
        return Retry(lease, result.request, response.cause, Failure.BROKEN_OFF, response.error, result)
    return result


def is_for_errback(page: Page) -> bool:
    """Whether a page has failed, and its request has an errback. A 404 that a script has filled has not."""
    result = page.result
    return bool(result.request.errback) and (result.failed or (result.is_failure and page.body is None))


def is_in_doubt(result: Result, response: HttpResponse) -> bool:
    """An outage also breaks requests off, so such a failure is recorded only once it is confirmed."""
    return (
        bool(response.error)
        and _failure_of(response) is Failure.BROKEN_OFF
        and result.request.uncounted_failures < MAX_UNCOUNTED_FAILURES
        and result.request.retry
    )


def is_temporary_failure(response: HttpResponse) -> bool:
    return response.status in RETRY_STATUSES or (response.error is not None and not response.is_permanent)


def _failure_of(response: HttpResponse) -> Failure:
    if not response.was_sent:
        if response.is_local:
            return Failure.LOCAL
        if response.is_permanent:
            return Failure.PERMANENT
        return Failure.SILENT if response.cause.endswith(_SILENT_CAUSES) else Failure.UNREACHABLE
    if response.status in OVERLOAD_STATUSES:
        return Failure.OVERLOAD
    if response.is_permanent or response.status in RETRY_STATUSES:
        return Failure.TEMPORARY
    return Failure.BROKEN_OFF if response.error in _BROKEN_OFF_ERRORS else Failure.TEMPORARY
