"""Which proxy a URL goes through."""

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
    exempt: tuple[str, ...] = ()
    """The entries of no_proxy."""

    @classmethod
    def read(cls, given: Sequence[str]) -> Self:
        """The environment counts only when no `--proxy` is given."""
        if "none" in given and len(given) > 1:
            raise UsageError("--proxy none cannot stand beside a proxy; give one or the other.")
        if given:
            return cls() if "none" in given else cls(tuple(given), tuple(given))
        exempt = tuple(_variable("no_proxy")[1].lower().replace(",", " ").split())
        return (
            cls()
            if "*" in exempt
            else cls(_from_variable("http_proxy"), _from_variable("https_proxy"), exempt)
        )

    def of(self, url: str) -> str | None:
        proxies = self.for_https if url.startswith("https") else self.for_http
        if not proxies or any(_exempts(entry, url) for entry in self.exempt):
            return None
        return proxies[zlib.crc32(_core.domain_of(url).encode()) % len(proxies)]


def _variable(*names: str) -> tuple[str, str]:
    for name in (spelling for each in names for spelling in (each, each.upper())):
        if name in os.environ:
            return name, os.environ[name].strip()
    return "", ""


def _from_variable(name: str) -> tuple[str, ...]:
    name, address = _variable(name, "all_proxy")
    try:
        return (values.proxy(address),) if address not in ("", "none") else ()
    except ValueError as error:
        raise UsageError(f"the variable {name} {error}; unset it, or give --proxy none.") from None


def _exempts(entry: str, url: str) -> bool:
    host = _core.host_of(url)
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    names = host, _core.origin_of(url).partition("//")[2]
    return any(f".{name}".endswith(f".{entry.lstrip('*.')}") for name in names)
