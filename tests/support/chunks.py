"""Reads chunks from a page that no server has sent, and checks what must hold for any page."""

import re
from collections import Counter

from fastcrawl._content import chunks
from fastcrawl._fetcher.http.responses import response_from_head
from fastcrawl._fetcher.parse.body import Body

URL = "https://example.com/page"


def read(source, content_type="text/html; charset=utf-8", url=URL, **options):
    head = f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\n\r\n".encode()
    payload = source if isinstance(source, bytes) else source.encode()
    return chunks.read(Body(url, response_from_head(head)._replace(body=payload)), **options)


def chunks_of(html, **options):
    """The chunks of some HTML, all of which is content."""
    return read(f"<main>{html}</main>", selectors=chunks.Selectors(main="main"), **options).chunks


def outline_of(html, **options):
    """Each chunk's anchor and its headings."""
    return [(chunk.url.partition("#")[2], *chunk.headings) for chunk in chunks_of(html, **options)]


def check_against_page(page, size):
    """The chunks fit, and hold the page's letters once and in order, apart from what a cut repeats."""
    assert len({chunk.id for chunk in page.chunks}) == len(page.chunks)
    rest = _letters(page.content.markdown)
    at = 0
    for chunk in page.chunks:
        assert chunk.markdown.strip()
        assert len(chunk.markdown.encode()) <= size
        own, repeated = _letters(chunk.markdown), _letters(_REOPENED.match(chunk.markdown)[0])
        at = _after(rest, at, [own, own[len(repeated) :]], chunk)
    assert rest[at:] == ""


_REOPENED = re.compile(r"[ >]*(?:[`~]{3}.*\n|\|.*\n[ >]*\|[-: |]+\n)|")


def _letters(markdown):
    return re.sub(r"[\W_]+", "", markdown)


def _is_in_path(letters, chunk):
    """A heading's Markdown also has the URLs of its links, and perhaps the number of an item."""
    path = Counter(_letters("".join(chunk.headings)))
    return bool(path) and ("http" in letters or Counter(re.sub(r"\d", "", letters)) <= path)


def _after(rest, at, forms, chunk):
    """Where a chunk ends in the page's letters. Headings that left no room for it are only in its path."""
    for form in forms:
        if rest.startswith(form, at):
            return at + len(form)
    start = rest.index(forms[0], at)
    assert _is_in_path(rest[at:start], chunk), rest[at:start]
    return start + len(forms[0])
