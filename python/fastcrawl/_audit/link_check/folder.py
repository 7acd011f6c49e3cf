"""Checks the links within a folder of built pages, as a server would answer them, but with no server."""

import contextlib
import functools
import itertools
import os
import pickle
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from fastcrawl import _core
from fastcrawl._audit.link_check import anchors
from fastcrawl._audit.link_check.anchors import ElementNames, Reference, broken
from fastcrawl._catalog.exports import Row
from fastcrawl._export.links import CACHED_TARGETS, Verdict, is_mail_address, target_of_non_url
from fastcrawl._fetcher.parse import assets
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.import_maps import ImportMap
from fastcrawl._files.temporary import Scratch
from fastcrawl._jobs.workers import Mapper
from fastcrawl._model.http import HttpResponse
from fastcrawl.errors import UsageError

MISSING_FILE = "missing_file"
_SCHEMA = """
    CREATE TABLE scans (file BLOB, links BLOB);
    CREATE TABLE outside (file BLOB, href TEXT, url TEXT)"""
NO_BASE = "https://folder.invalid/"
_TYPES = {".html": "text/html", ".htm": "text/html", ".xhtml": "application/xhtml+xml", ".css": "text/css"}
_SITEMAPS = ("sitemap*.xml", "llms.txt")
_INDEX_FILES = ("index.html", "index.htm")
_SAMPLED_URLS = 100


class StaticSite:
    """A folder of built pages. A file is named by its path within the folder."""

    def __init__(self, root: str, base: str | None) -> None:
        """`base` is the URL at which the folder is published, if the user has said."""
        self.root = root
        self._base = base.removesuffix("/") + "/" if base else NO_BASE
        self._stated_base: str | None = None
        self.look_up = functools.lru_cache(CACHED_TARGETS)(self._look_up)

    def files(self) -> Iterator[str]:
        """The pages and stylesheets. A symbolic link to a folder is followed unless it makes a loop."""
        for folder, subfolders, names in os.walk(self.root, followlinks=True):
            above = {each.resolve() for each in (Path(folder), *Path(folder).absolute().parents)}
            subfolders[:] = [name for name in subfolders if Path(folder, name).resolve() not in above]
            yield from (
                os.path.relpath(os.path.join(folder, name), self.root) for name in names if type_of(name)
            )

    def sitemaps(self) -> list[str]:
        return sorted(path.name for name in _SITEMAPS for path in Path(self.root).glob(name))

    def shown(self, file: str) -> str:
        return os.path.join(self.root, file)

    def size_of(self, file: str) -> int:
        return os.path.getsize(self.shown(file)) if os.path.exists(self.shown(file)) else 0

    def body(self, file: str, media_type: str | None = None) -> Body:
        """Reads a file as a response. Raises OSError if it cannot be read."""
        headers = {"content-type": [media_type or type_of(file) or "application/octet-stream"]}
        url = self._base + quote(file, errors="surrogateescape")
        return Body(url, HttpResponse(200, headers, Path(self.shown(file)).read_bytes()))

    def contains(self, url: str) -> bool:
        return f"{url.partition('?')[0]}/".startswith(self._base)

    def file_at(self, url: str) -> str | None:
        return self.look_up(url)[1] if self.contains(url) else None

    def learn_base(self, listed: Iterable[str]) -> None:
        """Learns where the folder is published, from its sitemap's URLs or its start page, if not given."""
        if self._base == NO_BASE:
            sample = list(itertools.islice(listed, _SAMPLED_URLS))
            self._stated_base = self._base_of_listed(sample) or self._base_of_start_page()
            self.look_up.cache_clear()

    def as_own(self, url: str) -> str:
        """Leads into the folder an absolute URL by which the site names one of its own files.

        On the web it would be looked up in the last published build, which lacks the new pages.
        """
        base = self._stated_base
        return NO_BASE + url.removeprefix(base) if base and url.startswith(base) else url

    def _look_up(self, url: str) -> tuple[str, str | None]:
        """The path that a URL names within the folder, and the file that answers it."""
        path = unquote(url.partition("?")[0][len(self._base) :], errors="surrogateescape").lstrip("/")
        if ".." in path.split("/"):
            return path, None
        # A folder that is published at /docs/ links to its own start page as /docs/.
        prefix = unquote(urlsplit(self._stated_base or NO_BASE).path).lstrip("/")
        if prefix and f"{path}/".startswith(prefix) and not self._file_for(path):
            path = path[len(prefix) :]
        return path, self._file_for(path)

    def _file_for(self, path: str) -> str | None:
        candidates = [path, *(os.path.join(path, name) for name in _INDEX_FILES)]
        # Hosts answer /about with about.html. Not all of them answer /about/ with it.
        if os.path.basename(path):
            candidates.append(f"{path}.html")
        return next((os.path.normpath(each) for each in candidates if os.path.isfile(self.shown(each))), None)

    def _base_of_listed(self, urls: list[str]) -> str | None:
        """The folder on the web within which most of the URLs name a file that is here."""

        def count_files(base: str) -> int:
            return sum(bool(self.file_at(NO_BASE + url[len(base) :])) for url in urls if url.startswith(base))

        # The first two slashes are those of https://.
        bases = [url[: slash.end()] for url in urls[:1] for slash in re.finditer("/", url)][2:]
        return max(filter(count_files, bases), key=count_files, default=None)

    def _base_of_start_page(self) -> str | None:
        with contextlib.suppress(OSError):
            body = self.body(self.file_at(NO_BASE) or _INDEX_FILES[0])
            for href, name in body.document.declared_links() if body.document else ():
                url = (body.resolve([href])[0] or "").removesuffix("index.html")
                if name in ("canonical", "og:url") and url.endswith("/"):
                    return url
        return None


