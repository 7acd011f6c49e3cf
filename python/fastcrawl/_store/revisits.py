"""Writes a record: for the first time, or for a later visit, which may leave it as it is."""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._files.warc import iso_time
from fastcrawl._jobs import recrawl
from fastcrawl._model import ASSET, Page, Task
from fastcrawl._settings import Settings
from fastcrawl._store.admission import freshness
from fastcrawl._store.admission.copies import Copies
from fastcrawl._store.bodies.archive import Archive
from fastcrawl._store.catalog import sql as bulk

NEW, CHANGED, GONE, UNCHANGED, FAILED = "new", "changed", "gone", "unchanged", "failed"
_COLUMNS = """
    id, key, url, depth, referrer, domain, fetched_at, status, error, location, content_type, encoding, size,
    title, data, extract_error, noindex, failed, kind, cause, latency, capture, extracted, etag, modified,
    fingerprint, history, due_at, changed_at, false_hints""".replace(",", "").split()

Entry = tuple[Page, int, str]
"""A page, its depth and its domain."""


class Earlier(NamedTuple):
    """The columns that a later visit needs."""

    id: int | None = None
    fetched_at: str = ""
    status: int | None = None
    failed: bool = False
    location: str | None = None
    size: int | None = None
    title: str | None = None
    etag: str | None = None
    modified: str | None = None
    fingerprint: bytes | None = None
    history: bytes | None = None
    changed_at: str | None = None
    false_hints: int | None = None

    @property
    def is_success(self) -> bool:
        return not self.failed and 200 <= (self.status or 0) < 300

    @property
    def is_there(self) -> bool:
        """Or redirects."""
        return not self.failed and 200 <= (self.status or 0) < 400


def outcome_of(earlier: Earlier, page: Page) -> str:
    """A refusal such as 403 says nothing of the page, so it counts as a failure."""
    status = page.status or 0
    if status == 304 and not page.failed:
        return UNCHANGED
    if not earlier.is_there:
        return NEW if page.is_success else FAILED if page.failed else UNCHANGED
    if status in (404, 410):
        return GONE
    if page.failed or status >= 400:
        return FAILED
    if not page.is_success or not earlier.is_success:
        is_same = page.is_success == earlier.is_success and page.location == earlier.location
    elif page.fingerprint and earlier.fingerprint:
        is_same = page.fingerprint[:16] == earlier.fingerprint[:16]
    elif page.size is None or earlier.size is None:
        is_same = page.validators == (earlier.etag, earlier.modified) or not (
            earlier.etag or earlier.modified
        )
    else:
        # A record of format 1 has no fingerprint.
        is_same = (page.size, page.title) == (earlier.size, earlier.title)
    return UNCHANGED if is_same else CHANGED


