"""`fastcrawl.crawl` and `fastcrawl.recrawl`."""

import logging
import os
import signal
from collections.abc import Iterable

from fastcrawl._jobs.opening import Revisit
from fastcrawl._output.display import display_for
from fastcrawl._runtime.run import run
from fastcrawl._settings.sources import read_options, with_file
from fastcrawl.job import Job

# Without a handler, Python would print the library's warnings for a caller who has not set up logging.
logging.getLogger("fastcrawl").addHandler(logging.NullHandler())


def crawl(urls: str | Iterable[str] = (), **options: object) -> Job:
    """Crawls from `urls`, or resumes the job if its folder holds one, and gives the job.

    The options are those of `fastcrawl run`, with underscores: `job="shop", max_pages=500`.
    A file of options is read only if `config` names it. If the caller has started Ray, the crawl
    runs there; otherwise in a private instance.

    Raises UsageError for a bad option, JobError for a folder that cannot be used, and CrawlError if
    no seed could be fetched or the crawl could not go on. Ctrl+C saves the job, then has its usual effect.
    """
    return _run({"urls": urls, **options}, None)


def recrawl(job: str | os.PathLike[str] = "crawl", *, all: bool = False, **options: object) -> Job:
    """Revisits a job's pages that are due, or all, and follows new links. Otherwise it is like `crawl`."""
    return _run({"job": job, **options}, "all" if all else "due")


def _run(options: dict[str, object], revisit: Revisit) -> Job:
    given = with_file(read_options(options), None)
    with display_for(given) as display:
        result = run(given, display, revisit)
    if result.signal:
        signal.raise_signal(result.signal)
    return Job(result.settings.job)
