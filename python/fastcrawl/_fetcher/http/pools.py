"""The requests transport's keep-alive connections to recent origins, within the limit on open files."""

import ssl
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

import urllib3
from urllib3.connection import ProxyConfig

from fastcrawl._fetcher.http.connections import PlainPool, SecurePool
from fastcrawl._fetcher.http.route import max_idle_connections
from fastcrawl._inputs.access import basic_login
from fastcrawl._inputs.proxies import is_socks


class ConnectionPools:
    def __init__(self, workers: int, connections: int, new_context: Callable[[], ssl.SSLContext]) -> None:
        """All connections share one TLS context, since making one takes longer than a handshake."""
        self._connections = connections
        self._max_origins = max(1, max_idle_connections(workers, connections) // connections)
        self._new_context = new_context
        self._pools: OrderedDict[tuple[str, str | None], urllib3.HTTPConnectionPool] = OrderedDict()
        self._lock = threading.Lock()
        self._tls: ssl.SSLContext | None = None

    def get(self, origin: str, proxy: str | None, *, close_idle: bool) -> urllib3.HTTPConnectionPool:
        with self._lock:
            if (pool := self._pools.get((origin, proxy))) is not None:
                self._pools.move_to_end((origin, proxy))
                if close_idle:
                    _close_idle(pool)
                return pool
            # A SOCKS proxy is the connection's own matter, and needs nothing from the pool.
            pool = self._pools[origin, proxy] = self._new_pool(origin, None if is_socks(proxy) else proxy)
            if len(self._pools) > self._max_origins:
                _close_idle(self._pools.popitem(last=False)[1])
            return pool

    def _new_pool(self, origin: str, proxy: str | None) -> urllib3.HTTPConnectionPool:
        parts = urlsplit(proxy if proxy and origin.startswith("http:") else origin)
        host, port = parts.hostname or "", parts.port
        if parts.scheme == "http":
            return PlainPool(host, 80 if port is None else port, maxsize=self._connections)
        tls = self._tls = self._tls or self._new_context()
        options: dict[str, Any] = {"ssl_context": tls, "cert_reqs": tls.verify_mode}
        if proxy and origin.startswith("https:"):
            via, login = urllib3.util.parse_url(proxy), basic_login(proxy)
            options["_proxy"] = via._replace(port=via.port or (443 if via.scheme == "https" else 80))
            options["_proxy_headers"] = {"Proxy-Authorization": login} if login else {}
            options["_proxy_config"] = ProxyConfig(tls, False, None, None)
        return SecurePool(host, 443 if port is None else port, maxsize=self._connections, **options)


def _close_idle(pool: urllib3.HTTPConnectionPool) -> None:
    """The pool itself stays open, because another thread may be about to use it."""
    if pool.pool is not None:
        with pool.pool.mutex:
            for connection in filter(None, pool.pool.queue):
                connection.close()
