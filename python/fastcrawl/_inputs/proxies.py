"""Chooses the proxy for a URL, from `--proxy` or from the usual environment variables."""

import contextlib
import ipaddress
import os
import zlib
from collections.abc import Sequence
from typing import NamedTuple, Self

from fastcrawl import _core
from fastcrawl._settings import values
from fastcrawl.errors import UsageError


class Proxies(NamedTuple):
    for_http: tuple[str, ...] = ()
    for_https: tuple[str, ...] = ()
    no_proxy: tuple[str, ...] = ()

    @classmethod
    def read(cls, given: Sequence[str]) -> Self:
        """Takes the values of `--proxy`. The environment counts only when there are none."""
        if "none" in given and len(given) > 1:
            raise UsageError("--proxy none cannot stand beside a proxy; give one or the other.")
        if given:
            return cls() if "none" in given else cls(for_http=tuple(given), for_https=tuple(given))
        no_proxy = tuple(_first_variable("no_proxy")[1].lower().replace(",", " ").split())
        if "*" in no_proxy:
            return cls()
        return cls(_from_variable("http_proxy"), _from_variable("https_proxy"), no_proxy)

    def for_url(self, url: str) -> str | None:
        """The proxy for a URL, or None to connect directly. A domain always gets the same one."""
        proxies = self.for_https if url.startswith("https") else self.for_http
        if not proxies or any(_exempts(entry, url) for entry in self.no_proxy):
            return None
        return proxies[zlib.crc32(_core.domain_of(url).encode()) % len(proxies)]


def _first_variable(*names: str) -> tuple[str, str]:
    """The name and value of the first of these variables that is set, in lower or upper case."""
    for name in (spelling for each in names for spelling in (each, each.upper())):
        if name in os.environ:
            return name, os.environ[name].strip()
    return "", ""


def _from_variable(name: str) -> tuple[str, ...]:
    name, address = _first_variable(name, "all_proxy")
    try:
        return (values.proxy(address),) if address not in ("", "none") else ()
    except ValueError as error:
        raise UsageError(f"the variable {name} {error}; unset it, or give --proxy none.") from None


def _exempts(entry: str, url: str) -> bool:
    """Whether an entry of no_proxy, which is a network or a domain with an optional port, covers the URL."""
    host = _core.host_of(url)
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    names = host, _core.origin_of(url).partition("//")[2]
    return any(f".{name}".endswith(f".{entry.lstrip('*.')}") for name in names)
