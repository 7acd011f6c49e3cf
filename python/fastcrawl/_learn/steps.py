"""Describes one element in the ways that may also hold on other pages, both in CSS and in XPath."""

import itertools
import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from fastcrawl._content.lxml_trees import Element


class Basis(IntEnum):
    """What a selector relies on, from the least to the most dependable."""

    POSITION = 1
    STRUCTURE = 2
    """Tags, looks, or the name of a larger block."""
    FORM = 3
    """The form of the value, as with the first price in a block that is not struck out."""
    NAME = 4
    """A class, an id or a property of the value's own element."""
    LABEL = 5


class Path(NamedTuple):
    """One step, or a whole way to some nodes. `css` is None if only XPath can say it."""

    css: str | None
    xpath: str
    cost: float
    """How hard it is to read, and how likely to break. A plain class costs about 1."""
    basis: Basis


STRUCK_TAGS = ("del", "s", "strike")
NOT_STRUCK = "[not(ancestor::del|ancestor::s|ancestor::strike)]"

_MAX_CLASSES = 8
_MAX_SIBLINGS = 1_000
_MAX_ATTRIBUTE_CHARS = 60
_IDENTIFIER = re.compile(r"[^\W\d][\w-]*")
_TAG = re.compile(r"[a-z][a-z0-9-]*")
_NAMING_TAGS = ("h1", "title", "time", "address", "caption", *STRUCK_TAGS, "ins")
_NAMING_ATTRIBUTES = (
    "itemprop", "property", "name", "rel", "data-testid", "data-test", "data-qa", "data-field", "data-label",
    "data-th", "data-role", "data-hook", "data-price-type", "data-source", "headers",
)  # fmt: skip
_OTHER_ATTRIBUTES = (
    "itemtype", "role", "type", "size", "color", "bgcolor", "face", "width", "align", "valign", "colspan",
    "cellpadding", "border", "summary", "style",
)  # fmt: skip
_GENERATED = re.compile(
    r"\d\d|\d[A-Za-z]+\d|[-_]\d+$|^(?:css|sc|jsx|svelte|astro|emotion)-|^_|__(?=[\w-]*[A-Z\d])[\w-]{5}$"
    r"|^(?:[a-z]{0,2}[A-Z]{1,2}){2,}[a-z]{0,2}$"
)
_STABLE_WITH_DIGIT = re.compile(r"ns-0|(?:col|span|grid)[\w-]*")
_STABLE_START = re.compile(
    r"(?!css|jsx|svelte|astro|emotion)[A-Za-z]{3,}(?:[-_][A-Za-z]{2,})*(?:__|[-_](?=\d))"
)
_STABLE_END = re.compile(r"(?<=\d)[\w$-]*?([-_$][A-Za-z]{4,})$")
_OF_POSITION = re.compile(r"(?:.*[-_])?(?:first|last|odd|even|alt)(?:[-_].*)?", re.IGNORECASE)
_OF_LAYOUT = re.compile(
    r"(?:col|row|span|grid|flex|container|wrapper|wrap|inner|clearfix|clear|pull|float|left|right|center|text"
    r"|font|bg|btn|icon|fa|small|large|bold|hidden|visible|responsive|align\w*|has|is|js|no|d|w|h|[mp][trblxy]?"
    r"|new|default|value|data|cell|table|active|selected|current)(?:-.*|\d*)"
)
_OF_ONE_PAGE = re.compile(r"(?:category|tag|page|rootpage|author|product_cat|product_tag|status|format)-.+")
_LINK_START = re.compile(r"[^?]*?([\w.-]*\?\w+=)|(?:\w+://[^/]*)?[./]*?(/?[A-Za-z_-]{3,}[/:])")


def steps_of(element: Element) -> list[Path]:
    """Gives the ways to name an element, the best first. Its bare tag is among them."""
    steps = [tag_step(element), *_by_names(element), *_by_attributes(element)]
    return sorted(steps, key=lambda step: step.cost)


def tag_step(element: Element) -> Path:
    tag = tag_of(element)
    return Path(tag, tag, 1.0, Basis.NAME) if tag in _NAMING_TAGS else Path(tag, tag, 1.8, Basis.STRUCTURE)


def tag_of(element: Element) -> str:
    return str(element.tag) if _TAG.fullmatch(str(element.tag)) else "*"


