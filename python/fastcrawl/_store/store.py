"""The Store: the one commit point. A task is done when its record and its links are in the same commit."""

import contextlib
from collections.abc import Iterator

from fastcrawl._files.folder import Folder
from fastcrawl._model import SCHEDULER, Answer, Batch, Feed, Mail, Results, Sync
from fastcrawl._settings import Settings
from fastcrawl._store.admission import sitemaps
from fastcrawl._store.admission.copies import Copies
from fastcrawl._store.admission.links import SIEVE_SLOTS, Intake
from fastcrawl._store.bodies.archive import Archive
from fastcrawl._store.catalog.catalog import get_meta, open_to_write
from fastcrawl._store.catalog.journal import Journal
from fastcrawl._store.recorder import Recorder
from fastcrawl._store.revisits import Pages

GROUP_BYTES = 12_000_000
"""Of the messages that a Store which is behind takes together."""


class Store:
    """After an exception it must be dropped: its sieve may hold links that were never committed."""

    def __init__(self, folder: Folder, settings: Settings, sieve_slots: int = SIEVE_SLOTS) -> None:
        self._folder = folder
        self._settings = settings
        self._db = open_to_write(folder)
        self._journal = Journal(self._db)
        self._intake = Intake(self._db, settings, sieve_slots)
        self._archive = Archive(folder, self._db)
        self._copies = Copies(folder, self._db)
        pages = Pages(self._db, settings, self._archive, self._copies)
        self._recorder = Recorder(self._db, settings, self._intake, pages)

    @property
    def head(self) -> int:
        return self._journal.head

    def handle(self, message: object, now: float) -> Mail:
        match message:
            case Results():
                return [(SCHEDULER, self._on_results(message, now))]
            case Sync():
                return [(SCHEDULER, self._on_sync(message))]
        return []

    def handle_all(self, messages: list[object], now: float) -> Mail:
        """All the results go into one commit: each commit costs two syncs, and pages all over the indexes."""
        results, others = Results(), []
        for message in messages:
            if isinstance(message, Results):
                results.extend(message)
            else:
                others.append(message)
        return [each for message in [results] * bool(results) + others for each in self.handle(message, now)]

    def close(self) -> None:
        self._copies.committed(is_last=True)
        self._db.close()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        yield
        self._archive.flush()
        self._folder.commit(self._db)
        self._copies.committed()

    def _on_results(self, results: Results, now: float) -> Feed:
        batch = Batch(pauses=[(rest.domain, now + rest.seconds) for rest in results.pauses])
        with self._transaction():
            for hop in results.hops:
                self._archive.add_hop(hop)
            recorded = self._recorder.record_all(results.pages, batch)
            for skip in results.skips:
                self._recorder.skip(skip, batch, now)
            for report in results.reports:
                if isinstance(report, Answer) and report.robots_of:
                    self._keep_robots(report.robots_of, report.body, batch)
            batches = [batch] if self._journal.append(batch, always=recorded) else []
        return Feed(batches, self.head, results.reports)

    def _on_sync(self, sync: Sync) -> Feed:
        idle = sync.idle and sync.cursor == self.head
        if sync.trim > self._journal.trimmed:
            with self._transaction():
                self._journal.trim(sync.trim)
        if idle and get_meta(self._db, "scope_grew", False):
            with self._transaction():
                self._intake.rejudge(self._journal, everything=False)
        return Feed(self._journal.after(sync.cursor), self.head, [], idle and sync.cursor == self.head)

    def _keep_robots(self, origin: str, body: bytes, batch: Batch) -> None:
        """For `explain` and for its sitemaps: the Scheduler has its own copy."""
        self._db.execute("DELETE FROM robots WHERE origin = ?", (origin,))
        if body:
            self._db.execute("INSERT INTO robots VALUES (?, ?)", (origin, body))
        if body and self._settings.follow_sitemaps:
            sitemaps.queue_from_robots(self._db, self._intake, origin, body, batch)
