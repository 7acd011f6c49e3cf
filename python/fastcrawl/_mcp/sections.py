"""Finds a page's sections and its outline in its chunks."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

from fastcrawl._content.chunks import Chunk
from fastcrawl._mcp.answers import fitting, one_line
from fastcrawl._model.routes import route_in

MAX_SHORT_OUTLINE_CHARS = 3000
MAX_HEADING_CHARS = 80
MAX_PATH_CHARS = 500


class Section(NamedTuple):
    headings: Sequence[str]
    chunks: Sequence[Chunk]
    next_anchor: str = ""
    """Where the text under the same heading goes on, if this is only a passage of it."""


class _Entry(NamedTuple):
    level: int
    heading: str
    anchor: str

    def __str__(self) -> str:
        link = f" #{one_line(self.anchor)}" if self.anchor else ""
        return f"{'  ' * self.level}- {one_line(self.heading, MAX_HEADING_CHARS)}{link}"


def anchor_in(url: str) -> str:
    """The fragment of a URL, unless that is the route of a single-page application."""
    return "" if route_in(url) else url.strip().partition("#")[2]


def path_of(headings: Sequence[str]) -> str:
    return one_line(" > ".join(one_line(heading, MAX_HEADING_CHARS) for heading in headings), MAX_PATH_CHARS)


def section_at(chunks: Sequence[Chunk], anchor: str) -> Section | None:
    """The section into which an anchor leads, with its subsections.

    An anchor in the middle of a long section gives the passage up to the next such anchor.
    """
    spellings = {anchor, unquote(anchor)}
    start = next((index for index, each in enumerate(chunks) if not spellings.isdisjoint(each.anchors)), None)
    if start is None:
        return None
    first, before = chunks[start], chunks[start - 1].headings if start else None
    is_passage = first.headings == before
    path = first.headings
    if not spellings.isdisjoint(_outer_anchors(first)):
        path = path[: _shared_levels(before or [], path) + 1]
    # `search` gives a chunk's URL, so that must lead to every chunk which has it.
    with_url = (index for index, each in enumerate(chunks) if unquote(anchor_in(each.url)) in spellings)
    last = max([start, *with_url])
    taken = list(chunks[start : last + 1])
    for chunk in chunks[last + 1 :]:
        is_within = bool(path) and chunk.headings[: len(path)] == path
        if chunk.url != taken[-1].url and (is_passage or not is_within):
            return Section(path, taken, anchor_in(chunk.url) if is_within else "")
        taken.append(chunk)
    return Section(path, taken)


def outline(chunks: Sequence[Chunk]) -> str:
    return "\n".join(map(str, _entries(chunks)))


def short_outline(chunks: Sequence[Chunk]) -> str:
    """As many levels of the outline as have room beside the text, or else the beginning of the first two."""
    entries = _entries(chunks)
    if sum(bool(entry.anchor) for entry in entries) < 2:
        return ""
    for depth in range(max(1, *(entry.level for entry in entries)), 0, -1):
        lines = [str(entry) for entry in entries if entry.level <= depth]
        shown = fitting(lines, MAX_SHORT_OUTLINE_CHARS)
        if len(shown) == len(lines):
            return "\n".join(lines)
    return "\n".join([*shown, "…"])


def _entries(chunks: Sequence[Chunk]) -> list[_Entry]:
    entries = []
    before: Sequence[str] = ()
    for chunk in chunks:
        first_new, last = _shared_levels(before, chunk.headings), len(chunk.headings) - 1
        own = anchor_in(chunk.url)
        anchors = {
            first_new: next(iter(_outer_anchors(chunk)), ""),
            last: own if unquote(own) in chunk.anchors else "",
        }
        entries += [
            _Entry(level, chunk.headings[level], anchors.get(level, ""))
            for level in range(first_new, last + 1)
        ]
        before = chunk.headings
    return entries


def _outer_anchors(chunk: Chunk) -> list[str]:
    """The anchors before a chunk's own, as of a heading that has no text and so opens this chunk."""
    own = unquote(anchor_in(chunk.url))
    return chunk.anchors[: chunk.anchors.index(own)] if own in chunk.anchors else []


def _shared_levels(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = zip(first, second, strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
