"""The headers of a request, and the meaning of a response's."""

import email.utils
import re
from datetime import UTC

from fastcrawl import _core
from fastcrawl.settings import Settings
from fastcrawl.web.transport import Reply

_MEDIA_TYPE = re.compile(r"\s*([\w!#$&^.+-]+/[\w!#$&^.+-]+)", re.ASCII)
_CHARSET = re.compile(r";\s*charset\s*=\s*[\"']?([^\s;,\"']+)", re.IGNORECASE)
_HIGH_BYTE = re.compile("[\x80-\xff]")


def request_headers(settings: Settings) -> dict[str, str]:
    headers = {
        "User-Agent": settings.user_agent,
        "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
        "Accept-Encoding": "gzip, deflate",
    }
    if contact := settings.contact:
        is_mail = "://" not in contact
        headers["User-Agent"] += f" (+{'mailto:' * is_mail}{contact})"
        if is_mail:
            headers["From"] = contact
    return headers


def content_type(reply: Reply) -> tuple[str | None, str | None]:
    """The media type and the charset's label."""
    header = reply.header("content-type") or ""
    media, charset = _MEDIA_TYPE.match(header), _CHARSET.search(header)
    return media[1].lower() if media else None, charset[1] if charset else None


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


def _date(text: str) -> float | None:
    try:
        moment = email.utils.parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
