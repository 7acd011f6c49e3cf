"""`Content`, and what else is read from one page."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

METADATA_FIELDS = ("headline", "author", "published", "language", "description", "canonical")


@dataclass(frozen=True, slots=True)
class Content:
    """A page's main content and its metadata. What is not known is None.

    Example:
        content = fastcrawl.read(html, "https://example.com/post")
        print(content.headline, content.published, content.markdown)
    """

    text: str = field(default="", repr=False)
    """The main content as plain text. It may leave out the headline of an article."""
    markdown: str = field(default="", repr=False)
    """The main content as Markdown, with its headline, links and images."""
    headline: str | None = None
    """The page's own heading or title, without the name of its site."""
    author: str | None = None
    """Several authors are joined by commas."""
    published: str | None = None
    """An ISO 8601 date, or date and time."""
    language: str | None = None
    """An ISO 639-1 code, such as "en"."""
    description: str | None = None
    canonical: str | None = None
    """The URL that the page names as its own, made absolute if the page's URL is known."""


@dataclass(slots=True, kw_only=True)
class AddedFields:
    """The fields that the options of an export add to a record or a chunk. The others are None."""

    structured: Any = field(default=None, repr=False)
    headline: str | None = field(default=None, repr=False)
    author: str | None = field(default=None, repr=False)
    published: str | None = field(default=None, repr=False)
    language: str | None = field(default=None, repr=False)
    description: str | None = field(default=None, repr=False)
    canonical: str | None = field(default=None, repr=False)
    change: str | None = field(default=None, repr=False)
    """With `changes` or `since`: "new", "changed" or "gone"."""
    _added: tuple[str, ...] = field(default=(), repr=False, compare=False)
    """The names of those that were asked for."""


class Wanted(NamedTuple):
    """What the core is to read beside a page's text and its Markdown."""

    no_link_targets: bool = False
    chunk_size: int | None = None
    links: bool = False
    credits: bool = True
    """Whether to look for the author and the date, which takes a tenth of the time."""


RawChunk = tuple[int, str | None, list[str], str, list[str]]
"""A chunk's key within its page, its anchor, its headings, its Markdown, and all its anchors."""
Link = tuple[str, str, bool]
"""A link's absolute URL with its fragment, its text, and whether it is in the main content."""


class Parts(NamedTuple):
    """All that one reading of a page gives."""

    content: Content | None
    matched: set[str]
    """The selectors that matched."""
    chunks: Sequence[RawChunk] = ()
    links: Sequence[Link] = ()
