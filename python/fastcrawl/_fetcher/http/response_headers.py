"""The meaning of a response's headers."""

import email.utils
import functools
import math
import re
from datetime import UTC, datetime

from fastcrawl import _core
from fastcrawl._inputs.cookies import Cookie
from fastcrawl._model.http import Reply

_MEDIA_TYPE = re.compile(r"\s*([\w!#$&^.+-]+/[\w!#$&^.+-]+)", re.ASCII)
_TEXTUAL = re.compile(r"text/.*|.*[/+](xml|json)")
_CHARSET = re.compile(r";\s*charset\s*=\s*[\"']?([^\s;,\"']+)", re.IGNORECASE)
_HIGH_BYTE = re.compile("[\x80-\xff]")
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f]")
_USUAL_DATE = re.compile(r"\w{3}, (\d\d) (\w{3}) ([1-9]\d{3}) (\d\d:\d\d:\d\d) GMT", re.ASCII)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
MAX_COOKIE_BYTES = 4096


def content_type(reply: Reply) -> tuple[str | None, str | None]:
    """The media type and the charset's label. Of several headers the last holds, as in a browser."""
    values = reply.headers.get("content-type", ())
    return _usual_type(values[0]) if len(values) == 1 and len(values[0]) < 200 else _type_of(*values)


def _type_of(*values: str) -> tuple[str | None, str | None]:
    media_type = label = None
    for header in values:
        if media := _MEDIA_TYPE.match(header):
            charset = _CHARSET.search(header)
            label = charset[1] if charset else label if media[1].lower() == media_type else None
            media_type = media[1].lower()
    return media_type, label


_usual_type = functools.lru_cache(256)(_type_of)


def is_text(media_type: str | None) -> bool:
    return media_type is not None and bool(_TEXTUAL.fullmatch(media_type))


def fetch_url(href: str, base: str) -> str | None:
    try:
        return _core.resolve(href, base)
    except ValueError:
        return None


def location(reply: Reply, url: str) -> str | None:
    """The fetch URL that a redirect names. ValueError if that is no http(s) URL."""
    if reply.status not in (301, 302, 303, 307, 308) or (header := reply.header("location")) is None:
        return None
    return _core.resolve(_HIGH_BYTE.sub(lambda byte: f"%{ord(byte[0]):02X}", header), url)


def retry_after(reply: Reply, now: float) -> float | None:
    """Seconds, if the header makes sense. A date counts from the server's own, whose clock may be off."""
    header = reply.header("retry-after") or ""
    if re.fullmatch(r"[0-9]+(\.[0-9]*)?", header):
        return float(header) or None
    if (until := _date(header)) is None:
        return None
    seconds = until - (_date(reply.header("date") or "") or now)
    return seconds if seconds > 0 else None


def validators(reply: Reply) -> tuple[str | None, str | None]:
    """The ETag and Last-Modified, if they can be sent back."""
    return _if_plain(reply.header("etag")), _if_plain(reply.header("last-modified"))


def _if_plain(value: str | None) -> str | None:
    return value if value and len(value) <= 500 and value.isascii() and value.isprintable() else None


def conditions(etag: str | None, modified: str | None) -> dict[str, str]:
    """Apache marks the ETag of what it compresses, and then does not know it again."""
    found = {"If-Modified-Since": modified} if modified else {}
    if etag:
        found["If-None-Match"] = f'{etag}, {etag[:-6]}"' if etag.endswith('-gzip"') else etag
    return found


def age(reply: Reply, now: float) -> float:
    """Seconds since it was last modified, or 0."""
    modified = reply.header("last-modified")
    return max(0.0, now - (_date(modified) or now)) if modified else 0.0


def stated_time(text: str) -> float | None:
    """Of a sitemap or a feed. A day counts from its start."""
    try:
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return _date(text)


def cookies(reply: Reply, url: str, now: float) -> tuple[Cookie, ...]:
    if not (lines := reply.headers.get("set-cookie")):
        return ()
    return tuple(filter(None, (_cookie(line, url, now) for line in lines if not _CONTROL.search(line))))


def _cookie(line: str, url: str, now: float) -> Cookie | None:
    """RFC 6265, 5.2 and 5.3."""
    first, *rest = ([part.strip(" \t") for part in piece.split("=", 1)] for piece in line.split(";"))
    name, value = first if len(first) == 2 else ("", first[0])
    attributes = {pair[0].lower(): pair[-1] if len(pair) == 2 else "" for pair in rest}
    host, domain = _core.host_of(url), attributes.get("domain", "").lower().removeprefix(".")
    # No wider than the registered domain, so never for a public suffix.
    is_own = f".{host}".endswith(f".{domain}") and len(domain) >= len(_core.domain_of(url))
    if (domain and not is_own) or not 0 < len(name) + len(value) <= MAX_COOKIE_BYTES:
        return None
    path = attributes.get("path", "")[:1024]
    if not path.startswith("/"):
        path = "/" + url.split("/", 3)[3].partition("?")[0].rpartition("/")[0]
    expires_at = _date(attributes.get("expires", ""))
    if re.fullmatch("-?[0-9]+", age := attributes.get("max-age", "")):
        expires_at = now + float(age) if float(age) > 0 else 0.0
    reaches = bool(domain), "secure" in attributes
    return Cookie(
        domain or host, path, name, value, *reaches, math.inf if expires_at is None else expires_at, now
    )


def _date(text: str) -> float | None:
    try:
        if (usual := _USUAL_DATE.fullmatch(text)) and usual[2] in _MONTHS:
            month = _MONTHS.index(usual[2]) + 1
            return datetime.fromisoformat(f"{usual[3]}-{month:02}-{usual[1]}T{usual[4]}Z").timestamp()
        moment = email.utils.parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
