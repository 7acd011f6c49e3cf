"""The Resolver: finds how a request reaches its site, by the DNS cache, the guard and the proxy pool."""

import functools
import ipaddress
import socket
import threading
import time
from collections import OrderedDict
from collections.abc import Mapping
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._fetcher.http.guard import Guard
from fastcrawl._fetcher.http.proxy_pool import ProxyPool
from fastcrawl._inputs.access import basic_authorization
from fastcrawl._inputs.addresses import AllowedAddresses
from fastcrawl._inputs.proxies import Proxies, is_socks
from fastcrawl._model.http import HttpRequest

ANSWER_LIFETIME = 300.0
FAILURE_LIFETIME = 0.5
"""A failure is cached just long enough for the request that follows the lookup."""
MAX_CACHED_NAMES = 10_000

DnsAnswer = list[str] | Exception
"""The addresses in the order in which to try them, or the error that `socket.getaddrinfo` would raise."""


class Route(NamedTuple):
    """The way of one request to its site, which is direct or through a proxy."""

    origin: str
    target: str
    """What stands after the method in the request line."""
    headers: Mapping[str, str]
    proxy: str | None = None
    addresses: list[str] | None = None
    """The addresses to connect to, if they are known without a lookup and the guard has allowed them."""
    pool: str = ""
    """Direct requests to one origin share a connection only if this is the same."""


class Resolver:
    """A DNS cache with the private-address guard and the proxy pool. A Fetcher's threads share one."""

    def __init__(self, allowed: AllowedAddresses, proxies: Proxies | None = None) -> None:
        self.guard = Guard(allowed)
        self._proxies = proxies or Proxies()
        self._has_proxies = self._proxies != Proxies()
        self.proxy_pool = ProxyPool(self._proxies)
        self._answers: OrderedDict[str, tuple[float, DnsAnswer]] = OrderedDict()
        self._allowed: dict[str, tuple[float, list[str]]] = {}
        """The addresses that the guard has allowed for each origin, with the time at which they expire."""
        self._lock = threading.Lock()

    def route_of(self, request: HttpRequest) -> Route:
        """Gives a request's route, or raises AddressRefused. An HTTP proxy gets all of a plain URL."""
        url, headers = request.url, request.headers
        origin, target = _core.origin_of(url), url[url.index("/", 8) :]
        proxy = self.proxy_pool.choose(url) if self._has_proxies else None
        if request.new_lookup:
            self._forget(bare_host(proxy or url))
        if not proxy and request.addresses:
            return Route(
                origin, target, headers, None, request.addresses, " ".join(sorted(request.addresses))
            )
        if not proxy:
            expires_at, allowed = self._allowed.get(origin, (0.0, None))
            return Route(origin, target, headers, None, allowed if time.monotonic() < expires_at else None)
        if request.addresses is None:
            self.guard.check_name(origin)
        if url.startswith("http:") and not is_socks(proxy):
            target = origin + target
            if authorization := basic_authorization(proxy):
                headers = {**headers, "Proxy-Authorization": authorization}
        return Route(origin, target, headers, proxy)

    def answer_for(self, host: str) -> DnsAnswer:
        """Gives a host's addresses or the lookup's error. It blocks if the name is not cached."""
        return self.cached(host) or self._look_up(host)

    def addresses(self, host: str) -> list[str]:
        """Gives a host's addresses, or raises the lookup's error."""
        answer = self.answer_for(host)
        if isinstance(answer, Exception):
            raise type(answer)(*answer.args)
        return answer

    def cached_address_of(self, url: str) -> str | None:
        """The address that stands for a URL's server, an empty string, or None if a lookup is needed."""
        if self._proxies.for_url(url):
            return ""
        answer = self.cached(bare_host(url))
        return None if answer is None else server_address(answer)

    def cached(self, host: str) -> DnsAnswer | None:
        if (host[-1:].isdigit() or ":" in host) and (address := _as_ip_address(host)):
            return [address]
        expires_at, answer = self._answers.get(host, (0.0, None))
        return answer if time.monotonic() < expires_at else None

    def judge(self, origin: str, addresses: list[str]) -> list[str]:
        """Gives those of an origin's addresses that the guard allows. It may raise AddressRefused."""
        allowed = self.guard.allowed(origin, addresses)
        if len(self._allowed) >= MAX_CACHED_NAMES:
            self._allowed.clear()
        expires_at, _ = self._answers.get(bare_host(origin), (time.monotonic() + ANSWER_LIFETIME, None))
        self._allowed[origin] = expires_at, allowed
        return allowed

    def remember(self, host: str, answer: DnsAnswer) -> DnsAnswer:
        lifetime = FAILURE_LIFETIME if isinstance(answer, Exception) else ANSWER_LIFETIME
        with self._lock:
            self._answers[host] = time.monotonic() + lifetime, answer
            self._answers.move_to_end(host)
            if len(self._answers) > MAX_CACHED_NAMES:
                self._answers.popitem(last=False)
        return answer

    def _forget(self, host: str) -> None:
        with self._lock:
            self._answers.pop(host, None)
            self._allowed.clear()

    def _look_up(self, host: str) -> DnsAnswer:
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        except (OSError, ValueError) as error:
            return self.remember(host, error.with_traceback(None))
        return self.remember(host, list(dict.fromkeys(str(each[4][0]) for each in found)))


def bare_host(url: str) -> str:
    """The host, without the brackets around an IPv6 address. The URL may be that of a proxy."""
    return _core.host_of(url.replace("socks5", "http", 1) if is_socks(url) else url).strip("[]")


def server_address(answer: DnsAnswer) -> str:
    """Gives the address that stands for a server: the lowest, because name servers rotate their answers."""
    return "" if isinstance(answer, Exception) else min(answer, default="")


def dns_failure_kind(error: BaseException) -> str:
    """Tells a clear answer that a name does not exist from the other failures, which may pass."""
    is_denied = isinstance(error, socket.gaierror) and error.errno in (socket.EAI_NONAME, socket.EAI_NODATA)
    return "no_such_name" if is_denied or isinstance(error, ValueError) else "no_answer"


@functools.lru_cache(MAX_CACHED_NAMES)
def _as_ip_address(host: str) -> str | None:
    try:
        return str(ipaddress.ip_address(host))
    except ValueError:
        return None
