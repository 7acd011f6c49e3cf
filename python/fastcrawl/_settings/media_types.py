"""Decides by its media type whether a response's body is downloaded."""

import fnmatch
import re

from fastcrawl._model import file_types
from fastcrawl._model.http import PDF_TYPES, is_text
from fastcrawl._settings.options import Settings

_ASSET_TYPES = re.compile(r"(image|font|audio|video)/.*|text/css|.*(javascript|ecmascript|font|wasm).*")


def is_asset(media_type: str) -> bool:
    return bool(_ASSET_TYPES.fullmatch(media_type))


def is_wanted(settings: Settings, media_type: str) -> bool:
    if settings.files:
        return True
    if settings.assets and is_asset(media_type):
        # A link may lead to an asset before the page that displays it has been fetched.
        return True
    if settings.documents and media_type in PDF_TYPES:
        return True
    if not settings.content_type:
        return is_text(media_type)
    globs = (glob for globs in settings.content_type for glob in globs.split(","))
    return any(fnmatch.fnmatchcase(media_type, glob) for glob in globs)


def is_file_wanted(settings: Settings, media_type: str, url: str, disposition: str | None = None) -> bool:
    """Whether a body is wanted, by its type or its file's name. `disposition` is the Content-Disposition."""
    if is_wanted(settings, media_type):
        return True
    return is_wanted(settings, file_types.likely_type(media_type, url, disposition) or media_type)


def may_be_wanted_pdf(settings: Settings, media_type: str, url: str, disposition: str | None = None) -> bool:
    """Whether PDFs are wanted, and only this file's first bytes can show whether it is one."""
    return is_wanted(settings, file_types.PDF) and file_types.is_unknown(media_type, url, disposition)
