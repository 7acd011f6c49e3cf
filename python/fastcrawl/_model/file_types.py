"""Tells PDFs and Markdown files by their names, since servers often give them a generic media type."""

import posixpath

from fastcrawl import _core
from fastcrawl._model.http import Payload

PDF = "application/pdf"
MARKDOWN = "text/markdown"

_OTHER_NAMES = {
    "application/x-pdf": PDF,
    "application/acrobat": PDF,
    "application/vnd.pdf": PDF,
    **dict.fromkeys(_core.MARKDOWN_TYPES, MARKDOWN),
}
GENERIC_TYPES = tuple(_core.GENERIC_TYPES)
_SCRIPT_EXTENSIONS = (".php", ".asp", ".aspx", ".ashx", ".jsp", ".do", ".action", ".cfm", ".cgi", ".pl")


def likely_type(media_type: str | None, url: str, disposition: str | None = None) -> str | None:
    """The media type, or the one that the file's name implies if the server's says too little.

    `disposition` is the Content-Disposition header, which may give the name.
    """
    if media_type in (None, "text/plain", *GENERIC_TYPES):
        name = _core.file_name(url, disposition)
        if name.endswith(".pdf"):
            return PDF
        return MARKDOWN if _core.is_markdown_name(name) else media_type
    return _OTHER_NAMES.get(media_type or "", media_type)


def is_unknown(media_type: str, url: str, disposition: str | None = None) -> bool:
    """Whether neither the type nor the name says what a file is, as with `/download.php?id=7`."""
    if media_type not in GENERIC_TYPES:
        return False
    extension = posixpath.splitext(_core.file_name(url, disposition))[1]
    # What follows the dot in `/papers/2401.01234` is no extension.
    return extension in ("", *_SCRIPT_EXTENSIONS) or extension[1:].isdigit()


def begins_as_pdf(body: Payload) -> bool:
    return body[:1024].lstrip().startswith(b"%PDF-")
