"""Gets what earlier runs left out, once the settings ask for it: bodies, rendered pages, assets and links."""

import contextlib
from collections.abc import Callable, Iterable

from fastcrawl._jobs.archived import read_response
from fastcrawl._model.batch import Batch, Links
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Result
from fastcrawl._settings import Settings, media_types
from fastcrawl._store.admission.links import LinkAdmission
from fastcrawl._store.bodies.archive import body_store_of
from fastcrawl._store.bodies.body_store import ArchiveDamage
from fastcrawl._store.catalog import Catalog

LINK_GROUPS_PER_BATCH = 1024
MANY_PAGES = 10_000


def refetch_bodies(catalog: Catalog, before: Settings, settings: Settings) -> None:
    for media_type in catalog.gaps.left_out():
        if media_types.is_wanted(settings, media_type):
            refetch(catalog, catalog.recrawls.revisit_left_out(media_type))
    if settings.max_size > before.max_size or (settings.files and not before.files):
        refetch(catalog, catalog.recrawls.revisit_too_large())
    if settings.render != "never" and before.render not in (settings.render, "always"):
        refetch(catalog, catalog.recrawls.revisit_unrendered())
    if settings.bodies:
        refetch(catalog, catalog.recrawls.revisit_lost())


def refetch(catalog: Catalog, pending: Iterable[list[Request]]) -> None:
    """Queues pages for their whole bodies. Each keeps its record until it has a better one."""
    for requests in filter(None, pending):
        catalog.journal.append(Batch(requeued=[each._replace(validators=(None, None)) for each in requests]))
        catalog.meta.set("has_refetched", True)


def admit_unread_links(
    catalog: Catalog,
    admission: LinkAdmission,
    before: Settings,
    settings: Settings,
    warn: Callable[[str], None],
) -> None:
    """A crawl does not look for assets or links that it would not follow, so its pages are read again."""
    wants_assets = settings.assets and not before.assets
    wants_links = settings.follow and not before.follow and not before.check_links
    if not wants_assets and not wants_links:
        return
    from fastcrawl._fetcher.parse.parser import Parser

    if (records := catalog.pages.count()) > MANY_PAGES:
        warn(f"reading the job's {records:,} pages again for what they link to; this takes a while.")
    parser = Parser(settings, settings.rules("any"), settings.offsite_rules())
    bodies = body_store_of(catalog)
    batch = Batch()
    for request, size, archived in catalog.exports.successes():
        response = None
        with contextlib.suppress(ArchiveDamage):
            response = archived and read_response(bodies, archived, size)
        if not archived or not response:
            refetch(catalog, [catalog.recrawls.revisit_unless_error(request.key)])
            continue
        result, _ = parser.parse_page(
            Result(request._replace(redirected_to=archived.url), 0.0), response, None
        )
        depth = admission.least_depth(result) + 1
        if wants_links and request.kind is not Kind.ASSET:
            admission.admit(Links(result.links, depth, request.url), batch)
        admission.admit(Links(result.assets, depth, request.url, kind=Kind.ASSET), batch)
        if len(batch.links) + len(batch.forwarded) >= LINK_GROUPS_PER_BATCH:
            catalog.journal.append(batch)
            batch = Batch()
    catalog.journal.append(batch)
