"""Ctrl+Z: suspends this process, tells whether another is suspended, and keeps time without the pauses.

Only the command is ever suspended. The ring runs on and starts no request, so no timeout of its own expires.
"""

import contextlib
import os
import signal
import time
from pathlib import Path

MAX_STEP = 1.0
MAX_SLEEP = 0.9
"""A loop that reads an AwakeClock sleeps no longer than this, or its sleep would look like a pause."""


class AwakeClock:
    """A clock that leaves out the time in which this process stood still. It must be read often."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._read_at = time.monotonic()
        self.is_stopped = False
        """While this is set, no time is counted."""

    def now(self) -> float:
        """The seconds since the clock was made. A gap between two readings counts for `MAX_STEP` at most."""
        moment = time.monotonic()
        if not self.is_stopped:
            self._seconds += min(moment - self._read_at, MAX_STEP)
        self._read_at = moment
        return self._seconds


def suspend() -> None:
    """Does what SIGTSTP does by default, and returns when the process is continued."""
    handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    try:
        # The system discards SIGTSTP where no shell could answer it with `fg`. Without a terminal the signal
        # has come from `kill`, which can also continue the process.
        signal.raise_signal(signal.SIGTSTP if _has_terminal() else signal.SIGSTOP)
    finally:
        signal.signal(signal.SIGTSTP, handler)


def is_suspended(pid: int) -> bool:
    """Whether a signal has stopped the process. It is False on a system without /proc."""
    with contextlib.suppress(OSError):
        return process_fields(Path(f"/proc/{pid}/stat"))[:1] == [b"T"]
    return False


def process_fields(stat_file: Path) -> list[bytes]:
    """The fields of /proc/PID/stat that follow the process's name. The first is its state."""
    return stat_file.read_bytes().rpartition(b")")[2].split()


def _has_terminal() -> bool:
    try:
        os.close(os.open(os.ctermid(), os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True
