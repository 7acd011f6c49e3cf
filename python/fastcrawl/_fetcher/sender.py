"""The ResultSender: archives a Fetcher's results and sends them to the Store, on a thread of its own."""

import threading
import time
from collections.abc import Callable

from fastcrawl._model import STORE, Outgoing
from fastcrawl._model.archive import Archive
from fastcrawl._model.lease import LeaseId
from fastcrawl._model.result import LeaseEnd, ResultBatch

FIRST_POLL_DELAY = 0.002
MAX_POLL_DELAY = 0.05


class ResultSender:
    """The results that come while one batch is being written go together into the next."""

    def __init__(
        self, archive: Archive, send: Callable[[Outgoing], None], on_sent: Callable[[ResultBatch], None]
    ) -> None:
        self._archive = archive
        self._send = send
        self._on_sent = on_sent
        self._changed = threading.Condition()
        self._waiting = ResultBatch()
        self._in_hand = ResultBatch()
        self._is_closed = False

    def submit(self, batch: ResultBatch) -> None:
        with self._changed:
            if batch and not self._is_closed:
                self._waiting.extend(batch)
                self._changed.notify_all()

    def held_leases(self) -> list[LeaseId]:
        """The leases whose ends have yet to be sent. A large file can take longer to write than one lasts."""
        with self._changed:
            reports = self._in_hand.reports + self._waiting.reports
        return [report.lease for report in reports if isinstance(report, LeaseEnd)]

    def close(self, timeout: float) -> None:
        """Takes no more results, and waits until those that it has are sent."""
        with self._changed:
            self._is_closed = True
            self._changed.wait_for(lambda: not self._waiting and not self._in_hand, timeout)

    def run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
            self._wait_for_archive()
            with self._changed:
                self._in_hand, self._waiting = self._waiting, ResultBatch()
            self._send([(STORE, self._archive.write(self._in_hand))])
            self._on_sent(self._in_hand)
            with self._changed:
                self._in_hand = ResultBatch()
                self._changed.notify_all()

    def _wait_for_archive(self) -> None:
        delay = FIRST_POLL_DELAY
        while not self._archive.is_ready(time.monotonic()):
            time.sleep(delay)
            delay = min(1.5 * delay, MAX_POLL_DELAY)
