"""Opens a connection through a SOCKS5 proxy, for the requests transport. The proxy resolves the name."""

import socket
from urllib.parse import urlsplit

from fastcrawl._inputs.proxies import login_of


class SocksRefusal(Exception):
    """The proxy was reached, and did not make the connection."""


def connect(proxy: str, address: str, site: tuple[str, int], timeout: float) -> socket.socket:
    """`address` is one of the proxy's own."""
    from python_socks import ProxyError, ProxyType
    from python_socks.sync import Proxy

    user, password = login_of(proxy) or (None, None)
    client = Proxy(ProxyType.SOCKS5, address, urlsplit(proxy).port or 1080, user, password, rdns=True)
    try:
        sock = client.connect(*site, timeout=timeout)
    except ProxyError as error:
        # Only the answer to the request for a connection has a code.
        raise SocksRefusal(f"tunnel connection failed: {error}" if error.error_code else str(error)) from None
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sock
