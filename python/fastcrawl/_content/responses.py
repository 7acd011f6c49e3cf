"""Reads the content of a response of any type: HTML, Markdown, plain text or PDF."""

import dataclasses
import re
from typing import TYPE_CHECKING

from fastcrawl import _core
from fastcrawl._content import html_page, pdf
from fastcrawl._content.html_page import Html, Selectors, Template
from fastcrawl._content.link_header import link_in_header
from fastcrawl._content.record import Content, Parts, Wanted
from fastcrawl._model import file_types

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_PLAIN_TYPES = ("text/plain", "text/x-rst", "text/prs.fallenstein.rst", "text/asciidoc", "text/org")


def read(
    body: "Body", selectors: Selectors, template: Template | None = None
) -> tuple[Content | None, set[str]]:
    """Gives the content, or None for other types, and the selectors that matched. May raise ContentError."""
    content, matched, *_ = read_parts(body, selectors, template, Wanted())
    return content, matched


def read_parts(body: "Body", selectors: Selectors, template: Template | None, wanted: Wanted) -> Parts:
    """Like `read`, with what else is wanted from the same parse."""
    language = body.response.header("content-language")
    if body.document or (body.limit_error and not body.page.is_markdown):
        utf8 = body.document.utf8 if body.document else body.utf8
        page = Html(utf8, body.url, body.encoding or "utf-8", language, canonical_in_header(body))
        return html_page.read_parts(page, selectors, template, wanted)
    parts = _read_file(body, language, wanted)
    content = parts.content and dataclasses.replace(parts.content, canonical=canonical_in_header(body))
    return parts._replace(content=content)


def read_markdown(source: str, language: str | None = None) -> Content:
    # The parser of its front matter takes a while to import, and most crawls meet no Markdown.
    from fastcrawl._content import markdown_file

    return markdown_file.read(_without_controls(source), language)


def _read_file(body: "Body", language: str | None, wanted: Wanted) -> Parts:
    media_type = file_types.likely_type(
        body.media_type, body.url, body.response.header("content-disposition")
    )
    # A name alone does not make a PDF of plain text, such as an error message.
    is_called_pdf = media_type == file_types.PDF and body.media_type != "text/plain"
    if is_called_pdf or file_types.begins_as_pdf(body.response.body or b""):
        return pdf.read_parts(body.content, wanted.chunk_size)
    if body.page.is_markdown or media_type == file_types.MARKDOWN:
        return _parts_of(read_markdown(body.text, language), body.url, wanted)
    if body.media_type in _PLAIN_TYPES:
        text = _without_controls(body.text).strip()
        markdown = text and _core.markdown_of_text(text, True)
        content = Content(text, markdown, language=_core.settle_language(text, language))
        return _parts_of(content, body.url, wanted)
    return Parts(None, set())


def _parts_of(content: Content, url: str, wanted: Wanted) -> Parts:
    """Takes what is wanted from the Markdown of a file."""
    if wanted == Wanted():
        return Parts(content, set())
    markdown, chunks, links = _core.read_markdown(content.markdown, url, wanted)
    return Parts(dataclasses.replace(content, markdown=markdown), set(), chunks, links)


def _without_controls(text: str) -> str:
    return _CONTROL.sub("", text.removeprefix("\ufeff"))


def canonical_in_header(body: "Body") -> str | None:
    return link_in_header(body, "canonical")
