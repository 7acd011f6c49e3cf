"""Keeps a job's status.json up to date from the Scheduler's progress reports."""

import math
import secrets
import time
from collections import Counter, deque

from fastcrawl._engine.suspension import AwakeClock
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._model.lease import LEASE_LIFETIME
from fastcrawl._model.steering import Steering
from fastcrawl._model.times import iso_time
from fastcrawl._scheduler.progress import Progress

WRITE_INTERVAL = 1.0
SPEED_WINDOW = 10.0
UNREPORTED_SECONDS = LEASE_LIFETIME + 5
"""A killed run may have sent requests for this long after it last wrote the file."""


class Tracker:
    """Holds the report of one run, and writes it about once a second."""

    def __init__(
        self,
        folder: Folder,
        records: int,
        seeds: int,
        repeated_flags: list[str],
        *,
        is_new: bool,
        engine: str | None = None,
    ) -> None:
        self._folder = folder
        self._records_before = records
        last = RunReport.read(folder) or RunReport(updated_at=time.time(), queued=seeds, seen=seeds)
        ended_at = last.updated_at + (0.0 if last.stop_reason else UNREPORTED_SECONDS)
        self.quiet_since = -math.inf if is_new else min(time.time(), ended_at)
        """The last Unix time at which an earlier run can have sent a request."""
        self.report = RunReport(
            queued=last.queued,
            seen=last.seen,
            dedup=last.dedup,
            engine=engine,
            repeated_flags=repeated_flags,
            run_id=secrets.token_hex(8),
        )
        self._clock: AwakeClock | None = None
        self._samples: deque[tuple[float, int]] = deque()
        self._cpu_limits: Counter[str | None] = Counter()
        self._write()

    @property
    def seconds(self) -> float:
        """The time since the ring first reported progress, without any pause by Ctrl+Z or by steering."""
        return self._clock.now() if self._clock else 0.0

    def update(self, progress: Progress) -> None:
        self._clock = self._clock or AwakeClock()
        now = self._clock.now()
        self._clock.is_stopped = self.report.is_paused
        self._cpu_limits[progress.short_of_cpu] += 1
        pages = progress.records + progress.revisits
        self.report = RunReport(
            updated_at=self.report.updated_at,
            seconds=now,
            pages=pages - self._records_before,
            pages_per_second=self._recent_speed(now, pages),
            queued=progress.queued,
            seen=progress.seen,
            checkpoints=progress.checkpoints._asdict(),
            dedup=progress.seen_stats._asdict(),
            held=progress.parked_urls,
            parked=dict(progress.failed_sites),
            domains=[
                each._asdict() | {"until": each.until and iso_time(each.until)} for each in progress.domains
            ],
            short_of_cpu=progress.short_of_cpu,
            engine=self.report.engine,
            in_outage=progress.outage is not None,
            repeated_flags=self.report.repeated_flags,
            run_id=self.report.run_id,
            steered=self.report.steered,
            is_paused=self.report.is_paused,
        )
        if abs(time.time() - self.report.updated_at) >= WRITE_INTERVAL:
            self._write()

    def set_engine(self, engine: str) -> None:
        self.report.engine = engine
        self._write()

    def confirm(self, steering: Steering) -> None:
        """Tells `fastcrawl steer` that the ring has taken a change."""
        self.report.steered = steering.serial
        self.report.is_paused = steering.is_paused
        if self._clock:
            self._clock.is_stopped = steering.is_paused
        self._write()

    def finish(self, stop_reason: str) -> None:
        report = self.report
        report.stop_reason = stop_reason
        report.pages_per_second = report.pages / max(report.seconds, 0.1)
        report.short_of_cpu = max(self._cpu_limits, key=self._cpu_limits.__getitem__, default=None)
        self._write()

    def _recent_speed(self, now: float, pages: int) -> float:
        samples = self._samples
        samples.append((now, pages))
        while len(samples) > 2 and samples[1][0] < now - SPEED_WINDOW:
            samples.popleft()
        since, pages_then = samples[0]
        return max(0, pages - pages_then) / max(now - since, 1.0)

    def _write(self) -> None:
        self.report.updated_at = time.time()
        self.report.write(self._folder)
