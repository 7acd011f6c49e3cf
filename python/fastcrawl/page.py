"""`FetchedPage`: the page that a user's extractor is given."""

import json
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, Unpack

from requests.structures import CaseInsensitiveDict
from selectolax.lexbor import LexborHTMLParser, LexborNode

from fastcrawl import _core
from fastcrawl._content.record import Content
from fastcrawl._model.data import FindClass, decode
from fastcrawl._model.form_encoding import Fields
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.user_request import Handler, Request, RequestKeywords, request_to_follow

if TYPE_CHECKING:
    from parsel import Selector, SelectorList

    from fastcrawl._content.html_page import Template
    from fastcrawl._fetcher.parse.body import Body
    from fastcrawl._items.products.record import Product

__all__ = ["FetchedPage"]

_BEGINS_AS_XML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*<(?:\?xml(?!.{0,1000}?<html\b)|rss|feed|urlset|sitemapindex)[\s>]", re.DOTALL
)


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

    def __init__(
        self,
        body: "Body",
        data: str | None,
        find_template: "Callable[[], Template | None] | None" = None,
        find_class: FindClass | None = None,
    ) -> None:
        self._body = body
        self._find_template = find_template
        self._follows: list[Request] = []
        self.url = body.url
        self.status = body.response.status or 0
        self.body = body.content
        self._stored_data = data
        self._find_class = find_class

    @classmethod
    def from_html(
        cls,
        html: str | bytes,
        url: str = "https://example.com/",
        data: object = None,
        *,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
    ) -> Self:
        """Makes a page without a crawl, for a test of an extractor. Its `followed` lists what that queues.

        Args:
            html: The body. Bytes are decoded as a response would be. XML is recognized by how it begins.
            url: The page's absolute URL.
            data: What `follow` would have passed. It is stored and read back, as in a crawl.
            status: The response's status.
            headers: The response's headers. A Content-Type says that the body is of another type.

        Raises:
            TypeError: An argument has the wrong type.
            ValueError: The URL is not an absolute http(s) URL.

        Example:
            page = FetchedPage.from_html("<h1>Tides</h1>", "https://shop.example/book/1")
            assert book(page) == {"title": "Tides"}
        """
        from fastcrawl._fetcher.parse.body import Body

        if not isinstance(html, str | bytes):
            raise TypeError(f"from_html takes the body as a str or as bytes, not a {type(html).__name__}")
        stored_data = Request(url, data=data)._options.data
        fetch_url = (
            _core.resolve_all(url, [url], None, "utf-8")[0] if re.match("(?i)https?://", url) else None
        )
        if fetch_url is None:
            raise ValueError(f"from_html takes an absolute URL after the body, not {url[:100]!r}")
        content = html.encode(errors="replace") if isinstance(html, str) else html
        fields = {name.lower(): [value] for name, value in (headers or {}).items()}
        fields.setdefault(
            "content-type", ["application/xml" if _BEGINS_AS_XML.match(content) else "text/html"]
        )
        if isinstance(html, str):
            fields["content-type"] = [f"{fields['content-type'][0].partition(';')[0]}; charset=utf-8"]
        return cls(Body(fetch_url, HttpResponse(status, fields, content)), stored_data)

    def __repr__(self) -> str:
        return f"<FetchedPage {self.status} {self.url}>"

    @cached_property
    def data(self) -> Any:
        """The `data` that was passed to `follow` for this page, or None."""
        return decode(self._stored_data, self._find_class)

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
    def selector(self) -> "Selector":
        """parsel's selector for the HTML or XML, as Scrapy's `response.selector`. It is empty for JSON.

        It has a tree of its own, so changes to `html` do not show. Raises ContentError for a body that is
        too costly to parse.
        """
        from fastcrawl._content.lxml_trees import selector_of

        return selector_of(self._body)

    def css(self, query: str) -> "SelectorList[Selector]":
        """Gives the matches of a CSS selector, which may end in `::text` or `::attr(name)`, as in Scrapy.

        Example:
            page.css("h1::text").get()
        """
        return self.selector.css(query)

    def xpath(
        self, query: str, namespaces: Mapping[str, str] | None = None, **variables: Any
    ) -> "SelectorList[Selector]":
        """Gives the matches of an XPath expression, as in Scrapy.

        Args:
            query: An XPath 1.0 expression.
            namespaces: URIs by prefix. The prefixes that the root of an XML document declares are known.
            **variables: The value of each `$name` in the expression.

        Example:
            page.xpath("//dt[.=$label]/following-sibling::dd[1]/text()", label="ISBN").get()
        """
        return self.selector.xpath(query, namespaces, **variables)

    @cached_property
    def content(self) -> Content:
        """The main content and the metadata, as `fastcrawl.read` gives them, or for `Job.show` an export.

        They are read from the body, so changes to `html` do not show. The text is empty unless the page is
        HTML, Markdown, plain text or a PDF. A PDF that cannot be read raises ContentError.
        """
        from fastcrawl._content import responses
        from fastcrawl._content.html_page import Selectors

        template = self._find_template() if self._find_template and self._body.document else None
        return responses.read(self._body, Selectors(), template)[0] or Content()

    @cached_property
    def product(self) -> "Product | None":
        """The product that the page offers, or None if it is no product's page. It is read from `html`.

        Example:
            if page.product:
                print(page.product.name, page.product.price, page.product.currency)
        """
        from fastcrawl._items.products.reading import read_product

        return read_product(self._body) if self._body.document else None

    @cached_property
    def next_page(self) -> str | None:
        """The absolute URL of the next page of a list, or None on its last. It is read from `html`.

        Example:
            if page.next_page:
                page.follow(page.next_page)
        """
        from fastcrawl._items.pagination.finding import next_page

        return next_page(self._body)

    def json(self) -> Any:
        """Parses the body as JSON and returns the value. Raises ValueError if it is not valid JSON."""
        return json.loads(self.text)

    @property
    def followed(self) -> list[Request]:
        """The requests that `follow` and `submit` have queued, in order, with their URLs made absolute.

        A request that an extractor yields is not among them, since its caller receives it.
        """
        requests = list(dict.fromkeys(self._follows))
        urls = self._body.absolute([request.url for request in requests])
        return [request._with_url(url) for request, url in zip(requests, urls, strict=True)]

    def follow(
        self,
        url: "str | Selector | LexborNode | Request",
        data: object = None,
        **keywords: Unpack[RequestKeywords],
    ) -> None:
        """Queues a request, even under `follow=False`. Scope, filters and robots.txt still apply to it.

        Args:
            url: An absolute URL, one relative to this page, or a `Request`. It may also be one match of
                `css`, `xpath` or `html`: a link, or a text or an attribute that holds the URL.
            data: A value such as `Request` describes. It arrives as the `data` of the page that is fetched.
            **keywords: Those of `Request`: method, json, form, body, headers, handler, errback, priority,
                retry and repeat.

        Raises:
            TypeError: An argument has the wrong type, or the handler is a lambda.
            ValueError: The arguments contradict each other, or exceed a limit.

        Example:
            page.follow("/item/7", handler=detail, data={"shelf": 3})
            page.follow("/api/search", json={"page": 2})
        """
        target = url if isinstance(url, Request) else _href_of(url)
        self._follows.append(request_to_follow(target, data, keywords))

    def submit(
        self,
        form: str | LexborNode = "form",
        fields: Fields = (),
        *,
        button: str | bool = True,
        headers: Mapping[str, str] | None = None,
        handler: Handler | None = None,
        errback: Handler | None = None,
        data: object = None,
        priority: int = 0,
        retry: bool = True,
        repeat: bool = False,
    ) -> Request:
        """Queues the request that a browser would send for a form, with its hidden and default fields.

        Args:
            form: A CSS selector or a node of `html`: the form, or something inside it.
            fields: Values by name. True ticks a checkbox, a list sends several values, and None sends none.
            button: A CSS selector of the button to press. True presses the first, and False presses none.
            headers: As for `Request`, and so are `handler`, `errback`, `data`, `priority`, `retry` and
                `repeat`.

        Returns:
            The request. For a page that `fetch` gave, pass it to `fetch`.

        Raises:
            TypeError: An argument has the wrong type, or the handler is a lambda.
            ValueError: The page has no such form or button, or the form is not sent over HTTP.

        Example:
            page.submit("form#search", {"q": "tea"}, handler=results)
        """
        from fastcrawl._content.forms import Form

        found = Form.find(self.html, form)
        sent = found.submission(fields, button, self.url, *self._body.link_context)
        own = {}
        if sent.content_type:
            own = {"Content-Type": sent.content_type, "Origin": _core.origin_of(self.url)}
        request = Request(
            sent.url,
            method=sent.method,
            body=sent.body,
            headers={**own, **(headers or {})},
            handler=handler,
            errback=errback,
            data=data,
            priority=priority,
            retry=retry,
            repeat=repeat,
        )
        request._options = request._options._replace(is_form=True)
        request._password_fields = found.password_fields
        self._follows.append(request)
        return request


def _href_of(link: object) -> str:
    """Gives the URL in what `follow` was given: a str, a node of selectolax, or a selector of parsel."""
    if isinstance(link, str):
        return link
    if isinstance(link, list):
        raise TypeError("follow takes one link, not a list of them; call it for each, in a loop")
    root: Any = getattr(link, "root", None)
    if isinstance(root, str):
        return root.strip()
    if isinstance(link, LexborNode):
        tag, attributes = link.tag, link.attributes
    elif hasattr(root, "attrib"):
        tag, attributes = str(root.tag).rpartition("}")[2], root.attrib
    else:
        raise TypeError(f"follow takes a URL as a str, or a link that a selector has matched, not {link!r}")
    if "href" not in attributes:
        raise ValueError(f"this <{tag}> has no href to follow; select the text or attribute that has the URL")
    return (attributes["href"] or "").strip()
