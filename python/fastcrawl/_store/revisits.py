"""Compares a page's new result with its record, logs what changed, and decides whether to replace it."""

from fastcrawl import _core
from fastcrawl._model.reasons import Placeholder, VisitOutcome
from fastcrawl._model.request import MAX_REDIRECTS
from fastcrawl._model.result import Result, Skip
from fastcrawl._model.times import iso_time, unix_time
from fastcrawl._settings import Settings
from fastcrawl._store.admission import freshness
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.pages import NewRecord, StoredPage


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
    def __init__(self, catalog: Catalog, settings: Settings, rules: _core.Rules) -> None:
        self._catalog = catalog
        self._settings = settings
        self._rules = rules
        self.recrawl = catalog.recrawls.latest()
        self._extraction_since: str = catalog.meta.get("extraction_since", "")
        self._unexamined_until: str = catalog.meta.get("unexamined_until", "") or ""

    def compare(self, earlier: StoredPage, result: Result) -> VisitOutcome:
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
        if _is_same(earlier, result):
            return VisitOutcome.CHANGED if self._has_other_items(earlier, result) else VisitOutcome.UNCHANGED
        return VisitOutcome.LOGIN if self._now_asks_for_login(earlier, result) else VisitOutcome.CHANGED

    def replacement(
        self, result: Result, earlier: StoredPage, outcome: VisitOutcome, *, is_hinted: bool
    ) -> NewRecord | None:
        """The record that replaces the earlier one. If that should stay, it is updated and this is None."""
        request = result.request
        if outcome in (VisitOutcome.FAILED, VisitOutcome.LOGIN) and not earlier.failed:
            self._postpone(request.key, result.fetched_at)
            return None
        if self.recrawl.number and earlier.is_success and result.is_redirect and result.location:
            self._catalog.displaced.keep(request.key, self._rules.key(result.location))
        is_news = outcome.is_change and self.recrawl.number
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
            changed_at=iso_time(result.fetched_at) if is_news else earlier.changed_at,
            false_hints=0 if outcome.is_change else false_hints,
        )
        if result.status == 304 and not result.failed:
            self._catalog.pages.mark_not_modified(record)
            return None
        return record

    def settle_displaced(self, results: list[Result]) -> None:
        """If one of these new records is a login, the pages that now redirect to it get theirs back."""
        displaced = self._catalog.displaced
        if not self.recrawl.number or displaced.is_empty():
            return
        for result in results:
            key = result.request.key
            if self._leads_to_login(result):
                displaced.restore(key, self.recrawl.number)
            elif result.is_redirect and result.location:
                displaced.follow_redirect(key, self._rules.key(result.location))
            else:
                displaced.drop(key)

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

    def _has_other_items(self, earlier: StoredPage, result: Result) -> bool:
        """Items may come from outside the main content. They compare only if they were taken alike."""
        is_alike = earlier.fetched_at >= self._extraction_since
        has_error = earlier.extract_error or result.extract_error
        if not self.recrawl.number or not is_alike or has_error:
            return False
        # As in a page's text, white space is no change.
        return "".join((result.data or "").split()) != "".join((earlier.data or "").split())

    def _now_asks_for_login(self, earlier: StoredPage, result: Result) -> bool:
        if not earlier.is_success or (earlier.placeholder == Placeholder.LOGIN and not result.is_redirect):
            return False
        # A record of an earlier format does not say whether its page had a form to log in all along.
        if earlier.fetched_at <= self._unexamined_until and earlier.title and earlier.title == result.title:
            return False
        return self._leads_to_login(result)

    def _leads_to_login(self, result: Result) -> bool:
        """Follows a redirect as far as the job has records."""
        step: Result | StoredPage | None = result
        for _ in range(MAX_REDIRECTS):
            if step is None or step.placeholder == Placeholder.LOGIN:
                return step is not None
            if not step.location or (step.status or 0) < 300:
                break
            step = self._catalog.pages.get(self._rules.key(step.location))
        return False

    def _postpone(self, key: bytes, now: float) -> None:
        """After a visit that told nothing, the page is due again after the shortest interval."""
        self._catalog.pages.set_due_at(
            key, now + min(self._settings.min_interval, self._settings.max_interval)
        )
