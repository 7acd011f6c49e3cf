"""Scrapy's engine with the job's scheduler, downloader and scraper. Each unit's hop runs in one task."""

import asyncio
import contextlib
import contextvars
import logging
from collections.abc import Callable, Iterator

import scrapy
from scrapy import signals
from scrapy.core.engine import ExecutionEngine
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.log import logformatter_adapter
from twisted.python.failure import Failure

from fastcrawl._spiders.attributes import Attributes
from fastcrawl._spiders.downloader import JobDownloader
from fastcrawl._spiders.ledger import Ledger
from fastcrawl._spiders.network import Network
from fastcrawl._spiders.resuming import History
from fastcrawl._spiders.scheduler import JobScheduler
from fastcrawl._spiders.scraper import JobScraper
from fastcrawl._spiders.secrets import Secrets
from fastcrawl._spiders.state import SpiderState
from fastcrawl._spiders.units import Flag, Unit, current_unit, running_unit

MAX_UNCOMMITTED_BYTES = 32_000_000
START_OUTPUTS_AT_A_TIME = 1000
"""While its downloader is busy, Scrapy reads `start` without a pause, in which nothing would be committed."""

log = logging.getLogger("scrapy.core.engine")


class JobEngine(ExecutionEngine):
    downloader: JobDownloader
    scraper: JobScraper

    def __init__(self, crawler: Crawler, on_error: Callable[[Exception], None]) -> None:
        """Makes Scrapy's components. `begin` must follow."""
        super().__init__(crawler, lambda _: crawler.stop_async())
        # Scrapy has no setting for its scraper, and the others are frozen. The subclasses add no constructor.
        self.downloader.__class__ = JobDownloader
        self.scraper.__class__ = JobScraper
        self.scheduler_cls = JobScheduler
        self._on_error = on_error
        self._tasks: dict[asyncio.Task[None], Unit] = {}
        self._downloading = 0
        self._scraping = 0
        self._start_outputs = 0
        self._may_scrape = asyncio.Event()
        self._may_scrape.set()
        self._has_stopped_scraping = asyncio.Event()
        self._has_begun_queue = False
        self.close_reason: str | None = None
        self.max_records: int | None = None
        self.takes_requests = True
        """It is False if the job has ended in an earlier run, and the spider is only opened and closed."""

    def begin(
        self,
        history: History,
        ledger: Ledger,
        secrets: Secrets,
        network: Network,
        state: SpiderState,
        attributes: Attributes,
    ) -> None:
        if attributes.needs_whole_replay:
            history.want_all()
        self._attributes = attributes
        self._history = history
        self._ledger = ledger
        self._secrets = secrets
        self._network = network
        self._state = state
        self.scraper.begin(history, ledger, attributes)

    @contextlib.contextmanager
    def holding_callbacks(self) -> Iterator[None]:
        """Lets no further callback begin."""
        self._may_scrape.clear()
        try:
            yield
        finally:
            self._may_scrape.set()
            self.wake()

    async def wait_for_callbacks(self, seconds: float) -> bool:
        """Waits until no callback is halfway, and returns False if that takes too long."""
        if self._scraping:
            self._has_stopped_scraping.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._has_stopped_scraping.wait(), seconds)
        return not self._scraping

    def wake(self) -> None:
        if self._slot and not self._slot.closing:
            self._slot.nextcall.schedule()

    def drop_unsent(self) -> None:
        """Gives up the requests that wait for their turn. They stay in the job's queue."""
        for task, unit in self._tasks.items():
            if unit.is_waiting:
                task.cancel()

    def crawl(self, request: scrapy.Request) -> None:
        if not self.takes_requests:
            return
        unit = running_unit()
        if unit.makes_seeds if unit else not self.running:
            self._network.add_seed(request.url)
        super().crawl(request)

    def needs_backout(self) -> bool:
        is_full = self._ledger.commit.results.nbytes > MAX_UNCOMMITTED_BYTES or not self._may_scrape.is_set()
        if self.max_records is not None and self._ledger.records + len(self._tasks) >= self.max_records:
            return True
        return (
            is_full or 0 < self.downloader.total_concurrency <= self._downloading or super().needs_backout()
        )

    def spider_is_idle(self) -> bool:
        return not self._tasks and super().spider_is_idle()

    async def open_spider_async(self, *, close_if_idle: bool = True) -> None:
        await super().open_spider_async(close_if_idle=close_if_idle)
        self._attributes.on_opened()

    async def close_spider_async(self, *, reason: str = "cancelled") -> None:
        self.close_reason = self.close_reason or reason
        current_unit.set(None)
        await super().close_spider_async(reason=reason)

    @property
    def _queue(self) -> JobScheduler:
        """The scheduler, which Scrapy makes when it opens the spider."""
        if not self._has_begun_queue:
            scheduler = self.scheduler
            assert isinstance(scheduler, JobScheduler)
            scheduler.begin(self._history, self._ledger, self._secrets)
            self._scheduler, self._has_begun_queue = scheduler, True
        return self._scheduler

    def _schedule_request(self, request: scrapy.Request) -> None:
        assert self._queue is not None
        super()._schedule_request(request)

    async def _start_request_processing(self) -> None:
        if not self.takes_requests:
            self._start = None
        await super()._start_request_processing()

    async def _process_start_next(self) -> None:
        start, queue = self._history.start, self._queue
        self._start_outputs += 1
        if not self._start_outputs % START_OUTPUTS_AT_A_TIME:
            await asyncio.sleep(0)
        if queue.awaits_start:
            # A `start` that waits for the signal `scheduler_empty` must get it.
            self.wake()
        token = current_unit.set(start)
        try:
            await super()._process_start_next()
        finally:
            current_unit.reset(token)
        # What `start` sets, it sets again in each run.
        self._attributes.has_set_unstorable()
        if self._start is None or self._start_outputs == 1:
            self._attributes.note_changes()
        if self._start is None and not self._start_error:
            self._ledger.finish(start)
        if self._start is None or not (start.is_replay or self._history.awaited_from_start):
            queue.stop_awaiting_start()
            self.wake()
        if start.is_replay:
            self._state.after_replay()

    def _start_scheduled_requests(self) -> None:
        # The timer has the context of whichever unit has set it.
        current_unit.set(None)
        if not self.running or not self._slot:
            return
        self._restore_attributes()
        if not self.takes_requests:
            self._spawn_close(self.close_reason or "finished")
        elif not self._tasks and self._is_at_limit():
            self._spawn_close("max_pages")
        else:
            super()._start_scheduled_requests()

    def _restore_attributes(self) -> None:
        """Puts the attributes back once the replays are over, and before any other request is sent."""
        if (
            self._attributes.are_restored
            or not self._slot
            or (self.takes_requests and self._queue.is_replaying)
        ):
            return
        self._attributes.restore()
        has_state = self._attributes.has_stored or self._state.has_stored
        if has_state and not self._attributes.needs_whole_replay:
            self._history.forget_done_without_parent()

    def _is_at_limit(self) -> bool:
        is_full = self.max_records is not None and self._ledger.records >= self.max_records
        return is_full and self._queue.has_pending_requests()

    def _spawn_close(self, reason: str) -> None:
        if self._slot and not self._slot.closing:
            self._closing = asyncio.create_task(self.close_spider_async(reason=reason))

    def _start_scheduled_request(self) -> bool:
        assert self._slot
        if (unit := self._queue.next_unit()) is None:
            self.signals.send_catch_log(signals.scheduler_empty)
            return False
        assert unit.request
        request, slot = unit.request, self._slot
        context = contextvars.copy_context()
        context.run(current_unit.set, unit)
        task = asyncio.create_task(self._run_hop(unit, request), context=context)
        self._tasks[task] = unit
        self._downloading += 1
        slot.add_request(request)
        # Scrapy's queue chooses the next request by the sites that are busy, before this task has begun.
        self.downloader._get_slot(request)[1].active.add(request)

        def on_done(_: object) -> None:
            del self._tasks[task]
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                self._on_error(error)
            if (
                not any(each.request is request for each in self._tasks.values())
                and request in slot.inprogress
            ):
                slot.remove_request(request)
            self.wake()

        task.add_done_callback(on_done)
        return True

    async def _run_hop(self, unit: Unit, request: scrapy.Request) -> None:
        downloads = len(unit.downloads)
        busy = self.downloader._get_slot(request)[1].active
        result: Response | scrapy.Request | Failure
        try:
            result = await self._download_hop(request)
        except Exception:
            result = Failure()  # type: ignore[no-untyped-call]
        finally:
            self._downloading -= 1
            busy.discard(request)
            self.wake()
        if isinstance(result, scrapy.Request):
            if self._go_on(unit, request, result, downloads):
                return
        elif not unit.is_replay or unit.flags & Flag.SCRAPED:
            unit.flags |= Flag.SCRAPED
            await self._scrape(result, request)
        self._ledger.finish(unit)
        if unit.is_replay:
            self._state.after_replay()

    def _go_on(
        self, unit: Unit, request: scrapy.Request, replacement: scrapy.Request, downloads: int
    ) -> bool:
        """Queues a redirect or a retry, and returns whether the scheduler has taken it."""
        if replacement.meta.get("retry_times", 0) > request.meta.get("retry_times", 0):
            # As in any crawl, only the last attempt has a record.
            del unit.downloads[downloads:]
        elif unit.is_replay and replacement.url != request.url:
            del unit.pages[:1]
        unit.request, unit.goes_on = replacement, True
        self.crawl(replacement)
        return not unit.goes_on

    async def _download_hop(self, request: scrapy.Request) -> Response | scrapy.Request:
        """Does what `_download` does, without Deferreds."""
        assert self.spider
        result = await self.downloader.fetch_async(request)
        if isinstance(result, Response):
            result.request = result.request or request
            if entry := self.logformatter.crawled(result.request, result, self.spider):
                log.log(*logformatter_adapter(entry), extra={"spider": self.spider})
            self.signals.send_catch_log(
                signals.response_received, response=result, request=result.request, spider=self.spider
            )
        return result

    async def _scrape(self, result: Response | Failure, request: scrapy.Request) -> None:
        while not self._may_scrape.is_set():
            await self._may_scrape.wait()
        self._scraping += 1
        try:
            await self.scraper.scrape(result, request)
        except Exception:
            log.exception("Scraper bug processing %s", request, extra={"spider": self.spider})
        finally:
            self._scraping -= 1
            if not self._scraping:
                self._has_stopped_scraping.set()