def position_step(element: Element, *, from_end: bool = False) -> Path:
    """Names an element by its place among the siblings with its tag, if it has any."""
    tag = tag_of(element)
    if is_crowded(element.getparent()):
        return tag_step(element)
    before, after = (sum(1 for _ in element.itersiblings(tag, preceding=each)) for each in (True, False))
    if not before and not after:
        return Path(tag, tag, 0.3, Basis.STRUCTURE)
    if not from_end:
        return Path(f"{tag}:nth-of-type({before + 1})", f"{tag}[{before + 1}]", 1.5, Basis.POSITION)
    if not after:
        return Path(f"{tag}:last-of-type", f"{tag}[last()]", 1.4, Basis.POSITION)
    return Path(f"{tag}:nth-last-of-type({after + 1})", f"{tag}[last()-{after}]", 1.7, Basis.POSITION)


def is_crowded(parent: Element | None) -> bool:
    """Whether an element has so many children that a selector that looks at siblings would be too slow."""
    return parent is not None and next(itertools.islice(parent, _MAX_SIBLINGS, None), None) is not None


def literal(text: str) -> str:
    """Writes a text as an XPath string, which has no escapes."""
    if '"' not in text:
        return f'"{text}"'
    if "'" not in text:
        return f"'{text}'"
    return "concat(" + ", '\"', ".join(f'"{part}"' for part in text.split('"')) + ")"


def is_stable(name: str) -> bool:
    """Whether a class or an id looks written by hand, and not numbered or hashed."""
    if not _IDENTIFIER.fullmatch(name) or len(name) > _MAX_ATTRIBUTE_CHARS:
        return False
    return not _GENERATED.search(name) or bool(_STABLE_WITH_DIGIT.fullmatch(name))


def _by_names(element: Element) -> Iterator[Path]:
    tag = tag_of(element)
    classes = (element.get("class") or "").split()[: 4 * _MAX_CLASSES]
    stable = sorted(filter(is_stable, classes), key=lambda name: _rating(name)[0])
    for name in stable if tag == "body" else stable[:_MAX_CLASSES]:
        cost, basis = _rating(name)
        by_class = f"{tag}[has-class({literal(name)})]"
        yield Path(f".{name}", by_class, cost, basis)
        if tag not in ("div", "body"):
            yield Path(f"{tag}.{name}", by_class, cost + 0.15, max(basis, tag_step(element).basis))
    for first, second in itertools.combinations(stable[:3], 2):
        (cost, basis), (other_cost, other_basis) = _rating(first), _rating(second)
        xpath = f"{tag}[has-class({literal(first)}, {literal(second)})]"
        yield Path(f".{first}.{second}", xpath, cost + other_cost, min(basis, other_basis))
    identifier = element.get("id") or ""
    if is_stable(identifier):
        cost, basis = _rating(identifier)
        yield Path(f"#{identifier}", f"{tag}[@id={literal(identifier)}]", cost, basis)
    for attribute, name in [("id", identifier), *(("class", name) for name in classes[:_MAX_CLASSES])]:
        if is_stable(name) or len(name) > _MAX_ATTRIBUTE_CHARS:
            continue
        if start := _STABLE_START.match(name):
            yield _containing(tag, attribute, start[0], 2.0, Basis.NAME)
        elif end := _STABLE_END.search(name):
            yield _containing(tag, attribute, end[1], 2.0, Basis.NAME)


def _rating(name: str) -> tuple[float, Basis]:
    if _OF_POSITION.fullmatch(name):
        return 3.0, Basis.POSITION
    if _OF_LAYOUT.fullmatch(name):
        return 2.2, Basis.STRUCTURE
    return (1.7 if _OF_ONE_PAGE.fullmatch(name) else 1.0) + len(name) / 200, Basis.NAME


def _by_attributes(element: Element) -> Iterator[Path]:
    tag = tag_of(element)
    for name, value in element.items():
        if not _is_plain(value):
            continue
        if name in _NAMING_ATTRIBUTES and not re.search(r"\d\d", value):
            cost, basis = (0.9 if name == "itemprop" else 1.3), Basis.NAME
        elif name in _OTHER_ATTRIBUTES:
            cost, basis = (2.8 if name == "style" else 2.0), Basis.STRUCTURE
        else:
            continue
        yield Path(f'{tag}[{name}="{value}"]', f'{tag}[@{name}="{value}"]', cost, basis)
    for name in ("href", "src"):
        if start := _LINK_START.match((element.get(name) or "")[: 3 * _MAX_ATTRIBUTE_CHARS]):
            yield _containing(tag, name, start[1] or start[2], 2.0, Basis.FORM)


def _containing(tag: str, attribute: str, part: str, cost: float, basis: Basis) -> Path:
    return Path(f'{tag}[{attribute}*="{part}"]', f'{tag}[contains(@{attribute}, "{part}")]', cost, basis)


def _is_plain(value: str) -> bool:
    """Whether an attribute's value can stand in quotes as it is."""
    return 0 < len(value) <= _MAX_ATTRIBUTE_CHARS and value.isprintable() and not {'"', "\\"} & set(value)
