"""Tells which pages are of the same kind as the examples, by their markup and the pattern of their URLs.

A page's traits are read with regular expressions, since a DOM for every page of a job would cost far more.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from fastcrawl._fetcher.parse.body import Body


class Sort(Enum):
    """What a trait is."""

    URL = auto()
    BODY_CLASS = auto()
    CLASS = auto()
    ID = auto()
    ATTRIBUTE = auto()
    LABEL = auto()
    TAGS = auto()


Trait = tuple[int, str]
"""The value of a Sort, and a text."""
Traits = frozenset[Trait]

SAME_KIND = 0.55
"""A page is of the kind if it is this similar to one that is."""
OTHER_KIND = 0.45
"""A page that is less similar to all of the kind is surely of another."""
_SAME_LAYOUT = 0.9
_MAX_LAYOUTS = 60
_MAX_BYTES = 300_000
_WEIGHT_OF_COMMON = 0.06
_SHARE_OF_USUAL = 0.1
_WEIGHT_OF_RARE = 0.15
"""For a trait of one page. It is less in a large sample, where a layout would have more pages."""
_WEIGHT_OF_RARE_ID = 0.01
_WEIGHTS = {
    Sort.URL.value: 4.0,
    Sort.BODY_CLASS.value: 4.0,
    Sort.CLASS.value: 1.0,
    Sort.ID.value: 1.0,
    Sort.ATTRIBUTE.value: 1.0,
    Sort.LABEL.value: 0.7,
    Sort.TAGS.value: 0.4,
}
_VALUE = r"""=("[^"<>]{0,600}"|'[^'<>]{0,600}'|[^\s"'<>]{1,60})"""
_ATTRIBUTE = re.compile(rf" (class|id|itemprop|property|name|bgcolor|color|size|colspan|v?align){_VALUE}")
_BODY_CLASS = re.compile(rf"<body[^<>]{{0,300}}? class{_VALUE}")
_LABEL = re.compile(r">\s{0,80}+([^<>:\d\n]{2,30}+:)")
_HEADING = re.compile(r"<(?:th|dt|h[2-4]|button|legend)\b[^<>]{0,200}+>([^<>\d]{2,40}+)<")
_TAG = re.compile(r"<(table|t[rdh]|form|input|select|h[1-4r]|font|img|[uod]l|article|section|div)\b")
_DIGITS = re.compile(r"\d+")


def traits_of(body: Body) -> Traits:
    markup = body.utf8[:_MAX_BYTES].decode(errors="replace")
    if "<TD" in markup or "<BODY" in markup:
        markup = re.sub(r"<[A-Z]\w*| [A-Z]+=", lambda match: match[0].lower(), markup)
    return frozenset((*url_traits(body.url), *_of_attributes(markup), *_of_text(markup)))


def url_traits(url: str) -> list[Trait]:
    parts = urlsplit(url)
    *folders, name = parts.path.rstrip("/").split("/")
    keys = sorted({key for key, _ in parse_qsl(parts.query, keep_blank_values=True)})
    place = f"{parts.netloc} {len(folders)} {_without_numbers('/'.join(folders[:2]))}"
    ending = f"{name}?{'&'.join(keys)}" if keys else "numbered" if _DIGITS.search(name) else "named"
    return [(Sort.URL.value, place), (Sort.URL.value, ending)]


def _of_attributes(markup: str) -> Iterator[Trait]:
    for name, quoted in set(_ATTRIBUTE.findall(markup)):
        value = quoted.strip("\"'")
        if name == "class":
            yield from ((Sort.CLASS.value, each) for each in _without_numbers(value).split())
        elif name == "id":
            yield Sort.ID.value, _without_numbers(value)
        else:
            yield Sort.ATTRIBUTE.value, f"{name}={_without_numbers(value)}"
    if body := _BODY_CLASS.search(markup):
        names = body[1].strip("\"'").split()
        yield from ((Sort.BODY_CLASS.value, name) for name in names)


def _without_numbers(name: str) -> str:
    return _DIGITS.sub("0", name)


