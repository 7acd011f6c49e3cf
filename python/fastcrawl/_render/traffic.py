"""The requests of one page in a browser. Each is answered from here, or is refused."""

import asyncio
import base64
import re
import time
from collections import Counter
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from fastcrawl import _core
from fastcrawl._core import Exchange
from fastcrawl._fetcher.http import response_headers
from fastcrawl._fetcher.outcome import is_temporary_failure
from fastcrawl._fetcher.parse.placeholders import placeholder_of_redirect
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.user_request import MAX_BODY_BYTES
from fastcrawl._render.lacks import Lack, LackKind
from fastcrawl._render.mutations import only_reads
from fastcrawl._render.resources import ResourceLoader, SubRequest, TokenWaits, Unavailable
from fastcrawl._settings import Settings
from fastcrawl._settings.values import without_userinfo

if TYPE_CHECKING:
    from fastcrawl._render.page_state import PageState

MAX_REQUESTS = 1000
MAX_REPEATS = 5
"""A page that asks for the same thing more often is polling, and would never go quiet."""
MAX_BYTES = 100_000_000
THIRD_PARTY_TIMEOUT = 10.0

# These are the resource types of the Chrome DevTools Protocol.
_NEEDED_FOR_CONTENT = frozenset(("Script", "XHR", "Fetch"))
_ALWAYS_LOADED = _NEEDED_FOR_CONTENT | {"Document", "Stylesheet", "Preflight", "Other"}
_FOR_DISPLAY = frozenset(("Image", "Media", "Font"))
_METHODS = ("GET", "HEAD", "POST", "OPTIONS")
_OWN_REQUEST_HEADERS = (
    "host",
    "connection",
    "content-length",
    "accept-encoding",
    "accept-language",
    "user-agent",
)
_OWN_RESPONSE_HEADERS = ("content-length", "content-encoding", "transfer-encoding", "connection", "alt-svc")
_FILE = re.compile(r"/[^/?]*\.(?!json|php|aspx?|jsp|cgi)[a-z][a-z\d]{1,5}$", re.IGNORECASE)
_GRAPHQL_FAILURE = re.compile(rb'\s*\{\s*(?:"data"\s*:\s*null\s*,\s*)?"errors"\s*:\s*\[\s*\{')

Paused = dict[str, Any]
"""The protocol's event Fetch.requestPaused."""


def shows_media(settings: Settings) -> bool:
    return settings.assets or settings.screenshots


