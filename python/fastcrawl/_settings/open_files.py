"""The limit on open files, which bounds a Fetcher's connections."""

import contextlib
import resource

from fastcrawl._settings.options import Settings
from fastcrawl.errors import UsageError

RESERVED_FILES = 64
"""The files that a Fetcher keeps open besides its connections."""
_MAX_USEFUL_FILES = 65536


def max_open_files() -> int:
    """Raises this process's limit as far as is allowed and useful, and returns the new limit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < 0:  # A negative limit means that there is none.
        return _MAX_USEFUL_FILES
    wanted = _MAX_USEFUL_FILES if hard < 0 else min(hard, _MAX_USEFUL_FILES)
    if soft < wanted:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return wanted
    return soft


def check_workers(settings: Settings) -> None:
    """Raises UsageError if the workers of one Fetcher would need more open files than the limit allows."""
    files = max_open_files()
    threads = settings.workers_per_fetcher()[0]
    if (needed := 2 * threads + RESERVED_FILES) > files:
        raise UsageError(
            f"{threads:,} workers in a Fetcher need {needed:,} open files, and the limit is {files:,}; "
            "raise it with ulimit -n, or give more --fetchers or fewer --workers."
        )
