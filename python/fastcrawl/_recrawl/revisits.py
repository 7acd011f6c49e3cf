"""Compares a page's new result with its record, logs what changed, and decides whether to replace it.

It logs only what is sure. If a page's bytes differ, `comparison` reads both versions after the run.
"""

import json
import re
from collections.abc import Iterable, Sequence

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.changes import Revisit
from fastcrawl._catalog.pages import Freshness, NewRecord, StoredPage
from fastcrawl._catalog.redirects import follow, redirect_target
from fastcrawl._model.batch import Batch, Done, Outcome
from fastcrawl._model.reasons import Placeholder, VisitOutcome
from fastcrawl._model.result import Result, Skip
from fastcrawl._model.times import iso_time, unix_time
from fastcrawl._settings import Settings
from fastcrawl._store.admission import redirects, request_options, sitemaps
from fastcrawl._store.copies import CopyDetector
from fastcrawl._store.plugin import StorePlugin
from fastcrawl._store.recorder import Recorder

_NOT_REPLAYED = (
    "its handler was not called: a plain link fetched the page first, retry=False forbids sending it again, "
    "and {}"
)
_READ_FIELDS = ("status", "content_type", "encoding", "title", "noindex", "headers_hash")
_RANDOM = re.compile(r"[/:?=]random(?:[-_]?(?:page|post|article))?(?:\.\w+)?/?(?:[?&=]|$)", re.IGNORECASE)


def conclude_visits(
    catalog: Catalog, settings: Settings, copies: CopyDetector, visits: Iterable[tuple[Revisit, bool]]
) -> None:
    """Logs visits whose versions have now been compared, each with whether its page has changed."""
    changed = []
    for visit, has_changed in visits:
        catalog.changes.remove_uncompared(visit.key)
        if not (page := catalog.pages.get(visit.key)):
            continue
        outcome = VisitOutcome.CHANGED if has_changed else VisitOutcome.UNCHANGED
        catalog.recrawls.add_visit(page.url, outcome)
        catalog.pages.set_freshness(
            page.key, _freshness(settings, page, unix_time(page.fetched_at), visit, outcome)
        )
        if has_changed:
            catalog.changes.add(page.key, visit.recrawl, outcome, page.fetched_at)
            if page.is_success:
                changed.append((page.id, page.url, visit.fingerprint))
    copies.judge_changed(changed)


def _freshness(
    settings: Settings, page: StoredPage, visited_at: float, visit: Revisit, outcome: VisitOutcome
) -> Freshness:
    history, changed_at, false_hints = page.change_history, page.changed_at, page.false_hints
    if outcome is not VisitOutcome.UNCOMPARED:
        history = _core.after_visit(history, visit.elapsed, outcome.is_change)
        false_hints = 0 if outcome.is_change else (false_hints or 0) + int(visit.is_hinted)
    if outcome.is_change and visit.recrawl:
        changed_at = iso_time(visited_at)
    due_at = _core.due_at(visited_at, history, page.depth, (settings.min_interval, settings.max_interval))
    return Freshness(history, due_at, changed_at, false_hints)


def _looks_the_same(earlier: StoredPage, result: Result) -> bool:
    """Guesses from the records of two successes alone whether the page is unchanged."""
    is_read_alike = (result.size is None) == (earlier.size is None)
    if is_read_alike and (result.title, result.noindex) != (earlier.title, earlier.noindex):
        return False
    if result.fingerprint and earlier.fingerprint:
        return result.fingerprint[:16] == earlier.fingerprint[:16]
    if result.size is None or earlier.size is None:
        pairs = zip((earlier.etag, earlier.modified), result.validators, strict=True)
        return all(old == new for old, new in pairs if old)
    # A record of format 1 has no fingerprint.
    return result.size == earlier.size


def _has_moved(earlier: StoredPage, result: Result) -> bool:
    """Whether it ends at another URL. A page that sent us round for a cookie is its own location."""
    return (result.location or earlier.url) != (earlier.location or earlier.url)


def _is_another_random_page(earlier: StoredPage, result: Result) -> bool:
    """Whether it is an address such as /wiki/Special:Random, whose record keeps its first target."""
    is_temporary = result.status == earlier.status and result.status in (302, 303, 307)
    return is_temporary and not result.failed and not earlier.failed and bool(_RANDOM.search(earlier.url))


def _has_other_items(earlier: StoredPage, result: Result) -> bool:
    if result.extract_error != earlier.extract_error:
        return True
    old, new = earlier.data or "null", result.data or "null"
    return old != new and json.loads(old) != json.loads(new)


