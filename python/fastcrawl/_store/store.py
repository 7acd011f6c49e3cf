"""The Store: commits results. A request is done when its record, body and links are in the same commit."""

import contextlib
from collections.abc import Callable, Iterator

from fastcrawl._archive.archive import remove_finished_downloads
from fastcrawl._archive.committer import CaptureCommitter
from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import Folder
from fastcrawl._model import SCHEDULER, Outgoing
from fastcrawl._model.batch import Batch, Commits, Poll
from fastcrawl._model.capture import PayloadQuery
from fastcrawl._model.http import LARGE_BODY_BYTES
from fastcrawl._model.lease import PlainLease, SendOnce
from fastcrawl._model.result import ResultBatch, SiteCheck
from fastcrawl._model.signals import SiteFile
from fastcrawl._model.steering import Steering
from fastcrawl._settings import Settings
from fastcrawl._store import send_once
from fastcrawl._store.admission import errbacks, sitemaps
from fastcrawl._store.admission.links import LinkAdmission
from fastcrawl._store.admission.seeds import LongSeedList
from fastcrawl._store.admission.steering import admit_steered
from fastcrawl._store.budgets import USUAL, Budgets
from fastcrawl._store.copies import CopyDetector
from fastcrawl._store.plugin import StorePlugin
from fastcrawl._store.recorder import Recorder


