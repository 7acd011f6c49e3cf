"""Finds the repeated element of which an example's values are one record, and the `--each` for it."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from fastcrawl._content.lxml_trees import Element
from fastcrawl._learn.candidates import Field, Sought, propose
from fastcrawl._learn.examples import KnownItem, values_of
from fastcrawl._learn.judging import Judge, Known
from fastcrawl._learn.paths import paths_to, route
from fastcrawl._learn.places import PageText, Place, lineage
from fastcrawl._learn.steps import Basis, Path
from fastcrawl._learn.trials import Sample, Trial, TrialPage, selection_of
from fastcrawl._learn.values import fold, likeness
from fastcrawl._settings import xpath
from fastcrawl._settings.selection import Query, Selection

_MAX_SMALLEST = 3
_LEVELS_UP = 4
_MAX_TEXTS_OF_A_RECORD = 2_000
_PATHS_OF_AN_ELEMENT = 16
_RECORDS_TO_TELL_APART = 3
_PATHS_TO_NARROW = 8
_PROBES = 4
_PROBED_PAGES = 6
_PROBED_RECORDS = 40
_MIN_PAGES_OF_A_FRAME = 3
_MIN_LIKENESS = 0.6
_NEVER_RECORDS = ("html", "head", "body")
_PENALTY_FOR_PARTIAL = 0.5
_SHARE_IF_NESTED = 0.5
"""For a selector that also matches an element around the record, which would give a mixture of records."""
_COST_OF_A_CUT = 20.0
"""For an element that has a value only as part of a longer text."""
_COST_OF_A_RUN = 35.0
_SCORE_OF_COST = 0.01
_SCORE_OF_STRAYS = 0.03


class Each(NamedTuple):
    path: Path

    @property
    def selector(self) -> str:
        return self.path.css or f"xpath:{self.path.xpath}"

    @property
    def query(self) -> Query:
        return Query.parse(self.selector)

    def elements(self, page: PageText) -> list[Element]:
        return list(xpath.compiled(self.path.xpath, False)(page.root))


class ExamplePage(NamedTuple):
    """An example, with its values as the page spells them."""

    text: PageText
    page: TrialPage
    items: Sequence[KnownItem]

    def sought(self, item: KnownItem, field: Field, scope: Element | None) -> Sought:
        taken = frozenset(fold(value) for name in item for value in values_of(item, name))
        return Sought(self.text, scope, values_of(item, field.name), taken)

    def places(self, item: KnownItem) -> list[list[Place]]:
        """Gives the places of each of an item's values that is on the page."""
        values = (value for name in item for value in values_of(item, name)[:3])
        return list(filter(None, map(self.text.places_of, values)))


def record_of(example: ExamplePage, item: KnownItem, elements: list[Element]) -> int | None:
    """Gives the index of the record that has the most of an item's values."""
    numbers = {element: number for number, element in enumerate(elements)}
    counts: dict[int, float] = {}
    for places in example.places(item):
        found: dict[int, float] = {}
        for place in places:
            number = next((numbers[each] for each in lineage(place.element) if each in numbers), None)
            if number is not None:
                found[number] = max(found.get(number, 0.0), 1.0 if place.is_whole else 0.9)
        for number, share in found.items():
            counts[number] = counts.get(number, 0.0) + share
    return max(sorted(counts), key=counts.__getitem__, default=None)


