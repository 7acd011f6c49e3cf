"""Reads `--cookies`: a file in the Netscape format that browser extensions, curl and wget write."""

import math
import re
import time
from collections.abc import Callable

from fastcrawl import _core
from fastcrawl._inputs.lines import numbered_lines
from fastcrawl._model.cookies import Cookie
from fastcrawl.errors import UsageError

BAD_LINES_SHOWN = 10
# The pattern is lenient, since editors turn tabs into spaces, and trim the tab before an empty value.
_LINE = re.compile(
    r"\s*(?:#HttpOnly_)?([^\s#]+)\s+(true|false)\s+(/[^\t]*?)\s+(true|false)"
    r"(?:\s+(-?[\d.]+(?:e\+?\d+)?)\s|\t\t)[ ]*([^\x00-\x20\x7f;=]*)(?:\s+([^\x00-\x1f\x7f]*))?\s*",
    re.IGNORECASE,
)


def read_cookies(path: str, warn: Callable[[str], None]) -> tuple[Cookie, ...]:
    """The file's cookies that have not expired. No message repeats a line, which may hold a password."""
    cookies: list[Cookie] = []
    bad_lines: list[int] = []
    for number, line in numbered_lines(path):
        if line.startswith('"'):  # A spreadsheet has quoted the fields.
            line = line.removeprefix('"').removesuffix('"').replace('"\t"', "\t").replace('""', '"')
        if cookie := _parse_line(line.encode(errors="surrogateescape").decode("latin-1")):
            cookies.append(cookie)
        elif line.lstrip().startswith("#HttpOnly_") or not line.lstrip().startswith("#"):
            bad_lines.append(number)
    if bad_lines and not cookies:
        raise UsageError(
            f"{path} is not a cookie file in Netscape format, with seven fields a line "
            f"(see line {bad_lines[0]}); export it as cookies.txt."
        )
    if bad_lines:
        more = ", ..." if len(bad_lines) > BAD_LINES_SHOWN else ""
        numbers = ", ".join(map(str, bad_lines[:BAD_LINES_SHOWN])) + more
        warn(f"{path} has no cookie on line {numbers}; the others are used.")
    fresh = tuple(cookie for cookie in cookies if cookie.expires_at > time.time())
    if not cookies:
        warn(f"{path} holds no cookie.")
    elif not fresh:
        warn(f"every cookie in {path} has expired; export them again.")
    return fresh


def _parse_line(line: str) -> Cookie | None:
    if not (match := _LINE.fullmatch(line)):
        return None
    domain, for_subdomains, path, secure, expires, name, value = match.groups("")
    try:
        url = _core.resolve(f"http://{domain.encode('latin-1').decode().lstrip('.')}/")
        expires_at = float(expires or 0)
    except ValueError:
        return None
    return Cookie(
        host=_core.host_of(url),
        path=path,
        name=name,
        value=value,
        for_subdomains=for_subdomains.lower() == "true",
        secure=secure.lower() == "true",
        expires_at=expires_at if expires_at > 0 else math.inf,
    )
