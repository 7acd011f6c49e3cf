"""Writes a job's pages as an llms.txt: the site's name, a summary, and sections of links with descriptions.

The format is that of https://llmstxt.org/.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import Row
from fastcrawl._export import llms_text
from fastcrawl._export.destination import open_output
from fastcrawl._export.llms_outline import OPTIONAL, Outline, Section, is_optional
from fastcrawl._export.llms_text import MAX_DESCRIPTION_CHARS, MAX_TITLE_CHARS, one_line, shortened
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._files.temporary import Scratch
from fastcrawl._jobs.archived import ArchivedPages
from fastcrawl._jobs.saved_settings import settings_of
from fastcrawl._model.reasons import VisitOutcome

MAX_SUMMARY_CHARS = 400
MAX_SHARING_PAGES = 2
"""A description that more pages have is the site's, and says nothing about one page."""
MIN_PAGES_OF_VARIANT = 10
"""An ending that so many titles share, and a twentieth of all, names the site too, as in another language."""
_NOT_PAGES = ("llms.txt", "robots.txt")
_TABLES = """
    CREATE TABLE pages (
        id INTEGER PRIMARY KEY, url TEXT, title TEXT, headline TEXT, description TEXT, paragraph TEXT);
    CREATE TABLE texts (origin TEXT, kind TEXT, text TEXT, pages INTEGER, PRIMARY KEY (origin, kind, text));
    CREATE TABLE headings (text TEXT PRIMARY KEY);"""


class _Page(NamedTuple):
    url: str
    title: str
    headline: str
    description: str
    paragraph: str


def write(rows: Iterable[Row], output: str, catalogs: Sequence[Catalog]) -> int:
    """Writes the file, and gives its number of pages. The rows must have their Markdown and metadata."""
    archives = _Archives(catalogs)
    with Outline(archives.key_of, archives.body_of) as outline, LlmsTxt(outline) as llms_txt:
        for row in rows:
            llms_txt.add(row)
        outline.arrange()
        host = urlsplit(next(catalogs[0].scope.root_urls(one_per_host=True, limit=1), "")).netloc
        with open_output(output) as file:
            file.writelines(f"{line}\n".encode(errors="replace") for line in llms_txt.lines(host))
        return llms_txt.listed


class _Archives:
    """The archived pages of all the jobs of an export."""

    def __init__(self, catalogs: Sequence[Catalog]) -> None:
        self._jobs = [(each, settings_of(each).rules("any"), ArchivedPages(each)) for each in catalogs]

    def key_of(self, url: str) -> bytes:
        catalog, rules, _ = self._jobs[0]
        return catalog.key_of(rules, url)

    def body_of(self, url: str) -> Body | None:
        for catalog, rules, pages in self._jobs:
            if found := catalog.exports.response_of(catalog.key_of(rules, url)):
                return pages.body_if_any(found)
        return None


