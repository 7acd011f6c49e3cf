"""Searches for the smallest change of a job's selectors that brings its lost fields back."""

import threading
import time
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from typing import NamedTuple

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.lost_fields import Offer
from fastcrawl._fetcher.extraction.selecting import Selecting
from fastcrawl._files.folder import Folder
from fastcrawl._learn.examples import Example, KnownItem, NotLearnt
from fastcrawl._learn.learning import learn_selectors
from fastcrawl._learn.relearning.evidence import Evidence, KnownPage, StoredPages, count_values
from fastcrawl._learn.relearning.unions import joined_each, joined_selections
from fastcrawl._settings import Settings
from fastcrawl._settings.selection import Selection

SEARCH_SECONDS = 30.0
"""No further step of the search begins after this time."""
GIVE_UP_SECONDS = 60.0
_POLL_SECONDS = 0.1
EXAMPLES = 8
"""The most pages of each layout whose values are learnt from. The others only check the result."""
MAX_COUNTED_PAGES = 1000


class _Choice(NamedTuple):
    """Selectors for some of the job's fields."""

    select: Mapping[str, str]
    """NAME=SELECTOR, by the field's name."""
    each: str | None = None


def relearn(
    folder: Folder, settings: Settings, names: Sequence[str], should_stop: Callable[[], bool]
) -> Offer:
    """Gives the job's selectors, with new ones for those of the named fields that the pages still show.

    The search has a thread and a connection of its own, since one slow XPath cannot be interrupted.
    """
    result: Future[Offer] = Future()

    def search() -> None:
        try:
            with Catalog.reading(folder) as catalog:
                offer = _Search(StoredPages(catalog, settings), settings, should_stop).offer(names)
            result.set_result(offer)
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=search, name="relearning", daemon=True).start()
    deadline = time.monotonic() + GIVE_UP_SECONDS
    while not wait([result], _POLL_SECONDS).done:
        if should_stop():
            return Offer()
        if time.monotonic() > deadline:
            raise NotLearnt(f"the search took over {GIVE_UP_SECONDS:g} seconds")
    return result.result()


class _Search:
    def __init__(self, pages: StoredPages, settings: Settings, should_stop: Callable[[], bool]) -> None:
        self._pages = pages
        self._select = {Selection.parse(text).name: text for text in settings.select}
        self._each = settings.each
        self._should_stop = should_stop
        self._deadline = time.monotonic() + SEARCH_SECONDS

    def offer(self, names: Sequence[str]) -> Offer:
        evidence = (self._pages.evidence_of(name) for name in names if not self._is_over())
        fields = [field for field in evidence if field.has_enough_values()]
        if self._each and fields:
            restored, each = self._restore_records(fields, self._each)
        else:
            restored, each = self._restore(fields, None, lambda field: self._proposals([field.name], field))
        if not restored:
            return Offer()
        counts = {name: self._count(name, Selecting([text], each)) for name, text in restored.items()}
        return Offer([restored.get(name, text) for name, text in self._select.items()], each, counts)

    def _is_over(self) -> bool:
        return self._should_stop() or time.monotonic() > self._deadline

    def _restore_records(self, fields: list[Evidence], old_each: str) -> _Choice:
        """Chooses the --each under which the most fields come back. The job's own wins a tie."""
        # The fields that were not lost help to tell how far a record reaches.
        names, first = list(self._select), fields[0]
        if not (proposals := list(self._proposals(names, first))):
            shown = [name for name in names if self._learn([name], first.lost[:EXAMPLES], first)]
            proposals = list(self._proposals(shown, first)) if shown else []
        new = [proposal.each for proposal in proposals if proposal.each]
        joined = [union for each in new for union in joined_each(old_each, each)]
        best = self._restore(fields, old_each, lambda _: proposals)
        for each in filter(_is_safe_to_print, dict.fromkeys(new + joined)):
            if len(best.select) == len(fields):
                break
            choice = self._restore(fields, each, lambda _: proposals)
            if len(choice.select) > len(best.select) and self._keeps_other_fields(choice):
                best = choice
        return best

    def _keeps_other_fields(self, choice: _Choice) -> bool:
        return all(
            self._pages.evidence_of(name).is_kept_by(Selecting([text], choice.each))
            for name, text in self._select.items()
            if name not in choice.select
        )

    def _restore(
        self, fields: list[Evidence], each: str | None, proposals: Callable[[Evidence], Iterable[_Choice]]
    ) -> _Choice:
        """Chooses for each field the first selection that passes the checks, if any does."""
        restored = {}
        for field in fields:
            for text in filter(_is_safe_to_print, self._selections_to_try(field, each, proposals(field))):
                if not self._is_over() and field.is_restored_by(Selecting([text], each)):
                    restored[field.name] = text
                    break
        return _Choice(restored, each)

    def _selections_to_try(
        self, field: Evidence, each: str | None, proposals: Iterable[_Choice]
    ) -> Iterator[str]:
        """The job's own, which may work under a new --each, and then each new one, alone and joined to it."""
        yield (old := self._select[field.name])
        for proposal in proposals:
            new = proposal.select.get(field.name)
            if new and not field.is_another_field(Selecting([new], each)):
                yield new
                yield from joined_selections(old, new)

    def _proposals(self, names: Sequence[str], field: Evidence) -> Iterator[_Choice]:
        """Learns from the pages of both layouts, and then from those of the new one alone."""
        new_layout = field.lost[:EXAMPLES] + ([] if self._each else field.without)
        samples = [new_layout + field.kept[:EXAMPLES], new_layout] if field.kept else [new_layout]
        return filter(None, (self._learn(names, pages, field) for pages in samples))

    def _learn(self, names: Sequence[str], pages: list[KnownPage], field: Evidence) -> _Choice | None:
        if self._is_over():
            return None
        examples = [
            Example(page.body, [_as_known(item, names) for item in page.items or [{}]]) for page in pages
        ]
        try:
            learnt = learn_selectors(examples, [page.body for page in field.lost], each=bool(self._each))
        except NotLearnt:
            return None
        return _Choice({Selection.parse(text).name: text for text in learnt.selections}, learnt.each)

    def _count(self, name: str, selecting: Selecting) -> tuple[int, int]:
        """On how many of the pages that have lost a field a selector matches, and how many were checked."""
        matched = checked = 0
        for body in self._pages.bodies_that_lost(name, MAX_COUNTED_PAGES):
            matched += bool(count_values(name, selecting.items(body)))
            checked += 1
            if checked >= EXAMPLES and self._is_over():
                break
        return matched, checked


def _as_known(item: Mapping[str, object], names: Sequence[str]) -> KnownItem:
    """Gives an item's values as text. XPath and the user's code may have given numbers."""
    known: dict[str, str | list[str] | None] = dict.fromkeys(names)
    for name in names:
        if isinstance(value := item.get(name), list):
            known[name] = list(map(str, value))
        elif value is not None:
            known[name] = str(value)
    return known


def _is_safe_to_print(selector: str) -> bool:
    """A selector may quote a page, whose control characters must not reach a terminal."""
    return all(unicodedata.category(character) != "Cc" for character in selector)
