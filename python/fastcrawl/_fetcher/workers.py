"""Workers on requests: a thread for each download in flight."""

import functools
import threading
import time
from collections.abc import Callable

from fastcrawl._fetcher.downloader import Report, Staff
from fastcrawl._fetcher.http.requests_transport import RequestsTransport
from fastcrawl._fetcher.pipeline import Visitor
from fastcrawl._fetcher.slots import Lookup, Request
from fastcrawl._inputs.access import Access
from fastcrawl._settings import Settings


class Workers(Staff):
    def _prepare(self, settings: Settings, access: Access) -> list[Callable[[], None]]:
        transport = RequestsTransport(settings, self._threads, self._resolver, access.certificates)
        self._visitor = Visitor(settings, transport, access)
        self._work_is_due = threading.Condition(self._lock)
        return [self._work] * self._threads

    def _call(self) -> None:
        """Wakes one worker, and that one wakes the next."""
        self._work_is_due.notify()

    def _work(self) -> None:
        me = threading.get_ident()
        report: Report | None = None
        while True:
            with self._lock:
                now = time.monotonic()
                if report:
                    report(now)
                    del self._began[me]
                while (job := self._desk.take(now)) is None:
                    self._wake(now)
                    self._work_is_due.wait()
                    now = time.monotonic()
                self._began[me] = now
                self._wake(now)
            report = self._do(job)

    def _do(self, job: Request | Lookup) -> Report:
        if isinstance(job, Lookup):
            return functools.partial(self._desk.found, job, self._resolver.server_of(job.url))
        return functools.partial(self._desk.finish, job, self._visitor.visit(job.run.lease, job.task))
