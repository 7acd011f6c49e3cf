"""`Client` and `fetch`: single pages, with no Ray and no job."""

import contextlib
import weakref
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from typing import TYPE_CHECKING, NoReturn, Self, Unpack

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.user_request import Request
from fastcrawl._settings import Settings
from fastcrawl._settings.keywords import ClientOptions, FetchOptions
from fastcrawl._settings.sources import GivenOptions, read_options
from fastcrawl._single.fetch import fetch_page
from fastcrawl._single.robots_cache import RobotsCache
from fastcrawl._single.session import Session, result_of
from fastcrawl.errors import UsageError
from fastcrawl.page import FetchedPage

if TYPE_CHECKING:
    import asyncio

__all__ = ["Client", "fetch"]


def fetch(url: str | Request, **options: Unpack[FetchOptions]) -> FetchedPage:
    """Fetches one page as a crawl would: with robots.txt, redirects, retries, limits and the address guard.

    All calls in a process share each domain's limits and robots.txt, so a call may wait for its turn. Each
    has its own cookies and connections. For several pages use a `Client`, and for a site `crawl` or `stream`.

    Args:
        url: The page's address, or a `Request`.
        **options: The options of `fastcrawl get` for HTTP, with underscores, such as `timeout` or `header`.

    Returns:
        The page at the end of the redirects, whatever its status and its type.

    Raises:
        UsageError: The URL or an option cannot be used.
        FetchError: No whole response came, robots.txt forbids the page, or the site wants a long pause.

    Example:
        print(fastcrawl.fetch("https://shop.example/").content.markdown)
    """
    given = _read(options, FetchOptions.__annotations__, "one page")
    return _page(url, fetch_page(Settings(urls=(_seed(url),), **given)))


class Client:
    """Fetches pages as `fetch` does, and keeps connections, cookies, robots.txt and the browser between them.

    Any number of threads and tasks may use one client. It works with `with` and with `async with`. Without
    them it is closed by `close`, when it is collected, or when the program ends.

    Args:
        **options: Those of `fetch`, and `workers`, `tabs` and `autothrottle`.

    Raises:
        UsageError: An option cannot be used.

    Example:
        with fastcrawl.Client(timeout="10s") as client:
            page = client.fetch("https://shop.example/login")
            page = client.fetch(page.submit("form", {"user": "ann", "password": password}))
    """

    def __init__(self, **options: Unpack[ClientOptions]) -> None:
        settings = Settings(**_read(options, ClientOptions.__annotations__, "a client"))
        self._session = Session(settings, RobotsCache())
        weakref.finalize(self, self._session.stop).atexit = False

    def fetch(self, url: str | Request) -> FetchedPage:
        """Fetches a page, and blocks until it has arrived.

        Args:
            url: The page's address, or a `Request` such as the one that `page.submit` gives.

        Returns:
            The page at the end of the redirects, whatever its status and its type.

        Raises:
            UsageError: The URL cannot be used, or the client is closed.
            FetchError: No whole response came, robots.txt forbids the page, or the site wants a long pause.
        """
        return result_of(self._submit(url))

    async def afetch(self, url: str | Request) -> FetchedPage:
        """Does what `fetch` does, without blocking the event loop. A cancelled call sends nothing more.

        Example:
            pages = await asyncio.gather(*map(client.afetch, urls))
        """
        import asyncio

        # A task cancels the future that it awaits at once, but runs again only later. The session looks at
        # that future, or it would send the next request of a cancelled `gather` in between.
        arrived = asyncio.get_running_loop().create_future()
        call = self._submit(url, arrived.cancelled)
        call.add_done_callback(lambda _: _wake(arrived))
        try:
            await arrived
        finally:
            call.cancel()
        return call.result()

    def close(self) -> None:
        """Closes the connections and the browser. The calls that are under way raise FetchError."""
        self._session.close()

    async def aclose(self) -> None:
        """Does what `close` does, without blocking the event loop."""
        import asyncio

        if ended := self._session.stop():
            await asyncio.wrap_future(ended)
        self._session.close()

    def __enter__(self) -> Self:
        self._session.check_is_open()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Client cannot be copied or sent to another process; make one in each process")

    def _submit(
        self, url: str | Request, is_abandoned: Callable[[], bool] | None = None
    ) -> Future[FetchedPage]:
        return self._session.submit(_seed(url), lambda body: _page(url, body), is_abandoned)


def _read(options: Mapping[str, object], known: Collection[str], subject: str) -> GivenOptions:
    given = read_options(options)
    for name in options:
        if name not in known:
            raise UsageError(f"{name} is an option of a crawl, and has no effect on {subject}.")
    return given


def _seed(url: str | Request) -> str | Request:
    if not (seeds := read_options({"urls": [url]})["urls"]):
        raise UsageError(f"fetch takes a URL, not {url!r}.")
    if isinstance(url, Request) and (url.handler or url.errback or url._options.priority):
        raise UsageError(
            "a handler, an errback and a priority are for a crawl, and have no effect on one page."
        )
    seed: str | Request = seeds[0]
    return seed


def _page(url: str | Request, body: Body) -> FetchedPage:
    return FetchedPage(body, url._options.data if isinstance(url, Request) else None)


def _wake(future: "asyncio.Future[None]") -> None:
    """Lets the task that awaits a future go on. Any thread may call it, even after the loop has closed."""

    def set_result() -> None:
        if not future.done():
            future.set_result(None)

    with contextlib.suppress(RuntimeError):
        future.get_loop().call_soon_threadsafe(set_result)
