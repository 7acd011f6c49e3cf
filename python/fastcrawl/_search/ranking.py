"""Orders the candidates of a query by a weighted sum of their features."""

import operator
import re
from collections import Counter
from typing import NamedTuple

from fastcrawl._search import features
from fastcrawl._search.documents import PageFacts, StoredChunk

WEIGHTS = {
    "page_text": 6.69,
    "lead": 1.60,
    "headline": 0.89,
    "page_link_text": 1.93,
    "inlinks": 0.49,
    "link_density": -2.83,
    "other_version": -2.27,
    "other_language": -5.12,
    "text": 5.15,
    "heading": 0.74,
    "opening": 1.55,
    "window": 1.88,
    "pairs": 4.61,
    "anchor_link_text": 2.07,
    "length": 0.22,
    "position": -0.38,
}
"""`make train-search` fits them to the development questions, and prints them."""
SIMILARITY_WEIGHT = 19.4
"""`make train-search ARGS=--embeddings` fits it."""
REPEAT_PENALTY = 3.0
"""A chunk loses so much for each better one on its page, so that one page does not hide the others."""
CONTENTS_PENALTY = 3.0
"""A table of contents has the words of many sections, and answers nothing. The questions name only pages, so
this cannot be fitted to them."""
_CONTENTS_ENTRY = re.compile(r"^ *(?:- |\w+\\?\.\d).{0,80}$", re.MULTILINE)
_MIN_CONTENTS_ENTRIES = 8


class Candidate(NamedTuple):
    chunk: StoredChunk
    page: PageFacts
    features: tuple[float, ...]
    similarity: float
    """The cosine of its embedding and the query's, or 0 without embeddings."""


Scored = tuple[float, Candidate]


def best(candidates: list[Candidate], limit: int) -> list[Scored]:
    weights = [WEIGHTS[name] for name in features.NAMES]
    scored = []
    for each in candidates:
        score = sum(map(operator.mul, weights, each.features)) + SIMILARITY_WEIGHT * each.similarity
        scored.append((score - CONTENTS_PENALTY if _is_contents(each.chunk.markdown) else score, each))
    return in_order(scored)[:limit]


def _is_contents(markdown: str) -> bool:
    entries = _CONTENTS_ENTRY.findall(markdown)
    return len(entries) >= _MIN_CONTENTS_ENTRIES and sum(map(len, entries)) > 0.7 * len(markdown)


def in_order(candidates: list[Scored]) -> list[Scored]:
    """Sorts candidates from the best, after the penalty for repeating a page."""
    earlier: Counter[str] = Counter()
    penalized = []
    for score, candidate in sorted(candidates, key=_rank):
        penalized.append((score - REPEAT_PENALTY * earlier[candidate.page.place], candidate))
        earlier[candidate.page.place] += 1
    return sorted(penalized, key=_rank)


def _rank(scored: Scored) -> tuple[float, str]:
    return -round(scored[0], 6), scored[1].chunk.url
