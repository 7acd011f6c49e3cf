"""Runs candidate selectors on sample pages, with the trees and the code that an export uses."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from fastcrawl._fetcher.extraction.selecting import Tree
from fastcrawl._fetcher.extraction.selecting_in_lxml import Trees
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._learn.values import fold, numbers_in
from fastcrawl._settings.selection import Query, Selection

Reading = tuple[str, ...]
"""What a selector gives: nothing, one value, or the values of a list."""

_MAX_LIST_VALUES = 200
_MAX_STRUCK = 200
_STRUCK = (
    'del, s, strike, [style*="line-through"], [class*="old"][class*="price" i], [class*="Old"], .was, .rrp, '
    '[class*="was-"], [class*="strike"], [class*="compare"][class*="price"], [class*="list-price"]'
)


class TrialPage:
    """A page whose trees are built once, for all the candidates."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self._trees = Trees(body)
        self._scopes: dict[tuple[Tree, Query], Sequence[Any]] = {}

    def count(self, each: Query) -> int:
        return max(len(self._scopes_in(tree, each)) for tree in self._trees_for([each], each))

    def read(self, selection: Selection, each: Query | None, index: int, limit: int | None = None) -> Reading:
        """Gives what a selection finds on the page, or in one of its records."""
        limit = limit or (_MAX_LIST_VALUES if selection.is_list else 1)
        for tree in self._trees_for([each, selection.query] if each else [selection.query], each):
            scopes = self._scopes_in(tree, each) if each else [None]
            if index < len(scopes) and (
                values := list(itertools.islice(tree.values(scopes[index], selection), limit))
            ):
                return tuple(str(value) for value in values if value != "")
        return ()

    def _trees_for(self, queries: list[Query], each: Query | None) -> Iterator[Tree]:
        """Yields the trees that an export tries. Records are all read from the first tree that has any."""
        for tree in self._trees.to_try(queries):
            yield tree
            if each and self._scopes_in(tree, each):
                return

    @property
    def has_sale(self) -> bool:
        return bool(self._struck_numbers)

    def is_struck(self, value: str) -> bool:
        """Whether a number is shown as a former price."""
        numbers = numbers_in(value)
        return bool(numbers) and fold(numbers[0]) in self._struck_numbers

    @cached_property
    def _struck_numbers(self) -> set[str]:
        assert self.body.document
        nodes = self.body.document.tree.css(_STRUCK)[:_MAX_STRUCK]
        return {fold(number) for node in nodes for number in numbers_in(node.text()[:100])[:1]}

    def _scopes_in(self, tree: Tree, each: Query) -> Sequence[Any]:
        if (tree, each) not in self._scopes:
            self._scopes[tree, each] = tree.scopes(each)
        return self._scopes[tree, each]


class Trial(NamedTuple):
    """A page, or one record of it, on which candidates are tried."""

    page: TrialPage
    each: Query | None = None
    number: int = 0
    """The record's index among the matches of `each`."""
    weight: float = 1.0

    def read(self, selection: Selection, limit: int | None = None) -> Reading:
        return self.page.read(selection, self.each, self.number, limit)


class Sample(NamedTuple):
    """The pages beside the examples."""

    alike: list[Trial]
    """Those of the examples' kind."""
    others: list[Trial]


@functools.lru_cache(maxsize=4096)
def selection_of(selector: str, is_list: bool) -> Selection | None:
    """Parses a selector as `--select` does. Gives None if it is refused or has control characters."""
    if not selector.replace("\xa0", " ").isprintable():
        return None
    try:
        return Selection.parse(f"field{'[]' if is_list else ''}={selector}")
    except ValueError:
        return None


def folded(reading: Reading) -> Reading:
    return tuple(map(fold, reading))
