"""`fastcrawl.Request`: a request as the user's code describes it. The ring has a record of its own."""

import copy
from collections.abc import Callable, Collection, Mapping
from typing import Any, Self, TypedDict

from fastcrawl._model import form_encoding
from fastcrawl._model.data import decode, encode
from fastcrawl._model.form_encoding import Fields
from fastcrawl._model.http import TOKEN, check_header
from fastcrawl._model.items import to_json
from fastcrawl._model.request_options import NEW_REPEAT, RequestOptions

MAX_BODY_BYTES = 1_000_000
MAX_HEADER_BYTES = 32_000
MAX_PRIORITY = 1000
"""Each priority that is in use has a queue of its own, so their number is limited."""

Handler = Callable[[Any], object]


class RequestKeywords(TypedDict, total=False):
    """The keywords of `Request` that `page.follow` passes on."""

    method: str | None
    json: object
    form: Fields | None
    body: bytes | str | None
    headers: Mapping[str, str] | None
    handler: Handler | None
    errback: Handler | None
    priority: int
    retry: bool
    repeat: bool


class Request:
    """A request with more than a URL. It can be a seed, be passed to `page.follow`, or be yielded.

    Args:
        url: Within an extractor, it may be relative to the page.
        method: It is POST if there is a body, and otherwise GET.
        json: A value to send as JSON.
        form: Fields to send as a form would. With `method="GET"` they become the URL's query.
        body: The body as it is to be sent. Text is encoded as UTF-8. A body has at most 1 MB.
        headers: They are added to the crawl's own. A credential among them is sent, but not stored.
        handler: The function that gets the page, in place of the job's extractor. It is saved by name.
        errback: The function that gets a `Failure` if the request fails for good. It is saved by name.
        data: It arrives as the `data` of the page or the failure. Besides what JSON can hold, it may have
            dates, times, Decimals, UUIDs, bytes, tuples, sets, enums and dataclasses.
        priority: From -1000 to 1000. A domain's requests with a higher number go first.
        retry: With False, the request is never sent twice, not even after a crash.
        repeat: With True, it is sent even if the job has seen the same request, and gets its own record.

    Raises:
        TypeError: An argument has the wrong type, or a function is a lambda.
        ValueError: The arguments contradict each other, or exceed a limit.

    Example:
        fastcrawl.crawl([fastcrawl.Request("https://shop.example/search", form={"q": "tea"})], job="tea")
    """

    url: str
    handler: Handler | None
    errback: Handler | None
    _password_fields: Collection[str] = ()
    """The names that the request's form marks as passwords."""

    def __init__(
        self,
        url: str,
        *,
        method: str | None = None,
        json: object = None,
        form: Fields | None = None,
        body: bytes | str | None = None,
        headers: Mapping[str, str] | None = None,
        handler: Handler | None = None,
        errback: Handler | None = None,
        data: object = None,
        priority: int = 0,
        retry: bool = True,
        repeat: bool = False,
    ) -> None:
        if not isinstance(url, str):
            raise TypeError(f"a request takes a URL as a str, not {url!r}")
        self.url = url.encode(errors="replace").decode()
        self.handler = _checked_function("handler", handler)
        self.errback = _checked_function("errback", errback)
        content, media_type = _content(json, form, body)
        method = _checked_method(method or ("GET" if content is None else "POST"))
        if method in ("GET", "HEAD") and content is not None:
            if form is None:
                raise ValueError(f"a {method} request has no body; leave out method, or put this in the URL")
            address = self.url.partition("#")[0]
            self.url = f"{address}{'&' if '?' in address else '?'}{content.decode()}"
            content = media_type = None
        elif content is None and method in ("POST", "PUT", "PATCH"):
            content = b""
        for name, switch in (("retry", retry), ("repeat", repeat)):
            if not isinstance(switch, bool):
                raise TypeError(f"{name} must be True or False, not {switch!r}")
        stored_data, self._data_classes = encode(data)
        self._options = RequestOptions(
            data=stored_data,
            method=method,
            headers=_checked_headers(headers or {}, media_type),
            body=content,
            priority=_checked_priority(priority),
            retry=retry,
            is_form=form is not None,
            repeat_id=NEW_REPEAT if repeat else None,
        )

    def __repr__(self) -> str:
        return f"<Request {self.method} {self.url}>"

    @property
    def method(self) -> str:
        return self._options.method

    @property
    def headers(self) -> dict[str, str]:
        """The request's own headers, without those that the crawl adds."""
        return dict(self._options.headers)

    @property
    def body(self) -> bytes | None:
        return self._options.body

    @property
    def data(self) -> Any:
        """A copy of the data, as the page will get it."""
        return decode(self._options.data)

    def _with_url(self, url: str) -> Self:
        other = copy.copy(self)
        other.url = url
        return other


