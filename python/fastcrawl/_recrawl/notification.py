"""`recrawl --on-change`: gives a command the changes that it has not yet been given.

The job keeps the time from which its changes are still to be reported, and moves it on only when the command
has succeeded. So a kill or a failure can repeat a change, but cannot lose one. The command is never saved.
"""

import contextlib
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import IO, Any

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.changes import Moment
from fastcrawl._files import locks
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import trust
from fastcrawl._model.reasons import VisitOutcome
from fastcrawl._model.times import iso_time, unix_time
from fastcrawl._recrawl.versions import History
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import GivenOptions
from fastcrawl.errors import FastcrawlError, UsageError

OnChange = str | Callable[[Iterator[dict[str, Any]]], object]
"""A command for the shell, or a function that takes the rows."""

LOCK = "on-change.lock"
LOCK_TIMEOUT = 2.0
"""The engine of a killed recrawl may hold the lock for a moment."""
_UNREPORTED_SINCE = "unreported_since"
_SHELL_STATUSES = {126: "could not be run", 127: "was not found"}
_WILL_REPEAT = "The next recrawl with --on-change gives these changes again."


class Notifier:
    """Reports the changes of one job."""

    def __init__(self, folder: Folder, on_change: OnChange) -> None:
        self._folder = folder
        self._on_change = on_change

    def begin(self) -> None:
        """Notes that the open recrawl's changes are to be reported, unless earlier ones still are."""
        with self._folder.translating_errors(), Catalog.open(self._folder) as catalog:
            since = catalog.meta.get(_UNREPORTED_SINCE, None)
            # The time is in the future if the clock has been set back.
            if since is None or since > time.time():
                catalog.meta.set(_UNREPORTED_SINCE, unix_time(catalog.recrawls.latest().began_at))

    def notify(self) -> None:
        """Runs the command if there are changes. It does so without the run's lock, so it can use the job."""
        with self._folder.translating_errors():
            rows = tempfile.TemporaryFile()  # noqa: SIM115
        with rows:
            reported_until = self._write_changes(rows)
            if rows.tell():
                rows.seek(0)
                self._deliver(rows)
        with self._folder.translating_errors(), Catalog.open(self._folder) as catalog:
            catalog.meta.set(_UNREPORTED_SINCE, reported_until)

    def _write_changes(self, file: IO[bytes]) -> float:
        """Writes the unreported changes as JSON Lines, and gives the time up to which they go."""
        with locks.without_a_run(self._folder), Catalog.reading(self._folder) as catalog:
            since = iso_time(catalog.meta.get(_UNREPORTED_SINCE, 0))
            for row in _rows(catalog, since):
                file.write(json.dumps(row, ensure_ascii=False).encode(errors="replace") + b"\n")
            file.flush()
            return time.time()

    def _deliver(self, rows: IO[bytes]) -> None:
        if callable(self._on_change):
            self._on_change(map(json.loads, rows))
            return
        # A file, unlike a pipe, need not be read. Messages do not quote the command, which may hold a token.
        try:
            status = subprocess.run(self._on_change, shell=True, stdin=rows, check=False).returncode
        except OSError as error:
            cause = f"could not be started: {error.strerror}"
        else:
            if status == 0:
                return
            cause = _describe_failure(status)
        raise FastcrawlError(f"the recrawl is saved, but the command of --on-change {cause}. {_WILL_REPEAT}")


@contextlib.contextmanager
def notifier_for(given: GivenOptions, on_change: OnChange) -> Iterator[Notifier]:
    """Gives the job's Notifier. Until the block ends, no other recrawl with --on-change can begin."""
    is_command = isinstance(on_change, str) and on_change.strip() and "\0" not in on_change
    if not is_command and not callable(on_change):
        raise UsageError("--on-change takes a command, such as 'cat >> changes.jsonl'.")
    folder = Folder(given.get("job", Settings.job))
    trust.check_links(folder, given)
    with Catalog.reading(folder):
        lock = locks.Lock(folder, LOCK, LOCK_TIMEOUT).sign()
    with lock:
        yield Notifier(folder, on_change)


def _describe_failure(status: int) -> str:
    if status < 0:
        return f"was ended by signal {-status}"
    return f"{_SHELL_STATUSES.get(status, 'failed')} (exit status {status})"


def _rows(catalog: Catalog, since: str) -> Iterator[dict[str, Any]]:
    earlier = catalog.as_of(Moment(time=since)).exports
    for page, change, diff in History(catalog).changes(since):
        # The title of an error page would not say which page is gone.
        was = earlier.record_of(page.key) if change is VisitOutcome.GONE else None
        yield {
            "url": page.url,
            "change": change.value,
            "title": was[0]["title"] if was else page.title,
            "status": page.status,
            "location": page.location,
            "fetched_at": page.fetched_at,
            "data": json.loads(page.data or "null"),
            "diff": None if diff is None else "\n".join(diff),
        }
