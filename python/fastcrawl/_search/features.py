"""Measures how well a chunk, and the page that it is on, fit a query."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._search.documents import PageFacts, StoredChunk, anchored
from fastcrawl._search.postings import Postings
from fastcrawl._search.query import Query, Terms

WINDOW_TERMS = 16
OPENING_TERMS = 30
MAX_ANCHORS = 6


class PageFeatures(NamedTuple):
    page_text: float
    """BM25 of the whole page. It saturates late, since a page about a subject names it often."""
    lead: float
    headline: float
    page_link_text: float
    inlinks: float
    link_density: float
    other_version: float
    """The page is about a version, and the query names none."""
    other_language: float


class ChunkFeatures(NamedTuple):
    text: float
    """BM25 of the chunk, in which its headings and the page's headline count too."""
    heading: float
    """How much of the chunk's own heading the query covers."""
    opening: float
    window: float
    """The most of the query that a few words in a row hold."""
    pairs: float
    """The neighbours in the query that are neighbours in the chunk."""
    anchor_link_text: float
    length: float
    position: float


NAMES = (*PageFeatures._fields, *ChunkFeatures._fields)


class FeatureReader:
    """The features for one query. Those of a page are computed once."""

    def __init__(self, query: Query, index: Postings) -> None:
        self._query = query
        self._index = index
        self._pages: dict[str, tuple[PageFeatures, list[str]]] = {}
        self.inlinks = functools.cache(index.pages_linking)
        totals = query.totals
        self._mean_page_length = max(1, totals.length) / max(1, totals.pages)
        self._mean_chunk_length = max(1, totals.length) / max(1, totals.chunks)
        self._names_version = any(map(str.isdigit, query.text))
        self._is_english = query.may_be_english and totals.languages.get("en", 0) * 4 >= totals.pages

    def of(self, chunk: StoredChunk, page: PageFacts) -> tuple[float, ...]:
        """Gives the features in the order of NAMES."""
        terms = self._query.terms_in(page.language)
        if page.place not in self._pages:
            self._pages[page.place] = self._of_page(page, terms)
        of_page, linked_terms = self._pages[page.place]
        return (*of_page, *self._of_chunk(chunk, page, terms, linked_terms))

    def in_headline(self, page: PageFacts) -> float:
        """How much of the query a page's headline has."""
        return round(_coverage(self._query.terms_in(page.language), page.headline_terms.split()), 6)

    def _of_page(self, page: PageFacts, terms: Terms) -> tuple[PageFeatures, list[str]]:
        """Also gives the terms with which other pages link to it."""
        weights = terms.weights
        counts = zip(weights, _core.term_counts(page.term_counts, list(weights)), strict=True)
        links = {term: count for term in terms.own if (count := self._index.pages_linking(page.place, term))}
        features = PageFeatures(
            page_text=_bm25(terms, counts, 8 * (0.3 + 0.7 * page.length / self._mean_page_length)),
            lead=_coverage(terms, page.lead_terms.split()),
            headline=_precision(terms, page.headline_terms.split()),
            page_link_text=_bm25(terms, links.items(), 3),
            inlinks=math.log1p(self.inlinks(page.place)),
            link_density=page.link_density,
            other_version=page.names_version and not self._names_version,
            other_language=self._is_english and page.language != "en",
        )
        return features, list(links)

    def _of_chunk(
        self, chunk: StoredChunk, page: PageFacts, terms: Terms, linked_terms: list[str]
    ) -> ChunkFeatures:
        texts = [chunk.markdown, " ".join(chunk.headings[:-1]), "".join(chunk.headings[-1:])]
        body, path, heading = map(str.split, _core.search_terms(texts, page.language))
        weights = terms.weights
        found = [(at, term) for at, term in enumerate(body) if term in weights]
        counts: Counter[str] = Counter()
        count_in_body = 1 / (0.5 + 0.5 * len(body) / self._mean_chunk_length)
        for field, count in (
            ([term for _, term in found], count_in_body),
            (weights.keys() & path, 0.7),
            (weights.keys() & heading, 2),
            (weights.keys() & page.headline_terms.split(), 2),
        ):
            for term in field:
                counts[term] += count  # type: ignore[assignment]
        places = (
            [anchored(page.place, anchor) for anchor in chunk.anchors[:MAX_ANCHORS]] if linked_terms else []
        )
        places = list(filter(self.inlinks, places))
        links = (
            (term, sum(self._index.pages_linking(each, term) for each in places)) for term in linked_terms
        )
        return ChunkFeatures(
            text=_bm25(terms, counts.items(), 1.2),
            heading=_precision(terms, heading),
            opening=_coverage(terms, body[:OPENING_TERMS]),
            window=_best_window(terms, found),
            pairs=_pairs(terms, found),
            anchor_link_text=_bm25(terms, links, 1),
            length=math.log1p(len(body)),
            position=math.log1p(chunk.position),
        )


def _bm25(terms: Terms, counts: Iterable[tuple[str, float]], half: float) -> float:
    """Adds up the terms' weights. A term that occurs `half` times gets half of its weight."""
    return sum(terms.weights[term] * count / (count + half) for term, count in counts if count)


def _coverage(terms: Terms, text: Iterable[str]) -> float:
    return sum(terms.weights[term] for term in terms.weights.keys() & text)


def _precision(terms: Terms, text: list[str]) -> float:
    return sum(terms.boosts[term] for term in terms.boosts.keys() & text) / max(1, len(set(text)))


def _best_window(terms: Terms, found: list[tuple[int, str]]) -> float:
    best = total = 0.0
    last_seen: dict[str, int] = {}
    start = 0
    for at, term in found:
        while found[start][0] <= at - WINDOW_TERMS:
            left_at, left = found[start]
            if last_seen[left] == left_at:
                total -= terms.weights[left]
                del last_seen[left]
            start += 1
        if term not in last_seen:
            total += terms.weights[term]
            best = max(best, total)
        last_seen[term] = at
    return best


def _pairs(terms: Terms, found: list[tuple[int, str]]) -> float:
    neighbours = {
        (one, other) for (at, one), (next_at, other) in itertools.pairwise(found) if next_at == at + 1
    }
    shared = neighbours.intersection(itertools.pairwise(terms.sequence))
    return sum(terms.weights[one] + terms.weights[other] for one, other in shared) / 2
