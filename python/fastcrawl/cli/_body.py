"""Prints one page, for `get` and `show`."""

import sys
from typing import TYPE_CHECKING

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.http import pieces_of
from fastcrawl._model.text import printable
from fastcrawl.errors import FastcrawlError, UsageError

if TYPE_CHECKING:
    from fastcrawl._content.html_page import Template


def print_body(body: Body) -> None:
    payload = body.response.body or b""
    if not sys.stdout.isatty():
        sys.stdout.buffer.writelines(pieces_of(payload))
    elif body.encoding or not payload:
        print(printable(body.text.replace("\r\n", "\n")))
    else:
        raise UsageError(f"{body.media_type or 'that body'} is not for a terminal; redirect it to a file.")


def print_content(body: Body, form: str, template: "Template | None" = None) -> None:
    """Prints a page's main content, in the form "text" or "markdown"."""
    from fastcrawl._content import responses
    from fastcrawl._content.html_page import Selectors

    content, _ = responses.read(body, Selectors(), template)
    if content is None:
        raise FastcrawlError(
            f"{body.url} is {body.media_type}, which has no main content; leave out --{form}."
        )
    sys.stdout.buffer.write((content.text if form == "text" else content.markdown).encode() + b"\n")