class Store:
    """The one writer of the job's database.

    It must not be used after an exception, since its caches may hold links that were never committed.
    """

    def __init__(
        self,
        folder: Folder,
        settings: Settings,
        budgets: Budgets = USUAL,
        plugins: Callable[[Recorder], list[StorePlugin]] = lambda recorder: [],
    ) -> None:
        self._settings = settings
        self._catalog = Catalog.open(folder)
        if budgets.database_bytes:
            self._catalog.use_memory(budgets.database_bytes)
        self._admission = LinkAdmission(self._catalog, settings, budgets.recent_links)
        self._archive = CaptureCommitter(self._catalog)
        self._copies = CopyDetector(self._catalog, budgets.copy_index_bytes)
        self._seeds = LongSeedList(self._catalog, self._admission)
        self._seeds_sequence = self._catalog.journal.head
        """No more seeds are read until the Scheduler has applied the batches up to this one."""
        self._recorder = Recorder(self._catalog, settings, self._admission, self._archive, self._copies)
        self._plugins = self._recorder.plugins = plugins(self._recorder)

    def receive(self, messages: list[object], now: float) -> Outgoing:
        """Handles messages. All their results go into one commit, since each costs a sync of the disk."""
        batches = [message for message in messages if isinstance(message, ResultBatch)]
        leases: Outgoing = []
        if plain_leases := [message for message in messages if isinstance(message, PlainLease)]:
            with self._transaction():
                for key, lease in plain_leases:
                    self._catalog.request_options.note_sent(key, lease)
        if to_send_once := [message for message in messages if isinstance(message, SendOnce)]:
            with self._transaction():
                leases, ended = send_once.note_leases(self._catalog, self._settings, to_send_once, now)
            batches += [ended] if ended else []
        answers = [self._commit(batches, now)] if batches else []
        if polls := [message for message in messages if isinstance(message, Poll)]:
            answers.append(self._answer(polls[-1], now))
        queries = [message for message in messages if isinstance(message, PayloadQuery)]
        known = [(query.fetcher, self._archive.answer(query)) for query in queries]
        return [*leases, *known, *((SCHEDULER, answer) for answer in answers)]

    def steer(self, steering: Steering) -> Outgoing:
        """Commits the URLs that a Steering adds, and sends them on before the batch of any later commit."""
        journal = self._catalog.journal
        last_sent = journal.head
        with self._transaction():
            admit_steered(self._catalog, self._admission, steering)
        return [(SCHEDULER, Commits(journal.after(last_sent), journal.head, [], self._seeds.lines_left))]

    def close(self) -> None:
        for plugin in self._plugins:
            plugin.close()
        self._admission.close()
        self._copies.after_commit(is_last=True)
        self._catalog.close()

    def abandon(self) -> None:
        """Closes the database after an exception. What was not committed is rolled back."""
        self._catalog.close()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._catalog.transaction():
            yield
            self._admission.before_commit()
            self._archive.flush()
        self._copies.after_commit()
        self._seeds.after_commit()

    def _commit(self, messages: list[ResultBatch], now: float) -> Commits:
        journal = self._catalog.journal
        results = ResultBatch()
        with self._transaction():
            for message in messages:
                if not message.written or self._archive.take_write(message.written):
                    results.extend(message)
            batch = Batch(pauses=[(pause.domain, now + pause.seconds) for pause in results.pauses])
            for capture in results.lone_captures:
                # A robots.txt is still read after `remove` has matched it.
                if not self._admission.removed.matches(capture.url):
                    self._archive.add_lone(capture)
            for plugin in self._plugins:
                results.reports += plugin.on_results(list(results.results.detailed().values()))
            has_recorded = self._recorder.record_all(results.results, batch)
            for skip in results.skips:
                self._recorder.skip(skip, batch, now)
            for plugin in self._plugins:
                plugin.on_reports(results.reports)
            for report in results.reports:
                send_once.note_report(self._catalog, report)
                if isinstance(report, SiteCheck) and report.robots_of:
                    self._keep_site_file(report.robots_of, report, batch, now)
            for plugin in self._plugins:
                plugin.on_batch(batch)
            batches = [batch] if journal.append(batch, even_if_empty=has_recorded) else []
        for plugin in self._plugins:
            plugin.after_commit(batch)
        if results.results.largest_size() > LARGE_BODY_BYTES:
            remove_finished_downloads(self._catalog)
        return Commits(batches, journal.head, results.reports, self._seeds.lines_left)

    def _answer(self, poll: Poll, now: float) -> Commits:
        journal = self._catalog.journal
        sent_up_to = poll.cursor if poll.is_behind else journal.head
        if poll.trim > journal.trimmed:
            with self._transaction():
                journal.trim(poll.trim)
        wants_seeds = self._seeds.lines_left > 0 and not poll.must_stop
        if wants_seeds and self._seeds_sequence <= poll.cursor:
            with self._transaction():
                self._seeds.admit_more()
            self._seeds_sequence = journal.head
        is_idle = poll.idle and not wants_seeds
        # Links that were out of scope before a seed came or redirected are judged again at the end.
        if is_idle and poll.cursor == journal.head and self._catalog.meta.get("scope_grew", False):
            with self._transaction():
                self._admission.reconsider(only_out_of_scope=True)
        self._review_aliases(is_drained=is_idle and poll.cursor == journal.head and not poll.must_stop)
        if is_idle and poll.cursor == journal.head and not poll.must_stop:
            self._queue_refusals()
        may_end = [plugin.poll(poll.cursor if is_idle else None, now) for plugin in self._plugins]
        drained = is_idle and all(may_end) and poll.cursor == journal.head
        notice = next((plugin.notice for plugin in self._plugins if plugin.notice), "")
        return Commits(journal.after(sent_up_to), journal.head, [], self._seeds.lines_left, drained, notice)

    def _review_aliases(self, *, is_drained: bool) -> None:
        if self._admission.aliases.needs_review(is_drained=is_drained):
            with self._transaction():
                batch = Batch()
                self._admission.aliases.review(batch, is_drained=is_drained)
                self._catalog.journal.append(batch)

    def _queue_refusals(self) -> None:
        if self._catalog.request_options.has_errbacks():
            with self._transaction():
                errbacks.queue_refusals(self._catalog, self._admission.rules, self._settings.max_depth)

    def _keep_site_file(self, origin: str, check: SiteCheck, batch: Batch, now: float) -> None:
        """Stores a file for `usage`, `explain` and --follow-sitemaps. The Scheduler obeys its own copy."""
        body = check.body
        self._catalog.site_files.add(origin, check.file, body, check.fetched_at or now)
        if check.file is not SiteFile.ROBOTS_TXT:
            return
        if body and self._settings.follow_sitemaps:
            sitemaps.queue_from_robots(self._catalog, self._admission, origin, body, batch)
        if self._settings.follow_sitemaps and self._settings.check_links:
            sitemaps.queue_unnamed(self._catalog, self._admission, self._settings, origin, body, batch)