class Pages:
    def __init__(self, db: sqlite3.Connection, settings: Settings, archive: Archive, copies: Copies) -> None:
        self._db = db
        self._settings = settings
        self._archive = archive
        self._copies = copies
        self._recrawl = recrawl.Recrawl.of(db)

    @property
    def recrawls(self) -> int:
        return self._recrawl.number

    def add(self, entries: Sequence[Entry]) -> None:
        self._insert(entries, Earlier(), None)
        for page, _, _ in entries if self._recrawl.is_open else ():
            if page.is_success:
                self._log(page, NEW)

    def earlier(self, key: bytes) -> Earlier:
        query = f"SELECT {', '.join(Earlier._fields)} FROM pages WHERE key = ?"
        return Earlier(*self._db.execute(query, (key,)).fetchone())

    def revisit(self, page: Page, depth: int, earlier: Earlier, *, is_hinted: bool) -> bool:
        """True if the page replaces the record. The archive keeps both."""
        outcome, key = outcome_of(earlier, page), page.task.key
        self._log(page, outcome)
        if outcome == FAILED and not earlier.failed:
            self._put_off(key, page.fetched_at)
            return False
        is_change = outcome in (NEW, CHANGED, GONE)
        elapsed = page.fetched_at - recrawl.unix_time(earlier.fetched_at)
        history = freshness.after_visit(recrawl.unpack(earlier.history), elapsed, is_change)
        false_hints = 0 if is_change else (earlier.false_hints or 0) + is_hinted
        if page.status == 304 and not page.failed:
            due_at = recrawl.due_at(self._settings, page.fetched_at, history, depth)
            self._db.execute(
                "UPDATE pages SET fetched_at = ?, history = ?, due_at = ?, false_hints = ?, "
                "etag = ifnull(?, etag), modified = ifnull(?, modified) WHERE key = ?",
                (
                    iso_time(page.fetched_at),
                    recrawl.pack(history),
                    due_at,
                    false_hints,
                    *page.validators,
                    key,
                ),
            )
            return False
        changed_at = iso_time(page.fetched_at) if is_change else earlier.changed_at
        for table in ("pages", "anchors"):
            self._db.execute(f"DELETE FROM {table} WHERE key = ?", (key,))
        earlier = earlier._replace(changed_at=changed_at, false_hints=false_hints)
        self._insert([(page, depth, _core.domain_of(page.task.url))], earlier, history)
        if is_change:
            self._copies.release(page.task.url)
        return True

    def pass_over(self, task: Task, reason: str, now: float) -> None:
        """A rule now keeps the crawl from a page that has a record."""
        self._db.execute("INSERT INTO visits VALUES (NULL, ?, ?)", (task.url, f"skipped as {reason}"))
        self._put_off(task.key, now)

    def _put_off(self, key: bytes, now: float) -> None:
        """For a visit that told nothing."""
        wait = min(self._settings.min_interval, self._settings.max_interval)
        self._db.execute("UPDATE pages SET due_at = ? WHERE key = ?", (iso_time(now + wait), key))

    def _insert(self, entries: Sequence[Entry], earlier: Earlier, history: freshness.History | None) -> None:
        """Several entries must be new, so that their ids follow one another."""
        captures = self._archive.add([page.capture for page, _, _ in entries])
        rows, prints = [], []
        for (page, depth, domain), capture in zip(entries, captures, strict=True):
            task, past, is_success = page.task, history or (page.age,), page.is_success
            fingerprint = page.fingerprint if is_success else None
            etag, modified = page.validators if is_success else (None, None)
            due_at = recrawl.due_at(self._settings, page.fetched_at, past, depth)
            rows.append((
                earlier.id, task.key, task.url, depth, task.referrer, domain, iso_time(page.fetched_at),
                page.status, page.error, page.location, page.content_type, page.encoding, page.size,
                page.title, page.data, page.extract_error, +page.noindex, +page.failed, task.kind or None,
                page.cause, page.latency, capture, page.extracted or None, etag, modified, fingerprint,
                recrawl.pack(past), due_at, earlier.changed_at, earlier.false_hints,
            ))  # fmt: skip
            prints.append(fingerprint if task.kind != ASSET else None)
        first = bulk.insert(self._db, "pages", _COLUMNS, rows) - len(rows) + 1
        for number, ((page, _, domain), fingerprint) in enumerate(zip(entries, prints, strict=True), first):
            if fingerprint:
                self._copies.judge(number, fingerprint, domain)
            if page.anchors:
                self._db.execute(
                    "INSERT OR REPLACE INTO anchors VALUES (?, ?)", (page.task.key, page.anchors)
                )

    def _log(self, page: Page, outcome: str) -> None:
        if not self._recrawl.number:
            return
        self._db.execute("INSERT INTO visits VALUES (NULL, ?, ?)", (page.task.url, outcome))
        if outcome in (NEW, CHANGED, GONE):
            row = page.task.key, self._recrawl.number, outcome, iso_time(page.fetched_at)
            self._db.execute("INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?)", row)
