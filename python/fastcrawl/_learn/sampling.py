"""Chooses the stored pages on which candidate selectors are tried, in bounded memory."""

import hashlib
import heapq
from collections.abc import Iterator

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import HTML_TYPES, SUCCESSES, ArchivedResponse
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._jobs.archived import ArchivedPages
from fastcrawl._jobs.templates import MAX_SAMPLE_PAGE_BYTES
from fastcrawl._learn.kinds import Kind, Traits, traits_of, url_traits
from fastcrawl._learn.learning import choose_pages

_WITH_SIMILAR_URL = 120
_WITH_OTHER_URL = 100
_OF_SIMILAR_SIZE = 30
"""These find pages of a rare kind on a site whose URLs say nothing."""


def html_pages(catalog: Catalog) -> Iterator[ArchivedResponse]:
    for row, response in catalog.exports.records(SUCCESSES, with_responses=True):
        if response and response.size and row["content_type"] in HTML_TYPES:
            yield response


def sample_for(catalog: Catalog, example: Body) -> tuple[Kind, list[Body]]:
    """Finds the example's kind from a few hundred pages, and gives some of it and of other kinds."""
    pages = ArchivedPages(catalog)
    read: list[tuple[ArchivedResponse, Traits]] = []
    for response in _candidates(catalog, example):
        if (body := pages.body_if_any(response)) and body.document:
            read.append((response, traits_of(body)))
    kind = Kind([traits_of(example)], [traits for _, traits in read])
    chosen = choose_pages([(each, traits, each.size) for each, traits in read], kind)
    return kind, list(filter(None, map(pages.body_if_any, chosen)))


def _candidates(catalog: Catalog, example: Body) -> list[ArchivedResponse]:
    """Takes pages by the hashes of their URLs, so that the same job always gives the same selectors."""
    pattern, size = url_traits(example.url), len(example.content)
    heaps: dict[int, list[tuple[int, int, ArchivedResponse]]] = {
        count: [] for count in (_WITH_SIMILAR_URL, _WITH_OTHER_URL, _OF_SIMILAR_SIZE)
    }
    for number, response in enumerate(html_pages(catalog)):
        if response.url == example.url or response.size > MAX_SAMPLE_PAGE_BYTES:
            continue
        by_url = _WITH_SIMILAR_URL if url_traits(response.url) == pattern else _WITH_OTHER_URL
        for count, rank in ((by_url, _hash_of(response)), (_OF_SIMILAR_SIZE, abs(response.size - size))):
            push = heapq.heappush if len(heaps[count]) < count else heapq.heappushpop
            push(heaps[count], (-rank, number, response))
    chosen = {number: response for heap in heaps.values() for _, number, response in heap}
    return sorted(chosen.values(), key=_hash_of)


def _hash_of(response: ArchivedResponse) -> int:
    path = response.url.split("/", 3)[-1]
    return int.from_bytes(hashlib.blake2b(path.encode(), digest_size=8).digest())
