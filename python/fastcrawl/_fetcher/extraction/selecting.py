"""Gets a page's items by --select, --each and --auto.

Plain CSS on HTML needs only selectolax. XPath, Scrapy's CSS and XML are in `selecting_in_lxml`.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

from fastcrawl._fetcher.extraction.selecting_in_dom import Dom
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._items.auto import auto_items
from fastcrawl._model.items import Auto
from fastcrawl._settings import Settings
from fastcrawl._settings.selection import Query, Selection, Syntax

Item = dict[str, object]


class Tree(Protocol):
    """One way to parse a page. A scope is one of its elements, or None for the whole page."""

    def scopes(self, each: Query) -> Sequence[Any]: ...

    def values(self, scope: Any, selection: Selection) -> Iterator[object]: ...


class Selecting:
    """The selections of a job, which any number of threads can apply."""

    def __init__(self, select: Sequence[str], each: str | None) -> None:
        self._selections = [Selection.parse(text) for text in select]
        self._each = Query.parse(each) if each else None
        self.gives_lists = bool(each)
        self._is_plain_css = all(query.syntax is Syntax.CSS for query in self._queries(self._selections))

    def items(self, body: Body) -> list[Item]:
        """Gives the items in which anything matched. Raises ContentError for XML that cannot be parsed."""
        if body.document and self._is_plain_css:
            return self._items_in(Dom(body), self._selections)
        if not body.document and ((body.media_type or "").startswith("image/") or not body.is_xml):
            return []

        from fastcrawl._fetcher.extraction.selecting_in_lxml import Trees

        trees = Trees(body)
        if self._each:
            return self._best_items(trees.to_try(self._queries(self._selections)), self._selections)
        item: Item = {}
        for selection in self._selections:
            found = self._best_items(trees.to_try([selection.query]), [selection])
            item |= found[0] if found else {selection.name: [] if selection.is_list else None}
        return [item] if _has_match(item) else []

    def _queries(self, selections: list[Selection]) -> list[Query]:
        return [*([self._each] if self._each else []), *(selection.query for selection in selections)]

    def _best_items(self, trees: Iterator[Tree], selections: list[Selection]) -> list[Item]:
        """Gives the items from the first tree in which the most fields match.

        A count of 0 is kept only if no tree gives more, since it may come from a missing `<tbody>`.
        """
        best: list[Item] = []
        most_matched = -1
        for tree in trees:
            items = self._items_in(tree, selections)
            matched = {name for item in items for name, value in item.items() if value or value == ""}
            if items and len(matched) > most_matched:
                best, most_matched = items, len(matched)
            if len(matched) == len(selections):
                break
        return best

    def _items_in(self, tree: Tree, selections: list[Selection]) -> list[Item]:
        items = []
        for scope in tree.scopes(self._each) if self._each else [None]:
            item: Item = {}
            for selection in selections:
                values = tree.values(scope, selection)
                item[selection.name] = list(values) if selection.is_list else next(values, None)
            if _has_match(item):
                items.append(item)
        return items


class AutoSelecting:
    """The items of --auto. Each selection adds a column to all the items of its page."""

    def __init__(self, auto: Auto, select: Sequence[str]) -> None:
        self._auto = auto
        self._selecting = Selecting(select, each=None) if select else None
        self._blank: Item = {each.name: [] if each.is_list else None for each in map(Selection.parse, select)}
        self.gives_lists = auto is not Auto.PRODUCT

    def items(self, body: Body) -> list[Item]:
        """Where a selection has the name of a field, its match replaces the value. Raises FinderError."""
        items = auto_items(self._auto, body)
        if not items or not self._selecting:
            return items
        selected = next(iter(self._selecting.items(body)), self._blank)
        return [
            item | {name: value for name, value in selected.items() if _is_match(value) or name not in item}
            for item in items
        ]


def item_reader(settings: Settings) -> Selecting | AutoSelecting | None:
    """Gives what reads the items that need no code of the user's, if any are asked for."""
    if settings.auto:
        return AutoSelecting(Auto(settings.auto), settings.select)
    return Selecting(settings.select, settings.each) if settings.select else None


def _is_match(value: object) -> bool:
    return value not in (None, [])


def _has_match(item: Item) -> bool:
    return any(map(_is_match, item.values()))
