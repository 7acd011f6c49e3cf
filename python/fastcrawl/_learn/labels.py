"""Proposes paths that find a value by the label before it or above it, wherever that stands on a page."""

import itertools
import re
from collections.abc import Iterator

from lxml import etree

from fastcrawl._content.lxml_trees import Element
from fastcrawl._learn.paths import HEADINGS, sibling_around, ways_down
from fastcrawl._learn.places import PageText, Place, TextNode, lineage
from fastcrawl._learn.steps import Basis, Path, is_crowded, literal, steps_of, tag_of
from fastcrawl._learn.values import fold, normalize_space

MAX_LABEL_CHARS = 40
COLONS = (":", "：")
_NODES_TO_TRY = 3
_MAX_BLOCKS = 2
_COST_OF_DOUBT = 4.0
"""For a text that comes before the value, but may be no label."""
_MAX_SIBLINGS_BETWEEN = 4
_LABEL_TAGS = frozenset(("th", "dt", "label", "b", "strong", "u", "h2", "h3", "h4", "h5", "h6", "legend"))
_CELLS = ("td", "th")
_NEXT_NODE = "following-sibling::node()[normalize-space() or self::br][1]"
_NEXT_WORDS = r'following-sibling::node()[re:test(., "\w") or self::br][1]'
_LAST_WORDS = re.compile(r"[^\W\d][^\d|,;:·•/]*[:：#]?\W*$")


def paths_by_label(
    place: Place, page: PageText, scope: Element | None, taken: frozenset[str], *, is_list: bool
) -> Iterator[Path]:
    """Yields the paths to a place from its label, which is none of the item's values in `taken`."""
    start = "//" if scope is None else ".//"
    if scope is not None and (run := sibling_around(place.element, scope)):
        scope, start = run[0], f"{run[1]}//"
    paths = [*_in_same_text(place), *_after_image(place, page)]
    if scope is None:
        paths += _in_column(place)
    for node in page.nodes_before(place, _NODES_TO_TRY):
        if scope is not None and scope not in lineage(node.parent):
            break
        if (
            _may_be_label(node.text)
            and fold(node.text) not in taken
            and not _is_in_heading_with(node, page, taken)
        ):
            found = list(_from_label(node, place, page, is_list))
            paths += found
            if any(path.basis is Basis.LABEL for path in found):
                break
    for block in _blocks_around(place, page, scope):
        for path in paths:
            yield path._replace(xpath=start + block.xpath + path.xpath, cost=path.cost + block.cost)


def _blocks_around(place: Place, page: PageText, scope: Element | None) -> list[Path]:
    """Gives the beginnings of paths that look for a label anywhere, or only in a named block."""
    ancestors = itertools.takewhile(lambda each: each is not scope, place.element.iterancestors())
    larger = (each for each in ancestors if len(page.nodes_in(each)) > 2 and each.tag != "tr")
    named = (step for each in larger for step in steps_of(each)[:1] if step.basis is Basis.NAME)
    blocks = [step._replace(xpath=f"{step.xpath}//") for step in itertools.islice(named, _MAX_BLOCKS)]
    return [Path(None, "", 0.0, Basis.LABEL), *blocks]


def _after_image(place: Place, page: PageText) -> Iterator[Path]:
    """Yields the paths from a label that is a picture, in the cell before the value's or beside the value."""
    for holder in itertools.islice(lineage(place.element), _MAX_SIBLINGS_BETWEEN):
        label = next(holder.itersiblings(etree.Element, preceding=True), None)
        image = None if label is None or page.nodes_in(label) else next(label.iter("img"), None)
        if label is None or image is None or place.node or place.attribute:
            continue
        file_name = (image.get("src") or "").rpartition("/")[2]
        tests = [f"@alt={literal(alt)}"] if _may_be_label(alt := image.get("alt") or "") else []
        tests += [f"contains(@src, {literal(file_name)})"] if _may_be_label(file_name) else []
        for test in tests[:1]:
            start = (
                f"img[{test}]"
                if label is image
                else f"{tag_of(label)}[.//img[{test}]][not(normalize-space())]"
            )
            for way in ways_down(holder, place.element)[:1]:
                yield Path(None, f"{start}/following-sibling::*[1]{way.xpath}", 2.0 + way.cost, Basis.FORM)


