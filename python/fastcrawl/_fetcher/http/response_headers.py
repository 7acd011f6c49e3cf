"""Interprets the headers that decide the next request: Location, Retry-After and Set-Cookie.

Those that describe the body are read by the core.
"""

import math
import re

from fastcrawl import _core
from fastcrawl._model.cookies import Cookie
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.times import unix_time

MAX_COOKIE_BYTES = 4096
_REDIRECTS = frozenset((300, 301, 302, 303, 307, 308))
_HIGH_BYTE = re.compile("[\x80-\xff]")
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f]")


def location(response: HttpResponse, url: str) -> str | None:
    """Gives the fetch URL to which a response redirects. Raises ValueError unless that is http(s)."""
    if response.status not in _REDIRECTS or (header := response.header("location")) is None:
        return None
    return _core.resolve(_HIGH_BYTE.sub(lambda byte: f"%{ord(byte[0]):02X}", header), url)


def retry_after(response: HttpResponse, now: float) -> float | None:
    """Gives the seconds to wait. A date is compared with the server's own, since its clock may be off."""
    header = response.header("retry-after") or ""
    if re.fullmatch(r"[0-9]+(\.[0-9]*)?", header):
        return float(header) or None
    if (until := _core.http_date(header)) is None:
        return None
    seconds = until - (_core.http_date(response.header("date") or "") or now)
    return seconds if seconds > 0 else None


def cookies(response: HttpResponse, url: str, now: float) -> tuple[Cookie, ...]:
    if not (lines := response.headers.get("set-cookie")):
        return ()
    return tuple(filter(None, (_parse_cookie(line, url, now) for line in lines if not _CONTROL.search(line))))


def _parse_cookie(line: str, url: str, now: float) -> Cookie | None:
    """Parses a Set-Cookie header by RFC 6265, sections 5.2 and 5.3."""
    first, *rest = ([part.strip(" \t") for part in piece.split("=", 1)] for piece in line.split(";"))
    name, value = first if len(first) == 2 else ("", first[0])
    attributes = {pair[0].lower(): pair[-1] if len(pair) == 2 else "" for pair in rest}
    host = _core.host_of(url)
    domain = attributes.get("domain", "").lower().removeprefix(".")
    # A cookie may cover its registered domain at most, and so never a public suffix.
    is_own_domain = f".{host}".endswith(f".{domain}") and len(domain) >= len(_core.domain_of(url))
    if (domain and not is_own_domain) or not 0 < len(name) + len(value) <= MAX_COOKIE_BYTES:
        return None
    path = attributes.get("path", "")[:1024]
    if not path.startswith("/"):
        path = "/" + url.split("/", 3)[3].partition("?")[0].rpartition("/")[0]
    expires_at = _core.http_date(attributes.get("expires", ""))
    if re.fullmatch("-?[0-9]+", max_age := attributes.get("max-age", "")):
        expires_at = now + float(max_age) if float(max_age) > 0 else 0.0
    return Cookie(
        host=domain or host,
        path=path,
        name=name,
        value=value,
        for_subdomains=bool(domain),
        secure="secure" in attributes,
        expires_at=math.inf if expires_at is None else expires_at,
        set_at=now,
        is_http_only="httponly" in attributes,
    )


def iso_or_http_date(text: str) -> float | None:
    """Gives the Unix time of a date in a sitemap or a feed. A day without a time means its start."""
    try:
        return unix_time(text)
    except (ValueError, OverflowError):
        return _core.http_date(text)
