"""Catches Ctrl+C, SIGTERM and SIGHUP during a run, so that the job can be saved, and also Ctrl+Z."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any, Self

from fastcrawl._engine.suspension import suspend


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
        self._defers_suspension = False
        self._wants_suspension = False
        self._previous: dict[int, Any] = {}
        self._wake: Callable[[], object] = lambda: None
        self._waking = threading.RLock()

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            numbers = [signal.SIGINT, signal.SIGTERM]
            if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Under nohup it must stay ignored.
                numbers.append(signal.SIGHUP)
            for number in numbers:
                self._previous[number] = signal.signal(number, self._on_signal)
            if signal.getsignal(signal.SIGTSTP) == signal.SIG_DFL:
                self._previous[signal.SIGTSTP] = signal.signal(signal.SIGTSTP, self._on_ctrl_z)
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def defer(self) -> None:
        self._deferred = True

    def request_stop(self) -> None:
        """Stops the run from another thread, as SIGTERM would."""
        self.first_signal = signal.SIGTERM
        self._wake_run()

    @contextlib.contextmanager
    def waking(self, wake: Callable[[], object]) -> Iterator[None]:
        """Calls `wake` at each signal within the block, so that the run need not poll for them."""
        self._wake = wake
        try:
            yield
        finally:
            with self._waking:
                self._wake = lambda: None

    @contextlib.contextmanager
    def wake_up_pipe(self) -> Iterator[int]:
        """Gives a file descriptor that becomes readable at each signal within the block."""
        reading_end, writing_end = os.pipe()
        try:
            with self.waking(lambda: os.write(writing_end, b".")):
                yield reading_end
        finally:
            os.close(reading_end)
            os.close(writing_end)

    @contextlib.contextmanager
    def pausing_before_suspension(self) -> Iterator[Callable[[], bool]]:
        """Gives `should_pause`, so that the ring can be paused before this process is suspended.

        After Ctrl+Z that function is true once. Its next call suspends the process, and is false after `fg`.
        """
        has_paused = False

        def should_pause() -> bool:
            nonlocal has_paused
            if has_paused:
                self._suspend_if_wanted()
            has_paused = self._wants_suspension
            return has_paused

        self._defers_suspension = True
        try:
            yield should_pause
        finally:
            self._defers_suspension = False
            self._suspend_if_wanted()

    def _on_ctrl_z(self, *_: object) -> None:
        self._wants_suspension = True
        self._wake_run()
        if not self._defers_suspension:
            self._suspend_if_wanted()

    def _wake_run(self) -> None:
        with self._waking:
            self._wake()

    def _suspend_if_wanted(self) -> None:
        if self._wants_suspension:
            self._wants_suspension = False
            suspend()

    def _on_signal(self, number: int, _: object) -> None:
        self.exit_now |= self.first_signal is not None and number == signal.SIGINT
        self.first_signal = self.first_signal or number
        self._wake_run()
        if not self._deferred:
            self._deferred = True
            raise Interrupted
