"""The import's part in the Store's commits. Nothing is queued, and every capture becomes a version."""

from collections.abc import Sequence

from fastcrawl._catalog.pages import StoredPage
from fastcrawl._catalog.skipped import RefusedLink, all_refused
from fastcrawl._model.batch import Batch, Links
from fastcrawl._model.reasons import SkipReason, VisitOutcome
from fastcrawl._model.request_options import RequestOptions
from fastcrawl._model.result import Report, Result, Results
from fastcrawl._model.times import iso_time
from fastcrawl._recrawl.revisits import RevisitRecorder
from fastcrawl._store.recorder import Recorder


class _NothingIsQueued:
    """A LinkRouter that skips every link. The Store drops that reason once the page has a record."""

    def route(self, links: Links, batch: Batch) -> tuple[bytes, list[RefusedLink]]:
        return b"", all_refused(links, SkipReason.NOT_ARCHIVED)

    def share_root(self, url: str, batch: Batch) -> None:
        pass


class ImportRecorder(RevisitRecorder):
    """Records imported results. A commit must hold at most one for each key."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__(recorder)
        recorder.admission.router = _NothingIsQueued()
        self._older: list[tuple[int | None, bytes]] = []
        """The captures of this commit that are older than their pages' records, each with its page's key."""
        self._last_earlier_record = self._catalog.imports.last_earlier_record()

    def on_results(self, results: Sequence[Result]) -> Sequence[Report]:
        """Notes each request that is not a GET as sent, so that no later run sends it."""
        for request in (result.request for result in results if not result.request.retry):
            options = RequestOptions(method=request.method, body=request.body, retry=False)
            self._catalog.request_options.put(request.key, request.url, options, None, 0)
            self._catalog.imports.note_sent(request.key)
        return ()

    def on_repeat(self, result: Result, batch: Batch) -> bool | None:
        key = result.request.key
        if not (earlier := self._catalog.pages.get(key)):
            return None
        if iso_time(result.fetched_at) >= earlier.fetched_at:
            self._record_revisit(result, earlier, batch, is_hinted=False)
            return True
        archive = self._recorder.archive
        for capture in result.extra_captures:
            archive.add_once(capture, brought_by=key)
        self._older += [(number, key) for number in archive.add(Results.of([result]))]
        return True

    def on_batch(self, batch: Batch) -> None:
        """Keeps the commit from the Scheduler, which has queued none of these requests."""
        batch.links, batch.done, batch.requeued, batch.removed = [], [], [], []
        self._recorder.archive.flush()
        imports = self._catalog.imports
        imports.note_versions(self._older)
        self._older = []
        self._last_earlier_record = imports.backdate_earlier_records(self._last_earlier_record)

    def _compare(self, earlier: StoredPage, result: Result) -> VisitOutcome:
        """The latest capture is the record even if it is a failure, which a recrawl would not store."""
        outcome = super()._compare(earlier, result)
        is_dropped = outcome in (VisitOutcome.FAILED, VisitOutcome.LOGIN)
        return VisitOutcome.CHANGED if is_dropped else outcome

    def _settle_replaced_records(self, results: Sequence[Result]) -> None:
        """Gives no page its earlier record back, for the same reason."""
