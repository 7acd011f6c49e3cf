"""Takes the requests whose failure is already known to their errbacks, and sends on what comes of that."""

import functools
import threading
from collections.abc import Callable

from fastcrawl._fetcher.outcome import DownloadOutcome, Unfinished
from fastcrawl._fetcher.pipeline import Pipeline
from fastcrawl._model.lease import Lease, LeaseId
from fastcrawl._model.result import LeaseEnd


class ErrbackLeases:
    """The open leases of such requests in one Fetcher. Any thread may use it."""

    def __init__(self, pipeline: Pipeline, send: Callable[[object], None]) -> None:
        """`send` takes a result or a report for the Store."""
        self._pipeline = pipeline
        self._send = send
        self._lock = threading.Lock()
        self._unfinished: dict[LeaseId, int] = {}

    def open_ids(self) -> list[LeaseId]:
        with self._lock:
            return list(self._unfinished)

    def start(self, lease: Lease) -> None:
        with self._lock:
            if lease.id in self._unfinished:
                return
            self._unfinished[lease.id] = len(lease.requests)
        for request in lease.requests:
            self._on_outcome(lease.id, self._pipeline.process_known_failure(lease, request))

    def _on_outcome(self, lease: LeaseId, outcome: DownloadOutcome) -> None:
        for report in outcome.reports:
            self._send(report)
        if isinstance(outcome.result, Unfinished):
            outcome.result.start(functools.partial(self._on_outcome, lease))
            return
        with self._lock:
            self._send(outcome.result)
            self._unfinished[lease] -= 1
            if not self._unfinished[lease]:
                del self._unfinished[lease]
                self._send(LeaseEnd(lease))
