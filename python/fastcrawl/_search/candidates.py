"""Finds the chunks that may answer a query, by their words, the words of links to them, or their meaning."""

from typing import TYPE_CHECKING

from fastcrawl._search.documents import PageFacts
from fastcrawl._search.features import FeatureReader
from fastcrawl._search.page_table import PageTable
from fastcrawl._search.postings import Match, Postings
from fastcrawl._search.query import Query
from fastcrawl._search.ranking import Candidate

if TYPE_CHECKING:
    from fastcrawl._search.vectors import Similarity

CANDIDATES = 80
SIMILAR_CHUNKS = 50
MAX_COPIES = 16
"""If copies crowd out the other matches, so many times as many are looked at."""
LINKED_TERMS = 2
LINKED_CHUNKS = 5
MAX_LINKED_TERM_CHUNKS = 2_000
"""The links with a commoner term take long to list, and say little."""


def find_candidates(
    query: Query, index: Postings, table: PageTable, limit: int, similarity: "Similarity | None"
) -> list[Candidate]:
    """Gives at least `limit` chunks if so many match. Of chunks with the same text, it gives one."""
    wanted = max(limit, CANDIDATES)
    copies = _by_content(index.best(query.boosts(), 2 * wanted))
    if len(copies) < wanted and sum(map(len, copies.values())) == 2 * wanted:
        copies = _by_content(index.best(query.boosts(), MAX_COPIES * wanted))
    chosen = dict(list(copies.items())[:wanted])
    for term in query.rarest_terms(LINKED_TERMS, MAX_LINKED_TERM_CHUNKS):
        chosen = _by_content(index.linked_with(term, LINKED_CHUNKS)) | chosen
    cosines = {}
    if similarity:
        similar = index.with_content(similarity.closest(SIMILAR_CHUNKS), MAX_COPIES * SIMILAR_CHUNKS)
        chosen = _by_content(similar) | chosen
        cosines = similarity.of(chosen.keys())
    pages = table.facts_of({match.page for matches in chosen.values() for match in matches})
    features = FeatureReader(query, index)
    candidates = []
    for matches in chosen.values():
        if match := _best_copy(matches, pages, features):
            chunk, page = index.read(match), pages[match.page]
            cosine = cosines.get(match.content_hash, 0.0)
            candidates.append(Candidate(chunk, page, features.of(chunk, page), cosine))
    return candidates


def _by_content(matches: list[Match]) -> dict[int, list[Match]]:
    copies: dict[int, list[Match]] = {}
    for match in matches:
        copies.setdefault(match.content_hash, []).append(match)
    return copies


def _best_copy(copies: list[Match], pages: dict[int, PageFacts], features: FeatureReader) -> Match | None:
    """The copy whose page's headline fits best, then the most linked, and then the first crawled."""

    def rank(match: Match) -> tuple[float, int, int]:
        page = pages[match.page]
        return features.in_headline(page), features.inlinks(page.place), -match.page

    present = [match for match in copies if match.page in pages]
    return max(present, key=rank) if len(present) > 1 else next(iter(present), None)
