"""Queues sitemaps, and admits the pages and further sitemaps that they list."""

import contextlib
from collections.abc import Sequence

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._model.batch import Batch, Links
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import MAX_REDIRECTS, Kind
from fastcrawl._model.result import Result
from fastcrawl._model.times import iso_time
from fastcrawl._settings import Settings
from fastcrawl._store.admission.links import LinkAdmission

MAX_NESTING = 5
_HOPS_PER_INDEX = MAX_REDIRECTS // MAX_NESTING
"""A sitemap index counts as this many redirects, so that one limit ends both kinds of chain."""
MAX_GUESSED_SITES = 100
MAX_FALSE_HINTS = 2
"""After this many visits that found no change, a page's date in a sitemap is ignored until it does change."""


def queue(
    admission: LinkAdmission, urls: Sequence[str], referrer: str | None, batch: Batch, hops: int = 0
) -> None:
    """Queues sitemaps. The protocol allows them on any host, so the scope does not apply."""
    if urls:
        packed = admission.rules.pack(urls, Kind.SITEMAP)
        admission.pass_on(Links(packed, 0, referrer, hops, Kind.SITEMAP), batch)


def queue_from_robots(
    catalog: Catalog, admission: LinkAdmission, origin: str, body: bytes, batch: Batch
) -> None:
    """Queues the sitemaps that a robots.txt names, if its site is one that is being crawled."""
    source = f"{origin}/robots.txt"
    urls = []
    if (
        catalog.scope.has_root_on_host_of(source)
        or admission.rules.refusal(source) != SkipReason.OUT_OF_SCOPE
    ):
        for href in _core.sitemaps_in(body):
            with contextlib.suppress(ValueError):
                urls.append(_core.resolve(href, source))
    queue(admission, urls, source, batch)


def queue_unnamed(
    catalog: Catalog,
    admission: LinkAdmission,
    settings: Settings,
    origin: str,
    robots_txt: bytes,
    batch: Batch,
) -> None:
    """If the robots.txt of a seed's site names no sitemap, tries sitemap.xml at its root and beside the seed.

    Such a request has its own URL as its referrer, and is no failure if there is no such sitemap.
    """
    site = _core.root_of(f"{origin}/")[0]
    roots = map(_core.root_of, catalog.scope.root_urls(one_per_host=True, limit=MAX_GUESSED_SITES))
    folders = [folder for each, folder in roots if each == site]
    if not folders or _core.sitemaps_in(robots_txt):
        return
    robots = _core.Robots(b"" if settings.ignore_robots else robots_txt, settings.user_agent)
    for url in dict.fromkeys(f"{origin}{folder}sitemap.xml" for folder in ("/", *folders)):
        if not robots.disallowing_rule(url) and not admission.rules.is_excluded(url):
            queue(admission, [url], url, batch)


def record(catalog: Catalog, admission: LinkAdmission, result: Result, batch: Batch) -> None:
    request = result.request
    is_redirect = result.size is None
    hops = request.hops + (1 if is_redirect else _HOPS_PER_INDEX)
    if result.sitemaps and hops > MAX_REDIRECTS:
        result = result._replace(error="too_deep", failed=True, sitemaps=())
    referrer = request.current_url
    if request.referrer == request.url and not result.size:
        # Nothing names this sitemap, and so nothing names where it redirects to.
        result, referrer = result._replace(failed=False), next(iter(result.sitemaps), referrer)
    catalog.sitemaps.put(result)
    _revisit_changed_pages(catalog, admission.rules, result, batch)
    queue(admission, result.sitemaps, referrer, batch, hops)
    admission.admit(Links(result.links, depth=0, referrer=request.url, kind=Kind.LISTED), batch)


def _revisit_changed_pages(catalog: Catalog, rules: _core.Rules, sitemap: Result, batch: Batch) -> None:
    """In a recrawl, queues the pages whose date in a sitemap is after their last visit, due or not."""
    recrawl = catalog.recrawls.latest()
    if not recrawl.is_open:
        return
    for url, changed_at in sitemap.sitemap_dates:
        if 0 < changed_at < sitemap.fetched_at + 86400:
            fetched_before = min(iso_time(changed_at), recrawl.began_at)
            key = catalog.key_of(rules, url)
            batch.requeued += catalog.recrawls.revisit_on_hint(key, fetched_before, MAX_FALSE_HINTS)
