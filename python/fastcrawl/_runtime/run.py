"""One run of a job, from its options to its summary."""

import contextlib
import dataclasses
import sqlite3
import sys
import time
from collections.abc import Callable
from typing import NamedTuple, Protocol

from fastcrawl import _core
from fastcrawl._fetcher.http import guard
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import diagnosis, opening, recrawl
from fastcrawl._jobs import extraction_stats as yields
from fastcrawl._jobs.status import EXTRACTOR_FAILED, Status, status_of
from fastcrawl._runtime.engine import run_engine
from fastcrawl._runtime.metrics import serving
from fastcrawl._runtime.ring import BROKEN, FAILED, STOPPED, Ending, Plan
from fastcrawl._runtime.signals import Interrupted, Signals
from fastcrawl._runtime.tracker import Tracker
from fastcrawl._scheduler.progress import Progress
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import GivenOptions
from fastcrawl._store.catalog.catalog import count_records, last_id, open_to_read
from fastcrawl.errors import CrawlError

MOST_RESTARTS = 5
STEADY = 600.0
"""A ring that has run so long has earned its restarts back."""
SHOW_EVERY = 0.25


class Display(Protocol):
    def begin(self, opened: opening.OpenedJob) -> None: ...
    def warn(self, text: str) -> None: ...
    def page(self, url: str, outcome: str) -> None: ...
    def progress(self, status: Status) -> None: ...
    def stopping(self) -> None: ...
    def end(self, status: Status, counts: dict[str, dict[str, int]]) -> None: ...


class Result(NamedTuple):
    settings: Settings
    signal: int | None
    """The one that interrupted it."""


def run(given: GivenOptions, display: Display, revisit: opening.Revisit = None) -> Result:
    folder = Folder(given.get("job", Settings.job))
    signals = Signals()
    try:
        with signals, serving(given) as publish, opening.hold(folder, given, display.warn, revisit) as opened:
            signals.defer()
            display.begin(opened)
            with folder.explaining(), contextlib.closing(open_to_read(folder)) as db:
                _Run(folder, db, opened, display, signals, publish).go()
            return Result(opened.settings, signals.first)
    except Interrupted:
        return Result(Settings(**given), signals.first)


def has_ray_session() -> bool:
    """Whether the caller has started Ray."""
    ray = sys.modules.get("ray")
    return ray is not None and ray.is_initialized()


class _Run:
    def __init__(
        self,
        folder: Folder,
        db: sqlite3.Connection,
        opened: opening.OpenedJob,
        display: Display,
        signals: Signals,
        publish: Callable[[Status], None],
    ) -> None:
        self._folder = folder
        self._db = db
        self._settings = opened.settings
        ranges = frozenset(guard.ALL_RANGES)
        if not opened.settings.allow_private:
            ranges = guard.opened_by(opening.seeded_origins(db), opened.access.proxies)
        self._access = dataclasses.replace(opened.access, ranges=ranges)
        self._display = display
        self._signals = signals
        self._publish = publish
        self._tracker = Tracker(folder, count_records(db), opened.seeds, is_new=opened.is_new)
        self._last_page, self._last_visit = last_id(db), last_id(db, "visits")
        self._is_recrawl = opened.recrawl is not None
        self._probation = yields.Probation(db)
        self._shown_at = 0.0
        self._said_stopping = False

    def go(self) -> None:
        reason = "error"
        try:
            ending = self._until_ended()
            if ending.cause:
                raise CrawlError(ending.cause)
            if complaint := self._probation.complaint(bool(status_of(self._db, self._tracker.report).items)):
                reason = EXTRACTOR_FAILED
                raise CrawlError(complaint)
            reason = ending.reason
            if self._is_recrawl and reason != STOPPED:
                opening.wait_for_writers(self._folder)
                opening.end_recrawl(self._folder)
            if reason == STOPPED:
                reason = "interrupted" if self._signals.first else "max_time"
        finally:
            self._tracker.finish(reason)
        self._list_pages()
        status = status_of(self._db, self._tracker.report)
        visits = recrawl.outcomes(self._db) if self._is_recrawl else {}
        if not visits and (cause := diagnosis.why_barren(self._db, status)):
            raise CrawlError(f"no seed could be fetched: {cause}.")
        matches = yields.matches(self._db, self._settings)
        for warning in diagnosis.warnings(self._db, status, self._settings, matches):
            self._display.warn(warning)
        (copies,) = self._db.execute("SELECT count(*) FROM pages WHERE duplicate_of IS NOT NULL").fetchone()
        self._display.end(
            status,
            {
                "Matches": matches,
                "Copies": {"of an earlier page": copies} if copies else {},
                "Visits": visits,
            },
        )

    def _until_ended(self) -> Ending:
        quiet_since, restarts = self._tracker.quiet_since, 0
        while True:
            began_at = time.monotonic()
            ending = self._attempt(quiet_since, again=restarts > 0)
            if ending.reason != BROKEN:
                return ending
            if self._should_stop():
                return Ending(STOPPED)
            restarts = 1 if time.monotonic() - began_at > STEADY else restarts + 1
            if restarts > MOST_RESTARTS:
                return Ending(
                    FAILED, f"gave up after {MOST_RESTARTS} restarts, with the job saved: {ending.cause}"
                )
            self._display.warn(f"{ending.cause}; resuming.")
            quiet_since = time.time()

    def _attempt(self, quiet_since: float, *, again: bool) -> Ending:
        opening.wait_for_writers(self._folder)
        start = opening.start(self._folder, self._display.warn, again=again)
        path = str(self._folder.path.absolute())
        plan = Plan(self._settings, path, *start, quiet_since, self._access, _core.VERSION)
        if not has_ray_session():
            # A ring that has never come up may have met a Ray on which the shortcuts fail.
            plan = plan._replace(
                hurries=not self._settings.address and (not again or self._tracker.seconds > 0)
            )
            return run_engine(plan, self._hear, self._should_stop, lambda: self._signals.insistent)
        from fastcrawl._runtime.ray.driver import Driver

        ending = Driver(plan, self._hear).run(self._should_stop)
        opening.wait_for_writers(self._folder)
        return ending

    def _should_stop(self) -> bool:
        if self._signals.first and not self._said_stopping:
            self._said_stopping = True
            self._display.stopping()
        is_late = self._tracker.seconds >= (self._settings.max_time or float("inf"))
        return bool(self._signals.first) or is_late or self._probation.has_failed

    def _hear(self, news: Progress | str) -> None:
        if isinstance(news, str):
            self._display.warn(news)
            return
        self._tracker.update(news)
        if time.monotonic() - self._shown_at >= SHOW_EVERY:
            self._shown_at = time.monotonic()
            if self._settings.extract:
                self._probation.update()
            self._list_pages()
            self._publish(status := status_of(self._db, self._tracker.report))
            self._display.progress(status)

    def _list_pages(self) -> None:
        if self._settings.verbose:
            query = "SELECT id, url, ifnull(error, status) FROM pages WHERE id > ? ORDER BY id"
            for row, url, outcome in self._db.execute(query, (self._last_page,)).fetchall():
                self._last_page = row
                self._display.page(url, str(outcome))
            query = "SELECT id, url, outcome FROM visits WHERE id > ? AND outcome != 'new' ORDER BY id"
            for row, url, outcome in self._db.execute(query, (self._last_visit,)).fetchall():
                self._last_visit = row
                self._display.page(url, outcome)
