"""Parses `--select NAME=CSS` in all its forms, and checks the options of extraction against each other."""

import re
from collections import Counter
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple, Self

from fastcrawl.errors import UsageError

if TYPE_CHECKING:
    from fastcrawl._settings.options import Settings

EACH_MATCH = ":scope"
"""The selector for the element that --each matched, rather than for one inside it."""
_ATTRIBUTE = re.compile(r"(?<!\\)@([\w:.-]+)\s*$")
_XPATH_PREFIX = re.compile(r"\s*xpath:", re.IGNORECASE)
_LOOKS_LIKE_XPATH = re.compile(r"\s*(?:[\w-]*\(|\.*/)|.*(?:\[@|/@|/text\(\))")


class Syntax(Enum):
    CSS = auto()
    SCRAPY_CSS = auto()
    """CSS that only parsel reads, as with `::text`, `::attr(x)` or `:contains(x)`."""
    XPATH = auto()


class Query(NamedTuple):
    """What --each gives, or one --select after its name. parsel is not imported for plain CSS."""

    text: str
    syntax: Syntax = Syntax.CSS

    @classmethod
    def parse(cls, text: str, *, must_give_elements: bool = False) -> Self:
        """Raises ValueError if the text is neither CSS nor `xpath:` and an expression."""
        prefix = _XPATH_PREFIX.match(text)
        if not prefix and _is_css(text):
            return cls(text)

        from fastcrawl._settings import xpath

        expression = text[prefix.end() :].strip() if prefix else xpath.from_css(text)
        if expression is None:
            raise ValueError(f"{text!r} is not a CSS selector{_hint_for(text)}")
        xpath.check(expression, must_give_elements=must_give_elements)
        return cls(expression, Syntax.XPATH) if prefix else cls(text, Syntax.SCRAPY_CSS)


class Selection(NamedTuple):
    """One field of an item: the text of the first match of `query`, or that element's `attribute`."""

    name: str
    query: Query
    attribute: str | None
    is_list: bool = False
    """Whether the field lists all the matches."""

    @classmethod
    def parse(cls, text: str) -> Self:
        name, equals, selector = (part.strip() for part in text.partition("="))
        is_list = name.endswith("[]")
        name = name.removesuffix("[]").rstrip()
        if not (name and equals and selector) or "[" in name:
            raise ValueError(f"must be NAME=CSS or NAME=xpath:EXPR, such as price=.price, not {text!r}")
        try:
            return cls(name, *_query_and_attribute(selector), is_list)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None


def _query_and_attribute(selector: str) -> tuple[Query, str | None]:
    if _XPATH_PREFIX.match(selector):
        path = re.sub(r"(?<!/)/@html$", "", selector)
        return Query.parse(path), None if path == selector else "html"
    match = _ATTRIBUTE.search(selector)
    if match and not selector[: match.start()].endswith("/"):
        css, attribute = selector[: match.start()], match[1].lower()
    else:
        css, attribute = selector, None
    if css.strip() in ("", EACH_MATCH):
        return Query(EACH_MATCH), attribute
    if attribute and re.search(r"::(?:text|attr\(.*\))\s*$", css):
        raise ValueError(f"{selector!r} asks for two things; leave out @{attribute} or the part from ::")
    return Query.parse(css), attribute


def check_css(css: str) -> str:
    """Returns the selector, or raises ValueError if it is not valid CSS."""
    if not _is_css(css):
        is_for_select = "::text" in css or "::attr" in css or _XPATH_PREFIX.match(css)
        hint = "; only --select and --each take XPath, ::text and ::attr" if is_for_select else ""
        raise ValueError(f"{css!r} is not a CSS selector{hint}")
    return css


def _is_css(text: str) -> bool:
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("<p>").css_first(text)
    except SelectolaxError:
        return False
    return True


def _hint_for(text: str) -> str:
    if re.search(r"\.(?:css|xpath)\(", text):
        return "; give only what is between the quotes, with xpath: before it if it is XPath"
    if _LOOKS_LIKE_XPATH.match(text):
        return "; if it is XPath, put xpath: before it"
    if name := re.fullmatch(r"(\w+):(\w+)(?:::.*)?", text):
        return f"; for the XML element {name[1]}:{name[2]}, write {name[1]}|{name[2]}"
    return ""


def check_extraction_options(settings: "Settings") -> None:
    """Refuses the options of extraction that would have no effect, or contradict each other."""
    select, each = settings.select, settings.each
    selections = list(map(Selection.parse, select))
    if settings.auto and each:
        raise UsageError("--auto and --each both say what an item is; give one of them as none.")
    if settings.auto and settings.extract:
        raise UsageError(
            "--auto and --extract both give items; give one of them as none. "
            "A function has page.product and page.next_page."
        )
    if each and not select:
        raise UsageError("--each needs --select NAME=CSS, to say what to take from each match.")
    if settings.extract_on and not settings.extracts_items:
        raise UsageError("--extract-on needs --select or --extract, or --auto, to say what to extract there.")
    for name, count in Counter(selection.name for selection in selections).items():
        if count > 1:
            raise UsageError(
                f"--select gives {name} twice; use another name, or join the selectors with a comma."
            )
    for selection in selections:
        if selection.query.text == EACH_MATCH and not each:
            raise UsageError(f"--select {selection.name} has no selector, which only works with --each.")
