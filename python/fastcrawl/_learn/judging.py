"""Chooses a field's selector among its candidates.

Few pages have known values. On each other page the candidates vote, each as far as it can be trusted, and a
trusted one that finds nothing is a vote that the page lacks the field. The best candidate agrees most with
the outcome, matches least on pages of other kinds, and is simplest.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fastcrawl._learn.candidates import Candidate, Field, union_of, with_guard
from fastcrawl._learn.steps import Basis, Path
from fastcrawl._learn.trials import Reading, Sample, Trial, folded, selection_of
from fastcrawl._learn.values import fold, is_price, likeness
from fastcrawl._settings.selection import Selection

_MAX_TRIED = 1500
_MAX_KEPT = 110
_KEPT_OF_A_GROUP = 14
_FINALISTS = 4
_MAX_UNIONS = 8
_TRIALS_FOR_AMBIGUITY = 16
_SHARE_FOR_AMBIGUITY = 0.5
_SHARE_FOR_AN_AMBIGUOUS_LABEL = 0.12
_MATCHES_FOR_AMBIGUITY = 4
_MIN_TRIALS_TO_VARY = 3
_TRIALS_FOR_NARROWING = 4

_TRUST = {Basis.POSITION: 0.3, Basis.STRUCTURE: 0.52, Basis.FORM: 0.72, Basis.NAME: 0.95, Basis.LABEL: 1.0}
_TRUST_IF_AMBIGUOUS = {
    Basis.POSITION: 0.8,
    Basis.STRUCTURE: 0.66,
    Basis.FORM: 0.65,
    Basis.NAME: 0.45,
    Basis.LABEL: 0.5,
}
"""The factor for a selector that matches several values, and so relies on the first being the right one."""
_TRUST_IF_CUT = 0.94
_TRUST_IF_CUT_FROM_ATTRIBUTE = 0.55
_TRUST_IF_NAMED_ALIKE = 1.12
_TRUST_IF_NAMED_SO = 1.2
_TRUST_IF_ONLY_BEGINNING = 0.4
_TRUST_IF_CONSTANT = 0.3
_TRUST_IF_STRUCK = 0.1
_TRUST_IN_ABSENCE = 0.6
_TRUST_IN_ABSENCE_AT_A_SALE = 0.75
"""A sale price often has another label or class than the regular one."""
_TRUST_IN_FURTHER_SOURCES = 0.5
_TRUST_LOST_BY_REPEATS = 0.08
_TRUST_LOST_BY_GAPS = 0.04
_TRUST_LOST_BY_COST = 0.02
_MIN_COVERAGE = 0.15
"""A selector that matches on a smaller share of the pages may depend on something of the example alone."""

# The parts of a score, in the units of a path's cost.
_SCORE_OF_ACCURACY = 250.0
_SCORE_OF_TRUST = 4.0
_SCORE_OF_ANY_STRAY = 3.0
_SCORE_OF_ALL_STRAYS = 3.0
_WEIGHT_OF_KNOWN = 3.0
_PENALTY_FOR_WRONG = 0.5


class Known(NamedTuple):
    """A field's values in a trial. There are none if the page lacks it."""

    trial: Trial
    values: Reading


@dataclass
class Entry:
    """A candidate with what it has given, first on the examples and then on the other pages of their kind."""

    candidate: Candidate
    readings: list[Reading]
    is_ambiguous: bool
    trust: float = 0.0
    strays: float | None = None
    """The share of the pages of other kinds on which it matches, once that is known."""


