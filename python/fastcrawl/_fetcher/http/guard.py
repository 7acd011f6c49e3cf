"""The private-address guard, which keeps a link from leading the crawl into the user's own network.

A loopback or private address is allowed only if a seed has an address of the same kind.
"""

import contextlib
import ipaddress
import socket
import threading
import time
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from fastcrawl import _core
from fastcrawl._inputs.proxies import Proxies

LOOPBACK, PRIVATE, LINK_LOCAL = ALL_RANGES = "loopback", "private", "link-local"
MAX_SEED_LOOKUPS = 100
"""A longer list of seeds is not looked up, since some name in it would point at 127.0.0.1 and allow that."""
LOOKUP_TIMEOUT = 10.0

_METADATA = frozenset(map(ip_address, ("fd00:ec2::254", "100.100.100.200", "192.0.0.192", "168.63.129.16")))
"""Some clouds have their metadata service at these addresses, outside the link-local range."""
_EMBEDDING_IPV4 = tuple(map(ip_network, ("::ffff:0:0/96", "64:ff9b::/96", "::ffff:0:0:0/96")))
_NOT_PUBLIC = tuple(map(ip_network, ("::/96", "64:ff9b:1::/48", "fec0::/10", "192.0.0.0/24")))


class AddressRefused(OSError):
    def __init__(self, kind: str) -> None:
        super().__init__(f"it has a {kind} address")


def range_of(address: IPv4Address | IPv6Address) -> str | None:
    """The kind of range that an address is in. It is None for a public address."""
    if isinstance(address, IPv6Address):
        embeds_ipv4 = any(address in network for network in _EMBEDDING_IPV4)
        address = IPv4Address(address.packed[-4:]) if embeds_ipv4 else address.sixtofour or address
    if address.is_loopback or address.is_unspecified:
        return LOOPBACK
    if address.is_link_local or address in _METADATA:
        return LINK_LOCAL
    is_public = address.is_global and not address.is_multicast
    return None if is_public and not any(address in network for network in _NOT_PUBLIC) else PRIVATE


def range_without_lookup(host: str) -> str | None:
    """The kind of range of a host that is an IP address or localhost. It is None for other hosts."""
    if f".{host}".rstrip(".").endswith(".localhost"):
        return LOOPBACK
    if host[-1:].isdigit() or ":" in host:
        with contextlib.suppress(ValueError):
            return range_of(ipaddress.ip_address(host.strip("[]")))
    return None


def ranges_of_seeds(origins: Iterable[str], proxies: Proxies) -> frozenset[str]:
    """The ranges that these seeds are in. Each name is looked up once, so a later answer allows no more."""
    ranges: set[str | None] = set()
    names: set[str] = set()
    for origin in origins:
        host = _core.host_of(origin)
        if kind := range_without_lookup(host):
            ranges.add(kind)
        elif len(names) <= MAX_SEED_LOOKUPS and not proxies.for_url(origin):
            names.add(host.strip("[]"))

    def look_up(name: str) -> None:
        with contextlib.suppress(OSError, ValueError):
            found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
            kinds = {range_of(ip_address(each[4][0])) for each in found}
            # A name that also has a public address is not a site of the user's own network.
            ranges.update(kinds if None not in kinds else ())

    threads = [threading.Thread(target=look_up, args=(name,), daemon=True) for name in names]
    if len(threads) <= MAX_SEED_LOOKUPS:
        deadline = time.monotonic() + LOOKUP_TIMEOUT
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(max(0.0, deadline - time.monotonic()))
    return frozenset(kind for kind in (LOOPBACK, PRIVATE) if kind in ranges)
