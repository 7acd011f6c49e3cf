"""Records what rendering has done to each page, and what --render auto learns from that."""

from collections.abc import Sequence

from fastcrawl import _core
from fastcrawl._model.batch import Batch
from fastcrawl._model.capture import DOM_PREFIX
from fastcrawl._model.result import Result
from fastcrawl._render.records import PatternSamples, Rendering, RenderReason
from fastcrawl._store.plugin import StorePlugin
from fastcrawl._store.recorder import Recorder


class RenderRecorder(StorePlugin):
    """Fills in the columns of a record that come from the `Rendering` in its result's note."""

    def __init__(self, recorder: Recorder) -> None:
        self._catalog = recorder.catalog
        self._archive = recorder.archive

    def on_records(self, results: Sequence[Result], batch: Batch, *, are_new: bool) -> None:
        noted = [result for result in results if result.note]
        for result in noted:
            doms = [each for each in result.extra_captures if each.url.startswith(DOM_PREFIX)]
            dom = self._archive.add_once(doms[-1]) if doms else None
            reason, pattern, is_rendered, _ = result.note
            self._catalog.url_patterns.note_page(result.request.key, is_rendered, reason, pattern, dom)
        for result in noted:
            self._learn(_core.origin_of(result.request.url), result.note, batch)

    def _learn(self, origin: str, rendering: Rendering, batch: Batch) -> None:
        """Notes whether rendering changed a page, so that pages with its URL pattern are rendered too.

        Those that were wrongly taken for static are fetched again.
        """
        if not (pattern := rendering.url_pattern):
            return
        before = samples = PatternSamples(*self._catalog.url_patterns.get(origin, pattern))
        if rendering.has_changed is not None:
            samples = before.after_sample(rendering.has_changed)
        # A Fetcher may have judged this page just before it heard of the change.
        is_misjudged = samples.is_dynamic and rendering.reason is RenderReason.STATIC
        if samples != before or is_misjudged:
            self._catalog.url_patterns.put(origin, pattern, *samples)
            batch.notes.append((origin, pattern, samples))
        if is_misjudged or samples.is_dynamic != before.is_dynamic:
            for requests in self._catalog.url_patterns.revisit_taken_for_static(origin, pattern):
                batch.requeued += (request._replace(validators=(None, None)) for request in requests)
