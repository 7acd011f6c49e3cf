"""Learns selectors from one page of a job, and counts what they give on all its pages."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import ArchivedResponse
from fastcrawl._fetcher.extraction.selecting import Item, Selecting
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._jobs.archived import ArchivedPages
from fastcrawl._jobs.workers import Mapper, ShowProgress, in_this_process, without_progress
from fastcrawl._learn.examples import Example, NotLearnt, Selectors
from fastcrawl._learn.given import Given, read_items
from fastcrawl._learn.kinds import OTHER_KIND, Kind, traits_of
from fastcrawl._learn.learning import learn_selectors, signature_of
from fastcrawl._learn.learnt import Learnt, LearntField, SampleValue
from fastcrawl._learn.sampling import html_pages, sample_for
from fastcrawl._learn.signature import Signature
from fastcrawl._learn.trials import TrialPage

_SAMPLES = 3
_MAX_SAMPLE_CHARS = 500
_MAX_SAMPLE_VALUES = 20
_SPECIAL = re.compile(r"[.^$*+?()\[\]{}|\\]")


def learn_in_job(
    catalog: Catalog,
    body: Body,
    meanings: Sequence[Given],
    mapper: Mapper = in_this_process,
    show_progress: ShowProgress = without_progress,
) -> Learnt:
    """Learns from a stored page, by the first of the values' meanings that the page bears out."""
    examples = [Example(body, read_items(given)) for given in meanings]
    if not 200 <= (body.response.status or 0) < 300:
        raise NotLearnt(f"{body.url} was answered with the status {body.response.status}; give another page.")
    kind, sample = sample_for(catalog, body)
    selectors = _learn_first(examples, sample, kind)
    del sample
    checker = _Checker(ArchivedPages(catalog), selectors, kind, signature_of(examples[0]))
    tally = _Tally(selectors, body.url)
    checked = mapper(checker.check, html_pages(catalog), lambda response: response.size)
    for page in filter(None, show_progress(checked, "pages checked", None)):
        tally.add(page)
    return tally.result()


def _learn_first(examples: list[Example], sample: list[Body], kind: Kind) -> Selectors:
    errors = []
    for example in examples:
        try:
            return learn_selectors([example], sample, kind=kind)
        except NotLearnt as error:
            errors.append(error)
    raise errors[0]


class _Checked(NamedTuple):
    """What the selectors give on one page."""

    url: str
    is_of_kind: bool
    items: int
    matched: Counter[str]
    samples: dict[str, list[str | list[str]]]


class _Checker:
    def __init__(self, pages: ArchivedPages, selectors: Selectors, kind: Kind, signature: Signature) -> None:
        self._pages = pages
        self._selecting = Selecting(selectors.selections, selectors.each)
        self._kind = kind
        self._signature = signature

    def check(self, response: ArchivedResponse) -> _Checked | None:
        body = self._pages.body_if_any(response)
        if not body or not body.document:
            return None
        items = self._selecting.items(body)
        traits = traits_of(body)
        is_of_kind = self._kind.includes(traits)
        if items and not is_of_kind:
            is_of_kind = self._kind.closeness(traits) >= OTHER_KIND or self._signature.is_on(TrialPage(body))
        matched = Counter(name for item in items for name, value in item.items() if value)
        samples = {name: _samples_of(items, name) for name in matched}
        return _Checked(body.url, is_of_kind, len(items), matched, samples)


def _samples_of(items: list[Item], name: str) -> list[str | list[str]]:
    values = [item[name] for item in items if item[name]][: _SAMPLES + 1]
    return [
        [str(each)[:_MAX_SAMPLE_CHARS] for each in value[:_MAX_SAMPLE_VALUES]]
        if isinstance(value, list)
        else str(value)[:_MAX_SAMPLE_CHARS]
        for value in values
    ]


