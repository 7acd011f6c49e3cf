"""Samples the stored pages that show what a lost field should be, and judges a selector by them."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.changes import Moment
from fastcrawl._catalog.exports import ArchivedResponse
from fastcrawl._catalog.lost_fields import is_filled, items_in
from fastcrawl._fetcher.extraction.selecting import Selecting
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._jobs.archived import ArchivedPages
from fastcrawl._model.capture import Place
from fastcrawl._settings import Settings

SAMPLE_PAGES = 30
SAMPLE_BYTES = 3_000_000
"""The limits of each of a field's samples. The page that passes the bytes is the last."""
MAX_PAGE_BYTES = 2_000_000
EARLIER_BODIES = 6

MIN_AGREEING_VALUES = 3
MIN_AGREEING_SHARE = 0.5
"""The other values may really have changed between the visits."""
MAX_UNEXPECTED_SHARE = 0.2
"""The values on pages that never had the field, as a share of those that agree."""


class KnownPage(NamedTuple):
    """A page as it is now, with the items that a selector should give."""

    body: Body
    items: list[dict[str, Any]]


class Evidence(NamedTuple):
    """What the stored pages say about one field."""

    name: str
    lost: list[KnownPage]
    """The pages that have lost it, with their items from before that."""
    earlier: list[KnownPage]
    """Some of those, with their bodies from before that too."""
    kept: list[KnownPage]
    """The pages that still have it."""
    without: list[KnownPage]
    """The pages that had it neither before nor now."""

    def has_enough_values(self) -> bool:
        return _are_enough(count_values(self.name, (item for page in self.lost for item in page.items)))

    def is_restored_by(self, selecting: Selecting) -> bool:
        """Whether a selector gives the lost values, and does no harm on the other pages."""
        agreeing: Counter[str] = Counter()
        compared = 0
        for known, found in self._compare(selecting, self.lost):
            agreeing += known & found
            compared += max(known.total(), found.total())
        if not _are_enough(agreeing) or agreeing.total() < MIN_AGREEING_SHARE * compared:
            return False
        unexpected = sum(found.total() for _, found in self._compare(selecting, self.without))
        if unexpected > MAX_UNEXPECTED_SHARE * agreeing.total():
            return False
        return self.is_kept_by(selecting)

    def is_kept_by(self, selecting: Selecting) -> bool:
        return all(known == found for known, found in self._compare(selecting, self.kept))

    def is_another_field(self, selecting: Selecting) -> bool:
        """Whether the selector gave each page a value of its own before the loss, and not the field's.

        When a sale ends, the struck price is gone, and the ordinary price has its value.
        """
        others = [
            found for known, found in self._compare(selecting, self.earlier) if found and not found & known
        ]
        return len(set(map(frozenset, others))) > len(self.earlier) / 2

    def _compare(
        self, selecting: Selecting, pages: list[KnownPage]
    ) -> Iterator[tuple[Counter[str], Counter[str]]]:
        """The known values of each page and those that are found. A list's records may have moved."""
        for page in pages:
            yield count_values(self.name, page.items), count_values(self.name, selecting.items(page.body))


def count_values(name: str, items: Iterable[dict[str, Any]]) -> Counter[str]:
    """Counts a field's values. A list is one value, and all kinds of space are alike."""
    values = (json.dumps(item[name], ensure_ascii=False) for item in items if is_filled(item.get(name)))
    return Counter(" ".join(value.split()) for value in values)


def _are_enough(values: Counter[str]) -> bool:
    """Whether values can identify a field. One that all pages share might be any fixed text of the site."""
    return values.total() >= MIN_AGREEING_VALUES and len(values) > 1


class StoredPages:
    """Reads the samples from a job. Those of different fields share their bodies."""

    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self._catalog = catalog
        self._has_each = bool(settings.each)
        self._archive = ArchivedPages(catalog)
        self._url_filter = _core.Rules("any", settings.extract_on, ())
        self._bodies: dict[Place, Body | None] = {}

    def evidence_of(self, name: str) -> Evidence:
        lost_fields, now = self._catalog.lost_fields, self._catalog
        losses = [
            (key, now.as_of(Moment(time=at))) for key, at in lost_fields.pages_that_lost(name, SAMPLE_PAGES)
        ]
        kept = lost_fields.other_pages(name, SAMPLE_PAGES, with_field=True)
        without = lost_fields.other_pages(name, SAMPLE_PAGES, with_field=False)
        # A page that came with the new layout has never had the field, and yet may well show it.
        without = (key for key in without if all(then.exports.record_of(key) for _, then in losses))
        return Evidence(
            name,
            lost=_within_limit(self._page(key, now, then) for key, then in losses),
            earlier=_within_limit(self._page(key, then, then) for key, then in losses[:EARLIER_BODIES]),
            kept=_within_limit(self._page(key, now, now) for key in kept),
            without=_within_limit(self._page(key, now, now) for key in without),
        )

    def bodies_that_lost(self, name: str, limit: int) -> Iterator[Body]:
        """Reads one page at a time, and keeps none."""
        for key, _ in self._catalog.lost_fields.pages_that_lost(name, limit):
            if body := self._read(self._catalog.exports.response_of(key)):
                yield body

    def _page(self, key: bytes, with_body: Catalog, with_items: Catalog) -> KnownPage | None:
        response, record = with_body.exports.response_of(key), with_items.exports.record_of(key)
        if not response or not record:
            return None
        place = response.dom_place or response.place
        if place not in self._bodies:
            self._bodies[place] = self._read(response)
        body = self._bodies[place]
        items = items_in(record[0]["data"])
        return KnownPage(body, items if self._has_each else items[:1]) if body else None

    def _read(self, response: ArchivedResponse | None) -> Body | None:
        if not response or response.size > MAX_PAGE_BYTES or self._url_filter.refusal(response.url):
            return None
        body = self._archive.body_if_any(response)
        return body if body and body.document else None


def _within_limit(pages: Iterable[KnownPage | None]) -> list[KnownPage]:
    sample, size = [], 0
    for page in filter(None, pages):
        sample.append(page)
        size += len(page.body.utf8)
        if size > SAMPLE_BYTES:
            break
    return sample
