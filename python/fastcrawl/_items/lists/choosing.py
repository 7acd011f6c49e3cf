"""Scores the candidates for a page's main list, and orders them."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from fastcrawl._items.lists.outline import AUTHOR, DATE, HEADING, IMAGE, OWN_LINK, PRICE, TITLE_LINK, Node
from fastcrawl._items.lists.plausibility import are_posts, are_records
from fastcrawl._items.lists.records import ITEM_TAGS, MAX_TEASER_CHARS, Record, have_mostly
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
BEFORE_HEADLINE, HIDDEN, IN_CAROUSEL, OUTSIDE_MAIN, UNLINKED, CELLS = 0.25, 0.3, 0.5, 0.4, 0.6, 0.5
BEFORE_PAGER, BETWEEN_HEADLINE_AND_PAGER = 2.5, 2.0
"""Each of these multiplies the score of a candidate that is so."""
MIN_INNER_SHARE, MIN_RECORDS_OF_ROW = 0.6, 1.5
"""A row or a section has so much of its text in its records, and on average so many of those."""
MAX_RICHNESS_OF_PART = 0.65
MAX_LIKE_PARTS = 3

_MARK_WEIGHTS = {IMAGE: 1.2, PRICE: 2.5, DATE: 1.0, HEADING: 0.4, TITLE_LINK: 0.8, AUTHOR: 0.8}
_CAROUSEL_WORDS = frozenset({"carousel", "slider", "swiper", "slick", "slides", "slideshow", "splide", "owl"})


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

    @property
    def are_posts(self) -> bool:
        return are_posts(self.records)

    def has_mostly(self, marks: int) -> bool:
        return have_mostly(self.records, marks)

    def record_around(self, node: Node) -> Record | None:
        index = bisect_right(self.records, node.order, key=lambda record: record.first.order) - 1
        return self.records[index] if index >= 0 and self.records[index].holds(node) else None


def rank(groups: Iterable[list[Record]], regions: Regions) -> list[Candidate]:
    """Gives the likeliest lists, the best first. Rows and sections give way to the records in them."""
    places = _Places(regions)
    scored = (_scored(records, places, regions) for records in groups)
    best = sorted(filter(None, scored), key=lambda each: each.score, reverse=True)[:MAX_CANDIDATES]
    return _at_record_level(best)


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
    return 2 * sum(bool(record.marks & OWN_LINK) for record in records) > len(records)


def _scored(records: list[Record], places: _Places, regions: Regions) -> Candidate | None:
    sample = records[:: len(records) // MAX_SAMPLE + 1]
    first = records[0].first
    if (first.parent and first.parent.link) or not are_records(sample):
        return None
    headline = regions.headline
    if headline and any(record.holds(headline) for record in records) and not _may_hold_headline(sample):
        return None
    richness = fmean(map(_richness, sample))
    score = richness**RICHNESS_EXPONENT * len(records) ** COUNT_EXPONENT * fmean(map(places.weight, sample))
    if not _are_linked(sample):
        score *= UNLINKED
    if first.tag == "td":
        score *= CELLS
    if regions.has_pager_after(records[-1].last):
        score *= BEFORE_PAGER
        if headline and 0 < first.offset - headline.offset <= headline.chars + FULL_TEXT_CHARS:
            score *= BETWEEN_HEADLINE_AND_PAGER
    return Candidate(records, richness, score)


def _may_hold_headline(records: list[Record]) -> bool:
    """Whether these may be the posts of a thread, of which the first has its subject."""
    are_dated_posts = records[0].is_named_as_post and have_mostly(records, DATE)
    return len(records) > 1 and (are_dated_posts or are_posts(records))


def _richness(record: Record) -> float:
    richness = sum(weight for mark, weight in _MARK_WEIGHTS.items() if record.marks & mark)
    richness += min((record.chars - record.link_chars) / FULL_TEXT_CHARS, 1.0)
    if record.links:
        richness += BARE_LINK + min(record.link_chars / FULL_LINK_CHARS, 1.0) / 2
    if not record.chars:
        richness /= 2
    # A product has a link for each of its colours. Any other element with so many is a menu or a section.
    is_product = record.marks & PRICE and record.chars <= MAX_TEASER_CHARS
    if record.links > MAX_RECORD_LINKS and not is_product:
        richness *= MAX_RECORD_LINKS / record.links
    return richness


def _at_record_level(best: list[Candidate]) -> list[Candidate]:
    """Leaves out the candidates that are the rows or sections around another's records, or their parts."""
    inner = [each for each in best if not any(_is_container_of(each, other) for other in best)]
    return [each for each in inner if not any(_are_parts_of(each, other) for other in inner)]


def _held(inner: Candidate, outer: Candidate) -> list[Record]:
    """Gives the records of one candidate that are within those of another."""
    pairs = ((record, outer.record_around(record.first)) for record in inner.records)
    return [record for record, around in pairs if around and around.first is not record.first]


def _are_parts_of(inner: Candidate, outer: Candidate) -> bool:
    """Whether each record of one candidate has a few of another's, which are poorer or have one link."""
    count = len(outer.records)
    if count < 3 or not outer.is_linked or len(inner.records) > MAX_LIKE_PARTS * count:
        return False
    is_poorer = inner.richness <= MAX_RICHNESS_OF_PART * outer.richness
    return (is_poorer or _repeat_links(inner, outer)) and len(_held(inner, outer)) == len(inner.records)


def _repeat_links(inner: Candidate, outer: Candidate) -> bool:
    links = {record.first.first_href for record in inner.records}
    return len(links) == len(outer.records) < len(inner.records)


def _is_container_of(outer: Candidate, inner: Candidate) -> bool:
    if inner is outer or len(inner.records) < len(outer.records) or (outer.is_linked and not inner.is_linked):
        return False
    held, top = _held(inner, outer), outer.records[0]
    if not held or _repeat_links(inner, outer):
        return False
    if len(outer.records) == 1 and len(held) > 1 and inner.is_rich and inner.is_linked:
        return True
    if len(top.parts) > 1 and not top.first.links and len(held) == len(outer.records):
        # Each record has a caption, such as its day, and may be whole without it.
        is_whole = inner.is_rich and inner.richness >= outer.richness - _MARK_WEIGHTS[DATE]
        return is_whole and len(held[0].parts) == 1
    is_item_list = held[0].first.tag in ITEM_TAGS and top.first.tag not in ITEM_TAGS
    if is_item_list and sum(record.links for record in held) == sum(record.links for record in outer.records):
        return inner.is_linked
    is_most = sum(record.chars for record in held) >= MIN_INNER_SHARE * outer.chars
    is_repeated = len(held) >= MIN_RECORDS_OF_ROW * len(outer.records)
    return is_most and is_repeated and inner.richness > MAX_RICHNESS_OF_PART * outer.richness
