"""The default transport: a thread for each download in flight, on which requests does the work."""

import functools
import queue
import threading
import time
from collections.abc import Callable

from fastcrawl import _core
from fastcrawl._fetcher.http.requests_client import RequestsClient
from fastcrawl._fetcher.http.resolver import DnsAnswer, Resolver
from fastcrawl._model.http import HttpRequest, HttpResponse
from fastcrawl._settings import Settings

_Task = Callable[[], object]


class RequestsTransport:
    """A `Transport` whose threads are started as they are needed."""

    def __init__(
        self,
        settings: Settings,
        workers: int,
        resolver: Resolver,
        certificates: str | None = None,
        on_ready: Callable[[], None] | None = None,
    ) -> None:
        """`on_ready` is called on a download's thread when there is a callback to run."""
        self._client = RequestsClient(settings, workers, resolver, certificates)
        self._resolver = resolver
        self._on_ready = on_ready
        self._tasks: queue.SimpleQueue[tuple[_Task, Callable[..., None]] | None] = queue.SimpleQueue()
        self._ready: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._unfinished = 0

    def start(self, request: HttpRequest, callback: Callable[[HttpResponse], None]) -> None:
        self._submit(
            functools.partial(self._client.send, request), functools.partial(_read, request, callback)
        )

    def look_up(self, host: str, callback: Callable[[DnsAnswer], None]) -> None:
        self._submit(functools.partial(self._resolver.answer_for, host), callback)

    def run_callbacks(self, timeout: float) -> None:
        try:
            ready = [self._ready.get(timeout=max(0.0, timeout))]
        except queue.Empty:
            return
        ready += [self._ready.get() for _ in range(self._ready.qsize())]
        for callback in filter(None, ready):
            self._unfinished -= 1
            callback()

    def wake(self) -> None:
        self._ready.put(None)

    def close(self) -> None:
        for _ in self._threads:
            self._tasks.put(None)
        self._client.close()

    def join(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        # A download that ended after `close` has put its connection back.
        self._client.close()

    def _submit(self, task: _Task, callback: Callable[..., None]) -> None:
        self._unfinished += 1
        if len(self._threads) < self._unfinished:
            thread = threading.Thread(target=self._work, daemon=True)
            thread.start()
            self._threads.append(thread)
        self._tasks.put((task, callback))

    def _work(self) -> None:
        while job := self._tasks.get():
            self._ready.put(_run(*job))
            # The job refers to its page, which a waiting thread must not keep in memory.
            del job
            if self._on_ready:
                self._on_ready()


def _read(request: HttpRequest, callback: Callable[[HttpResponse], None], response: HttpResponse) -> None:
    """Reads an HTML page on the thread of the callbacks, and passes the response on."""
    status, headers = response.status, response.headers
    if (
        request.reading
        and status == 200
        and not response.error
        and _core.content_type(headers)[0] == "text/html"
    ):
        reader, url, robots, max_bytes = request.reading
        page = reader.read(url, status, headers, response.body, robots, max_bytes, time.time())
        response = response._replace(page=page)
    callback(response)


def _run(task: _Task, callback: Callable[..., None]) -> _Task:
    """Does a task. Gives the call that passes its result on, or that raises its exception."""
    try:
        return functools.partial(callback, task())
    except Exception as error:
        return functools.partial(_raise, error)


def _raise(error: Exception) -> None:
    raise error