def _content(json: object, form: Fields | None, body: bytes | str | None) -> tuple[bytes | None, str | None]:
    """The body, and the Content-Type that it has unless the user gives another."""
    if sum(each is not None for each in (json, form, body)) > 1:
        raise ValueError("a request has one body; give only one of json, form and body")
    media_type = None
    if json is not None:
        body, media_type = to_json(json), "application/json"
    elif form is not None:
        body, media_type = form_encoding.query(form_encoding.entries_of(form)), form_encoding.URLENCODED
    content = body.encode(errors="replace") if isinstance(body, str) else body
    if content is not None and not isinstance(content, bytes):
        raise TypeError(f"body must be bytes or a str, not a {type(content).__name__}; see json and form")
    if content and len(content) > MAX_BODY_BYTES:
        raise ValueError(f"a request's body may have {MAX_BODY_BYTES:,} bytes, and this has {len(content):,}")
    return content, media_type


def _checked_method(method: object) -> str:
    if not isinstance(method, str) or not TOKEN.fullmatch(method) or method.upper() in ("CONNECT", "TRACE"):
        raise ValueError(f"method must be one such as GET, POST or PUT, not {method!r}")
    return method.upper()


def _checked_headers(headers: Mapping[str, str], media_type: str | None) -> tuple[tuple[str, str], ...]:
    if not isinstance(headers, Mapping):
        raise TypeError(f"headers must be a dict, not a {type(headers).__name__}")
    checked = {"Content-Type": media_type} if media_type else {}
    for name, value in headers.items():
        if not isinstance(value, str | int):
            raise TypeError(f"the header {name} must be a str, not a {type(value).__name__}")
        try:
            check_header(str(name), str(value).strip())
        except ValueError as error:
            raise ValueError(f"headers {error}") from None
        checked[name.title()] = str(value).strip()
    if sum(len(name) + len(value) for name, value in checked.items()) > MAX_HEADER_BYTES:
        raise ValueError(f"a request's headers may have {MAX_HEADER_BYTES:,} bytes together")
    return tuple(checked.items())


def _checked_priority(priority: object) -> int:
    if not isinstance(priority, int):
        raise TypeError(f"priority must be a whole number, not {priority!r}")
    if abs(priority) > MAX_PRIORITY:
        raise ValueError(f"priority must be from -{MAX_PRIORITY} to {MAX_PRIORITY}, not {priority}")
    return int(priority)


def _checked_function(keyword: str, function: Handler | None) -> Handler | None:
    if function is not None and not callable(function):
        raise TypeError(f"{keyword} must be a function, not {function!r}")
    if getattr(function, "__name__", None) == "<lambda>":
        raise TypeError(
            f"the {keyword} is saved by its name, and a lambda has none; define it with def, and pass values "
            "to it as data"
        )
    return function


def request_to_follow(url: str | Request, data: object, keywords: RequestKeywords) -> Request:
    """The request that the arguments of a `follow` method describe."""
    if isinstance(url, Request) and (keywords or data is not None):
        raise TypeError("follow takes a Request alone; give the other arguments to Request")
    if not isinstance(url, str | Request):
        raise TypeError(f"follow takes a URL as a str, not {url!r}")
    return url if isinstance(url, Request) else Request(url, data=data, **keywords)
