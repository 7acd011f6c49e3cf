"""Compares a page's new result with its record, logs what changed, and decides whether to replace it."""

from fastcrawl import _core
from fastcrawl._model.reasons import VisitOutcome
from fastcrawl._model.result import Result, Skip
from fastcrawl._model.times import iso_time, unix_time
from fastcrawl._settings import Settings
from fastcrawl._store.admission import freshness
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.pages import NewRecord, StoredPage


def compare(earlier: StoredPage, result: Result) -> VisitOutcome:
    """A refusal such as 403 says nothing about the page, so it counts as a failed visit."""
    status = result.status or 0
    if status == 304 and not result.failed:
        return VisitOutcome.UNCHANGED
    if not earlier.is_success_or_redirect:
        if result.is_success:
            return VisitOutcome.NEW
        return VisitOutcome.FAILED if result.failed else VisitOutcome.UNCHANGED
    if status in (404, 410):
        return VisitOutcome.GONE
    if result.failed or status >= 400:
        return VisitOutcome.FAILED
    return VisitOutcome.UNCHANGED if _is_same(earlier, result) else VisitOutcome.CHANGED


def _is_same(earlier: StoredPage, result: Result) -> bool:
    if not result.is_success or not earlier.is_success:
        return result.is_success == earlier.is_success and result.location == earlier.location
    if result.fingerprint and earlier.fingerprint:
        return result.fingerprint[:16] == earlier.fingerprint[:16]
    if result.size is None or earlier.size is None:
        had_validators = earlier.etag or earlier.modified
        return not had_validators or result.validators == (earlier.etag, earlier.modified)
    # A record of format 1 has no fingerprint.
    return (result.size, result.title) == (earlier.size, earlier.title)


class Revisits:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self._catalog = catalog
        self._settings = settings
        self.recrawl = catalog.recrawls.latest()

    def replacement(
        self, result: Result, earlier: StoredPage, outcome: VisitOutcome, *, is_hinted: bool
    ) -> NewRecord | None:
        """The record that replaces the earlier one. If that should stay, it is updated and this is None."""
        request = result.request
        if outcome is VisitOutcome.FAILED and not earlier.failed:
            self._postpone(request.key, result.fetched_at)
            return None
        elapsed = result.fetched_at - unix_time(earlier.fetched_at)
        history = freshness.after_visit(earlier.change_history, elapsed, outcome.is_change)
        false_hints = (earlier.false_hints or 0) + (1 if is_hinted else 0)
        record = NewRecord(
            result=result,
            depth=request.depth,
            domain=_core.domain_of(request.url),
            history=history,
            due_at=freshness.due_at(self._settings, result.fetched_at, history, request.depth),
            id=earlier.id,
            changed_at=iso_time(result.fetched_at) if outcome.is_change else earlier.changed_at,
            false_hints=0 if outcome.is_change else false_hints,
        )
        if result.status == 304 and not result.failed:
            self._catalog.pages.mark_not_modified(record)
            return None
        return record

    def log(self, result: Result, outcome: VisitOutcome) -> None:
        if not self.recrawl.number:
            return
        recrawls = self._catalog.recrawls
        recrawls.add_visit(result.request.url, outcome)
        if outcome.is_change:
            recrawls.add_change(result.request.key, self.recrawl.number, outcome, iso_time(result.fetched_at))

    def skip(self, skip: Skip, now: float) -> None:
        """For a page that has a record, and that a rule now keeps the crawl from visiting."""
        self._catalog.recrawls.add_visit(skip.request.url, f"skipped as {skip.reason}")
        self._postpone(skip.request.key, now)

    def _postpone(self, key: bytes, now: float) -> None:
        """After a visit that told nothing, the page is due again after the shortest interval."""
        self._catalog.pages.set_due_at(
            key, now + min(self._settings.min_interval, self._settings.max_interval)
        )
