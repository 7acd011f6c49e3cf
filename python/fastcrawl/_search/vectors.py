"""The embeddings of the English chunks. They are kept by the hash of the text, so each is computed once."""

import heapq
import itertools
from collections.abc import Collection

import numpy

from fastcrawl._jobs.workers import ShowProgress, in_chunks
from fastcrawl._search.documents import StoredChunk
from fastcrawl._search.model import DIMENSIONS, Model, revision
from fastcrawl._search.page_table import PageTable
from fastcrawl._search.postings import Postings

_SCALE = 400
"""A component is stored as one byte. Hardly any is beyond 127 / 400."""
_COMMIT_CHUNKS = 256
_UNUSED_SHARE = 0.25


def update(model: Model, index: Postings, table: PageTable, show_progress: ShowProgress) -> None:
    """Embeds the chunks that have no vector yet. It commits every few seconds."""
    vectors = table.vectors
    vectors.use_model(revision())
    total = vectors.count_pending()
    pages = show_progress(vectors.pending_pages(), "pages embedded", lambda: total)
    for some in in_chunks(pages, lambda page: page[1], _COMMIT_CHUNKS, _COMMIT_CHUNKS):
        matches = {each.content_hash: each for page, count in some for each in index.on_page(page, count)}
        known = vectors.of(matches.keys())
        new = [match for match in matches.values() if match.content_hash not in known]
        embedded = model.embed([_text_of(index.read(match)) for match in new])
        packed = numpy.clip(numpy.rint(embedded * _SCALE), -127, 127).astype(numpy.int8)
        rows = ((match.content_hash, vector.tobytes()) for match, vector in zip(new, packed, strict=True))
        vectors.add([page for page, _ in some], rows)
    if total and vectors.count() * (1 - _UNUSED_SHARE) > table.totals().chunks:
        vectors.keep(lambda content_hash: bool(index.with_content([content_hash], 1)))


class Similarity:
    """How close the chunks are to one query, as the cosine of their vectors."""

    def __init__(self, model: Model, table: PageTable, text: str) -> None:
        self._vectors = table.vectors
        self._query = model.embed([text])[0] / _SCALE

    def closest(self, count: int) -> list[int]:
        """The content hashes of the closest chunks."""
        scored = itertools.chain.from_iterable(
            zip(self._cosines(vectors), hashes, strict=True) for hashes, vectors in self._vectors.all()
        )
        return [content_hash for _, content_hash in heapq.nlargest(count, scored)]

    def of(self, hashes: Collection[int]) -> dict[int, float]:
        found = self._vectors.of(hashes)
        return dict(zip(found, self._cosines(found.values()), strict=True))

    def _cosines(self, vectors: Collection[bytes]) -> list[float]:
        matrix = numpy.frombuffer(b"".join(vectors), numpy.int8).reshape(-1, DIMENSIONS)
        return list((matrix @ self._query).tolist())


def _text_of(chunk: StoredChunk) -> str:
    """The chunk's text after its outer headings. Markup would only take the place of words."""
    text = " ".join([*chunk.headings[:-1], chunk.markdown.lstrip("# ")])
    return " ".join(text.replace("`", "").replace("*", "").split())
