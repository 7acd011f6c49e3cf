"""Whether a process is short of CPU."""

import contextlib
import os
import time

FULL = 0.85
"""Of one core, which is about all that a Python process can use; or of all the machine's."""
WORKING = 0.25
"""Below this, a busy machine is someone else's doing and holds nothing up."""


class Strain:
    def __init__(self) -> None:
        self._last = time.monotonic(), time.process_time(), *_machine_ticks()

    def is_high(self, now: float) -> bool:
        """Since the last call: whether it has used a core, or has worked on a machine with none to spare."""
        own, is_crowded = self._measure(now)
        return own > FULL or (own > WORKING and is_crowded)

    def has_used_a_core(self, now: float) -> bool:
        return self._measure(now)[0] > FULL

    def _measure(self, now: float) -> tuple[float, bool]:
        before, self._last = self._last, (now, time.process_time(), *_machine_ticks())
        seconds, used, ticks, idle = (new - old for new, old in zip(self._last, before, strict=True))
        return used / max(seconds, 1e-3), idle < (1 - FULL) * ticks


def _machine_ticks() -> tuple[int, int]:
    """All, and the idle ones, of the cores that this process may use. Zeros but on Linux."""
    with contextlib.suppress(OSError, AttributeError, ValueError), open("/proc/stat") as file:
        names = {f"cpu{number}" for number in os.sched_getaffinity(0)}
        cores = [list(map(int, words[1:9])) for words in map(str.split, file) if words[0] in names]
        return sum(map(sum, cores)), sum(core[3] + core[4] for core in cores)
    return 0, 0
