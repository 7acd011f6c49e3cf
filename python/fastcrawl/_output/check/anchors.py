"""Finds the links whose fragment names nothing in their target, by the HTML standard's section 7.4.6.4."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.document import Document
from fastcrawl._jobs.archived import read_body_unless_lost
from fastcrawl._model.request import Kind
from fastcrawl._model.routes import without_route
from fastcrawl._output.export.links import LinkChecker, Verdict, is_mail_address
from fastcrawl._settings import Settings
from fastcrawl._store.bodies.archive import body_store_of
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.exports import Row

MISSING_ANCHOR = "missing_anchor"


class Reference(NamedTuple):
    href: str
    url: str | None
    fragment: str
    """It is empty unless it must name an element."""


def names_in(document: Document) -> frozenset[str]:
    tree = document.tree
    names = [node.attrs.get("name") for node in tree.css("a[name]")] + [node.id for node in tree.css("[id]")]
    return frozenset(filter(None, names))


def references(body: Body, hrefs: Iterable[str | None]) -> list[Reference]:
    distinct = [href for href in dict.fromkeys(hrefs) if href]
    return [
        Reference(href, url, _fragment_of(href))
        for href, url in zip(distinct, body.resolve(distinct), strict=True)
    ]


def links_of(document: Document) -> list[str | None]:
    follow, nofollow = document.links()
    return follow + nofollow


def is_named(fragment: str, names: frozenset[str]) -> bool:
    return fragment in names or unquote(fragment) in names


def texts_by_href(document: Document) -> dict[str, str]:
    return dict(reversed(document.anchors()))


def broken_anchors(catalog: Catalog, settings: Settings) -> Iterator[Row]:
    """Reads every archived page, and keeps the names of its elements in memory. Rows are as for links."""
    bodies, checker = body_store_of(catalog), LinkChecker(catalog, settings)
    names: dict[bytes, frozenset[str]] = {}
    sources = []
    for request, size, archived in catalog.exports.successes():
        body = archived and read_body_unless_lost(bodies, archived, size)
        if archived and body and body.document:
            names[request.key] = names_in(body.document)
            if request.kind is not Kind.ASSET:
                sources.append((request.key, archived, size))
    for key, archived, size in sources:
        body = read_body_unless_lost(bodies, archived, size)
        if not body or not body.document:
            continue
        texts = None
        for href, url, fragment in references(
            body, (href for href in links_of(body.document) if href and "#" in href)
        ):
            if not url or not fragment or is_mail_address(url):
                continue
            known = names.get(key if url == without_route(body.url) else checker.final_key(url))
            if known is not None and not is_named(fragment, known):
                texts = texts or texts_by_href(body.document)
                yield link_row(body.url, f"{url}#{fragment}", texts.get(href, ""), error=MISSING_ANCHOR)


def link_row(source: str, target: str, text: str, status: int | None = None, error: str | None = None) -> Row:
    return {
        "source": source,
        "target": target,
        "text": text,
        "verdict": Verdict.BROKEN,
        "status": status,
        "error": error,
    }


def _fragment_of(href: str) -> str:
    """The top of a page, a route and a text fragment need no element."""
    fragment = href.strip().partition("#")[2].partition(":~:")[0]
    return "" if fragment.lower() == "top" or fragment.startswith(("/", "!")) else fragment
