"""Reads an HTML page into a `Content`."""

from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._content import author, headline, published
from fastcrawl._content.record import Content
from fastcrawl._content.selectors import Selectors
from fastcrawl._content.sources import Sources
from fastcrawl.errors import ContentError

Template = tuple[list[int], list[int], int | None]
"""What `_core.learn_template` has learned about a site."""


class Html(NamedTuple):
    utf8: bytes
    url: str | None = None
    encoding: str = "utf-8"
    language: str | None = None
    """The response's Content-Language."""
    canonical: str | None = None
    """The canonical URL in the response's Link header."""


def read(page: Html, selectors: Selectors, template: Template | None = None) -> tuple[Content, set[str]]:
    """Also gives the selectors that matched. The metadata comes from the whole page, whatever they select."""
    try:
        whole = chosen = _core.read_page(page.utf8, page.url, page.encoding, template)
        marked, matched = selectors.mark(page.utf8) if selectors.main or selectors.drop else (b"", set())
        if matched:
            chosen = _core.read_page(marked, page.url, page.encoding, template, selectors.main in matched)
    except ValueError as limit:
        raise ContentError(str(limit), "the page's markup is beyond the HTML parser's limits") from None
    sources = Sources(whole)
    text = chosen.text
    tags = [whole.language, *sources.metas("content-language", "og:locale", "dc.language"), page.language]
    language_tag = next(filter(None, tags), None)
    content = Content(
        text=text,
        markdown=chosen.markdown,
        headline=headline.find(sources, page.url),
        author=author.find(sources),
        published=published.find(sources, page.url, language_tag),
        language=_core.settle_language(text, language_tag),
        description=next(sources.metas("description", "og:description", "twitter:description"), None) or None,
        canonical=whole.canonical or page.canonical,
    )
    return content, matched
