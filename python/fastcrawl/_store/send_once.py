"""Keeps a request with `retry=False` from being sent twice.

Its lease passes through the Store, which commits a note of it before the Fetcher can have it. The note is
withdrawn only if that Fetcher reports that it did not send the request. A later lease that finds the note
goes no further, and the request's outcome is recorded as unknown.
"""

from collections.abc import Iterable

from fastcrawl._model import Outgoing
from fastcrawl._model.lease import SendOnce
from fastcrawl._model.result import OUTCOME_UNKNOWN, LeaseEnd, Report, Result, ResultBatch, Retry
from fastcrawl._store.catalog import Catalog

_CAUSE = "it may have been sent before the crawl was cut off, and retry=False forbids sending it again"


def note_leases(catalog: Catalog, messages: Iterable[SendOnce], now: float) -> tuple[Outgoing, ResultBatch]:
    """Gives the leases to pass on after the commit, and the results of those that go no further."""
    passed: Outgoing = []
    ended = ResultBatch()
    for lease, rate_limiter in messages:
        (request,) = lease.requests
        if catalog.handovers.note_sent(request.key, lease.id):
            passed.append((rate_limiter, lease))
        else:
            ended.add(Result(request, now, error=OUTCOME_UNKNOWN, failed=True, cause=_CAUSE))
            ended.add(LeaseEnd(lease.id))
    return passed, ended


def note_report(catalog: Catalog, report: Report) -> None:
    if isinstance(report, LeaseEnd):
        for key in report.unspent:
            catalog.handovers.note_unsent(key, report.lease)
    elif isinstance(report, Retry) and report.request.is_unspent and not report.failure.was_sent:
        catalog.handovers.note_unsent(report.request.key, report.lease)
