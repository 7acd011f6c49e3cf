"""One run of a spider as a job: opens the job, runs Scrapy's loop, commits as it goes, and sums up."""

import asyncio
import dataclasses
import functools
import gc
import math
import os
import time
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.cookies import CookiesMiddleware
from scrapy.exceptions import CloseSpider
from scrapy.utils.reactor import is_reactor_installed

from fastcrawl._catalog import FILE, Catalog
from fastcrawl._catalog.spiders import SpiderTables
from fastcrawl._display.plain import PlainDisplay
from fastcrawl._engine.plan import Engine
from fastcrawl._engine.run import RunResult
from fastcrawl._engine.signals import Interrupted, Signals
from fastcrawl._engine.tracker import Tracker
from fastcrawl._fetcher.http import guard
from fastcrawl._fetcher.pipeline import Pipeline
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import opening, trust
from fastcrawl._jobs.status import MAX_DOMAINS_SHOWN, status_with_problems
from fastcrawl._model.reasons import StopReason
from fastcrawl._scheduler.progress import Progress, SeenStats
from fastcrawl._secrets.redactor import MARK
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import GivenOptions
from fastcrawl._spiders.adapting import adapt
from fastcrawl._spiders.attributes import ATTRIBUTES_ID, Attributes
from fastcrawl._spiders.caching import cache_url_functions
from fastcrawl._spiders.commits import NOTES, Committer
from fastcrawl._spiders.dispatching import shorten_calls
from fastcrawl._spiders.engine import JobEngine
from fastcrawl._spiders.ledger import Ledger
from fastcrawl._spiders.network import Network
from fastcrawl._spiders.records import RecordMaker, stages_for
from fastcrawl._spiders.resuming import History
from fastcrawl._spiders.secrets import Secrets
from fastcrawl._spiders.sending import Sender
from fastcrawl._spiders.state import COOKIES_ID, STATE_ID, Cookies, SpiderState
from fastcrawl._spiders.stored_requests import StoredRequests
from fastcrawl._spiders.summary import shortfall_of, sum_up
from fastcrawl._spiders.turns import Turns

GC_THRESHOLD = 10_000
"""Garbage is collected after this many objects. More would take much memory: responses have cycles."""
COMMIT_INTERVAL = 0.2
MAX_COMMIT_INTERVAL = 5.0
MAX_SHARE_OF_COMMITS = 0.2
"""Commits come less often if they would hold the spider up for more of its time than this."""
WAIT_FOR_CALLBACKS = 1.0
STUCK_AFTER = 30.0
"""A callback that waits so long with no download under way may be waiting for another callback."""
FINISHED = "finished"
SHUTDOWN = "shutdown"
NETWORK_DOWN = "network_down"
LOST = "not_restored"
_STOP_REASONS = {
    SHUTDOWN: StopReason.INTERRUPTED,
    NETWORK_DOWN: StopReason.PARKED,
    "max_time": StopReason.MAX_TIME,
    "closespider_timeout": StopReason.MAX_TIME,
    "max_pages": StopReason.MAX_PAGES,
    "start_error": StopReason.ERROR,
    "feed_failed": StopReason.ERROR,
    "memusage_exceeded": StopReason.ERROR,
}


class SpiderRun(NamedTuple):
    reason: str
    """Why the spider was closed, as the signal `spider_closed` gives it."""
    result: RunResult


def run(
    crawler: Crawler,
    given: GivenOptions,
    *,
    secrets: Mapping[str, str] | None = None,
    on_open: Callable[[Folder], None] = lambda folder: None,
) -> SpiderRun:
    """Runs a crawler whose spider is made and whose settings are applied. It needs the main thread.

    `secrets` are kept out of the job, by name. `on_open` is called once the job exists and is locked.
    """
    folder = Folder(given.get("job", Settings.job))
    display, signals = PlainDisplay(quiet=given.get("quiet", False)), Signals()
    trust.check_links(folder, given)
    if not folder.exists(FILE):
        opening.check_has_no_remains(folder)
        given = {"transport": "native"} | given
    try:
        with signals, opening.locked(folder), folder.translating_errors():
            open_job = opening.resume if folder.exists(FILE) else opening.create
            opened = open_job(folder, given, display.warn)
            signals.defer()
            on_open(folder)
            with Catalog.open(folder) as catalog:
                return _Run(crawler, catalog, opened, display, signals, secrets or {}).run()
    except Interrupted:
        return SpiderRun(SHUTDOWN, RunResult(Settings(**given), signals.first_signal))