def find_each(example: ExamplePage, fields: Sequence[Field], sample: Sample, *, is_sure: bool) -> Each | None:
    """Gives the selector that finds the most whole records. Unless `is_sure`, a page must have several."""
    item = max(example.items, key=lambda each: len(example.places(each)))
    fields = [field for field in fields if values_of(item, field.name)]
    pages = [example.page, *(trial.page for trial in sample.alike[:_PROBED_PAGES])]
    rated: list[tuple[float, Each]] = []
    for element, cost in _record_elements(example, item).items():
        texts = len(example.text.nodes_in(element))
        if texts > _MAX_TEXTS_OF_A_RECORD or (not is_sure and len(fields) == 1 and texts < 2):
            continue
        rater = _Rater(example, item, fields, element)
        for each, number in _selectors_of(element, cost, example, item):
            tallies = _tallies([rater.read(each, number, page) for page in pages])
            if is_sure or _repeats(tallies):
                records = sum(whole - _PENALTY_FOR_PARTIAL * part for whole, part in tallies)
                is_nested = not set(each.elements(example.text)).isdisjoint(element.iterancestors())
                rated.append((records * _SHARE_IF_NESTED if is_nested else records, each))
    most = max((records for records, _ in rated), default=0.0)
    if most <= 0:
        return None

    def score(records: float, each: Each) -> float:
        query = each.query
        strays = any(trial.page.count(query) for trial in sample.others)
        cost = each.path.cost + (0.0 if each.path.css else 1.0)
        return records / most - _SCORE_OF_COST * cost - _SCORE_OF_STRAYS * strays

    return max((pair for pair in rated if pair[0] > most / 2), key=lambda pair: score(*pair))[1]


class _Record(NamedTuple):
    values: tuple[str, ...]
    share: float
    """The share of its values that have the form of the example's."""
    weight: float
    """The number of records that it stands for."""


def _tallies(pages: list[list[_Record]]) -> list[tuple[float, float]]:
    """Gives each page's number of whole records, and of others. A few that all pages have are its frame."""
    counts = Counter(values for page in pages for values in {record.values for record in page})
    everywhere = {
        values for values, count in counts.items() if count >= max(len(pages), _MIN_PAGES_OF_A_FRAME)
    }
    frame = everywhere if 4 * len(everywhere) < len(counts) else set()
    tallies = []
    for page in pages:
        # An element around a record gives the same values again.
        distinct = {record.values: record for record in page}.values()
        whole = [record for record in distinct if record.share > 0.5 and record.values not in frame]
        partial = sum(record.weight for record in page) - sum(record.weight for record in whole)
        tallies.append((sum(record.weight * (1 + record.share) / 2 for record in whole), partial))
    return tallies


def _repeats(tallies: list[tuple[float, float]]) -> bool:
    """Whether the example, or half of the pages like it, has several whole records and few others."""
    several = [whole > 1.5 and whole > part for whole, part in tallies]
    return several[0] or (sum(several) >= 2 and 3 * sum(several) >= len(several))


def _record_elements(example: ExamplePage, item: KnownItem) -> dict[Element, float]:
    """Gives the smallest elements with all values, their ancestors, and their first children with a value.

    Each has a cost. Such a child would begin a run of siblings, which is less sure than one element.
    """
    all_places = example.places(item)
    holders = [{each for place in places for each in lineage(place.element)} for places in all_places]
    common = set.intersection(*holders) if holders else set()
    parents = {element.getparent() for element in common}
    in_order = [
        element for element in example.text.root.iter() if element in common and element not in parents
    ]
    costs: dict[Element, float] = {}
    for smallest in sorted(in_order, key=lambda each: len(example.text.nodes_in(each)))[:_MAX_SMALLEST]:
        costs |= dict.fromkeys(itertools.islice(lineage(smallest), _LEVELS_UP), 0.0)
        children = (each for each in smallest if any(each in own for own in holders))
        costs |= dict.fromkeys(itertools.islice(children, 1), _COST_OF_A_RUN)
    for places in all_places:
        around_whole = {each for place in places if place.is_whole for each in lineage(place.element)}
        for element in costs.keys() - around_whole:
            costs[element] += _COST_OF_A_CUT
    return {element: cost for element, cost in costs.items() if element.tag not in _NEVER_RECORDS}


