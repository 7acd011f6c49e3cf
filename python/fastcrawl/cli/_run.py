"""`fastcrawl run`: starts or resumes a crawl."""

import os
import signal
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from fastcrawl._settings import OPTIONS
from fastcrawl._settings.sources import CONFIG_FILE, GivenOptions
from fastcrawl.cli._parser import Parser, options_in

if TYPE_CHECKING:
    from fastcrawl._engine.run import RunResult

DESCRIPTION = f"""Crawls from the URLs, or resumes the job if its folder holds one. Each option is also
a key of {CONFIG_FILE}. A flag beats the file, which beats what the job saved. Durations read 30s, 5m, 2h
or 7d; sizes 10MB; counts 100k or 1M. "none" lifts a limit, and an empty value clears a list.
The file can also give single domains their own rate, connections, hours and headers."""
INCOMPLETE = 3


def main(arguments: list[str]) -> int:
    return run_crawl(read_run_arguments(arguments))


def read_run_arguments(arguments: list[str]) -> GivenOptions:
    parser = Parser("run", "[URL ...] [OPTION ...]", DESCRIPTION)
    parser.add_options(name for name in OPTIONS if name != "domains")
    return with_local_file(options_in(parser.read(arguments)))


def with_local_file(given: GivenOptions) -> GivenOptions:
    """Adds the options of the file that `--config` names, or else of ./fastcrawl.toml if there is one."""
    default_path = CONFIG_FILE if os.path.lexists(CONFIG_FILE) else None
    if not default_path and not given.get("config"):
        return given
    from fastcrawl._jobs.trust import with_trusted_file

    return with_trusted_file(given, default_path)


def run_crawl(
    given: GivenOptions,
    revisit: Literal["due", "all"] | None = None,
    on_open: Callable[[], None] = lambda: None,
) -> int:
    """Runs a crawl or a recrawl with its display, and returns the exit status."""
    from fastcrawl._engine.engines import Hooks, launch_and_run

    result = launch_and_run(given, revisit, Hooks(on_open), may_fork=True)
    status = exit_status(result)
    if status == 0 and result.settings.strict is None and result.shortfall.fell_short:
        return INCOMPLETE
    return status


def exit_status(result: "RunResult") -> int:
    """The exit status by signals and --strict alone. Whether a crawl fell short depends on all its jobs."""
    if result.signal is None:
        return INCOMPLETE if result.fails_strict else 0
    return 130 if result.signal == signal.SIGINT else 143
