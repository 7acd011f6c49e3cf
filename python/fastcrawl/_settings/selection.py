"""Parses `--select NAME=CSS` in all its forms, and checks the options of extraction against each other."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

from fastcrawl.errors import UsageError

EACH_MATCH = ":scope"
"""The selector for the element that --each matched, rather than for one inside it."""
_ATTRIBUTE = re.compile(r"(?<!\\)@([\w:.-]+)\s*$")


class Selection(NamedTuple):
    """One field of an item: the text of the first match of `css`, or that element's `attribute`."""

    name: str
    css: str
    attribute: str | None
    is_list: bool = False
    """Whether the field lists all the matches."""

    @classmethod
    def parse(cls, text: str) -> Self:
        name, equals, css = (part.strip() for part in text.partition("="))
        is_list = name.endswith("[]")
        name = name.removesuffix("[]").rstrip()
        if not (name and equals and css) or "[" in name:
            raise ValueError(f"must be NAME=CSS, such as price=.price, not {text!r}")
        attribute = None
        if match := _ATTRIBUTE.search(css):
            css = css[: match.start()]
            attribute = match[1].lower()
        try:
            return cls(
                name, EACH_MATCH if css.strip() in ("", EACH_MATCH) else check_css(css), attribute, is_list
            )
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None


def check_css(css: str) -> str:
    """Returns the selector, or raises ValueError if it is not valid CSS."""
    from selectolax.lexbor import LexborHTMLParser, SelectolaxError

    try:
        LexborHTMLParser("<p>").css_first(css)
    except SelectolaxError:
        is_scrapy_syntax = "::text" in css or "::attr" in css
        hint = "; a match gives its text, and CSS@name an attribute" if is_scrapy_syntax else ""
        raise ValueError(f"{css!r} is not a CSS selector{hint}") from None
    return css


def check_extraction_options(
    select: Sequence[str], each: str | None, extract: object, extract_on: Sequence[str]
) -> None:
    """Refuses the options of extraction that would have no effect."""
    selections = list(map(Selection.parse, select))
    if each and not select:
        raise UsageError("--each needs --select NAME=CSS, to say what to take from each match.")
    if extract_on and not select and not extract:
        raise UsageError("--extract-on needs --select or --extract, to say what to extract there.")
    for name, count in Counter(selection.name for selection in selections).items():
        if count > 1:
            raise UsageError(
                f"--select gives {name} twice; use another name, or join the selectors with a comma."
            )
    for selection in selections:
        if selection.css == EACH_MATCH and not each:
            raise UsageError(f"--select {selection.name} has no selector, which only works with --each.")
