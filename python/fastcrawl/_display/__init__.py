"""The progress and the summary of a crawl, as a person sees them. All of it goes to standard error."""

import os
import sys

from fastcrawl._display.plain import PlainDisplay
from fastcrawl._settings.sources import GivenOptions


def display_for(given: GivenOptions, *, sums_up: bool = True) -> PlainDisplay:
    """The live display on a terminal, and otherwise the plain one. A check has a summary of its own."""
    quiet = given.get("quiet", False)
    if quiet or not (sys.stderr and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        return PlainDisplay(quiet=quiet, sums_up=sums_up)
    from fastcrawl._display.live import LiveDisplay

    return LiveDisplay(sums_up=sums_up)
