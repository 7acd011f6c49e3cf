"""Cookies, and the jar that keeps them by domain in bounded memory."""

from collections import OrderedDict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from fastcrawl import _core

MAX_COOKIES_PER_DOMAIN = 180
"""Chrome has the same limit."""
MAX_JAR_BYTES = 16_000_000
_OVERHEAD_BYTES = 600
"""The memory that a cookie takes beside its text."""


class Cookie(NamedTuple):
    """Its times are Unix times."""

    host: str
    path: str
    name: str
    value: str
    """Each byte is one Latin-1 character."""
    for_subdomains: bool
    secure: bool
    expires_at: float
    set_at: float = 0.0
    is_http_only: bool = False

    @property
    def identity(self) -> tuple[str, str, str]:
        """A cookie replaces an earlier one that has the same identity."""
        return self.host, self.path, self.name


_ByIdentity = dict[tuple[str, str, str], Cookie]


class CookieJar:
    """Each Fetcher has a jar, and the Scheduler has one with which it keeps theirs in step.

    The cookie that was set last wins, so cookies may arrive in any order and more than once. An expired
    cookie is kept, because otherwise the one that it replaced could come back.
    """

    def __init__(self, from_user: Iterable[Cookie] = ()) -> None:
        self._from_user: dict[str, _ByIdentity] = {}
        for cookie in from_user:
            domain = _core.domain_of(f"http://{cookie.host}/")
            self._from_user.setdefault(domain, {})[cookie.identity] = cookie
        self._from_sites: OrderedDict[str, _ByIdentity] = OrderedDict()
        """The least recently used domain comes first, and is the first to be forgotten."""
        self._bytes = 0

    def add(self, domain: str, cookies: Iterable[Cookie]) -> None:
        known = self._from_sites.get(domain, {})
        newer = {
            cookie.identity: cookie
            for cookie in cookies
            if cookie.identity not in known or known[cookie.identity].set_at < cookie.set_at
        }
        if newer:
            merged = known | newer
            while len(merged) > MAX_COOKIES_PER_DOMAIN:
                del merged[_first_to_evict(merged.values()).identity]
            self._from_sites[domain] = merged
            self._bytes += _size(merged) - _size(known)
        if domain in self._from_sites:
            self._from_sites.move_to_end(domain)
        while self._bytes > MAX_JAR_BYTES:
            self._bytes -= _size(self._from_sites.popitem(last=False)[1])

    def set_by(self, domain: str) -> tuple[Cookie, ...]:
        if domain not in self._from_sites:
            return ()
        self._from_sites.move_to_end(domain)
        return tuple(self._from_sites[domain].values())

    def of_domain(self, domain: str) -> list[Cookie]:
        return list((self._from_user.get(domain, {}) | self._from_sites.get(domain, {})).values())

    def header(self, url: str, now: float) -> str:
        """The value of the Cookie header for a URL, as in RFC 6265, section 5.4."""
        domain = _core.domain_of(url)
        if domain not in self._from_sites and domain not in self._from_user:
            return ""
        cookies = self._from_user.get(domain, {}) | self._from_sites.get(domain, {})
        host = _core.host_of(url)
        path = "/" + url.split("/", 3)[3].partition("?")[0]
        sent = [
            cookie
            for cookie in cookies.values()
            if cookie.expires_at > now
            and (host == cookie.host or (cookie.for_subdomains and host.endswith(f".{cookie.host}")))
            and (path == cookie.path or path.startswith(cookie.path.removesuffix("/") + "/"))
            and (not cookie.secure or url.startswith("https"))
        ]
        sent.sort(key=lambda cookie: -len(cookie.path))
        return "; ".join(f"{each.name}={each.value}" if each.name else each.value for each in sent)


def _first_to_evict(cookies: Collection[Cookie]) -> Cookie:
    """The oldest of the expired cookies, or else of all. The oldest of all is often that of a login."""
    now = max(cookie.set_at for cookie in cookies)
    return min(cookies, key=lambda cookie: (cookie.expires_at > now, cookie.set_at))


def _size(cookies: _ByIdentity) -> int:
    return sum(len(each.name + each.value + each.path) + _OVERHEAD_BYTES for each in cookies.values())
