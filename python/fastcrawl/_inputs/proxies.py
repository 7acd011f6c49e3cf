"""Reads the proxies from `--proxy`, from `--proxies` or from the usual environment variables."""

import contextlib
import ipaddress
import os
import re
from collections.abc import Sequence
from typing import NamedTuple, Self
from urllib.parse import quote, unquote, urlsplit

from fastcrawl import _core
from fastcrawl._inputs import lines
from fastcrawl._settings import text_files, values
from fastcrawl.errors import UsageError

_WITH_CREDENTIALS_LAST = re.compile(r"(\w+://)?([\w.-]+:\d+):([^:]+):(.+)")
"""The sellers of proxies often list them as HOST:PORT:USER:PASSWORD."""
_HAS_SECOND_SERVER = re.compile(r"[@,;|](\w+://)?[\w.-]+:\d{2,5}($|[:/,;|])")
_AS_URL = "as http://USER:PASSWORD@HOST:PORT, with the password percent-encoded"


class Proxies(NamedTuple):
    for_http: tuple[str, ...] = ()
    for_https: tuple[str, ...] = ()
    no_proxy: tuple[str, ...] = ()

    @classmethod
    def read(cls, given: Sequence[str], file: str | None = None) -> Self:
        """Takes the values of `--proxy` and `--proxies`. The environment counts only when there are none."""
        given = [*given, *(_read_list(file) if file else ())]
        if "none" in given and len(given) > 1:
            raise UsageError("--proxy none cannot stand beside a proxy; give one or the other.")
        for proxy in given:
            _check_socks_credentials(proxy)
        if given:
            return cls() if "none" in given else cls(for_http=tuple(given), for_https=tuple(given))
        no_proxy = tuple(_first_variable("no_proxy")[1].lower().replace(",", " ").split())
        if "*" in no_proxy:
            return cls()
        return cls(_from_variable("http_proxy"), _from_variable("https_proxy"), no_proxy)

    def for_url(self, url: str) -> tuple[str, ...]:
        """The proxies through which a URL may go. There are none if it is fetched directly."""
        proxies = self.for_https if url.startswith("https") else self.for_http
        return () if not proxies or any(_exempts(entry, url) for entry in self.no_proxy) else proxies


def is_socks(proxy: str | None) -> bool:
    return proxy is not None and proxy.startswith("socks5:")


def userinfo_of(proxy: str) -> tuple[str, str] | None:
    parts = urlsplit(proxy)
    return (unquote(parts.username), unquote(parts.password or "")) if parts.username else None


def _check_socks_credentials(proxy: str) -> None:
    """Refuses a SOCKS5 user or password that is empty or not ASCII, on which the transports differ."""
    if not is_socks(proxy) or "@" not in proxy:
        return
    if not all(0 < len(part) <= 255 and part.isascii() for part in userinfo_of(proxy) or [""]):
        raise UsageError(
            f"the SOCKS5 proxy {values.without_userinfo(proxy)} needs both a user and a password, "
            "each of 1 to 255 ASCII characters. Write socks5://USER:PASSWORD@HOST:PORT, with any password "
            "if the proxy reads only the user, or leave both out."
        )


def _read_list(path: str) -> list[str]:
    """Reads `--proxies`. A message gives only a line's number, since the line may hold a password."""
    name = lines.display_name(path)
    numbered = list(lines.numbered_lines(path))
    has_bad_bytes = any(text_files.has_undecoded(line) for _, line in numbered)
    entries = [
        (number, re.split(r"\s#", line)[0].strip()) for number, line in numbered if not lines.is_comment(line)
    ]
    entries = [(number, entry) for number, entry in entries if entry.strip('\t ,;"')]
    # A separator at the end of a single line may be the end of a password.
    has_closing_separators = sum(entry.endswith((",", ";")) for _, entry in entries) > max(
        1, len(entries) / 2
    )
    proxies = []
    for number, entry in entries:
        if has_bad_bytes and not entry.isascii():
            raise text_files.encoding_error(name, number)
        try:
            proxies.append(_parse_entry(entry.rstrip(",;") if has_closing_separators else entry))
        except ValueError as error:
            raise UsageError(f"line {number} of {name} {error}.") from None
    if not proxies:
        raise UsageError(f"{name} lists no proxy.")
    return list(dict.fromkeys(proxies))


def _parse_entry(entry: str) -> str:
    """Reads one proxy. Raises ValueError, whose text completes the sentence "line 1 of FILE ..."."""
    quoted = re.fullmatch(r"""(["'])(.*)\1[\s,;]*""", entry)
    text = quoted[2] if quoted else entry.lstrip("\t ,;")
    if re.search(r"\s", text.rstrip("\t ,;")):
        raise ValueError(f"has a space. Put # before a note, and write a password with a space {_AS_URL}")
    if match := _WITH_CREDENTIALS_LAST.fullmatch(text):
        scheme, server, user, password = match.groups("")
        if _HAS_SECOND_SERVER.search(password) or (password.endswith((",", ";")) and not quoted):
            raise ValueError(f"does not show where its password ends. Write the proxy {_AS_URL}")
        text = f"{scheme}{quote(user, safe='')}:{quote(password, safe='')}@{server}"
    text = text.rstrip("\t ,;")
    if advice := values.advice_on_password(text):
        raise ValueError(f"is not a proxy{advice}")
    with contextlib.suppress(ValueError):
        # Without a scheme or a port, a heading would pass for a host.
        if re.search(r"://|:\d+$", text):
            return values.proxy(text)
    raise ValueError(
        "is not a proxy. Write one a line, as http://HOST:PORT, socks5://USER:PASSWORD@HOST:PORT or "
        "HOST:PORT:USER:PASSWORD"
    )


def _first_variable(*names: str) -> tuple[str, str]:
    """The name and value of the first of these variables that is set, in lower or upper case."""
    for name in (spelling for each in names for spelling in (each, each.upper())):
        if name in os.environ:
            return name, os.environ[name].strip()
    return "", ""


def _from_variable(name: str) -> tuple[str, ...]:
    name, address = _first_variable(name, "all_proxy")
    if address in ("", "none"):
        return ()
    try:
        proxy = values.proxy(address)
    except ValueError as error:
        raise UsageError(f"the variable {name} {error}; unset it, or give --proxy none.") from None
    _check_socks_credentials(proxy)
    return (proxy,)


def _exempts(entry: str, url: str) -> bool:
    """Whether an entry of no_proxy, which is a network or a domain with an optional port, covers the URL."""
    host = _core.host_of(url)
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    names = host, _core.origin_of(url).partition("//")[2]
    return any(f".{name}".endswith(f".{entry.lstrip('*.')}") for name in names)
