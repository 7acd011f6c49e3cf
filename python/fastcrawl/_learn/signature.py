"""Recognizes a page of the example's kind by the labels and names of its fields.

Pages with long and varied content, such as a manual's, may share little else with the example.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fastcrawl._learn.candidates import Field, propose
from fastcrawl._learn.examples import values_of
from fastcrawl._learn.records import ExamplePage
from fastcrawl._learn.steps import Basis, Path
from fastcrawl._learn.trials import Trial, TrialPage, folded, selection_of
from fastcrawl._settings.selection import Selection

_CANDIDATES_TO_TRY = 12
_MARKS_OF_A_FIELD = 4
_MATCHES_TO_READ = 4


class _Mark(NamedTuple):
    selection: Selection
    may_repeat: bool
    is_label: bool

    def is_on(self, page: TrialPage, has_similar_url: bool) -> bool:
        count = _count(page, self.selection)
        return count == 1 or (count > 1 and (self.may_repeat or (self.is_label and has_similar_url)))


class Signature:
    def __init__(self, example: ExamplePage, fields: Sequence[Field]) -> None:
        marks = (list(itertools.islice(_marks_of(example, field), _MARKS_OF_A_FIELD)) for field in fields)
        self._fields = list(filter(None, marks))
        self._folder = _folder_of(example.page.body.url)

    def is_on(self, page: TrialPage) -> bool:
        """Whether most fields are there. One that the example has once must not repeat, as in a listing.

        In the example's own folder a label may, since the example may just be a page with one record.
        """
        has_similar_url = _folder_of(page.body.url) == self._folder
        found = sum(any(mark.is_on(page, has_similar_url) for mark in marks) for marks in self._fields)
        return 2 * found > len(self._fields)


def _marks_of(example: ExamplePage, field: Field) -> Iterator[_Mark]:
    item = next(iter(example.items), {})
    if not values_of(item, field.name):
        return
    # Pages of all kinds have a title, a heading and meta tags.
    selectors = {
        candidate.all_matches: candidate.path.basis
        for candidate in propose(field, example.sought(item, field, None))
        if "head" not in candidate.source.split("/") and _is_telling(candidate.path)
    }
    for selector, basis in itertools.islice(selectors.items(), _CANDIDATES_TO_TRY):
        selection = selection_of(selector, True)
        count = _count(example.page, selection) if selection else 0
        may_repeat = field.is_list or (count > 1 and basis is Basis.LABEL)
        if selection and (count == 1 or (count and may_repeat)):
            yield _Mark(selection, may_repeat, basis is Basis.LABEL)


def _folder_of(url: str) -> tuple[str, set[str]]:
    """Gives a URL up to its last slash, and the keys of its query."""
    address, _, query = url.partition("?")
    return address.rpartition("/")[0], {pair.partition("=")[0] for pair in query.split("&")}


def _is_telling(path: Path) -> bool:
    """Whether a path has a label, or ends in a step that is more than a tag."""
    return path.basis is Basis.LABEL or (path.basis is Basis.NAME and path.xpath.endswith("]"))


def _count(page: TrialPage, selection: Selection) -> int:
    return len(set(folded(Trial(page).read(selection, _MATCHES_TO_READ))))
