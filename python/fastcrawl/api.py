"""The functions that run a crawl from Python: `fastcrawl.crawl` and `fastcrawl.recrawl`."""

import os
import signal
from collections.abc import Iterable
from typing import Unpack

from fastcrawl._jobs.opening import Revisit
from fastcrawl._output.display import display_for
from fastcrawl._runtime.run import run
from fastcrawl._settings.keywords import CrawlOptions, RecrawlOptions
from fastcrawl._settings.sources import read_options, with_file
from fastcrawl.errors import IncompleteError
from fastcrawl.job import Job


def crawl(urls: str | Iterable[str] | None = (), **options: Unpack[CrawlOptions]) -> Job:
    """Crawls from `urls`, or resumes the job if its folder already holds one.

    If the caller has started Ray, the crawl runs there; otherwise it runs in a private instance.
    Ctrl+C saves the job, and then has its usual effect.

    Args:
        urls: One seed URL or several. None are needed to resume, or with `seeds` or `sitemap`.
        **options: The options of `fastcrawl run`, with underscores. A file of options is read
            only if `config` names it.

    Returns:
        The job, from which its records and its status can be read.

    Raises:
        UsageError: An option, a seed or an input file cannot be used.
        JobError: The job's folder cannot be used.
        CrawlError: No seed could be fetched, or the crawl could not go on.
        IncompleteError: `strict` is set, and the job is not complete.

    Example:
        job = fastcrawl.crawl("https://shop.example/", job="shop", max_pages=500, select={"name": "h1"})
        for record in job.records():
            print(record.url, record.data)
    """
    return _run({"urls": urls, **options}, revisit=None)


def recrawl(
    job: str | os.PathLike[str] | None = "crawl", *, all: bool = False, **options: Unpack[RecrawlOptions]
) -> Job:
    """Revisits the pages of a job that are due, and follows new links. It runs as `crawl` does.

    Args:
        job: The folder of an earlier crawl.
        all: Whether to revisit also the pages that are not yet due.
        **options: The options of `crawl`. Those that the job saved apply unless they are given again.

    Returns:
        The job, with its records brought up to date.

    Raises:
        UsageError: An option or an input file cannot be used.
        JobError: The folder holds no job, or cannot be used.
        CrawlError: The crawl could not go on.
        IncompleteError: `strict` is set, and the job is not complete.

    Example:
        job = fastcrawl.recrawl("shop", all=True)
        changed = [record.url for record in job.records() if record.changed_at]
    """
    return _run({"job": job, **options}, revisit="all" if all else "due")


def _run(options: dict[str, object], revisit: Revisit) -> Job:
    given = with_file(read_options(options), default_path=None)
    with display_for(given) as display:
        result = run(given, display, revisit)
    if result.signal:
        signal.raise_signal(result.signal)
    if result.fails_strict:
        problems = result.status.problems if result.status else []
        kinds = ", ".join(f"{each['kind']}: {each['count']:,}" for each in problems) or "interrupted"
        raise IncompleteError(f"the job in {result.settings.job} is incomplete ({kinds}).")
    return Job(result.settings.job)