def _of_text(markup: str) -> Iterator[Trait]:
    for label in {*_LABEL.findall(markup), *_HEADING.findall(markup)}:
        yield Sort.LABEL.value, html.unescape(label).strip()
    tags = _TAG.findall(markup)
    yield from ((Sort.TAGS.value, " ".join(run)) for run in set(zip(tags, tags[1:], tags[2:], strict=False)))


class _Layout(NamedTuple):
    traits: Traits
    weight: float


class Kind:
    """The pages that are like the examples, or like another page that is.

    Traits count for more the fewer of a site's layouts have them. So neither the header and footer that all
    pages share, nor the number of pages of each kind, decides what is alike.
    """

    def __init__(self, examples: Sequence[Traits], sample: Sequence[Traits]) -> None:
        pages = [*examples, *sample]
        self._page_counts = Counter(trait for page in pages for trait in page)
        self._weights = {trait: self._own_weight(trait, len(pages)) for trait in self._page_counts}
        layouts = self._distinct(pages)
        layout_counts = Counter(trait for layout in layouts for trait in layout.traits)
        for trait in self._weights:
            rarity = 1 - layout_counts[trait] / len(layouts)
            self._weights[trait] *= rarity * rarity + _WEIGHT_OF_COMMON
        self._examples = [self._layout(page) for page in examples]
        self._members = self._grow([self._layout(each.traits) for each in layouts])
        self._inside = [page for page in pages if self.includes(page)]
        self._outside = [page for page in sample if self.closeness(page) < OTHER_KIND]

    def includes(self, page: Traits) -> bool:
        layout = self._layout(page)
        return any(self._similarity(layout, member) >= SAME_KIND for member in self._members)

    def closeness(self, page: Traits) -> float:
        """Gives a page's similarity to the nearest of the kind, from 0 to 1."""
        layout = self._layout(page)
        return max(self._similarity(layout, member) for member in self._members)

    def closeness_to_examples(self, page: Traits) -> float:
        layout = self._layout(page)
        return max(self._similarity(layout, example) for example in self._examples)

    def marks(self) -> list[tuple[Sort, str]]:
        """Gives the traits that all pages of the kind have, first those that the fewest others have."""
        shared = frozenset.intersection(*self._inside)
        elsewhere = Counter(trait for page in self._outside for trait in page & shared)
        marks = sorted(shared, key=lambda trait: (elsewhere[trait], trait[0], len(trait[1]), trait))
        return [(Sort(sort), text) for sort, text in marks if elsewhere[sort, text] < len(self._outside)]

    def _own_weight(self, trait: Trait, pages: int) -> float:
        """A trait of few pages is more often part of their content than of a layout."""
        if self._page_counts[trait] == 1:
            weight = _WEIGHT_OF_RARE_ID if trait[0] == Sort.ID.value else _WEIGHT_OF_RARE
            return weight * min(1 / (_SHARE_OF_USUAL * pages), 1.0)
        return _WEIGHTS[trait[0]] * min(self._page_counts[trait] / (_SHARE_OF_USUAL * pages), 1.0)

    def _distinct(self, pages: Sequence[Traits]) -> list[_Layout]:
        layouts: list[_Layout] = []
        for layout in map(self._layout, pages):
            if all(self._similarity(layout, each) < _SAME_LAYOUT for each in layouts):
                layouts.append(layout)
                if len(layouts) == _MAX_LAYOUTS:
                    break
        return layouts

    def _grow(self, outside: list[_Layout]) -> list[_Layout]:
        members = list(self._examples)
        for member in members:
            near = [each for each in outside if self._similarity(member, each) >= SAME_KIND]
            outside = [each for each in outside if each not in near]
            members += near
        return members

    def _layout(self, page: Traits) -> _Layout:
        known = frozenset(self._weights.keys() & page)
        return _Layout(known, sum(map(self._weights.__getitem__, known)))

    def _similarity(self, first: _Layout, second: _Layout) -> float:
        shared = sum(map(self._weights.__getitem__, first.traits & second.traits))
        return shared / (first.weight + second.weight - shared) if shared else 0.0
