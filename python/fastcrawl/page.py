"""The page that an extractor is given."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from requests.structures import CaseInsensitiveDict
from selectolax.lexbor import LexborHTMLParser

from fastcrawl import _core
from fastcrawl._fetcher.http import response_headers as headers
from fastcrawl._fetcher.parse.document import Document, Excess, is_html
from fastcrawl._model.http import Reply
from fastcrawl._model.items import to_json


class Body:
    """A reply's decompressed body: decoded, and parsed if it is HTML within the limits."""

    def __init__(self, url: str, reply: Reply, agent: str = "") -> None:
        self.url, self.reply = url, reply
        self.media_type, self._label = headers.content_type(reply)
        self.utf8 = b""
        self.encoding: str | None = None
        self.excess: str | None = None
        self.document: Document | None = None
        is_markup = bool(reply.body) and is_html(self.media_type, reply.body or b"")
        if reply.body and (is_markup or headers.is_text(self.media_type)):
            self.utf8, self.encoding = _core.decode(reply.body, self._label, is_markup, url)
        if is_markup:
            try:
                self.document = Document(self.utf8, agent)
            except Excess as excess:
                self.excess = str(excess)

    @property
    def text(self) -> str:
        utf8 = self.utf8 if self.encoding else _core.decode(self.reply.body or b"", self._label, False)[0]
        return utf8.decode(errors="replace")

    def resolve(self, hrefs: list[str]) -> list[str | None]:
        base = self.document.base_href if self.document else None
        return _core.resolve_all(self.url, hrefs, base, (self.document and self.encoding) or "utf-8")

    def absolute(self, hrefs: list[str]) -> list[str]:
        """With their fragments. One that is no http(s) URL stays as it is."""
        return [
            url + "".join(href.strip().partition("#")[1:]) if url else href
            for href, url in zip(hrefs, self.resolve(hrefs), strict=True)
        ]


class FetchedPage:
    url: str
    """After any redirect."""
    status: int
    body: bytes
    data: Any
    """What `follow` handed over to this page, or None."""

    def __init__(self, body: Body, data: str | None) -> None:
        self._body = body
        self._follows: list[tuple[str, str | None]] = []
        self.url, self.status, self.body = body.url, body.reply.status or 0, body.reply.body or b""
        self.data = json.loads(data) if data else None

    def __repr__(self) -> str:
        return f"<FetchedPage {self.status} {self.url}>"

    @cached_property
    def headers(self) -> Mapping[str, str]:
        return CaseInsensitiveDict(
            {name: ", ".join(values) for name, values in self._body.reply.headers.items()}
        )

    @cached_property
    def text(self) -> str:
        return self._body.text

    @cached_property
    def html(self) -> LexborHTMLParser:
        """Empty if the page is not HTML."""
        return self._body.document.tree if self._body.document else LexborHTMLParser("")

    def json(self) -> Any:
        return json.loads(self.text)

    def follow(self, url: str, data: object = None) -> None:
        """Queues a URL, which may be relative. `data` travels as JSON, and arrives as that page's `data`."""
        if not isinstance(url, str):
            raise TypeError(f"follow takes a URL as a str, not {url!r}")
        self._follows.append((url.encode(errors="replace").decode(), None if data is None else to_json(data)))
