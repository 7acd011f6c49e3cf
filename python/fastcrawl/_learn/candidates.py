"""Proposes the selectors that may give a field, from the places of its value on an example."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fastcrawl._content.lxml_trees import Element
from fastcrawl._learn.cuts import WHOLE, Cut, cuts_for, splits_for
from fastcrawl._learn.labels import COLONS, paths_by_label
from fastcrawl._learn.paths import paths_to
from fastcrawl._learn.places import PageText, Place, lineage, with_condition
from fastcrawl._learn.steps import NOT_STRUCK, STRUCK_TAGS, Basis, Path, literal, steps_of
from fastcrawl._learn.values import CENTS, CURRENCY_SIGN, is_price, normalize_space

_MAX_PLACES = 14
_PLACES_OF_A_SOURCE = 4
_PATHS_OF_A_BASIS = 40
_PATHS_OF_A_BASIS_TO_CUT = 8
_BLOCKS_AROUND_A_PRICE = 5
_PATHS_TO_A_BLOCK = 4
_MAX_TEXTS = 4_000
_XPATH_COST = 1.3
_OTHER_SPELLING_COST = 0.7
_USUAL_ATTRIBUTES = ("href", "src", "content", "datetime")


class Field(NamedTuple):
    name: str
    is_list: bool

    @property
    def key(self) -> str:
        """The name as `--select` takes it."""
        return f"{self.name}[]" if self.is_list else self.name


class Candidate(NamedTuple):
    """A selector, in its parts."""

    path: Path
    attribute: str | None = None
    cut: Cut = WHOLE
    source: str = ""
    """The tags down to the value. Candidates of different sources confirm each other."""

    @property
    def is_css(self) -> bool:
        return self.path.css is not None and self.cut == WHOLE

    @property
    def selector(self) -> str:
        if self.is_css:
            return f"{self.path.css}@{self.attribute}" if self.attribute else str(self.path.css)
        xpath = f"{self.path.xpath}/@{self.attribute}" if self.attribute else self.path.xpath
        return f"xpath:{self.cut.around(xpath)}"

    @property
    def cost(self) -> float:
        return self.path.cost + self.cut.cost + (0.0 if self.is_css else _XPATH_COST)

    @property
    def all_matches(self) -> str:
        """The selector for all the nodes among which this one takes its value."""
        if self.is_css:
            return self.selector
        xpath = re.sub(r"\)\[(?:1|last\(\))\]$", ")", self.path.xpath)
        return Candidate(self.path._replace(css=None, xpath=xpath), self.attribute).selector

    def in_xpath(self) -> "Candidate":
        return self._replace(path=self.path._replace(css=None))


class Sought(NamedTuple):
    """A field's values on one example."""

    page: PageText
    scope: Element | None
    """The element of their record, if the page has records."""
    values: Sequence[str]
    taken: frozenset[str]
    """All the values of the item, folded."""


def propose(field: Field, sought: Sought) -> list[Candidate]:
    """Gives the candidates for a field, the cheapest first. None has been tried yet."""
    places = _best_places(sought.page, sought.values[0], sought.scope)
    found = (each for place in places for each in _candidates_at(place, field, sought))
    return sorted(found, key=lambda candidate: candidate.cost)


def union_of(first: Candidate, second: Candidate) -> Candidate | None:
    """Joins two candidates, if they read their nodes in the same way."""
    cuts = {first.cut, second.cut} - {WHOLE}
    if first.attribute != second.attribute or (first.cut != second.cut and any(cut.cost for cut in cuts)):
        return None
    css = f"{first.path.css}, {second.path.css}" if first.path.css and second.path.css else None
    xpath = f"({first.path.xpath} | {second.path.xpath})"
    path = Path(css, xpath, first.path.cost + second.path.cost, min(first.path.basis, second.path.basis))
    return first._replace(path=path, cut=cuts.pop() if cuts else WHOLE)


def with_guard(candidate: Candidate, guard: Path) -> Candidate | None:
    """Makes a candidate that is no union match only on the pages where a guard does."""
    path = candidate.path
    if " | " in path.xpath:
        return None
    css = f"{guard.css} {path.css}" if guard.css and path.css else None
    xpath = with_condition(path.xpath, guard.xpath)
    return candidate._replace(path=Path(css, xpath, path.cost + guard.cost, path.basis))


def _best_places(page: PageText, value: str, scope: Element | None) -> list[Place]:
    """Chooses a few places of a value, with whole texts before parts, and from all over the page."""
    places = page.places_of(value)
    if scope is not None:
        inside = [place for place in places if scope in lineage(place.element)]
        places = inside or [place for place in places if scope.getparent() in lineage(place.element)]
    as_typed = [place for place in places if place.value.split() == value.split()]
    if any(place.is_whole and not place.attribute for place in as_typed):
        places = as_typed
    by_source: dict[str, list[Place]] = {}
    for place in sorted(places, key=_cost_of_place):
        by_source.setdefault(_source_of(place), []).append(place)
    chosen = (place for alike in by_source.values() for place in alike[:_PLACES_OF_A_SOURCE])
    return sorted(chosen, key=_cost_of_place)[:_MAX_PLACES]


def _cost_of_place(place: Place) -> float:
    cost = 0.0
    if not place.is_whole:
        is_after_label = place.before.strip().endswith(":")
        cost += 0.2 if is_after_label else 0.5 + min(len(place.before + place.after) / 100, 1.5)
    if place.attribute and place.attribute not in _USUAL_ATTRIBUTES:
        cost += 0.6
    if place.element.tag in ("title", "meta", "script", "option"):
        cost += 0.6
    return cost


