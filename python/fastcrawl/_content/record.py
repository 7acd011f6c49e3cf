"""`Content`: what is read from one page."""

from dataclasses import dataclass, field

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
