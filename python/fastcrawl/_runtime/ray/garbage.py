"""How often a busy process looks for cycles."""

import gc

YOUNG_OBJECTS = 50_000
"""More than a batch holds, so its objects are gone before the collector walks them. Python's own is 700."""


def collect_rarely() -> None:
    """For when the modules are loaded: what exists by then is never walked again."""
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)
