"""The time, CPU and memory of a command and of every process that it starts. Linux only."""

import contextlib
import ctypes
import os
import platform
import re
import resource
import select
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

FASTCRAWL = [sys.executable, "-m", "fastcrawl"]
_PR_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the processes' summed proportional set size, as far as the samples show it."""


def measure(
    command: Sequence[str], folder: str, statuses: Collection[int] = (0,), sample_every: float = 1.0
) -> Cost:
    """A sample of the memory takes tens of milliseconds, so a race takes few."""
    # Orphans become this process's children, so that their CPU is counted.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    others = set(psutil.Process().children(recursive=True))
    cpu_before, began, peak = _cpu_of_children(), time.perf_counter(), 0
    process = subprocess.Popen(command, cwd=folder)
    with open(os.pidfd_open(process.pid)) as ended:
        while not select.select([ended], [], [], sample_every if peak else sample_every / 2)[0]:
            peak = max(peak, sum(map(memory_of, set(psutil.Process().children(recursive=True)) - others)))
    seconds = time.perf_counter() - began
    if process.wait() not in statuses:
        sys.exit(f"{command[0]} exited with status {process.returncode}")
    while orphans := set(psutil.Process().children()) - others:
        for orphan in orphans:
            os.waitpid(orphan.pid, 0)
    return Cost(seconds, _cpu_of_children() - cpu_before, peak / 1e6)


def greatest_burst(arrivals: Iterable[tuple[str, float]], rate: float) -> float:
    """The most requests beyond the rate that any domain got in any span. It takes domains and times."""
    times = defaultdict(list)
    for domain, at in arrivals:
        times[domain].append(at)
    return max(
        last - first + 1 - rate * (each[last] - each[first])
        for each in map(sorted, times.values())
        for last in range(len(each))
        for first in range(last + 1)
    )


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {model[1] if model else platform.machine()}, Python {platform.python_version()}"


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def memory_of(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.Error):
        return int(process.memory_full_info().pss)
    return 0
