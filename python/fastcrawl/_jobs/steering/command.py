"""Makes a change: saves it, and waits until a running crawl has taken it."""

import time
from dataclasses import dataclass

from fastcrawl._catalog import Catalog
from fastcrawl._files import locks
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import saved_settings, trust
from fastcrawl._jobs.features import link_admission
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._jobs.steering import file
from fastcrawl._jobs.steering.change import Change
from fastcrawl._jobs.steering.preview import Preview, preview
from fastcrawl._model.reasons import StopReason
from fastcrawl._model.steering import Steering
from fastcrawl._store.admission.steering import admit_steered
from fastcrawl.errors import JobError

TIMEOUT = 60.0
POLL_INTERVAL = 0.03


@dataclass(frozen=True)
class Steered:
    """What `Job.steer` has done, and how the job is steered now."""

    was_running: bool
    """If it is false, the change holds for the next run."""
    exclude: tuple[str, ...]
    """All the patterns that steering has excluded."""
    rate: float | None
    """The steered rate, if there is one."""
    paused: bool
    preview: Preview | None = None
    """For a dry run with `exclude`: the `queued`, `fetched` and `with_items` URLs that match."""


def steer(folder: Folder, change: Change, *, dry_run: bool) -> Steered:
    """Makes the change, unless it is empty or a dry run. A refused change writes nothing."""
    with Catalog.reading(folder) as catalog:
        steering = file.read(folder)
        change = change.checked_for(catalog, steering)
        saved_rate = saved_settings.load(catalog).get("rate")
        found = preview(catalog, change.exclude) if dry_run and change.exclude else None
    if dry_run or change == Change():
        was_running = locks.is_held(folder, locks.RUN)
    else:
        trust.check_links(folder, {})
        was_running = _Delivery(folder, change, saved_rate).deliver()
        steering = file.read(folder)
    is_paused = was_running and _report(folder).is_paused
    return Steered(was_running, steering.exclude, steering.rate, is_paused, found)


class _Delivery:
    """Gets one change to a job. If a run begins or ends meanwhile, the change is made again."""

    def __init__(self, folder: Folder, change: Change, saved_rate: float | None) -> None:
        self._folder = folder
        self._change = change
        self._saved_rate = saved_rate
        self._deadline = time.monotonic() + TIMEOUT

    def deliver(self) -> bool:
        """Returns whether a running crawl has taken the change."""
        while not self._save_if_stopped():
            report = _report(self._folder)
            with file.changing(self._folder) as steering:
                serial = self._save(steering, report).serial
            if self._wait_until_taken(report.run_id, serial):
                self._forget_seeds()
                while self._change.stop and self._is_running(report.run_id):
                    self._sleep("the crawl starts no more requests, but has not ended")
                return True
        return False

    def _save(self, steering: Steering, report: RunReport) -> Steering:
        # The run has taken higher serials if someone has deleted the file.
        steering = steering.for_run(report.run_id)._replace(serial=max(steering.serial, report.steered))
        steering = self._change.applied_to(steering, self._saved_rate)
        file.write(self._folder, steering)
        return steering

    def _save_if_stopped(self) -> bool:
        """Changes a job that no command is using. Returns False if one is."""
        folder, change = self._folder, self._change
        # The file's lock comes first, so that other calls of `steer` do not take this one for a run.
        with file.changing(folder) as steering:
            try:
                lock = locks.Lock(folder, locks.RUN, timeout=0.0)
            except JobError:
                return False
            with lock.sign():
                steering = change.applied_to(steering.for_run(""), self._saved_rate)
                file.write(folder, steering._replace(seeds=(), is_paused=False, must_stop=False))
                if change.add or change.unexclude:
                    _queue_for_next_run(folder, steering)
        return True

    def _wait_until_taken(self, run_id: str, serial: int) -> bool:
        """Returns False if the run has ended without taking the change, or was not the present one."""
        while True:
            is_running, report = self._is_running(run_id), _report(self._folder)
            if run_id and report.run_id == run_id and report.steered >= serial:
                return True
            if not is_running:
                return False
            self._sleep("the command that is using the job has not taken the change, which is saved")

    def _is_running(self, run_id: str) -> bool:
        return locks.is_held(self._folder, locks.RUN) and _report(self._folder).run_id == run_id

    def _sleep(self, complaint: str) -> None:
        if time.monotonic() > self._deadline:
            raise JobError(f"after {TIMEOUT:g} seconds {complaint}. It may be suspended, as by Ctrl+Z.")
        time.sleep(POLL_INTERVAL)

    def _forget_seeds(self) -> None:
        """Takes this change's seeds out of the file, now that the job has them."""
        if added := self._change.add:
            with file.changing(self._folder) as steering:
                others = tuple(url for url in steering.seeds if url not in added)
                file.write(self._folder, steering._replace(seeds=others))


def _report(folder: Folder) -> RunReport:
    return RunReport.read(folder) or RunReport()


def _queue_for_next_run(folder: Folder, steering: Steering) -> None:
    """Does what the Store of a running crawl would. A job that then has more to fetch is not finished."""
    locks.wait_for_writers(folder)
    with Catalog.open(folder) as catalog, catalog.transaction():
        catalog.migrate()
        last_batch = catalog.journal.head
        admit_steered(catalog, link_admission(catalog, saved_settings.settings_of(catalog)), steering)
        has_queued = catalog.journal.head > last_batch
    if has_queued and (report := _report(folder)).stop_reason == StopReason.FINISHED:
        report.stop_reason = StopReason.INTERRUPTED
        report.write(folder)