class _Run:
    def __init__(
        self,
        crawler: Crawler,
        catalog: Catalog,
        opened: opening.OpenedJob,
        display: PlainDisplay,
        signals: Signals,
        secrets: Mapping[str, str],
    ) -> None:
        self._crawler = crawler
        self._catalog = catalog
        self._opened = opened
        self._settings = settings = opened.settings
        self._display = display
        self._signals = signals
        self._secrets = Secrets(
            catalog.job_id(), [*secrets.items(), *opened.access.secrets_for_sites(settings)]
        )
        self._tables = SpiderTables.of(catalog)
        # A job in which every request has failed begins afresh, as any crawl does.
        if not self._tables.has_items() and not catalog.statistics.has_success():
            with catalog.transaction():
                self._tables.create()
                catalog.meta.set(NOTES, {"pauses": catalog.meta.get(NOTES, {}).get("pauses", {})})
        elif count := self._tables.count_items_with(MARK):
            display.warn(
                f"{count:,} of the earlier items had a password, a token or a session's cookie. A job keeps "
                f"none, so the feeds get {MARK}... in its place, unless it is given to this run."
            )
        self._notes: dict[str, Any] = catalog.meta.get(NOTES, {})
        self._epoch = opening.begin_epoch(catalog.folder, display.warn, is_restart=False)
        self._tracker = Tracker(
            catalog.folder,
            catalog.pages.count(),
            0,
            [*opened.commands.repeated],
            is_new=opened.is_new,
            engine=Engine.EMBEDDED.value,
        )
        self._thread = ThreadPoolExecutor(1, "fastcrawl-store")
        self._seeds_committed = 0
        self._commit_due_at = 0.0
        self._callbacks_are_stuck = False
        self._committed: dict[int, bytes | None] = {}
        self._error: Exception | None = None

    def run(self) -> SpiderRun:
        stop_reason = StopReason.ERROR
        try:
            run_on_scrapys_loop(self._crawl)
            if self._error:
                raise self._error
            opening.end_epoch(self._catalog.folder, self._display.warn)
            reason = self._engine.close_reason or SHUTDOWN
            usual = StopReason.SPIDER_CLOSED if self._ledger.unfinished else StopReason.FINISHED
            stop_reason = _STOP_REASONS.get(reason, usual)
        finally:
            self._tracker.finish(stop_reason)
        status = status_with_problems(self._catalog, self._tracker.report)
        asks_for_robots = self._crawler.settings.getpriority("ROBOTSTXT_OBEY") != 0
        sum_up(self._catalog, status, reason, self._display, asks_for_robots=asks_for_robots)
        signal = self._signals.first_signal
        return SpiderRun(reason, RunResult(self._settings, signal, status, shortfall_of(status)))

    async def _crawl(self) -> None:
        """Runs the spider to its end, or until its job fails."""
        self._loop = asyncio.get_running_loop()
        self._has_failed = self._loop.create_future()
        self._build()
        make = functools.partial(Committer, self._catalog.folder, self._settings, self._epoch)
        self._committer = await self._loop.run_in_executor(self._thread, make)
        gc.freeze()
        gc.set_threshold(GC_THRESHOLD)
        crawling = asyncio.create_task(open_and_run(self._crawler))
        try:
            with self._signals.waking(self._on_signal):
                await self._commit_until(crawling)
        except Exception as error:
            self._error = self._error or error
        finally:
            self._records.close()
            self._sender.close()
            finish = functools.partial(self._committer.finish, has_failed=self._error is not None)
            await self._loop.run_in_executor(self._thread, finish)
            self._thread.shutdown()

    def _build(self) -> None:
        crawler, catalog, secrets, settings = self._crawler, self._catalog, self._secrets, self._settings
        assert crawler.spider
        adapt(crawler.spider)
        cache_url_functions(crawler)
        self._build_network()
        stored = self._tables.values()
        self._state = SpiderState(crawler.spider, stored.get(STATE_ID), secrets, self._display.warn)
        engine = self._engine = crawler.engine = JobEngine(crawler, self._fail)
        shorten_calls(crawler)
        cookie_middleware = crawler.get_downloader_middleware(CookiesMiddleware)
        self._cookies = Cookies(cookie_middleware, stored.get(COOKIES_ID), secrets)
        requests = StoredRequests(
            crawler.spider, secrets, self._epoch.number, has_cookie_jar=cookie_middleware is not None
        )
        self._history = History(self._tables.requests(), stored, requests)
        self._ledger = Ledger(requests, secrets, self._tables.record_keys(), self._history)
        pipelines = engine.scraper.itemproc.middlewares
        self._attributes = Attributes(
            crawler.spider, pipelines, stored.get(ATTRIBUTES_ID), requests, secrets, self._display.warn
        )
        engine.begin(self._history, self._ledger, secrets, self._network, self._state, self._attributes)
        engine.downloader.begin(self._network, catalog, self._ledger, secrets, self._cookies)
        engine.max_records = settings.max_pages
        if reason := self._notes.get("closed"):
            engine.takes_requests, engine.close_reason = False, reason

    def _build_network(self) -> None:
        # The spider finds its own links.
        settings, access = dataclasses.replace(self._settings, follow=False), self._opened.access
        allowed = guard.allowed_addresses(settings, self._catalog.scope.seed_origins(), access.proxies)
        access = dataclasses.replace(access, allowed_addresses=allowed)
        folder = str(self._catalog.folder.path.absolute())
        pipeline = Pipeline(settings, access, stages_for(settings), folder)
        self._turns = Turns(settings, self._tracker.quiet_since, self._notes.get("pauses", {}))
        answered = self._notes.get("answered", [])
        self._sender = Sender(pipeline, self._turns, answered, self._display.warn, self._fail)
        self._records = RecordMaker(pipeline, self._sender, self._fail)
        self._network = Network(pipeline, self._sender, self._records, folder)

    async def _commit_until(self, crawling: "asyncio.Task[None]") -> None:
        engine = self._engine
        self._ends_at = time.monotonic() + (self._settings.max_time or math.inf)
        stopping = None
        while not crawling.done():
            await asyncio.wait(
                [crawling, self._has_failed], timeout=COMMIT_INTERVAL, return_when=asyncio.FIRST_COMPLETED
            )
            if self._error:
                return
            if engine.running and (reason := self._reason_to_stop()):
                stopping = stopping or asyncio.create_task(engine.close_spider_async(reason=reason))
                engine.drop_unsent()
            if engine.close_reason:
                self._sender.outages.stop()
            has_changes = self._ledger.has_changes or self._turns.has_new_pause
            if has_changes and time.monotonic() >= self._commit_due_at and not crawling.done():
                await self._commit()
            self._report_progress()
        crawling.result()
        if engine.close_reason == FINISHED:
            self._record_lost()
        await self._commit(is_last=True)
        self._report_progress()

    def _reason_to_stop(self) -> str | None:
        if self._signals.first_signal:
            return SHUTDOWN
        if self._sender.outages.has_given_up:
            return NETWORK_DOWN
        return "max_time" if time.monotonic() >= self._ends_at else None

    async def _commit(self, *, is_last: bool = False) -> None:
        """Commits what is done. The next commit comes later if this one has held the spider up for long."""
        began_at = time.monotonic()
        with self._engine.holding_callbacks():
            if not is_last and not await self._wait_for_whole_state():
                return
            commit, latest = self._ledger.take(), self._packed_state()
        commit.values |= latest.items() - self._committed.items()
        self._committed = latest
        seconds = time.monotonic() - began_at
        self._commit_due_at = time.monotonic() + min(seconds / MAX_SHARE_OF_COMMITS, MAX_COMMIT_INTERVAL)
        if self._cookies.has_changed:
            commit.values[COOKIES_ID] = self._cookies.pack()
        for each in self._sender.robots_read:
            commit.results.add(each)
        self._sender.robots_read.clear()
        commit.seed_origins = list(self._network.seed_origins)[self._seeds_committed :]
        self._turns.has_new_pause = False
        self._seeds_committed += len(commit.seed_origins)
        commit.notes = {
            "pauses": dict(self._turns.pauses),
            "answered": self._sender.outages.sites_to_remember,
            "closed": self._lasting_close_reason(is_last),
        }
        if self._secrets.has_credentials and not self._catalog.folder.is_private:
            self._catalog.folder.make_private()
        if self._settings.verbose:
            for result in commit.results.results:
                self._display.page(result.request.url, str(result.error or result.status or "items"))
        await self._loop.run_in_executor(self._thread, self._committer.write, commit)

    def _packed_state(self) -> dict[int, bytes | None]:
        packed = {STATE_ID: self._state.pack()}
        if self._attributes.are_restored:
            packed[ATTRIBUTES_ID] = self._attributes.pack()
        return packed

    async def _wait_for_whole_state(self) -> bool:
        """Waits until the spider's state is that after its finished units. It gives False if the run stops.

        A callback that is halfway, as while it downloads a picture, may have noted an item as seen. If that
        were committed, a later run would take the item for a duplicate.
        """
        engine, idle_seconds = self._engine, 0.0
        while not await engine.wait_for_callbacks(WAIT_FOR_CALLBACKS):
            if self._reason_to_stop():
                return False
            idle_seconds = 0.0 if engine.downloader.active else idle_seconds + WAIT_FOR_CALLBACKS
            self._callbacks_are_stuck |= idle_seconds >= STUCK_AFTER
            if self._callbacks_are_stuck or self._packed_state() == self._committed:
                break
            self._report_progress()
        return True

    def _lasting_close_reason(self, is_last: bool) -> str | None:
        """The reason for which the next run closes the spider at once, if it does.

        A spider that has closed itself with requests left goes on in the next run, as with Scrapy's JOBDIR.
        But if a kill comes while it closes, the next run only completes that.
        """
        reason = self._engine.close_reason
        if reason in _STOP_REASONS:
            return None
        if reason == FINISHED:
            return reason if is_last or not self._engine.takes_requests else None
        return None if is_last else reason

    def _record_lost(self) -> None:
        cause = "it could not be stored, and the callback that had made it did not make it again"
        for unit in self._history.take_lost():
            self._display.warn(f"a request for {unit.url} is lost: {cause}.")
            self._ledger.give_up(unit, LOST, cause)

    def _report_progress(self) -> None:
        ledger, domains = self._ledger, self._turns.progress(MAX_DOMAINS_SHOWN)
        seen = SeenStats("exact", 0, None, 0.0)
        self._tracker.update(
            Progress(ledger.records, self._ledger.unfinished, ledger.units, seen, {}, [], domains)
        )

    def _on_signal(self) -> None:
        if self._signals.exit_now:
            # A callback may never return, and the job is safe from a kill.
            os._exit(130)
        self._loop.call_soon_threadsafe(self._display.stopping)

    def _fail(self, error: Exception) -> None:
        if not self._error:
            self._error = error
            self._has_failed.set_result(None)


async def open_and_run(crawler: Crawler) -> None:
    """Does the rest of Scrapy's `Crawler.crawl_async`, for a crawler that has its engine."""
    crawler.crawling = crawler._started = True
    try:
        await crawler.engine.open_spider_async()
    except CloseSpider as closing:
        await crawler.engine.close_async(reason=closing.reason)
    else:
        await crawler.engine.start_async()


def run_on_scrapys_loop(main: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Runs a coroutine on the event loop that Scrapy has set up, under Twisted's reactor if there is one."""
    loop = asyncio.get_event_loop()
    task = loop.create_task(main())
    if not is_reactor_installed():
        loop.run_until_complete(task)
        return
    from twisted.internet import reactor

    twisted: Any = reactor
    task.add_done_callback(lambda _: twisted.callWhenRunning(twisted.stop))
    twisted.run(installSignalHandlers=False)
    task.result()
