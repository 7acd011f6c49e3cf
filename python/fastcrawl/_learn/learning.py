"""Learns selectors from examples and a sample of other pages. It needs no job."""

import itertools
import textwrap
from collections.abc import Iterator, Sequence
from typing import TypeVar

from fastcrawl._content.lxml_trees import Element
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._learn.candidates import Candidate, Field, propose
from fastcrawl._learn.examples import Example, KnownItem, NotLearnt, Selectors, values_of
from fastcrawl._learn.judging import Judge, Known
from fastcrawl._learn.kinds import OTHER_KIND, SAME_KIND, Kind, Sort, Traits, traits_of
from fastcrawl._learn.places import PageText
from fastcrawl._learn.records import Each, ExamplePage, find_each, record_of
from fastcrawl._learn.signature import Signature
from fastcrawl._learn.steps import Basis, Path, is_stable, literal
from fastcrawl._learn.trials import Sample, Trial, TrialPage

_MAX_ALIKE = 60
_MAX_OTHERS = 30
_MIN_PAGES = 6
_MAX_TAGS = 20_000
_WEIGHT_IF_UNSURE = 0.2
_USUAL_PAGE_BYTES = 60_000
_MAX_RECORDS = 150
_MAX_KNOWN_RECORDS = 10
_EXAMPLES_TO_PROPOSE_FROM = 4
_MAX_GUARDS = 4
_MIN_PAGES_TO_GUARD = 4
"""With fewer pages of the kind, what they all have may be there by chance."""
_MAX_QUOTED_CHARS = 120

T = TypeVar("T")


def learn_selectors(
    examples: Sequence[Example],
    others: Sequence[Body] = (),
    *,
    each: bool | None = None,
    kind: Kind | None = None,
) -> Selectors:
    """Finds the selectors that give the examples' values, and hold best on the other pages of their kind.

    Args:
        examples: Pages with their values. One that is no longer on its page is ignored, if others are there.
        others: Pages of any kind.
        each: Whether a page has several records. By default that is inferred.
        kind: The examples' kind, if it has been found from more pages than `others`.

    Raises:
        NotLearnt: A field's value is on no example, or no selector gives it.
    """
    for example in examples:
        if not example.body.document:
            raise NotLearnt(
                f"{example.body.url} is not an HTML page, and selectors are learnt only for those."
            )
    fields = _fields_of(examples)
    pages = [_read(example) for example in examples]
    for field in fields:
        _require_on_a_page(field, examples, pages)
    urls = {example.body.url for example in examples}
    others = [body for body in others if body.url not in urls and _is_cheap_to_try(body)]
    traits = list(map(traits_of, others))
    kind = kind or Kind([traits_of(example.body) for example in examples], traits)
    sample = _sample_of(others, traits, kind, Signature(pages[0], fields))
    guards = list(_guards(kind)) if len(sample.alike) >= _MIN_PAGES_TO_GUARD else []
    learner = _Learner(fields, pages, sample, guards)
    if each is None and any(len(example.items) > 1 for example in examples):
        each = True
    return learner.learn(each)


def signature_of(example: Example) -> Signature:
    return Signature(_read(example), _fields_of([example]))


