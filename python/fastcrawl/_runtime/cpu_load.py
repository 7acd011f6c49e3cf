"""Measures whether this process is short of CPU, so that a run can say what limits its speed."""

import contextlib
import os
import time

SATURATED = 0.85
"""A process that uses this share of one core, or a machine that uses this share of all, has none to spare."""
WORKING = 0.25
"""If a process uses less of a core than this, a busy machine is not what holds it back."""


class CpuLoad:
    """Each method reports on the time since either was last called."""

    def __init__(self) -> None:
        self._last = _counters()

    def is_cpu_bound(self) -> bool:
        own_share, machine_is_saturated = self._measure()
        return own_share > SATURATED or (own_share > WORKING and machine_is_saturated)

    def uses_a_whole_core(self) -> bool:
        return self._measure()[0] > SATURATED

    def _measure(self) -> tuple[float, bool]:
        before, self._last = self._last, _counters()
        seconds, used, ticks, idle_ticks = (new - old for new, old in zip(self._last, before, strict=True))
        return used / max(seconds, 1e-3), idle_ticks < (1 - SATURATED) * ticks


def _counters() -> tuple[float, float, int, int]:
    """The time, this process's CPU time, and all and idle ticks of its cores. Only Linux gives the ticks."""
    ticks = idle_ticks = 0
    with contextlib.suppress(OSError, AttributeError, ValueError), open("/proc/stat") as file:
        names = {f"cpu{number}" for number in os.sched_getaffinity(0)}
        cores = [list(map(int, words[1:9])) for words in map(str.split, file) if words[0] in names]
        ticks = sum(map(sum, cores))
        idle_ticks = sum(core[3] + core[4] for core in cores)
    return time.monotonic(), time.process_time(), ticks, idle_ticks
