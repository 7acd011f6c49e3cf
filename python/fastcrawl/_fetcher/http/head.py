"""The head of an HTTP/1 response, read as leniently as a browser reads it.

http.client's own parser stops at 100 headers, and takes all after a malformed line for the body.
"""

import http.client
import io
from typing import NamedTuple

from fastcrawl import _core

MAX_HEAD_BYTES = _core.MAX_HEAD_BYTES


class BadHead(http.client.HTTPException):
    """Its arguments are the kind of failure and the details."""


class Head(NamedTuple):
    status: int
    headers: dict[str, list[str]]
    lines: list[bytes]
    """As they came, from the status line to the last header."""
    length: int | None
    is_chunked: bool
    stays: bool
    """Whether the connection can take another request."""


def read_head(stream: io.BufferedReader, room: int = MAX_HEAD_BYTES) -> Head:
    reader = _core.HeadReader(room)
    try:
        while not (found := reader.feed(piece := stream.peek())):
            stream.read(len(piece))
    except ValueError as error:
        raise BadHead(*error.args) from None
    stream.read(found[0])
    return Head._make(found[1:])
