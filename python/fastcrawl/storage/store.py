"""The Store: the one commit point. A task is done when its record and its links are in the same commit."""

import contextlib
from collections.abc import Iterator
from datetime import UTC, datetime

from fastcrawl import _core
from fastcrawl.policy.messages import (
    BARE,
    SCHEDULER,
    SITEMAP,
    Answer,
    Batch,
    Done,
    Feed,
    Found,
    Mail,
    Page,
    Results,
    Skip,
    Sync,
    Task,
)
from fastcrawl.policy.refusal import NO_HTTPS
from fastcrawl.settings import Settings
from fastcrawl.storage import sitemaps
from fastcrawl.storage.database import get_meta, open_to_write
from fastcrawl.storage.folder import Folder
from fastcrawl.storage.intake import SIEVE_SLOTS, Intake
from fastcrawl.storage.journal import Journal
from fastcrawl.storage.redirects import way_back

_INSERT = """
    INSERT INTO pages (key, url, depth, referrer, domain, fetched_at, status, error, location, content_type,
                       encoding, size, title, data, extract_error, noindex, failed, kind, cause)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
"""


def iso_time(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Store:
    """After an exception it must be dropped: its sieve may hold links that were never committed."""

    def __init__(self, folder: Folder, settings: Settings, sieve_slots: int = SIEVE_SLOTS) -> None:
        self._folder = folder
        self._settings = settings
        self._db = open_to_write(folder)
        self._journal = Journal(self._db)
        self._intake = Intake(self._db, settings, sieve_slots)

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

    def close(self) -> None:
        self._db.close()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        yield
        self._folder.commit(self._db)

    def _on_results(self, results: Results, now: float) -> Feed:
        batch = Batch(pauses=[(rest.domain, now + rest.seconds) for rest in results.pauses])
        with self._transaction():
            recorded = sum([self._record(page, batch) for page in results.pages])
            for skip in results.skips:
                self._skip(skip, batch)
            for report in results.reports:
                if isinstance(report, Answer) and report.robots_of:
                    self._keep_robots(report.robots_of, report.body, batch)
            batches = [batch] if self._journal.append(batch, always=recorded > 0) else []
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

    def _record(self, page: Page, batch: Batch) -> bool:
        """False for a repeat. Only a success replaces a record, and only that of a failure."""
        task, table = page.task, _table_of(page.task)
        earlier = self._db.execute(f"SELECT failed FROM {table} WHERE key = ?", (task.key,)).fetchone()
        if page.redirects and page.location and (not earlier or earlier[0]):
            page = self._close_circle(page, page.location, batch)
        if earlier and (page.failed or not earlier[0]):
            return False
        if earlier:
            self._db.execute(f"DELETE FROM {table} WHERE key = ?", (task.key,))
        skipped = self._db.execute(
            "DELETE FROM skipped WHERE key = ? RETURNING queued", (task.key,)
        ).fetchall()
        domain = _core.domain_of(task.url)
        if not earlier and skipped != [(1,)]:
            outcome = "skipped" if task.kind == SITEMAP else "failed" if page.failed else "fetched"
            batch.done.append(Done(task.key, domain, outcome))
        if task.kind == SITEMAP:
            sitemaps.record(self._db, self._intake, page, batch)
        else:
            self._insert(page, domain, batch)
        return True

    def _insert(self, page: Page, domain: str, batch: Batch) -> None:
        task = page.task
        depth = self._intake.least_depth(task, page.links, page.redirects)
        self._db.execute(
            _INSERT,
            (
                *(task.key, task.url, depth, task.referrer, domain, iso_time(page.fetched_at)),
                *(page.status, page.error, page.location, page.content_type, page.encoding, page.size),
                *(page.title, page.data, page.extract_error, page.noindex, page.failed),
                *(task.kind or None, page.cause),
            ),
        )
        if page.redirects and task.is_seed and page.location:
            self._intake.add_roots([page.location])
        if page.redirects:
            kind = "" if task.kind == BARE else task.kind
            self._intake.follow(Found(page.links, depth, task.url, task.hops + 1, kind), batch)
        elif page.links:
            self._intake.follow(Found(page.links, depth + 1, task.url), batch)

    def _close_circle(self, page: Page, location: str, batch: Batch) -> Page:
        """A visitor that was sent round for a cookie asks for the first page again. Else it is a loop."""
        task = page.task
        if not (hops := way_back(self._db, self._intake.rules, task, location)):
            return page
        if not page.has_cookies or task.referrer != hops[-1].url:
            return page._replace(error="redirect_loop", failed=True)
        self._db.execute("DELETE FROM pages WHERE key = ?", (hops[0].key,))
        batch.requeued.append(hops[0]._replace(hops=task.hops + 1))
        batch.unrecorded.append(_core.domain_of(hops[0].url))
        return page

    def _keep_robots(self, origin: str, body: bytes, batch: Batch) -> None:
        """For `explain` and for its sitemaps: the Scheduler has its own copy."""
        self._db.execute("DELETE FROM robots WHERE origin = ?", (origin,))
        if body:
            self._db.execute("INSERT INTO robots VALUES (?, ?)", (origin, body))
        if body and self._settings.follow_sitemaps:
            sitemaps.queue_from_robots(self._db, self._intake, origin, body, batch)

    def _skip(self, skip: Skip, batch: Batch) -> None:
        task = skip.task
        changed = self._db.execute(
            "INSERT INTO skipped (key, url, reason, depth, referrer, kind, queued) "
            "SELECT ?1, ?2, ?3, ?4, ?5, ?6, 1 "
            f"WHERE NOT EXISTS (SELECT 1 FROM {_table_of(task)} WHERE key = ?1) ON CONFLICT DO UPDATE "
            "SET url = ?2, reason = ?3, depth = ?4, referrer = ?5, kind = ?6, queued = 1 WHERE NOT queued",
            (task.key, task.url, skip.reason, task.depth, task.referrer, task.kind or None),
        ).rowcount
        if changed:
            batch.done.append(Done(task.key, _core.domain_of(task.url), "skipped"))
        if skip.reason == NO_HTTPS:
            plain = _core.resolve("http" + task.url.removeprefix("https"))
            self._intake.add_roots([plain])
            self._intake.follow(Found(self._intake.rules.pack([plain]), 0, task.url), batch)


def _table_of(task: Task) -> str:
    return "sitemaps" if task.kind == SITEMAP else "pages"
