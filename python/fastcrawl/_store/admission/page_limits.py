"""The Store's own check of --max-pages and --max-pages-per-domain.

The Scheduler leases no more requests than the limits leave room for. But the result of an expired lease can
still arrive after its room has gone to another request, and only the Store can refuse it.
"""

import math
from collections import Counter

from fastcrawl import _core
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.result import Result, Skip
from fastcrawl._settings import Settings
from fastcrawl._store.catalog import Catalog


def within_limits(
    catalog: Catalog, settings: Settings, results: list[Result]
) -> tuple[list[Result], list[Skip]]:
    """Takes results that would each add a record. Gives those that have room, and a skip for each other."""
    if not settings.max_pages and not settings.max_pages_per_domain:
        return results, []
    room_in_job = (settings.max_pages or math.inf) - catalog.pages.count()
    added: Counter[str] = Counter()
    accepted: list[Result] = []
    skips = []
    for result in results:
        domain = _core.domain_of(result.request.url)
        limit = settings.max_pages_per_domain
        if len(accepted) >= room_in_job:
            skips.append(Skip(result.request, SkipReason.MAX_PAGES))
        elif limit and catalog.pages.count_in(domain) + added[domain] >= limit:
            skips.append(Skip(result.request, SkipReason.MAX_PAGES_PER_DOMAIN))
        else:
            accepted.append(result)
            added[domain] += 1
    return accepted, skips
