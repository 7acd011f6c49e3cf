"""`status --patterns`: groups a job's records and its queue by the pattern of their URLs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypedDict

from fastcrawl._catalog import Catalog
from fastcrawl._jobs.queue_files import queued_urls

MAX_SAMPLE = 50_000
MAX_PATTERNS = 20
MIN_SHARE = 0.02
MIN_URLS = 3
"""A part of a path stands for itself if it has that share of its siblings' URLs, and so many."""
MAX_DEPTH = 8
_ANY, _NUMBER, _REST = "*", "N", "**"
_REGEXES = {_ANY: "[^/?]*", _NUMBER: "[0-9]+", _REST: "[^?]*"}


class Pattern(TypedDict):
    pattern: str
    """Such as `shop.example/search/*?colour&size`. N stands for a number."""
    records: int
    queued: int
    example: str
    exclude: str
    """The regular expression that matches such URLs."""


class _Url(NamedTuple):
    text: str
    segments: tuple[str, ...]
    parameters: tuple[str, ...]
    is_queued: bool


def find_patterns(catalog: Catalog, queued: int) -> list[Pattern]:
    """Finds the URL patterns, the largest first. In a large or running job the counts are estimates."""
    records = _sample(catalog.takedown.page_urls())
    waiting = _sample(queued_urls(catalog)) if queued else {}
    for key in catalog.pages.recorded_or_skipped(list(waiting))[0]:
        if catalog.recrawls.is_hinted(key) is None:
            del waiting[key]
    per_record, per_queued = catalog.pages.count() / max(1, len(records)), queued / max(1, len(waiting))
    urls = [_parsed(url, is_queued=False) for url in records.values()]
    urls += (_parsed(url, is_queued=True) for url in waiting.values())
    patterns = []
    for url_pattern, group in _groups(urls, ()):
        in_queue = [url for url in group if url.is_queued]
        parameters = group[0].parameters
        patterns.append(
            Pattern(
                pattern="/".join(shown for shown, _ in url_pattern)
                + ("?" + "&".join(parameters) if parameters else ""),
                records=round(per_record * (len(group) - len(in_queue))),
                queued=round(per_queued * len(in_queue)),
                example=(in_queue or group)[0].text,
                exclude=_regex(url_pattern, parameters),
            )
        )
    return sorted(patterns, key=lambda each: -each["records"] - each["queued"])[:MAX_PATTERNS]


def _sample(urls: Iterable[tuple[bytes, str]]) -> dict[bytes, str]:
    """Takes a fair sample, in which no URL counts twice: the keys, which are hashes, below a bound."""
    sample: dict[bytes, str] = {}
    bound = 1 << 128
    for key, url in urls:
        if int.from_bytes(key) < bound:
            sample[key] = url
        if len(sample) > MAX_SAMPLE:
            bound //= 2
            sample = {key: url for key, url in sample.items() if int.from_bytes(key) < bound}
    return sample


def _parsed(url: str, *, is_queued: bool) -> _Url:
    path, _, query = url.partition("://")[2].partition("?")
    names = sorted({pair.partition("=")[0] for pair in query.split("&") if pair})
    return _Url(url, tuple(path.split("/")), tuple(names), is_queued)


_UrlPattern = tuple[tuple[str, str], ...]
"""For the host and each part of the path: how it is shown, and its regular expression."""


def _groups(urls: list[_Url], url_pattern: _UrlPattern) -> Iterator[tuple[_UrlPattern, list[_Url]]]:
    depth = len(url_pattern)
    ended: defaultdict[tuple[str, ...], list[_Url]] = defaultdict(list)
    longer: defaultdict[tuple[str, str], list[_Url]] = defaultdict(list)
    counts = Counter(url.segments[depth] for url in urls if len(url.segments) > depth)
    for url in urls:
        if len(url.segments) <= depth or depth > MAX_DEPTH:
            ended[url.parameters].append(url)
            continue
        segment = url.segments[depth]
        is_common = counts[segment] >= max(MIN_URLS, MIN_SHARE * len(urls))
        if depth == MAX_DEPTH:
            part = _REST, _REGEXES[_REST]
        elif segment.isdecimal() and depth:
            part = _NUMBER, _REGEXES[_NUMBER]
        elif is_common or not depth or not segment:
            part = segment, _escaped(segment)
        else:
            part = _ANY, _REGEXES[_ANY]
        longer[part].append(url)
    yield from ((url_pattern, group) for group in ended.values())
    for part, group in longer.items():
        yield from _groups(group, (*url_pattern, part))


def _regex(url_pattern: _UrlPattern, parameters: tuple[str, ...]) -> str:
    path = "/".join(regex for _, regex in url_pattern)
    names = "|".join(map(_escaped, parameters))
    return f"://{path}$" if not parameters else rf"://{path}\?(({names})(=[^&]*)?(&|$))+$"


def _escaped(text: str) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)
