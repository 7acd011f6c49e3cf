"""Writes and reads single WARC 1.1 records, each compressed as a gzip member of its own."""

import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._model.http import Payload

_CHECKED_AT_ONCE = 1 << 20


class Record(NamedTuple):
    fields: list[tuple[str, str]]
    """The names are given without their "WARC-" prefix. The block's digest and length are added."""
    content_type: str
    head: bytes
    payload: Payload = b""


def compressed(records: Sequence[Record]) -> list[bytes]:
    """For records whose payloads are in memory."""
    return _core.warc_records(records)


def blocks(record: Record) -> Iterable[bytes]:
    """One record in pieces, so that a spooled payload is never held whole."""
    return compressed([record]) if isinstance(record.payload, bytes) else _core.WarcStream(record)


def split(member: bytes) -> tuple[bytes, bytes]:
    """The HTTP head and the payload of any record but a warcinfo. Raises ValueError if it is damaged."""
    try:
        plain = zlib.decompress(member, wbits=31)
    except zlib.error as error:
        raise ValueError(error) from None
    start = plain.index(b"\r\n\r\n") + 4
    has_head = b"\r\nWARC-Type: resource\r\n" not in plain[:start]
    end = plain.index(b"\r\n\r\n", start) + 4 if has_head else start
    return plain[start:end], plain[end:-4]


def is_intact(member: Iterable[bytes]) -> bool:
    """Whether the pieces of a record make a whole gzip member with the right checksum."""
    inflater = zlib.decompressobj(wbits=31)
    try:
        for piece in member:
            while not inflater.eof and (
                inflater.decompress(piece, _CHECKED_AT_ONCE) or inflater.unconsumed_tail
            ):
                piece = inflater.unconsumed_tail
    except zlib.error:
        return False
    return inflater.eof
