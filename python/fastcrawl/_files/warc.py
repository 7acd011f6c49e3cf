"""Writes and reads single WARC 1.1 records, each compressed as a gzip member of its own."""

import zlib

from isal import igzip_lib

from fastcrawl import _core

REQUEST = "application/http; msgtype=request"
RESPONSE = "application/http; msgtype=response"
IDENTICAL_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
COMPRESSION_LEVEL = 1
"""The level is low because every page of a crawl pays for it."""

new_id = _core.warc_id


def record(
    kind: str,
    id: str,
    date: str,
    content_type: str,
    fields: dict[str, str],
    head: bytes,
    payload: bytes = b"",
) -> bytes:
    """The names in `fields` are given without their "WARC-" prefix."""
    plain = _core.warc_record(kind, id, date, content_type, fields, head, payload)
    return igzip_lib.compress(plain, COMPRESSION_LEVEL, igzip_lib.COMP_GZIP)


def split(compressed: bytes) -> tuple[bytes, bytes]:
    """The HTTP head and the payload of a response or revisit record. Raises ValueError if it is damaged."""
    try:
        plain = zlib.decompress(compressed, wbits=31)
    except zlib.error as error:
        raise ValueError(error) from None
    start = plain.index(b"\r\n\r\n") + 4
    end = plain.index(b"\r\n\r\n", start) + 4
    return plain[start:end], plain[end:-4]
