"""Scores the candidates for a page's main list, and orders them."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean

from fastcrawl._items.lists.groups import ITEM_TAGS, Record
from fastcrawl._items.lists.outline import AUTHOR, DATE, HEADING, IMAGE, PRICE, Node
from fastcrawl._items.lists.regions import Regions

MAX_CANDIDATES = 12
MAX_SAMPLE = 30
"""A candidate is scored by so many of its records."""
COUNT_EXPONENT, RICHNESS_EXPONENT = 0.6, 1.5
"""Two records with a picture and a price outweigh thirty bare links."""
BARE_LINK = 0.5
MIN_RICHNESS = 2.5
"""A record has this much if it is a link with two more fields."""
FULL_LINK_CHARS, FULL_TEXT_CHARS = 60, 120
MAX_RECORD_LINKS = 25
MIN_LINK_SHARE_OF_SENTENCE = 0.15
BEFORE_HEADLINE, HIDDEN, IN_CAROUSEL, OUTSIDE_MAIN, UNLINKED, CELLS = 0.25, 0.3, 0.5, 0.4, 0.6, 0.5
"""Each of these multiplies the score of a candidate that is so."""
MIN_INNER_SHARE, MIN_INNER_RICHNESS = 0.6, 0.55

_MARK_WEIGHTS = {IMAGE: 1.2, PRICE: 2.5, DATE: 1.0, HEADING: 1.2, AUTHOR: 0.8}
_CAROUSEL_WORDS = frozenset({"carousel", "slider", "swiper", "slick", "slides", "slideshow", "splide", "owl"})
_PROSE_TAGS = frozenset({"p", "pre", "em", "strong", "b", "i", "code", "span", "font", "figure", "label"})


@dataclass(frozen=True)
class Candidate:
    records: list[Record]
    richness: float
    """How much a typical record has of what records have: a link, a heading, a picture, a price, a date."""
    score: float

    @property
    def chars(self) -> int:
        return sum(record.chars for record in self.records)

    @property
    def is_rich(self) -> bool:
        return self.richness >= MIN_RICHNESS

    @property
    def is_linked(self) -> bool:
        return _are_linked(self.records)

    def record_around(self, node: Node) -> Record | None:
        index = bisect_right(self.records, node.order, key=lambda record: record.first.order) - 1
        return self.records[index] if index >= 0 and self.records[index].holds(node) else None


def rank(groups: Iterable[list[Record]], regions: Regions) -> list[Candidate]:
    """Gives the likeliest lists, the best first. Rows and sections give way to the records in them."""
    places = _Places(regions)
    scored = (_scored(records, places) for records in groups)
    best = sorted(filter(None, scored), key=lambda each: each.score, reverse=True)[:MAX_CANDIDATES]
    return list(_without_containers(best))


class _Places:
    """Weighs where an element is on its page. Each ancestor is looked at once."""

    def __init__(self, regions: Regions) -> None:
        self._regions = regions
        self._factors: dict[Node, frozenset[float]] = {}

    def weight(self, record: Record) -> float:
        headline, main = self._regions.headline, self._regions.main
        weight = min(self._inherited(record.first), default=1.0)
        if headline and record.last.end < headline.order:
            weight *= BEFORE_HEADLINE
        if main and not main.holds(record.first):
            weight *= OUTSIDE_MAIN
        return weight

    def _inherited(self, node: Node) -> frozenset[float]:
        unknown = []
        factors: frozenset[float] = frozenset()
        for each in node.ancestors():
            if each in self._factors:
                factors = self._factors[each]
                break
            unknown.append(each)
        for each in reversed(unknown):
            if each.is_hidden:
                factors |= {HIDDEN}
            if not _CAROUSEL_WORDS.isdisjoint(each.words):
                factors |= {IN_CAROUSEL}
            self._factors[each] = factors
        return factors


def _are_linked(records: list[Record]) -> bool:
    return 2 * sum(bool(record.links) for record in records) > len(records)


def _scored(records: list[Record], places: _Places) -> Candidate | None:
    sample = records[:: len(records) // MAX_SAMPLE + 1]
    first = records[0].first
    if first.parent and first.parent.link:
        return None
    richness = fmean(map(_richness, sample))
    if not richness:
        return None
    score = richness**RICHNESS_EXPONENT * len(records) ** COUNT_EXPONENT * fmean(map(places.weight, sample))
    if not _are_linked(sample):
        score *= UNLINKED
    if first.tag == "td":
        score *= CELLS
    return Candidate(records, richness, score)


def _richness(record: Record) -> float:
    if _is_prose(record):
        return 0.0
    richness = sum(weight for mark, weight in _MARK_WEIGHTS.items() if record.marks & mark)
    richness += min((record.chars - record.link_chars) / FULL_TEXT_CHARS, 1.0)
    if record.links:
        richness += BARE_LINK + min(record.link_chars / FULL_LINK_CHARS, 1.0) / 2
    if not record.chars:
        richness /= 2
    if record.links > MAX_RECORD_LINKS:
        richness *= MAX_RECORD_LINKS / record.links
    return richness


def _is_prose(record: Record) -> bool:
    """Whether this is a paragraph or a bullet of a text: it has one field, or its links are in a sentence."""
    first = record.first
    if len(record.parts) > 1:
        return False
    if not record.links:
        return first.tag in _PROSE_TAGS or not _has_several_fields(first)
    if not first.has_own_text or first.tag not in ("p", "li") or record.marks & HEADING:
        return False
    opening = next(part for part in first.content if isinstance(part, Node) or part.strip())
    return isinstance(opening, str) and record.link_chars < record.chars * (1 - MIN_LINK_SHARE_OF_SENTENCE) / 2


def _has_several_fields(node: Node) -> bool:
    while True:
        filled = [child for child in node.children if child.chars]
        if len(filled) != 1 or node.has_own_text:
            break
        node = filled[0]
    if node.has_own_text:
        return any(child.classes or child.tag in ("cite", "footer", "time") for child in filled)
    return len({(child.tag, child.classes) for child in filled}) > 1 or (node.tag == "tr" and len(filled) > 1)


def _without_containers(best: list[Candidate]) -> Iterator[Candidate]:
    for outer in best:
        if not any(inner is not outer and _is_container_of(outer, inner) for inner in best):
            yield outer


def _is_container_of(outer: Candidate, inner: Candidate) -> bool:
    """Whether one candidate's records are only the rows or the sections that hold another's."""
    if len(inner.records) < len(outer.records) or (outer.is_linked and not inner.is_linked):
        return False
    pairs = [(record, outer.record_around(record.first)) for record in inner.records]
    held = [record for record, around in pairs if around and around.first is not record.first]
    if not held:
        return False
    is_item_list = held[0].first.tag in ITEM_TAGS and outer.records[0].first.tag not in ITEM_TAGS
    if is_item_list and sum(record.links for record in held) == sum(record.links for record in outer.records):
        return inner.is_linked
    is_most = sum(record.chars for record in held) >= MIN_INNER_SHARE * outer.chars
    return is_most and len(held) > len(outer.records) and inner.richness >= MIN_INNER_RICHNESS * outer.richness