def _is_in_heading_with(node: TextNode, page: PageText, taken: frozenset[str]) -> bool:
    """Whether a text is part of a heading that has one of the item's values, and so is the item's own."""
    heading = next((each for each in lineage(node.parent) if each.tag in HEADINGS), None)
    return heading is not None and any(fold(each.text) in taken for each in page.nodes_in(heading))


def _may_be_label(text: str) -> bool:
    text = text.strip()
    return len(text) <= MAX_LABEL_CHARS and sum(map(str.isalpha, text)) > sum(map(str.isdigit, text))


def _in_same_text(place: Place) -> Iterator[Path]:
    """Yields the paths to a text such as "Publisher: Penguin"."""
    if place.attribute:
        return
    tag = tag_of(place.element)
    targets = ["text()", f"{tag}/text()"] if place.node else [tag] if len(place.element) else [tag, "text()"]
    words = _LAST_WORDS.search(place.before[-MAX_LABEL_CHARS:])
    if words:
        up_to_colon = re.match(r".*[:：]", words[0])
        label = (up_to_colon or words)[0].strip()
        basis = Basis.LABEL if up_to_colon else Basis.FORM
        for number, target in enumerate(targets):
            cost = 1.0 + 0.2 * number
            if place.before.startswith(label):
                yield Path(None, f"{target}[starts-with(normalize-space(), {literal(label)})]", cost, basis)
            if target.endswith("text()") or tag == "script":
                yield Path(None, f"{target}[contains(., {literal(label)})]", cost + 0.5, basis)
    elif unit := re.match(r"\s*([^\W\d]{2,20})", place.after):
        yield Path(None, f"{tag}/text()[contains(., {literal(unit[0])})]", 2.0, Basis.STRUCTURE)


def _in_column(place: Place) -> Iterator[Path]:
    """Yields the path to a cell under a heading, in a table whose columns may vary."""
    cell = next((each for each in lineage(place.element) if each.tag == "td"), None)
    row = None if cell is None else cell.getparent()
    if cell is None or row is None or place.node or is_crowded(row.getparent()):
        return
    above = row.xpath("preceding-sibling::tr | parent::tbody/preceding-sibling::thead/tr")
    headings = list(above[0].iterchildren(*_CELLS)) if len(above) == 1 else []
    cells = list(row.iterchildren(*_CELLS))
    if (
        len(headings) != len(cells)
        or len(cells) < 2
        or not all(_may_be_label(_text_of(each)) for each in headings)
    ):
        return
    if len(cells) == 2 and headings[1].tag != "th":
        # Two columns of plain cells are more often labels beside their values.
        return
    own = headings[cells.index(cell)]
    heading = f"{own.tag}[normalize-space()={literal(_text_of(own))}]"
    column = f"count((//{heading})[1]/preceding-sibling::*) + 1"
    for way in ways_down(cell, place.element)[:1]:
        yield Path(None, f"{heading}/following::tr[1]/*[{column}]{way.xpath}", 2.0 + way.cost, Basis.LABEL)


def _from_label(node: TextNode, place: Place, page: PageText, is_list: bool) -> Iterator[Path]:
    """Yields the paths from a label to the sibling of it, or of its ancestor, that holds the place."""
    holders = list(lineage(place.element))
    around_label = list(lineage(node.parent))
    shared = set(holders)
    parent = next(each for each in around_label if each in shared)
    if (parent is place.element and not place.node) or is_crowded(parent):
        return
    label = None if parent is node.parent else around_label[around_label.index(parent) - 1]
    holder = None if parent is place.element else holders[holders.index(parent) - 1]
    if place.node and holder is not None:
        return
    text = normalize_space(node.text) if label is None else _text_of(label)
    if not _may_be_label(text) or re.search(r":\s*\w", text):
        return
    is_adjacent = not any(map(_has_words, _nodes_between(node, label, place, page)))
    tags = {each.tag for each in around_label[: around_label.index(parent)]}
    is_firm = is_adjacent and _is_firm(text, label, tags)
    basis = Basis.LABEL if is_firm else Basis.STRUCTURE if is_adjacent and "a" not in tags else Basis.POSITION
    name = "text()" if label is None else tag_of(label)
    for test, own_cost in _tests_of(text):
        test_cost = own_cost + (_COST_OF_DOUBT if basis is Basis.POSITION else 0.0)
        for move, cost in _moves(f"{name}[{test}]", label, holder, is_list):
            if holder is None:
                yield Path(None, move, test_cost + cost, basis)
                continue
            for way in ways_down(holder, place.element):
                is_sure = way.basis is not Basis.POSITION
                way_basis = basis if is_sure else min(basis, Basis.STRUCTURE)
                yield Path(None, move + way.xpath, test_cost + cost + way.cost, way_basis)


