"""The functions that run a crawl from Python: `crawl`, `recrawl` and `stream`."""

import contextlib
import os
import signal
import time
from collections.abc import AsyncIterator, Generator, Iterable, Iterator
from typing import Unpack

from fastcrawl._jobs.opening import Revisit
from fastcrawl._model.user_request import Request
from fastcrawl._output.display import display_for
from fastcrawl._runtime.run import RunResult, run
from fastcrawl._runtime.streaming import records_of_run
from fastcrawl._settings import Settings
from fastcrawl._settings.keywords import CrawlOptions, RecrawlOptions
from fastcrawl._settings.sources import GivenOptions, read_options, with_file
from fastcrawl.errors import IncompleteError
from fastcrawl.job import Job, Record

_POLL_INTERVAL = 0.05

Seeds = str | Request | Iterable[str | Request] | None


def crawl(urls: Seeds = (), **options: Unpack[CrawlOptions]) -> Job:
    """Crawls from `urls`, or resumes the job if its folder already holds one.

    If the caller has started Ray, the crawl runs there; otherwise it runs in a private instance.
    Ctrl+C saves the job, and then has its usual effect.

    Args:
        urls: One seed or several, each a URL or a `Request`. None are needed to resume, or with
            `seeds` or `sitemap`.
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


def stream(urls: Seeds = (), **options: Unpack[CrawlOptions]) -> "Stream":
    """Crawls as `crawl` does, and gives each record once it is committed, to `for` or to `async for`.

    The crawl starts with the loop, and does not wait for it. Leaving the loop stops the crawl and saves the
    job. The next stream of that job goes on with the first record that was not given.

    Args:
        urls: One seed or several, each a URL or a `Request`. None are needed to resume.
        **options: The options of `crawl`. `quiet` is on unless you turn it off.

    Returns:
        An iterable of records. The loop raises what `crawl` would, after the last record.

    Raises:
        UsageError: An option cannot be used.

    Example:
        for record in fastcrawl.stream("https://shop.example/", job="shop", select={"name": "h1"}):
            print(record.url, record.data)
    """
    given = with_file(read_options({"urls": urls, **options}), default_path=None)
    # The loop's body runs during the crawl, and may change the working folder.
    return Stream({"quiet": True} | given | {"job": os.path.abspath(given.get("job", Settings.job))})


class Stream:
    """What `stream` returns. Each loop over it is one run of its job."""

    def __init__(self, given: GivenOptions) -> None:
        self._given = given

    def __iter__(self) -> Iterator[Record]:
        with contextlib.closing(self._poll()) as records:
            for record in records:
                if record is None:
                    time.sleep(_POLL_INTERVAL)
                else:
                    yield record

    def __aiter__(self) -> AsyncIterator[Record]:
        return _AsyncRecords(self._poll())

    def _poll(self) -> Generator[Record | None, None, None]:
        with display_for(self._given) as display:
            rows = records_of_run(self._given, display, _check_strict)
            with contextlib.closing(rows):
                yield from (None if row is None else Record(**row) for row in rows)


class _AsyncRecords(AsyncIterator[Record]):
    """An asynchronous generator would be closed only some time after a `break`. This is closed at once."""

    def __init__(self, records: Generator[Record | None, None, None]) -> None:
        self._records = records

    async def __anext__(self) -> Record:
        import asyncio

        try:
            await asyncio.sleep(0)
            for record in self._records:
                if record is not None:
                    return record
                await asyncio.sleep(_POLL_INTERVAL)
        except asyncio.CancelledError:
            self._records.close()
            raise
        raise StopAsyncIteration


def _run(options: dict[str, object], revisit: Revisit) -> Job:
    given = with_file(read_options(options), default_path=None)
    with display_for(given) as display:
        result = run(given, display, revisit)
    if result.signal:
        signal.raise_signal(result.signal)
    _check_strict(result)
    return Job(result.settings.job)


def _check_strict(result: RunResult) -> None:
    if result.fails_strict:
        problems = result.status.problems if result.status else []
        kinds = ", ".join(f"{each['kind']}: {each['count']:,}" for each in problems) or "interrupted"
        raise IncompleteError(f"the job in {result.settings.job} is incomplete ({kinds}).")
