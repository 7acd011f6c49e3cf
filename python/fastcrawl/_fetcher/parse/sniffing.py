"""Decides whether a body is HTML, by its Content-Type and by the WHATWG standard on MIME sniffing."""

import re

XHTML = "application/xhtml+xml"
SNIFFED_BYTES = 1445

_HTML_START = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*+(?:<\?xml[^>]*+>\s*+)?<(?:!--|(?:!doctype\s+html|html|head|script|iframe"
    rb"|h1|div|font|table|a|style|title|b|body|br|p|meta|link)[\s/>])",
    re.IGNORECASE,
)
"""The standard's patterns. A byte order mark, an XML declaration, `<meta>` and `<link>` are allowed too."""
_BINARY_START = re.compile(
    rb"%PDF-|%!PS-Adobe-|GIF8[79]a|\x89PNG\r\n|\xff\xd8\xff|RIFF....(?:WEBP|WAVE|AVI )|\x1f\x8b\x08"
    rb"|PK\x03\x04|Rar!\x1a\x07|OggS\x00|ID3[\x02-\x04]|\x00\x00..ftyp|\x1a\x45\xdf\xa3"
    rb"|wOF[F2]|\xd0\xcf\x11\xe0",
    re.DOTALL,
)


def is_html(media_type: str | None, start: bytes) -> bool:
    if media_type is None:
        return bool(_HTML_START.match(start))
    return media_type in ("text/html", XHTML)


def is_binary(start: bytes) -> bool:
    """Whether it begins as a PDF, an image, an archive or the like does, whatever the server calls it."""
    return bool(_BINARY_START.match(start))
