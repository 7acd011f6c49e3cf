"""Measures whether a process is short of CPU, and decides when a crawl would be faster on Ray."""

import contextlib
import functools
import math
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fastcrawl._settings import Settings

if TYPE_CHECKING:
    from fastcrawl._scheduler.progress import Progress

SATURATED = 0.85
"""A process that uses this share of one core, or a machine that uses this share of all, has none to spare."""
WORKING = 0.25
"""If a process uses less of a core than this, a busy machine is not what holds it back."""
MIN_ACTIVITY_SECONDS = 0.005
"""A thread that has used less CPU than this since the last look has only been waiting."""
MIN_IDLE_PER_USED = 0.6
"""Ray needs a third more CPU for the same pages, so it gains only with this many idle cores for each used."""
SAMPLE_SECONDS = 1.0
SHORT_FOR = 5.0
MIN_SECONDS_LEFT = 20.0
"""The move to Ray costs a few seconds, which a shorter crawl would not win back."""


class Load(NamedTuple):
    """The use of the CPU over some time, in cores. Only Linux tells of the machine's."""

    used: float
    idle: float = 0.0
    cores: int = 0

    @property
    def uses_a_whole_core(self) -> bool:
        return self.used > SATURATED

    @property
    def is_cpu_bound(self) -> bool:
        return self.uses_a_whole_core or (self.used > WORKING and self.idle < (1 - SATURATED) * self.cores)


class CpuLoad:
    """Measures the load of this process, or with `time.thread_time` that of the calling thread."""

    def __init__(self, cpu_time: Callable[[], float] = time.process_time) -> None:
        self._cpu_time = cpu_time
        self._last = time.monotonic(), cpu_time(), *_machine_ticks()[1:]

    def measure(self) -> Load:
        """The load since the last call."""
        cores, *machine = _machine_ticks()
        before, self._last = self._last, (time.monotonic(), self._cpu_time(), machine[0], machine[1])
        seconds, used, ticks, idle_ticks = (new - old for new, old in zip(self._last, before, strict=True))
        used /= max(seconds, 1e-3)
        return Load(used, cores * idle_ticks / ticks, cores) if ticks else Load(used)


class CpuShortage:
    """Tells the embedded engine when to leave the crawl to Ray, whose Fetchers do not share a GIL."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._load = CpuLoad()
        self._quota = _cpu_quota()
        self._began_at = self._measured_at = time.monotonic()
        self._short_since: tuple[float, int] | None = None
        """The time since which the CPU has been short, and the number of results then."""

    def calls_for_ray(self, progress: "Progress") -> bool:
        if (now := time.monotonic()) - self._measured_at < SAMPLE_SECONDS:
            return False
        self._measured_at = now
        return self.judge(self._load.measure(), progress, now - self._began_at)

    def judge(self, load: Load, progress: "Progress", now: float) -> bool:
        """Whether the CPU has been short for a while beside idle cores, and enough work is left for them."""
        results = progress.records + progress.revisits
        idle = min(load.idle, self._quota - load.used)
        if not load.uses_a_whole_core or idle < MIN_IDLE_PER_USED * load.used:
            self._short_since = None
            return False
        since, results_then = self._short_since = self._short_since or (now, results)
        if now - since < SHORT_FOR or not self._can_be_shared(progress):
            return False
        pages_per_second = max(1, results - results_then) / (now - since)
        seconds_left = self._pages_left(progress) / pages_per_second
        return min(seconds_left, (self._settings.max_time or math.inf) - now) >= MIN_SECONDS_LEFT

    def _can_be_shared(self, progress: "Progress") -> bool:
        """Whether several Fetchers would have work. A domain that has a rate is served by one."""
        busy = [each.domain for each in progress.domains if each.queued]
        if len(busy) != 1:
            return len(busy) > 1
        own = self._settings.for_domain(busy[0])
        return own.has_no_rate_limit and not own.delay and own.per_domain > 1

    def _pages_left(self, progress: "Progress") -> float:
        queued = progress.queued - sum(progress.parked_urls.values())
        if self._settings.max_pages and not progress.revisits:
            return min(queued, self._settings.max_pages - progress.records)
        return queued


def cpu_clock_of_this_thread() -> Callable[[], float]:
    """Returns a function with which other threads can read this one's CPU time. On macOS it stays at 0."""
    if not hasattr(time, "pthread_getcpuclockid"):
        return lambda: 0.0
    return functools.partial(time.clock_gettime, time.pthread_getcpuclockid(threading.get_ident()))


def _machine_ticks() -> tuple[int, int, int]:
    """The number of cores that this process may use, and all their clock ticks and the idle ones."""
    with contextlib.suppress(OSError, AttributeError, ValueError), open("/proc/stat") as file:
        names = {f"cpu{number}" for number in os.sched_getaffinity(0)}
        lines = (line.split() for line in file if line.startswith("cpu"))
        cores = [list(map(int, words[1:9])) for words in lines if words[0] in names]
        return len(cores), sum(map(sum, cores)), sum(core[3] + core[4] for core in cores)
    return 0, 0, 0


def _cpu_quota() -> float:
    """The cores that this process's container may use, however many look idle."""
    with contextlib.suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return int(quota) / int(period)
    return math.inf