class Traffic:
    def __init__(self, page: str, loader: ResourceLoader, settings: Settings, state: "PageState") -> None:
        self._page = page
        self._state = state
        self._domain = _core.domain_of(page)
        self._loader = loader
        self._types = _ALWAYS_LOADED | _FOR_DISPLAY if shows_media(settings) else _ALWAYS_LOADED
        self._counts: Counter[object] = Counter()
        self._bytes = 0
        self.waits = TokenWaits()
        self.started = 0
        self._under_way: list[str] = []
        self.may_only_read = False
        """It is set once a button has been pressed that the user did not choose."""
        self.is_idle = asyncio.Event()
        self.is_idle.set()
        self.exchanges: list[Exchange] = []
        self.lacks: list[Lack] = []

    async def answer(self, paused: Paused, *, is_reload: bool = False) -> HttpResponse | None:
        """It is None for a request that is to fail."""
        if not (request := self._wanted(paused)):
            return None
        self.started += 1
        self._under_way.append(request.url)
        self.is_idle.clear()
        try:
            if self._is_own(request.url):
                await self._state.before_request(paused["request"]["headers"].get("Cookie", ""))
            response = await self._load(request._replace(is_reload=is_reload))
        except Unavailable as failure:
            self._note_outcome(paused, request, failure)
            return None
        else:
            self._note_outcome(paused, request, _failure_in(request.url, response))
            return response
        finally:
            self._under_way.remove(request.url)
            if not self._under_way:
                self.is_idle.set()

    def allow_repeats(self) -> None:
        """A list may ask for each further part by the very same request."""
        self._counts.clear()

    def forget_failures(self) -> None:
        self.lacks.clear()

    def unanswered(self, within: str) -> list[Lack]:
        return [
            Lack(f"{url} did not answer {within}", LackKind.UNANSWERED, self._is_own(url))
            for url in self._under_way
        ]

    def _is_own(self, url: str) -> bool:
        return _core.domain_of(url) == self._domain

    def _wanted(self, paused: Paused) -> SubRequest | None:
        sent, kind = paused["request"], paused["resourceType"]
        url = _core.resolve_all(self._page, [sent["url"]], None, "utf-8")[0]
        if not url or kind not in self._types or sent["method"] not in _METHODS:
            return None
        # A frame is loaded only from the page's own domain, and no form is submitted into one.
        if kind == "Document" and (not self._is_own(url) or sent["method"] != "GET"):
            return None
        body = b"".join(base64.b64decode(entry.get("bytes", "")) for entry in sent.get("postDataEntries", ()))
        self._counts[url, hash(body)] += 1
        if self._counts[url, hash(body)] > MAX_REPEATS or len(body) > MAX_BODY_BYTES:
            return None
        headers = {
            name.lower(): value
            for name, value in sent["headers"].items()
            if name.lower() not in _OWN_REQUEST_HEADERS
            and not name.lower().startswith("sec-ch-")
            and value.isascii()
        }
        if not self._is_own(url):
            # The browser sends cookies that have SameSite=None with the requests of any page.
            headers.pop("cookie", None)
        return SubRequest(
            self._page,
            without_userinfo(url),
            sent["method"],
            headers,
            body if sent["method"] == "POST" else None,
            is_from_script=kind in ("XHR", "Fetch", "Preflight"),
        )

    async def _load(self, request: SubRequest) -> HttpResponse:
        is_own = self._is_own(request.url)
        if self.may_only_read and not only_reads(request.url, request.method, request.headers, request.body):
            raise Unavailable("may change something", LackKind.WITHHELD)
        if self.started > MAX_REQUESTS or self._bytes > MAX_BYTES:
            raise Unavailable(f"is beyond the {MAX_REQUESTS:,} requests and {MAX_BYTES:,} bytes of a page")
        loading = asyncio.ensure_future(self._loader.load(request, self.waits))
        try:
            while not (await asyncio.wait([loading], timeout=THIRD_PARTY_TIMEOUT))[0]:
                if not is_own and not self.waits.count:
                    raise Unavailable("is too slow")
        finally:
            loading.cancel()
        response, exchange = loading.result()
        self._bytes += len(response.body or b"")
        if exchange:
            self.exchanges.append(exchange)
        if not is_own:
            return response.without_headers("set-cookie")
        self._state.on_response(response_headers.cookies(response, request.url, time.time()))
        return response

    def _note_outcome(self, paused: Paused, request: SubRequest, failure: Unavailable | None) -> None:
        """Only the last attempt counts, since a page may renew its token and ask again."""
        kind = paused["resourceType"]
        # The script of a worker has no type of its own.
        is_script = kind == "Script" or (kind == "Other" and request.url.endswith(".js"))
        if not is_script and kind not in _NEEDED_FOR_CONTENT:
            return
        request_id = hash((request.url, request.method, request.body))
        self.lacks[:] = [lack for lack in self.lacks if lack.request_id != request_id]
        if failure:
            url, is_own = request.url, self._is_own(request.url)
            self.lacks.append(
                Lack(f"{url} {failure}", failure.kind, is_own, failure.may_pass, is_script, url, request_id)
            )


def _failure_in(url: str, response: HttpResponse) -> Unavailable | None:
    status = response.status or 0
    if response.is_redirect and (target := placeholder_of_redirect(url, response.header("location") or "")):
        return Unavailable(f"redirected to a {target}", LackKind.UNAUTHORIZED)
    if status < 400:
        start = (response.body or b"")[:200]
        return Unavailable("answered with errors") if _GRAPHQL_FAILURE.match(start) else None
    kind = {401: LackKind.UNAUTHORIZED, 403: LackKind.FORBIDDEN}.get(status, LackKind.FAILED)
    if status in (404, 410):
        kind = LackKind.NO_SUCH_FILE if _FILE.search(urlsplit(url).path) else LackKind.NOT_FOUND
    return Unavailable(f"gave status {status}", kind, may_pass=is_temporary_failure(response))


def resolve(paused: Paused, response: HttpResponse | None) -> tuple[str, dict[str, object]]:
    """The command that answers a request with a decompressed response, or else makes it fail."""
    if response is None:
        return "Fetch.failRequest", {"requestId": paused["requestId"], "errorReason": "Aborted"}
    headers = response.without_headers(*_OWN_RESPONSE_HEADERS).headers
    lines = (f"{name}: {value.strip()}" for name, values in headers.items() for value in values)
    return "Fetch.fulfillRequest", {
        "requestId": paused["requestId"],
        "responseCode": response.status,
        "responsePhrase": "OK",
        "binaryResponseHeaders": base64.b64encode("\0".join(lines).encode("latin-1")).decode(),
        "body": base64.b64encode(bytes(response.body or b"")).decode(),
    }
