"""What a task's result becomes in the job: a record or its like, and the links that it leads to."""

import sqlite3

from fastcrawl import _core
from fastcrawl._model import ASSET, BARE, CHECK, FOLLOWED, SITEMAP, Batch, Done, Found, Page, Skip, Task
from fastcrawl._settings import Settings
from fastcrawl._settings.refusal import NO_HTTPS, refusal
from fastcrawl._store.admission import handovers as handover
from fastcrawl._store.admission import sitemaps
from fastcrawl._store.admission.links import Intake
from fastcrawl._store.admission.redirects import way_back
from fastcrawl._store.catalog import sql as bulk
from fastcrawl._store.revisits import Entry, Pages

_TABLES = {SITEMAP: "sitemaps", CHECK: "checks"}
"""Of the kinds that get no record."""
_KNOWN = "SELECT key FROM pages WHERE key IN {} UNION ALL SELECT key FROM skipped WHERE key IN {}"
_HOPS_FOR_AN_ASSET = 4
"""So assets of assets end after five steps, as redirects do after twenty."""


class Recorder:
    """Works within the Store's transaction."""

    def __init__(self, db: sqlite3.Connection, settings: Settings, intake: Intake, pages: Pages) -> None:
        self._db = db
        self._settings = settings
        self._intake = intake
        self._pages = pages

    def record_all(self, pages: list[Page], batch: Batch) -> bool:
        """False if all are repeats. Most are the first word of their key, and those are written together."""
        known = {key for (key,) in bulk.select(self._db, _KNOWN, [page.task.key for page in pages])}
        firsts, others = [], []
        for page in pages:
            task = page.task
            if task.key in known or page.redirects or task.kind in _TABLES:
                others.append(page)
            elif not (page.extracted and handover.came_too_early(self._db, task, batch)):
                firsts.append(page)
            known.add(task.key)
        for page, _, domain in self._add(firsts, batch):
            batch.done.append(Done(page.task.key, domain, "failed" if page.failed else "fetched"))
        return len(firsts) + sum(self.record(page, batch) for page in others) > 0

    def record(self, page: Page, batch: Batch) -> bool:
        """False for a repeat. Outside a revisit only a success replaces a record, and only a failure's."""
        task, table = page.task, _TABLES.get(page.task.kind, "pages")
        earlier = self._db.execute(f"SELECT failed FROM {table} WHERE key = ?", (task.key,)).fetchone()
        pending = (
            earlier
            and self._db.execute("SELECT is_hinted FROM pending WHERE key = ?", (task.key,)).fetchone()
        )
        if pending:
            return self._record_again(page, batch, is_hinted=pending[0])
        if page.redirects and page.location and table == "pages" and (not earlier or earlier[0]):
            page = self._close_circle(page, page.location, batch)
        if earlier and (page.failed or not earlier[0] or page.status == 304):
            return False
        if earlier:
            self._db.execute(f"DELETE FROM {table} WHERE key = ?", (task.key,))
        if skipped := self._db.execute("SELECT queued FROM skipped WHERE key = ?", (task.key,)).fetchall():
            self._db.execute("DELETE FROM skipped WHERE key = ?", (task.key,))
        if not earlier and skipped != [(1,)]:
            if (page.extracted or page.redirects) and handover.came_too_early(self._db, task, batch):
                return False
            outcome = "skipped" if table != "pages" else "failed" if page.failed else "fetched"
            batch.done.append(Done(task.key, _core.domain_of(task.url), outcome))
        if task.kind == SITEMAP:
            sitemaps.record(self._db, self._intake, page, batch)
        elif task.kind == CHECK:
            row = *task[:2], task.referrer, page.status, page.error, page.location, page.has_cookies
            self._db.execute("INSERT INTO checks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (*row, page.failed))
            self._lead_on(page, task.depth, batch)
        else:
            self._add([page], batch)
        return True

    def _add(self, pages: list[Page], batch: Batch) -> list[Entry]:
        least_depth = self._intake.least_depth
        entries = [
            (page, least_depth(page.task, page.links, page.redirects), _core.domain_of(page.task.url))
            for page in map(self._as_asset, pages)
        ]
        self._pages.add(entries)
        for page, depth, _ in entries:
            self._lead_on(page, depth, batch)
        return entries

    def _record_again(self, page: Page, batch: Batch, *, is_hinted: bool) -> bool:
        task, domain = page.task, _core.domain_of(page.task.url)
        if task.kind == SITEMAP:
            self._settle(task, "skipped", batch)
            if page.status != 304:
                sitemaps.record(self._db, self._intake, page, batch)
            return True
        if not page.failed and handover.came_too_early(self._db, task, batch):
            return False
        earlier = self._pages.earlier(task.key)
        target = page.location if page.redirects else None
        if target and way_back(self._db, self._intake.rules, task, target):
            if (
                earlier.is_success
                and not task.location
                and _core.origin_of(target) == _core.origin_of(task.url)
            ):
                # The site sends a visitor round for a cookie. The task goes along, and the record stays.
                batch.done.append(Done(task.key, domain, "skipped"))
                batch.requeued.append(task._replace(location=target, hops=task.hops + 1))
                return False
            page = page._replace(error="redirect_loop", failed=True)
        self._settle(task, "failed" if page.failed else "fetched", batch)
        batch.unrecorded.append(domain)
        page = self._as_asset(page)
        if self._pages.revisit(page, task.depth, earlier, is_hinted=is_hinted):
            self._lead_on(page, self._intake.least_depth(task, page.links, page.redirects), batch)
        return True

    def _settle(self, task: Task, outcome: str, batch: Batch) -> bool:
        """Ends a revisit. False if the task is none."""
        if was_pending := self._db.execute("DELETE FROM pending WHERE key = ?", (task.key,)).rowcount > 0:
            batch.done.append(Done(task.key, _core.domain_of(task.url), outcome))
        return was_pending

    def _as_asset(self, page: Page) -> Page:
        """A frame leads on only if a link to it would have been followed."""
        if page.task.kind != ASSET or page.redirects:
            return page
        if refusal(self._settings, self._intake.rules, page.task._replace(kind="")) is None:
            return page
        anchors = page.anchors if page.content_type == "text/css" else b""
        return page._replace(
            links=b"", anchors=anchors, follows=(), data=None, extract_error=None, extracted=False
        )

    def _lead_on(self, page: Page, depth: int, batch: Batch) -> None:
        task, intake = page.task, self._intake
        if page.redirects:
            if task.is_seed and page.location:
                intake.add_roots([page.location])
            kind = "" if task.kind == BARE else task.kind
            self._follow(Found(page.links, depth, task.url, task.hops + 1, kind, task.data), batch)
            return
        for links, data in page.follows:
            self._follow(Found(links, depth + 1, task.url, 0, FOLLOWED, data), batch)
        if page.links:
            intake.follow(Found(page.links, depth + 1, task.url), batch)
        if page.assets:
            hops = task.hops + _HOPS_FOR_AN_ASSET if task.kind == ASSET else 0
            intake.follow(Found(page.assets, depth + 1, task.url, hops, ASSET), batch)

    def _follow(self, found: Found, batch: Batch) -> None:
        followed = self._intake.follow(found, batch)
        if found.data:
            handover.keep(self._db, found._replace(links=followed), self._pages.recrawls, batch)

    def _close_circle(self, page: Page, location: str, batch: Batch) -> Page:
        """A visitor that was sent round for a cookie asks for the first page again. Else it is a loop."""
        task = page.task
        if not (hops := way_back(self._db, self._intake.rules, task, location)):
            return page
        if not page.has_cookies or task.referrer != hops[-1].url:
            return page._replace(error="redirect_loop", failed=True)
        removal = "DELETE FROM pages WHERE key = ? AND key NOT IN (SELECT key FROM pending)"
        if self._db.execute(removal, (hops[0].key,)).rowcount:
            batch.requeued.append(hops[0]._replace(hops=task.hops + 1, data=task.data))
            batch.unrecorded.append(_core.domain_of(hops[0].url))
        return page

    def skip(self, skip: Skip, batch: Batch, now: float) -> None:
        task = skip.task
        if self._settle(task, "skipped", batch):
            self._pages.pass_over(task, skip.reason, now)
            return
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