def _source_of(place: Place) -> str:
    """Names where a value comes from. An element and the inline ones that wrap its text count as one."""
    holders = itertools.dropwhile(_is_only_child, lineage(place.element))
    return "/".join(str(each.tag) for each in holders) + f"@{place.attribute or ''}"


def _is_only_child(element: Element) -> bool:
    parent = element.getparent()
    return parent is not None and len(parent) == 1


def _candidates_at(place: Place, field: Field, sought: Sought) -> Iterator[Candidate]:
    cuts = cuts_for(place)
    if field.is_list:
        cuts = [*([WHOLE] if place.is_whole else []), *splits_for(place, sought.values)]
    paths = _paths_to_place(place, sought, field.is_list)
    if not field.is_list and not place.attribute and is_price(place.before + place.value + place.after):
        paths += _paths_to_price(place, sought)
    if not field.is_list:
        paths = [path for path in paths if not _is_named_after(path, place.value)]
    extra_cost = _cost_of_place(place)
    if place.value != sought.values[0] and not place.attribute:
        extra_cost += _OTHER_SPELLING_COST
    source = _source_of(place)
    for cut in cuts:
        for path in _cheapest(paths, _PATHS_OF_A_BASIS if cut == WHOLE else _PATHS_OF_A_BASIS_TO_CUT):
            # A path that may end in a text node needs its spaces collapsed, as an element's are.
            is_text = cut == WHOLE and not field.is_list and not place.attribute and _may_be_text(path)
            own_cut = WHOLE.then("normalize-space") if is_text else cut
            xpath = path.xpath if sought.scope is not None else sought.page.anchored(path.xpath)
            own_path = path._replace(xpath=xpath, cost=path.cost + extra_cost)
            yield Candidate(own_path, place.attribute, own_cut, source)


def _is_named_after(path: Path, value: str) -> bool:
    """Whether a path has a class or an id that spells the value, as `.in-stock` does, and so no other."""
    names = re.findall(r'(?:has-class\(|@id=|, )"([^"]*)"', path.xpath)
    return any(_letters_of(name) == _letters_of(value) != "" for name in names)


def _letters_of(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _may_be_text(path: Path) -> bool:
    return bool(re.search(r"(?:text|node)\(\)(?:\[[^\[\]]*\]|\))*$", path.xpath))


def _cheapest(paths: list[Path], count: int) -> Iterator[Path]:
    for basis in Basis:
        alike = dict.fromkeys(path for path in paths if path.basis is basis)
        yield from sorted(alike, key=lambda path: path.cost)[:count]


def _paths_to_place(place: Place, sought: Sought, is_list: bool) -> list[Path]:
    paths = list(paths_to(place.element, sought.page, sought.scope))
    if place.node:
        paths = [each for path in paths for each in _paths_to_text(path, place, sought.page, is_list)]
    return [*paths, *paths_by_label(place, sought.page, sought.scope, sought.taken, is_list=is_list)]


def _paths_to_text(path: Path, place: Place, page: PageText, is_list: bool) -> Iterator[Path]:
    """Extends the path to an element to one of its own text nodes."""
    texts = f"{path.xpath}/text()[normalize-space()]"
    own = [node for node in page.nodes_in(place.element) if node.parent is place.element]
    if is_list or len(own) == 1:
        yield Path(None, texts, path.cost + 0.5, path.basis)
        return
    number = next(number for number, node in enumerate(own, 1) if node is place.node)
    basis = min(path.basis, Basis.STRUCTURE) if number == 1 else Basis.POSITION
    yield Path(None, f"{texts}[{number}]", path.cost + 1.0, basis)
    if number == len(own):
        yield Path(None, f"{texts}[last()]", path.cost + 1.0, Basis.POSITION)


def _paths_to_price(place: Place, sought: Sought) -> Iterator[Path]:
    """Yields the paths to the first or last price in a block that is not struck out, as a sale needs."""
    if any(each.tag in STRUCK_TAGS for each in lineage(place.element)):
        return
    # libxml2 takes quadratic time for these paths if they match very many blocks.
    if len(sought.page.nodes_in(sought.page.root if sought.scope is None else sought.scope)) > _MAX_TEXTS:
        return
    sign = CURRENCY_SIGN.search(place.before + place.value + place.after)
    test = f"contains(., {literal(sign[0])})" if sign else f're:test(., "{CENTS}")'
    ends = [f"//text()[{test}]{NOT_STRUCK}"]
    if not place.node:
        ends += [f"//{step.xpath}{NOT_STRUCK}" for step in steps_of(place.element)[:1]]
    for distance, block in enumerate(itertools.islice(lineage(place.element), _BLOCKS_AROUND_A_PRICE)):
        first = normalize_space(next((node.text for node in sought.page.nodes_in(block)), ""))
        label = first if first.endswith(COLONS) else ""
        paths = _paths_to_place(Place(block, place.value, label), sought, is_list=False)
        paths.sort(key=lambda path: (-path.basis, path.cost))
        for path, end in itertools.product(paths[:_PATHS_TO_A_BLOCK], ends):
            is_close = sought.page.has_same_text(block, place.element) or path.basis is Basis.LABEL
            basis = max(path.basis, Basis.FORM) if is_close else Basis.FORM
            cost = path.cost + 1.0 + 0.3 * distance
            yield Path(None, f"({path.xpath}{end})[1]", cost, basis)
            yield Path(None, f"({path.xpath}{end})[last()]", cost + 0.4, Basis.FORM)
        if block is sought.scope:
            return
