"""`Query`: the terms of a question and of its synonyms, each with its weight."""

import functools
import itertools
import math
from collections.abc import Iterator
from importlib import resources
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._search.page_table import Totals
from fastcrawl._search.postings import Postings

MAX_CHARS = 2_000
MAX_TERMS = 32
"""Of a longer query, the rarest terms are used."""
SYNONYM_BOOST = 0.5
STOP_WORD_BOOST = 0.3
IDEOGRAPH_BOOST = 0.4
"""One ideograph says less than the pairs that it is in."""
_MAX_PHRASE_TERMS = 3
_STOP_WORDS = """a about am an and any are as at be been but by can could did didn do does doesn doing don for
    from get had has have how i if in into is isn it its just like make me my need no not of on or our please
    should so some than that the then there these this those to use using want was way we were what when where
    which who why will with would you your"""


class Terms(NamedTuple):
    """A query as the stemmer of one language reads it."""

    language: str
    sequence: list[str]
    """Its own terms, in their order."""
    boosts: dict[str, float]
    """How much each term counts, besides its rarity. It has synonyms too, but no term that no page has."""
    weights: dict[str, float]
    """Each term's boost times its rarity. Those of the query's own terms add up to about 1."""
    own: list[str]
    """Those of its own terms that have a weight and are no stop words."""


class Query:
    def __init__(self, text: str, totals: Totals, index: Postings) -> None:
        self.text = text[:MAX_CHARS].encode(errors="replace").decode()
        self.may_be_english = "".join(filter(str.isalpha, self.text)).isascii() and bool(self.text.strip())
        self.totals = totals
        self.chunks_with = functools.cache(index.chunks_with)
        self._is_in_links = functools.cache(index.is_in_links)
        languages = {"en", *map(_core.stemmer_language, totals.languages)}
        unscaled = [self._read(language) for language in sorted(languages)]
        scale = max(sum(each.weights.get(term, 0) for term in set(each.sequence)) for each in unscaled)
        scale = scale or max(sum(each.weights.values()) for each in unscaled)
        self._terms = {
            each.language: each._replace(
                weights={term: value / scale for term, value in each.weights.items()}
            )
            for each in unscaled
        }

    def terms_in(self, language: str) -> Terms:
        return self._terms.get(_core.stemmer_language(language), self._terms["en"])

    def boosts(self) -> dict[str, float]:
        """The terms by which chunks are looked up, with their weights apart from their rarity."""
        weights = {term: value for each in self._terms.values() for term, value in each.weights.items()}
        # Stop words are slow to look up, and serve only as a last resort.
        terms = [term for term in weights if term not in _stop_terms()] or weights
        return {term: weights[term] / self._rarity(term) for term in terms}

    def rarest_terms(self, count: int, max_chunks: int) -> list[str]:
        """The terms by which links are looked up. They may be in no chunk."""
        terms = {term for each in self._terms.values() for term in each.own}
        rare = (term for term in terms if self.chunks_with(term) <= max_chunks)
        return sorted(rare, key=lambda term: (self.chunks_with(term), term))[:count]

    def _read(self, language: str) -> Terms:
        sequence = _terms_of(self.text, language)
        known = (
            term for term in dict.fromkeys(sequence) if self.chunks_with(term) or self._is_in_links(term)
        )
        boosts = {term: _boost_of(term) for term in sorted(known, key=self.chunks_with)[:MAX_TERMS]}
        weights = {term: boost * self._rarity(term) for term, boost in boosts.items()}
        own = [term for term in boosts if term not in _stop_terms()]
        if language == "en":
            for phrase, synonym in itertools.islice(_synonyms_in(sequence), 2 * MAX_TERMS):
                if synonym not in boosts and self.chunks_with(synonym):
                    boosts[synonym] = SYNONYM_BOOST
                    # A rare synonym says no more than the word that it stands for.
                    rarity = min(self._rarity(synonym), sum(map(self._rarity, phrase)))
                    weights[synonym] = SYNONYM_BOOST * rarity
        return Terms(language, sequence, boosts, weights, own)

    def _rarity(self, term: str) -> float:
        """The inverse document frequency of BM25."""
        count = self.chunks_with(term)
        return math.log(1 + (max(0, self.totals.chunks - count) + 0.5) / (count + 0.5))


def _terms_of(text: str, language: str = "en") -> list[str]:
    return _core.search_terms([text], language)[0].split()


def _boost_of(term: str) -> float:
    if term in _stop_terms():
        return STOP_WORD_BOOST
    return IDEOGRAPH_BOOST if len(term) == 1 and not term.isascii() else 1.0


@functools.cache
def _stop_terms() -> frozenset[str]:
    return frozenset(_terms_of(_STOP_WORDS))


def _synonyms_in(sequence: list[str]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Gives each phrase of a query that has synonyms, with each of those."""
    for start in range(len(sequence)):
        for end in range(start + 1, min(start + _MAX_PHRASE_TERMS, len(sequence)) + 1):
            phrase = tuple(sequence[start:end])
            yield from ((phrase, synonym) for synonym in _synonyms().get(phrase, ()))


@functools.cache
def _synonyms() -> dict[tuple[str, ...], list[str]]:
    """Reads synonyms.txt, which describes its own format."""
    synonyms: dict[tuple[str, ...], list[str]] = {}
    for line in resources.files(__package__).joinpath("synonyms.txt").read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            phrases, _, meanings = line.partition(":")
            for phrase in phrases.split(","):
                synonyms.setdefault(tuple(_terms_of(phrase)), []).extend(_terms_of(meanings or phrases))
    return synonyms