class _Tally:
    """Adds up the checked pages, and finds a pattern of URLs that leaves out those of other kinds."""

    def __init__(self, selectors: Selectors, url: str) -> None:
        self._selectors = selectors
        self._url = url
        self._pages = self._items = self._other_pages = 0
        self._matched: Counter[str] = Counter()
        self._samples: dict[str, list[SampleValue]] = {key.removesuffix("[]"): [] for key in selectors.select}
        self._own_samples: dict[str, list[SampleValue]] = {}
        self._patterns = {pattern: _core.Rules("any", [pattern], ()) for pattern in _patterns_of(url)}
        """Those that have matched every page of the kind so far."""
        self._left_out: Counter[str] = Counter()

    def add(self, page: _Checked) -> None:
        missed = [pattern for pattern, rules in self._patterns.items() if rules.refusal(page.url)]
        if not page.is_of_kind:
            if page.items:
                self._other_pages += 1
                self._left_out.update(missed)
            return
        for pattern in missed if page.items else ():
            del self._patterns[pattern]
        self._pages += 1
        self._items += page.items
        self._matched += page.matched
        for name, values in page.samples.items():
            samples = self._own_samples.setdefault(name, []) if page.url == self._url else self._samples[name]
            for value in values:
                _add_sample(samples, SampleValue(page.url, value))

    def result(self) -> Learnt:
        select, each = self._selectors
        fields = []
        for (name, samples), selector in zip(self._samples.items(), select.values(), strict=True):
            for sample in self._own_samples.get(name, ()):
                _add_sample(samples, sample)
            fields.append(LearntField(name, selector, self._matched[name], samples))
        best = max(self._patterns, key=self._left_out.__getitem__, default=None)
        extract_on = [best] if best and self._left_out[best] else []
        return Learnt(select, each, extract_on, fields, self._pages, self._items, self._other_pages)


def _add_sample(samples: list[SampleValue], sample: SampleValue) -> None:
    if len(samples) < _SAMPLES and all(sample.value != each.value for each in samples):
        samples.append(sample)


def _patterns_of(url: str) -> list[str]:
    """Gives regular expressions for the URLs that are like this one, the simplest first."""
    parts = urlsplit(url)
    folder, name = os.path.split(parts.path.rstrip("/"))
    stem, extension = os.path.splitext(name)
    slash = "/" if parts.path.endswith("/") and name else ""
    folders = [each for each in folder.split("/") if each]
    patterns = [_generalized("/" + "/".join(folders[:count]) + "/") for count in range(1, len(folders) + 1)]
    patterns += [rf"[?&]{_generalized(key)}=" for key, _ in parse_qsl(parts.query)]
    if parts.query:
        pairs = (f"{_generalized(key)}=[^&]*" for key, _ in parse_qsl(parts.query, keep_blank_values=True))
        patterns += [rf"[?&]{_generalized(pair)}(&|$)" for pair in parts.query.split("&")]
        patterns.append(f"{_generalized(parts.path)}\\?{'&'.join(pairs)}$")
    elif name:
        ending = f"{_generalized(extension if extension[1:].isalpha() else '')}{slash}$"
        start = f"://[^/]+{_generalized(folder.rstrip('/'))}/"
        patterns += [f"{start}[^/?]+{ending}", f"{start}[^/?:]+{ending}"]
        patterns.append(f"://[^/]+/([^/]+/){{{len(folders)}}}[^/?]+{ending}")
        if number := re.search(r"\D?\d+$", stem):
            patterns.append(f"{start}[^/?]*{_generalized(number[0])}{ending}")
    return [*patterns, f"://{_SPECIAL.sub(_with_backslash, parts.netloc)}/"]


def _generalized(text: str) -> str:
    """Gives a pattern for a text in which the numbers may differ."""
    return re.sub(r"\d+", r"\\d+", _SPECIAL.sub(_with_backslash, text))


def _with_backslash(match: re.Match[str]) -> str:
    return f"\\{match[0]}"
