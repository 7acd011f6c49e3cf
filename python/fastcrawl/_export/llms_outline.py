"""Puts the pages of an llms.txt in the site's own order, and divides them into sections."""

import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser

from fastcrawl import _core
from fastcrawl._catalog.redirects import walk
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._files.temporary import Scratch

OPTIONAL = "Optional"
"""The section that a reader with little room may skip, by the specification."""
MIN_SECTION_PAGES = 2
MAX_SECTION_PAGES = 100
MAX_SECTION_SHARE = 0.6
"""A folder with more pages, or a greater share of all, is divided if it has subfolders or parts."""
MAX_FOLDER_DEPTH = 8
_CACHED = 10_000
_SEARCHED_BYTES = 30_000
"""The links to the next page and to the one above are looked for in so much of a page."""
_NEXT_LINK = "[href]:is(link[rel~=next i], a[accesskey=n i])"
_UP_LINK = "[href]:is([rel~=up i], a[accesskey=u i])"
_INDEX_FILE = re.compile(r"/(?:(?:index|readme|default)(?:\.\w+)*)?$|\.mdx?$", re.IGNORECASE)
_MONTH_AND_DAY = re.compile(r"(?<=/(?:19|20)\d\d/)\d\d?/.*")
_OPTIONAL_URL = re.compile(
    r"/(?:tags?|category|categories|author|_sources|_modules|page/\d+)/|/(?:19|20)\d\d(?:/\d\d){0,2}/$"
    r"|/(?:genindex[^/]*|py-modindex|bookindex|search|sitemap)(?:\.html?|/)?(?:\?|$)|/llms[-_][^/]*\.txt$"
    r"|[?&](?:cat|tag|author|m|paged|s|replytocom)="
)

_TABLES = """
    CREATE TABLE pages (
        id INTEGER PRIMARY KEY, key BLOB UNIQUE, url TEXT, requested_url TEXT,
        stem TEXT, depth INTEGER, is_listed INTEGER,
        position INTEGER, parent INTEGER, section TEXT);
    CREATE INDEX pages_by_position ON pages (position);
    CREATE INDEX pages_by_stem ON pages (stem);
    CREATE TABLE folders (url TEXT PRIMARY KEY, pages INTEGER);"""


class Section(NamedTuple):
    head: int | None
    """The page whose title names it."""
    name: str
    """Its name if it has no such page."""
    place: str
    """What tells it from another section of the same name."""
    is_optional: bool
    pages: Iterator[int]


