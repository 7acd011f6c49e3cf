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
from fastcrawl.policy.refusal import PRIVATE
from fastcrawl.settings import Settings
from fastcrawl.settings.access import basic_login
from fastcrawl.web import guard
from fastcrawl.web.connections import READ_BYTES, exchange
from fastcrawl.web.head import MAX_HEAD_BYTES, HeadTooLarge
from fastcrawl.web.pools import Pools
from fastcrawl.web.resolver import Resolver
from fastcrawl.web.transport import Reply

DRAINED_BYTES = 16 * 1024
"""An unwanted body up to this size is cheaper to read than a new connection is to make."""
_PROXY_LOGIN = "the proxy wants a user name and password (407)"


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
        connections = max(settings.for_domain(name).per_domain for name in ["", *(settings.domains or ())])
        self._adapter = _Adapter(Pools(threads, min(threads, connections), certificates, settings.insecure))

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
            return Reply(error="proxy", cause=_PROXY_LOGIN, sent=False)
        length = response.length_remaining
        if wants_body(reply):
            return _download(response, reply, most_bytes)
        if length is not None and length <= DRAINED_BYTES:
            return reply._replace(drained=_download(response, reply, length).body or b"")
        _abandon(response)
        return reply

    def _prepare(self, url: str, headers: Mapping[str, str]) -> requests.PreparedRequest:
        origin = _core.origin_of(url)
        exchange.target, exchange.connecting = url[url.index("/", 8) :], True
        exchange.began_at, exchange.resolver = time.monotonic(), self._resolver
        exchange.deadline = exchange.began_at + self._timeout
        proxy = exchange.proxy = self._resolver.proxies.of(url)
        if proxy:
            self._resolver.check_name(_core.host_of(url))
        if proxy and url.startswith("http:"):
            exchange.target = origin + exchange.target
            if login := basic_login(proxy):
                headers = {**headers, "Proxy-Authorization": login}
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
                return reply._replace(body=bytes(body[:most_bytes]), error="too_large", lasting=True)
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
    causes = list(_causes(error))
    name, words, lasting = "connection", _words(causes[-1]), False
    for cause in causes:
        if isinstance(cause, guard.Refused):
            return reply._replace(error=PRIVATE, cause=str(cause), lasting=True)
        if isinstance(cause, HeadTooLarge):
            name, words, lasting = "headers_too_large", f"its headers pass {MAX_HEAD_BYTES:,} bytes", True
        elif isinstance(cause, TimeoutError):
            name, words = "timeout", "timed out"
        elif isinstance(cause, socket.gaierror | UnicodeError) and not reply.sent:
            name, words = "dns", "the host name was not found"
            lasting = getattr(cause, "errno", None) != socket.EAI_AGAIN
        elif isinstance(cause, ssl.SSLCertVerificationError):
            name, lasting = "tls", True
            words = f"its TLS certificate was refused ({getattr(cause, 'verify_message', cause)})"
        elif isinstance(cause, ssl.SSLError):
            name, words = "tls", f"TLS failed ({getattr(cause, 'reason', cause)})"
        elif isinstance(cause, http.client.HTTPException) and not isinstance(cause, OSError):
            name, words = "protocol", "the answer was not valid HTTP"
        else:
            continue
        break
    if reply.status and name != "timeout":
        name, words = "truncated", "the body was cut short"
    if exchange.proxy and not reply.sent and name != "tls":
        words = _PROXY_LOGIN if "failed: 407" in words else f"the proxy failed: {words}"
        name, lasting = "proxy", False
    return reply._replace(error=name, cause=words, lasting=lasting)


def _words(error: BaseException) -> str:
    words = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return words[0].lower() + words[1:]
