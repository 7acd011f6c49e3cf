"""What a person sees of a crawl. All of it goes to standard error."""

import os
import sys

from fastcrawl._output.display.plain import PlainDisplay
from fastcrawl._settings.sources import GivenOptions


def display_for(given: GivenOptions) -> PlainDisplay:
    quiet = given.get("quiet", False)
    if quiet or not (sys.stderr and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        return PlainDisplay(quiet=quiet)
    from fastcrawl._output.display.live import LiveDisplay

    return LiveDisplay()
