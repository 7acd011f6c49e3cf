"""The private-address guard, which keeps a link from leading the crawl into the user's own network.

An address that is not public is allowed only on the port at which a seed has it, or if the user has named it.
With --no-private-seeds, a seed allows nothing.
"""

import contextlib
import functools
import socket
import threading
import time
from collections.abc import Iterable
from ipaddress import ip_address, ip_network

from fastcrawl._inputs.addresses import (
    LINK_LOCAL,
    OPENED_BY_SEEDS,
    AllowedAddresses,
    Server,
    is_https_upgrade,
    range_of,
    range_without_lookup,
)
from fastcrawl._inputs.proxies import Proxies
from fastcrawl._settings import Settings

MAX_SEED_LOOKUPS = 100
"""A longer list of seeds is not looked up, since some name in it would point at 127.0.0.1 and allow that."""
LOOKUP_TIMEOUT = 10.0
MAX_CACHED_ADDRESSES = 10_000
_LOCALHOST = ("127.0.0.1", "::1")


class AddressRefused(OSError):
    def __init__(self, kind: str, server: Server) -> None:
        super().__init__(f"it has a {kind} address; if that server is yours, {server.flag} allows it")


class Guard:
    """Judges the addresses of a server. Any thread may use it."""

    def __init__(self, allowed: AllowedAddresses) -> None:
        self._allows_everything = allowed.everything
        self._seeds = set(allowed.seeds)
        self._networks = [ip_network(each) for each in allowed.named if "/" in each]
        self._named = set(allowed.named)

    def add_seed(self, url: str) -> None:
        """Allows the server of a local seed that has become known while the crawl runs."""
        self._seeds.update(_servers_of_seed(Server.of(url)))

    def follow_seed(self, url: str, target: str) -> None:
        """Allows the target of a seed's redirect, if a local seed moves to https on its own host."""
        if Server.of(url) in self._seeds and is_https_upgrade(url, target):
            self.add_seed(target)

    def allowed(self, origin: str, addresses: list[str]) -> list[str]:
        """Leaves out the addresses that are refused. Connections go to these, never to a name."""
        if allowed := [address for address in addresses if self._allows(origin, address)]:
            return allowed
        raise AddressRefused(str(_range_of(addresses[0])), Server.of(origin))

    def check_name(self, origin: str) -> None:
        """Judges a host without a lookup, which is all that can be done when a proxy resolves it."""
        if addresses := _addresses_without_lookup(Server.of(origin).host):
            self.allowed(origin, addresses)

    def _allows(self, origin: str, address: str) -> bool:
        if self._allows_everything or (kind := _range_of(address)) is None:
            return True
        server = Server.of(origin)
        spellings = server, Server(address, server.port)
        if kind != LINK_LOCAL and not self._seeds.isdisjoint(spellings):
            return True
        is_named = any(each.host in self._named or str(each) in self._named for each in spellings)
        return is_named or any(ip_address(address) in network for network in self._networks)


def allowed_addresses(
    settings: Settings,
    seeds: Iterable[str],
    proxies: Proxies,
    roots: Iterable[str] = (),
    found: list[str] | None = None,
) -> AllowedAddresses:
    """What a run with these seeds may reach. `roots` include the URLs that its seeds have redirected to.

    If there is one seed and `found` has its addresses, nothing is looked up.
    """
    if settings.allow_private:
        return AllowedAddresses(everything=True)
    if not settings.private_seeds:
        return AllowedAddresses(named=settings.allow_address, takes_later_seeds=False)
    servers: set[Server] = set()
    names: dict[str, set[Server]] = {}
    plain_hosts: set[str] = set()
    for url in seeds:
        server = Server.of(url)
        if range_without_lookup(server.host) in OPENED_BY_SEEDS:
            servers |= _servers_of_seed(server)
        elif len(names) <= MAX_SEED_LOOKUPS and not proxies.for_url(url):
            names.setdefault(server.host, set()).add(server)
        else:
            continue
        if url.startswith("http:"):
            plain_hosts.add(server.host)
    if found is None:
        local_names = _local_names(names) if len(names) <= MAX_SEED_LOOKUPS else {}
    else:
        local_names = dict.fromkeys(names, found) if _are_local(found) else {}
    for name, addresses in local_names.items():
        for server in names[name]:
            servers |= _servers_of_seed(server, addresses)
    plain_hosts &= {server.host for server in servers}
    for url in roots:
        if plain_hosts and url.startswith("https:") and (server := Server.of(url)).host in plain_hosts:
            servers |= _servers_of_seed(server, local_names.get(server.host, ()))
    return AllowedAddresses(seeds=frozenset(servers), named=settings.allow_address)


def _servers_of_seed(seed: Server, addresses: Iterable[str] = ()) -> set[Server]:
    """A seed's server under its name and its addresses. The standard ports of http and https go together."""
    hosts = {seed.host, *addresses, *_addresses_without_lookup(seed.host)}
    ports = (80, 443) if seed.port in (80, 443) else (seed.port,)
    return {Server(host, port) for host in hosts for port in ports}


def _addresses_without_lookup(host: str) -> list[str]:
    """The addresses of a host that is localhost or an IP address that is not public."""
    if not range_without_lookup(host):
        return []
    return list(_LOCALHOST) if "localhost" in host else [host]


@functools.lru_cache(MAX_CACHED_ADDRESSES)
def _range_of(address: str) -> str | None:
    return range_of(ip_address(address))


def _are_local(addresses: list[str]) -> bool:
    return set(map(_range_of, addresses)) <= OPENED_BY_SEEDS


def _local_names(names: Iterable[str]) -> dict[str, list[str]]:
    """The names that have only loopback or private addresses, each with those addresses."""
    local: dict[str, list[str]] = {}

    def look_up(name: str) -> None:
        with contextlib.suppress(OSError, ValueError):
            addresses = [str(each[4][0]) for each in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)]
            if _are_local(addresses):
                local[name] = addresses

    threads = [threading.Thread(target=look_up, args=(name,), daemon=True) for name in names]
    deadline = time.monotonic() + LOOKUP_TIMEOUT
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0.0, deadline - time.monotonic()))
    # A lookup that is overdue may still add to the original.
    return dict(local)
