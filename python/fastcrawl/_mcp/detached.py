"""A crawl in a process of its own, which outlives the server that has started it.

The crawls of one folder take turns at each domain, so that several jobs do not add up to a higher rate.
"""

import contextlib
import hashlib
import os
import pickle
import subprocess
import sys
import time
from typing import Any, NamedTuple

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._engine.engines import Hooks, launch_and_run
from fastcrawl._engine.process import python_environment
from fastcrawl._engine.signals import Signals
from fastcrawl._files import locks
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.features import Revisit
from fastcrawl._mcp.crawl_files import CrawlFiles
from fastcrawl._model.reasons import StopReason
from fastcrawl._settings.sources import GivenOptions
from fastcrawl.errors import FastcrawlError, JobError

POLL_INTERVAL = 0.1
# The first process ends at once, so that the crawl is not among the server's descendants.
_MAIN = """
import os
if os.fork():
    os._exit(0)
from fastcrawl._mcp.detached import main
main()
"""


class Run(NamedTuple):
    """What a detached process is to do."""

    files: CrawlFiles
    options: GivenOptions
    revisit: Revisit
    unsaved: frozenset[str]
    """The options that hold for this run only."""
    saved_before: dict[str, Any]
    """The job's saved options, as it stores them."""


def start(run: Run, lock: locks.Lock) -> None:
    """Starts the process, which inherits the lock. The options go by a pipe, since one may be a password."""
    with open(run.files.folder.path / run.files.log, "wb") as log:
        subprocess.run(
            [sys.executable, "-P", "-c", _MAIN, run.options["job"]],
            input=pickle.dumps(run),
            stdout=subprocess.DEVNULL,
            stderr=log,
            cwd="/",
            env=python_environment(keeps_ray_variables=False),
            pass_fds=[lock.fileno()],
            start_new_session=True,
            check=True,
        )


def main() -> None:
    run: Run = pickle.load(sys.stdin.buffer)
    files = run.files
    try:
        if _Crawl(run).until_its_end():
            files.folder.remove(files.request)
    except Exception as error:
        cause = str(error) if isinstance(error, FastcrawlError) else f"an unexpected {type(error).__name__}"
        files.folder.write(files.error, cause.encode(errors="replace"))
        files.folder.remove(files.request)
        raise


class _Crawl:
    """Runs a job while it has the turn at its domains, and until its request is withdrawn."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._job = Folder(run.options["job"])
        self._turns = _Turns(run.files.folder, rest=run.options["burst"] / run.options["rate"])
        self._signals = Signals()
        self._gives_way = False
        self._checked_at = 0.0

    def until_its_end(self) -> bool:
        """Gives False if a signal has ended the crawl, as at a shutdown, so that it is yet to be finished."""
        hooks = Hooks(self._on_open, self._on_progress)
        while True:
            self._signals, self._gives_way = Signals(), False
            try:
                result = launch_and_run(
                    self._run.options, self._run.revisit, hooks, self._signals, may_fork=True
                )
            finally:
                self._turns.release()
            if result.status and result.status.stop_reason != StopReason.INTERRUPTED:
                return True
            if not self._gives_way:
                return False

    def _on_open(self) -> None:
        self._restore_saved_options()
        files = self._run.files
        files.folder.remove(files.opening)
        while not self._should_stop() and not self._turns.take(self._domains()):
            files.folder.write(files.waiting, b"")
            self._turns.release()
            time.sleep(5 * POLL_INTERVAL)
        files.folder.remove(files.waiting)
        while not self._should_stop() and time.time() < self._turns.rested_at:
            time.sleep(POLL_INTERVAL)

    def _on_progress(self) -> None:
        if time.monotonic() - self._checked_at < POLL_INTERVAL:
            return
        self._checked_at = time.monotonic()
        self._turns.note_use()
        if self._should_stop():
            return
        # A seed that redirects to another domain adds that to the job.
        if not self._turns.take(self._domains()) or time.time() < self._turns.rested_at:
            self._gives_way = True
            self._signals.request_stop()

    def _should_stop(self) -> bool:
        if not self._run.files.is_wanted:
            self._gives_way = False
            self._signals.request_stop()
        return bool(self._signals.first_signal)

    def _domains(self) -> set[str]:
        with Catalog.reading(self._job) as catalog:
            return set(map(_core.domain_of, catalog.scope.root_urls(one_per_host=True)))

    def _restore_saved_options(self) -> None:
        """Takes the server's own options out of the job again, so that later runs do not inherit them."""
        unsaved, before = self._run.unsaved, self._run.saved_before
        with Catalog.open(self._job) as catalog, catalog.transaction():
            saved = catalog.meta.get("settings", {})
            kept = {name: value for name, value in saved.items() if name not in unsaved}
            restored = {name: value for name, value in before.items() if name in unsaved}
            catalog.meta.set("settings", kept | restored)


class _Turns:
    """The locks of the domains at which one crawl has the turn. Each file has the time of its last use."""

    def __init__(self, folder: Folder, rest: float) -> None:
        """`rest` is the time in which a domain's token bucket fills. A new job begins with a full one."""
        self._folder = folder
        self._rest = rest
        self._held: dict[str, locks.Lock] = {}
        self._is_in_use = False
        self.rested_at = 0.0
        """The Unix time at which all the domains have rested from their last crawl."""

    def take(self, domains: set[str]) -> bool:
        """Gives False if another crawl has one of the domains."""
        for domain in sorted(domains - self._held.keys()):
            name = f"{hashlib.sha256(domain.encode()).hexdigest()[:16]}.domain"
            was_crawled = self._folder.exists(name)
            try:
                self._held[domain] = lock = locks.Lock(self._folder, name, timeout=0)
            except JobError:
                return False
            if was_crawled:
                used_at = min(time.time(), os.fstat(lock.fileno()).st_mtime)
                self.rested_at = max(self.rested_at, used_at + self._rest)
        return True

    def note_use(self) -> None:
        self._is_in_use = True
        for lock in self._held.values():
            with contextlib.suppress(OSError):
                os.utime(lock.fileno())

    def release(self) -> None:
        if self._is_in_use:
            self.note_use()
        self._is_in_use = False
        while self._held:
            self._held.popitem()[1].release()
