"""The user's CSS for where the main content is, and for what to leave out of it."""

from collections.abc import Iterable
from typing import NamedTuple

from fastcrawl.errors import UsageError

_MAIN_ATTRIBUTE = "fastcrawl-main"
_DROP_ATTRIBUTE = "fastcrawl-drop"
"""The core knows no CSS, so the matches are marked with these attributes."""


class Selectors(NamedTuple):
    main: str | None = None
    drop: tuple[str, ...] = ()

    def mark(self, utf8: bytes) -> tuple[bytes, set[str]]:
        """Gives the page with its matches marked, and the selectors that matched."""
        from selectolax.lexbor import LexborHTMLParser

        tree = LexborHTMLParser(utf8)
        matched = set()
        for css, attribute in [(self.main, _MAIN_ATTRIBUTE), *((css, _DROP_ATTRIBUTE) for css in self.drop)]:
            for node in tree.css(css) if css else ():
                node.attrs[attribute] = "1"
                matched.add(str(css))
        return (tree.html or "").encode(), matched


def checked_selectors(main: str | None, drop: str | Iterable[str], prefix: str = "") -> Selectors:
    """Raises UsageError for what is not CSS. `prefix` stands before the argument's name in the message."""
    selectors = Selectors(main, (drop,) if isinstance(drop, str) else tuple(drop or ()))
    for name, css in [("main", main), *(("drop", css) for css in selectors.drop)]:
        if css is not None:
            from fastcrawl._settings.selection import check_css

            try:
                check_css(css)
            except ValueError as error:
                raise UsageError(f"{prefix}{name}: {error}.") from None
    return selectors
