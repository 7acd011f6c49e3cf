"""Makes sure that the data which an extractor passes to `page.follow` reaches the page that it is for.

A plain link may lead to that page first. The page is then fetched again with its data, so that the items do
not depend on the order of the crawl.
"""

from fastcrawl import _core
from fastcrawl._model.batch import Batch, Done, Links, Outcome
from fastcrawl._model.request import Request
from fastcrawl._store.catalog import Catalog

_NO_VALIDATORS = (None, None)
"""A revisit with these gets the whole body, which the extractor needs, and never a 304."""


def keep(catalog: Catalog, admitted: Links, recrawl: int, batch: Batch) -> None:
    """Stores the data of these links, and queues again any of their pages that was recorded without it."""
    for key, _ in _core.unpack_links(admitted.packed):
        is_new = catalog.handovers.get(key) != admitted.data
        if catalog.handovers.put(key, admitted.data, admitted.referrer, recrawl) and is_new:
            for request in catalog.recrawls.revisit_unless_error(key):
                batch.requeued.append(request._replace(validators=_NO_VALIDATORS))


def requeue_if_data_was_missing(catalog: Catalog, request: Request, batch: Batch) -> bool:
    """Gives True if the request was fetched without the data meant for it, so that its result is void."""
    if (data := catalog.handovers.get(request.key)) in (None, request.data):
        return False
    batch.done.append(Done.of(request, Outcome.SKIPPED))
    batch.requeued.append(request._replace(data=data, validators=request.validators and _NO_VALIDATORS))
    return True
