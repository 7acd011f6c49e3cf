"""Four manuals from Debian's packages, each made by another generator, and a route that serves a folder."""

import mimetypes
import zlib
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import pytest

from support.server import redirect, reply
from support.shared import require


class Manual(NamedTuple):
    package: str
    root: Path
    start: str
    """The path of a page that links to many of one kind, such as the index of Apache's modules."""

    def files(self):
        require(self.root.is_dir(), self.package)
        return files(self.root)


_DOCS = Path("/usr/share/doc")
APACHE = Manual("apache2-doc", _DOCS / "apache2-doc/manual", "/en/mod/index.html")
POSTGRESQL = Manual("postgresql-doc-15", _DOCS / "postgresql-doc-15/html", "/sql-commands.html")
PYTHON = Manual("python3.11-doc", _DOCS / "python3.11/html", "/c-api/index.html")
SQLITE = Manual("sqlite3-doc", _DOCS / "sqlite3", "/c3ref/funclist.html")

each_manual = pytest.mark.parametrize(
    "manual", [APACHE, POSTGRESQL, PYTHON, SQLITE], ids=lambda manual: manual.package
)


def files(root):
    """A route that serves a folder as a web server would, with index pages and ETags."""

    def route(hit):
        target = urlsplit(hit.target).path
        path = Path(root, unquote(target).lstrip("/"))
        if path.is_dir():
            if not target.endswith("/"):
                return redirect(f"{target}/", 301)
            path /= "index.html"
        if not path.is_file():
            return reply(status=404)
        body = path.read_bytes()
        etag = f'"{zlib.crc32(body)}"'
        if hit.headers.get("if-none-match") == etag:
            return reply(status=304, etag=etag, content_length=None)
        return reply(body, type=mimetypes.guess_type(path)[0] or "application/octet-stream", etag=etag)

    return route