def _selectors_of(
    element: Element, cost: float, example: ExamplePage, item: KnownItem
) -> Iterator[tuple[Each, int]]:
    """Yields selectors that match an element, each with the element's index among the matches."""
    paths = {path for path in paths_to(element, example.text, None) if path.basis is not Basis.POSITION}
    cheapest = sorted(paths, key=lambda path: (path.cost, path.xpath, path.css))[:_PATHS_OF_AN_ELEMENT]
    routes = (
        next(filter(None, (route(element, place.element) for place in places)), None)
        for places in example.places(item)
    )
    # A row of headings, or one of the layout, lacks the tags that lead to the values.
    conditions = [f"[{each}]" for each in dict.fromkeys(filter(None, routes))][:3]
    tests = dict.fromkeys([conditions[0], "".join(conditions)]) if conditions else {}
    narrowed = [
        Path(None, path.xpath + test, path.cost + 1, path.basis)
        for path in cheapest[:_PATHS_TO_NARROW]
        for test in tests
    ]
    for path in [*cheapest, *narrowed]:
        each = Each(path._replace(xpath=example.text.anchored(path.xpath), cost=path.cost + cost))
        if selection_of(each.selector, True) is None:
            continue
        elements = each.elements(example.text)
        if element not in elements or example.page.count(each.query) != len(elements):
            continue
        numbers = {record_of(example, one, elements) for one in example.items[:_RECORDS_TO_TELL_APART]}
        if len(example.items) == 1 or len(numbers - {None}) > 1:
            yield each, elements.index(element)


class _Rater:
    """Counts the records of a selector in which a few likely selectors find values of the right form."""

    def __init__(
        self, example: ExamplePage, item: KnownItem, fields: Sequence[Field], element: Element
    ) -> None:
        self._example = example
        self._item = item
        self._fields = fields
        self._element = element
        self._probes: dict[bool, list[tuple[str, list[Selection]]]] = {}

    def read(self, each: Each, number: int, page: TrialPage) -> list[_Record]:
        """Reads some of a page's records. `number` is the index of the example's own."""
        query = each.query
        probes = self._probes_for(each, Trial(self._example.page, query, number))
        count = page.count(query)
        if not count or not all(selections for _, selections in probes):
            return []
        numbers = Random(count).sample(range(count), min(count, _PROBED_RECORDS))
        records = []
        for trial in (Trial(page, query, each) for each in numbers):
            values = tuple(_probe(trial, selections) for _, selections in probes)
            pairs = zip(probes, values, strict=True)
            fitting = sum(bool(value) and likeness(own, value) >= _MIN_LIKENESS for (own, _), value in pairs)
            if any(values):
                records.append(_Record(values, fitting / len(values), count / len(numbers)))
        return records

    def _probes_for(self, each: Each, trial: Trial) -> list[tuple[str, list[Selection]]]:
        is_css = each.path.css is not None
        if is_css not in self._probes:
            self._probes[is_css] = [self._probe_for(field, trial, is_css) for field in self._fields]
        return self._probes[is_css]

    def _probe_for(self, field: Field, trial: Trial, is_css: bool) -> tuple[str, list[Selection]]:
        """Gives a field's value, and selectors for it that do not also reach into a larger element."""
        sought = self._example.sought(self._item, field, self._element)
        candidates = [each if is_css else each.in_xpath() for each in propose(field, sought)]
        judge = Judge(field, [Known(trial, tuple(sought.values))], Sample([], []))
        fitting = sorted(judge.fitting(candidates), key=lambda each: (-each.path.basis, each.cost))
        named = [each for each in fitting if each.path.basis >= Basis.NAME][:_PROBES]
        by_children = [each for each in fitting if not each.path.xpath.startswith((".//", "("))]
        has_label = any(each.path.basis is Basis.LABEL and not each.cut.cost for each in named)
        best = named if has_label else named + by_children[:1] or fitting[:1]
        return sought.values[0], list(
            filter(None, (selection_of(each.selector, field.is_list) for each in best))
        )


def _probe(trial: Trial, selections: list[Selection]) -> str:
    readings = filter(None, (trial.read(selection, 1) for selection in selections))
    return next(readings, ("",))[0]
