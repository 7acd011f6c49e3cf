"""The functions that run a crawl from Python: `crawl`, `recrawl`, `stream` and `spider`."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterable, Iterator, Mapping
from concurrent.futures import Future, InvalidStateError
from types import FrameType
from typing import TYPE_CHECKING, Any, Unpack

from fastcrawl._display.stderr import print_warning
from fastcrawl._engine.engines import Hooks, launch_and_run
from fastcrawl._engine.loop_exit import Consumer
from fastcrawl._engine.streaming import Receipt, records_of_run
from fastcrawl._jobs.trust import with_trusted_file
from fastcrawl._model.user_request import Request
from fastcrawl._settings import Settings
from fastcrawl._settings.keywords import CrawlOptions, RecrawlOptions
from fastcrawl._settings.sources import GivenOptions, read_options
from fastcrawl.errors import IncompleteError
from fastcrawl.job import Job, Record

if TYPE_CHECKING:
    from fastcrawl._engine.run import RunResult
    from fastcrawl._jobs.features import Revisit
    from fastcrawl._recrawl.notification import OnChange

Seeds = str | Request | Iterable[str | Request] | None
Outputs = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None


def crawl(urls: Seeds = (), **options: Unpack[CrawlOptions]) -> Job:
    """Crawls from `urls`, or resumes the job if its folder already holds one.

    The crawl runs in a child process, or on Ray: on the caller's instance, if the caller has started one.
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
    job: str | os.PathLike[str] | None = "crawl",
    *,
    all: bool = False,
    on_change: str | Callable[[Iterator[dict[str, Any]]], object] | None = None,
    **options: Unpack[RecrawlOptions],
) -> Job:
    """Revisits the pages of a job that are due, and follows new links. It runs as `crawl` does.

    Args:
        job: The folder of an earlier crawl.
        all: Whether to revisit also the pages that are not yet due.
        on_change: What to run if pages have changed: a shell command, which gets the changes as JSON Lines on
            standard input, or a function, which gets them as an iterator of dicts. If it fails, the next
            recrawl with `on_change` gives them again.
        **options: The options of `crawl`. Those that the job saved apply unless they are given again.

    Returns:
        The job, with its records brought up to date.

    Raises:
        UsageError: An option or an input file cannot be used.
        JobError: The folder holds no job, or cannot be used.
        CrawlError: The crawl could not go on.
        IncompleteError: `strict` is set, and the job is not complete.
        FastcrawlError: The command of `on_change` has failed.

    Example:
        job = fastcrawl.recrawl("shop", all=True)
        changed = [record.url for record in job.records() if record.changed_at]
    """
    return _run({"job": job, **options}, revisit="all" if all else "due", on_change=on_change)


def stream(urls: Seeds = (), **options: Unpack[CrawlOptions]) -> "Stream":
    """Crawls as `crawl` does, and gives each record once it is committed, to `for` or to `async for`.

    The crawl starts with the loop, and does not wait for it. Leaving the loop stops the crawl and saves the
    job. The next stream of that job goes on with the record on which the loop raised, or after the one at
    which it left by `break`.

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
    given = with_trusted_file(read_options({"urls": urls, **options}), default_path=None)
    # The loop's body runs during the crawl, and may change the working folder.
    return Stream({"quiet": True} | given | {"job": os.path.abspath(given.get("job", Settings.job))})


def spider(
    spider: str | os.PathLike[str] | type,
    *,
    arguments: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    output: Outputs = None,
    overwrite_output: Outputs = None,
    **options: Unpack[CrawlOptions],
) -> Job:
    """Runs a Scrapy spider as `fastcrawl spider` does, or resumes its job. It needs Scrapy.

    The spider runs in a child process, so this can be called many times, and from a notebook. Ctrl+C saves
    the job, and then has its usual effect.

    Args:
        spider: A Python file, the name of a spider of the project around the working folder, or a class.
        arguments: The spider's arguments, as `-a` gives them.
        settings: Scrapy's settings, as `-s` gives them.
        output: One feed or several to append the items to, as `-o` does.
        overwrite_output: One feed or several to write anew, as `-O` does.
        **options: The options of `fastcrawl run` that apply to a spider, with underscores.

    Returns:
        The job. Unless `job` names its folder, that is a numbered one in ./crawls.

    Raises:
        UsageError: The spider cannot be loaded, or an option or a setting cannot be honoured.
        JobError: The job's folder cannot be used.
        CrawlError: The crawl could not go on.
        IncompleteError: `strict` is set, and the job is not complete.
        FastcrawlError: A feed cannot be written.

    Example:
        job = fastcrawl.spider("books.py", arguments={"shelf": "poetry"}, overwrite_output="books.json")
        print(job.status().items)
    """
    from fastcrawl._spiders.child import call_in_child
    from fastcrawl._spiders.options import SpiderCommand, checked_options

    command = SpiderCommand(
        spider if isinstance(spider, type) else os.fspath(spider),
        dict(arguments or {}),
        dict(settings or {}),
        _as_names(output),
        _as_names(overwrite_output),
        checked_options(read_options(options), None, print_warning),
    )
    outcome = call_in_child("fastcrawl._spiders.command:run_spider", command)
    _check_strict(outcome.result)
    return Job(outcome.result.settings.job)


class Stream:
    """What `stream` returns. Each loop over it is one run of its job."""

    def __init__(self, given: GivenOptions) -> None:
        self._given = given

    def __iter__(self) -> Iterator[Record]:
        return _Records(self._given)

    def __aiter__(self) -> AsyncIterator[Record]:
        return _AsyncRecords(self._given)


class _Loop:
    """One loop over a Stream. The crawl stops as soon as the loop drops it."""

    def __init__(self, given: GivenOptions, wake: Callable[[], None]) -> None:
        """The crawl's thread calls `wake` when there may be news. It must not keep this object alive."""
        self._receipt = Receipt()
        self._records = _records(given, self._receipt, wake)
        self._consumer: Consumer | None = None

    def __del__(self) -> None:
        self._close(sys._getframe().f_back)

    def close(self) -> None:
        self._close(sys._getframe().f_back)

    def _ask_for_next(self, caller: FrameType | None) -> None:
        self._receipt.is_handled = True
        self._consumer = Consumer.of(caller)

    def _close(self, caller: FrameType | None) -> None:
        if self._consumer and not self._receipt.is_handled and not sys.is_finalizing():
            self._receipt.is_handled = self._consumer.has_finished(caller)
        self._records.close()


