"""Interprets a response's headers: Content-Type, Location, Retry-After, validators and Set-Cookie."""

import email.utils
import functools
import math
import re
from datetime import UTC

from fastcrawl import _core
from fastcrawl._model.cookies import Cookie
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.times import unix_time

MAX_COOKIE_BYTES = 4096
MAX_VALIDATOR_CHARS = 500
_REDIRECTS = frozenset((300, 301, 302, 303, 307, 308))
_UNKNOWN_TYPES = ("unknown/unknown", "application/unknown")
_MEDIA_TYPE = re.compile(r"\s*([\w!#$&^.+-]+/[\w!#$&^.+-]+)", re.ASCII)
_CHARSET = re.compile(r";\s*charset\s*=\s*[\"']?([^\s;,\"']+)", re.IGNORECASE)
_HIGH_BYTE = re.compile("[\x80-\xff]")
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f]")
_STANDARD_DATE = re.compile(r"\w{3}, (\d\d) (\w{3}) ([1-9]\d{3}) (\d\d:\d\d:\d\d) GMT", re.ASCII)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def content_type(response: HttpResponse) -> tuple[str | None, str | None]:
    """The media type and the charset's label. If there are several headers the last wins, as in a browser."""
    values = response.headers.get("content-type", [])
    is_cacheable = len(values) == 1 and len(values[0]) < 200
    return _cached_content_type(values[0]) if is_cacheable else _parse_content_type(*values)


def _parse_content_type(*values: str) -> tuple[str | None, str | None]:
    media_type = label = None
    for header in values:
        if media := _MEDIA_TYPE.match(header):
            if charset := _CHARSET.search(header):
                label = charset[1]
            elif media[1].lower() != media_type:
                label = None
            media_type = media[1].lower()
    return None if media_type in _UNKNOWN_TYPES else media_type, label


_cached_content_type = functools.lru_cache(256)(_parse_content_type)


def location(response: HttpResponse, url: str) -> str | None:
    """The fetch URL to which a response redirects, if it does. Raises ValueError unless that is http(s)."""
    if response.status not in _REDIRECTS or (header := response.header("location")) is None:
        return None
    return _core.resolve(_HIGH_BYTE.sub(lambda byte: f"%{ord(byte[0]):02X}", header), url)


def retry_after(response: HttpResponse, now: float) -> float | None:
    """The seconds to wait. A date is compared with the server's Date header, since its clock may be off."""
    header = response.header("retry-after") or ""
    if re.fullmatch(r"[0-9]+(\.[0-9]*)?", header):
        return float(header) or None
    if (until := http_date(header)) is None:
        return None
    seconds = until - (http_date(response.header("date") or "") or now)
    return seconds if seconds > 0 else None


def validators(response: HttpResponse) -> tuple[str | None, str | None]:
    """The ETag and Last-Modified headers. One that could not safely be sent back is left out."""
    return _if_sendable(response.header("etag")), _if_sendable(response.header("last-modified"))


def _if_sendable(value: str | None) -> str | None:
    is_sendable = value and len(value) <= MAX_VALIDATOR_CHARS and value.isascii() and value.isprintable()
    return value if is_sendable else None


def age(response: HttpResponse, now: float) -> float:
    """The seconds since the page was last modified, or 0 if it does not say."""
    modified = response.header("last-modified")
    return max(0.0, now - (http_date(modified) or now)) if modified else 0.0


def cookies(response: HttpResponse, url: str, now: float) -> tuple[Cookie, ...]:
    if not (lines := response.headers.get("set-cookie")):
        return ()
    return tuple(filter(None, (_parse_cookie(line, url, now) for line in lines if not _CONTROL.search(line))))


def _parse_cookie(line: str, url: str, now: float) -> Cookie | None:
    """Follows RFC 6265, sections 5.2 and 5.3."""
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
    expires_at = http_date(attributes.get("expires", ""))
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
    """The Unix time of a date in a sitemap or a feed. A date without a time means the start of that day."""
    try:
        return unix_time(text)
    except (ValueError, OverflowError):
        return http_date(text)


def http_date(text: str) -> float | None:
    try:
        # Nearly every date has the standard form, for which this is much faster than the email module.
        if (date := _STANDARD_DATE.fullmatch(text)) and date[2] in _MONTHS:
            return unix_time(f"{date[3]}-{_MONTHS.index(date[2]) + 1:02}-{date[1]}T{date[4]}Z")
        moment = email.utils.parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
