"""Sends one request with requests. It uses only the adapter, because a Session costs more than a request."""

import functools
import http.client
import socket
import ssl
import time
from collections.abc import Iterator
from typing import Any, cast

import requests
import urllib3
from requests.adapters import HTTPAdapter

from fastcrawl import _core
from fastcrawl._fetcher.http.cancellation import CANCELLED
from fastcrawl._fetcher.http.connections import READ_BYTES, SocksRefusal, exchange
from fastcrawl._fetcher.http.failures import PROXY_WANTS_CREDENTIALS, failed
from fastcrawl._fetcher.http.guard import AddressRefused
from fastcrawl._fetcher.http.pools import ConnectionPools, new_context
from fastcrawl._fetcher.http.resolver import Resolver, dns_failure_kind
from fastcrawl._fetcher.http.responses import BadHead
from fastcrawl._model.http import HttpRequest, HttpResponse, Spooling
from fastcrawl._settings import Settings


class _Adapter(HTTPAdapter):
    """Takes its connections from our pools, and returns urllib3's response as it is."""

    def __init__(self, pools: ConnectionPools) -> None:
        super().__init__()
        self._pools = pools

    def get_connection_with_tls_context(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        return self._pools.get(request.url, exchange.proxy, exchange.pool, close_idle=exchange.new_connection)

    def cert_verify(self, *args: Any, **kwargs: Any) -> None:
        """The pools' TLS context verifies. requests would load the certificates for every connection."""

    def request_url(self, *args: Any, **kwargs: Any) -> str:
        """Gives a dummy. Our connection sends the real target, which requests and urllib3 would rewrite."""
        return "/"

    def build_response(self, req: Any, resp: Any) -> Any:
        return resp


class RequestsClient:
    """A blocking HTTP client that any number of threads may share."""

    def __init__(
        self, settings: Settings, workers: int, resolver: Resolver, certificates: str | None = None
    ) -> None:
        self._resolver = resolver
        self._allows_old_tls = settings.legacy_tls
        connections = min(workers, settings.max_connections_per_domain)
        make_context = functools.partial(
            new_context, certificates, insecure=settings.insecure, legacy=settings.legacy_tls
        )
        self._pools = ConnectionPools(workers, connections, make_context)
        self._adapter = _Adapter(self._pools)

    def send(self, request: HttpRequest) -> HttpResponse:
        """Makes one request. It raises only OSError, when a body cannot be spooled."""
        while True:
            try:
                response = self._send_once(request)
            finally:
                exchange.unwatch()
            if request.cancellation and request.cancellation.is_cancelled:
                return CANCELLED
            if (final := self._resolver.proxy_pool.report(request.url, exchange.proxy, response)) is not None:
                return final

    def close(self) -> None:
        self._pools.close()

    def _send_once(self, request: HttpRequest) -> HttpResponse:
        try:
            prepared = self._prepare(request)
            timeout = request.timeouts.head
            stream = cast(urllib3.HTTPResponse, self._adapter.send(prepared, stream=True, timeout=timeout))
        except Exception as error:
            latency = time.monotonic() - exchange.began_at
            partial = HttpResponse(
                was_sent=not exchange.connecting, was_reused=exchange.is_reused, latency=latency
            )
            return _failure(error, partial, may_be_old_tls=not self._allows_old_tls)
        exchange.on_body_bytes(0)
        head = exchange.head
        latency = time.monotonic() - exchange.began_at
        response = HttpResponse(
            stream.status, head.headers, latency=latency, head_lines=head.lines, address=exchange.address
        )
        if stream.status == 407 and exchange.target.startswith("http:"):
            _close(stream)
            return PROXY_WANTS_CREDENTIALS
        length = stream.length_remaining
        if request.wants_body(response):
            file = request.partial.file_for(response) if request.partial else None
            return _with_body(response, stream, request.max_bytes, request.spooling, file)
        if length is not None and length <= _core.MAX_DRAIN_BYTES:
            return response._replace(drained=_with_body(response, stream, length, Spooling()).body or b"")
        _close(stream)
        return response

    def _prepare(self, request: HttpRequest) -> requests.PreparedRequest:
        exchange.connecting = True
        exchange.proxy = exchange.address = None
        exchange.resolver = self._resolver
        exchange.judged_addresses = request.addresses
        exchange.cancellation = request.cancellation
        exchange.began_at = time.monotonic()
        exchange.timeouts = request.timeouts
        exchange.ends_by = exchange.began_at + request.timeouts.whole
        exchange.too_slow_at = None
        exchange.begin_step(request.timeouts.head)
        exchange.new_connection = request.new_connection
        exchange.is_reused = True
        route = self._resolver.route_of(request)
        exchange.connecting = False
        exchange.proxy = route.proxy
        exchange.pool = route.pool
        exchange.method = request.method
        exchange.origin = route.origin
        exchange.target = route.target
        headers = route.headers
        if request.body is not None:
            headers = {**headers, "Content-Length": str(len(request.body))}
        prepared = requests.PreparedRequest()
        prepared.method = request.method
        prepared.url = route.origin
        prepared.headers = cast(Any, headers)
        prepared.body = request.body
        return prepared


def _with_body(
    response: HttpResponse,
    stream: urllib3.HTTPResponse,
    max_bytes: int,
    spooling: Spooling,
    file: str | None = None,
) -> HttpResponse:
    body = _core.BodyBuffer(spooling, file)
    room = max_bytes
    while True:
        try:
            chunk = stream.read1(READ_BYTES, decode_content=False)
        except Exception as error:
            _close(stream)
            return _failure(error, response._replace(body=body.take()))
        if not chunk:
            stream.release_conn()
            return response._replace(body=body.take())
        body.write(chunk[:room])
        if (room := room - len(chunk)) < 0:
            _close(stream)
            return failed(response._replace(body=body.take()), "too_large", "", is_proxied=False)


def _close(stream: urllib3.HTTPResponse) -> None:
    """Closes the connection, since the rest of the body will not be read."""
    stream.close()
    stream.release_conn()


def _failure(error: Exception, partial: HttpResponse, *, may_be_old_tls: bool = False) -> HttpResponse:
    kind, details = _classify(error, partial.was_sent)
    return failed(partial, kind, details, is_proxied=bool(exchange.proxy), may_be_old_tls=may_be_old_tls)


def _classify(error: Exception, was_sent: bool) -> tuple[str, str]:
    """The kind of failure, as in `failures`, and the details."""
    for cause in _causes(error):
        if isinstance(cause, AddressRefused):
            return "private_address", str(cause)
        if isinstance(cause, SocksRefusal):
            return "connection", str(cause)
        if isinstance(cause, BadHead):
            return cause.args[0], cause.args[1]
        if isinstance(cause, TimeoutError):
            return "timeout", ""
        if isinstance(cause, socket.gaierror | UnicodeError) and not was_sent:
            return dns_failure_kind(cause), ""
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "certificate", str(getattr(cause, "verify_message", cause))
        if isinstance(cause, ssl.SSLError):
            return "tls", str(getattr(cause, "reason", cause))
        if isinstance(cause, http.client.HTTPException) and not isinstance(cause, OSError):
            return "protocol", ""
    return "connection", getattr(cause, "strerror", None) or str(cause) or type(cause).__name__


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
