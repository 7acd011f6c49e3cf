"""The inverted index of the chunks and of the links' words. It is the only module that uses tantivy."""

import contextlib
import functools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, cast

import msgpack
import tantivy
from tantivy import Occur, Query

from fastcrawl._search.documents import PageDocument, StoredChunk, link_token
from fastcrawl._search.page_table import UnusableIndex

_DISK_ERROR = re.compile(r"(?:os error|Os \{ code:) (?!2\b)(\d+)")
"""Error 2 is a missing file, which a new index mends."""
_WRITER_BYTES = 64_000_000
_TOKENIZER = "whitespace"
"""The terms come ready from `_core.search_terms`."""


class Match(NamedTuple):
    """A chunk that a query has found. Its text is not read yet."""

    address: tantivy.DocAddress
    page: int
    content_hash: int


@functools.cache
def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("terms", tokenizer_name=_TOKENIZER, index_option="freq")
    builder.add_text_field("places", tokenizer_name=_TOKENIZER, index_option="basic")
    builder.add_text_field("links", tokenizer_name=_TOKENIZER, index_option="basic")
    builder.add_unsigned_field("page", indexed=True, fast=True)
    builder.add_unsigned_field("content_hash", indexed=True, fast=True)
    builder.add_bytes_field("stored", stored=True)
    return builder.build()


@contextlib.contextmanager
def translating_errors() -> Iterator[None]:
    """Raises OSError for a failure of the disk, and UnusableIndex for any other error of tantivy."""
    try:
        yield
    except ValueError as error:
        if number := _DISK_ERROR.search(str(error)):
            raise OSError(int(number[1]), os.strerror(int(number[1]))) from error
        raise UnusableIndex(error) from error


def create(path: Path) -> None:
    tantivy.Index(_schema(), str(path))


class PostingsWriter:
    """Adds and deletes pages. It starts threads, so a process must have forked its workers before."""

    def __init__(self, path: Path) -> None:
        self._writer = tantivy.Index.open(str(path)).writer(_WRITER_BYTES, 1)

    def delete(self, page: int) -> None:
        self._writer.delete_documents_by_query(_term("page", page))

    def add(self, page: PageDocument) -> None:
        for chunk in page.chunks:
            document = tantivy.Document()
            document.add_unsigned("page", page.id)
            document.add_unsigned("content_hash", chunk.content_hash)
            document.add_text("terms", chunk.terms)
            document.add_text("places", chunk.places)
            document.add_bytes("stored", chunk.stored)
            self._writer.add_document(document)
        if page.links:
            document = tantivy.Document()
            document.add_unsigned("page", page.id)
            document.add_text("links", page.links)
            self._writer.add_document(document)

    def commit(self) -> None:
        self._writer.commit()

    def close(self) -> None:
        """Ends the threads, and drops what is not committed."""
        self._writer.wait_merging_threads()


class Postings:
    """The index as of its latest commit. Counts include deleted pages until tantivy merges their segments."""

    def __init__(self, path: Path) -> None:
        index = tantivy.Index.open(str(path))
        index.config_reader("manual")
        self._searcher = index.searcher()

    def chunks_with(self, term: str) -> int:
        return self._searcher.doc_freq("terms", term)

    def is_in_links(self, term: str) -> bool:
        return bool(self._searcher.terms_with_prefix("links", link_token(term, ""), limit=1))

    def pages_linking(self, place: str, term: str = "") -> int:
        """The number of pages that link to a place, with this term in the link's text if one is given."""
        return self._searcher.doc_freq("links", link_token(term, place))

    def best(self, boosts: Mapping[str, float], limit: int) -> list[Match]:
        """The chunks with the highest BM25 for any of these terms."""
        terms = (Query.boost_query(_term("terms", term), boost) for term, boost in boosts.items())
        return self._matches(_any_of(terms), limit)

    def linked_with(self, term: str, limit: int) -> list[Match]:
        """The chunks to which most pages link with this term."""
        prefix = link_token(term, "")
        tokens = (token for token, _ in self._searcher.terms_with_prefix("links", prefix, limit=limit))
        live = (token for token in tokens if self._searcher.search(_term("links", token), 1, False).hits)
        return self._matches(_any_of(_term("places", token.removeprefix(prefix)) for token in live), limit)

    def on_page(self, page: int, count: int) -> list[Match]:
        """The chunks of a page that has so many. Its links are one more document, which has no hash."""
        return [
            match for match in self._matches(_term("page", page), count + 1) if match.content_hash is not None
        ]

    def with_content(self, hashes: Iterable[int], limit: int) -> list[Match]:
        return self._matches(_any_of(_term("content_hash", each) for each in hashes), limit)

    def read(self, match: Match) -> StoredChunk:
        return StoredChunk(*msgpack.unpackb(self._searcher.doc(match.address).get_first("stored")))

    def _matches(self, query: Query, limit: int) -> list[Match]:
        addresses = [address for _, address in self._searcher.search(query, limit, count=False).hits]
        pages = cast(list[int], self._searcher.fast_field_values("page", addresses))
        hashes = cast(list[int], self._searcher.fast_field_values("content_hash", addresses))
        return list(map(Match, addresses, pages, hashes))


def _term(field: str, term: str | int) -> Query:
    return Query.term_query(_schema(), field, term, "freq" if field == "terms" else "basic")


def _any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])
