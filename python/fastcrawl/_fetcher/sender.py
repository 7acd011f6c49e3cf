"""The ResultSender: archives a Fetcher's results and sends them to the Store, on a thread of its own."""

import threading
from collections.abc import Callable

from fastcrawl._archive.writer import CaptureWriter
from fastcrawl._model import STORE, Outgoing
from fastcrawl._model.capture import KnownPayloads, PayloadQuery
from fastcrawl._model.lease import LeaseId
from fastcrawl._model.result import LeaseEnd, ResultBatch

ANSWER_TIMEOUT = 10.0
"""Without the Store's answer by then, payloads are written even if the archive has them."""


class ResultSender:
    """The results that come while one batch is being written go together into the next."""

    def __init__(
        self, writer: CaptureWriter, send: Callable[[Outgoing], None], on_sent: Callable[[ResultBatch], None]
    ) -> None:
        self._writer = writer
        self._send = send
        self._on_sent = on_sent
        self._changed = threading.Condition()
        self._waiting = ResultBatch()
        self._in_hand = ResultBatch()
        self._answers: dict[int, KnownPayloads] = {}
        self._is_halted = False
        self._is_closed = False

    def submit(self, batch: ResultBatch) -> None:
        with self._changed:
            if batch and not self._is_closed:
                self._waiting.extend(batch)
                self._changed.notify_all()

    def on_answer(self, answer: KnownPayloads) -> None:
        with self._changed:
            self._answers[answer.serial] = answer
            self._changed.notify_all()

    def held_leases(self) -> list[LeaseId]:
        """Returns the leases whose ends have yet to be sent, as a large file can outlast a lease."""
        with self._changed:
            reports = self._in_hand.reports + self._waiting.reports
        return [report.lease for report in reports if isinstance(report, LeaseEnd)]

    def problem(self, now: float) -> str | None:
        """Returns a message for the user while the archive cannot be written."""
        return self._writer.problem(now)

    def halt(self) -> None:
        """Stops waiting for a failing bucket and for the Store, whose answers a halting actor cannot take."""
        self._writer.halt()
        with self._changed:
            self._is_halted = True
            self._changed.notify_all()

    def close(self, timeout: float) -> None:
        """Takes no more results, and waits until those that it has are sent."""
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._waiting and not self._in_hand, timeout)

    def run(self) -> None:
        """Writes and sends batches until it is closed and has none left."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._is_closed)
                if not self._waiting:
                    return
                self._in_hand, self._waiting = self._waiting, ResultBatch()
            query = self._writer.query(self._in_hand)
            answer = self._ask_store(query) if query and not self._is_halted else None
            self._send([(STORE, self._writer.write(self._in_hand, answer))])
            self._on_sent(self._in_hand)
            with self._changed:
                self._in_hand = ResultBatch()
                self._changed.notify_all()

    def _ask_store(self, query: PayloadQuery) -> KnownPayloads | None:
        """Waits for the answer, which the Store gives once it has committed all that was sent before."""
        self._send([(STORE, query)])
        with self._changed:
            self._changed.wait_for(lambda: query.serial in self._answers or self._is_halted, ANSWER_TIMEOUT)
            answers, self._answers = self._answers, {}
        return answers.get(query.serial)
