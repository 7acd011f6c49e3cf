"""Proposes paths to an element by its names, its ancestors, its siblings and its position."""

import itertools
from collections.abc import Iterator, Sequence

from lxml import etree

from fastcrawl._content.lxml_trees import Element
from fastcrawl._learn.places import PageText, lineage
from fastcrawl._learn.steps import Basis, Path, is_crowded, position_step, steps_of, tag_of, tag_step

_MAX_ANCESTORS = 14
_MAX_CHILD_STEPS = 7
_MAX_DEPTH = 40
_TEXTS_OF_A_LABEL = 2
_STEPS_OF_THE_ELEMENT = 5
_STEPS_OF_AN_ANCESTOR = 3
_STEPS_OF_THE_BODY = 12
HEADINGS = ("h1", "h2", "h3", "h4")
_LANDMARKS = ("main", "article", "header", "footer", "aside", "nav", "figure", "form", *HEADINGS)
_ROW_GROUPS = ("tbody", "thead", "tfoot")


def paths_to(element: Element, page: PageText, scope: Element | None) -> Iterator[Path]:
    """Yields paths from a record, or from the whole page if `scope` is None."""
    if element is scope:
        yield Path(":scope", ".", 2.0, Basis.STRUCTURE)
    elif scope is not None and scope not in lineage(element):
        yield from _from_earlier_sibling(element, scope)
    else:
        start = "//" if scope is None else ".//"
        for path in _descending(element, page, scope):
            yield path._replace(xpath=start + path.xpath)
        yield from _from_the_top(element, scope)


def ways_down(top: Element, element: Element) -> list[Path]:
    """Gives the ends of paths that lead from an element to itself or to one inside it, in XPath."""
    if top is element:
        return [Path(None, "", 0.0, Basis.NAME)]
    ways = [Path(None, f"//{step.xpath}", step.cost / 2, step.basis) for step in steps_of(element)[:2]]
    counted = child_path(_between(top, element), is_counted=True)
    return [*ways, counted._replace(css=None, cost=counted.cost + 0.5)]


def child_path(elements: Sequence[Element], *, is_counted: bool, from_end: bool = False) -> Path:
    """Gives the end of a path through some elements, each a child of the one before.

    Only a browser adds `<tbody>`, so the path takes any descendant for a table's row.
    """
    css = xpath = ""
    cost, basis = 0.0, Basis.STRUCTURE
    for element in elements:
        if element.tag in _ROW_GROUPS:
            continue
        step = position_step(element, from_end=from_end) if is_counted else tag_step(element)
        is_row = element.tag == "tr"
        css += f" {step.css}" if is_row else f" > {step.css}"
        xpath += f"//{step.xpath}" if is_row else f"/{step.xpath}"
        cost += step.cost if is_counted else 0.4
        basis = min(basis, step.basis)
    return Path(css, xpath, cost + 1.2, basis)


def route(scope: Element, element: Element) -> str | None:
    """Gives the XPath of bare tags from a record to an element inside it."""
    if element is scope or scope not in lineage(element):
        return None
    return ("." + child_path(_between(scope, element), is_counted=False).xpath).removeprefix("./")


def _descending(element: Element, page: PageText, scope: Element | None) -> Iterator[Path]:
    own = steps_of(element)
    yield from own
    if scope is not None and element.tag in HEADINGS:
        yield tag_step(element)._replace(cost=1.0, basis=Basis.NAME)
    own = list(dict.fromkeys([*own[:_STEPS_OF_THE_ELEMENT], tag_step(element)]))
    yield from _after_sibling(element, own[:2])
    ancestors = list(itertools.takewhile(lambda each: each is not scope, element.iterancestors()))
    nearest = ancestors[:_MAX_ANCESTORS]
    for distance, ancestor in enumerate(nearest + ancestors[len(nearest) :][-2:]):
        is_wrapper = page.has_same_text(ancestor, element) or _wraps_list(ancestor, element, page)
        # A record's heading names what is in it, as a page's h1 does.
        is_heading = scope is not None and ancestor.tag in HEADINGS
        for anchor in _anchors(ancestor):
            for step in own:
                basis = max(step.basis, anchor.basis) if is_wrapper else step.basis
                basis = max(basis, Basis.NAME) if is_heading and basis > Basis.POSITION else basis
                cost = anchor.cost + step.cost + 0.04 * distance - 0.5
                path = Path(f"{anchor.css} {step.css}", f"{anchor.xpath}//{step.xpath}", cost, basis)
                yield path._replace(basis=Basis.POSITION) if anchor.basis is Basis.POSITION else path
            if distance < _MAX_CHILD_STEPS:
                yield from (_joined(anchor, end) for end in _child_paths(_between(ancestor, element)))
        if distance < 2:
            for sibling in _after_sibling(ancestor, [tag_step(ancestor)]):
                yield _joined(sibling, child_path(_between(ancestor, element), is_counted=False))
        if distance < 3:
            tags = child_path(_between(ancestor, element), is_counted=False)
            yield _joined(tag_step(ancestor), tags)
            if element.tag in ("td", "th"):
                yield _joined(tag_step(ancestor), child_path([element], is_counted=True))


