"""Matches URLs against path patterns, by writing the patterns as a robots.txt for the core's matcher."""

import functools
from collections.abc import Collection, Sequence

from fastcrawl import _core

_FIRST_RULE_LINE = 2
_BLOCK_SIZE = 64
MAX_PATTERN_BYTES = 4096
"""The longest pattern for `FirstMatch`. A block of such patterns fits within the size limit of robots.txt."""


class LongestMatch:
    """Finds the longest pattern that matches a URL, and the first of several that are equally long.

    A pattern has no line break and no `#`. Those whose indices are in `exceptions` work as `Allow` does.
    """

    def __init__(self, patterns: Sequence[bytes], exceptions: Collection[int] = ()) -> None:
        rules = (
            (b"allow:" if index in exceptions else b"disallow:") + pattern
            for index, pattern in enumerate(patterns)
        )
        self._robots = _core.Robots(b"\n".join([b"user-agent:*", *rules]), "")

    def index(self, url: str) -> int | None:
        rule = self._robots.disallowing_rule(url)
        return rule[0] - _FIRST_RULE_LINE if rule else None


class FirstMatch:
    """Finds the first pattern that matches a URL. One call to the core rules out a block of patterns."""

    def __init__(self, patterns: Sequence[bytes]) -> None:
        starts = range(0, len(patterns), _BLOCK_SIZE)
        self._blocks = {start: LongestMatch(patterns[start : start + _BLOCK_SIZE]) for start in starts}
        self._single = functools.cache(lambda index: LongestMatch([patterns[index]]))

    def index(self, url: str) -> int | None:
        for start, block in self._blocks.items():
            if (offset := block.index(url)) is not None:
                longest = start + offset
                earlier = range(start, longest)
                return next((each for each in earlier if self._single(each).index(url) is not None), longest)
        return None
