"""A response's body, decoded to UTF-8 and, if it is HTML, ready to be queried."""

from fastcrawl import _core
from fastcrawl._fetcher.http import response_headers
from fastcrawl._fetcher.parse import sniffing
from fastcrawl._fetcher.parse.document import Document, HtmlLimitError
from fastcrawl._model.http import HttpResponse, is_text

MAX_DECODED_BYTES = 50_000_000
"""A larger text that is not HTML is treated as a file, and is loaded only if its text is asked for."""


class Body:
    def __init__(self, url: str, response: HttpResponse, agent: str = "") -> None:
        """The response must be decompressed. `agent` is the name by which robots meta tags address us."""
        self.url = url
        self.response = response
        self.media_type, self._charset_label = response_headers.content_type(response)
        self.utf8 = b""
        self.encoding: str | None = None
        self.document: Document | None = None
        self.limit_error: str | None = None
        """The name of the limit, if the body is HTML but too costly to parse."""
        if not response.body or sniffing.is_binary(start := response.body[: sniffing.SNIFFED_BYTES]):
            return
        is_markup = sniffing.is_html(self.media_type, start)
        if is_markup or (is_text(self.media_type) and len(response.body) <= MAX_DECODED_BYTES):
            self.utf8, self.encoding = _core.decode(self.content, self._charset_label, is_markup, url)
        if is_markup:
            try:
                self.document = Document(self.utf8, agent, is_xhtml=self.media_type == sniffing.XHTML)
            except HtmlLimitError as error:
                self.limit_error = str(error)

    @property
    def content(self) -> bytes:
        return bytes(self.response.body or b"")

    @property
    def text(self) -> str:
        utf8 = self.utf8
        if not self.encoding:
            utf8, _ = _core.decode(self.content, self._charset_label, False)
        return utf8.decode(errors="replace")

    @property
    def link_context(self) -> tuple[str | None, str]:
        """The `<base href>` and the charset, both of which affect how a link is resolved."""
        return (self.document.base_href, self.encoding or "utf-8") if self.document else (None, "utf-8")

    def resolve(self, hrefs: list[str]) -> list[str | None]:
        """The fetch URL of each href, or None for one that is not an http(s) URL."""
        return _core.resolve_all(self.url, hrefs, *self.link_context)

    def absolute(self, hrefs: list[str]) -> list[str]:
        """Like `resolve`, but it keeps fragments, and leaves an href that is not an http(s) URL as it is."""
        return [
            url + "".join(href.strip().partition("#")[1:]) if url else href
            for href, url in zip(hrefs, self.resolve(hrefs), strict=True)
        ]
