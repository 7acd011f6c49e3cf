"""Writes a job's pages as a sitemap, or as an index of several if they exceed the protocol's limits."""

import itertools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from urllib.parse import quote
from xml.sax.saxutils import escape

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import HTML_TYPES, Row
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._catalog.redirects import walk
from fastcrawl._content.responses import canonical_in_header
from fastcrawl._export.destination import open_output, split_compression
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._jobs import saved_settings
from fastcrawl._jobs.archived import ArchivedPages
from fastcrawl._jobs.workers import in_chunks
from fastcrawl._model.http import PDF_TYPES
from fastcrawl._model.request import MAX_REDIRECTS
from fastcrawl.errors import UsageError

MAX_URLS = 50_000
MAX_BYTES = 50 * 1024 * 1024 - 1000
MAX_URL_CHARS = 2047
_PAGE_TYPES = (*HTML_TYPES, *PDF_TYPES)
_NOT_IN_URI = re.compile(r"[^\w\-.~!$&'()*+,;=:@/?%]|%(?![\dA-Fa-f]{2})", re.ASCII)
_HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n<{} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'


class Canonicals:
    """Decides which of the URLs for one content a sitemap lists, by what the archived pages say."""

    def __init__(self, catalogs: Sequence[Catalog]) -> None:
        self._jobs = [
            (catalog, saved_settings.settings_of(catalog).rules("any"), ArchivedPages(catalog))
            for catalog in catalogs
        ]
        self._unread = 0
        self._elsewhere = 0
        self._example = ""

    def url_to_list(self, row: Row) -> str | None:
        """The spelling of its URL that a page prefers, or None if another page stands for it."""
        url = row["location"] or row["url"]
        self._unread += row["body"] == "no_bodies"
        canonical = self._canonical_of(row["url"])
        is_twin = (
            canonical
            and _without_scheme(canonical) == _without_scheme(url)
            and not self._record_of(canonical)
        )
        if canonical and not is_twin and not self._is_same_page(canonical, url):
            if self._may_be_listed(canonical, url):
                self._elsewhere += 1
                self._example = self._example or f"{url} names {canonical}"
                return None
            canonical = None
        # The crawl takes the first of two like pages for the original, and the site may not.
        if (original := row["duplicate_of"]) and not self._defers_to(original, url):
            return None
        return canonical or url

    def warnings(self) -> Iterator[str]:
        if self._elsewhere:
            yield f"pages that are canonical elsewhere were left out ({self._elsewhere:,}); {self._example}."
        if self._unread:
            yield (
                f"{self._unread:,} pages were crawled without keeping their bodies, "
                "so the sitemap lists them even if they are canonical elsewhere."
            )

    def _canonical_of(self, url: str) -> str | None:
        for catalog, rules, pages in self._jobs:
            if found := catalog.exports.response_of(catalog.key_of(rules, url)):
                body = pages.body_if_any(found)
                return _canonical_in(body) if body else None
        return None

    def _record_of(self, url: str) -> StoredPage | None:
        records = (catalog.pages.get(catalog.key_of(rules, url)) for catalog, rules, _ in self._jobs)
        return next(filter(None, records), None)

    def _is_same_page(self, url: str, other: str) -> bool:
        catalog, rules, _ = self._jobs[0]
        is_same_key = catalog.key_of(rules, url) == catalog.key_of(rules, other)
        return is_same_key and _core.origin_of(url) == _core.origin_of(other)

    def _may_be_listed(self, canonical: str, url: str) -> bool:
        """Whether a page's canonical counts. Search engines ignore one that is dead, or that leads back."""
        for steps, target in enumerate(walk(canonical, str, self._onward)):
            page = self._record_of(target)
            is_dead = page and not page.is_success_or_redirect
            if is_dead or steps == MAX_REDIRECTS or self._is_same_page(target, url):
                return False
        return True

    def _onward(self, url: str) -> str | None:
        """The other page that a URL redirects to, or names as its canonical."""
        if not (page := self._record_of(url)):
            return None
        onward = self._canonical_of(url) if page.is_success else page.location
        return onward if onward and not self._is_same_page(onward, url) else None

    def _defers_to(self, original: str, copy: str) -> bool:
        canonical = self._canonical_of(original)
        return bool(canonical and self._is_same_page(canonical, copy))


