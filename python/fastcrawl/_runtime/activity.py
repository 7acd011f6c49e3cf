"""Lets the driver tell an actor that is busy from one that hangs, while it does not answer.

The Store and the Scheduler can work for minutes on one call, for instance when they load a large job. They
run on the driver's node, so they show their work by touching a file in the job folder.
"""

import contextlib
import os
import threading
import time
from pathlib import Path

CHECK_INTERVAL = 1.0
MIN_CPU_SECONDS = 0.005
"""A thread that has used less CPU than this between two checks has only been waiting."""


def touch_while_working(path: Path) -> None:
    """From now on, touches the file whenever the calling thread has been using the CPU."""
    if not hasattr(time, "pthread_getcpuclockid"):  # macOS has no clock for another thread.
        return
    clock = time.pthread_getcpuclockid(threading.get_ident())

    def watch() -> None:
        while True:
            used_before = time.clock_gettime(clock)
            time.sleep(CHECK_INTERVAL)
            if time.clock_gettime(clock) - used_before >= MIN_CPU_SECONDS:
                with contextlib.suppress(OSError):
                    os.utime(path)

    threading.Thread(target=watch, name="activity", daemon=True).start()


def last_touched(path: Path) -> int:
    """A number that changes each time the file is touched."""
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return 0
