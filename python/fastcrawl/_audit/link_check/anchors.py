"""Finds the links whose fragment names nothing in their target, by the HTML standard's section 7.4.6.4."""

from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import NamedTuple
from urllib.parse import unquote

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import Row
from fastcrawl._catalog.redirects import walk
from fastcrawl._export.links import LinkChecker, Target, Verdict, is_mail_address
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.document import Document
from fastcrawl._files.temporary import Scratch
from fastcrawl._jobs.archived import ArchivedPages
from fastcrawl._model.request import MAX_REDIRECTS, Kind, Request
from fastcrawl._model.routes import without_route
from fastcrawl._settings import Settings

MISSING_ANCHOR = "missing_anchor"
_UNKNOWN_PAGE = b""
"""A refresh that has a fragment of its own leads here, since any other fragment then does no harm."""
_SCHEMA = """
    CREATE TABLE pages (id INTEGER PRIMARY KEY, key BLOB UNIQUE, onward BLOB);
    CREATE TABLE names (page INTEGER, name TEXT, PRIMARY KEY (page, name)) WITHOUT ROWID"""


class Reference(NamedTuple):
    href: str
    url: str | None
    fragment: str
    """It is empty unless it must name an element."""


class ElementNames(Scratch):
    """The names of the elements of many pages."""

    def __init__(self) -> None:
        super().__init__(_SCHEMA)

    def add(self, key: bytes, names: Iterable[str], onward: bytes | None = None) -> None:
        """Adds a page. `onward` is the key of the page to which this one sends its visitors."""
        insert = "INSERT OR REPLACE INTO pages (key, onward) VALUES (?, ?)"
        page = self.db.execute(insert, (key, onward)).lastrowid
        self.db.executemany("INSERT INTO names VALUES (?, ?)", ((page, name) for name in names))

    def lacks(self, key: bytes, fragment: str) -> bool:
        """Whether this page is known, and neither it nor one that it leads on to has such an element."""
        query = """
            SELECT onward FROM pages
            WHERE key = ? AND NOT EXISTS (SELECT 1 FROM names WHERE page = id AND name IN (?, ?))"""
        names = fragment, unquote(fragment)
        hops = list(walk(key, lambda each: self.db.execute(query, (each, *names)).fetchone(), itemgetter(0)))
        return bool(hops) and (hops[-1][0] is None or len(hops) > MAX_REDIRECTS)


def names_in(document: Document) -> frozenset[str]:
    tree = document.tree
    names = [node.attrs.get("name") for node in tree.css("a[name]")] + [node.id for node in tree.css("[id]")]
    return frozenset(filter(None, names))


def _refresh_of(body: Body) -> str | None:
    """The href to which a page sends its visitors by a refresh."""
    tags = body.document.refresh_tags if body.document else []
    return next(
        filter(None, map(_core.refresh_target, [*body.response.headers.get("refresh", ()), *tags])), None
    )


def onward_key(body: Body, key_of: Callable[[str], bytes]) -> bytes | None:
    """The key of the page in which a refresh has the visitor look for the fragment that they came with."""
    if not (href := _refresh_of(body)) or not (url := body.resolve([href])[0]):
        return None
    return _UNKNOWN_PAGE if _fragment_of(href) else key_of(url)


def references(body: Body, hrefs: Iterable[str | None]) -> list[Reference]:
    distinct = [href for href in dict.fromkeys(hrefs) if href]
    return [
        Reference(href, url, _fragment_of(href))
        for href, url in zip(distinct, body.resolve(distinct), strict=True)
    ]


def links_of(document: Document) -> list[str]:
    follow, nofollow = document.links()
    return follow + nofollow


def texts_by_href(document: Document) -> dict[str, str]:
    return dict(reversed(document.anchors()))


def broken_anchors(catalog: Catalog, settings: Settings) -> Iterator[Row]:
    """Finds the links of a job that have a missing anchor, in rows like those of `LinkChecker`.

    It reads every archived page twice: for the names of its elements, and then for its links.
    """
    checker = LinkChecker(catalog, settings)
    with ElementNames() as names:
        for request, body, document in _archived_pages(catalog):
            # Each renderer of Markdown has its own way to name headings, so those names are not known.
            if not body.page.is_markdown:
                names.add(request.key, names_in(document), onward_key(body, checker.final_key))
        for request, body, document in _archived_pages(catalog):
            if request.kind is Kind.ASSET:
                continue
            texts = None
            hrefs = (href for href in links_of(document) if href and "#" in href)
            for href, url, fragment in references(body, hrefs):
                if not url or not fragment or is_mail_address(url):
                    continue
                key = request.key if url == without_route(body.url) else checker.final_key(url)
                if names.lacks(key, fragment):
                    texts = texts or texts_by_href(document)
                    yield broken(MISSING_ANCHOR).row(body.url, f"{url}#{fragment}", texts.get(href, ""))


def _archived_pages(catalog: Catalog) -> Iterator[tuple[Request, Body, Document]]:
    pages = ArchivedPages(catalog)
    for request, archived in catalog.exports.successes():
        if (body := pages.body_if_any(archived)) and (document := body.as_html.document):
            yield request, body, document


def broken(error: str | None) -> Target:
    return Target(Verdict.BROKEN, error=error)


def _fragment_of(href: str) -> str:
    """The fragment that must name an element. The top of a page, a route and a text fragment need none."""
    fragment = href.strip().partition("#")[2].partition(":~:")[0]
    return "" if fragment.lower() == "top" or fragment.startswith(("/", "!")) else fragment
