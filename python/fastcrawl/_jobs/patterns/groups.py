"""Groups URLs by their shape and by their parameters, each group with the regular expression for it.

An expression matches exactly the URLs that would be put into its group, in the core and in Python's `re`.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from fastcrawl._jobs.patterns.urls import Url

MIN_SHARE = 0.02
MIN_URLS = 3
"""A part of a path stands for itself if it has that share of its siblings' URLs, and so many."""
MAX_DEPTH = 8

_START = "^https?://"
_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_UNPRINTABLE = re.compile("[^!-~]")


class GroupKind(StrEnum):
    SHAPE = auto()
    """The URLs with like paths and the same parameters. Each URL is in one such group."""
    PARAMETER = auto()
    """The URLs of one host that have a parameter. A URL is in one such group for each that it has."""


class Group(NamedTuple):
    kind: GroupKind
    pattern: str
    regex: str
    names: Sequence[str]
    """The parameters that all its URLs have by definition."""
    urls: Sequence[Url]

    @property
    def queued(self) -> list[Url]:
        return [url for url in self.urls if not url.visit]


class _Part(NamedTuple):
    """The host, or a part of the path."""

    shown: str
    regex: str


_NUMBER = _Part("N", "[0-9]+")
_REST = _Part("**", "[^?]*")


def by_parameter(urls: Iterable[Url]) -> Iterator[Group]:
    members: defaultdict[tuple[str, str], list[Url]] = defaultdict(list)
    for url in urls:
        for name in url.parameters:
            members[url.host, name].append(url)
    for (host, name), group in members.items():
        regex = rf"{_START}{_escaped(host)}/[^?]*\?{_has_parameter(name)}"
        yield Group(GroupKind.PARAMETER, f"{host}/**?{name}=", regex, [name], group)


def by_shape(urls: Sequence[Url], parts: Sequence[_Part] = ()) -> Iterator[Group]:
    """`parts` are those that the URLs are already known to begin with."""
    depth = len(parts)
    ended: defaultdict[tuple[str, ...], list[Url]] = defaultdict(list)
    longer: list[tuple[str, Url]] = []
    for url in urls:
        segments = url.path.split("/", depth + 1)
        if len(segments) <= depth or depth > MAX_DEPTH:
            ended[tuple(sorted(url.parameters))].append(url)
        else:
            longer.append((segments[depth], url))
    for names, group in ended.items():
        pattern = "/".join(part.shown for part in parts) + ("?" + "&".join(names) if names else "")
        regex = _START + "/".join(part.regex for part in parts) + _query_of(names)
        yield Group(GroupKind.SHAPE, pattern, regex, names, group)
    part_of = _parts_at(depth, Counter(segment for segment, _ in longer))
    members: defaultdict[_Part, list[Url]] = defaultdict(list)
    for segment, url in longer:
        members[part_of[segment]].append(url)
    for part, group in members.items():
        yield from by_shape(group, (*parts, part))


def _parts_at(depth: int, counts: Counter[str]) -> dict[str, _Part]:
    """Decides for each segment at one place of a path whether it is a number, itself, or one of many."""
    if depth == MAX_DEPTH:
        return dict.fromkeys(counts, _REST)
    least = max(MIN_URLS, MIN_SHARE * counts.total())
    parts = {}
    for segment, count in counts.items():
        if depth and segment.isascii() and segment.isdecimal():
            parts[segment] = _NUMBER
        elif count >= least or not depth or not segment:
            parts[segment] = _Part(segment, _escaped(segment))
    siblings = "|".join(sorted({part.regex for part in parts.values() if part.regex}))
    any_other = _Part("*", f"(?!({siblings})([/?]|$))[^/?]+" if siblings else "[^/?]+")
    return dict.fromkeys(counts, any_other) | parts


def _query_of(names: Sequence[str]) -> str:
    """Matches a query that has all these parameters, in any order, and no other."""
    if not names:
        return r"(\?&*)?$"
    has_all = "".join(f"(?={_has_parameter(name)})" for name in names) if len(names) > 1 else ""
    return rf"\?{has_all}&*(({'|'.join(map(_escaped, names))})(=[^&]*)?(&+|$))+$"


def _has_parameter(name: str) -> str:
    return f"(.*&)?{_escaped(name)}([=&]|$)"


def _escaped(text: str) -> str:
    text = _SPECIAL.sub(r"\\\g<0>", text)
    return _UNPRINTABLE.sub(lambda match: rf"\U{ord(match[0]):08x}", text)
