"""The requests transport's keep-alive connections to recent origins, and their TLS context."""

import os
import ssl
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import urllib3
from urllib3.connection import ProxyConfig

from fastcrawl._fetcher.http.connections import PlainPool, SecurePool
from fastcrawl._inputs.access import basic_authorization, default_ca_bundle
from fastcrawl._inputs.proxies import is_socks
from fastcrawl._settings.open_files import max_idle_connections

_BROWSER_CIPHERS = "ECDHE+AESGCM:ECDHE+CHACHA20:DHE+AESGCM:DHE+CHACHA20:ECDHE+AES:RSA+AES:!aNULL:@SECLEVEL=1"
"""Python's own list lacks CBC with SHA-1 and the RSA key exchange, which browsers still offer."""
_LEGACY_CIPHERS = "ALL:!aNULL:!eNULL:@SECLEVEL=0"
# Python 3.11 has no names for these options of OpenSSL.
_LEGACY_SERVER_CONNECT = 0x4
"""Allows a server that does not announce secure renegotiation."""
_UNSAFE_LEGACY_RENEGOTIATION = 0x40000


class ConnectionPools:
    def __init__(self, workers: int, connections: int, new_context: Callable[[], ssl.SSLContext]) -> None:
        """All connections share one TLS context, since making one takes longer than a handshake."""
        self._connections = connections
        self._max_origins = max(1, max_idle_connections(workers, connections) // connections)
        self._new_context = new_context
        self._pools: OrderedDict[tuple[str, str | None, str], urllib3.HTTPConnectionPool] = OrderedDict()
        self._lock = threading.Lock()
        self._tls: ssl.SSLContext | None = None

    def get(
        self, origin: str, proxy: str | None, name: str, *, close_idle: bool
    ) -> urllib3.HTTPConnectionPool:
        """`name` is the `pool` of the request's route."""
        key = origin, proxy, name
        with self._lock:
            if (pool := self._pools.get(key)) is not None:
                self._pools.move_to_end(key)
                if close_idle:
                    _close_idle(pool)
                return pool
            # A SOCKS proxy is the connection's own matter, and needs nothing from the pool.
            pool = self._pools[key] = self._new_pool(origin, None if is_socks(proxy) else proxy)
            if len(self._pools) > self._max_origins:
                _close_idle(self._pools.popitem(last=False)[1])
            return pool

    def close(self) -> None:
        with self._lock:
            for pool in self._pools.values():
                _close_idle(pool)

    def _new_pool(self, origin: str, proxy: str | None) -> urllib3.HTTPConnectionPool:
        parts = urlsplit(proxy if proxy and origin.startswith("http:") else origin)
        host, port = parts.hostname or "", parts.port
        if parts.scheme == "http":
            return PlainPool(host, 80 if port is None else port, maxsize=self._connections)
        tls = self._tls = self._tls or self._new_context()
        options: dict[str, Any] = {"ssl_context": tls, "cert_reqs": tls.verify_mode}
        if proxy and origin.startswith("https:"):
            via, authorization = urllib3.util.parse_url(proxy), basic_authorization(proxy)
            options["_proxy"] = via._replace(port=via.port or (443 if via.scheme == "https" else 80))
            options["_proxy_headers"] = {"Proxy-Authorization": authorization} if authorization else {}
            options["_proxy_config"] = ProxyConfig(tls, False, None, None)
        return SecurePool(host, 443 if port is None else port, maxsize=self._connections, **options)


def _close_idle(pool: urllib3.HTTPConnectionPool) -> None:
    """The pool itself stays open, because another thread may be about to use it."""
    if pool.pool is not None:
        with pool.pool.mutex:
            for connection in filter(None, pool.pool.queue):
                connection.close()


def new_context(certificates: str | None, *, insecure: bool, legacy: bool) -> ssl.SSLContext:
    """Makes a TLS context that accepts the servers which today's browsers accept.

    `certificates` is the PEM text to trust in place of the usual bundle.
    """
    tls = urllib3.util.create_urllib3_context(
        cert_reqs=ssl.CERT_NONE if insecure else ssl.CERT_REQUIRED,
        ciphers=_LEGACY_CIPHERS if legacy else _BROWSER_CIPHERS,
    )
    tls.options |= _LEGACY_SERVER_CONNECT
    # Python 3.13 turns this flag on. It refuses certificates that lack extensions which no browser needs.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if legacy:
        tls.options |= _UNSAFE_LEGACY_RENEGOTIATION
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            tls.minimum_version = ssl.TLSVersion.TLSv1
    if insecure:
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    elif certificates:
        tls.load_verify_locations(cadata=certificates)
    elif os.path.isdir(bundle := default_ca_bundle()):
        tls.load_verify_locations(capath=bundle)
    else:
        tls.load_verify_locations(cafile=bundle)
    return tls
