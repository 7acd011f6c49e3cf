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
    if soft < (wanted := _highest_limit()):
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return wanted
    return soft


def check_workers(settings: Settings) -> None:
    """Raises UsageError if the workers of one Fetcher would need more open files than it can be allowed."""
    files = _highest_limit()
    threads = settings.workers_per_fetcher()[0] if settings.calls_for_ray else settings.workers
    if (needed := 2 * threads + RESERVED_FILES) > files:
        more = "--engine ray" if settings.engine == "embedded" else "more --fetchers"
        raise UsageError(
            f"{threads:,} workers in a Fetcher need {needed:,} open files, and the limit is {files:,}; "
            f"raise it with ulimit -n, or give {more} or fewer --workers."
        )


def max_idle_connections(workers: int, per_origin: int) -> int:
    """How many connections may be kept alive. Each worker may have one more socket open besides."""
    return max(1, min(max(256, 8 * workers) * per_origin, max_open_files() - RESERVED_FILES - workers))


def _highest_limit() -> int:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    return _MAX_USEFUL_FILES if hard < 0 else min(hard, _MAX_USEFUL_FILES)
