"""How a request reaches its site, whichever transport makes it."""

from collections.abc import Mapping
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._fetcher.http.resolver import Resolver
from fastcrawl._inputs.access import basic_login
from fastcrawl._settings.open_files import RESERVED_FILES, max_open_files


class Route(NamedTuple):
    origin: str
    target: str
    headers: Mapping[str, str]
    proxy: str | None


def route_of(url: str, headers: Mapping[str, str], resolver: Resolver) -> Route:
    """Plain HTTP is handed to a proxy whole, and HTTPS goes through a tunnel. May raise `guard.Refused`."""
    origin, target = _core.origin_of(url), url[url.index("/", 8) :]
    if proxy := resolver.proxies.of(url):
        resolver.check_name(_core.host_of(url))
    if proxy and url.startswith("http:"):
        target = origin + target
        if login := basic_login(proxy):
            headers = {**headers, "Proxy-Authorization": login}
    return Route(origin, target, headers, proxy)


def most_idle(workers: int, per_origin: int) -> int:
    """How many connections may be kept alive. A worker may hold one more, or a socket for a lookup."""
    return max(1, min(max(256, 8 * workers) * per_origin, max_open_files() - RESERVED_FILES - workers))
