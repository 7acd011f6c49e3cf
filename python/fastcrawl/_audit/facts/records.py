"""Fills the tables that have rows for each record: `records`, `refs` and those of the links."""

import sqlite3
from collections.abc import Iterable

import msgpack

from fastcrawl import _core
from fastcrawl._audit.facts.reading import MAX_REFERENCES, HtmlFacts, Reading, Reference
from fastcrawl._audit.facts.schema import NotIndexable, Origin, Relation
from fastcrawl._audit.facts.urls import Urls
from fastcrawl._catalog.audits import AuditedRecord
from fastcrawl._catalog.exports import HTML_TYPES
from fastcrawl._model import file_types
from fastcrawl._model.request import Kind

PAGE, ASSET = "page", "asset"
DOCUMENT_TYPES = (*HTML_TYPES, file_types.PDF, "text/plain", *_core.MARKDOWN_TYPES)
"""The values of `content_type` that a search engine indexes."""
_WITH_TARGETS = (Relation.CANONICAL, Relation.HREFLANG, Relation.REFRESH, Relation.ASSET)
_COPIED = (
    "id", "referrer", "content_type", "size", "latency", "fetched_at", "duplicate_of", "placeholder", "title"
)  # fmt: skip
_NO_HTML = dict.fromkeys(HtmlFacts._fields)


class RecordWriter:
    """Writes what has been read of each record, and hands its links to the graph."""

    def __init__(self, db: sqlite3.Connection, urls: Urls, graph: _core.LinkGraph) -> None:
        self._db = db
        self._urls = urls
        self._graph = graph
        self._insert = ""
        db.execute("CREATE TEMP TABLE fragments (page_id INTEGER PRIMARY KEY, packed BLOB)")

    def kind_of(self, record: AuditedRecord) -> str:
        """A page of the site is no asset, even if the crawl has first met it in a frame."""
        if record.kind != Kind.ASSET:
            return PAGE
        return PAGE if record.is_success and record.is_html and self._urls.is_internal(record.url) else ASSET

    def add(self, record: AuditedRecord, reading: Reading) -> None:
        references = [each for each in reading.references if not self._urls.removed.matches(each.url)]
        self.add_references(record.id, references)
        canonical = _first_url(references, Relation.CANONICAL)
        is_nofollow = bool(record.nofollow or reading.nofollow)
        row = {name: getattr(record, name) for name in _COPIED} | {
            "kind": self.kind_of(record),
            "method": record.method or "GET",
            "robots_header": reading.robots_header,
            "noindex": bool(record.noindex or reading.noindex),
            "nofollow": is_nofollow,
            "not_indexable": self._why_not_indexable(record, reading),
            "canonical": canonical,
            "canonical_id": canonical and self._urls.id_of(canonical),
            "text_hash": reading.text_hash if record.content_type in HTML_TYPES else record.body_hash,
            "is_html": reading.html is not None,
            **(reading.html._asdict() if reading.html else _NO_HTML),
        }
        if not self._insert:
            self._insert = f"INSERT INTO records ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        self._db.execute(self._insert, tuple(row.values()))
        if reading.links and self.kind_of(record) == PAGE:
            # A fragment goes on with a refresh, and each renderer of Markdown has its own names for headings.
            has_all_names = bool(reading.html) and not _first_url(references, Relation.REFRESH)
            self._add_links(record.id, reading.links, is_nofollow, has_all_names and not record.error)

    def add_references(self, page_id: int, references: Iterable[Reference]) -> None:
        rows = [
            (
                page_id,
                *each,
                self._urls.id_of(each.url) if each.url and each.relation in _WITH_TARGETS else None,
            )
            for each in references
        ]
        self._db.executemany("INSERT INTO refs VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def add_missing_anchors(self) -> None:
        """Adds the links whose fragment names no element. The graph must have been analysed."""
        statement = (
            f"INSERT INTO refs SELECT ?1, '{Relation.MISSING_ANCHOR}', '{Origin.TAG}', ?3, url || '#' || ?3, "
            "url || '#' || ?3, id FROM urls WHERE id = ?2"
        )
        for page_id, packed in self._db.execute("SELECT page_id, packed FROM fragments"):
            missing = list(dict.fromkeys(self._graph.missing_fragments(packed)))[:MAX_REFERENCES]
            self._db.executemany(statement, ((page_id, *each) for each in missing))

    def _add_links(self, page_id: int, packed: bytes, is_nofollow: bool, has_all_names: bool) -> None:
        links, texts, fragments = self._graph.add_page(
            page_id, packed, self._urls.id_of, is_nofollow, has_all_names
        )
        self._db.execute("INSERT INTO packed_links VALUES (?, ?)", (page_id, links))
        self._db.executemany("INSERT INTO link_texts VALUES (?, ?)", texts)
        if fragments:
            self._db.execute("INSERT INTO fragments VALUES (?, ?)", (page_id, fragments))

    def _why_not_indexable(self, record: AuditedRecord, reading: Reading) -> NotIndexable | None:
        """Applies the reasons that need only this record."""
        refreshes_at_once = any(
            each.relation is Relation.REFRESH and each.value == "0" for each in reading.references
        )
        if record.error:
            return NotIndexable.ERROR
        if 300 <= (record.status or 0) < 400 or refreshes_at_once:
            return NotIndexable.REDIRECT
        if not record.is_success:
            return NotIndexable.STATUS
        if record.noindex or reading.noindex:
            return NotIndexable.NOINDEX
        if record.method or self.kind_of(record) == ASSET or record.content_type not in DOCUMENT_TYPES:
            return NotIndexable.TYPE
        return None


def reading_of_anchors(anchors: bytes) -> Reading:
    """Makes a reading of the links that `--check-links` has kept, for a page whose body the job lacks."""
    links = [(url, text, False) for url, text, is_url in msgpack.unpackb(anchors) if is_url]
    return Reading(links=msgpack.packb([list(dict.fromkeys(links)), [], []]))


def _first_url(references: Iterable[Reference], relation: Relation) -> str | None:
    counted = (each for each in references if each.relation is relation and each.origin is not Origin.BODY)
    return next((each.url for each in counted if each.url), None)