def write(rows: Iterable[Row], output: str, warn: Callable[[str], None], catalogs: Sequence[Catalog]) -> int:
    """Writes the sitemap, and gives its number of URLs. The parts of an index go beside it."""
    origins: dict[str, None] = {}
    canonicals = Canonicals(catalogs)
    parts = in_chunks(_entries(rows, canonicals, origins), len, MAX_URLS, MAX_BYTES)
    first, second = next(parts, []), next(parts, None)
    count = len(first)
    if second is None:
        _write_file(output, "urlset", first)
    elif output == "-":
        raise UsageError("these pages need several sitemaps; give -o FILE, beside which they are written.")
    else:
        name, compression = split_compression(output)
        stem, ending = os.path.splitext(name)
        index, count = [], 0
        for number, part in enumerate(itertools.chain([first, second], parts), 1):
            _write_file(path := f"{stem}-{number}{ending}{compression}", "urlset", part)
            index.append(_element("sitemap", f"{next(iter(origins))}/{quote(os.path.basename(path))}"))
            count += len(part)
        _write_file(output, "sitemapindex", index)
    if len(origins) > 1:
        warn(f"the sitemap has URLs of {' and '.join(origins)}, and search engines expect those of one site.")
    for warning in canonicals.warnings():
        warn(warning)
    return count


def _entries(rows: Iterable[Row], canonicals: Canonicals, origins: dict[str, None]) -> Iterator[bytes]:
    """Gives the element of each page that is listed, and notes the first two origins that it meets."""
    for row in rows:
        url = row["location"] or row["url"]
        is_page = row["status"] == 200 and row["method"] == "GET" and row["content_type"] in _PAGE_TYPES
        # A location that is more than another spelling has a record of its own.
        is_own = not row["location"] or _core.normalize(url) == _core.normalize(row["url"])
        if not is_page or not is_own or row["noindex"] or "#" in url:
            continue
        if (listed := canonicals.url_to_list(row)) and len(uri := _as_uri(listed)) <= MAX_URL_CHARS:
            if len(origins) < 2:
                origins[_core.origin_of(url)] = None
            yield _element("url", uri, row["changed_at"])


def _as_uri(url: str) -> str:
    """Escapes what browsers send as it is but RFC 3986 forbids, such as `[`, `|` and a lone `%`."""
    path_start = url.index("/", url.index("//") + 2)
    return url[:path_start] + _NOT_IN_URI.sub(lambda match: quote(match[0]), url[path_start:])


def _element(name: str, url: str, changed_at: str | None = None) -> bytes:
    location = escape(url, {"'": "&apos;", '"': "&quot;"})
    date = f"<lastmod>{changed_at}</lastmod>" if changed_at else ""
    return f"<{name}><loc>{location}</loc>{date}</{name}>\n".encode()


def _write_file(path: str, root: str, elements: list[bytes]) -> None:
    with open_output(path) as file:
        file.writelines([_HEAD.format(root).encode(), *elements, f"</{root}>\n".encode()])


def _without_scheme(url: str) -> str:
    """Removes the scheme and www., since a site may answer under one and name its pages under another."""
    return url.partition("://")[2].removeprefix("www.")


def _canonical_in(body: Body) -> str | None:
    """The canonical URL in a page's markup, or else in its Link header."""
    hrefs = []
    if body.document and b"canonical" in body.utf8.lower():
        hrefs = [href for href, name in body.document.declared_links() if name == "canonical"]
    return next(filter(None, body.resolve(hrefs)), None) or canonical_in_header(body)