class RevisitRecorder(StorePlugin):
    """Records the result of a request that was queued again although it has a record."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._catalog = catalog = recorder.catalog
        self._settings = recorder.settings
        self._rules = recorder.admission.rules
        self._recrawl = catalog.recrawls.latest()
        self._extraction_since: str = catalog.meta.get("extraction_since", "")
        self._unexamined_until: str = catalog.meta.get("unexamined_until", "") or ""

    def on_repeat(self, result: Result, batch: Batch) -> bool | None:
        catalog, recorder, request = self._catalog, self._recorder, result.request
        if (is_hinted := catalog.recrawls.is_hinted(request.key)) is None:
            return None
        if earlier := catalog.pages.get(request.key):
            if not request.retry or request.known_failure:
                self._record_replay(result, earlier, batch)
                return True
            if not result.failed and recorder.lacked_its_options(result, batch):
                return False
            checked = redirects.check_revisit(catalog, self._rules, result, earlier, batch)
            if checked is None:
                return False
            result = recorder.limit_frame(checked)
        catalog.recrawls.remove_pending(request.key)
        batch.done.append(Done.of(request, Outcome.of(result)))
        if earlier:
            self._record_revisit(result, earlier, batch, is_hinted=is_hinted)
        elif result.status != 304:
            # Sitemaps are the only requests without a record that are revisited.
            sitemaps.record(catalog, recorder.admission, result, batch)
        return True

    def on_skip(self, skip: Skip, batch: Batch, now: float) -> bool:
        if is_pending := self._catalog.recrawls.remove_pending(skip.request.key):
            batch.done.append(Done.of(skip.request, Outcome.SKIPPED))
            self._catalog.recrawls.add_visit(skip.request.url, f"skipped as {skip.reason}")
            self._postpone(skip.request.key, now)
        return is_pending

    def on_records(self, results: Sequence[Result], batch: Batch, *, are_new: bool) -> None:
        self._settle_replaced_records(results)
        if are_new and self._recrawl.is_open:
            for result in results:
                if result.is_success:
                    self._log(result, VisitOutcome.NEW)

    def _record_revisit(self, result: Result, earlier: StoredPage, batch: Batch, *, is_hinted: bool) -> None:
        recorder, request = self._recorder, result.request
        batch.removed.append(_core.domain_of(request.url))
        outcome = self._compare(earlier, result)
        self._log(result, outcome)
        if record := self._replacement(result, earlier, outcome, is_hinted=is_hinted):
            self._catalog.versions.keep(request.key)
            recorder.replace(record, batch)
            if outcome.is_change:
                recorder.copies.recheck_copies_of(request.url)
            recorder.admit_links(result, recorder.admission.least_depth(result), batch)
        request_options.take_over_records(self._catalog, [request], batch)

    def _record_replay(self, result: Result, page: StoredPage, batch: Batch) -> None:
        """Adds to a record what a handler has made of its archived response, or an errback of its failure."""
        request = result.request
        self._catalog.recrawls.remove_pending(request.key)
        batch.done.append(Done.of(request, Outcome.SKIPPED))
        if result.failed and not result.extractor_called and not request.known_failure:
            error = _NOT_REPLAYED.format(result.cause or result.error)
            result = result._replace(data=page.data, extract_error=error, cause=None)
        if result.extractor_called or result.extract_error:
            page_id = self._catalog.pages.replace_items(result)
            if original := self._catalog.originals.get(page_id):
                _, fingerprint, domain = original
                self._recorder.copies.mark_or_index(page_id, fingerprint, domain)
        self._recorder.admit_links(result, page.depth, batch)

    def _compare(self, earlier: StoredPage, result: Result) -> VisitOutcome:
        """Says what a visit has found. A refusal such as 403 says nothing of the page, and so has failed."""
        status = result.status or 0
        if status == 304 and not result.failed:
            return VisitOutcome.CHANGED if result.noindex and not earlier.noindex else VisitOutcome.UNCHANGED
        if not earlier.is_success_or_redirect:
            if result.is_success:
                return VisitOutcome.NEW
            if result.failed:
                return VisitOutcome.FAILED
            is_same = (result.status, result.error) == (earlier.status, earlier.error)
            return VisitOutcome.UNCHANGED if is_same else VisitOutcome.CHANGED
        if status in (404, 410):
            return VisitOutcome.GONE
        if result.failed or status >= 400:
            return VisitOutcome.FAILED
        if not result.is_success or not earlier.is_success:
            is_same = (result.status, result.location) == (earlier.status, earlier.location)
            if is_same or _is_another_random_page(earlier, result):
                return VisitOutcome.UNCHANGED
            return VisitOutcome.LOGIN if self._now_asks_for_login(earlier, result) else VisitOutcome.CHANGED
        if not _looks_the_same(earlier, result) and self._now_asks_for_login(earlier, result):
            return VisitOutcome.LOGIN
        return self._compare_successes(earlier, result)

    def _replacement(
        self, result: Result, earlier: StoredPage, outcome: VisitOutcome, *, is_hinted: bool
    ) -> NewRecord | None:
        """The record that replaces the earlier one. If that should stay, it is updated and this is None."""
        request = result.request
        if outcome in (VisitOutcome.FAILED, VisitOutcome.LOGIN) and not earlier.failed:
            self._postpone(request.key, result.fetched_at)
            return None
        if self._recrawl.number and earlier.is_success and result.is_redirect and result.location:
            target_key = self._catalog.key_of(self._rules, result.location)
            self._catalog.replaced_records.keep(request.key, target_key)
        is_alike = earlier.fetched_at >= self._extraction_since
        if self._recrawl.number and is_alike and result.is_success and not result.extract_error:
            self._catalog.lost_fields.note(request.key, earlier.data, result.data, self._recrawl.began_at)
        elapsed = result.fetched_at - unix_time(earlier.fetched_at)
        is_same = _looks_the_same(earlier, result)
        visit = Revisit(request.key, self._recrawl.number, elapsed, is_hinted, is_same, result.fingerprint)
        if outcome is VisitOutcome.UNCOMPARED:
            self._catalog.changes.add_uncompared(visit)
        record = NewRecord(
            result=result,
            depth=request.depth,
            domain=_core.domain_of(request.url),
            id=earlier.id,
            **_freshness(self._settings, earlier, result.fetched_at, visit, outcome)._asdict(),
        )
        if (result.status == 304 and not result.failed) or _is_another_random_page(earlier, result):
            self._catalog.pages.mark_not_modified(record)
            return None
        if self._recrawl.number and not outcome.is_change and earlier.fingerprint and result.is_success:
            # Which page is a copy of which would otherwise follow the order of the visits.
            unchanged = result._replace(fingerprint=earlier.fingerprint)
            return record._replace(result=unchanged, is_judged=True, duplicate_of=earlier.duplicate_of)
        return record

    def _settle_replaced_records(self, results: Sequence[Result]) -> None:
        """Gives pages their earlier records back if they turn out to redirect to a login."""
        replaced_records = self._catalog.replaced_records
        if not self._recrawl.number or replaced_records.is_empty():
            return
        for result in results:
            key = result.request.key
            if self._leads_to_login(result):
                replaced_records.restore(key, self._recrawl.number, VisitOutcome.LOGIN)
            elif result.is_redirect and result.location:
                replaced_records.follow_redirect(key, self._catalog.key_of(self._rules, result.location))
            else:
                replaced_records.drop(key)

    def _log(self, result: Result, outcome: VisitOutcome) -> None:
        if not self._recrawl.number or outcome is VisitOutcome.UNCOMPARED:
            return
        self._catalog.recrawls.add_visit(result.request.url, outcome)
        if outcome.is_change:
            self._catalog.changes.add(
                result.request.key, self._recrawl.number, outcome, iso_time(result.fetched_at)
            )

    def _compare_successes(self, earlier: StoredPage, result: Result) -> VisitOutcome:
        # Before the first recrawl, a page is fetched again only to get its body or its items.
        is_logged = self._recrawl.number > 0
        # Items that were extracted in another way say nothing about the page.
        has_other_items = earlier.fetched_at >= self._extraction_since and _has_other_items(earlier, result)
        if is_logged and (has_other_items or _has_moved(earlier, result)):
            return VisitOutcome.CHANGED
        if not is_logged or not result.capture or result.size is None or earlier.body != "stored":
            return VisitOutcome.UNCHANGED if _looks_the_same(earlier, result) else VisitOutcome.CHANGED
        is_read_alike = all(getattr(result, name) == getattr(earlier, name) for name in _READ_FIELDS)
        # A page that has other captures, such as a DOM, can change while its response stays the same.
        is_comparable = is_read_alike and not result.extra_captures
        if is_comparable and self._catalog.changes.has_digest(earlier.key, result.capture.digest):
            return VisitOutcome.UNCHANGED
        # The fingerprint of a file that is not text is a hash of all its bytes.
        if not result.encoding and not _looks_the_same(earlier, result):
            return VisitOutcome.CHANGED
        return VisitOutcome.UNCOMPARED

    def _now_asks_for_login(self, earlier: StoredPage, result: Result) -> bool:
        if not earlier.is_success or (earlier.placeholder == Placeholder.LOGIN and not result.is_redirect):
            return False
        # A record of an earlier format does not say whether its page had a form to log in all along.
        if earlier.fetched_at <= self._unexamined_until and earlier.title and earlier.title == result.title:
            return False
        return self._leads_to_login(result)

    def _leads_to_login(self, result: Result) -> bool:
        """Whether a result is a login page, or redirects to one that has a record."""
        hops = follow(self._catalog, self._rules, redirect_target(result))
        return Placeholder.LOGIN in (result.placeholder, *(hop.placeholder for hop in hops))

    def _postpone(self, key: bytes, now: float) -> None:
        """Makes a page due again after the shortest interval, since its visit has told nothing."""
        shortest = min(self._settings.min_interval, self._settings.max_interval)
        self._catalog.pages.set_due_at(key, now + shortest)
