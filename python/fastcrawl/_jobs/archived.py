"""Reads a response back from a job's archive."""

from typing import TYPE_CHECKING

from fastcrawl._fetcher.http.compression import decompress
from fastcrawl._fetcher.http.head import response_from_head
from fastcrawl._model.http import HttpResponse, Spooling
from fastcrawl._store.bodies.archive import read_payload, read_record
from fastcrawl._store.bodies.body_store import ArchiveDamage, BodyStore
from fastcrawl._store.catalog.exports import ArchivedResponse

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body


def read_response(bodies: BodyStore, archived: ArchivedResponse, size: int) -> HttpResponse:
    """Gives it decompressed, to the `size` that its record has. Raises ArchiveDamage if it is lost.

    The body of a page that was rendered is its DOM.
    """
    head, payload = read_payload(bodies, archived.place)
    response = response_from_head(head)
    if archived.dom_place:
        return response.with_dom(read_record(bodies, archived.dom_place)[1])
    if archived.payload_place:
        _, payload = read_payload(bodies, archived.payload_place)
    return decompress(response._replace(body=payload), size, Spooling())


def read_body_unless_lost(bodies: BodyStore, archived: ArchivedResponse, size: int) -> "Body | None":
    """For a caller that only consults a page. Whoever exports that page reports its loss."""
    from fastcrawl._fetcher.parse.body import Body

    try:
        return Body(archived.url, read_response(bodies, archived, size))
    except ArchiveDamage:
        return None
