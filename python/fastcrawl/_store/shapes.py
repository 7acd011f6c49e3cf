"""Keeps what --render auto learns, and fetches again the pages that were wrongly taken for static."""

from fastcrawl import _core
from fastcrawl._model.batch import Batch
from fastcrawl._model.rendering import RenderReason
from fastcrawl._model.result import Result
from fastcrawl._store.catalog import Catalog


def learn(catalog: Catalog, result: Result, batch: Batch) -> None:
    """For a result that has just become a record."""
    if not (rendering := result.rendering) or not rendering.shape:
        return
    origin = _core.origin_of(result.request.url)
    before = shape = catalog.shapes.get(origin, rendering.shape)
    if rendering.has_changed is not None:
        shape = before.after_sample(rendering.has_changed)
    # A Fetcher may have judged this page just before it heard of the change.
    is_misjudged = shape.is_dynamic and rendering.reason is RenderReason.STATIC
    if shape != before or is_misjudged:
        catalog.shapes.put(origin, rendering.shape, shape)
        batch.shapes.append((origin, rendering.shape, shape))
    if is_misjudged or shape.is_dynamic != before.is_dynamic:
        for requests in catalog.recrawls.revisit_taken_for_static(origin, rendering.shape):
            batch.requeued += (request._replace(validators=(None, None)) for request in requests)
