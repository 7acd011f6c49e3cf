"""Reads a Markdown file into a `Content`. Its Markdown is passed through, less the front matter."""

import dataclasses
import re

import yaml

from fastcrawl import _core
from fastcrawl._content import html_page
from fastcrawl._content.html_page import Selectors
from fastcrawl._content.metadata import parse_date, tidy
from fastcrawl._content.record import Content
from fastcrawl.errors import ContentError

_FRONT_MATTER = re.compile(r"---[ \t]*\n(.{0,20000}?)\n(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)


def read(source: str, language_tag: str | None = None) -> Content:
    fields, markdown = _split_front_matter(source)
    markdown = markdown.lstrip("\n").rstrip()
    page = _as_page(markdown)
    return dataclasses.replace(
        page,
        markdown=markdown,
        headline=_field(fields, "title") or page.headline,
        author=_field(fields, "author", "authors"),
        published=parse_date(_field(fields, "date", "published") or ""),
        language=_core.settle_language(page.text, _field(fields, "lang", "language") or language_tag),
        description=_field(fields, "description", "summary"),
    )


def _as_page(markdown: str) -> Content:
    """The text and the headline, as the same page would give them in HTML, if that is within the limits."""
    try:
        html = b"<body>" + _core.markdown_to_html(markdown.encode(errors="replace"))
        content, _ = html_page.read(html_page.Html(html), Selectors(main="body"))
    except (ContentError, ValueError):
        return Content(markdown)
    return Content(content.text, headline=content.headline)


def _split_front_matter(source: str) -> tuple[dict[str, object], str]:
    """Splits off the front matter, which is a YAML mapping between two rules at the start."""
    if not (match := _FRONT_MATTER.match(source)):
        return {}, source
    try:
        # This loader builds only strings, lists and dicts.
        fields = yaml.load(match[1], yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return {}, source
    return (fields, source[match.end() :]) if isinstance(fields, dict) else ({}, source)


def _field(fields: dict[str, object], *names: str) -> str | None:
    value = next(filter(None, map(fields.get, names)), None)
    values = value if isinstance(value, list) else [value]
    return tidy(", ".join(each for each in values if isinstance(each, str))) or None