class Outline(Scratch):
    """The order and the sections of some pages, each of which has a number."""

    def __init__(self, key_of: Callable[[str], bytes], read: Callable[[str], Body | None]) -> None:
        """`read` gives the archived page that was requested by a URL."""
        super().__init__(_TABLES)
        self._key_of = key_of
        self._read = read
        self._pages = 0
        self._positions = 0
        self._listed = 0
        self._page_at = functools.lru_cache(_CACHED)(self._look_up)

    def add(self, url: str, requested_url: str, depth: int, *, is_listed: bool) -> int | None:
        """Adds a page and gives its number, unless it is known. An unlisted one still orders others."""
        values = self._key_of(url), url, requested_url, _stem_of(url), depth, is_listed
        query = "INSERT OR IGNORE INTO pages VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL)"
        cursor = self.db.execute(query, values)
        if not cursor.rowcount:
            return None
        self._pages += 1
        if is_listed and not is_optional(url):
            self._listed += 1
            count = "INSERT INTO folders VALUES (?, 1) ON CONFLICT DO UPDATE SET pages = pages + 1"
            self.db.executemany(count, zip(_folders_of(url)))
        return cursor.lastrowid

    def arrange(self) -> None:
        """Gives each page its position and its section, once all have been added."""
        self.db.execute("CREATE INDEX pages_by_depth ON pages (depth, length(url), url)")
        done = 0
        for (first,) in self.db.execute("SELECT id FROM pages ORDER BY depth, length(url), url"):
            self._place(first)
            while done < self._positions < self._pages:
                done += 1
                self._place_links_of(self.value("SELECT id FROM pages WHERE position = ?", done))
        self._assign_sections()

    def pages(self) -> Iterator[int]:
        """All the pages, in order."""
        return (page for (page,) in self.db.execute("SELECT id FROM pages ORDER BY position"))

    def sections(self) -> Iterator[Section]:
        """The sections, in the order of their first pages. `OPTIONAL` comes last."""
        start_url = self.value("SELECT url FROM pages WHERE position = 1") or ""
        query = "SELECT section FROM pages WHERE is_listed GROUP BY 1 ORDER BY section = ?, min(position)"
        for (key,) in self.db.execute(query, (OPTIONAL,)):
            yield self._section(key, start_url)

    def _section(self, key: str, start_url: str) -> Section:
        query = "SELECT id FROM pages WHERE section = ? AND is_listed ORDER BY id IS NOT ?, position"
        head, name, place = None, "", ""
        if key.isdigit():
            head = int(key)
        elif key != OPTIONAL:
            host, _, path = key.partition("://")[2].partition("/")
            is_own_site = _core.origin_of(key) == _core.origin_of(start_url)
            place = unquote(path if is_own_site else f"{host}/{path}").rstrip("/")
            if start_url.startswith(key) or (is_own_site and not path):
                name = "Pages"
            else:
                head = self.value("SELECT id FROM pages WHERE stem = ? AND is_listed ORDER BY position", key)
                name = _as_name(place.rpartition("/")[2]) if path else host
        pages = (page for (page,) in self.db.execute(query, (key, head)))
        return Section(head, name, place, key == OPTIONAL, pages)

    def _look_up(self, url: str) -> int | None:
        page: int | None = self.value("SELECT id FROM pages WHERE key = ?", self._key_of(url))
        return page

    def _place(self, page: int | None) -> None:
        """Gives the next positions to a page that has none, and to those that follow it by `rel=next`."""
        query = "UPDATE pages SET position = ? WHERE id = ? AND position IS NULL"
        while page and self.db.execute(query, (self._positions + 1, page)).rowcount:
            self._positions += 1
            following, parent = (
                self._page_at(url) if url else None for url in _next_and_up(self._body_of(page))
            )
            self.db.execute("UPDATE pages SET parent = nullif(?, id) WHERE id = ?", (parent, page))
            page = following

    def _place_links_of(self, page: int) -> None:
        if body := self._body_of(page):
            hrefs = [href for each in body.page.hrefs() for href in each]
            for url in filter(None, dict.fromkeys(body.resolve(hrefs))):
                self._place(self._page_at(url))

    def _body_of(self, page: int) -> Body | None:
        return self._read(self.value("SELECT requested_url FROM pages WHERE id = ?", page))

    def _assign_sections(self) -> None:
        """Notes each page's section: a folder's URL, the number of the page that heads it, or `OPTIONAL`."""
        for page, url in self.db.execute("SELECT id, url FROM pages WHERE is_listed"):
            section, pages = self._folder_of(url)
            if is_optional(url):
                section = OPTIONAL
            elif self._is_large(pages):
                section = self._part_of(page) or section
            self.db.execute("UPDATE pages SET section = ? WHERE id = ?", (section, page))
        self.db.execute("CREATE INDEX pages_by_section ON pages (section)")
        lone = "SELECT id, url FROM pages WHERE section GLOB '[0-9]*' GROUP BY section HAVING count(*) = 1"
        for page, url in self.db.execute(lone).fetchall():
            self.db.execute("UPDATE pages SET section = ? WHERE id = ?", (self._folder_of(url)[0], page))

    def _part_of(self, page: int) -> str | None:
        """The last page before the top on the way up from a page. So a book in one folder shows its parts."""
        query = "SELECT id, parent FROM pages WHERE id = ?"
        chain = list(walk(page, lambda each: self.db.execute(query, (each,)).fetchone(), lambda row: row[1]))
        return str(chain[-2][0]) if len(chain) > 1 and chain[-1][1] is None else None

    def _is_large(self, pages: int) -> bool:
        return pages > MAX_SECTION_PAGES or pages > MAX_SECTION_SHARE * self._listed

    def _folder_of(self, url: str) -> tuple[str, int]:
        """The folder that is a page's section, and the number of pages in it and below it."""
        folders = _folders_of(url)
        if (stem := _stem_of(url)) not in folders:
            folders.append(stem)
        chosen, chosen_pages = folders[0], self._listed
        for folder in folders[1:]:
            pages = self.value("SELECT pages FROM folders WHERE url = ?", folder) or 0
            if pages < MIN_SECTION_PAGES or not self._is_large(chosen_pages):
                break
            chosen, chosen_pages = folder, pages
        return chosen, chosen_pages


def is_optional(url: str) -> bool:
    """Whether a URL is that of a listing, an index or a source file, which repeats what other pages have."""
    return bool(_OPTIONAL_URL.search(url))


def _stem_of(url: str) -> str:
    """The folder that a page would head: /guide/ for /guide, /guide.md and /guide/index.html."""
    return _INDEX_FILE.sub("", url) + "/"


def _folders_of(url: str) -> list[str]:
    """The URLs of the folders that hold a page, from the site's root on. A date counts as its year."""
    folders = [f"{_core.origin_of(url)}/"]
    for name in _MONTH_AND_DAY.sub("", urlsplit(url).path).split("/")[1:-1][:MAX_FOLDER_DEPTH]:
        folders.append(f"{folders[-1]}{name}/")
    return folders


def _as_name(folder: str) -> str:
    """Turns "getting-started" into "Getting started"."""
    words = re.sub("[-_]", " ", folder).strip()
    return words[:1].upper() + words[1:]


def _next_and_up(body: Body | None) -> list[str | None]:
    """The URLs of the page that follows this one and of that above it, as far as it names them."""
    if not body or not body.page.is_html:
        return [None, None]
    tree = LexborHTMLParser(body.utf8[:_SEARCHED_BYTES])
    links = map(tree.css_first, (_NEXT_LINK, _UP_LINK))
    return [body.resolve([link.attrs.get("href") or ""])[0] if link else None for link in links]
