"""Adds a page's main content and metadata to its record, and applies `--lang` and `--indexable`."""

from collections import Counter
from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from fastcrawl import _core
from fastcrawl._content.record import METADATA_FIELDS, Content
from fastcrawl._content.selectors import Selectors
from fastcrawl._store.catalog.exports import Row
from fastcrawl.errors import ContentError

if TYPE_CHECKING:
    from fastcrawl._content.html_page import Template
    from fastcrawl._fetcher.parse.body import Body


class ContentOptions(NamedTuple):
    text: bool = False
    markdown: bool = False
    structured: bool = False
    metadata: bool = False
    selectors: Selectors = Selectors()
    languages: frozenset[str] = frozenset()
    indexable: bool = False

    @property
    def needs_content(self) -> bool:
        return self.text or self.markdown or self.metadata or bool(self.languages) or self.indexable

    @property
    def columns(self) -> tuple[str, ...]:
        """The fields that are added to each record."""
        asked = [name for name in ("text", "markdown", "structured") if getattr(self, name)]
        metadata = METADATA_FIELDS if self.metadata else ()
        error = ("content_error",) if self.text or self.markdown or self.metadata else ()
        return (*asked, *metadata, *error)


class LeftOut(StrEnum):
    NO_CONTENT = "without content"
    NOINDEX = "noindex"
    COPY = "copies"
    CANONICAL = "canonical elsewhere"
    LANGUAGE = "in another or an unknown language"


class Outcome(NamedTuple):
    """What an export must know about one page's content, beyond its row."""

    left_out: LeftOut | None = None
    error: ContentError | None = None
    matched: set[str] | None = None
    """The selectors that matched, or None if the page is not HTML."""


def add_content(
    options: ContentOptions,
    row: Row,
    body: "Body | None",
    template: "Template | None",
    read_original: Callable[[], "Body | None"],
) -> Outcome:
    """`read_original` gives the page of which this one is a copy."""
    from fastcrawl._content import responses
    from fastcrawl._output.export import structured

    content = error = None
    matched: set[str] = set()
    if body and options.needs_content:
        try:
            content, matched = responses.read(body, options.selectors, template)
        except ContentError as raised:
            error = raised
    for name in options.columns:
        if name == "structured":
            row[name] = structured.read(body) if body else None
        elif name == "content_error":
            row[name] = error.name if error else None
        else:
            row[name] = getattr(content, name) if content else None
    left_out = None
    if options.indexable:
        left_out = _why_not_indexable(row, content, read_original)
    if options.languages and not left_out and (not content or content.language not in options.languages):
        left_out = LeftOut.LANGUAGE if content and content.text else LeftOut.NO_CONTENT
    return Outcome(left_out, error, matched if body and body.document else None)


def _why_not_indexable(
    row: Row, content: Content | None, read_original: Callable[[], "Body | None"]
) -> LeftOut | None:
    from fastcrawl._content import responses

    def names_this_page(canonical: str) -> bool:
        own_urls = {_core.normalize(url) for url in (row["url"], row["location"]) if url}
        return canonical.startswith("http") and _core.normalize(canonical) in own_urls

    if not content or not content.text:
        return LeftOut.NO_CONTENT
    if row["noindex"]:
        return LeftOut.NOINDEX
    if content.canonical and not names_this_page(content.canonical):
        return LeftOut.CANONICAL
    if row["duplicate_of"]:
        # If the crawl met a variant before the canonical page, leaving out both would lose the text.
        original = read_original()
        of_original = responses.read(original, Selectors())[0] if original and original.document else None
        if not of_original or not names_this_page(of_original.canonical or ""):
            return LeftOut.COPY
    return None


class ContentReport:
    """Counts the outcomes of an export, to tell the user what was left out or went wrong."""

    def __init__(self, options: ContentOptions) -> None:
        self._selectors = options.selectors
        self._left_out: Counter[LeftOut] = Counter()
        self._errors: Counter[str] = Counter()
        self._first_urls: dict[str, str] = {}
        self._matches: Counter[str] = Counter()
        self._html_pages = 0

    def add(self, url: str, outcome: Outcome) -> None:
        if outcome.left_out:
            self._left_out[outcome.left_out] += 1
        if outcome.error:
            self._errors[str(outcome.error)] += 1
            self._first_urls.setdefault(str(outcome.error), url)
        if outcome.matched is not None:
            self._html_pages += 1
            self._matches.update(outcome.matched)

    def warnings(self) -> Iterator[str]:
        for error, count in self._errors.items():
            others = f" and {count - 1:,} more" if count > 1 else ""
            yield f"no content from {self._first_urls[error]}{others}: {error}."
        main = self._selectors.main
        if main and (misses := self._html_pages - self._matches[main]):
            yield (
                f"--main {main} matched nothing on {misses:,} of {self._html_pages:,} pages, "
                "whose content was found without it."
            )
        yield from (f"--drop {css} never matched." for css in self._selectors.drop if not self._matches[css])

    def summary(self) -> str:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in self._left_out.most_common())
        return counts and f"Left out: {counts}"
