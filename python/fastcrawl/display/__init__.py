"""What a person sees of a crawl. All of it goes to standard error."""

import os
import sys

from fastcrawl.display.plain import PlainDisplay
from fastcrawl.settings.sources import Given


def display_for(given: Given) -> PlainDisplay:
    quiet = given.get("quiet", False)
    if quiet or not (sys.stderr and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        return PlainDisplay(quiet=quiet)
    from fastcrawl.display.live import LiveDisplay

    return LiveDisplay()
