"""Builds a request's headers: the crawler's name, referrer, validators and its origin's credentials."""

import threading
from collections.abc import Mapping, Sequence

from fastcrawl import _core
from fastcrawl._inputs.access import Access, basic_authorization
from fastcrawl._model.cookies import Cookie, CookieJar
from fastcrawl._model.request import Kind, Request
from fastcrawl._secrets.names import may_hold_credential
from fastcrawl._settings import Settings
from fastcrawl._settings.values import without_userinfo

MAX_REFERER_BYTES = 4096


class SharedJar:
    """A cookie jar that any number of threads may use."""

    def __init__(self, from_user: Sequence[Cookie]) -> None:
        self._jar = CookieJar(from_user)
        self.has_cookies = bool(from_user)
        self._lock = threading.Lock()

    def header(self, url: str, now: float) -> str:
        with self._lock:
            return self._jar.header(url, now)

    def of_domain(self, domain: str) -> list[Cookie]:
        with self._lock:
            return self._jar.of_domain(domain)

    def add(self, domain: str, cookies: Sequence[Cookie]) -> None:
        with self._lock:
            self.has_cookies = True
            self._jar.add(domain, cookies)

    def after_fork(self) -> None:
        """Renews the lock, which a thread of the parent may have held."""
        self._lock = threading.Lock()


class RequestHeaders:
    """A thread-safe builder of headers, which holds the Fetcher's cookie jar unless it is given one."""

    def __init__(self, settings: Settings, access: Access, jar: SharedJar | None = None) -> None:
        self._access = access
        self._sends_referer = settings.referer
        self._common = common_headers(settings)
        self._from_user = dict(line.split(": ", 1) for line in settings.header)
        self._by_domain = {name: table.get("headers", {}) for name, table in (settings.domains or {}).items()}
        self._domains_with_credentials = {
            *(name for name, headers in self._by_domain.items() if any(map(may_hold_credential, headers))),
            *(_core.domain_of(f"http://{cookie.host}/") for cookie in access.cookies),
            *map(_core.domain_of, [*settings.form_urls, *access.authorizations]),
        }
        self._jar = jar or SharedJar(access.cookies)

    def for_request(self, request: Request, url: str, now: float) -> dict[str, str]:
        """Gives the headers of a request that is sent to `url`, which is its current URL."""
        if request.kind is Kind.RESOURCE:
            return self._for_resource(request, now)
        headers = self.for_url(url.partition("#")[0], now)
        # A seed, what it redirects to and what a sitemap lists are at depth 0. No page has linked to them.
        page = request.referrer if self._sends_referer and request.depth else None
        if page and (referer := _referer(page.partition("#")[0], url)):
            headers.setdefault("Referer", referer)
        for name, value in request.headers:
            headers[name.title()] = value
        if request.validators and request.method == "GET":
            headers |= _conditional_headers(*request.validators)
        return headers

    def for_url(self, url: str, now: float, *, with_credentials: bool = True) -> dict[str, str]:
        origin = _core.origin_of(url)
        headers = {"Host": origin.partition("//")[2], **self._common}
        if origin in self._access.header_origins and with_credentials:
            headers |= self._from_user
        if self._domains_with_credentials:
            with_credentials = with_credentials and self._may_send_credentials(url)
        if self._by_domain:
            own = self._by_domain.get(_core.domain_of(url), {}).items()
            headers |= {
                name: value for name, value in own if with_credentials or not may_hold_credential(name)
            }
        if not with_credentials:
            return headers
        if authorization := ("@" in url and basic_authorization(url)) or self._access.authorizations.get(
            origin
        ):
            headers["Authorization"] = authorization
        if self._jar.has_cookies and (cookies := self._jar.header(url, now)):
            headers["Cookie"] = _merged(headers.get("Cookie", ""), cookies)
        return headers

    def cookies_of(self, domain: str) -> list[Cookie]:
        return self._jar.of_domain(domain)

    def cookies_for_scripts(self, url: str, now: float) -> list[Cookie]:
        cookies = self.cookies_of(_core.domain_of(url)) if self._may_send_credentials(url) else []
        return [each for each in cookies if each.expires_at > now and not each.is_http_only]

    def local_storage_for(self, url: str) -> dict[str, Mapping[str, str]]:
        """The user's localStorage for the origins of a page's own domain."""
        domain = _core.domain_of(url)
        storage = self._access.local_storage
        return {origin: items for origin, items in storage.items() if _core.domain_of(origin) == domain}

    def _may_send_credentials(self, url: str) -> bool:
        """Whether a URL may get credentials. An `http://` link must not leak those of an https site."""
        allowed = self._access.plain_http_domains
        if allowed is None or url.startswith("https:"):
            return True
        domain = _core.domain_of(url)
        return domain in allowed or domain not in self._domains_with_credentials

    def _for_resource(self, request: Request, now: float) -> dict[str, str]:
        """Gives a sub-request's headers. A page of another domain must not act with the user's session."""
        headers = self.for_url(request.url, now, with_credentials=not is_third_party(request))
        for name, value in request.headers:
            if name.title() == "Cookie":
                headers["Cookie"] = _merged(value, headers.get("Cookie", ""))
            elif name.title() != "Referer" or self._sends_referer:
                headers[name.title()] = value
        return headers

    def remember_cookies(self, url: str, cookies: Sequence[Cookie]) -> None:
        if cookies:
            self._jar.add(_core.domain_of(url), cookies)


def is_third_party(request: Request) -> bool:
    """Whether it is a sub-request to a domain other than its page's."""
    return request.kind is Kind.RESOURCE and _core.domain_of(request.url) != _core.domain_of(
        request.referrer or ""
    )


def _merged(first: str, second: str) -> str:
    """Joins two Cookie headers. A cookie of the second replaces one of the same name in the first."""
    names = {pair.partition("=")[0] for pair in second.split("; ")}
    kept = [pair for pair in map(str.strip, first.split(";")) if pair.partition("=")[0] not in names]
    return "; ".join(filter(None, [*kept, second]))


def common_headers(settings: Settings) -> dict[str, str]:
    headers = {
        "User-Agent": settings.user_agent,
        "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
        "Accept-Encoding": "gzip, deflate",
    }
    if settings.contact and "://" in settings.contact:
        headers["User-Agent"] += f" (+{settings.contact})"
    elif settings.contact:
        headers["User-Agent"] += f" (+mailto:{settings.contact})"
        headers["From"] = settings.contact
    return headers


def _referer(page: str, url: str) -> str | None:
    """Gives the Referer by the policy strict-origin-when-cross-origin, as browsers do."""
    if page.startswith("https:") and not url.startswith("https:"):
        return None
    origin = _core.origin_of(page)
    if origin != _core.origin_of(url) or len(page) > MAX_REFERER_BYTES:
        return f"{origin}/"
    return without_userinfo(page) if "@" in page else page


def _conditional_headers(etag: str | None, modified: str | None) -> dict[str, str]:
    headers = {"If-Modified-Since": modified} if modified else {}
    if etag:
        # Apache adds "-gzip" to the ETag of what it compresses, and then does not recognize that ETag.
        headers["If-None-Match"] = f'{etag}, {etag[:-6]}"' if etag.endswith('-gzip"') else etag
    return headers
