"""Reads the content of a response of any type: HTML, plain text or PDF."""

import dataclasses
import re
from typing import TYPE_CHECKING

from requests.utils import parse_header_links

from fastcrawl import _core
from fastcrawl._content import html_page, pdf
from fastcrawl._content.html_page import Html, Template
from fastcrawl._content.record import Content
from fastcrawl._content.selectors import Selectors

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def read(
    body: "Body", selectors: Selectors, template: Template | None = None
) -> tuple[Content | None, set[str]]:
    """Gives None for any other type, and also the selectors that matched. It may raise ContentError."""
    language = body.response.header("content-language")
    if body.document or body.limit_error:
        utf8 = body.document.utf8 if body.document else body.utf8
        page = Html(utf8, body.url, body.encoding or "utf-8", language, _canonical_in_header(body))
        return html_page.read(page, selectors, template)
    if pdf.is_pdf(body.media_type, (body.response.body or b"")[:1024]):
        return dataclasses.replace(pdf.read(body.content), canonical=_canonical_in_header(body)), set()
    if body.media_type == "text/plain":
        text = _CONTROL.sub("", body.text).strip()
        markdown = text and _core.markdown_of_text(text, True)
        language = _core.settle_language(text, language)
        return Content(text, markdown, language=language, canonical=_canonical_in_header(body)), set()
    return None, set()


def _canonical_in_header(body: "Body") -> str | None:
    for value in body.response.headers.get("link", ()):
        for link in parse_header_links(value):
            if "canonical" in link.get("rel", "").lower().split():
                return _core.resolve_all(body.url, [link["url"]], None, "utf-8")[0]
    return None
