"""`FetchedPage`: the page that a user's extractor is given."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from requests.structures import CaseInsensitiveDict
from selectolax.lexbor import LexborHTMLParser

from fastcrawl._content.record import Content
from fastcrawl._model.items import to_json

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

__all__ = ["FetchedPage"]


class FetchedPage:
    """A page that was fetched. `fetch` returns one, and an extractor receives each that has a 2xx status.

    Example:
        def book(page: FetchedPage):
            for link in page.html.css("a.next"):
                page.follow(link.attributes["href"])
            return {"title": page.html.css_first("h1").text()}
    """

    url: str
    """The URL that served the page, after any redirect."""
    status: int
    body: bytes
    """The body, decompressed but not decoded."""
    data: Any
    """The `data` that was passed to `follow` for this page, or None."""

    def __init__(self, body: "Body", data: str | None) -> None:
        self._body = body
        self._follows: list[tuple[str, str | None]] = []
        self.url = body.url
        self.status = body.response.status or 0
        self.body = body.content
        self.data = json.loads(data) if data else None

    def __repr__(self) -> str:
        return f"<FetchedPage {self.status} {self.url}>"

    @cached_property
    def headers(self) -> Mapping[str, str]:
        """The response's headers. Names match in any letter case, and repeated ones are joined by commas."""
        headers = self._body.response.headers
        return CaseInsensitiveDict({name: ", ".join(values) for name, values in headers.items()})

    @cached_property
    def text(self) -> str:
        """The body, decoded with the charset that a browser would choose."""
        return self._body.text

    @cached_property
    def html(self) -> LexborHTMLParser:
        """The DOM, as selectolax builds it. It is empty if the page is not HTML."""
        return self._body.document.tree if self._body.document else LexborHTMLParser("")

    @cached_property
    def content(self) -> Content:
        """The main content and the metadata, as `fastcrawl.read` gives them.

        They are read from the body, so changes to `html` do not show. The text is empty unless the page is
        HTML, plain text or a PDF. A PDF that cannot be read raises ContentError.
        """
        from fastcrawl._content import responses
        from fastcrawl._content.selectors import Selectors

        return responses.read(self._body, Selectors())[0] or Content()

    def json(self) -> Any:
        """Parses the body as JSON and returns the value. Raises ValueError if it is not valid JSON."""
        return json.loads(self.text)

    def follow(self, url: str, data: object = None) -> None:
        """Queues a URL, even under `follow=False`. Scope, filters and robots.txt still apply to it.

        Args:
            url: An absolute URL, or one relative to this page.
            data: Any value that JSON can hold. It arrives as the `data` of the page that is fetched.

        Raises:
            TypeError: If `url` is not a str, or `data` cannot be written as JSON.

        Example:
            page.follow("/item/7", data={"shelf": 3})
        """
        if not isinstance(url, str):
            raise TypeError(f"follow takes a URL as a str, not {url!r}")
        self._follows.append((url.encode(errors="replace").decode(), None if data is None else to_json(data)))
