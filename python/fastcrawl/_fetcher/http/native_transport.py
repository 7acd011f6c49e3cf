"""The Transport in Rust. Downloads and lookups run on one thread there, and come back in batches."""

import contextlib
import functools
import itertools
import socket
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from fastcrawl import _core
from fastcrawl._fetcher.http import guard
from fastcrawl._fetcher.http.failures import PROXY_WANTS_LOGIN, failed
from fastcrawl._fetcher.http.resolver import Found, Resolver, bare_host, kind_of_miss
from fastcrawl._fetcher.http.route import Route, most_idle, route_of
from fastcrawl._inputs.access import basic_login, certificates_in, default_ca_bundle
from fastcrawl._model.http import Order, Reply
from fastcrawl._settings import Settings
from fastcrawl._settings.refusal import PRIVATE
from fastcrawl.errors import UsageError

BATCH = 8
"""Replies at a time. Their successors are sent only after the whole batch is read."""
_UNSENT = Reply(sent=False)


class _Download(NamedTuple):
    order: Order
    is_proxied: bool
    then: Callable[[Reply], None]


class NativeTransport:
    """`start`, `look_up` and `deliver` are for one thread at a time, on which the callbacks run."""

    name_server: str | None = None
    """An address and port to ask in place of the system's name servers."""

    def __init__(
        self, settings: Settings, workers: int, resolver: Resolver, certificates: str | None = None
    ) -> None:
        self._timeout = settings.timeout
        self._resolver = resolver
        trusted = None if settings.insecure else (certificates or _usual_certificates()).encode()
        idle = most_idle(workers, min(workers, settings.max_connections_per_domain))
        self._client = _core.HttpClient(trusted, idle, self.name_server)
        self._numbers = itertools.count()
        self._downloads: dict[int, _Download] = {}
        self._lookups: dict[int, str] = {}
        self._waiting: dict[str, list[Callable[[Found], None]]] = {}
        self._lock = threading.Lock()

    def get(
        self,
        url: str,
        most_bytes: int,
        wants_body: Callable[[Reply], bool],
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """For a caller that waits. Several take turns."""
        replies: list[Reply] = []
        headers = {"Host": _core.origin_of(url).partition("//")[2], **(headers or {})}
        with self._lock:
            self.start(Order(url, most_bytes, wants_body, headers), replies.append)
            while not replies:
                self.deliver()
        return replies[0]

    def start(self, order: Order, then: Callable[[Reply], None]) -> None:
        """As `get`, but it returns at once."""
        try:
            route = route_of(order.url, order.headers, self._resolver)
        except guard.Refused as refusal:
            return then(failed(_UNSENT, PRIVATE, str(refusal), is_proxied=False))
        download, deadline = _Download(order, bool(route.proxy), then), time.monotonic() + self._timeout
        return self.look_up(
            bare_host(route.proxy or order.url), functools.partial(self._send, download, route, deadline)
        )

    def look_up(self, host: str, then: Callable[[Found], None]) -> None:
        if found := self._resolver.known(host):
            return then(found)
        if host not in self._waiting:
            self._lookups[number := next(self._numbers)] = host
            self._client.look_up(number, host, self._timeout)
        return self._waiting.setdefault(host, []).append(then)

    def deliver(self) -> None:
        """Waits until something has ended or `nudge` is called, and runs the callbacks that are due."""
        for kind, number, parts in self._client.wait(BATCH):
            if kind == "reply":
                download = self._downloads.pop(number)
                download.then(_reply(download, *parts))
            elif kind == "head":
                self._client.decide(number, self._downloads[number].order.wants_body(Reply(*parts[:2])))
            else:
                self._found(self._lookups.pop(number), *parts)

    def nudge(self) -> None:
        """For any thread."""
        self._client.nudge()

    def _found(self, host: str, addresses: list[str], is_lasting: bool) -> None:
        miss = socket.gaierror(socket.EAI_NONAME if is_lasting else socket.EAI_AGAIN, host)
        found = self._resolver.learn(host, addresses or miss)
        for then in self._waiting.pop(host):
            then(found)

    def _send(self, download: _Download, route: Route, deadline: float, found: Found) -> None:
        order, is_proxied, then = download
        if isinstance(found, Exception):
            return then(failed(_UNSENT, kind_of_miss(found), "", is_proxied=is_proxied))
        try:
            # The user chose the proxy, so the guard does not judge it.
            addresses = found if is_proxied else self._resolver.allowed(found)
        except guard.Refused as refusal:
            return then(failed(_UNSENT, PRIVATE, str(refusal), is_proxied=False))
        proxy = (_core.origin_of(route.proxy), basic_login(route.proxy)) if route.proxy else None
        number, where = next(self._numbers), (route.origin, route.target, route.headers, addresses, proxy)
        try:
            self._client.get(number, (*where, order.most_bytes, deadline - time.monotonic()), order.decodes)
        except ValueError as error:
            return then(failed(Reply(), "connection", str(error), is_proxied=is_proxied))
        self._downloads[number] = download
        return None


def _reply(
    download: _Download,
    head: Any,
    body: bytes | None,
    decoded: tuple[bytes, str | None] | None,
    fault: tuple[str, str] | None,
    is_sent: bool,
    is_http2: bool,
    latency: float,
) -> Reply:
    reply = Reply(sent=is_sent, latency=latency)
    if head:
        status, headers, lines = head
        reply = Reply(status, headers, body, latency=latency, head=lines, is_http2=is_http2, decoded=decoded)
        if download.is_proxied and status == 407:
            return PROXY_WANTS_LOGIN
        if not download.order.wants_body(reply):
            return reply._replace(body=None, decoded=None, drained=body or b"")
    return failed(reply, *fault, is_proxied=download.is_proxied) if fault else reply


def _usual_certificates() -> str:
    """A bundle that cannot be read leaves every certificate refused, and plain HTTP working."""
    with contextlib.suppress(UsageError, OSError):
        return certificates_in(default_ca_bundle())
    return ""
