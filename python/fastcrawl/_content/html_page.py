"""Reads an HTML page into a `Content`."""

from collections.abc import Iterable
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._content.metadata import Sources, find_author, find_headline, find_published
from fastcrawl._content.record import Content, Parts, Wanted
from fastcrawl.errors import ContentError, UsageError

Template = tuple[list[int], list[int], int | None]
"""What `_core.learn_template` has learned about a site."""
_MAIN_ATTRIBUTE = "fastcrawl-main"
_DROP_ATTRIBUTE = "fastcrawl-drop"
"""The core knows no CSS, so the matches are marked with these attributes."""


class Selectors(NamedTuple):
    """The user's CSS for where the main content is, and for what to leave out of it."""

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
    """Makes the Selectors, or raises UsageError. Its message has `prefix` before the argument's name."""
    selectors = Selectors(main, (drop,) if isinstance(drop, str) else tuple(drop or ()))
    for name, css in [("main", main), *(("drop", css) for css in selectors.drop)]:
        if css is not None:
            from fastcrawl._settings.selection import check_css

            try:
                check_css(css)
            except ValueError as error:
                raise UsageError(f"{prefix}{name}: {error}.") from None
    return selectors


class Html(NamedTuple):
    utf8: bytes
    url: str | None = None
    encoding: str = "utf-8"
    language: str | None = None
    """The response's Content-Language."""
    canonical: str | None = None
    """The canonical URL in the response's Link header."""


def read(page: Html, selectors: Selectors, template: Template | None = None) -> tuple[Content, set[str]]:
    """Gives a page's content, and the selectors that matched."""
    content, matched, _ = _read(page, selectors, template, Wanted())
    return content, matched


def read_parts(page: Html, selectors: Selectors, template: Template | None, wanted: Wanted) -> Parts:
    content, matched, reading = _read(page, selectors, template, wanted)
    return Parts(content, matched, reading.chunks, reading.links)


def _read(
    page: Html, selectors: Selectors, template: Template | None, wanted: Wanted
) -> tuple[Content, set[str], _core.Reading]:
    """The metadata comes from the whole page, and all else from what the selectors choose."""
    try:
        whole = chosen = _core.read_page(page.utf8, page.url, page.encoding, template, wanted=wanted)
        marked, matched = selectors.mark(page.utf8) if selectors.main or selectors.drop else (b"", set())
        if matched:
            chosen = _core.read_page(
                marked, page.url, page.encoding, template, selectors.main in matched, wanted
            )
    except ValueError as limit:
        raise ContentError(str(limit), "the page's markup is beyond the HTML parser's limits") from None
    sources = Sources(whole)
    text = chosen.text
    tags = [whole.language, *sources.metas("content-language", "og:locale", "dc.language"), page.language]
    language_tag = next(filter(None, tags), None)
    content = Content(
        text=text,
        markdown=chosen.markdown,
        headline=find_headline(sources, page.url),
        author=find_author(sources) if wanted.credits else None,
        published=find_published(sources, page.url, language_tag) if wanted.credits else None,
        language=_core.settle_language(text, language_tag),
        description=next(sources.metas("description", "og:description", "twitter:description"), None) or None,
        canonical=whole.canonical or page.canonical,
    )
    return content, matched, chosen