class LlmsTxt(Scratch):
    """The texts of the pages, with how many pages of each site share them."""

    def __init__(self, outline: Outline) -> None:
        super().__init__(_TABLES)
        self._outline = outline
        self.listed = 0

    def add(self, row: Row) -> None:
        if row.get("change") == VisitOutcome.GONE or row["method"] != "GET" or row["error"]:
            return
        url = row["location"] or row["url"]
        is_listed = _core.file_name(url, None) not in _NOT_PAGES
        if not (number := self._outline.add(url, row["url"], row["depth"], is_listed=is_listed)):
            return
        title, headline, description = map(one_line, (row["title"], row["headline"], row["description"]))
        # The first paragraph of a listing is that of its first entry.
        paragraph = "" if is_optional(url) else llms_text.first_paragraph(row["markdown"] or "")
        page = _Page(url, title, headline, description, paragraph)
        self.db.execute("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?)", (number, *page))
        self.listed += is_listed
        counted = [("site", ""), ("title", title), ("headline", headline)]
        counted += [("about", text) for text in {description, paragraph}]
        if ends := llms_text.title_ends(title):
            counted += [("first", ends[0]), ("last", ends[1])]
        query = "INSERT INTO texts VALUES (?, ?, ?, 1) ON CONFLICT DO UPDATE SET pages = pages + 1"
        self.db.executemany(query, ((_core.origin_of(url), kind, text) for kind, text in counted))

    def _page(self, number: int) -> _Page:
        return _Page(*self.db.execute("SELECT * FROM pages WHERE id = ?", (number,)).fetchone()[1:])

    def lines(self, host: str) -> Iterator[str]:
        """The lines of the file. `host` names the site if no page does."""
        start = self._start_page()
        name = (start and shortened(self._site_name(start), MAX_TITLE_CHARS)) or host
        yield f"# {llms_text.as_heading(name)}"
        summary = (start and self._summary(start, name)) or f"The pages of {name}."
        yield from ("", f"> {llms_text.as_paragraph(shortened(summary, MAX_SUMMARY_CHARS))}")
        for section in self._outline.sections():
            yield from ("", f"## {llms_text.as_heading(self._heading_of(section))}", "")
            yield from (self._line_of(self._page(each)) for each in section.pages)

    def _start_page(self) -> _Page | None:
        """The first page with a title. It loses a paragraph that it has from another, as a blog does."""
        for number in self._outline.pages():
            page = self._page(number)
            if page.title:
                if self._pages_with(page, "about", page.paragraph) > 1:
                    self.db.execute("UPDATE pages SET paragraph = '' WHERE id = ?", (number,))
                return self._page(number)
        return None

    def _line_of(self, page: _Page) -> str:
        title = self._title_of(page)
        own = (text for text in (page.description, page.paragraph) if self._is_own(page, text))
        description = next((text for text in own if text not in (title, page.title)), "")
        notes = llms_text.as_text(shortened(description, MAX_DESCRIPTION_CHARS))
        link = llms_text.as_link(title, page.url)
        return f"- {link}: {notes}" if notes else f"- {link}"

    def _is_own(self, page: _Page, text: str) -> bool:
        sharing = self._pages_with(page, "about", text)
        is_on_every_page = 1 < sharing == self._pages_with(page, "site", "")
        return bool(text) and sharing <= MAX_SHARING_PAGES and not is_on_every_page

    def _title_of(self, page: _Page) -> str:
        """A page's title without the site's name. If pages share it, the headline tells them apart."""
        names = self._site_names_in(page)
        title = llms_text.without_site_name(page.title, names)
        ends = llms_text.title_ends(title)
        is_rarer = self._pages_with(page, "headline", page.headline) < self._pages_with(
            page, "title", page.title
        )
        if not title or is_rarer or (ends and ends[0] == page.headline):
            title = page.headline or title
        address = urlsplit(page.url)
        file_name = one_line(unquote(address.path.rstrip("/").rpartition("/")[2]))
        return shortened(title or file_name or address.netloc, MAX_TITLE_CHARS)

    def _site_names_in(self, page: _Page) -> set[str]:
        """The first and the last part of a page's title, if so many titles have it that it names the site."""
        if not (ends := llms_text.title_ends(page.title)):
            return set()
        total = self._pages_with(page, "site", "")
        names = set()
        for end in ends:
            as_last = self._pages_with(page, "last", end)
            is_variant = as_last >= max(MIN_PAGES_OF_VARIANT, total / 20)
            if is_variant or as_last + self._pages_with(page, "first", end) >= max(2, total / 2):
                names.add(end)
        return names

    def _site_name(self, start: _Page) -> str:
        """The part that most titles have, or else the name in the start page's title."""
        query = """
            SELECT text FROM texts WHERE origin = ? AND kind IN ('first', 'last')
            GROUP BY text HAVING sum(pages) >= max(2, ? / 2) ORDER BY sum(pages) DESC, max(kind) DESC"""
        usual = self.value(query, _core.origin_of(start.url), self._pages_with(start, "site", ""))
        own = max(sorted(self._site_names_in(start)), key=start.title.rfind, default="")
        return usual or own or llms_text.site_name_in(start.title or start.headline)

    def _summary(self, start: _Page, name: str) -> str:
        """The start page's description, the slogan after the name in its title, or its first paragraph."""
        slogan = llms_text.without_site_name(start.title, {name}) if start.title.startswith(name) else ""
        is_slogan = slogan != start.title and len(slogan.split()) > 2
        return start.description or (slogan if is_slogan else start.paragraph)

    def _heading_of(self, section: Section) -> str:
        """A section's name, with its place if another has that name."""
        if section.is_optional:
            return OPTIONAL
        name = self._title_of(self._page(section.head)) if section.head else one_line(section.name)
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        placed = [f"{name} ({one_line(section.place)})"] if section.place else []
        for text in itertools.chain([name], placed, numbered):
            is_reserved = text.lower() in ("", OPTIONAL.lower())
            if (
                not is_reserved
                and self.db.execute("INSERT OR IGNORE INTO headings VALUES (?)", (text,)).rowcount
            ):
                break
        return text

    def _pages_with(self, page: _Page, kind: str, text: str) -> int:
        """How many pages of this page's site have a text of this kind."""
        query = "SELECT pages FROM texts WHERE origin = ? AND kind = ? AND text = ?"
        return self.value(query, _core.origin_of(page.url), kind, text) or 0
