"""Makes sure that the data, handler and headers which the user's code asks for reach the page they are for.

A plain link may lead to that page first. The page is then fetched again with its spec, so that the items do
not depend on the order of the crawl.
"""

from fastcrawl import _core
from fastcrawl._model.batch import Batch, Done, Links, Outcome
from fastcrawl._model.request import Request
from fastcrawl._model.spec import PLAIN
from fastcrawl._store.catalog import Catalog

_NO_VALIDATORS = (None, None)
"""A revisit with these gets the whole body, which the extractor needs, and never a 304."""


def keep(catalog: Catalog, link: Links, recrawl: int, batch: Batch) -> Links:
    """Stores a link's spec, and queues its page again if that was recorded without it.

    Gives the link with the spec that holds for its key, which may be an earlier one.
    """
    if not link.spec or not link.packed:
        return link
    ((key, _),) = _core.unpack_links(link.packed)
    earlier = catalog.handovers.get(key) or PLAIN
    if not catalog.handovers.put(key, link.spec, link.referrer, recrawl):
        return link._replace(spec=earlier)
    if not link.spec.gives_same_items(earlier):
        for request in catalog.recrawls.revisit_unless_error(key):
            batch.requeued.append(request._replace(validators=_NO_VALIDATORS))
    return link


def requeue_if_spec_was_missing(catalog: Catalog, request: Request, batch: Batch) -> bool:
    """Gives True if the request was fetched without the spec meant for it, so that its result is void."""
    spec = catalog.handovers.get(request.key)
    if spec is None or spec.gives_same_items(request.spec) or not request.retry:
        return False
    batch.done.append(Done.of(request, Outcome.SKIPPED))
    batch.requeued.append(request.with_spec(spec)._replace(validators=request.validators and _NO_VALIDATORS))
    return True
