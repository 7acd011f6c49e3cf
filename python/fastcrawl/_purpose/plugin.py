"""The Store's part in --purpose: follows a refused page's links, and drops the record that it once had."""

from fastcrawl import _core
from fastcrawl._model.batch import Batch
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.result import Result, Skip
from fastcrawl._store.plugin import StorePlugin
from fastcrawl._store.recorder import Recorder


class OptOutRecorder(StorePlugin):
    """It comes before the plugin of recrawls, which would leave a skipped page its record."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._catalog = recorder.catalog
        self._with_links: list[Result] = []
        """The refused pages of this commit. Their links are admitted once their own skips are noted."""

    def on_skip(self, skip: Skip, batch: Batch, now: float) -> bool:
        if skip.reason is SkipReason.OPTED_OUT:
            if self._catalog.recrawls.remove_pending(skip.request.key):
                self._drop_record(skip, batch)
            if skip.result:
                self._with_links.append(skip.result)
        return False

    def on_batch(self, batch: Batch) -> None:
        results, self._with_links = self._with_links, []
        for result in results:
            self._recorder.admit_links(result, self._recorder.admission.least_depth(result), batch)

    def _drop_record(self, skip: Skip, batch: Batch) -> None:
        catalog, request = self._catalog, skip.request
        catalog.recrawls.add_visit(request.url, f"skipped as {skip.reason}")
        if catalog.pages.get(request.key):
            catalog.versions.keep(request.key)
            catalog.pages.delete_with_anchors(request.key)
            batch.removed.append(_core.domain_of(request.url))
            self._recorder.copies.recheck_copies_of(request.url)
