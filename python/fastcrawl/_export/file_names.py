"""Gives each URL a path of its own that works on Linux, macOS and Windows."""

import functools
import hashlib
import mimetypes
import os
import posixpath
import re
import unicodedata
from urllib.parse import SplitResult, quote, unquote, urlsplit

from fastcrawl._files.temporary import Scratch

MAX_NAME_BYTES = 100
MAX_MARKDOWN_FOLDERS = 12
MAX_FOLDERS_CHARS = 120
"""With the file's name, a path then leaves some of Windows' 260 characters for the root."""
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]) *(\.|$)", re.IGNORECASE)
_FORBIDDEN = re.compile(r'[\x00-\x1f\x7f-\x9f<>:"/\\|?*\ufffd]')
_ENDINGS = {
    "text/html": (".html", ".htm"),
    "application/xhtml+xml": (".html", ".htm"),
    "text/css": (".css",),
    "text/javascript": (".js", ".mjs"),
    "application/javascript": (".js", ".mjs"),
    "application/x-javascript": (".js", ".mjs"),
    "application/pdf": (".pdf",),
    "image/svg+xml": (".svg",),
}
"""A browser knows the type of a local file by its ending, and does not guess these."""
_ENDINGS_OF_PROGRAMS = ("", ".php", ".asp", ".aspx", ".ashx", ".jsp", ".do", ".cgi", ".cfm")
"""These say nothing about what a URL gives."""


class FileNames(Scratch):
    """The paths of a mirror's files. Call `reserve_folders` for all URLs, and then `assign`."""

    def __init__(self, *, adds_endings: bool) -> None:
        self._adds_endings = adds_endings
        super().__init__(
            "CREATE TABLE taken (folded TEXT PRIMARY KEY, path TEXT) WITHOUT ROWID;"
            "CREATE TABLE files (key BLOB PRIMARY KEY, path TEXT UNIQUE) WITHOUT ROWID;"
        )
        self._folder = functools.lru_cache(4096)(self._reserve)

    def reserve_folders(self, url: str) -> None:
        self._folder(_split(url)[0])

    def assign(self, key: bytes, url: str, media_type: str | None) -> None:
        folders, stem, ending = _split(url)
        endings = _ENDINGS.get(media_type or "text/html")
        if not stem:
            stem, ending = "index", (endings or [mimetypes.guess_extension(media_type or "") or ""])[0]
        elif self._adds_endings and endings and ending.lower() not in endings:
            stem, ending = stem + ending, endings[0]
        elif (
            self._adds_endings
            and ending.lower() in _ENDINGS_OF_PROGRAMS
            and (usual := _usual_ending(media_type))
        ):
            stem, ending = stem + ending, usual
        query = f"@{unquote(parts.query)}" if (parts := _parts_of(url)).query else ""
        self._add(key, f"{self._folder(folders)}/{_safe(stem + query, is_whole=not ending)}", ending)

    def assign_own(self, key: bytes, path: str) -> str:
        """Names a file that no URL has, within a folder that is reserved. Returns this path or a like one."""
        return self._add(key, *os.path.splitext(path))

    def is_taken(self, path: str) -> bool:
        return bool(self.value("SELECT 1 FROM taken WHERE folded = ?", _folded(path)))

    def path_of(self, key: bytes) -> str | None:
        return self.value("SELECT path FROM files WHERE key = ?", key) or None

    def key_of(self, path: str) -> bytes | None:
        return self.value("SELECT key FROM files WHERE path = ?", path) or None

    def _add(self, key: bytes, start: str, ending: str) -> str:
        path = start + ending
        if not self._take(path):
            path = start + _hash_suffix(key) + ending
            self._take(path)
        self.db.execute("INSERT INTO files VALUES (?, ?)", (key, path))
        return path

    def _reserve(self, folders: tuple[str, ...]) -> str:
        """Takes a folder's path. Folders whose names differ only in case are one, in the first spelling."""
        path = "/".join([self._folder(folders[:-1]), folders[-1]] if len(folders) > 1 else folders)
        self._take(path)
        return str(self.value("SELECT path FROM taken WHERE folded = ?", _folded(path)))

    def _take(self, path: str) -> bool:
        statement = "INSERT OR IGNORE INTO taken VALUES (?, ?)"
        return self.db.execute(statement, (_folded(path), path)).rowcount > 0