class Judge:
    def __init__(self, field: Field, known: Sequence[Known], sample: Sample) -> None:
        self._field = field
        self._known = known
        self._sample = sample
        self._trials = [*(each.trial for each in known), *sample.alike]
        first = next(each for each in known if each.values)
        self._example = first.values[0]
        self._avoids_struck = is_price(self._example) and not first.trial.page.is_struck(self._example)
        self._entries: list[Entry] = []
        self._outcome: list[Reading] = []

    def enter(self, candidates: Iterable[Candidate]) -> None:
        """Takes the candidates that give a known value, and tries them on all pages of the kind."""
        self._entries += map(self._entry, self.fitting(candidates))
        for entry in self._entries:
            entry.trust = self._trust(entry)
        self._distrust_beginnings()
        self._distrust_constants()
        self._outcome = [self._vote(index) for index in range(len(self._trials))]

    def fitting(self, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
        """Yields a bounded and varied choice of the candidates that give a known value."""
        by_selector: dict[str, Candidate] = {}
        for candidate in candidates:
            by_selector.setdefault(candidate.selector, candidate)
        groups: dict[object, list[Candidate]] = defaultdict(list)
        for candidate in list(by_selector.values())[:_MAX_TRIED]:
            group = groups[candidate.source, candidate.path.basis, candidate.cut]
            if len(group) < _KEPT_OF_A_GROUP * (2 if candidate.is_css else 1) and self._fits(candidate):
                group.append(candidate)
        ranked = [(rank, each) for group in groups.values() for rank, each in enumerate(group)]
        ranked.sort(key=lambda pair: pair[0] * (0.1 if pair[1].is_css else 0.4) + pair[1].cost / 3)
        return (candidate for _, candidate in ranked[:_MAX_KEPT])

    def best(self, guards: Sequence[Path] = ()) -> Candidate | None:
        """Gives the winner. `guards` match only on pages of the kind, and may be made a condition of it."""
        if not self._entries:
            return None
        entries = self._entries + list(self._unions())
        finalists = self._leading(entries)
        if finalists[0].strays:
            finalists += [
                self._entry(guarded, entry.trust)
                for entry in finalists
                for guard in guards
                if (guarded := with_guard(entry.candidate, guard)) and self._fits(guarded)
            ]
        return self._leading(finalists)[0].candidate

    def has_one_place(self) -> bool:
        """Whether a name or a label singles the value out on its page, so that it is not of a record."""
        return any(
            entry.candidate.path.basis >= Basis.NAME
            and not entry.is_ambiguous
            and self._coverage(entry) >= _MIN_COVERAGE
            for entry in self._entries
        )

    def _fits(self, candidate: Candidate) -> bool:
        selection = selection_of(candidate.selector, self._field.is_list)
        if selection is None:
            return False
        return any(
            each.values and self._gives(each.trial.read(selection), each.values) for each in self._known
        )

    def _gives(self, reading: Reading, values: Reading) -> bool:
        """Whether a reading is what is known. A list may have more values than were given."""
        if self._field.is_list and values:
            return set(folded(values)) <= set(folded(reading))
        return folded(reading) == folded(values)

    def _entry(self, candidate: Candidate, trust: float = 0.0) -> Entry:
        selection = selection_of(candidate.selector, self._field.is_list)
        assert selection
        readings = [trial.read(selection) for trial in self._trials]
        return Entry(candidate, readings, self._is_ambiguous(candidate), trust)

    def _is_ambiguous(self, candidate: Candidate) -> bool:
        """Whether a path leads to several values on the first example, or on many other pages."""
        if self._field.is_list:
            return False
        selection = selection_of(candidate.all_matches, True)
        if selection is None:
            return False
        trials = self._trials[:_TRIALS_FOR_AMBIGUITY]
        several = [len(self._rivals(trial, selection)) > 1 for trial in trials]
        # A label that repeats even now and then is also used for other things.
        share = _SHARE_FOR_AN_AMBIGUOUS_LABEL if candidate.path.basis is Basis.LABEL else _SHARE_FOR_AMBIGUITY
        return several[0] or sum(several) >= share * len(several)

    def _rivals(self, trial: Trial, selection: Selection) -> set[str]:
        values = trial.read(selection, _MATCHES_FOR_AMBIGUITY)
        return {fold(each) for each in values if not (self._avoids_struck and trial.page.is_struck(each))}

    def _trust(self, entry: Entry) -> float:
        candidate = entry.candidate
        trust = _TRUST[candidate.path.basis] * max(1 - _TRUST_LOST_BY_COST * candidate.cost, 0.5)
        if entry.is_ambiguous:
            trust *= _TRUST_IF_AMBIGUOUS[candidate.path.basis]
        if candidate.cut.cost:
            trust *= _TRUST_IF_CUT_FROM_ATTRIBUTE if candidate.attribute else _TRUST_IF_CUT
        trust *= _trust_by_name(self._field.name, candidate.path)
        trust *= 1 - _TRUST_LOST_BY_GAPS * (1 - self._coverage(entry))
        known = list(zip(entry.readings, self._known, strict=False))
        trust *= sum(self._gives(reading, each.values) for reading, each in known) / len(known)
        found = list(filter(None, entry.readings))
        trust *= 1 - _TRUST_LOST_BY_REPEATS * (1 - len(set(found)) / len(found))
        if self._field.is_list:
            trust *= self._fit_of_list(entry)
        return trust

    def _fit_of_list(self, entry: Entry) -> float:
        """Prefers a list with no more values than were given, unless it never has several."""
        given = sum(len(each.values) for each in self._known)
        found = sum(map(len, entry.readings[: len(self._known)]))
        if all(len(reading) <= 1 for reading in entry.readings):
            return 0.4
        if found <= given:
            return 1.0
        return float((0.95 if given == 1 else 0.75) * (given / found) ** 0.15)

    def _distrust_beginnings(self) -> None:
        """Distrusts what takes the beginning of a longer text, if the value also stands alone."""
        if any(not each.candidate.cut.cost and not each.candidate.attribute for each in self._entries):
            for entry in self._entries:
                if entry.candidate.cut.opening.startswith("substring-before"):
                    entry.trust *= _TRUST_IF_ONLY_BEGINNING

    def _distrust_constants(self) -> None:
        """Distrusts what gives the same on every page, as a menu does, if a value from elsewhere varies."""
        varying: dict[str, float] = defaultdict(float)
        constant = []
        for entry in self._entries:
            found = [reading for reading in entry.readings if reading]
            if len(set(found)) > 1:
                varying[entry.candidate.source] = max(varying[entry.candidate.source], entry.trust)
            elif len(found) >= _MIN_TRIALS_TO_VARY:
                constant.append(entry)
        for entry in constant:
            rivals = [trust for source, trust in varying.items() if source != entry.candidate.source]
            needed = entry.trust * (0.8 if entry.candidate.path.basis is Basis.LABEL else 0.25)
            if max(rivals, default=0.0) > needed:
                entry.trust *= _TRUST_IF_CONSTANT

    def _vote(self, index: int) -> Reading:
        """Gives the folded value that a trial most likely has."""
        by_value: dict[Reading, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        absence = 0.0
        for entry in self._entries:
            reading = entry.readings[index]
            if index < len(self._known) and not self._gives(reading, self._known[index].values):
                continue
            if reading:
                value = folded(reading)
                sources, source = by_value[value], entry.candidate.source
                sources[source] = max(sources[source], entry.trust * self._plausibility(reading, index))
            else:
                absence = max(absence, self._trust_in_absence(entry))
        if self._avoids_struck and self._trials[index].page.has_sale:
            absence *= _TRUST_IN_ABSENCE_AT_A_SALE
        support: dict[Reading, float] = {(): absence}
        for value, sources in by_value.items():
            first, *further = sorted(sources.values(), reverse=True)
            support[value] = first + _TRUST_IN_FURTHER_SOURCES * sum(further[:3])
        return max(support, key=support.__getitem__)

    def _plausibility(self, reading: Reading, index: int) -> float:
        if self._avoids_struck and self._trials[index].page.is_struck(reading[0]):
            return _TRUST_IF_STRUCK
        first = reading[:5]
        return sum(likeness(self._example, value) for value in first) / len(first)

    def _trust_in_absence(self, entry: Entry) -> float:
        """A missing label is evidence even if it is rare. A missing position is little evidence."""
        path = entry.candidate.path
        is_marked_label = path.basis is Basis.LABEL and ':"' in path.xpath
        share = 1.0 if is_marked_label else min(self._coverage(entry) / _MIN_COVERAGE, 1.0)
        factor = _TRUST_IN_ABSENCE / 2 if path.basis is Basis.POSITION else _TRUST_IN_ABSENCE
        return entry.trust * factor * share

    def _coverage(self, entry: Entry) -> float:
        others = entry.readings[len(self._known) :]
        return sum(map(bool, others)) / len(others) if others else 1.0

    def _accuracy(self, entry: Entry) -> float:
        total = earned = 0.0
        for index, (trial, reading) in enumerate(zip(self._trials, entry.readings, strict=True)):
            weight = _WEIGHT_OF_KNOWN if index < len(self._known) else trial.weight
            total += weight
            if folded(reading) == self._outcome[index]:
                earned += weight
            elif reading:
                earned -= weight * _PENALTY_FOR_WRONG
        return earned / total

    def _leading(self, entries: list[Entry]) -> list[Entry]:
        """Gives the best entries. Only those that could be among them are tried on pages of other kinds."""
        merits = [
            _SCORE_OF_ACCURACY * self._accuracy(entry) + _SCORE_OF_TRUST * entry.trust - entry.candidate.cost
            for entry in entries
        ]
        # With few pages of the kind, a narrow selector may fail on the next one.
        evidence = min(len(self._sample.alike) / _TRIALS_FOR_NARROWING, 1.0)
        scored: list[tuple[float, Entry]] = []
        for merit, entry in sorted(zip(merits, entries, strict=True), key=lambda pair: -pair[0]):
            if scored and merit <= max(score for score, _ in scored):
                break
            strays = self._strays(entry)
            penalty = _SCORE_OF_ANY_STRAY + _SCORE_OF_ALL_STRAYS * strays if strays else 0.0
            scored.append((merit - penalty * evidence, entry))
        return [entry for _, entry in sorted(scored, key=lambda pair: -pair[0])[:_FINALISTS]]

    def _strays(self, entry: Entry) -> float:
        if entry.strays is None:
            selection = selection_of(entry.candidate.selector, self._field.is_list)
            assert selection
            others = self._sample.others
            entry.strays = sum(bool(trial.read(selection, 1)) for trial in others) / max(len(others), 1)
        return entry.strays

    def _unions(self) -> Iterator[Entry]:
        """Yields the best entry joined with those that give the known values of a second layout."""
        best = max(self._entries, key=lambda entry: (self._accuracy(entry), -entry.candidate.cost))
        known = best.readings[: len(self._known)]
        missed = [index for index, each in enumerate(known) if folded(each) != self._outcome[index]]

        def gain(entry: Entry) -> int:
            return sum(
                bool(self._outcome[index]) and folded(entry.readings[index]) == self._outcome[index]
                for index in missed
            )

        helpful = sorted(filter(gain, self._entries), key=lambda each: (-gain(each), each.candidate.cost))
        joined = filter(None, (union_of(best.candidate, entry.candidate) for entry in helpful))
        for candidate in itertools.islice(joined, _MAX_UNIONS):
            if self._fits(candidate):
                yield self._entry(candidate, best.trust)


def _trust_by_name(name: str, path: Path) -> float:
    """Gives the factor for a path whose label or class has the field's name, or is that name."""
    words = [word.removesuffix("s") for word in re.findall(r"[^\W\d_]{3,}", name.lower())]
    quoted = [text.lower() for text in re.findall(r'"([^"]*)"', path.xpath)]
    if words and any(re.fullmatch(r"s?\W*".join([*words, ""]), text) for text in quoted):
        return _TRUST_IF_NAMED_SO
    return _TRUST_IF_NAMED_ALIKE if any(word in text for word in words for text in quoted) else 1.0
