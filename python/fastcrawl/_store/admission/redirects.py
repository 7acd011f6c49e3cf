"""Handles chains of redirects that lead back to their start. Each hop is a record, so only the Store can.

Such a chain is a loop, unless the site sends visitors round once in order to set a cookie.
"""

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._catalog.redirects import walk
from fastcrawl._model.batch import Batch, Done, Outcome
from fastcrawl._model.request import Request
from fastcrawl._model.request_options import PLAIN
from fastcrawl._model.result import Result


def check_first_visit(catalog: Catalog, rules: _core.Rules, result: Result, batch: Batch) -> Result:
    """Marks a loop as failed. After a round for a cookie, the page that began it is fetched again."""
    request = result.request
    if not (hops := _way_back(catalog, rules, result)):
        return result
    if not result.target_has_cookies or request.referrer != hops[-1].url:
        return result._replace(error="redirect_loop", failed=True)
    options = catalog.request_options.get(hops[0].key) or PLAIN
    if options.retry and catalog.pages.delete_unless_pending(hops[0].key):
        batch.requeued.append(hops[0].with_options(options)._replace(hops=request.hops + 1, had_record=True))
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
    request, options = result.request, result.request.options.after_redirect(result.status)

    def look_up(url: str) -> Result | StoredPage | None:
        key = rules.key(url, options.key_space) if options.key_space else catalog.exact_key_of(rules, url)
        if key == request.key and rules.spelling(url) == rules.spelling(request.url):
            return result
        return catalog.pages.get(key)

    hops: list[Request] = []
    for hop in walk(result.location if result.is_redirect else None, look_up):
        if hop is result:
            return hops
        hops.append(hop.request)
        options = options.after_redirect(hop.status)
    return []
