"""Cookies by domain, in bounded memory. Each Fetcher has a jar, and the Scheduler's keeps them in step."""

from collections import OrderedDict
from collections.abc import Iterable

from fastcrawl import _core
from fastcrawl._inputs.cookies import Cookie

MOST_COOKIES = 180
"""For one domain, as in Chrome."""
MOST_BYTES = 16_000_000
_BYTES_BESIDE_THE_TEXT = 600

_Shelf = dict[tuple[str, str, str], Cookie]


def domain_of(cookie: Cookie) -> str:
    return _core.domain_of(f"http://{cookie.host}/")


def _size(cookies: _Shelf) -> int:
    return sum(
        len(each.name) + len(each.value) + len(each.path) + _BYTES_BESIDE_THE_TEXT
        for each in cookies.values()
    )


class Jar:
    """Of two cookies with one name the later holds, so they can arrive in any order, and twice.

    One that has expired is kept, or its forerunner could come back.
    """

    def __init__(self, given: Iterable[Cookie] = ()) -> None:
        self._given: dict[str, _Shelf] = {}
        for cookie in given:
            self._given.setdefault(domain_of(cookie), {})[cookie[:3]] = cookie
        self._domains: OrderedDict[str, _Shelf] = OrderedDict()
        self._bytes = 0

    def add(self, domain: str, cookies: Iterable[Cookie]) -> None:
        known = self._domains.get(domain, {})
        news = [each for each in cookies if each[:3] not in known or known[each[:3]].set_at < each.set_at]
        if news:
            merged = known | {cookie[:3]: cookie for cookie in news}
            while len(merged) > MOST_COOKIES:
                del merged[min(merged.values(), key=lambda cookie: cookie.set_at)[:3]]
            self._domains[domain] = merged
            self._bytes += _size(merged) - _size(known)
        self.of(domain)
        while self._bytes > MOST_BYTES:
            self._bytes -= _size(self._domains.popitem(last=False)[1])

    def of(self, domain: str) -> tuple[Cookie, ...]:
        """Those that it has set. The domains that were asked for least lately are forgotten first."""
        if domain not in self._domains:
            return ()
        self._domains.move_to_end(domain)
        return tuple(self._domains[domain].values())

    def header(self, url: str, now: float) -> str:
        """RFC 6265, 5.4."""
        domain = _core.domain_of(url)
        if domain not in self._domains and domain not in self._given:
            return ""
        cookies = self._given.get(domain, {}) | self._domains.get(domain, {})
        host, path = _core.host_of(url), "/" + url.split("/", 3)[3].partition("?")[0]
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
