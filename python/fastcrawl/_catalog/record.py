"""`Record`, which is how the Python API gives a row of the job's records."""

from dataclasses import dataclass, field
from typing import Any

from fastcrawl._catalog.exports import RECORD_FIELDS
from fastcrawl._content.record import AddedFields


@dataclass(slots=True)
class Record(AddedFields):
    """What a job knows about one URL that was fetched or has failed. Times are ISO 8601 text, in UTC."""

    url: str
    status: int | None
    """The HTTP status. It is None if no response came."""
    error: str | None
    """The name of the failure, such as "timeout"."""
    depth: int
    referrer: str | None
    location: str | None
    """The URL to which this one redirects."""
    fetched_at: str
    content_type: str | None
    encoding: str | None
    size: int | None
    """The bytes of the decompressed body. It is None if the body was not downloaded."""
    title: str | None
    data: Any
    """What was extracted from the page: an item, a list of items, or None."""
    extract_error: str | None
    duplicate_of: str | None
    """The URL of the earlier page of which this is a copy or a near-copy."""
    changed_at: str | None
    """When a recrawl last found the page changed."""
    noindex: bool
    due_at: str | None = None
    """When a recrawl will visit the page again."""
    body: str = "none"
    """Either "stored" or "partial", or why it is neither: "content_type", "no_bodies" or "none"."""
    method: str = "GET"
    rendered: bool = False
    """Whether the title, the links and the content come from a browser."""
    usage: dict[str, Any] | None = field(default=None, repr=False)
    """Whether the site allows `search`, `ai_input` and `ai_train`, and the `signals` that say so.

    It is None if that is not known, since the page was downloaded before jobs stored its signals.
    """
    text: str | None = field(default=None, repr=False, kw_only=True)
    """The main content, if it was asked for. The same goes for `markdown` and for the metadata."""
    markdown: str | None = field(default=None, repr=False, kw_only=True)
    content_error: str | None = field(default=None, repr=False, kw_only=True)
    """The name of the reason why the content could not be read, such as "pdf_locked"."""
    click_depth: int | None = field(default=None, repr=False, kw_only=True)
    """With `audit`, the fewest clicks from a seed, or None for an orphan. The fields below come with it."""
    inlinks: int | None = field(default=None, repr=False, kw_only=True)
    """The number of other pages that link to this one, or to a redirect that ends at it."""
    rank: float | None = field(default=None, repr=False, kw_only=True)
    """The PageRank. The ranks of a job's pages add up to 1."""
    final_url: str | None = field(default=None, repr=False, kw_only=True)
    """The end of its redirects, or else its own URL."""
    final_status: int | None = field(default=None, repr=False, kw_only=True)
    indexable: bool | None = field(default=None, repr=False, kw_only=True)
    """Whether a search engine may list it."""
    h1: str | None = field(default=None, repr=False, kw_only=True)
    words: int | None = field(default=None, repr=False, kw_only=True)
    """The number of words in the main content."""

    def as_dict(self) -> dict[str, Any]:
        """Returns the fields by name, as a line of `fastcrawl export` has them."""
        return {name: getattr(self, name) for name in (*RECORD_FIELDS, *self._added)}