class _Records(_Loop, Iterator[Record]):
    def __init__(self, given: GivenOptions) -> None:
        self._has_news = threading.Event()
        super().__init__(given, self._has_news.set)

    def __next__(self) -> Record:
        self._ask_for_next(sys._getframe().f_back)
        try:
            while (record := next(self._records)) is None:
                self._has_news.wait()
                self._has_news.clear()
        except BaseException:
            self._records.close()
            raise
        return record


class _AsyncRecords(_Loop, AsyncIterator[Record]):
    def __init__(self, given: GivenOptions) -> None:
        self._news = _AsyncNews()
        super().__init__(given, self._news.announce)

    def __anext__(self) -> Coroutine[object, None, Record]:
        self._ask_for_next(sys._getframe().f_back)
        return self._next()

    async def _next(self) -> Record:
        import asyncio

        try:
            await asyncio.sleep(0)
            for record in self._records:
                if record is not None:
                    return record
                await self._news.wait()
        except asyncio.CancelledError:
            self._records.close()
            raise
        raise StopAsyncIteration


class _AsyncNews:
    """An event that any thread can set, and that a coroutine on any event loop can wait for."""

    def __init__(self) -> None:
        self._next: Future[None] = Future()

    def announce(self) -> None:
        # It may have been announced already, or the wait may have been cancelled.
        with contextlib.suppress(InvalidStateError):
            self._next.set_result(None)

    async def wait(self) -> None:
        import asyncio

        await asyncio.wrap_future(self._next)
        self._next = Future()


def _records(
    given: GivenOptions, receipt: Receipt, wake: Callable[[], None]
) -> Generator[Record | None, None, None]:
    with contextlib.closing(records_of_run(given, receipt, wake, _check_strict)) as rows:
        yield from (None if row is None else Record(**row) for row in rows)


def _run(options: dict[str, object], revisit: "Revisit", on_change: "OnChange | None" = None) -> Job:
    given = with_trusted_file(read_options(options), default_path=None)
    if on_change is None:
        result = launch_and_run(given, revisit)
    else:
        from fastcrawl._recrawl.notification import notifier_for

        with notifier_for(given, on_change) as notifier:
            result = launch_and_run(given, revisit, Hooks(notifier.begin))
            if not result.signal:
                notifier.notify()
    if result.signal:
        signal.raise_signal(result.signal)
    _check_strict(result)
    return Job(result.settings.job)


def _as_names(outputs: Outputs) -> tuple[str, ...]:
    if isinstance(outputs, str | os.PathLike):
        return (os.fspath(outputs),)
    return tuple(os.fspath(each) for each in outputs or ())


def _check_strict(result: "RunResult") -> None:
    if result.fails_strict:
        problems = result.status.problems if result.status else []
        kinds = ", ".join(f"{each['kind']}: {each['count']:,}" for each in problems) or "interrupted"
        raise IncompleteError(f"the job in {result.settings.job} is incomplete ({kinds}).")
