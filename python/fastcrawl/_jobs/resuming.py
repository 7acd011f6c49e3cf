"""Applies the settings of a resumed run to what the job has so far: its failures, skips and bodies."""

import contextlib
from collections.abc import Callable, Iterable, Iterator

from fastcrawl import _core
from fastcrawl._archive.archive import ArchiveDamage
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.pages import Unsuccessful
from fastcrawl._catalog.spiders import SpiderTables
from fastcrawl._jobs.features import features
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._model import file_types
from fastcrawl._model.batch import Batch, Links
from fastcrawl._model.reasons import SkipReason, StopReason
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Result
from fastcrawl._settings import OPTIONS, Settings, media_types, subsets
from fastcrawl._store.admission import sitemaps
from fastcrawl._store.admission.links import LinkAdmission
from fastcrawl._store.admission.results import admit_assets
from fastcrawl._store.admission.traps import OPTION_FOR_TRAP

_PAGE_LIMITS = {SkipReason.MAX_PAGES, SkipReason.MAX_PAGES_PER_DOMAIN}
"""These reasons have the names of their options. Usually the limits hold URLs in the queue instead."""
LINK_GROUPS_PER_BATCH = 1024
MANY_PAGES = 10_000


def apply_settings(
    catalog: Catalog,
    admission: LinkAdmission,
    before: Settings,
    settings: Settings,
    warn: Callable[[str], None],
) -> None:
    if settings.follow_sitemaps and not before.follow_sitemaps:
        for origin, body in catalog.site_files.all_latest():
            batch = Batch()
            sitemaps.queue_from_robots(catalog, admission, origin, body, batch)
            catalog.journal.append(batch)
    # A job that has not one page to show is tried afresh.
    is_empty = not catalog.statistics.has_success() and not catalog.recrawls.latest().number
    # The errbacks of a spider may have made items of its failures.
    is_empty = is_empty and not SpiderTables.of(catalog).has_items()
    if settings.retry_failed or is_empty:
        which = Unsuccessful.FAILED_OR_ERROR_STATUS if is_empty else Unsuccessful.FAILED
        requeue(catalog, catalog.pages.delete_all(which))
        requeue(catalog, catalog.sitemaps.delete_all(Unsuccessful.FAILED))
        requeue(catalog, catalog.checks.delete_all(Unsuccessful.FAILED))
        for requests in catalog.skipped.delete_as_down():
            catalog.journal.append(Batch(requeued=requests))
    for feature in features():
        feature.resume(catalog, before, settings)
    last_run = RunReport.read(catalog.folder) or RunReport()
    if settings.extract and (settings.retry_failed or last_run.stop_reason == StopReason.EXTRACTOR_FAILED):
        requeue(catalog, catalog.pages.delete_all(Unsuccessful.EXTRACTOR_FAILED))
    _refetch_bodies(catalog, before, settings)
    _admit_unread_links(catalog, admission, before, settings, warn)
    changed = {name for name in OPTIONS if getattr(before, name) != getattr(settings, name)}
    limits_hit = _PAGE_LIMITS.intersection(catalog.skipped.counts())
    if is_empty or changed & {*subsets.THAT_SKIP, *OPTION_FOR_TRAP.values(), *limits_hit}:
        admission.reconsider(only_out_of_scope=False)


def requeue(catalog: Catalog, deleted: Iterable[list[Request]]) -> None:
    """Queues again the requests whose results are being deleted."""
    for requests in deleted:
        removed = [_core.domain_of(request.url) for request in requests if request.kind.has_record]
        again = [request._replace(had_record=True) for request in requests]
        catalog.journal.append(Batch(requeued=again, removed=removed))


def _refetch_bodies(catalog: Catalog, before: Settings, settings: Settings) -> None:
    """Queues the pages whose bodies were left out or lost, if the settings now ask for them."""
    for media_type in catalog.gaps.left_out():
        if media_types.is_wanted(settings, media_type):
            refetch(catalog, catalog.recrawls.revisit_left_out(media_type))
        elif media_type in file_types.GENERIC_TYPES:
            refetch(catalog, _revisit_generic(catalog, media_type, before, settings))
    refetch(catalog, map(catalog.recrawls.revisit_unless_error, catalog.gaps.left_out_for_handlers()))
    if settings.max_size > before.max_size or (settings.files and not before.files):
        refetch(catalog, catalog.recrawls.revisit_too_large())
    if settings.bodies:
        refetch(catalog, catalog.recrawls.revisit_lost())


def _revisit_generic(
    catalog: Catalog, media_type: str, before: Settings, settings: Settings
) -> Iterator[list[Request]]:
    """Marks the wanted files among those of a type that says nothing. Any of them may be a PDF."""
    if media_types.is_wanted(settings, file_types.PDF) and not media_types.is_wanted(before, file_types.PDF):
        yield from catalog.recrawls.revisit_left_out(media_type)
        return
    for key, url in catalog.gaps.left_out_of_type(media_type):
        if media_types.is_file_wanted(settings, media_type, url):
            yield catalog.recrawls.revisit_unless_error(key)


def refetch(catalog: Catalog, pending: Iterable[list[Request]]) -> None:
    """Queues pages for their whole bodies. Each keeps its record until it has a better one."""
    for requests in filter(None, pending):
        catalog.journal.append(Batch(requeued=[each._replace(validators=(None, None)) for each in requests]))
        catalog.meta.set("has_refetched", True)


def _admit_unread_links(
    catalog: Catalog,
    admission: LinkAdmission,
    before: Settings,
    settings: Settings,
    warn: Callable[[str], None],
) -> None:
    """Reads the archived pages again for the links or the assets that earlier runs did not look for."""
    wants_assets = settings.assets and not before.assets
    wants_links = settings.follow and not before.follow and not before.check_links
    if not wants_assets and not wants_links:
        return
    from fastcrawl._fetcher.http.request_headers import RequestHeaders
    from fastcrawl._fetcher.parse.parser import Parser
    from fastcrawl._inputs.access import Access
    from fastcrawl._jobs.archived import ArchivedPages

    if (records := catalog.pages.count()) > MANY_PAGES:
        warn(f"reading the job's {records:,} pages again for what they link to; this takes a while.")
    parser = Parser(settings, RequestHeaders(settings, Access()))
    pages = ArchivedPages(catalog)
    batch = Batch()
    for request, archived in catalog.exports.successes():
        response = None
        with contextlib.suppress(ArchiveDamage):
            response = archived and pages.response(archived)
        if not archived or not response:
            refetch(catalog, [catalog.recrawls.revisit_unless_error(request.key)])
            continue
        result, _ = parser.parse_again(
            Result(request._replace(redirected_to=archived.url), 0.0), response, None
        )
        depth = admission.least_depth(result) + 1
        if wants_links and request.kind is not Kind.ASSET:
            admission.admit(Links(result.links, depth, request.url), batch)
        admit_assets(catalog, admission, result, depth, batch)
        if len(batch.links) + len(batch.forwarded) >= LINK_GROUPS_PER_BATCH:
            catalog.journal.append(batch)
            batch = Batch()
    catalog.journal.append(batch)
