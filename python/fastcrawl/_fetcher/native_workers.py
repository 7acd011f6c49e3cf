"""Workers on the native transport: one thread starts every download and reads every page."""

import functools
import itertools
import math
import queue
import time
from collections import deque
from collections.abc import Callable

from fastcrawl._fetcher.downloader import Report, Staff
from fastcrawl._fetcher.http.native_transport import NativeTransport
from fastcrawl._fetcher.http.resolver import Found, bare_host, server_among
from fastcrawl._fetcher.pipeline import Visitor
from fastcrawl._fetcher.slots import Lookup, Request
from fastcrawl._inputs.access import Access
from fastcrawl._model.http import Order, Reply
from fastcrawl._settings import Settings

READERS = 32
"""The most threads for an extractor. It may block, so it never runs on the thread that starts downloads."""


class NativeWorkers(Staff):
    def _prepare(self, settings: Settings, access: Access) -> list[Callable[[], None]]:
        self._transport = NativeTransport(settings, self._threads, self._resolver, access.certificates)
        self._visitor = Visitor(settings, self._transport, access)
        self._numbers = itertools.count()
        self._reports: deque[tuple[int, Report]] = deque()
        self._readers = min(self._threads, READERS) if settings.extract else 0
        self._unread: queue.SimpleQueue[tuple[int, Request, Order, Reply]] = queue.SimpleQueue()
        return [self._work, *[self._keep_reading] * self._readers]

    def _call(self) -> None:
        if self._has_room():
            self._transport.nudge()

    def _has_room(self) -> bool:
        return len(self._began) < self._threads and self._unread.qsize() <= self._readers

    def _work(self) -> None:
        while True:
            if not self._reports:
                self._transport.deliver()
            for number, job in self._exchange():
                if isinstance(job, Lookup):
                    self._transport.look_up(
                        bare_host(job.url), functools.partial(self._on_found, number, job)
                    )
                else:
                    order = self._visitor.order(job.run.lease, job.task)
                    self._transport.start(order, functools.partial(self._on_reply, number, job, order))

    def _exchange(self) -> list[tuple[int, Request | Lookup]]:
        """Gives the desk what has ended, and takes what is due."""
        jobs = []
        with self._lock:
            now = time.monotonic()
            while self._reports:
                number, report = self._reports.popleft()
                report(now)
                del self._began[number]
            while self._has_room() and (job := self._desk.take(now)):
                self._began[number := next(self._numbers)] = now
                jobs.append((number, job))
            self._wake(now)
        return jobs

    def _on_found(self, number: int, lookup: Lookup, found: Found) -> None:
        self._reports.append((number, functools.partial(self._desk.found, lookup, server_among(found))))

    def _on_reply(self, number: int, request: Request, order: Order, reply: Reply) -> None:
        if self._readers:
            # A page that waits for a reader is not stuck.
            self._began[number] = math.inf
            self._unread.put((number, request, order, reply))
        else:
            self._read(number, request, order, reply)

    def _keep_reading(self) -> None:
        while True:
            unread = self._unread.get()
            self._began[unread[0]] = time.monotonic()
            self._read(*unread)
            self._transport.nudge()

    def _read(self, number: int, request: Request, order: Order, reply: Reply) -> None:
        outcome = self._visitor.outcome(request.run.lease, request.task, order, reply)
        self._reports.append((number, functools.partial(self._desk.finish, request, outcome)))
