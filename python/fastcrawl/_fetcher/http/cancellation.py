"""The Cancellation: lets the sender of a request break it off, whichever transport has it."""

import os
import threading
from collections.abc import Callable

from fastcrawl._model.http import HttpResponse

CANCELLED = HttpResponse(error="cancelled", cause="it was cancelled", is_permanent=True)


class Cancellation:
    """Belongs to one request. Once that is cancelled, its callback soon gets a response of no meaning."""

    def __init__(self) -> None:
        self.is_cancelled = False
        self._break_off: Callable[[], None] | None = None
        self._lock = threading.Lock()
        self._process = os.getpid()

    def on_cancel(self, break_off: Callable[[], None] | None) -> None:
        """Sets what ends the request's present step. A transport checks `is_cancelled` after this call."""
        with self._lock:
            self._break_off = break_off

    def cancel(self) -> None:
        """Breaks the request off. It must be called on the thread of the transport's callbacks."""
        # A forked child shares its parent's sockets, and must not shut them down when it exits.
        if os.getpid() != self._process:
            return
        with self._lock:
            self.is_cancelled = True
            if self._break_off:
                self._break_off()