def _nodes_between(node: TextNode, label: Element | None, place: Place, page: PageText) -> list[TextNode]:
    """Gives the texts between a label and a place, but for those in the same cell as the place."""
    between = []
    for each in page.nodes_before(place, _NODES_TO_TRY):
        if each is node or (label is not None and label in lineage(each.parent)):
            break
        between.append(each)
    cell = next((each for each in lineage(place.element) if each.tag in ("td", "dd")), None)
    if cell is not None and cell not in lineage(node.parent):
        return [each for each in between if cell not in lineage(each.parent)]
    return between


def _has_words(node: TextNode) -> bool:
    """The number of an entry in a list is no word."""
    return any(map(str.isalnum, node.text)) and not re.fullmatch(r"\d+[.)]", node.text.strip())


def _is_firm(text: str, label: Element | None, tags: set[object]) -> bool:
    """Whether a text is marked as a label, so that a page without it lacks the field."""
    if text.strip().endswith(COLONS) or tags & {"th", "dt", "label"}:
        return True
    if label is None or "a" in tags or "h1" in tags:
        return False
    is_first_of_pair = len(label.xpath("../*")) == 2 and label.getprevious() is None
    is_named = bool(re.search("label|name|key|term", label.get("class") or ""))
    return bool(tags & _LABEL_TAGS) or (is_first_of_pair and (label.tag == "td" or is_named))


def _tests_of(text: str) -> Iterator[tuple[str, float]]:
    """Yields the predicates that find a label, each with its cost."""
    bare = text.strip()
    if text != bare and text.startswith(bare) and bare.endswith(COLONS):
        yield f"starts-with(normalize-space(), {literal(bare)})", 0.9
    yield f"normalize-space()={literal(text)}", 1.0
    if word := re.fullmatch(r"(.*[a-z]{3}?)(s?)(\W*)", text):
        singular = word[1].removesuffix("s")
        other = singular + word[3] if word[1].endswith("s") or word[2] else f"{singular}s{word[3]}"
        yield f"normalize-space()={literal(text)} or normalize-space()={literal(other)}", 2.0


def _moves(
    start: str, label: Element | None, holder: Element | None, is_list: bool
) -> Iterator[tuple[str, float]]:
    """Yields the paths from a label to its sibling `holder`, or to the text after it, with their costs."""
    is_cell = holder is not None and holder.tag in ("td", "dd", "tr")
    if not is_cell:
        # A line break ends the search, so that an empty value does not give the next label.
        yield f"{start}/{_NEXT_NODE}", 0.3
        yield f"{start}/{_NEXT_WORDS}", 0.6
    if holder is None:
        yield f"{start}/following-sibling::text()[1]", 0.7
        return
    tag = tag_of(holder)
    earlier = holder.itersiblings(etree.Element, preceding=True)
    distance = next((number for number, each in enumerate(earlier, 1) if each is label), 1)
    if distance == 1 and holder.tag == "td":
        yield f"{start}/following-sibling::td[1]", 0.0
    elif distance <= _MAX_SIBLINGS_BETWEEN:
        yield f"{start}/following-sibling::*[{distance}][self::{tag}]", 0.1 if is_cell else 0.5
    if is_list:
        yield f"{start}/following-sibling::{tag}", 0.6
        if label is not None:
            yield f"{tag}[preceding-sibling::{tag_of(label)}[1]/self::{start}]", 0.4


def _text_of(element: Element) -> str:
    return normalize_space(str(element.xpath("string()")))
