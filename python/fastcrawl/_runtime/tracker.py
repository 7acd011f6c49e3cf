"""Turns the Scheduler's progress into the job's status.json."""

import math
import time
from collections import Counter, deque

from fastcrawl._files.folder import Folder
from fastcrawl._files.warc import iso_time
from fastcrawl._jobs.status import RunReport
from fastcrawl._scheduler.progress import Progress

WRITE_EVERY = 1.0
RATE_WINDOW = 10.0
UNREPORTED = 15.0
"""How long after its last report a killed run may have sent a request: a lease's life, and some."""


class Tracker:
    def __init__(self, folder: Folder, records: int, seeds: int, *, is_new: bool) -> None:
        self._folder = folder
        self._records_before = records
        last = RunReport.read(folder) or RunReport(updated_at=time.time(), queued=seeds, seen=seeds)
        ended_at = last.updated_at + (0.0 if last.stop_reason else UNREPORTED)
        self.quiet_since = -math.inf if is_new else min(time.time(), ended_at)
        self.report = RunReport(queued=last.queued, seen=last.seen, dedup=last.dedup)
        self._began_at: float | None = None
        self._samples: deque[tuple[float, int]] = deque()
        self._limits: Counter[str | None] = Counter()
        self._write()

    @property
    def seconds(self) -> float:
        """Since the ring came up."""
        return 0.0 if self._began_at is None else time.monotonic() - self._began_at

    def update(self, progress: Progress) -> None:
        now, report, samples = time.monotonic(), self.report, self._samples
        self._began_at = self._began_at or now
        pages = progress.records + progress.revisits
        samples.append((now, pages))
        while len(samples) > 2 and samples[1][0] < now - RATE_WINDOW:
            samples.popleft()
        report.pages_per_second = max(0, pages - samples[0][1]) / max(now - samples[0][0], 1.0)
        report.seconds, report.pages = self.seconds, pages - self._records_before
        report.queued, report.seen, report.dedup = progress.queued, progress.seen, progress.seen_set._asdict()
        report.short_of_cpu = progress.short_of_cpu
        self._limits[progress.short_of_cpu] += 1
        report.checkpoints = progress.checkpoints._asdict()
        report.held, report.parked = progress.held, dict(progress.troubles)
        report.domains = [
            each._asdict() | {"until": each.until and iso_time(each.until)} for each in progress.domains
        ]
        if abs(time.time() - report.updated_at) >= WRITE_EVERY:
            self._write()

    def finish(self, stop_reason: str) -> None:
        report = self.report
        report.stop_reason, report.pages_per_second = stop_reason, report.pages / max(report.seconds, 0.1)
        report.short_of_cpu = max(self._limits, key=self._limits.__getitem__, default=None)
        self._write()

    def _write(self) -> None:
        self.report.updated_at = time.time()
        self.report.write(self._folder)
