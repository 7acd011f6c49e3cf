"""Reads a response back from a job's archive."""

import io

from fastcrawl._fetcher.http.compression import decompress
from fastcrawl._fetcher.http.head import read_head
from fastcrawl._model.http import HttpResponse, Spooling
from fastcrawl._store.bodies.archive import read_record
from fastcrawl._store.bodies.body_store import BodyStore
from fastcrawl._store.catalog.exports import ArchivedResponse


def read_response(bodies: BodyStore, archived: ArchivedResponse, size: int) -> HttpResponse:
    """Gives it decompressed, to the `size` that its record has. Raises ArchiveDamage if it is lost."""
    head, payload = read_record(bodies, archived.place)
    if archived.payload_place:
        _, payload = read_record(bodies, archived.payload_place)
    parsed = read_head(io.BufferedReader(io.BytesIO(head)), len(head))
    return decompress(HttpResponse(parsed.status, parsed.headers, payload), size, Spooling(size))
