"""Tells public IP addresses from those of the user's own machine or network."""

import contextlib
import functools
import shlex
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple, Self

from fastcrawl import _core

LOOPBACK, PRIVATE, LINK_LOCAL = "loopback", "private", "link-local"
OPENED_BY_SEEDS = frozenset((LOOPBACK, PRIVATE))
"""A seed in one of these ranges allows its own server."""

_METADATA = frozenset(map(ip_address, ("fd00:ec2::254", "100.100.100.200", "192.0.0.192", "168.63.129.16")))
"""Some clouds have their metadata service at these addresses, outside the link-local range."""
_EMBEDDING_IPV4 = tuple(map(ip_network, ("::ffff:0:0/96", "64:ff9b::/96", "::ffff:0:0:0/96")))
_NOT_PUBLIC = tuple(map(ip_network, ("::/96", "64:ff9b:1::/48", "fec0::/10", "192.0.0.0/24")))


class Server(NamedTuple):
    """A host name or an IP address, without brackets, and a port."""

    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> Self:
        host = _core.host_of(url)
        port = _core.origin_of(url).partition("//")[2].removeprefix(host).removeprefix(":")
        return cls(host.strip("[]"), int(port or (443 if url.startswith("https:") else 80)))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def flag(self) -> str:
        """The option that lets a crawl reach this server and no other."""
        return f"--allow-address {shlex.quote(str(self))}"


class AllowedAddresses(NamedTuple):
    """What a run may connect to besides public addresses."""

    everything: bool = False
    seeds: frozenset[Server] = frozenset()
    """The servers of the local seeds, by name and by address."""
    named: tuple[str, ...] = ()
    """The values of --allow-address."""
    takes_later_seeds: bool = True
    """Whether a local seed that becomes known during the run allows its server."""


def is_https_upgrade(url: str, target: str) -> bool:
    """Whether a redirect leads from http to https on the same host, whatever the ports."""
    is_upgrade = url.startswith("http:") and target.startswith("https:")
    return is_upgrade and _core.host_of(url) == _core.host_of(target)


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


@functools.lru_cache(256)
def range_without_lookup(host: str) -> str | None:
    """The kind of range of a host that is an IP address or localhost. It is None for other hosts."""
    if f".{host}".rstrip(".").endswith(".localhost"):
        return LOOPBACK
    if host[-1:].isdigit() or ":" in host:
        with contextlib.suppress(ValueError):
            return range_of(ip_address(host.strip("[]")))
    return None


class LocalSeeds:
    """The local seeds that the private-address guard could not know of when the run began.

    These are the later seeds of a long list, and the https origins to which local seeds redirect. Their
    leases are marked, so that whichever Fetcher gets one allows its server.
    """

    def __init__(self, allowed: AllowedAddresses) -> None:
        self._allowed = allowed
        self._new_origins: set[str] = set()

    def is_new_origin(self, url: str) -> bool:
        return bool(self._new_origins) and _core.origin_of(url) in self._new_origins

    def add_seed(self, url: str) -> None:
        if self._allowed.everything or range_without_lookup(_core.host_of(url)) not in OPENED_BY_SEEDS:
            return
        if self._allowed.takes_later_seeds and not self._is_known(url):
            self._new_origins.add(_core.origin_of(url))

    def add_redirect(self, url: str, target: str) -> None:
        """Takes a redirect of a seed, or of a request that is made for a seed's site."""
        if is_https_upgrade(url, target) and self._is_known(url):
            self._new_origins.add(_core.origin_of(target))

    def _is_known(self, url: str) -> bool:
        return Server.of(url) in self._allowed.seeds or self.is_new_origin(url)
