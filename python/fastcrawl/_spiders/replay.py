"""Runs a spider on Scrapy's own engine, with a job's archive in place of the network."""

import functools
import json
import os
import time
import warnings
from typing import IO, Any

import scrapy
from scrapy import signals
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import SETTINGS_PRIORITIES, default_settings
from scrapy.settings import Settings as ScrapySettings

from fastcrawl._catalog import Catalog
from fastcrawl._display.stderr import print_warning
from fastcrawl._export.purposes import UsageFilter
from fastcrawl._files.folder import Folder
from fastcrawl._secrets.redactor import Redactor
from fastcrawl._signals.statements import Purpose
from fastcrawl._spiders import crawlers, running, values
from fastcrawl._spiders.adapting import adapt
from fastcrawl._spiders.archived_responses import ArchivedResponses, NotArchived, OriginMiddleware, Refused
from fastcrawl._spiders.feeds import Feeds
from fastcrawl._spiders.ledger import NO_URL
from fastcrawl._spiders.loading import blaming_components
from fastcrawl._spiders.options import ReplayReport, SpiderCommand
from fastcrawl._spiders.settings import replace_components
from fastcrawl.errors import UsageError

_LOCAL_SCHEMES = ("data", "file")
_WITHOUT_NETWORK = {
    "DOWNLOADER": default_settings.DOWNLOADER,
    "SCHEDULER": default_settings.SCHEDULER,
    "DOWNLOAD_DELAY": 0,
    "DOWNLOAD_SLOTS": {},
    "HTTPCACHE_ENABLED": False,
}


class _ArchiveHandler(BaseDownloadHandler):
    async def download_request(self, request: scrapy.Request) -> Response:
        run: _Replay = self.crawler.replay  # type: ignore[attr-defined]
        return run.answer(request)


def replay(
    command: SpiderCommand, job: str, output: str, feed: str | None, purpose: Purpose | None
) -> ReplayReport:
    """Writes each item with its page's URL, as a line of JSON. It needs a process of its own."""
    # The export may be going to standard output.
    os.dup2(2, 1)
    warnings.filterwarnings("ignore", "The 'download_delay' spider attribute")
    crawler, _, secrets = crawlers.prepare(command, functools.partial(_adjust, command, feed), "WARNING")
    feeds = Feeds(crawler, print_warning)
    feeds.attach(Folder(os.path.dirname(output)), committed_items=tuple)
    with Catalog.reading(Folder(job)) as catalog, open(output, "w", encoding="utf-8") as file:
        archive = ArchivedResponses(UsageFilter(catalog, purpose), crawler.settings, secrets)
        run = crawler.replay = _Replay(crawler, archive, file, Redactor(secrets.items()))  # type: ignore[attr-defined]
        with blaming_components():
            running.run_on_scrapys_loop(run.crawl)
    if feeds.error:
        raise feeds.error
    report = run.report()
    return report._replace(errors=report.errors + feeds.items_refused)


def _adjust(command: SpiderCommand, feed: str | None, settings: ScrapySettings) -> None:
    replace_components(settings, {})
    settings.set_in_component_priority_dict("SPIDER_MIDDLEWARES", OriginMiddleware, 0)
    schemes = settings.getwithbase("DOWNLOAD_HANDLERS")
    handlers = {scheme: _ArchiveHandler for scheme in schemes if scheme not in _LOCAL_SCHEMES}
    # The project's feeds hold the crawl's items, or may be uploaded. Those of the command line are written.
    feeds = settings.getdict("FEEDS") if "FEEDS" in command.settings else {}
    if feed:
        formats, ending = settings.getwithbase("FEED_EXPORTERS"), os.path.splitext(feed)[1].removeprefix(".")
        if not formats[ending]:
            raise UsageError(f"the feed's name must end in one of its formats: {', '.join(formats)}.")
        feeds[feed] = {"format": ending, "overwrite": True, "store_empty": True, "batch_item_count": 0}
    forced = _WITHOUT_NETWORK | {"DOWNLOAD_HANDLERS": handlers, "FEEDS": feeds, "FEED_URI": None}
    settings.setdict(forced, priority=SETTINGS_PRIORITIES["cmdline"] + 1)


class _Replay:
    def __init__(
        self, crawler: Crawler, archive: ArchivedResponses, file: IO[str], redactor: Redactor
    ) -> None:
        self._crawler = crawler
        self._archive = archive
        self._file = file
        self._redactor = redactor
        self._items = self._answered = self._missing = self._errors = self._refused = 0
        self._first_missing = ""
        crawler.signals.connect(self._write, signals.item_scraped)
        crawler.signals.connect(self._count_error, signals.spider_error)
        crawler.signals.connect(self._count_error, signals.item_error)

    async def crawl(self) -> None:
        spider: Any = self._crawler.spider
        adapt(spider)
        if not hasattr(spider, "state"):
            spider.state = {}
        self._crawler.engine = self._crawler._create_engine()
        await running.open_and_run(self._crawler)

    def answer(self, request: scrapy.Request) -> Response:
        began_at = time.monotonic()
        try:
            response = self._archive.answer(request)
        except NotArchived as lack:
            self._missing += 1
            self._first_missing = self._first_missing or self._redactor.redact(str(lack))
            # An errback would take the gap for a failure of the site, and might give items that say so.
            request.errback = None
            raise
        except Refused:
            self._answered += 1
            self._refused += 1
            request.errback = None
            raise
        except Exception:
            self._answered += 1
            raise
        self._answered += 1
        request.meta["download_latency"] = time.monotonic() - began_at
        return response

    def report(self) -> ReplayReport:
        reason = self._crawler.stats.get_value("finish_reason", "shutdown")
        return ReplayReport(
            self._items,
            self._answered,
            self._missing,
            self._first_missing,
            self._errors + (reason == "start_error"),
            reason,
            self._refused,
        )

    def _write(self, item: object, response: object) -> None:
        request = getattr(response, "request", None)
        url = self._archive.url_of(request) if request else NO_URL
        print(self._redactor.redact(f"[{json.dumps(url)}, {values.item_as_json(item)}]"), file=self._file)
        self._items += 1

    def _count_error(self) -> None:
        self._errors += 1
