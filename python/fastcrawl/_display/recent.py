"""What a running crawl has done lately, read from its database now and then, outside the ring."""

import contextlib
import math
import time
from pathlib import Path
from typing import TYPE_CHECKING

from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.opening import OpenedJob
from fastcrawl._jobs.status import Status
from fastcrawl.errors import JobError

if TYPE_CHECKING:
    from fastcrawl._jobs.patterns.growth import Growth, GrowthWatch

LATEST_SHOWN = 3
LATEST_INTERVAL = 1.0
"""The latest URLs stay for so many seconds, so that they can be read."""
GROWTH_INTERVAL = 3.0
MAX_CPU_SHARE = 0.01
"""The search for a growing pattern waits longer, if it would take more than this share of one core."""
MIN_QUEUED = 20
SWELLING_SECONDS = 9.0
SWELLING_QUEUE = 100
"""A pattern is worth a lasting message once it has led for so long, in a queue of this length."""


class Recent:
    """The latest URLs of a run, and the pattern by which its queue grows fastest."""

    def __init__(self, opened: OpenedJob, *, finds_growth: bool) -> None:
        self._folder = Folder(str(Path(opened.settings.job).absolute()))
        self._commands = opened.commands
        self._is_recrawl = opened.recrawl is not None
        self.latest: list[tuple[str, str | int]] = []
        """Each is a URL and its outcome. The newest is last."""
        self._latest_due_at = 0.0
        self.growth: Growth | None = None
        self._watch: GrowthWatch | None = None
        self._growth_due_at = None if finds_growth else math.inf
        self._leads_since = 0.0
        self._worked_at = 0.0
        """Links do not age during a pause, so the pattern and its command stay on the screen."""

    @property
    def command(self) -> str | None:
        """The command that leaves out the growing pattern, if the crawl can do without it."""
        if not self.growth or not self.growth.exclude:
            return None
        return self._commands.on_job("steer", exclude=self.growth.exclude)

    def keeps_growing(self, status: Status, now: float) -> bool:
        is_lasting = now - self._leads_since >= SWELLING_SECONDS
        return bool(self.growth) and is_lasting and status.queued >= SWELLING_QUEUE

    def update_latest(self, now: float) -> None:
        if now < self._latest_due_at:
            return
        self._latest_due_at = now + LATEST_INTERVAL
        with contextlib.suppress(JobError), Catalog.reading(self._folder) as catalog:
            statistics = catalog.statistics
            read = statistics.latest_revisits if self._is_recrawl else statistics.latest_records
            self.latest = read(LATEST_SHOWN)

    def update_growth(self, status: Status, now: float) -> None:
        """Looks for the growing pattern if that is due. A short crawl never does, nor imports the code."""
        self._growth_due_at = self._growth_due_at or now + GROWTH_INTERVAL
        if not status.paused:
            self._worked_at = now
        if status.queued < MIN_QUEUED:
            self.growth = None
        elif now >= self._growth_due_at:
            from fastcrawl._jobs.patterns.growth import GrowthWatch

            self._watch = self._watch or GrowthWatch()
            began_at = time.thread_time()
            with contextlib.suppress(JobError), Catalog.reading(self._folder) as catalog:
                self._set_growth(self._watch.look(catalog, self._worked_at), now)
            self._growth_due_at = now + max(GROWTH_INTERVAL, (time.thread_time() - began_at) / MAX_CPU_SHARE)

    def _set_growth(self, growth: "Growth | None", now: float) -> None:
        if not (growth and self.growth and growth.pattern == self.growth.pattern):
            self._leads_since = now
        self.growth = growth