def type_of(name: str) -> str | None:
    return _TYPES.get(os.path.splitext(name)[1].lower())


class _Scanned(NamedTuple):
    file: str
    references: list[Reference]
    error: str | None = None
    names: frozenset[str] | None = None
    """It is None unless the file is a page."""
    onward: bytes | None = None
    """The file to which the page sends its visitors."""
    scripts: tuple[str, ...] = ()
    """The URLs of the scripts that it loads."""
    import_map: ImportMap = assets.NO_IMPORT_MAP


class FolderCheck(Scratch):
    """The check of one folder, which keeps what it has read on disk."""

    def __init__(self, root: str, base: str | None, rules: _core.Rules) -> None:
        """`base` is where the folder is published. `rules` say which links are left out."""
        super().__init__(_SCHEMA)
        self.site = StaticSite(root, base)
        self._rules = rules
        self._texts = functools.lru_cache(1)(self._read_texts)
        self.checked = 0

    def broken_links(self, mapper: Mapper) -> Iterator[Row]:
        """Finds the broken links within the folder. It also counts all, and collects those that leave."""
        site = self.site
        if not any(type_of(file) != "text/css" for file in site.files()):
            raise UsageError(f"{site.root} holds no HTML file; build the site first.")
        with ElementNames() as names:
            yield from self._read_files(mapper, names)
            for name, links in self.db.execute("SELECT file, links FROM scans"):
                file = os.fsdecode(name)
                for reference in pickle.loads(links):
                    if fault := self._fault(file, Reference(*reference), names):
                        target, error = fault
                        yield broken(error).row(site.shown(file), target, self.text_of(file, reference[0]))

    def outside_links(self) -> Iterator[tuple[str, str, str]]:
        """The file, the href and the URL of each link that leads out of the folder."""
        for file, href, url in self.db.execute("SELECT file, href, url FROM outside"):
            yield os.fsdecode(file), href, url

    def outside_urls(self) -> Iterator[list[str]]:
        """The distinct targets of `outside_links`, some at a time."""
        cursor = self.db.execute("SELECT DISTINCT url FROM outside")
        while rows := cursor.fetchmany(10_000):
            yield [url for (url,) in rows]

    def text_of(self, file: str, href: str) -> str:
        return self._texts(file).get(href, "")

    def _read_files(self, mapper: Mapper, names: ElementNames) -> Iterator[Row]:
        """Keeps the links and the names of each file, and gives a row for each that cannot be read."""
        site = self.site
        # An llms.txt may list any site, so only a real sitemap shows where the folder is published.
        in_xml = (scan for scan in self._scan_sitemaps() if scan.file.endswith(".xml"))
        site.learn_base(each.url for scan in in_xml for each in scan.references if each.url)
        listed = (scan._replace(references=self._as_own(scan.references)) for scan in self._scan_sitemaps())
        scans = mapper(self._scan, site.files(), site.size_of)
        for scan in itertools.chain(self._with_scripts(scans), listed):
            file = scan.file
            if scan.error:
                yield broken(scan.error).row(site.shown(file), site.shown(file))
            if scan.names is not None:
                names.add(os.fsencode(file), scan.names, scan.onward)
            links = pickle.dumps(list(map(tuple, scan.references)))
            self.db.execute("INSERT INTO scans VALUES (?, ?)", (os.fsencode(file), links))

    def _fault(self, file: str, link: Reference, names: ElementNames) -> tuple[str, str | None] | None:
        """The target as it is shown, and the error, if the link is broken."""
        href, url, fragment = link
        if url is None:
            verdict, _, error = target_of_non_url(href)
            return (href[:200], error) if verdict is Verdict.BROKEN else None
        if is_mail_address(url) or self._rules.is_excluded(url):
            return None
        if not self.site.contains(url):
            self.db.execute("INSERT INTO outside VALUES (?, ?, ?)", (os.fsencode(file), href, url))
            return None
        self.checked += 1
        path, target = self.site.look_up(url)
        if target is None:
            return self.site.shown(path), MISSING_FILE
        if fragment and names.lacks(os.fsencode(target), fragment):
            return f"{self.site.shown(target)}#{fragment}", anchors.MISSING_ANCHOR
        return None

    def _scan(self, file: str, import_map: ImportMap | None = None) -> _Scanned:
        """Reads the links and the names in a file. A script is read with the import map of its page."""
        try:
            body = self.site.body(file, None if import_map is None else "text/javascript")
        except OSError:
            return _Scanned(file, [], "unreadable")
        document = body.document
        found = assets.find(body, import_map or assets.NO_IMPORT_MAP)
        references = anchors.references(
            body, [*(anchors.links_of(document) if document else ()), *found.needed]
        )
        scripts = tuple(filter(None, body.resolve(found.scripts)))
        scan = _Scanned(file, references, body.limit_error, scripts=scripts, import_map=found.import_map)
        if not document:
            return scan
        declared = anchors.references(body, (href for href, _ in document.declared_links()))
        # A feed is among both.
        declared_hrefs = {each.href for each in declared}
        references = [each for each in references if each.href not in declared_hrefs] + self._as_own(declared)
        onward = anchors.onward_key(body, lambda url: os.fsencode(self.site.file_at(url) or ""))
        return scan._replace(references=references, names=anchors.names_in(document), onward=onward)

    def _with_scripts(self, scans: Iterable[_Scanned]) -> Iterator[_Scanned]:
        """Adds the scripts that the pages load. Any other may be source code that no browser gets."""
        seen: set[str] = set()
        for first in scans:
            waiting = [first]
            while waiting:
                yield (scan := waiting.pop())
                for file in filter(None, map(self.site.file_at, scan.scripts)):
                    if file not in seen:
                        seen.add(file)
                        waiting.append(self._scan(file, scan.import_map))

    def _scan_sitemaps(self) -> Iterator[_Scanned]:
        return map(self._scan_sitemap, self.site.sitemaps())

    def _scan_sitemap(self, file: str) -> _Scanned:
        try:
            body = self.site.body(file)
        except OSError:
            return _Scanned(file, [], "unreadable")
        if body.page.is_markdown:
            hrefs = anchors.links_of(document) if (document := body.as_html.document) else []
            return _Scanned(file, anchors.references(body, hrefs), body.limit_error)
        pages, sitemaps, error = _core.read_sitemap(body.content, "")
        return _Scanned(file, anchors.references(body, [*(href for href, _ in pages), *sitemaps]), error)

    def _as_own(self, references: list[Reference]) -> list[Reference]:
        return [each._replace(url=each.url and self.site.as_own(each.url)) for each in references]

    def _read_texts(self, file: str) -> dict[str, str]:
        document = self.site.body(file).document if type_of(file) else None
        return anchors.texts_by_href(document) if document else {}
