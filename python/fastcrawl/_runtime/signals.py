"""Ctrl+C, SIGTERM and SIGHUP."""

import signal
import threading
from typing import Any, Self


class Interrupted(BaseException):
    """A signal came before anything had begun that needs saving."""


class Signals:
    """At first a signal raises Interrupted. After `defer` it is only noted."""

    def __init__(self) -> None:
        self.first: int | None = None
        self.insistent = False
        """Whether Ctrl+C came after another signal."""
        self._deferred = False
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
            for number in (signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])):
                self._previous[number] = signal.signal(number, self._on_signal)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def defer(self) -> None:
        self._deferred = True

    def _on_signal(self, number: int, _: object) -> None:
        self.insistent |= self.first is not None and number == signal.SIGINT
        self.first = self.first or number
        if not self._deferred:
            self._deferred = True
            raise Interrupted
