"""Reads the HTTP message in a record's block, whether it is as on the wire or its writer has decoded it."""

import contextlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._fetcher.http.responses import BadHead, response_from_head
from fastcrawl._fetcher.pipeline import MAX_EXPANSION
from fastcrawl._importer.records import BLOCK_BYTES, Digest, Region
from fastcrawl._model.http import TOKEN, HttpResponse, Payload, Spooling, pieces_of

MAX_REQUEST_BODY_BYTES = 2_000_000
_SAMPLE_BYTES = 64 * 1024
_END_OF_HEAD = re.compile(rb"\r?\n\r?\n")
_INTERIM = re.compile(rb"HTTP/\S+ +1(?!01)\d\d")
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,16})[ \t]*(?:;[^\n]*)?\r\n")
_NOT_TEXT = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd")
_RENAMED = b"X-Archive-Orig-"


class BadMessage(Exception):
    """A block that is not the HTTP message that its record announces."""


class RequestMessage(NamedTuple):
    method: str
    headers: dict[str, str]
    """The values by name, in title case."""
    body: bytes | None


class ResponseMessage(NamedTuple):
    response: HttpResponse
    """Its body has no chunk framing, and may be compressed."""
    raw_body: Region
    is_cut: bool
    """Whether the framing shows that the body lacks its end."""


def read_request(block: Region) -> RequestMessage:
    head, body = _split(block)
    first, *lines = head.decode("latin-1").strip().split("\n")
    if not TOKEN.fullmatch(method := first.partition(" ")[0]):
        raise BadMessage("its block is no HTTP request")
    pairs = (line.partition(":") for line in lines)
    headers = {name.title(): value.strip() for name, _, value in pairs if TOKEN.fullmatch(name)}
    return RequestMessage(method.upper(), headers, body.read(0, MAX_REQUEST_BODY_BYTES) or None)


def read_response(block: Region, spooling: Spooling) -> ResponseMessage:
    head, body = _split(block)
    while _INTERIM.match(head) and body.length:
        head, body = _split(body)
    response = parse_head(head)
    if "chunked" in (response.header("transfer-encoding") or "").lower():
        with contextlib.suppress(BadMessage):
            payload, is_whole = _dechunk(body, spooling)
            return ResponseMessage(response._replace(body=payload), body, not is_whole)
    length = response.header("content-length") or ""
    # A writer that has decoded the body may have left the length of the compressed one.
    may_be_decoded = any(
        name.endswith("-encoding") and name != "accept-encoding" for name in response.headers
    )
    is_short = bool(re.fullmatch("[0-9]{1,18}", length)) and int(length) > body.length
    is_cut = is_short and not may_be_decoded and response.status not in (204, 304)
    return ResponseMessage(response._replace(body=collect(body.pieces(), spooling)), body, is_cut)


def parse_head(head: bytes) -> HttpResponse:
    """Parses a status line and headers. HTTP/2 and HTTP/3 get the form of HTTP/1.1, as in a crawl."""
    is_http2 = head.startswith(b"HTTP/2")
    head = re.sub(rb"\AHTTP/[23](\.0)?", b"HTTP/1.1", head.strip()) + b"\r\n\r\n"
    # Two lengths that differ are an error on the wire. Here the record's own length decides.
    for attempt in (head, re.sub(rb"(?im)^(?=content-length *:)", _RENAMED, head)):
        with contextlib.suppress(BadHead):
            return response_from_head(attempt)._replace(is_http2=is_http2)
    raise BadMessage("its block is no HTTP response")


def head_of_resource(content_type: str) -> HttpResponse:
    """Makes up the head of a `resource` record, which holds a page's content alone."""
    line = f"Content-Type: {content_type}" if content_type.isprintable() and content_type else ""
    return parse_head(f"HTTP/1.1 200 OK\r\n{line}".encode())


def with_true_encoding(response: HttpResponse) -> HttpResponse:
    """Renames the Content-Encoding header of a response whose body is stored decoded."""
    sample = (response.body or b"")[:_SAMPLE_BYTES]
    if (
        not sample
        or not (codings := _core.content_codings(response.headers))
        or sample.startswith(_COMPRESSED)
    ):
        return response
    decoded, error = _core.decompress(sample, codings, _SAMPLE_BYTES, Spooling())
    is_text = not _NOT_TEXT.search(sample)
    if bytes(decoded) != sample and error != "compression" and not (error and is_text):
        return response
    return _with_encoding(response, "")


def with_encoding_of(revisit: HttpResponse, original: HttpResponse) -> HttpResponse:
    """Gives a revisit's head the Content-Encoding of the original, whose payload it gets."""
    codings = _core.content_codings(original.headers)
    return revisit if codings == _core.content_codings(revisit.headers) else _with_encoding(revisit, codings)


def _with_encoding(response: HttpResponse, codings: str) -> HttpResponse:
    head = re.sub(rb"(?im)^(?=(content|transfer)-encoding *:)", _RENAMED, b"".join(response.head_lines))
    if codings:
        head += f"Content-Encoding: {codings}".encode("latin-1", "replace")
    return parse_head(head)._replace(body=response.body, is_http2=response.is_http2)


def has_payload_digest(message: ResponseMessage, digest: Digest, spooling: Spooling) -> bool:
    """Whether a digest is that of the body. Writers take it with or without framing and compression."""
    payload = message.response.body or b""
    if digest.is_of(pieces_of(payload)) or digest.is_of(message.raw_body.pieces()):
        return True
    codings = _core.content_codings(message.response.headers)
    limit = max(BLOCK_BYTES, MAX_EXPANSION * len(payload))
    return digest.is_of(pieces_of(_core.decompress(payload, codings, limit, spooling)[0]))


def collect(pieces: Iterable[bytes], spooling: Spooling) -> Payload:
    buffer = _core.BodyBuffer(spooling)
    for piece in pieces:
        buffer.write(piece)
    return buffer.take()


def _split(block: Region) -> tuple[bytes, Region]:
    """Splits a message into its head and its body. A head that ends the block needs no empty line."""
    limited = block.part(0, _core.MAX_HEAD_BYTES)
    end = limited.find(_END_OF_HEAD, 0)
    if not (blank_line := _END_OF_HEAD.match(block.read(end, 4))) and end < block.length:
        raise BadMessage("its HTTP head is too large")
    return block.read(0, end), block.part(end + (blank_line.end() if blank_line else 0))


def _dechunk(body: Region, spooling: Spooling) -> tuple[Payload, bool]:
    """Returns the payload, and whether its last chunk has come. Raises BadMessage if it is not chunked."""
    buffer = _core.BodyBuffer(spooling)
    with body.open() as stream:
        is_first = True
        while match := _CHUNK_SIZE.fullmatch(line := stream.readline(1024)):
            if not (left := int(match[1], 16)):
                return buffer.take(), True
            while left and (piece := stream.read(min(left, BLOCK_BYTES))):
                buffer.write(piece)
                left -= len(piece)
            if stream.readline(2).strip():
                raise BadMessage("a chunk does not end where its size says")
            is_first = False
        if is_first or line.endswith(b"\n") or stream.read(1):
            raise BadMessage("the body is not chunked")
    return buffer.take(), False
