"""A cookie, and the Netscape file in which browsers' extensions, curl and wget save them."""

import math
import re
import time
from collections.abc import Callable
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._inputs.lines import numbered_lines
from fastcrawl.errors import UsageError

BAD_LINES_SHOWN = 10
# Editors turn tabs into spaces, and trim the one before an empty value.
_LINE = re.compile(
    r"\s*(?:#HttpOnly_)?([^\s#]+)\s+(true|false)\s+(/[^\t]*?)\s+(true|false)"
    r"(?:\s+(-?[\d.]+(?:e\+?\d+)?)\s|\t\t)[ ]*([^\x00-\x20\x7f;=]*)(?:\s+([^\x00-\x1f\x7f]*))?\s*",
    re.IGNORECASE,
)


class Cookie(NamedTuple):
    host: str
    path: str
    name: str
    value: str
    """Each byte is one Latin-1 character."""
    for_subdomains: bool
    secure: bool
    expires_at: float
    set_at: float = 0.0
    """Both are Unix times."""


def read_cookies(path: str, warn: Callable[[str], None]) -> tuple[Cookie, ...]:
    """No message repeats a line, since it may hold a password."""
    cookies: list[Cookie] = []
    bad: list[int] = []
    for number, line in numbered_lines(path, with_comments=True):
        if line.startswith('"'):
            line = line.removeprefix('"').removesuffix('"').replace('"\t"', "\t").replace('""', '"')
        if cookie := _cookie(line.encode(errors="surrogateescape").decode("latin-1")):
            cookies.append(cookie)
        elif line.lstrip().startswith("#HttpOnly_") or not line.lstrip().startswith("#"):
            bad.append(number)
    if bad and not cookies:
        raise UsageError(
            f"{path} is not a cookie file in Netscape format, with seven fields a line (see line {bad[0]}); "
            "export it as cookies.txt."
        )
    if bad:
        numbers = ", ".join(map(str, bad[:BAD_LINES_SHOWN])) + ", ..." * (len(bad) > BAD_LINES_SHOWN)
        warn(f"{path} has no cookie on line {numbers}; the others are used.")
    fresh = tuple(cookie for cookie in cookies if cookie.expires_at > time.time())
    if not fresh:
        warn(
            f"every cookie in {path} has expired; export them again."
            if cookies
            else f"{path} holds no cookie."
        )
    return fresh


def _cookie(line: str) -> Cookie | None:
    if not (match := _LINE.fullmatch(line)):
        return None
    domain, for_subdomains, path, secure, expires, name, value = match.groups("")
    try:
        url = _core.resolve(f"http://{domain.encode('latin-1').decode().lstrip('.')}/")
        expires_at = float(expires or 0)
    except ValueError:
        return None
    reaches = for_subdomains.lower() == "true", secure.lower() == "true"
    return Cookie(_core.host_of(url), path, name, value, *reaches, expires_at if expires_at > 0 else math.inf)
