"""The Transport on requests. It goes through the adapter alone: a Session costs more than the request."""

import http.client
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, cast

import requests
import urllib3
from requests.adapters import HTTPAdapter

from fastcrawl import _core
from fastcrawl._fetcher.http import guard
from fastcrawl._fetcher.http.connections import READ_BYTES, exchange
from fastcrawl._fetcher.http.failures import PROXY_WANTS_LOGIN, failed
from fastcrawl._fetcher.http.head import BadHead
from fastcrawl._fetcher.http.pools import Pools
from fastcrawl._fetcher.http.resolver import Resolver, kind_of_miss
from fastcrawl._fetcher.http.route import route_of
from fastcrawl._model.http import Reply
from fastcrawl._settings import Settings
from fastcrawl._settings.refusal import PRIVATE


class _Adapter(HTTPAdapter):
    """Takes its connections from our pools, and gives back urllib3's response."""

    def __init__(self, pools: Pools) -> None:
        super().__init__()
        self._pools = pools

    def get_connection_with_tls_context(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        return self._pools.get(request.url, exchange.proxy)

    def cert_verify(self, *args: Any, **kwargs: Any) -> None:
        """The shared context verifies. requests would load the certificates again for each connection."""

    def request_url(self, *args: Any, **kwargs: Any) -> str:
        """The connection sends the real target, which requests and urllib3 would both rewrite."""
        return "/"

    def build_response(self, req: Any, resp: Any) -> Any:
        return resp


class RequestsTransport:
    def __init__(
        self, settings: Settings, threads: int, resolver: Resolver, certificates: str | None = None
    ) -> None:
        self._timeout = settings.timeout
        self._resolver = resolver
        connections = min(threads, settings.max_connections_per_domain)
        self._adapter = _Adapter(Pools(threads, connections, certificates, settings.insecure))

    def get(
        self,
        url: str,
        most_bytes: int,
        wants_body: Callable[[Reply], bool],
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        try:
            request = self._prepare(url, headers or {})
            response = cast(
                urllib3.HTTPResponse, self._adapter.send(request, stream=True, timeout=self._timeout)
            )
        except Exception as error:
            return _failure(
                error, Reply(sent=not exchange.connecting, latency=time.monotonic() - exchange.began_at)
            )
        head, latency = exchange.head, time.monotonic() - exchange.began_at
        reply = Reply(response.status, head.headers, latency=latency, head=head.lines)
        if exchange.proxy and response.status == 407:
            _abandon(response)
            return PROXY_WANTS_LOGIN
        length = response.length_remaining
        if wants_body(reply):
            return _download(response, reply, most_bytes)
        if length is not None and length <= _core.DRAINED_BYTES:
            return reply._replace(drained=_download(response, reply, length).body or b"")
        _abandon(response)
        return reply

    def _prepare(self, url: str, headers: Mapping[str, str]) -> requests.PreparedRequest:
        exchange.connecting, exchange.proxy = True, None
        exchange.began_at, exchange.resolver = time.monotonic(), self._resolver
        exchange.deadline = exchange.began_at + self._timeout
        origin, exchange.target, headers, exchange.proxy = route_of(url, headers, self._resolver)
        exchange.connecting = False
        request = requests.PreparedRequest()
        request.method, request.url, request.headers = "GET", origin, cast(Any, headers)
        return request


def _download(response: urllib3.HTTPResponse, reply: Reply, most_bytes: int) -> Reply:
    body = bytearray()
    try:
        while chunk := response.read1(READ_BYTES, decode_content=False):
            body += chunk
            if len(body) > most_bytes:
                _abandon(response)
                return failed(
                    reply._replace(body=bytes(body[:most_bytes])), "too_large", "", is_proxied=False
                )
    except Exception as error:
        _abandon(response)
        return _failure(error, reply._replace(body=bytes(body)))
    response.release_conn()
    return reply._replace(body=bytes(body))


def _abandon(response: urllib3.HTTPResponse) -> None:
    response.close()
    response.release_conn()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _failure(error: Exception, reply: Reply) -> Reply:
    return failed(reply, *_kind_of(error, reply.sent), is_proxied=bool(exchange.proxy))


def _kind_of(error: Exception, is_sent: bool) -> tuple[str, str]:
    for cause in _causes(error):
        if isinstance(cause, guard.Refused):
            return PRIVATE, str(cause)
        if isinstance(cause, BadHead):
            return cause.args[0], cause.args[1]
        if isinstance(cause, TimeoutError):
            return "timeout", ""
        if isinstance(cause, socket.gaierror | UnicodeError) and not is_sent:
            return kind_of_miss(cause), ""
        if isinstance(cause, ssl.SSLCertVerificationError):
            return "certificate", str(getattr(cause, "verify_message", cause))
        if isinstance(cause, ssl.SSLError):
            return "tls", str(getattr(cause, "reason", cause))
        if isinstance(cause, http.client.HTTPException) and not isinstance(cause, OSError):
            return "protocol", ""
    return "connection", getattr(cause, "strerror", None) or str(cause) or type(cause).__name__
