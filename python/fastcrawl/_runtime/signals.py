"""Catches Ctrl+C, SIGTERM and SIGHUP during a run, so that the job can be saved."""

import signal
import threading
from typing import Any, Self


class Interrupted(BaseException):
    """A signal came before anything had begun that needs saving."""


class Signals:
    """Handles the signals within its `with` block. One raises Interrupted, or after `defer` is only noted."""

    def __init__(self) -> None:
        self.first_signal: int | None = None
        """The number of the first signal that came."""
        self.exit_now = False
        """Whether Ctrl+C came after another signal, which asks to exit without waiting."""
        self._deferred = False
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            numbers = [signal.SIGINT, signal.SIGTERM]
            if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Under nohup it must stay ignored.
                numbers.append(signal.SIGHUP)
            for number in numbers:
                self._previous[number] = signal.signal(number, self._on_signal)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def defer(self) -> None:
        self._deferred = True

    def _on_signal(self, number: int, _: object) -> None:
        self.exit_now |= self.first_signal is not None and number == signal.SIGINT
        self.first_signal = self.first_signal or number
        if not self._deferred:
            self._deferred = True
            raise Interrupted
