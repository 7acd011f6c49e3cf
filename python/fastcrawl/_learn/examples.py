"""What selectors are learnt from, and what comes of it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fastcrawl._fetcher.parse.body import Body
from fastcrawl.errors import FastcrawlError

KnownItem = Mapping[str, str | Sequence[str] | None]
"""The values of an item by their names. None or an empty list says that the page lacks the field."""


class Example(NamedTuple):
    """A page, and its item or some of its records."""

    body: Body
    items: Sequence[KnownItem]


class Selectors(NamedTuple):
    """The values of `--select` and `--each`. The name of a list ends in `[]`."""

    select: dict[str, str]
    each: str | None = None

    @property
    def selections(self) -> list[str]:
        return [f"{name}={selector}" for name, selector in self.select.items()]


class NotLearnt(FastcrawlError):
    """No selector gives a value of the examples."""


def values_of(item: KnownItem, name: str) -> tuple[str, ...]:
    """Gives a field's values that are not blank, whether or not it is a list."""
    value = item.get(name) or ()
    return tuple(each for each in ([value] if isinstance(value, str) else value) if each.strip())
