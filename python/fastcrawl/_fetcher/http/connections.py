"""urllib3 connections for the requests transport.

Unlike the stock ones, they send the request target byte for byte, connect only to addresses that the guard
allows, and keep the deadlines of `Timeouts`.
"""

import contextlib
import functools
import http.client
import io
import os
import socket
import threading
import time
from typing import Any
from urllib.parse import urlsplit

import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection

from fastcrawl._fetcher.http.cancellation import Cancellation
from fastcrawl._fetcher.http.resolver import Resolver, bare_host
from fastcrawl._fetcher.http.responses import Head, read_head
from fastcrawl._inputs.proxies import is_socks, userinfo_of
from fastcrawl._model.http import Timeouts

READ_BYTES = 128 * 1024
_DEADLINE_SLACK = 0.05
"""A deadline may be missed by this much, so that a quick exchange needs no system call to set a timeout."""


class Cancelled(Exception):
    """The sender of this thread's request no longer wants it."""


class Exchange(threading.local):
    """The state of the request that this thread is making, since requests cannot pass it to a connection."""

    method: str
    origin: str
    target: str
    timeouts: Timeouts
    ends_by: float
    """The deadline of the whole exchange."""
    deadline: float
    """The deadline of its present step."""
    too_slow_at: float | None
    """When the body will have fallen too far behind the least speed. It is None until the head is read."""
    new_connection: bool
    connecting: bool
    is_reused: bool
    began_at: float
    resolver: Resolver
    proxy: str | None
    head: Head
    address: str | None
    judged_addresses: list[str] | None
    """The `addresses` of the request, if its sender's guard has chosen them."""
    pool: str
    cancellation: Cancellation | None = None
    _watched: socket.socket | None = None

    def watch(self, sock: socket.socket) -> None:
        """Lets a cancellation shut a socket down, which ends any wait on it. It may raise Cancelled."""
        if not self.cancellation:
            return
        self.unwatch()
        # TLS takes the descriptor away from the socket object, so only a duplicate stays valid.
        self._watched = socket.socket(fileno=os.dup(sock.fileno()))
        self.cancellation.on_cancel(functools.partial(_shut_down, self._watched))
        if self.cancellation.is_cancelled:
            raise Cancelled

    def unwatch(self) -> None:
        if self._watched and self.cancellation:
            self.cancellation.on_cancel(None)
            self._watched.close()
            self._watched = None

    def begin_step(self, seconds: float) -> None:
        self.deadline = min(self.ends_by, time.monotonic() + seconds)

    def on_body_bytes(self, count: int) -> None:
        now, timeouts = time.monotonic(), self.timeouts
        if self.too_slow_at is None:
            self.too_slow_at = now + timeouts.lag
        self.too_slow_at = min(self.too_slow_at + count / timeouts.min_speed, now + timeouts.lag)
        self.deadline = min(self.ends_by, self.too_slow_at, now + timeouts.stall)

    def time_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError("timed out")
        return left


exchange = Exchange()


def _shut_down(sock: socket.socket) -> None:
    with contextlib.suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)


