"""The text of `status --patterns`."""

from collections.abc import Iterator, Sequence

from fastcrawl._jobs.patterns.groups import GroupKind
from fastcrawl._jobs.patterns.verdicts import Verdict
from fastcrawl._jobs.patterns.whole_job import Pattern

MAX_COMMANDS = 3
MAX_PATTERN_WIDTH = 60
"""A longer pattern is printed in full, but does not widen its column."""

_HEADINGS = {
    GroupKind.SHAPE: "pattern",
    GroupKind.PARAMETER: "parameter (a URL counts in the row of each that it has)",
}


def pattern_lines(patterns: Sequence[Pattern]) -> Iterator[str]:
    """A table of shapes, one of parameters, and the commands that leave out what the crawl can do without."""
    yield from _table(GroupKind.SHAPE, patterns)
    if any(each["kind"] == GroupKind.PARAMETER for each in patterns):
        yield ""
        yield from _table(GroupKind.PARAMETER, patterns)
    # A shape of variants is a part of the row of its parameter.
    offers = [
        each
        for each in patterns
        if each["command"] and (each["kind"] == GroupKind.PARAMETER or each["verdict"] == Verdict.COPIES)
    ]
    for each in sorted(offers, key=lambda each: -each["queued"])[:MAX_COMMANDS]:
        yield f"\nTo leave out {each['pattern']} ({each['queued']:,} queued, such as {each['example']}):"
        yield f"  {each['command']}"


def _table(kind: GroupKind, patterns: Sequence[Pattern]) -> Iterator[str]:
    rows = [each for each in patterns if each["kind"] == kind]
    width = min(MAX_PATTERN_WIDTH, max((len(each["pattern"]) for each in rows), default=0))
    yield f"{'records':>10} {'queued':>10}  {_HEADINGS[kind]}"
    for each in rows:
        words = Verdict(each["verdict"]).describe()
        yield f"{each['records']:>10,} {each['queued']:>10,}  {each['pattern']:{width}}  {words}".rstrip()
