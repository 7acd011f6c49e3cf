"""The raw usage signals that a job stores: a site's files, and the headers and meta tags of a page.

The core writes those of a page as lines such as `header tdm-reservation: 1` and `meta robots: noai`.
"""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import NamedTuple

from fastcrawl import _core

UNREAD = "unread"
"""The first line of a record's signals if its page was downloaded before jobs stored them."""


class SiteFile(StrEnum):
    """A file in which a site makes statements about all its pages. The value is its path."""

    ROBOTS_TXT = "/robots.txt"
    TDMREP = "/.well-known/tdmrep.json"

    @classmethod
    def at(cls, url: str) -> "SiteFile | None":
        """Returns the file that a URL is that of, if any."""
        return next((file for file in cls if url.endswith(file) and url == _core.origin_of(url) + file), None)


class Source(StrEnum):
    """Where a signal was found."""

    ROBOTS_TXT = "robots.txt"
    TDMREP_JSON = "tdmrep.json"
    HEADER = auto()
    META = auto()


class PageSignal(NamedTuple):
    """One header or meta tag. Its name is in lower case, and its value is as it was written."""

    source: Source
    name: str
    value: str


def is_unread(text: str | None) -> bool:
    return text is not None and text.startswith(UNREAD)


def page_signals(text: str | None) -> list[PageSignal]:
    """Reads the text of `Result.signals`."""
    signals = []
    for line in (text or "").split("\n"):
        if line and line != UNREAD:
            label, _, value = line.partition(": ")
            source, name = label.split(" ")
            signals.append(PageSignal(Source(source), name, value))
    return signals


def fields_of(text: str | None) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """Returns the names and values of the headers in the text of `Result.signals`, and of its meta tags."""
    signals = page_signals(text)
    headers = [(name, value) for source, name, value in signals if source is Source.HEADER]
    return headers, [(name, value) for source, name, value in signals if source is Source.META]


def updated(stored: str | None, newer: str | None) -> str | None:
    """Replaces the stored signals that have newer ones of their name, as a 304 does (RFC 9111, 3.2)."""
    if not newer:
        return stored
    replacements = page_signals(newer)
    replaced = {(each.source, each.name) for each in replacements}
    kept = [each for each in page_signals(stored) if (each.source, each.name) not in replaced]
    text = _as_text([*kept, *replacements])
    return f"{UNREAD}\n{text}" if is_unread(stored) else text


def combined(first: str | None, second: str | None) -> str | None:
    """Returns the signals of two readings of a page, such as its response and its rendered DOM."""
    if not first or not second:
        return first or second
    return _as_text(dict.fromkeys([*page_signals(first), *page_signals(second)]))


def _as_text(signals: Iterable[PageSignal]) -> str:
    """Writes signals in the core's order, so that equal ones give equal text."""
    in_order = sorted(signals, key=lambda each: (each.source, each.name))
    return "\n".join(f"{source} {name}: {value}" for source, name, value in in_order)
