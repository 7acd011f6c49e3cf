"""The Recorder: turns each result into a record exactly once, and admits the links that it leads to."""

import math
from collections import Counter

from fastcrawl import _core
from fastcrawl._archive.committer import CaptureCommitter
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.pages import NewRecord
from fastcrawl._model.batch import Batch, Done, Links, Outcome
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import Kind
from fastcrawl._model.result import Result, Results, Skip
from fastcrawl._settings import Settings
from fastcrawl._settings.refusal import refusal
from fastcrawl._store.admission import redirects, request_options, sitemaps
from fastcrawl._store.admission.links import LinkAdmission
from fastcrawl._store.admission.results import admit_found
from fastcrawl._store.copies import CopyDetector
from fastcrawl._store.plugin import StorePlugin


class Recorder:
    """Records results within the Store's transaction, and notes in a batch what the Scheduler must learn."""

    def __init__(
        self,
        catalog: Catalog,
        settings: Settings,
        admission: LinkAdmission,
        archive: CaptureCommitter,
        copies: CopyDetector,
    ) -> None:
        self.catalog = catalog
        self.settings = settings
        self.admission = admission
        self.archive = archive
        self.copies = copies
        self.plugins: list[StorePlugin] = []

    def record_all(self, results: Results, batch: Batch) -> bool:
        """Records results, and returns False if all were repeats. New pages are written together."""
        admission = self.admission
        if admission.removed.patterns:
            results = Results.of(admission.removed.refuse_in_results(list(results)))
        if has_options := not self.catalog.request_options.is_empty():
            admission.spellings.move_foreign_options(each.request for each in results)
        if not admission.aliases.sample_keys.isdisjoint(results.keys()):
            results = Results.of(each for each in results if not self._is_repeat_of_twin(each, batch))
        keys, detailed = results.keys(), results.detailed()
        known, once_refused = self.catalog.pages.recorded_or_skipped(keys)
        new, others = [], []
        for index, key in enumerate(keys):
            result = detailed.get(index)
            if key in known or (result and (result.is_redirect or not result.request.kind.has_record)):
                others.append(index)
            elif not (has_options and self._is_void(result or results[index], batch)):
                new.append(index)
            known.add(key)
        if accepted := self._within_limits(results.take(new), batch):
            self._record_new(accepted, once_refused, batch)
        recorded = [self._record_one(results[index], batch) for index in others]
        return bool(new) or any(recorded)

    def skip(self, skip: Skip, batch: Batch, now: float) -> None:
        request = skip.request
        if request.alias_of:
            self.admission.aliases.note(request, batch)
            return
        self.admission.aliases.on_skip(skip)
        self.admission.spellings.move_foreign_options([request])
        if any(plugin.on_skip(skip, batch, now) for plugin in self.plugins):
            return
        self._add_skip(skip, batch)
        if skip.reason is SkipReason.NO_HTTPS:
            url = _core.resolve("http" + request.url.removeprefix("https"))
            self.admission.follow_seed(url, batch)
            self.admission.admit(Links(self.admission.rules.pack([url]), 0, request.url), batch)

    def _is_repeat_of_twin(self, result: Result, batch: Batch) -> bool:
        """Skips an alias that was fetched as a sample, and returns True, if it only repeats its twin."""
        if not self.admission.aliases.is_repeat(result, batch):
            return False
        self._add_skip(Skip(result.request, SkipReason.ALIAS), batch)
        self.admit_links(result, result.request.depth, batch)
        return True

    def _record_one(self, result: Result, batch: Batch) -> bool:
        """Records any result, or returns False. Outside a revisit, only a success replaces a failure."""
        catalog, request = self.catalog, result.request
        table = catalog.results_of(request.kind)
        earlier_failed = table.has_failed(request.key)
        is_first = earlier_failed is None
        if not is_first:
            for plugin in self.plugins:
                if (has_recorded := plugin.on_repeat(result, batch)) is not None:
                    return has_recorded
        if is_first and request.kind.has_record and not self._within_limits(Results.of([result]), batch):
            return False
        if request.kind.has_record and (is_first or earlier_failed):
            result = redirects.check_first_visit(catalog, self.admission.rules, result, batch)
        if not is_first:
            if result.failed or not earlier_failed or result.status == 304:
                return False
            table.delete(request.key)
        if skipped := catalog.skipped.get(request.key):
            self.admission.spellings.clear_refusal(request)
        if is_first and not (skipped and skipped.was_queued):
            if self._is_void(result, batch):
                return False
            batch.done.append(Done.of(request, Outcome.of(result)))
        if request.kind is Kind.SITEMAP:
            sitemaps.record(catalog, self.admission, result, batch)
        elif request.kind is Kind.CHECK:
            catalog.checks.put(result)
            self.admit_links(result, request.depth, batch)
        else:
            self._add_records(Results.of([result]), batch)
        return True

    def _record_new(self, results: Results, once_refused: set[bytes], batch: Batch) -> None:
        """Records the first results of pages. Links to those in `once_refused` have been skipped before."""
        done = results.outcomes()
        for index, (key, _, _) in enumerate(done):
            if key in once_refused:
                self.admission.spellings.clear_refusal(results[index].request)
        for index, result in results.detailed().items():
            done[index] = Done.of(result.request, Outcome.of(result))
        self._add_records(results, batch)
        batch.done += done

    def _add_records(self, results: Results, batch: Batch) -> None:
        detailed = results.detailed()
        for index, result in detailed.items():
            if (limited := self.limit_frame(result)) is not result:
                results[index] = detailed[index] = limited
        admission = self.admission
        depths = list(map(admission.least_depth, results)) if admission.tracks_depths else results.depths()
        self._write(results, depths, batch)
        request_options.take_over_records(self.catalog, (each.request for each in results), batch)
        for index, result in detailed.items():
            self.admit_links(result, depths[index], batch)
        admission.admit_pages(results.plain_links(depths), batch)

    def replace(self, record: NewRecord, batch: Batch) -> None:
        """Writes a record in the place of the one that its key has."""
        self.catalog.pages.delete_with_anchors(record.result.request.key)
        self._write(Results.of([record.result]), [record.depth], batch, record)

    def _write(
        self, results: Results, depths: list[int], batch: Batch, replacement: NewRecord | None = None
    ) -> None:
        """Inserts the records and their captures. Every record that comes of a result is written here."""
        intervals = self.settings.min_interval, self.settings.max_interval
        first_id = self.catalog.pages.insert(
            results, depths, self.archive.add(results), intervals, replacement
        )
        for result in results.detailed().values():
            for capture in result.extra_captures:
                self.archive.add_once(capture, brought_by=result.request.key)
        if not (replacement and replacement.is_judged):
            self.copies.add_new(results.fingerprints(first_id))
        for plugin in self.plugins:
            plugin.on_records(results, batch, are_new=not replacement)

    def _within_limits(self, results: Results, batch: Batch) -> Results:
        """Returns the results that the page limits have room for, and skips the others.

        The Scheduler leases no more requests than the limits leave room for. But the result of an expired
        lease can still arrive after its room has gone to another request, and only the Store can refuse it.
        """
        limit, domain_limit = self.settings.max_pages, self.settings.max_pages_per_domain
        if not limit and not domain_limit:
            return results
        pages, domains = self.catalog.pages, results.domains()
        room = (limit or math.inf) - pages.count()
        counts = Counter({domain: pages.count_in(domain) for domain in set(domains)} if domain_limit else {})
        accepted: list[int] = []
        for index, domain in enumerate(domains):
            if len(accepted) >= room:
                self._add_skip(Skip(results[index].request, SkipReason.MAX_PAGES), batch)
            elif domain_limit and counts[domain] >= domain_limit:
                self._add_skip(Skip(results[index].request, SkipReason.MAX_PAGES_PER_DOMAIN), batch)
            else:
                accepted.append(index)
                counts[domain] += 1
        return results.take(accepted)

    def _add_skip(self, skip: Skip, batch: Batch) -> None:
        if self.catalog.skipped.add_queued(skip, self.catalog.results_of(skip.request.kind)):
            batch.done.append(Done.of(skip.request, Outcome.SKIPPED))

    def _is_void(self, result: Result, batch: Batch) -> bool:
        """Queues a request again, and returns True, if it lacked options on which its result depends."""
        # A handler gets a page even if the job has no extractor, or if --extract-on leaves the page out.
        needs_options = result.extractor_called or result.is_success or result.is_redirect
        return needs_options and self.lacked_its_options(result, batch)

    def lacked_its_options(self, result: Result, batch: Batch) -> bool:
        return request_options.requeue_if_options_were_missing(self.catalog, result, batch)

    def limit_frame(self, result: Result) -> Result:
        """Drops the links and items of an asset, such as a frame, unless a link to it would be followed."""
        request = result.request
        if request.kind is not Kind.ASSET or result.is_redirect:
            return result
        if refusal(self.settings, self.admission.rules, request._replace(kind=Kind.PAGE)) is None:
            return result
        anchors = result.anchors if result.content_type == "text/css" else b""
        return result._replace(
            links=b"", anchors=anchors, follows=(), data=None, extract_error=None, extractor_called=False
        )

    def admit_links(self, result: Result, depth: int, batch: Batch) -> None:
        admit_found(self.catalog, self.admission, result, depth, batch)
