"""One run of a job in the caller's process: opens the job, starts and restarts the ring, and sums up."""

import dataclasses
import functools
import itertools
import logging
import math
import signal
import time
from collections.abc import Callable
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._display import display_for
from fastcrawl._display.plain import PlainDisplay
from fastcrawl._engine.engines import Engines, Hooks
from fastcrawl._engine.logs import RunLog
from fastcrawl._engine.metrics import serve_metrics
from fastcrawl._engine.plan import Ending, Engine, Interruption, Plan, Update
from fastcrawl._engine.signals import Interrupted, Signals
from fastcrawl._engine.tracker import Tracker
from fastcrawl._fetcher.http import guard
from fastcrawl._files import locks
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import diagnosis, opening
from fastcrawl._jobs.diagnosis import ExtractorTrial, Shortfall, selector_matches
from fastcrawl._jobs.status import Status, status_of, status_with_problems
from fastcrawl._jobs.steering import file as steering_file
from fastcrawl._model.reasons import StopReason
from fastcrawl._model.steering import Steering
from fastcrawl._model.terminal import Debugger, Printed
from fastcrawl._recrawl import job as recrawl
from fastcrawl._scheduler.progress import Outage, Progress
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import GivenOptions
from fastcrawl.errors import CrawlError, FastcrawlError

MAX_RESTARTS = 5
STABLE_AFTER = 600.0
"""Once the ring has run for this long, its earlier restarts no longer count."""
DISPLAY_INTERVAL = 0.25


class RunResult(NamedTuple):
    """How a run has ended."""

    settings: Settings
    signal: int | None
    """The signal that interrupted the run, if one did."""
    status: Status | None = None
    """It is None if the run was interrupted before it began."""
    shortfall: Shortfall = Shortfall()

    @property
    def fails_strict(self) -> bool:
        return bool(self.settings.strict) and not (self.status and self.status.complete)


def run(
    given: GivenOptions,
    revisit: opening.Revisit,
    engines: Engines,
    signals: Signals,
    hooks: Hooks,
    *,
    sums_up: bool,
) -> RunResult:
    """Opens the job, and runs it to its end with its display."""
    folder = Folder(given.get("job", Settings.job))
    with (
        display_for(given, sums_up=sums_up) as display,
        RunLog(given.get("log_file"), folder, display.warn) as log,
    ):
        try:
            with (
                signals,
                serve_metrics(given) as publish,
                opening.open_job(folder, given, functools.partial(_warn, display, log), revisit) as opened,
            ):
                signals.defer()
                log.redactor = opened.access.redactor(opened.settings)
                hooks.on_open()
                display.begin(opened)
                steering_file.begin_run(
                    folder, given, opened.commands, functools.partial(_warn, display, log)
                )
                with Catalog.reading(folder) as catalog:
                    status = _Run(catalog, opened, display, log, signals, engines, publish, hooks).run()
                    visits = catalog.recrawls.visit_counts() if opened.recrawl else {}
                return RunResult(opened.settings, signals.first_signal, status, Shortfall.of(status, visits))
        except Interrupted:
            return RunResult(Settings(**given), signals.first_signal)
        except FastcrawlError as error:
            log.write(logging.ERROR, str(error))
            raise


def _warn(display: PlainDisplay, log: RunLog, text: str) -> None:
    display.warn(log.redactor.redact(text))
    log.write(logging.WARNING, text)


