"""`fastcrawl run`."""

import os
import signal
from typing import Literal

from fastcrawl._settings import OPTIONS
from fastcrawl._settings.sources import CONFIG_FILE, GivenOptions, with_file
from fastcrawl.cli._parser import Parser, options_in

DESCRIPTION = f"""Crawls from the URLs, or resumes the job if its folder holds one. Each option is also
a key of {CONFIG_FILE}. A flag beats the file, which beats what the job saved. Durations read 30s, 5m, 2h
or 7d; sizes 10MB; counts 100k or 1M. "none" lifts a limit, and an empty value clears a list.
The file can also give single domains their own rate, connections, hours and headers."""


def main(arguments: list[str]) -> int:
    parser = Parser("run", "[URL ...] [OPTION ...]", DESCRIPTION)
    parser.add_options(name for name in OPTIONS if name != "domains")
    given = options_in(parser.read(arguments))
    return crawl(with_local_file(given))


def with_local_file(given: GivenOptions) -> GivenOptions:
    return with_file(given, CONFIG_FILE if os.path.lexists(CONFIG_FILE) else None)


def crawl(given: GivenOptions, revisit: Literal["due", "all"] | None = None) -> int:
    from fastcrawl._output.display import display_for
    from fastcrawl._runtime.run import run

    with display_for(given) as display:
        result = run(given, display, revisit)
    return 0 if result.signal is None else 130 if result.signal == signal.SIGINT else 143
