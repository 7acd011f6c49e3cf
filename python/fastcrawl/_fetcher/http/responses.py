"""Reads the head of an HTTP/1 response as leniently as a browser does, and decompresses a response's body.

The parser in http.client stops at 100 headers, and takes everything after a malformed line for the body.
"""

import http.client
import io
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._model.http import HttpResponse, Spooling

_CAUSES = {"too_large": "the body is too large", "truncated": "the compressed body was cut short"}


class BadHead(http.client.HTTPException):
    """A head that cannot be read. The arguments are the kind of failure, as in `failures`, and details."""


class Head(NamedTuple):
    status: int
    headers: dict[str, list[str]]
    lines: list[bytes]
    """The lines as they arrived, from the status line to the last header."""
    length: int | None
    is_chunked: bool
    keep_alive: bool


def read_head(stream: io.BufferedReader, max_bytes: int = _core.MAX_HEAD_BYTES) -> Head:
    """Leaves the stream at the first byte of the body."""
    reader = _core.HeadReader(max_bytes)
    try:
        while not (parsed := reader.feed(piece := stream.peek())):
            stream.read(len(piece))
    except ValueError as error:
        raise BadHead(*error.args) from None
    stream.read(parsed[0])
    return Head._make(parsed[1:])


def response_from_head(content: bytes) -> HttpResponse:
    """Parses a status line and headers that were stored, with their closing empty line."""
    head = read_head(io.BufferedReader(io.BytesIO(content)), len(content))
    return HttpResponse(head.status, head.headers, head_lines=head.lines)


def decompress(response: HttpResponse, max_bytes: int, spooling: Spooling) -> HttpResponse:
    """Decompresses as much of the body as it can. If the download itself failed, that stays the error."""
    if not response.body or not (codings := _core.content_codings(response.headers)):
        return response
    body, error = _core.decompress(response.body, codings, max_bytes, spooling)
    if response.error or not error:
        return response._replace(body=body)
    cause = _CAUSES.get(error, "the body could not be decompressed")
    return response._replace(body=body, error=error, cause=cause, is_permanent=True)