class _Learner:
    def __init__(
        self, fields: list[Field], pages: list[ExamplePage], sample: Sample, guards: list[Path]
    ) -> None:
        self._fields = fields
        self._pages = pages
        self._sample = sample
        self._guards = guards

    def learn(self, has_records: bool | None) -> Selectors:
        if has_records:
            if each := self._find_each(self._fields, is_sure=True):
                return self._of_records(each, {})
            raise NotLearnt("the values of a record are not together in an element that repeats.")
        judges = {field: self._judge(field, None) for field in self._fields}
        if has_records is None and (inferred := self._inferred_records(judges)):
            return inferred
        return Selectors(
            {field.key: self._best(field, judges[field], self._guards).selector for field in judges}
        )

    def _inferred_records(self, judges: dict[Field, Judge]) -> Selectors | None:
        """Learns records if nothing singles most values out on their page, and their element repeats."""
        single = [field for field in self._fields if not field.is_list]
        of_page = [field for field in single if judges[field].has_one_place()]
        if len(of_page) == len(single):
            return None
        if 2 * len(of_page) <= len(single) and (each := self._find_each(self._fields, is_sure=False)):
            return self._of_records(each, {})
        rest = [field for field in self._fields if field not in of_page]
        if of_page and len(rest) > len(of_page) and (each := self._find_each(rest, is_sure=False)):
            # A value of the whole page, such as its heading, goes into every record.
            return self._of_records(each, {one: self._best(one, judges[one]).in_xpath() for one in of_page})
        return None

    def _find_each(self, fields: list[Field], *, is_sure: bool) -> Each | None:
        names = {field.name for field in fields}
        for page in sorted(self._pages, key=lambda each: -len(each.items))[:_EXAMPLES_TO_PROPOSE_FROM]:
            items = [{name: item[name] for name in item if name in names} for item in page.items]
            if items and (
                each := find_each(page._replace(items=items), fields, self._sample, is_sure=is_sure)
            ):
                return each
        return None

    def _of_records(self, each: Each, of_page: dict[Field, Candidate]) -> Selectors:
        best = {
            field: of_page.get(field) or self._best(field, self._judge(field, each)) for field in self._fields
        }
        return Selectors({field.key: candidate.selector for field, candidate in best.items()}, each.selector)

    def _best(self, field: Field, judge: Judge, guards: Sequence[Path] = ()) -> Candidate:
        if best := judge.best(guards):
            return best
        raise _no_selector(field)

    def _judge(self, field: Field, each: Each | None) -> Judge:
        known: list[Known] = []
        candidates: list[list[Candidate]] = []
        for page, item, trial, scope in self._known_items(each):
            if field.name not in item:
                continue
            known.append(Known(trial, values_of(item, field.name)))
            if known[-1].values and len(candidates) < _EXAMPLES_TO_PROPOSE_FROM:
                candidates.append(propose(field, page.sought(item, field, scope)))
        if not candidates:
            raise _no_selector(field)
        known.sort(key=lambda one: not one.values)
        proposed = sorted(itertools.chain(*candidates), key=lambda candidate: candidate.cost)
        if each and not each.path.css:
            # With XPath alone, an export reads the same tree as is read here.
            proposed = [candidate.in_xpath() for candidate in proposed]
        judge = Judge(field, known, self._records_in_sample(each, known) if each else self._sample)
        judge.enter(proposed)
        return judge

    def _known_items(
        self, each: Each | None
    ) -> Iterator[tuple[ExamplePage, KnownItem, Trial, Element | None]]:
        for page in self._pages:
            if not each:
                yield from ((page, item, Trial(page.page), None) for item in page.items[:1])
                continue
            elements = each.elements(page.text)
            for item in _spread(page.items, _MAX_KNOWN_RECORDS):
                if (number := record_of(page, item, elements)) is not None:
                    yield page, item, Trial(page.page, each.query, number), elements[number]

    def _records_in_sample(self, each: Each, known: list[Known]) -> Sample:
        query = each.query
        pages = [*(Trial(page.page) for page in self._pages), *self._sample.alike]
        records = [
            trial._replace(each=query, number=number)
            for trial in pages
            for number in _spread(range(trial.page.count(query)), _MAX_RECORDS // 4)
        ]
        taken = {one.trial for one in known}
        return Sample(_spread([trial for trial in records if trial not in taken], _MAX_RECORDS), [])


def _is_cheap_to_try(body: Body) -> bool:
    return body.document is not None and body.utf8.count(b"<") <= _MAX_TAGS


def _spread(items: Sequence[T], count: int) -> list[T]:
    """Takes at most `count` items, evenly from all."""
    if len(items) <= count:
        return list(items)
    return [items[number * len(items) // count] for number in range(count)]


def _fields_of(examples: Sequence[Example]) -> list[Field]:
    is_list: dict[str, bool] = {}
    for item in (item for example in examples for item in example.items):
        for name, value in item.items():
            is_list[name] = is_list.get(name, False) or not isinstance(value, str | None)
    return list(itertools.starmap(Field, is_list.items()))


def _read(example: Example) -> ExamplePage:
    """Spells an example's values as its page does, and leaves out the fields whose values are not there."""
    text = PageText(example.body)
    items: list[KnownItem] = []
    for item in example.items:
        spelt = {name: [_spelling(text, value) for value in values_of(item, name)] for name in item}
        items.append({name: list(filter(None, values)) for name, values in spelt.items() if all(values)})
    return ExamplePage(text, TrialPage(example.body), items)


def _spelling(text: PageText, value: str) -> str | None:
    spelling = text.spelling_of(value)
    if spelling is None:
        return None
    places = text.places_of(spelling)
    links = [place.value for place in places if place.attribute and place.is_whole]
    is_only_link = links and not any(place.is_whole and not place.attribute for place in places)
    return links[0] if is_only_link and "/" in links[0] else spelling


def _require_on_a_page(field: Field, examples: Sequence[Example], pages: list[ExamplePage]) -> None:
    if any(values_of(item, field.name) for page in pages for item in page.items):
        return
    for example, page in zip(examples, pages, strict=True):
        for value in (value for item in example.items for value in values_of(item, field.name)):
            if page.text.spelling_of(value) is None:
                raise NotLearnt(_absence(field, value, example.body.url, page.text.closest_to(value)))
    raise NotLearnt(f"{field.name} has no value to learn from.")


def _absence(field: Field, value: str, url: str, closest: str | None) -> str:
    def quoted(text: str) -> str:
        return repr(
            textwrap.shorten(text, _MAX_QUOTED_CHARS, placeholder="…").rstrip("…") or text[:_MAX_QUOTED_CHARS]
        )

    remedy = (
        f"the closest text there is {quoted(closest)}"
        if closest
        else "if a script adds it, crawl with --render"
    )
    return f"the value of {field.name}, {quoted(value)}, is not on the stored page {url}; {remedy}."


def _no_selector(field: Field) -> NotLearnt:
    if field.is_list:
        return NotLearnt(f"no one selector gives all the values of {field.name}; give values of one list.")
    return NotLearnt(f"no selector gives just the value of {field.name}; give the whole text of its element.")


def choose_pages(pages: Sequence[tuple[T, Traits, int]], kind: Kind) -> list[T]:
    """Takes some pages that look like a kind, and some that do not. Each has its traits and size."""
    alike: list[tuple[T, int]] = []
    others: list[tuple[T, int]] = []
    for page, traits, size in pages:
        (alike if kind.includes(traits) else others).append((page, size))
    chosen = _within(alike, _MAX_ALIKE)
    return chosen + _within(others, max(_MAX_OTHERS, _MAX_ALIKE - len(chosen)))


def _within(pages: list[tuple[T, int]], count: int) -> list[T]:
    """Takes at most `count` pages, and fewer if they are large."""
    mean_size = sum(size for _, size in pages) // max(len(pages), 1)
    count = min(count, max(count * _USUAL_PAGE_BYTES // max(mean_size, 1), _MIN_PAGES))
    return [page for page, _ in _spread(pages, count)]


def _sample_of(bodies: Sequence[Body], traits: list[Traits], kind: Kind, signature: Signature) -> Sample:
    """Sorts pages by their kind. One that only may be of the kind counts as such, with less weight."""
    sample = Sample([], [])
    pages = [((TrialPage(body), own), own, len(body.utf8)) for body, own in zip(bodies, traits, strict=True)]
    for page, own in choose_pages(pages, kind):
        closeness = kind.closeness(own)
        if closeness >= SAME_KIND:
            sample.alike.append(Trial(page, weight=kind.closeness_to_examples(own)))
        elif closeness >= OTHER_KIND or signature.is_on(page):
            sample.alike.append(Trial(page, weight=_WEIGHT_IF_UNSURE))
        else:
            sample.others.append(Trial(page))
    return sample


def _guards(kind: Kind) -> Iterator[Path]:
    """Yields conditions that hold on all pages of the kind and on few others. Their CSS is an ancestor."""
    guards = filter(None, itertools.starmap(_guard, kind.marks()))
    return itertools.islice(guards, _MAX_GUARDS)


def _guard(sort: Sort, text: str) -> Path | None:
    if sort is Sort.LABEL and text:
        return Path(None, f"//text()[starts-with(normalize-space(), {literal(text)})]", 1.6, Basis.LABEL)
    if not is_stable(text) or ("0" in text and sort is not Sort.BODY_CLASS):
        return None
    if sort is Sort.BODY_CLASS:
        return Path(f"body.{text}", f"//body[has-class({literal(text)})]", 1.0, Basis.NAME)
    if sort is Sort.CLASS:
        return Path(f"html:has(.{text})", f"//@class[contains(., {literal(text)})]", 1.6, Basis.NAME)
    if sort is Sort.ID:
        return Path(f"html:has(#{text})", f"//@id={literal(text)}", 1.6, Basis.NAME)
    return None
