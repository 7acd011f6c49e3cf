"""Checks the links within a folder of built pages, as a server would answer them, but with no server."""

import functools
import os
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote

from fastcrawl import _core
from fastcrawl._fetcher.parse import assets
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.http import HttpResponse
from fastcrawl._output.check import anchors
from fastcrawl._output.check.anchors import Reference
from fastcrawl._output.export.links import Verdict, is_mail_address, target_of_non_url
from fastcrawl._output.export.workers import Mapper
from fastcrawl._store.catalog.exports import Row
from fastcrawl.errors import UsageError

NO_BASE = "https://folder.invalid/"
MISSING_FILE = "missing_file"
_TYPES = {".html": "text/html", ".htm": "text/html", ".xhtml": "application/xhtml+xml", ".css": "text/css"}
_INDEX_FILES = ("index.html", "index.htm")


class _Scanned(NamedTuple):
    names: frozenset[str] | None
    """It is None unless the file is a page."""
    references: list[Reference]
    error: str | None = None


class OutsideLink(NamedTuple):
    file: str
    href: str
    url: str


class FolderCheck:
    def __init__(self, root: str, base: str | None, rules: _core.Rules) -> None:
        """`base` is the URL at which the folder is published. `rules` say which links are left out."""
        self._root = root
        self._base = base.removesuffix("/") + "/" if base else NO_BASE
        self._rules = rules
        self._file_at = functools.cache(self._find_file)
        self._texts = functools.lru_cache(1)(self._read_texts)
        self.checked = 0
        self.outside: list[OutsideLink] = []

    def broken_links(self, mapper: Mapper) -> Iterator[Row]:
        """Also counts the links, and collects those that lead outside."""
        files = sorted(self._files())
        if not any(_type_of(file) != "text/css" for file in files):
            raise UsageError(f"{self._root} holds no HTML file; build the site first.")
        scans = dict(zip(files, mapper(self._scan, files, self._size_of), strict=True))
        for file, scan in scans.items():
            if scan.error:
                yield anchors.link_row(self.shown(file), self.shown(file), "", error=scan.error)
            for reference in scan.references:
                if fault := self._fault(file, reference, scans):
                    target, error = fault
                    yield anchors.link_row(
                        self.shown(file), target, self.text_of(file, reference.href), error=error
                    )

    def shown(self, file: str) -> str:
        return os.path.join(self._root, file)

    def text_of(self, file: str, href: str) -> str:
        return self._texts(file).get(href, "")

    def _fault(
        self, file: str, reference: Reference, scans: dict[str, _Scanned]
    ) -> tuple[str, str | None] | None:
        """The target as it is shown, and the error, if the link is broken."""
        href, url, fragment = reference
        if url is None:
            verdict, _, error = target_of_non_url(href)
            return (href[:200], error) if verdict is Verdict.BROKEN else None
        if is_mail_address(url) or self._rules.is_excluded(url):
            return None
        if not url.startswith(self._base):
            self.outside.append(OutsideLink(file, href, url))
            return None
        self.checked += 1
        path, target = self._file_at(url)
        if target is None:
            return self.shown(path), MISSING_FILE
        names = scans[target].names if target in scans else None
        if fragment and names is not None and not anchors.is_named(fragment, names):
            return f"{self.shown(target)}#{fragment}", anchors.MISSING_ANCHOR
        return None

    def _find_file(self, url: str) -> tuple[str, str | None]:
        """The path that a URL names within the folder, and the file that answers it."""
        path = unquote(url.removeprefix(self._base).partition("?")[0], errors="surrogateescape").lstrip("/")
        if ".." in path.split("/"):
            return path, None
        candidates = [path, *(os.path.join(path, name) for name in _INDEX_FILES)]
        return path, next(
            (os.path.normpath(each) for each in candidates if os.path.isfile(self.shown(each))), None
        )

    def _files(self) -> Iterator[str]:
        for folder, _, names in os.walk(self._root):
            yield from (
                os.path.relpath(os.path.join(folder, name), self._root) for name in names if _type_of(name)
            )

    def _size_of(self, file: str) -> int:
        return os.path.getsize(self.shown(file)) if os.path.exists(self.shown(file)) else 0

    def _body(self, file: str) -> Body:
        with open(self.shown(file), "rb") as content:
            response = HttpResponse(200, {"content-type": [_type_of(file) or ""]}, content.read())
        return Body(self._base + quote(file, errors="surrogateescape"), response)

    def _scan(self, file: str) -> _Scanned:
        try:
            body = self._body(file)
        except OSError:
            return _Scanned(None, [], "unreadable")
        document = body.document
        hrefs = [*(anchors.links_of(document) if document else ()), *assets.hrefs_in(body)]
        return _Scanned(
            anchors.names_in(document) if document else None,
            anchors.references(body, hrefs),
            body.limit_error,
        )

    def _read_texts(self, file: str) -> dict[str, str]:
        document = self._body(file).document
        return anchors.texts_by_href(document) if document else {}


def _type_of(name: str) -> str | None:
    return _TYPES.get(os.path.splitext(name)[1].lower())
