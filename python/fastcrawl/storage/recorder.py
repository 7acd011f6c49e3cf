"""What a task's result becomes in the job: a record or its like, and the links that it leads to."""

import sqlite3

from fastcrawl import _core
from fastcrawl.policy.messages import (
    ASSET,
    BARE,
    CHECK,
    FOLLOWED,
    SITEMAP,
    Batch,
    Done,
    Found,
    Page,
    Skip,
)
from fastcrawl.policy.refusal import NO_HTTPS, refusal
from fastcrawl.settings import Settings
from fastcrawl.storage import handover, sitemaps
from fastcrawl.storage.archive import Archive
from fastcrawl.storage.intake import Intake
from fastcrawl.storage.redirects import way_back
from fastcrawl.warc import iso_time

_INSERT = """
    INSERT INTO pages (key, url, depth, referrer, domain, fetched_at, status, error, location, content_type,
                       encoding, size, title, data, extract_error, noindex, failed, kind, cause, latency,
                       capture, extracted)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
"""
_TABLES = {SITEMAP: "sitemaps", CHECK: "checks"}
"""Of the kinds that get no record."""
_HOPS_FOR_AN_ASSET = 4
"""So assets of assets end after five steps, as redirects do after twenty."""


class Recorder:
    """Works within the Store's transaction."""

    def __init__(self, db: sqlite3.Connection, settings: Settings, intake: Intake, archive: Archive) -> None:
        self._db = db
        self._settings = settings
        self._intake = intake
        self._archive = archive

    def record(self, page: Page, batch: Batch) -> bool:
        """False for a repeat. Only a success replaces a record, and only that of a failure."""
        task, table = page.task, _TABLES.get(page.task.kind, "pages")
        earlier = self._db.execute(f"SELECT failed FROM {table} WHERE key = ?", (task.key,)).fetchone()
        if page.redirects and page.location and table == "pages" and (not earlier or earlier[0]):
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
            if (page.extracted or page.redirects) and handover.came_too_early(self._db, task, batch):
                return False
            outcome = "skipped" if table != "pages" else "failed" if page.failed else "fetched"
            batch.done.append(Done(task.key, domain, outcome))
        if task.kind == SITEMAP:
            sitemaps.record(self._db, self._intake, page, batch)
        elif task.kind == CHECK:
            row = (
                task.key,
                task.url,
                task.referrer,
                page.status,
                page.error,
                page.location,
                page.has_cookies,
                page.failed,
            )
            self._db.execute("INSERT INTO checks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
            self._lead_on(page, task.depth, batch)
        else:
            if task.kind == ASSET and not page.redirects:
                page = self._as_asset(page)
            depth = self._intake.least_depth(task, page.links, page.redirects)
            self._insert(page, domain, depth)
            self._lead_on(page, depth, batch)
        return True

    def _as_asset(self, page: Page) -> Page:
        """A frame leads on only if a link to it would have been followed."""
        if refusal(self._settings, self._intake.rules, page.task._replace(kind="")) is None:
            return page
        anchors = page.anchors if page.content_type == "text/css" else b""
        return page._replace(
            links=b"", anchors=anchors, follows=(), data=None, extract_error=None, extracted=False
        )

    def _insert(self, page: Page, domain: str, depth: int) -> None:
        task = page.task
        self._db.execute(
            _INSERT,
            (
                *(task.key, task.url, depth, task.referrer, domain, iso_time(page.fetched_at)),
                *(page.status, page.error, page.location, page.content_type, page.encoding, page.size),
                *(page.title, page.data, page.extract_error, page.noindex, page.failed),
                *(task.kind or None, page.cause, page.latency),
                *(self._archive.add(page.capture) if page.capture else None, page.extracted or None),
            ),
        )
        if page.anchors:
            self._db.execute("INSERT OR REPLACE INTO anchors VALUES (?, ?)", (task.key, page.anchors))

    def _lead_on(self, page: Page, depth: int, batch: Batch) -> None:
        task, intake = page.task, self._intake
        if page.redirects:
            if task.is_seed and page.location:
                intake.add_roots([page.location])
            kind = "" if task.kind == BARE else task.kind
            handover.follow(
                self._db, intake, Found(page.links, depth, task.url, task.hops + 1, kind, task.data), batch
            )
            return
        for links, data in page.follows:
            handover.follow(self._db, intake, Found(links, depth + 1, task.url, 0, FOLLOWED, data), batch)
        if page.links:
            intake.follow(Found(page.links, depth + 1, task.url), batch)
        if page.assets:
            hops = task.hops + _HOPS_FOR_AN_ASSET if task.kind == ASSET else 0
            intake.follow(Found(page.assets, depth + 1, task.url, hops, ASSET), batch)

    def _close_circle(self, page: Page, location: str, batch: Batch) -> Page:
        """A visitor that was sent round for a cookie asks for the first page again. Else it is a loop."""
        task = page.task
        if not (hops := way_back(self._db, self._intake.rules, task, location)):
            return page
        if not page.has_cookies or task.referrer != hops[-1].url:
            return page._replace(error="redirect_loop", failed=True)
        self._db.execute("DELETE FROM pages WHERE key = ?", (hops[0].key,))
        batch.requeued.append(hops[0]._replace(hops=task.hops + 1, data=task.data))
        batch.unrecorded.append(_core.domain_of(hops[0].url))
        return page

    def skip(self, skip: Skip, batch: Batch) -> None:
        task = skip.task
        changed = self._db.execute(
            "INSERT INTO skipped (key, url, reason, depth, referrer, kind, queued) "
            "SELECT ?1, ?2, ?3, ?4, ?5, ?6, 1 "
            f"WHERE NOT EXISTS (SELECT 1 FROM {_TABLES.get(task.kind, 'pages')} WHERE key = ?1) "
            "ON CONFLICT DO UPDATE "
            "SET url = ?2, reason = ?3, depth = ?4, referrer = ?5, kind = ?6, queued = 1 WHERE NOT queued",
            (task.key, task.url, skip.reason, task.depth, task.referrer, task.kind or None),
        ).rowcount
        if changed:
            batch.done.append(Done(task.key, _core.domain_of(task.url), "skipped"))
        if skip.reason == NO_HTTPS:
            plain = _core.resolve("http" + task.url.removeprefix("https"))
            self._intake.add_roots([plain])
            self._intake.follow(Found(self._intake.rules.pack([plain]), 0, task.url), batch)
