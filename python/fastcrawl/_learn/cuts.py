"""Proposes ways to take a value out of a longer text, as XPath around the path to that text."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fastcrawl._learn.labels import COLONS, MAX_LABEL_CHARS
from fastcrawl._learn.places import Place
from fastcrawl._learn.steps import literal
from fastcrawl._learn.values import NUMBER, SPACED_NUMBER

_MAX_CUTS = 7
_MAX_MARK_CHARS = 60
_TOKEN = re.compile(r"\s*(?:[^\W\d]+|\d+|[^\w\s])\s*")
_SEPARATORS = ",;|/·•>›»、"


class Cut(NamedTuple):
    """The XPath before and after a path. The default leaves the path as it is."""

    opening: str = ""
    closing: str = ""
    cost: float = 0.0

    def around(self, xpath: str) -> str:
        return self.opening + xpath + self.closing

    def then(self, function: str, *arguments: str, cost: float = 0.0) -> "Cut":
        """Passes the result to a function, as its first argument."""
        rest = "".join(f", {literal(argument)}" for argument in arguments)
        return Cut(f"{function}({self.opening}", f"{self.closing}{rest})", self.cost + cost)


WHOLE = Cut()
_TEXT = WHOLE.then("normalize-space")


def cuts_for(place: Place) -> list[Cut]:
    """Gives the best ways to take one value from its place."""
    if place.is_whole:
        return [_TEXT if place.node else WHOLE]
    cuts = [*_numbers(place), *(cut for start in _starts(place) for cut in _ends(start, place))]
    return sorted(set(cuts), key=lambda cut: (cut.cost, cut))[:_MAX_CUTS]


def splits_for(place: Place, values: Sequence[str]) -> list[Cut]:
    """Gives the ways to split a text such as "Tags: red, green" into a list."""
    beside = (place.after.strip()[:1], place.before.strip()[-1:])
    separator = next((each for each in beside if each and each in _SEPARATORS), ",")
    if place.is_whole and len(values) > 1:
        return []
    starts = [_TEXT] if place.before.strip()[-1:] in ("", separator) else list(_starts(place))
    item = rf"[^{separator}\s][^{separator}]*"
    return [start.then("re:match", item, "g", cost=1.5) for start in starts]


def _numbers(place: Place) -> Iterator[Cut]:
    """Yields the ways to take a number, whatever words or signs stand around it."""
    for pattern, cost in ((NUMBER, 1.0), (SPACED_NUMBER, 1.3)):
        if not re.fullmatch(pattern, place.value):
            continue
        starts = _starts(place) if re.search(r"\d", place.before) else [WHOLE]
        yield from (start.then("re:match", pattern, cost=cost) for start in starts)
    if re.search(r"\d", place.before) and re.fullmatch(NUMBER, place.value):
        yield WHOLE.then("re:match", rf"{NUMBER}(?=\D*$)", cost=1.8)


def _starts(place: Place) -> Iterator[Cut]:
    """Yields the ways to drop the text before a value."""
    before = place.before
    if not before.strip():
        yield _TEXT
        return
    tokens = _TOKEN.findall(before[-_MAX_MARK_CHARS:])
    label = re.search(r"[^\W\d][^\d|,;:·•/]*[:：]\W*$", before[-MAX_LABEL_CHARS:])
    marks = {_end_of(before, tokens[-count:]): cost for count, cost in ((3, 1.4), (2, 1.3), (1, 1.5))}
    if len(before) <= _MAX_MARK_CHARS and not re.search(r"\d", before):
        marks[before] = 1.2
    if label:
        marks[label[0]] = 1.1
    for mark, cost in marks.items():
        mark = mark.strip() if mark.strip().endswith(COLONS) else mark
        if mark.strip() and not before.partition(mark)[2].strip():
            yield _TEXT.then("substring-after", mark, cost=cost + _cost_of_digits(mark))


def _end_of(text: str, tokens: list[str]) -> str:
    """Gives the end of a text that some tokens make up, with the space before them, which delimits a word."""
    end = "".join(tokens)
    return f" {end}" if text.endswith(f" {end}") else end


def _ends(start: Cut, place: Place) -> Iterator[Cut]:
    """Yields the ways to drop the text after a value as well."""
    after = place.after
    tokens = _TOKEN.findall(after[:_MAX_MARK_CHARS])
    if not tokens:
        yield start
        return
    marks = {"".join(tokens[:count]): cost for count, cost in ((2, 1.3), (1, 1.2))}
    if len(after) <= _MAX_MARK_CHARS:
        # A title ends in the site's name, and its first part may have the same separator.
        marks.setdefault(after, 1.1 if place.element.tag == "title" else 1.4)
    for mark, cost in marks.items():
        if mark.strip() and (place.value + after).find(mark) == len(place.value):
            cost += _cost_of_digits(mark)
            yield start.then("substring-before", mark, cost=cost)
            if mark == tokens[0]:
                # With the mark added to the text, a page that has nothing after the value gives it too.
                yield start.then("concat", mark).then("substring-before", mark, cost=cost + 0.25)
    if after.strip() == ".":
        yield start.then("re:replace", r"\.$", "", "", cost=1.15)


def _cost_of_digits(mark: str) -> float:
    """A number beside a value is likely to differ on other pages."""
    return 2.0 if re.search(r"\d", mark) else 0.0
