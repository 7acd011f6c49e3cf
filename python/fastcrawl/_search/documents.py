"""Turns an archived page into what the index keeps of it. This runs in the workers."""

import functools
import hashlib
import itertools
import re
import zlib
from typing import NamedTuple
from urllib.parse import unquote

import msgpack

from fastcrawl import _core
from fastcrawl._archive.archive import ArchiveDamage
from fastcrawl._catalog.exports import ArchivedResponse
from fastcrawl._content import chunks
from fastcrawl._content.html_page import Template
from fastcrawl._content.record import Content
from fastcrawl._jobs.archived import ArchivedPages
from fastcrawl.errors import ContentError

MAX_LINK_TERMS = 16
_MAX_HEADLINE_CHARS = 300
_HASH_DIGITS = 15
"""SQLite's integers have no room for one more."""
_LEAD_CHARS = 600
_VERSION_NUMBER = re.compile(r"\w.*\s\D?\d+\.\d")
"""A number at the start of a title is a section's."""


class PendingPage(NamedTuple):
    id: int
    record_url: str = ""
    response: ArchivedResponse | None = None
    """It is None for a page that is to be deleted."""
    template: Template | None = None


class StoredChunk(NamedTuple):
    """What the index gives back for a chunk."""

    id: str
    url: str
    title: str | None
    headings: list[str]
    markdown: str
    anchors: list[str]
    position: int


class ChunkDocument(NamedTuple):
    terms: str
    """Those of its text, its headings and its page's headline."""
    places: str
    """The `place_of` each link target that leads to it."""
    content_hash: int
    """Chunks with the same headings and the same text share it."""
    stored: bytes


class PageFacts(NamedTuple):
    """What the ranking needs to know of the page that a chunk is on."""

    place: str
    language: str
    length: int
    """The number of its terms."""
    chunks: int
    link_density: float
    names_version: bool
    """Whether its headline has a version number, as release notes do."""
    headline_terms: str
    lead_terms: str
    term_counts: bytes


class PageDocument(NamedTuple):
    id: int
    facts: PageFacts | None = None
    """It is None for a page without text."""
    chunks: tuple[ChunkDocument, ...] = ()
    links: str = ""
    """A `link_token` for each target, and for each term of a link's text with its target."""
    error: str | None = None
    is_lost: bool = False


def place_of(url: str) -> str:
    """A short name for a page, which the common spellings of its URL share."""
    address = url.partition("://")[2].removesuffix("index.html").rstrip("/")
    return hashlib.blake2b(unquote(address).encode(), digest_size=6).hexdigest()


def anchored(place: str, anchor: str) -> str:
    """The name for an anchor on a page."""
    return f"{place}#{'_'.join(anchor[:100].split())}"


def link_token(term: str, place: str) -> str:
    """What a page is indexed under if it links to a place with this term. The term "" stands for any."""
    return f"{term}\x01{place}"


def read_page(archive: ArchivedPages, pending: PendingPage) -> PageDocument:
    if not pending.response or not pending.response.may_have_content:
        return PageDocument(pending.id)
    try:
        page = chunks.read(
            archive.body(pending.response),
            pending.template,
            link_targets=False,
            with_links=True,
            with_credits=False,
            record_url=pending.record_url,
            key_space=pending.response.options.key_space,
        )
    except (ArchiveDamage, ContentError) as error:
        return PageDocument(pending.id, error=str(error), is_lost=isinstance(error, ArchiveDamage))
    if not page.content:
        return PageDocument(pending.id)
    language = _core.stemmer_language(page.content.language or "")
    place = place_of(pending.response.url)
    links = (_link_tokens(url, text, language) for url, text, _ in page.links)
    tokens = " ".join({tokens for target, tokens in links if target != place})
    if not page.chunks:
        return PageDocument(pending.id, links=tokens)
    texts = _core.search_terms([chunk.markdown for chunk in page.chunks], language)
    facts = _facts_of(page, page.content, place, texts)
    headings = _core.search_terms([" ".join(chunk.headings) for chunk in page.chunks], language)
    terms = map("".join, zip(texts, headings, itertools.repeat(facts.headline_terms)))
    documents = map(_document_of, page.chunks, itertools.count(), terms, itertools.repeat(place))
    return PageDocument(pending.id, facts, tuple(documents), tokens)


def _facts_of(page: chunks.ChunkedPage, content: Content, place: str, texts: list[str]) -> PageFacts:
    headline = (content.headline or page.chunks[0].title or "")[:_MAX_HEADLINE_CHARS]
    language = content.language or "en"
    headline_terms, lead_terms = _core.search_terms([headline, content.markdown[:_LEAD_CHARS]], language)
    linked_chars = sum(len(text) for _, text, is_in_content in page.links if is_in_content)
    return PageFacts(
        place=place,
        language=language,
        length=sum(terms.count(" ") for terms in texts),
        chunks=len(texts),
        link_density=min(1.0, linked_chars / max(1, len(content.markdown))),
        names_version=bool(_VERSION_NUMBER.match(headline)),
        headline_terms=headline_terms,
        lead_terms=lead_terms,
        term_counts=_core.pack_term_counts(texts),
    )


def _document_of(chunk: chunks.Chunk, position: int, terms: str, page: str) -> ChunkDocument:
    places = [anchored(page, anchor) for anchor in chunk.anchors]
    if position == 0:
        places.append(page)
    content_hash = int(chunk.hash[:_HASH_DIGITS], 16) ^ zlib.crc32(" ".join(chunk.headings).encode())
    stored = StoredChunk(
        chunk.id, chunk.url, chunk.title, chunk.headings, chunk.markdown, chunk.anchors, position
    )
    return ChunkDocument(terms, " ".join(places), content_hash, msgpack.packb(stored))


# Most links are a site's navigation, and so come again and again.
@functools.lru_cache(8192)
def _link_tokens(url: str, text: str, language: str) -> tuple[str, str]:
    """Gives the place of the page that a link leads to, and the link's tokens."""
    address, _, fragment = url.partition("#")
    page = place_of(address)
    places = (page, anchored(page, unquote(fragment))) if fragment else (page,)
    terms = _core.search_terms([text], language)[0].split()[:MAX_LINK_TERMS]
    return page, " ".join([link_token(term, place) for place in places for term in ("", *terms)])
