"""Undoes Content-Encoding, within a bound on the decoded size."""

import zlib

from fastcrawl.web.transport import Reply

_GZIP_MAGIC = b"\x1f\x8b"
_KNOWN_ELSEWHERE = ("br", "zstd", "compress", "x-compress")


def decompress(reply: Reply, most_bytes: int) -> Reply:
    """Whatever could be decoded is kept. A failure of the download outranks one of the decoding."""
    codings = ",".join(reply.headers.get("content-encoding", ())).lower()
    if not codings or not reply.body:
        return reply
    body, error = reply.body, None
    for coding in reversed(codings.replace(" ", "").split(",")):
        if coding in _KNOWN_ELSEWHERE:
            body, error = b"", "compression"
        elif coding in ("gzip", "x-gzip", "deflate") and (window := _window(body, coding)):
            body, fault = _inflate(body, window, most_bytes)
            error = error or fault
    if reply.error or not error:
        return reply._replace(body=body)
    return reply._replace(body=body, error=error, cause="the body could not be decompressed", lasting=True)


def _window(body: bytes, coding: str) -> int | None:
    """zlib's name for the wrapper that the body really has. None if it is not compressed at all."""
    if body.startswith(_GZIP_MAGIC):
        return 16 + zlib.MAX_WBITS
    if len(body) >= 2 and body[0] & 0x8F == 8 and int.from_bytes(body[:2]) % 31 == 0:
        return zlib.MAX_WBITS
    return -zlib.MAX_WBITS if coding == "deflate" else None


def _inflate(body: bytes, window: int, most_bytes: int) -> tuple[bytes, str | None]:
    decoded = bytearray()
    while True:
        stream = zlib.decompressobj(window)
        try:
            decoded += stream.decompress(body, most_bytes + 1 - len(decoded))
        except zlib.error:
            return bytes(decoded), "compression"
        if len(decoded) > most_bytes:
            return bytes(decoded[:most_bytes]), "too_large"
        body = stream.unused_data
        if not stream.eof or not body.startswith(_GZIP_MAGIC):
            return bytes(decoded), None if stream.eof else "truncated"
