"""Queues for its errback a request whose failure only the Store knows of.

The errback is usually called before the result reaches the Store. It is not if the Store has refused the
request, has found a loop of redirects, or had recorded the failure for a plain link.
"""

from collections.abc import Sequence

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._model.batch import Batch, Links
from fastcrawl._model.result import refusal_as_failure


def queue_failures(catalog: Catalog, keys: Sequence[bytes], batch: Batch) -> None:
    """Queues those of the records that have failed without a call of their errback."""
    if catalog.request_options.has_errbacks():
        batch.requeued += catalog.errbacks.mark_failures(keys)


def queue_refusals(catalog: Catalog, rules: _core.Rules, max_depth: int | None) -> None:
    """Queues the refused requests. Call it when nothing else is queued, as the scope may grow till then."""
    for chunk in catalog.errbacks.skipped(max_depth):
        batch = Batch()
        for request, reason, was_queued, _ in chunk:
            catalog.skipped.delete(request.key)
            failure = refusal_as_failure(reason)
            if was_queued:
                batch.requeued.append(request._replace(known_failure=failure))
            else:
                # As a link it enters the seen set, which must have every key that has a record.
                packed = _core.with_key(rules.pack([request.url]), request.key)
                batch.links.append(Links.like(request, packed)._replace(known_failure=failure))
        catalog.journal.append(batch)
