"""Scrapy's Scraper, which takes a callback's output with less work, and notes each item for its commit."""

import asyncio
import contextvars
import inspect
import itertools
from collections import deque
from collections.abc import AsyncIterator, Iterable
from typing import Any

import scrapy
from scrapy.core.scraper import Scraper
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from twisted.python.failure import Failure

from fastcrawl._spiders.attributes import Attributes
from fastcrawl._spiders.ledger import Ledger
from fastcrawl._spiders.resuming import History
from fastcrawl._spiders.units import NO_PARENT, START, Flag, Unit, current_unit, running_unit

MAX_ERROR_CHARS = 500


class JobScraper(Scraper):
    def begin(self, history: History, ledger: Ledger, attributes: Attributes) -> None:
        self._attributes = attributes
        self._history = history
        self._ledger = ledger
        self._start_items = itertools.count()
        methods = self.itemproc.methods["process_item"]
        may_wait = any(inspect.iscoroutinefunction(inspect.unwrap(each)) for each in methods if each)
        self._max_workers = self.concurrent_items if may_wait else 1
        self.signals.connect(self._on_item_scraped, scrapy.signals.item_scraped)

    async def scrape(self, result: Response | Failure, request: scrapy.Request) -> None:
        """Does what `enqueue_scrape` does, in the caller's own task."""
        assert self.slot
        self.slot.add_response_request(result, request)
        self.slot.next_response_request_deferred()
        try:
            await self._scrape(result, request)
        finally:
            # Two units may have the very same request.
            self.slot.active.add(request)
            self.slot.finish_response(result, request)
            self._check_if_closing()

    async def handle_spider_output_async(
        self,
        result: Iterable[Any] | AsyncIterator[Any],
        request: scrapy.Request,
        response: Response | Failure,
    ) -> None:
        """Reads as far ahead as Scrapy does, which shows if a spider changes an item after yielding it.

        Scrapy starts a hundred tasks for each response. Here there is one, unless a pipeline may wait.
        """
        outputs: deque[object] = deque()
        workers: set[asyncio.Task[None]] = set()

        async def work() -> None:
            while outputs:
                await self._process_spidermw_output_async(outputs.popleft(), response)
            workers.discard(asyncio.current_task())

        try:
            async for output in result if isinstance(result, AsyncIterator) else as_async_generator(result):
                while len(outputs) >= 2 * self.concurrent_items:
                    await asyncio.wait(workers, return_when=asyncio.FIRST_COMPLETED)
                outputs.append(output)
                if len(workers) < self._max_workers:
                    workers.add(asyncio.create_task(work()))
        except Exception:
            self.handle_spider_error(Failure(), request, response)  # type: ignore[no-untyped-call]
        if self._attributes.has_set_unstorable() and (unit := running_unit()):
            unit.flags |= Flag.SETS_ATTRIBUTE
        if workers:
            await asyncio.gather(*workers)

    async def call_spider_async(self, result: Response | Failure, request: scrapy.Request) -> Any:
        if unit := running_unit():
            unit.is_handled = isinstance(result, Response)
        return await super().call_spider_async(result, request)

    def handle_spider_error(
        self, _failure: Failure, request: scrapy.Request, response: Response | Failure
    ) -> None:
        error = _failure.value
        if (unit := running_unit()) and not isinstance(error, CloseSpider | IgnoreRequest):
            unit.error = f"{type(error).__name__}: {error}"[:MAX_ERROR_CHARS]
        super().handle_spider_error(_failure, request, response)

    async def start_itemproc_async(self, item: Any, *, response: Response | Failure | None) -> None:
        unit = running_unit()
        if unit and unit.id != START:
            if not unit.is_replay:
                await super().start_itemproc_async(item, response=response)
            return
        await self._process_as_unit(self._ledger.new_unit(NO_PARENT), item, response)

    def _start_itemproc_nowait(self, item: Any) -> None:
        """Takes an item of `start`, which is known by its number if an earlier run has committed it."""
        assert self.slot
        fingerprint = b"item %d" % next(self._start_items)
        if item is None or self._history.claim(self._history.start, fingerprint):
            return
        slot, unit = self.slot, self._ledger.new_unit(START, fingerprint)

        def on_done(_: object) -> None:
            slot.itemproc_size -= 1
            self._check_if_closing()
            self.crawler.engine._slot.nextcall.schedule()  # type: ignore[union-attr]

        slot.itemproc_size += 1
        task = asyncio.create_task(self._process_as_unit(unit, item, None), context=contextvars.Context())
        task.add_done_callback(on_done)

    async def _process_as_unit(self, unit: Unit, item: object, response: Response | Failure | None) -> None:
        token = current_unit.set(unit)
        await super().start_itemproc_async(item, response=response)
        self._ledger.finish(unit)
        current_unit.reset(token)

    def _on_item_scraped(self, item: object) -> None:
        if (unit := running_unit()) and unit.id != START:
            self._ledger.add_item(unit, item)
        else:
            # Some extension has sent the signal itself.
            self._ledger.add_item(unit := self._ledger.new_unit(NO_PARENT), item)
            self._ledger.finish(unit)
