"""`fastcrawl steer`: changes a crawl through its job folder.

The command writes steering.json (`file`). A run's driver watches that file and hands each change to the
actors (`_engine/steering.py`), and the run confirms it in status.json, for which the command waits.
"""

from collections.abc import Sequence
from typing import TypedDict


class ChangeKeywords(TypedDict, total=False):
    """The keywords of `Job.steer`."""

    exclude: Sequence[str] | str
    unexclude: Sequence[str] | str
    rate: float | str | None
    add: Sequence[str] | str
    add_seeds: bool
    pause: bool
    resume: bool
    stop: bool
