"""A response's body for those who query it. Its bytes, its text and its DOM are each made on first use."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from fastcrawl import _core
from fastcrawl._fetcher.http.responses import decompress
from fastcrawl._fetcher.parse.document import Document
from fastcrawl._model.http import HttpResponse, Spooling

if TYPE_CHECKING:
    from fastcrawl._items.lists.finding import ItemList

_XML_DECLARATION = re.compile(rb"(?:\xef\xbb\xbf)?\s*<\?xml\s")


class Body:
    """A response together with the `Page` that the core has read from it."""

    def __init__(
        self, url: str, response: HttpResponse, agent: str = "", page: _core.Page | None = None
    ) -> None:
        """Reads a decompressed response, unless `page` has been read from it, or from it as it came.

        `agent` is the name by which robots meta tags address us.
        """
        if page is None:
            page = _core.PageReader(agent).read_plain(url, response.status, response.headers, response.body)
        self.url = url
        self.page = page
        self.media_type = page.content_type
        self.encoding = page.encoding
        self.limit_error = page.limit_error
        """The name of the limit, if the body is HTML or Markdown but too costly to parse."""
        self._response = response
        self._is_compressed = page.is_from_wire
        self._utf8: bytes | None = None
        self._document: Document | None = None
        self._as_html: Body | None = None

    @classmethod
    def of_html(cls, url: str, utf8: bytes) -> "Body":
        """Makes the body of some markup that is not a response of its own."""
        return cls(url, HttpResponse(200, {"content-type": ["text/html; charset=utf-8"]}, utf8))

    @property
    def response(self) -> HttpResponse:
        """The decompressed response."""
        if self._is_compressed:
            self._response = decompress(self._response, self.page.size or 0, Spooling())
            self._is_compressed = False
        return self._response

    @property
    def content(self) -> bytes:
        return bytes(self.response.body or b"")

    @property
    def utf8(self) -> bytes:
        """The body in UTF-8. It is empty unless the body is HTML or text."""
        if self._utf8 is None:
            self._utf8 = self._decoded() if self.encoding else b""
        return self._utf8

    @property
    def text(self) -> str:
        return (self.utf8 if self.encoding else self._decoded()).decode(errors="replace")

    @property
    def document(self) -> Document | None:
        """The page, if the body is HTML within the parser's limits."""
        if self._document is None and self.page.is_html:
            self._document = Document(self.page, self.utf8)
        return self._document

    @cached_property
    def item_list(self) -> "ItemList | None":
        """The page's main list, which --paginate and --auto list share."""
        from fastcrawl._items.lists.finding import find_list

        return find_list(self) if self.document else None

    @property
    def is_xml(self) -> bool:
        """Whether the body is XML, by its type or else by its declaration. XHTML counts as HTML."""
        if self.page.is_html or self.limit_error or not 0 < (self.page.size or 0) <= _core.MAX_DECODED_BYTES:
            return False
        if (self.media_type or "").endswith(("/xml", "+xml")):
            return True
        return bool(_XML_DECLARATION.match((self.response.body or b"")[: _core.SNIFFED_BYTES]))

    @property
    def as_html(self) -> "Body":
        """The HTML that a Markdown page renders to, which has the same links. Any other body gives itself."""
        if not self.page.is_markdown or self.limit_error:
            return self
        if self._as_html is None:
            self._as_html = Body.of_html(self.url, _core.markdown_to_html(self.utf8))
        return self._as_html

    @property
    def link_context(self) -> tuple[str | None, str]:
        """The `<base href>` and the charset, both of which affect how a link is resolved."""
        return (self.page.base_href, self.encoding or "utf-8") if self.page.is_html else (None, "utf-8")

    def resolve(self, hrefs: list[str]) -> list[str | None]:
        """Gives the fetch URL of each href, or None for one that is not an http(s) URL."""
        return _core.resolve_all(self.url, hrefs, *self.link_context)

    def absolute(self, hrefs: list[str]) -> list[str]:
        """Resolves hrefs with their fragments, and leaves one that is not an http(s) URL as it is."""
        return [
            url + "".join(href.strip().partition("#")[1:]) if url else href
            for href, url in zip(hrefs, self.resolve(hrefs), strict=True)
        ]

    def _decoded(self) -> bytes:
        return _core.decode(self.content, self.page.charset, False)[0]
