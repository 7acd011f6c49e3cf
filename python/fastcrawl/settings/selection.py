"""The syntax of `--select NAME=CSS[@attribute]`."""

import re
from typing import NamedTuple, Self

_ATTRIBUTE = re.compile(r"(?<!\\)@([\w:.-]+)\s*$")


class Selection(NamedTuple):
    name: str
    css: str
    attribute: str | None

    @classmethod
    def parse(cls, text: str) -> Self:
        from selectolax.lexbor import LexborHTMLParser, SelectolaxError

        name, equals, css = (part.strip() for part in text.partition("="))
        if not (name and equals and css) or "[" in name:
            raise ValueError(f"must be NAME=CSS, such as price=.price, not {text!r}")
        attribute = None
        if match := _ATTRIBUTE.search(css):
            css, attribute = css[: match.start()], match[1].lower()
        try:
            LexborHTMLParser("<p>").css_first(css)
        except SelectolaxError:
            raise ValueError(f"{name}: {css!r} is not a CSS selector") from None
        return cls(name, css, attribute)
