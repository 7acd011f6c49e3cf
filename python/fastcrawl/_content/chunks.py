"""Reads a page as chunks: its sections, each with its headings and its anchor, cut to a size."""

import hashlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from fastcrawl._content.html_page import Selectors, Template
from fastcrawl._content.record import AddedFields, Content, Link, Wanted

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

DEFAULT_SIZE = 2_000
"""In bytes of UTF-8, which follow a model's tokens in any script more closely than characters do."""
MIN_SIZE = 100
MAX_SIZE = 1_000_000_000
CHUNK_FIELDS: dict[str, type] = {
    "id": str, "url": str, "title": str, "headings": list, "markdown": str, "hash": str,
}  # fmt: skip
_NO_SELECTORS = Selectors()
_SAFE_IN_FRAGMENT = "!$&'()*+,;=:@/?"


@dataclass(slots=True)
class Chunk(AddedFields):
    """A section of a page, or a part of a long one."""

    id: str
    """It is unique in the job, and stays the same when other parts of the page are edited."""
    url: str
    """The page's URL, with the nearest anchor."""
    title: str | None
    """The page's title."""
    headings: list[str]
    """The headings and the API entries that it stands under, from the outermost."""
    markdown: str = field(repr=False)
    hash: str = field(repr=False)
    """The SHA-256 of `markdown`."""
    anchors: list[str] = field(default_factory=list, repr=False, compare=False)
    """All the fragments that lead into it, as the page spells them. An export leaves them out."""
    usage: dict[str, bool | None] | None = field(default=None, repr=False, compare=False, kw_only=True)
    """In an export, whether its page allows `search`, `ai_input` and `ai_train`. None means no statement."""

    def as_dict(self) -> dict[str, Any]:
        """Returns the fields by name, as a line of `fastcrawl export --chunks` has them."""
        return {name: getattr(self, name) for name in (*CHUNK_FIELDS, *self._added)}


class ChunkedPage(NamedTuple):
    content: Content | None
    """It is None for a type of file that has no main content."""
    chunks: list[Chunk]
    links: list[Link]
    matched: set[str]
    """The selectors that matched."""


def read(
    body: "Body",
    template: Template | None = None,
    *,
    selectors: Selectors = _NO_SELECTORS,
    size: int = DEFAULT_SIZE,
    link_targets: bool = True,
    with_links: bool = False,
    with_credits: bool = True,
    record_url: str | None = None,
    key_space: str = "",
) -> ChunkedPage:
    """Reads a page's content, its chunks and, if asked, all its links. It may raise ContentError.

    `record_url` and `key_space` name the page's record, and so make the ids unique in a job. The body's own
    URL may not: scripts can lead two rendered pages to one address.
    """
    from fastcrawl._content import responses

    wanted = Wanted(not link_targets, size, with_links, with_credits)
    parts = responses.read_parts(body, selectors, template, wanted)
    title = (body.document and body.document.title) or (parts.content and parts.content.headline) or None
    record = f"{key_space} {record_url or body.url} "
    chunks = [
        Chunk(
            id=hashlib.blake2b(f"{record}{key}".encode(), digest_size=16).hexdigest(),
            url=_with_anchor(body.url, anchor),
            title=title,
            headings=headings,
            markdown=markdown,
            hash=hashlib.sha256(markdown.encode()).hexdigest(),
            anchors=anchors,
        )
        for key, anchor, headings, markdown, anchors in parts.chunks
    ]
    return ChunkedPage(parts.content, chunks, list(parts.links), parts.matched)


def _with_anchor(url: str, anchor: str | None) -> str:
    """Adds an anchor to a URL, unless its fragment is taken by the route of a single-page application."""
    return f"{url}#{quote(anchor, _SAFE_IN_FRAGMENT)}" if anchor and "#" not in url else url
