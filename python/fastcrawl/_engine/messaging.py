"""The Messenger, with which an actor sends one-way messages to the others."""

import abc
from collections import defaultdict, deque
from typing import Any

from fastcrawl._model import SCHEDULER, STORE, Outgoing

MAX_BACKLOG_BYTES = 4_000_000
BACKLOG_TIMEOUT = 120.0
_DOWNSTREAM = {"Fetcher": STORE, "Store": SCHEDULER}
"""The actor that each kind must not get far ahead of. The Scheduler has none, so no wait is circular."""


class Messenger(abc.ABC):
    """Makes one call for each receiver. It waits only if the actor downstream has fallen behind."""

    def __init__(self, kind: str) -> None:
        """`kind` is the name of the sender's class."""
        self.max_backlog_bytes = MAX_BACKLOG_BYTES
        self._downstream = _DOWNSTREAM.get(kind)
        self._backlog: deque[tuple[Any, int]] = deque()
        """The latest calls to the actor downstream, each with its size."""
        self._backlog_bytes = 0

    @abc.abstractmethod
    def start_rate_limiter(self, name: str) -> None:
        """Starts one more RateLimiter, to which messages can be sent at once."""

    @abc.abstractmethod
    def _post(self, name: str, messages: list[object]) -> tuple[Any, int] | None:
        """Hands messages to an actor. Returns the call and its size, or None if no call is pending."""

    @abc.abstractmethod
    def _wait(self, call: Any, timeout: float) -> None:
        """Waits until the receiver has handled a call."""

    def send(self, outgoing: Outgoing) -> None:
        by_receiver: defaultdict[str, list[object]] = defaultdict(list)
        for name, message in outgoing:
            by_receiver[name].append(message)
        for name, messages in by_receiver.items():
            posted = self._post(name, messages)
            if posted and name == self._downstream:
                self._limit_backlog(*posted)

    def wait_until_handled(self, timeout: float) -> None:
        """Waits until the actor downstream has handled all that was sent to it."""
        if self._backlog:
            self._wait(self._backlog[-1][0], timeout)

    def _limit_backlog(self, call: Any, size: int) -> None:
        """Waits if the backlog is too large. Calls are handled in order, so one wait covers the earlier."""
        self._backlog.append((call, size))
        self._backlog_bytes += size
        if self._backlog_bytes > self.max_backlog_bytes:
            while self._backlog_bytes > self.max_backlog_bytes // 2:
                call, size = self._backlog.popleft()
                self._backlog_bytes -= size
            self._wait(call, BACKLOG_TIMEOUT)
