"""Decides by its media type whether a response's body is downloaded."""

import fnmatch
import re

from fastcrawl._model.http import PDF_TYPES, is_text
from fastcrawl._settings.options import Settings

_ASSET_TYPES = re.compile(r"(image|font|audio|video)/.*|text/css|.*(javascript|ecmascript|font|wasm).*")


def is_wanted(settings: Settings, media_type: str) -> bool:
    if settings.files:
        return True
    if settings.assets and _ASSET_TYPES.fullmatch(media_type):
        # A link may lead to an asset before the page that displays it has been fetched.
        return True
    if settings.documents and media_type in PDF_TYPES:
        return True
    if not settings.content_type:
        return is_text(media_type)
    globs = (glob for globs in settings.content_type for glob in globs.split(","))
    return any(fnmatch.fnmatchcase(media_type, glob) for glob in globs)
