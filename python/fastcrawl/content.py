"""`read`: the main content and the metadata of a page that you already have."""

import re
from collections.abc import Iterable

from fastcrawl import _core
from fastcrawl._content import html_page
from fastcrawl._content.html_page import checked_selectors
from fastcrawl._content.record import Content
from fastcrawl._model import file_types
from fastcrawl.errors import UsageError

__all__ = ["Content", "read"]

_WHOLE_PAGE = re.compile(
    rb"\s*(?:<!--.*?-->\s*)*+<(?:!doctype|\?xml|html|head|body|title|meta)\b", re.I | re.S
)
"""Sites such as GitHub show a Markdown file as an HTML page, under the file's name."""


def read(
    html: str | bytes, url: str | None = None, main: str | None = None, drop: str | Iterable[str] = ()
) -> Content:
    """Finds a page's main content and its metadata. It sends no request and starts no process.

    Args:
        html: The page. Bytes are decoded as a browser would decode them.
        url: The page's address. Without it, relative links stay relative. If it ends in `.md` and the
            page is not a whole HTML document, the page is read as Markdown.
        main: A CSS selector for the main content. If it matches nothing, the content is found as usual.
        drop: CSS selectors for what to leave out.

    Returns:
        The content as text and as Markdown, and the metadata.

    Raises:
        UsageError: If `url` is not an http(s) URL, or a selector is not CSS.
        ContentError: If the markup is beyond the HTML parser's limits.
        TypeError: If `html` is neither str nor bytes.

    Example:
        content = fastcrawl.read("<h1>Tea</h1><p>Green or black.</p>")
        assert content.markdown == "# Tea\\n\\nGreen or black."
    """
    selectors = checked_selectors(main, drop)
    try:
        url = None if url is None else _core.resolve(url)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if isinstance(html, str):
        utf8, encoding = html.encode(errors="replace"), "utf-8"
    elif isinstance(html, bytes | bytearray | memoryview):
        utf8, encoding = _core.decode(bytes(html), None, True, url or "")
    else:
        raise TypeError(f"read takes a page's HTML as str or bytes, not {type(html).__name__}")
    if url and file_types.likely_type(None, url) == file_types.MARKDOWN and not _WHOLE_PAGE.match(utf8):
        from fastcrawl._content.responses import read_markdown

        return read_markdown(utf8.decode(errors="replace"))
    return html_page.read(html_page.Html(utf8, url, encoding), selectors)[0]
