"""Carries log records from the actors to the caller's process, and from there to its handlers and --log-file.

An actor on Ray hands its records to the driver with each status, so logging costs no extra call.
"""

import contextlib
import logging
import logging.handlers
import queue
from collections.abc import Callable
from pathlib import Path
from typing import Self

from fastcrawl._files.folder import Folder
from fastcrawl._files.outputs import refuse_job_file
from fastcrawl._model.text import printable
from fastcrawl._secrets.redactor import Redactor
from fastcrawl.errors import UsageError

LOGGERS = ("fastcrawl.run", "fastcrawl.scheduler", "fastcrawl.fetcher")

# Without a handler, Python would print the warnings a second time for a caller who has not set up logging.
logging.getLogger("fastcrawl").addHandler(logging.NullHandler())


def forward_log(level: int, take: Callable[[logging.LogRecord], None]) -> None:
    """Passes on all that fastcrawl logs in this process, as records that can be pickled."""

    class Forwarder(logging.handlers.QueueHandler):
        def enqueue(self, record: logging.LogRecord) -> None:
            take(record)

    logger = logging.getLogger("fastcrawl")
    logger.setLevel(level)
    logger.addHandler(Forwarder(queue.SimpleQueue()))


class RunLog:
    """The log of one run. The file is not attached to a logger, so it leaves the caller's levels alone."""

    def __init__(self, path: str | None, job: Folder, warn: Callable[[str], None]) -> None:
        self._file = _LogFile(path, job, warn) if path else None
        self.redactor = Redactor()
        """It knows the run's secrets, once the job is open. A library's error may repeat one."""

    @property
    def level(self) -> int:
        """The lowest level that anyone wants to see."""
        if self._file:
            return logging.DEBUG
        return max(logging.DEBUG, min(logging.getLogger(name).getEffectiveLevel() for name in LOGGERS))

    def write(self, level: int, text: str) -> None:
        self.handle(logging.LogRecord("fastcrawl.run", level, __file__, 0, text, args=(), exc_info=None))

    def handle(self, record: logging.LogRecord) -> None:
        if self.redactor:
            record.msg, record.args = self.redactor.redact(record.getMessage()), ()
        if self._file:
            self._file.handle(record)
        logger = logging.getLogger(record.name)
        if logger.isEnabledFor(record.levelno):
            logger.handle(record)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            # A failure to write has already been reported.
            with contextlib.suppress(OSError):
                self._file.close()


class _LogFile(logging.FileHandler):
    def __init__(self, path: str, job: Folder, warn: Callable[[str], None]) -> None:
        refuse_job_file(path, new_job=job.path)
        try:
            if Path(path).parent.resolve() == job.path.resolve():
                job.path.mkdir(parents=True, exist_ok=True)
            super().__init__(path, encoding="utf-8")
        except OSError as error:
            raise UsageError(f"cannot write the log to {path}: {error.strerror}.") from None
        self.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
        self._warn = warn
        self._has_failed = False

    def format(self, record: logging.LogRecord) -> str:
        """Formats an entry with its further lines indented, so that a site's text cannot forge one."""
        return printable(super().format(record)).replace("\n", "\n    ")

    def handleError(self, record: logging.LogRecord) -> None:
        if not self._has_failed:
            self._has_failed = True
            self._warn(f"cannot write the log to {self.baseFilename}; the crawl goes on without it.")
