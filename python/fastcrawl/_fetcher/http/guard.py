"""The private-address guard, which keeps a link from leading the crawl into the user's own network.

A loopback or private address is allowed only if a seed has an address of the same kind.
"""

import contextlib
import socket
import threading
import time
from collections.abc import Iterable
from ipaddress import ip_address

from fastcrawl import _core
from fastcrawl._inputs.addresses import OPENED_BY_SEEDS, range_of, range_without_lookup
from fastcrawl._inputs.proxies import Proxies

MAX_SEED_LOOKUPS = 100
"""A longer list of seeds is not looked up, since some name in it would point at 127.0.0.1 and allow that."""
LOOKUP_TIMEOUT = 10.0


class AddressRefused(OSError):
    def __init__(self, kind: str) -> None:
        super().__init__(f"it has a {kind} address")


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
    return OPENED_BY_SEEDS & ranges
