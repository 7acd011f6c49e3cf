"""Makes text from a site or a file safe to show to a person."""

import re
from collections.abc import Sequence

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Replaces control characters, so that the text cannot command a terminal."""
    return _CONTROL.sub("\ufffd", text)


def first_few(items: Sequence[object], count: int = 10) -> str:
    """Lists the first items, and ends in "..." if there are more."""
    return ", ".join(map(str, items[:count])) + (", ..." if len(items) > count else "")
