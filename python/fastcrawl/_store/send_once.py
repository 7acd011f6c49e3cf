"""Keeps a request with `retry=False` from being sent twice.

Its lease passes through the Store, which commits a note of it before the Fetcher can have it. The note is
withdrawn only if that Fetcher reports that it did not send the request. A later lease that finds the note
goes no further, and the request's outcome is recorded as unknown.

If a plain link has already fetched the page, the lease goes on with the archived response, for the handler.
"""

from collections.abc import Iterable

from fastcrawl._archive.archive import ArchiveDamage, archive_of
from fastcrawl._bucket import BucketError
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._model import Outgoing
from fastcrawl._model.lease import LEASE_LIFETIME, ArchivedPage, Lease, SendOnce
from fastcrawl._model.request_options import PLAIN
from fastcrawl._model.result import OUTCOME_UNKNOWN, LeaseEnd, Report, Result, ResultBatch, Retry
from fastcrawl._model.spelling import is_spelt_as
from fastcrawl._settings import Settings

_CAUSE = "it may have been sent before the crawl was cut off, and retry=False forbids sending it again"


def note_leases(
    catalog: Catalog, settings: Settings, messages: Iterable[SendOnce], now: float
) -> tuple[Outgoing, ResultBatch]:
    """Gives the leases to pass on after the commit, and the results of those that go no further."""
    passed: Outgoing = []
    ended = ResultBatch()
    for message in messages:
        try:
            outcome = _review(catalog, settings, message, now)
        except BucketError:
            ended.add(LeaseEnd(message.lease.id, wait=LEASE_LIFETIME))
            continue
        if isinstance(outcome, Lease):
            passed.append((message.rate_limiter, outcome))
        else:
            ended.add(outcome)
            ended.add(LeaseEnd(message.lease.id))
    return passed, ended


def note_report(catalog: Catalog, report: Report) -> None:
    if isinstance(report, LeaseEnd):
        for key in report.never_sent:
            catalog.request_options.note_unsent(key, report.lease)
    elif isinstance(report, Retry) and report.request.has_its_one_attempt and not report.failure.was_sent:
        catalog.request_options.note_unsent(report.request.key, report.lease)


def _review(catalog: Catalog, settings: Settings, message: SendOnce, now: float) -> Lease | Result:
    lease = message.lease
    (request,) = lease.requests
    if request.options.gives_same_items(PLAIN) and (
        stored_options := catalog.request_options.earlier(request.key)
    ):
        # A plain link may have queued it, unless that has another spelling.
        if is_spelt_as(settings.rules(), request.url, stored_options.url or request.url):
            request = request.with_options(stored_options.options)
        lease = lease._replace(requests=(request,))
    if catalog.recrawls.is_hinted(request.key) is not None and (page := catalog.pages.get(request.key)):
        return _from_archive(catalog, settings, lease, page, now)
    if message.unsent_in:
        catalog.request_options.note_unsent(request.key, message.unsent_in)
    if catalog.request_options.note_sent(request.key, lease.id):
        return lease
    return Result(request, now, error=OUTCOME_UNKNOWN, failed=True, cause=_CAUSE)


def _from_archive(
    catalog: Catalog, settings: Settings, lease: Lease, page: StoredPage, now: float
) -> Lease | Result:
    """The lease with the page's archived response, or else a result that needs no Fetcher."""
    result = Result(lease.requests[0], now, page.status, location=page.location)
    if page.location and not page.is_success:
        return result._replace(is_redirect=True, links=settings.rules().pack([page.location]))
    if page.size is None or not page.is_success:
        # No handler gets an error page, or a type that is not downloaded.
        return result
    if page.size > settings.max_size:
        return result._replace(failed=True, cause="its body is larger than --max-size")
    if not (archived := catalog.exports.response_of(page.key)):
        return result._replace(failed=True, cause="the job has not kept its body")
    archive = archive_of(catalog)
    try:
        head, payload = archive.read_record(archived.place)
        if place := archived.dom_place or archived.payload_place:
            _, payload = archive.read_record(place)
    except ArchiveDamage as damage:
        return result._replace(failed=True, cause=str(damage))
    stored = ArchivedPage(archived.url, head, bytes(payload), archived.size, bool(archived.dom_place))
    return lease._replace(archived=stored)
