"""Handles chains of redirects that lead back to their start. Each hop is a record, so only the Store can.

Such a chain is a loop, unless the site sends visitors round once in order to set a cookie.
"""

from fastcrawl import _core
from fastcrawl._model.batch import Batch, Done, Outcome
from fastcrawl._model.request import MAX_REDIRECTS, Request
from fastcrawl._model.result import Result
from fastcrawl._model.spec import PLAIN
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.pages import StoredPage


def check_first_visit(catalog: Catalog, rules: _core.Rules, result: Result, batch: Batch) -> Result:
    """Marks a loop as failed. After a round for a cookie, the page that began it is fetched again."""
    request = result.request
    if not (hops := _way_back(catalog, rules, result)):
        return result
    if not result.target_has_cookies or request.referrer != hops[-1].url:
        return result._replace(error="redirect_loop", failed=True)
    spec = catalog.handovers.get(hops[0].key) or PLAIN
    if spec.retry and catalog.pages.delete_unless_pending(hops[0].key):
        batch.requeued.append(hops[0].with_spec(spec)._replace(hops=request.hops + 1, had_record=True))
        batch.removed.append(_core.domain_of(hops[0].url))
    return result


def check_revisit(
    catalog: Catalog, rules: _core.Rules, result: Result, earlier: StoredPage, batch: Batch
) -> Result | None:
    """Marks a loop as failed. Gives None if the request goes round for a cookie and the record stays."""
    request, target = result.request, result.location
    if not target or not _way_back(catalog, rules, result):
        return result
    is_same_origin = _core.origin_of(target) == _core.origin_of(request.url)
    if not earlier.is_success or request.redirected_to or not is_same_origin:
        return result._replace(error="redirect_loop", failed=True)
    batch.done.append(Done.of(request, Outcome.SKIPPED))
    batch.requeued.append(request._replace(redirected_to=target, hops=request.hops + 1))
    return None


def _way_back(catalog: Catalog, rules: _core.Rules, result: Result) -> list[Request]:
    """The recorded redirects that lead from a redirect's target back to it. It is empty if none do."""
    hops: list[Request] = []
    location = result.location if result.is_redirect else None
    spec = result.request.spec.after_redirect(result.status)
    while location and len(hops) <= MAX_REDIRECTS:
        if (key := rules.key(location, spec.key_space)) == result.request.key:
            return hops
        page = catalog.pages.get(key)
        if not page or not 300 <= (page.status or 0) < 400:
            break
        hops.append(page.request)
        location, spec = page.location, spec.after_redirect(page.status)
    return []