class _Run:
    """One run of a job that is open."""

    def __init__(
        self,
        catalog: Catalog,
        opened: opening.OpenedJob,
        display: PlainDisplay,
        log: RunLog,
        signals: Signals,
        engines: Engines,
        publish: Callable[[Status], None],
        hooks: Hooks,
    ) -> None:
        self._catalog = catalog
        self._folder = catalog.folder
        self._settings = opened.settings
        seeds = itertools.chain(catalog.scope.seed_origins(), map(_core.origin_of, opened.settings.form_urls))
        roots = catalog.scope.root_urls(one_per_host=True)
        allowed = guard.allowed_addresses(opened.settings, seeds, opened.access.proxies, roots)
        self._access = dataclasses.replace(opened.access, allowed_addresses=allowed)
        self._has_lost_bucket = opened.has_lost_bucket
        self._is_recrawl = opened.recrawl is not None
        self._display = display
        self._log = log
        self._warn = functools.partial(_warn, display, log)
        self._signals = signals
        self._engines = engines
        self._publish = publish
        self._hooks = hooks
        self._commands = opened.commands
        self._tracker = Tracker(
            self._folder,
            catalog.pages.count(),
            opened.seeds,
            [*opened.commands.repeated],
            is_new=opened.is_new,
            engine=engines.current.value,
        )
        self._outage: Outage | None = None
        self._notice: str | None = None
        self._trial = ExtractorTrial(catalog)
        self._last_page_shown = catalog.pages.last_id()
        self._last_visit_shown = catalog.recrawls.last_visit_id()
        self._displayed_at = 0.0
        self._has_said_stopping = False
        self._steering = steering_file.read(self._folder).for_run("")

    def run(self) -> Status:
        stop_reason = StopReason.ERROR
        try:
            ending = self._run_with_restarts()
            if ending.error:
                raise CrawlError(self._log.redactor.redact(ending.error))
            opening.end_epoch(self._folder, self._warn)
            if complaint := self._trial.complaint(has_items=self._status().items > 0):
                stop_reason = StopReason.EXTRACTOR_FAILED
                raise CrawlError(complaint)
            if not self._compare_revisited_pages() or isinstance(ending.reason, Interruption):
                stop_reason = StopReason.INTERRUPTED if self._signals.first_signal else StopReason.MAX_TIME
            elif self._is_recrawl:
                stop_reason = ending.reason
                recrawl.end(self._folder)
                recrawl.relearn_lost_fields(self._folder, self._settings, self._has_signal, self._warn)
            else:
                stop_reason = self._unless_limit_was_hit(ending.reason)
        finally:
            self._tracker.finish(stop_reason)
        self._show_new_pages()
        return self._sum_up()

    def _compare_revisited_pages(self) -> bool:
        """Learns which of the pages with another body have changed. Gives False if a signal stops that."""
        if not any(self._catalog.changes.uncompared()):
            return True
        from fastcrawl._recrawl.comparison import log_uncompared

        with self._folder.translating_errors(), Catalog.open(self._folder) as catalog:
            return log_uncompared(catalog, self._settings, self._has_signal)

    def _has_signal(self) -> bool:
        return bool(self._signals.first_signal)

    def _unless_limit_was_hit(self, reason: StopReason) -> StopReason:
        """Turns `finished` into the page limit for which the Store has skipped a late result, if any."""
        skipped = self._catalog.skipped.counts() if reason is StopReason.FINISHED else {}
        limits = (StopReason.MAX_PAGES, StopReason.MAX_PAGES_PER_DOMAIN)
        return next((limit for limit in limits if limit in skipped), reason)

    def _status(self) -> Status:
        return status_of(self._catalog, self._tracker.report)

    def _sum_up(self) -> Status:
        catalog = self._catalog
        status = status_with_problems(catalog, self._tracker.report)
        visits = catalog.recrawls.visit_counts() if self._is_recrawl else {}
        if not visits and (cause := diagnosis.why_empty(catalog, status)):
            raise CrawlError(f"no seed could be fetched: {cause}.")
        matches = selector_matches(catalog, self._settings)
        for warning in diagnosis.warnings(catalog, status, self._settings, matches, self._commands):
            self._warn(warning)
        copies = {"of an earlier page": count} if (count := catalog.statistics.copies()) else {}
        counts = f"{status.fetched} fetched, {status.failed} failed, {status.queued} queued"
        self._log.write(logging.INFO, f"the run has ended ({status.stop_reason}): {counts}")
        left_out = {media_type: gap.urls for media_type, gap in catalog.gaps.left_out().items()}
        self._display.end(
            status, {"No body": left_out, "Matches": matches, "Copies": copies, "Visits": visits}
        )
        return status

    def _run_with_restarts(self) -> Ending:
        """Starts the ring again after a crash. That is always on Ray, where one page cannot end the ring."""
        ending = self._run_ring(self._tracker.quiet_since, is_restart=False)
        restarts, began_at = 0, time.monotonic()
        while ending.reason in (Interruption.CRASH, Interruption.HANG, Interruption.SHORT_OF_CPU):
            if self._time_left() <= 0:
                return Ending(Interruption.REQUESTED)
            if self._engines.current is Engine.EMBEDDED:
                self._move_to_ray(ending)
            else:
                restarts = 1 if time.monotonic() - began_at > STABLE_AFTER else restarts + 1
                if restarts > MAX_RESTARTS:
                    error = f"gave up after {MAX_RESTARTS} restarts, with the job saved: {ending.error}"
                    return Ending(Interruption.FAILURE, error)
                self._warn(f"{ending.error}; resuming.")
            began_at = time.monotonic()
            ending = self._run_ring(time.time(), is_restart=True)
        return ending

    def _move_to_ray(self, ending: Ending) -> None:
        if ending.error:
            self._warn(f"{ending.error}; resuming on Ray.")
        else:
            self._inform("One process is short of CPU while cores are idle, so the crawl goes on on Ray")
        self._engines.current = Engine.RAY
        self._tracker.set_engine(Engine.RAY.value)

    def _run_ring(self, quiet_since: float, *, is_restart: bool) -> Ending:
        epoch = opening.begin_epoch(self._folder, self._warn, is_restart=is_restart)
        path = str(self._folder.path.absolute())
        plan = Plan(
            self._settings,
            path,
            epoch,
            quiet_since,
            self._access,
            log_level=self._log.level,
            run_id=self._tracker.report.run_id,
        )
        engine = self._engines.current
        self._log.write(logging.INFO, f"starting the ring ({engine}) for {path}, in epoch {epoch.number}")
        ending = self._engines.run_ring(plan, self._on_update, self._signals, self._time_left)
        self._display.user_output.flush()
        locks.wait_for_writers(self._folder)
        return ending

    def _time_left(self) -> float:
        """The seconds for which the ring may go on. There are none if anything has stopped the run."""
        if self._signals.first_signal and not self._has_said_stopping:
            self._has_said_stopping = True
            self._display.stopping()
        if self._signals.first_signal or self._has_lost_bucket.is_set() or self._trial.has_failed:
            return 0.0
        return (self._settings.max_time or math.inf) - self._tracker.seconds

    def _on_update(self, update: Update) -> None:
        if isinstance(update, str):
            self._warn(update)
        elif isinstance(update, logging.LogRecord):
            self._log.handle(update)
        elif isinstance(update, Printed):
            if self._settings.extract:
                self._display.user_output.write(update)
        elif update is Debugger.QUIT:
            self._signals.first_signal = self._signals.first_signal or signal.SIGINT
        elif isinstance(update, Debugger):
            self._display.set_debugging(update is Debugger.BEGUN)
        elif isinstance(update, Steering):
            self._on_steered(update)
        else:
            self._on_progress(update)

    def _on_steered(self, steering: Steering) -> None:
        earlier, self._steering = self._steering, steering
        self._tracker.confirm(steering)
        if steering.serial > earlier.serial:
            self._inform(steering_file.describe_change(earlier, steering, self._commands))
            self._display.progress(self._status())
        if steering.must_stop:
            self._signals.first_signal = self._signals.first_signal or signal.SIGINT

    def _inform(self, text: str) -> None:
        self._display.info(self._log.redactor.redact(text))
        self._log.write(logging.INFO, text)

    def _on_progress(self, progress: Progress) -> None:
        self._tracker.update(progress)
        self._hooks.on_progress()
        self._announce_outage(progress.outage)
        if progress.notice and progress.notice != self._notice:
            self._warn(progress.notice)
        self._notice = progress.notice
        # In a slow crawl the next report may be seconds away.
        is_slow = self._tracker.report.pages_per_second < 1 / DISPLAY_INTERVAL
        if is_slow or time.monotonic() - self._displayed_at >= DISPLAY_INTERVAL:
            self._displayed_at = time.monotonic()
            if self._settings.extract:
                self._trial.update()
            self._show_new_pages()
            status = self._status()
            self._publish(status)
            self._display.progress(status)

    def _announce_outage(self, outage: Outage | None) -> None:
        """Warns when a wait begins, and again if it turns out to be for the whole network."""
        earlier, self._outage = self._outage, outage
        if outage and (not earlier or (earlier.sites and not outage.sites)):
            self._display.outage(outage)
            self._log.write(logging.WARNING, f"waiting for {outage.example} to answer: {outage.cause}")

    def _show_new_pages(self) -> None:
        if not self._settings.verbose:
            return
        for page_id, url, outcome in self._catalog.statistics.records_after(self._last_page_shown):
            self._last_page_shown = page_id
            self._display.page(url, str(outcome))
        for visit_id, url, outcome in self._catalog.statistics.revisits_after(self._last_visit_shown):
            self._last_visit_shown = visit_id
            self._display.page(url, outcome)