def markdown_path(url: str, key_space: str = "") -> list[str]:
    """The folders and the name of a page's Markdown file. They depend on the request alone.

    If the names do not spell out the whole URL in lower case, or the request is not a GET and so has a
    `key_space`, the file's name ends in a hash. So no two requests share a path.
    """
    parts = _parts_of(url)
    port = parts.port or (80 if parts.scheme == "http" else None)
    site = f"{parts.hostname}_{port}" if port or parts.scheme != "https" else str(parts.hostname)
    *folders, last = [site, *parts.path.split("/")[1:]] if parts.path else [site, ""]
    safe_folders = [re.sub(r"(?i)\.md$", "_md", _plain(name)) for name in folders[:MAX_MARKDOWN_FOLDERS]]
    name = _plain(last or "index")
    is_spelled_out = [*safe_folders, name] == [each.lower() for each in (*folders, last or "index")]
    has_more_than_a_path = key_space or re.search("[?#]", url) or parts.username or not url.isascii()
    if not is_spelled_out or has_more_than_a_path or last == "index":
        name = _plain(f"{name}_{parts.query}") if parts.query else name
        name += _hash_suffix(f"{url}{key_space}".encode())
    return [*safe_folders, f"{name}.md"]


def relative_href(path: str, source: str) -> str:
    """The href by which the file at `source` reaches the one at `path`."""
    return quote(posixpath.relpath(f"/{path}", f"/{posixpath.dirname(source)}"))


def fragment_of(href: str) -> str:
    """The fragment with its #, or an empty string."""
    return "".join(href.strip().partition("#")[1:])


def host_folder(url: str) -> str:
    return _split(url)[0][0]


def _usual_ending(media_type: str | None) -> str | None:
    """The ending that a file of this type needs. A browser knows an image or a font by its bytes."""
    if not media_type or media_type.startswith(("image/", "font/", "application/octet-stream")):
        return None
    return mimetypes.guess_extension(media_type)


def _parts_of(url: str) -> SplitResult:
    """Splits a URL. The route of a single-page application becomes a part of its path."""
    return urlsplit(re.sub("/?#!?/?", "/", url, count=1))


def _split(url: str) -> tuple[tuple[str, ...], str, str]:
    """The safe names of the folders, and the stem and the ending of the file's name."""
    parts = _parts_of(url)
    *segments, last = map(unquote, parts.path.split("/")[1:] or [""])
    folders = [_safe(f"{parts.hostname}_{parts.port}" if parts.port else str(parts.hostname))]
    for segment in map(_safe, segments):
        if len("/".join([*folders, segment])) > MAX_FOLDERS_CHARS:
            break
        folders.append(segment)
    stem, ending = os.path.splitext(last)
    if not re.fullmatch(r"\.[A-Za-z0-9]{1,10}", ending):
        stem, ending = last, ""
    return tuple(folders), stem, ending


def _safe(text: str, *, is_whole: bool = True) -> str:
    """Makes any text a safe name for a file or a folder, or for the part of one before its ending."""
    name = _FORBIDDEN.sub("_", unicodedata.normalize("NFC", text))
    name = re.sub(r"^[. ]", "_", name.encode()[:MAX_NAME_BYTES].decode(errors="ignore"))
    if is_whole:
        name = re.sub(r"[. ]$", "_", name)
    return f"_{name}" if not name or _RESERVED_ON_WINDOWS.match(name) else name


def _plain(segment: str) -> str:
    """Like `_safe`, for a segment of a URL. It also replaces what a shell would need quoted."""
    return _safe(re.sub(r"[^\w.-]|^-", "_", unicodedata.normalize("NFC", unquote(segment))))


def _hash_suffix(identity: bytes) -> str:
    return f"~{hashlib.blake2b(identity, digest_size=6).hexdigest()}"


def _folded(path: str) -> str:
    return unicodedata.normalize("NFD", path.upper()).casefold()