class _TimedReader(io.RawIOBase):
    """Reads from a socket, and raises TimeoutError once the exchange's deadline has passed."""

    def __init__(self, sock: socket.socket) -> None:
        self._sock = sock
        self._raw = sock.makefile("rb", buffering=0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        left = exchange.time_left()
        if abs(left - (self._sock.gettimeout() or 0.0)) > _DEADLINE_SLACK:
            self._sock.settimeout(left)
        count = self._raw.readinto(buffer)
        if exchange.too_slow_at is not None:
            exchange.on_body_bytes(count or 0)
        return count

    def close(self) -> None:
        self._raw.close()
        super().close()

    def makefile(self, mode: str) -> io.BufferedReader:
        """Lets http.client use this object in place of the socket."""
        return io.BufferedReader(self, READ_BYTES)


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(_TimedReader(sock), *args, **kwargs)  # type: ignore[arg-type]
        with contextlib.suppress(OSError, AttributeError):
            exchange.address = None if exchange.proxy else sock.getpeername()[0]

    def begin(self) -> None:
        head = exchange.head = read_head(self.fp)
        self.code = self.status = head.status
        self.version, self.reason = 11, ""
        self.will_close = not head.keep_alive
        if exchange.method == "HEAD":
            head = head._replace(length=0, is_chunked=False)
        self.chunked, self.chunk_left, self.length = head.is_chunked, None, head.length
        # urllib3 needs only the headers that frame the body.
        self.headers = self.msg = http.client.HTTPMessage()
        if head.is_chunked:
            self.msg["Transfer-Encoding"] = "chunked"
        elif head.length is not None:
            self.msg["Content-Length"] = str(head.length)


class _PlainConnection(HTTPConnection):
    response_class = _Response

    def connect(self) -> None:
        exchange.connecting = True
        exchange.is_reused = False
        super().connect()
        # A DNS lookup has no timeout, so this makes sure that an overdue request is not sent.
        exchange.time_left()
        exchange.watch(self.sock)
        exchange.connecting = False
        exchange.began_at = time.monotonic()
        exchange.begin_step(exchange.timeouts.head)

    def _new_conn(self) -> socket.socket:
        socks_proxy = exchange.proxy if is_socks(exchange.proxy) else None
        if exchange.proxy:
            # The user chose the proxy, so the guard does not judge its address.
            addresses = exchange.resolver.addresses(bare_host(socks_proxy) if socks_proxy else self._dns_host)
        else:
            addresses = exchange.judged_addresses or exchange.resolver.judge(
                exchange.origin, exchange.resolver.addresses(self._dns_host)
            )
        exchange.begin_step(exchange.timeouts.connect)
        while True:
            # An address that does not answer, as with a broken IPv6 route, must leave time for the next.
            timeout = exchange.time_left() / min(len(addresses), 3)
            try:
                if socks_proxy:
                    sock = connect_by_socks(socks_proxy, addresses[0], (self._dns_host, self.port), timeout)
                else:
                    sock = _connect(addresses[0], self.port, timeout)
            except OSError:
                if not (addresses := addresses[1:]):
                    raise
            else:
                sock.settimeout(exchange.time_left())
                return sock

    def putrequest(self, method: str, url: str, *args: Any, **kwargs: Any) -> None:
        if self.sock:
            exchange.watch(self.sock)
        super().putrequest(method, exchange.target, *args, **kwargs)


class _SecureConnection(_PlainConnection, HTTPSConnection):
    pass


class PlainPool(urllib3.HTTPConnectionPool):
    ConnectionCls = _PlainConnection

    def _put_conn(self, conn: Any) -> None:
        # From now on the connection may serve another request.
        exchange.unwatch()
        super()._put_conn(conn)


class SecurePool(PlainPool, urllib3.HTTPSConnectionPool):
    ConnectionCls = _SecureConnection


def _connect(address: str, port: int, timeout: float) -> socket.socket:
    family, kind, protocol, _, target = socket.getaddrinfo(address, port, type=socket.SOCK_STREAM)[0]
    sock = socket.socket(family, kind, protocol)
    try:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.settimeout(timeout)
        exchange.watch(sock)
        sock.connect(target)
    except BaseException:
        sock.close()
        raise
    return sock


class SocksRefusal(Exception):
    """The proxy was reached, and did not make the connection."""


def connect_by_socks(proxy: str, address: str, site: tuple[str, int], timeout: float) -> socket.socket:
    """Connects through a SOCKS proxy. `address` is one of the proxy's own."""
    from python_socks import ProxyError, ProxyType
    from python_socks.sync import Proxy

    user, password = userinfo_of(proxy) or (None, None)
    client = Proxy(ProxyType.SOCKS5, address, urlsplit(proxy).port or 1080, user, password, rdns=True)
    try:
        sock = client.connect(*site, timeout=timeout)
    except ProxyError as error:
        # Only the answer to the request for a connection has a code.
        raise SocksRefusal(f"tunnel connection failed: {error}" if error.error_code else str(error)) from None
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sock
