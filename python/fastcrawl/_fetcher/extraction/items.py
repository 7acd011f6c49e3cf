"""Gets a page's items by --select, --each, --auto and --extract.

`fastcrawl export` runs the same code on the archived responses.
"""

import os
import threading
import traceback
from collections.abc import AsyncIterable, Awaitable, Collection, Iterable, Sequence
from typing import NamedTuple, cast

from fastcrawl import _core
from fastcrawl._fetcher.extraction import debugging
from fastcrawl._fetcher.extraction.selecting import item_reader
from fastcrawl._fetcher.extraction.timeouts import TimedOut
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._inputs import extractor
from fastcrawl._items.auto import FinderError
from fastcrawl._model.failure import Failure
from fastcrawl._model.items import Auto, is_one_item, to_json, to_plain
from fastcrawl._model.request import Kind
from fastcrawl._model.request_options import RequestOptions
from fastcrawl._model.user_request import Request
from fastcrawl._settings import Settings
from fastcrawl.page import FetchedPage

MAX_ERROR_CHARS = 500
MAX_TRACEBACK_CHARS = 4000
_PACKAGE_FOLDER = os.path.dirname(_core.__file__) + os.sep


class Items(NamedTuple):
    items: Sequence[object] = ()
    is_list: bool = False
    """Whether a single item is still written as a list."""
    error: str | None = None
    """Why --auto has no items, if its finder has failed."""

    def plus(self, other: "Items") -> "Items":
        return Items([*self.items, *other.items], self.is_list or other.is_list)

    def to_json(self) -> str | None:
        if not self.items:
            return None
        return to_json(self.items if self.is_list or len(self.items) > 1 else self.items[0])


class ExtractorOutput(NamedTuple):
    """What came of one call of the user's function."""

    items: Items = Items()
    follows: tuple[tuple[str, RequestOptions, Collection[str]], ...] = ()
    """The href, the options and the names of the password fields of each request that it asked for."""
    error: str | None = None
    traceback: str | None = None


class Failed(NamedTuple):
    """The final outcome of a request that is for its errback."""

    url: str
    status: int | None
    error: str | None


class _Collector:
    """Takes the items and the requests that one call returns or yields."""

    def __init__(self, argument: FetchedPage | Failure) -> None:
        self._argument = argument
        self.items: list[object] = []
        self.is_list = False

    def collect(self, returned: object, timeout: float) -> None:
        if isinstance(returned, Awaitable | AsyncIterable):
            from fastcrawl._fetcher.extraction import coroutines

            coroutines.run(lambda: self._collect_async(returned), timeout)
        else:
            self._add_all(returned)

    async def _collect_async(self, returned: object) -> None:
        while isinstance(returned, Awaitable):
            returned = await returned
        if isinstance(returned, AsyncIterable):
            self.is_list = True
            async for item in returned:
                self._add(item)
        else:
            self._add_all(returned)

    def _add_all(self, returned: object) -> None:
        self.is_list = not is_one_item(returned)
        for item in cast(Iterable[object], returned) if self.is_list else [returned]:
            self._add(item)

    def _add(self, item: object) -> None:
        if isinstance(item, Request):
            self._argument.follow(item)
        elif item is not None:
            self.items.append(to_plain(item))


class Extraction:
    def __init__(self, settings: Settings) -> None:
        self._reader = item_reader(settings)
        self._reads_lists = settings.auto == Auto.LIST
        self.code = extractor.load(settings.extract)
        self.has_code = bool(settings.extract)
        self._url_filter = _core.Rules("any", settings.extract_on, ())
        self.timeout = settings.extract_timeout

    def has_function_for(self, url: str, handler: str | None) -> bool:
        """A page that was requested for a handler gets it, whatever --extract-on says."""
        if handler:
            return self.has_code
        return self.code.function is not None and not self._url_filter.refusal(url)

    def select(self, body: Body, kind: Kind = Kind.PAGE) -> Items:
        """Gives the items of --select and --auto. --auto list leaves out the page of an item."""
        if (
            not self._reader
            or self._url_filter.refusal(body.url)
            or (self._reads_lists and kind is Kind.ITEM)
        ):
            return Items()
        try:
            return Items(self._reader.items(body), is_list=self._reader.gives_lists)
        except FinderError as error:
            return Items(error=str(error))

    def call(self, given: Body | Failed, options: RequestOptions) -> ExtractorOutput:
        """Calls the user's function. That may change the DOM, so nothing else should read it afterwards."""
        find_class = self.code.handlers.find_class
        argument: FetchedPage | Failure
        if isinstance(given, Failed):
            argument, name = Failure(*given, options.data, find_class), options.errback
        else:
            argument, name = FetchedPage(given, options.data, find_class=find_class), options.handler
        collector = _Collector(argument)
        failure = None
        try:
            with debugging.one_call():
                collector.collect(self._function_for(name)(argument), self.timeout)
        except (Exception, SystemExit) as raised:
            error = self._timeout_error() if isinstance(raised, TimedOut) else raised
            failure = _describe(error, traceback.extract_tb(raised.__traceback__))
        follows = []
        # `page.submit` has queued the request that it returns, which the function may then yield as well.
        for request in dict.fromkeys(argument._follows):
            try:
                follows.append(
                    (request.url, self.code.handlers.options_of(request), request._password_fields)
                )
            except TypeError as raised:
                failure = failure or _describe(raised, ())
        line, trace = failure or (None, None)
        return ExtractorOutput(Items(collector.items, collector.is_list), tuple(follows), line, trace)

    def _function_for(self, handler: str | None) -> extractor.Function:
        function = self.code.handlers.find(handler) if handler else self.code.function
        if function is None:
            raise LookupError(f"there is no handler {handler}")
        return function

    def timed_out(self, frames: Iterable[traceback.FrameSummary] = ()) -> ExtractorOutput:
        """The output of a call that was given up. `frames` show where it was."""
        return failed_call(self._timeout_error(), frames)

    def _timeout_error(self) -> TimeoutError:
        return TimeoutError(f"the extractor did not return within {self.timeout:g}s (--extract-timeout)")


def failed_call(error: Exception, frames: Iterable[traceback.FrameSummary] = ()) -> ExtractorOutput:
    line, trace = _describe(error, frames)
    return ExtractorOutput(error=line, traceback=trace)


def _describe(error: BaseException, frames: Iterable[traceback.FrameSummary]) -> tuple[str, str]:
    """The error in one line, and as a traceback that leaves out fastcrawl's own frames."""
    own_files = (_PACKAGE_FOLDER, threading.__file__)
    user_frames = [frame for frame in frames if not frame.filename.startswith(own_files)]
    line = extractor.describe_error(error)[:MAX_ERROR_CHARS]
    stack = "".join(traceback.format_list(user_frames))[-MAX_TRACEBACK_CHARS:]
    trace = f"Traceback (most recent call last):\n{stack}{line}" if stack else line
    return line.encode(errors="replace").decode(), trace.encode(errors="replace").decode()
