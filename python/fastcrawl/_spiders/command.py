"""One run of `fastcrawl spider`, in this process: loads the spider, chooses its job, and runs the engine."""

import functools
import time

from scrapy.crawler import Crawler
from scrapy.settings import Settings as ScrapySettings

from fastcrawl._display.stderr import print_message, print_warning
from fastcrawl._engine.run import RunResult
from fastcrawl._model.times import iso_time
from fastcrawl._settings.sources import GivenOptions
from fastcrawl._spiders import crawlers, jobs, running
from fastcrawl._spiders.commits import committed_items
from fastcrawl._spiders.feeds import FEED_FAILED, Feeds
from fastcrawl._spiders.loading import blaming_components
from fastcrawl._spiders.options import SpiderCommand, SpiderOutcome
from fastcrawl._spiders.settings import Equivalents, refuse_unsupported, replace_components

_RESUMABLE = ("shutdown", "max_pages", "max_time", "network_down", "memusage_exceeded", FEED_FAILED)
"""The close reasons after which the same command goes on with the job. After the others it crawls anew."""
_OLD_AFTER = 3600.0
"""Even a quiet run says that it resumes a job which began so long ago."""


class _Adjustment:
    """Takes our options from the final settings, and then turns off what they replace."""

    options: GivenOptions
    notices: list[str]

    def __init__(self, command: SpiderCommand) -> None:
        self._command = command

    def __call__(self, settings: ScrapySettings) -> None:
        refuse_unsupported(settings)
        equivalents = Equivalents(settings, self._command.settings, self._command.given)
        self.options, self.notices = equivalents.options, list(equivalents.notices())
        replace_components(settings, self._command.given)


def run_spider(command: SpiderCommand) -> SpiderOutcome:
    """Runs the spider. A process can do so only once, since Twisted's reactor cannot start again."""
    adjustment = _Adjustment(command)
    crawler, identity, secrets = crawlers.prepare(command, adjustment)
    feeds = Feeds(crawler, print_warning)
    with jobs.claimed(identity, adjustment.options, print_warning) as job, blaming_components():
        given = adjustment.options | {"job": str(job.folder)}
        is_quiet = bool(given.get("quiet"))
        feeds.attach(job.folder, functools.partial(committed_items, job.folder, secrets))
        reason, result = running.run(
            crawler,
            given,
            secrets=secrets,
            on_open=lambda _: _introduce(job, crawler, adjustment.notices, is_quiet),
        )
        if feeds.error:
            raise feeds.error
        if feeds.items_refused:
            print_warning(f"a feed lacks {feeds.items_refused:,} of the items, on which its exporter failed.")
        has_only_failed = _warn_if_empty(crawler, result, feeds)
        job.note_ending(None if result.signal or reason in _RESUMABLE else reason)
    return SpiderOutcome(result, has_only_failed or reason == "start_error" or feeds.items_refused > 0)


def _warn_if_empty(crawler: Crawler, result: RunResult, feeds: Feeds) -> bool:
    """Says so if the job has no item, and returns whether the spider's exceptions may be why."""
    if result.signal or not result.status or result.status.items:
        return False
    if errors := crawler.stats.get_value("spider_exceptions/count", 0):
        print_warning(f"the spider gave no item, and {errors:,} of its callbacks raised an exception.")
    elif feeds.exist:
        print_warning("the spider gave no item.")
    return bool(errors)


def _introduce(job: jobs.SpiderJob, crawler: Crawler, notices: list[str], is_quiet: bool) -> None:
    """Says which job this is, since its items may be old, and how the run differs from Scrapy's."""
    began = f"begun on {job.record.began_at[:16].replace('T', ' ')} UTC"
    if job.record.close_reason == "finished":
        print_warning(
            f"the job in {job.folder}, {began}, has already finished. Nothing is requested, and the feeds "
            "get its items from then. For a new crawl, name another folder or none."
        )
        return
    has_pipelines = bool(crawler.settings.get_component_priority_dict_with_base("ITEM_PIPELINES"))
    is_old = job.record.began_at < iso_time(time.time() - _OLD_AFTER)
    if not job.is_new and (not is_quiet or is_old or has_pipelines):
        pipelines = ", but pipelines only the new ones" if has_pipelines else ""
        print_message(
            f"Resuming the job in {job.folder}, {began}. Feeds get its earlier items too{pipelines}. "
            "To begin afresh instead, give a new folder as --job."
        )
    if is_quiet:
        return
    if job.is_new:
        print_message(f"Running the spider {job.record.name}, as a job in {job.folder}")
    for notice in notices:
        print_message(notice)