def _wraps_list(ancestor: Element, element: Element, page: PageText) -> bool:
    """Whether an ancestor holds only the list of which an element is an entry, and perhaps its label."""
    entry = next((each for each in itertools.islice(lineage(element), 2) if each.tag == "li"), None)
    entries = None if entry is None else entry.getparent()
    if entries is None or len(entries) < 2:
        return False
    return 0 <= len(page.nodes_in(ancestor)) - len(page.nodes_in(entries)) <= _TEXTS_OF_A_LABEL


def _anchors(ancestor: Element) -> list[Path]:
    """Gives the steps that say more of an ancestor than a common tag does."""
    bare = tag_step(ancestor)
    steps = [step for step in steps_of(ancestor) if step != bare or ancestor.tag in _LANDMARKS]
    by_xpath = {step.xpath: step for step in reversed(steps)}
    steps = sorted(by_xpath.values(), key=lambda step: step.cost)
    return steps[: _STEPS_OF_THE_BODY if ancestor.tag == "body" else _STEPS_OF_AN_ANCESTOR]


def _child_paths(elements: list[Element]) -> Iterator[Path]:
    yield child_path(elements, is_counted=False)
    yield child_path(elements, is_counted=True)
    yield child_path(elements, is_counted=True, from_end=True)
    if len(elements) > 1:
        first = child_path(elements[:1], is_counted=True)
        yield _joined(first, child_path(elements[1:], is_counted=False)._replace(cost=0.4 * len(elements)))


def _after_sibling(element: Element, own: list[Path]) -> Iterator[Path]:
    sibling = next(element.itersiblings(etree.Element, preceding=True), None)
    if sibling is None or is_crowded(element.getparent()):
        return
    for anchor in _anchors(sibling)[:2]:
        for step in own:
            xpath = f"{anchor.xpath}/following-sibling::*[1]/self::{step.xpath}"
            basis = min(anchor.basis, max(step.basis, Basis.STRUCTURE))
            yield Path(f"{anchor.css} + {step.css}", xpath, anchor.cost + step.cost - 0.3, basis)


def _from_the_top(element: Element, scope: Element | None) -> Iterator[Path]:
    """Yields the paths through every ancestor, for pages whose elements have no names."""
    if scope is not None:
        for end in _child_paths(_between(scope, element)):
            yield Path(None, "." + end.xpath, end.cost, end.basis)
        if element.tag in ("td", "th") and element.getparent() is scope:
            step = position_step(element)
            yield step._replace(xpath=f"./{step.xpath}")
        return
    elements = list(lineage(element))[-2::-1]
    if 0 < len(elements) <= _MAX_DEPTH:
        for end in _child_paths(elements):
            yield Path(f"html{end.css}".removeprefix("html > "), "/" + end.xpath, end.cost + 1, end.basis)


def sibling_around(element: Element, scope: Element) -> tuple[Element, str] | None:
    """Finds an element in a record that is a run of siblings, such as a `<dt>` with its `<dd>`.

    Gives the sibling that holds it, and the XPath to that from the first of the run.
    """
    ancestors = set(lineage(element))
    siblings = itertools.islice(scope.itersiblings(etree.Element), _MAX_CHILD_STEPS)
    for number, sibling in enumerate(siblings, 1):
        if sibling in ancestors:
            return sibling, f"following-sibling::*[{number}][self::{tag_of(sibling)}]"
    return None


def _from_earlier_sibling(element: Element, scope: Element) -> Iterator[Path]:
    if found := sibling_around(element, scope):
        sibling, start = found
        for way in ways_down(sibling, element):
            yield Path(None, start + way.xpath, 2.0 + way.cost, min(way.basis, Basis.FORM))


def _between(ancestor: Element, element: Element) -> list[Element]:
    """Gives the elements from an ancestor's child down to an element."""
    return list(itertools.takewhile(lambda each: each is not ancestor, lineage(element)))[::-1]


def _joined(start: Path, end: Path) -> Path:
    basis = min(start.basis, end.basis)
    return Path(f"{start.css}{end.css}", start.xpath + end.xpath, start.cost + end.cost, basis)
