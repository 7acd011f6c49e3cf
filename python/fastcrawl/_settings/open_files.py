"""The limit on open files, which bounds a Fetcher's connections."""

import contextlib
import resource

from fastcrawl._settings.options import Settings
from fastcrawl.errors import UsageError

RESERVED_FILES = 64
"""What a Fetcher has open beside its connections."""


def max_open_files() -> int:
    """Raises this process's limit as far as is allowed and of use."""
    soft, hard = (65536 if limit < 0 else limit for limit in resource.getrlimit(resource.RLIMIT_NOFILE))
    if soft < (wanted := min(hard, 65536)):
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (wanted, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
            )
            return wanted
    return soft


def check_workers(settings: Settings) -> None:
    files, threads = max_open_files(), settings.workers_per_fetcher()[0]
    if (needed := 2 * threads + RESERVED_FILES) > files:
        raise UsageError(
            f"{threads:,} workers in a Fetcher need {needed:,} open files, and the limit is {files:,}; "
            "raise it with ulimit -n, or give more --fetchers or fewer --workers."
        )
