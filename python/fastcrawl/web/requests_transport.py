"""The Transport on requests. It goes through the adapter alone: a Session costs more than the request."""

import base64
import http.client
import os
import socket
import ssl
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import Any, cast
from urllib.parse import unquote_to_bytes, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH

from fastcrawl import _core
from fastcrawl.settings import Settings
from fastcrawl.web.connections import READ_BYTES, PlainPool, SecurePool, exchange
from fastcrawl.web.headers import request_headers
from fastcrawl.web.resolver import Resolver
from fastcrawl.web.transport import Reply

DRAINED_BYTES = 16 * 1024
"""An unwanted body up to this size is cheaper to read than a new connection is to make."""


class _Adapter(HTTPAdapter):
    """Keeps a pool for each recent origin, all with one TLS context, and gives back urllib3's response."""

    def __init__(self, connections: int, origins: int) -> None:
        super().__init__()
        self._connections = connections
        self._most_origins = origins
        self._pools: OrderedDict[str, urllib3.HTTPConnectionPool] = OrderedDict()
        self._lock = threading.Lock()
        self._tls: ssl.SSLContext | None = None

    def get_connection_with_tls_context(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        origin = request.url
        with self._lock:
            if (pool := self._pools.get(origin)) is not None:
                self._pools.move_to_end(origin)
                return pool
            pool = self._pools[origin] = self._new_pool(origin)
            if len(self._pools) > self._most_origins:
                # A pool closes its connections when the last request lets go of it.
                self._pools.popitem(last=False)
            return pool

    def _new_pool(self, origin: str) -> urllib3.HTTPConnectionPool:
        parts = urlsplit(origin)
        host, port = parts.hostname or "", parts.port
        if parts.scheme == "http":
            return PlainPool(host, 80 if port is None else port, maxsize=self._connections)
        if self._tls is None:
            bundle = os.environ.get("REQUESTS_CA_BUNDLE") or DEFAULT_CA_BUNDLE_PATH
            tls = urllib3.util.create_urllib3_context()
            tls.load_verify_locations(*((None, bundle) if os.path.isdir(bundle) else (bundle,)))
            self._tls = tls
        return SecurePool(
            host, 443 if port is None else port, maxsize=self._connections, ssl_context=self._tls
        )

    def cert_verify(self, *args: Any, **kwargs: Any) -> None:
        """The shared context verifies. requests would load the certificates again for each connection."""

    def request_url(self, *args: Any, **kwargs: Any) -> str:
        """The connection sends the real target, which requests and urllib3 would both rewrite."""
        return "/"

    def build_response(self, req: Any, resp: Any) -> Any:
        return resp


class RequestsTransport:
    def __init__(self, settings: Settings, threads: int, resolver: Resolver) -> None:
        self._timeout = settings.timeout
        self._resolver = resolver
        tables = settings.domains or {}
        connections = max(settings.for_domain(name).per_domain for name in ["", *tables])
        self._adapter = _Adapter(min(threads, connections), max(256, 8 * threads))
        self._headers = request_headers(settings)
        self._own_headers = {name: self._headers | table.get("headers", {}) for name, table in tables.items()}

    def get(self, url: str, most_bytes: int, wants_body: Callable[[Reply], bool]) -> Reply:
        request = self._prepare(url)
        try:
            response = cast(
                urllib3.HTTPResponse, self._adapter.send(request, stream=True, timeout=self._timeout)
            )
        except Exception as error:
            return _failure(
                error, Reply(sent=not exchange.connecting, latency=time.monotonic() - exchange.began_at)
            )
        headers: dict[str, list[str]] = {}
        for name, value in response.headers.items():
            headers.setdefault(name.lower(), []).append(value)
        reply = Reply(response.status, headers, latency=time.monotonic() - exchange.began_at)
        length = response.length_remaining
        if wants_body(reply):
            return _download(response, reply, most_bytes)
        if length is not None and length <= DRAINED_BYTES:
            _download(response, reply, length)
        else:
            _abandon(response)
        return reply

    def _prepare(self, url: str) -> requests.PreparedRequest:
        authority_at = url.index("//") + 2
        target_at = url.index("/", authority_at)
        exchange.target, exchange.connecting = url[target_at:], False
        exchange.began_at, exchange.resolver = time.monotonic(), self._resolver
        exchange.deadline = exchange.began_at + self._timeout
        headers = self._own_headers.get(_core.domain_of(url), self._headers)
        if userinfo := url[authority_at:target_at].rpartition("@")[0]:
            secret = unquote_to_bytes(userinfo if ":" in userinfo else f"{userinfo}:")
            headers = headers | {"Authorization": f"Basic {base64.b64encode(secret).decode()}"}
        request = requests.PreparedRequest()
        request.method, request.url, request.headers = "GET", _core.origin_of(url), cast(Any, headers)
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
        if isinstance(cause, TimeoutError):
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
    return reply._replace(error=name, cause=words, lasting=lasting)


def _words(error: BaseException) -> str:
    words = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return words[0].lower() + words[1:]
