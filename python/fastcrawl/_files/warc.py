"""Writes and reads single WARC 1.1 records, each compressed as a gzip member of its own."""

import contextlib
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._model.http import Payload

_INFLATED_AT_ONCE = 1 << 20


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
    plain = _inflated(member)
    start, end = _place_of_head(plain)
    return plain[start:end], plain[end:-4]


def split_stream(member: Iterable[bytes], write: Callable[[bytes], None]) -> bytes:
    """Like `split`, for a record in pieces. It gives the head, and passes the payload to `write`."""
    inflater = zlib.decompressobj(wbits=31)
    head, held = None, b""
    try:
        for piece in member:
            while plain := inflater.decompress(piece, _INFLATED_AT_ONCE):
                held, piece = held + plain, inflater.unconsumed_tail
                if head is None:
                    start, end = _place_of_head(held)
                    head, held = held[start:end], held[end:]
                # A record ends with two line breaks.
                write(held[:-4])
                held = held[-4:]
    except zlib.error as error:
        raise ValueError(error) from None
    if head is None or not inflater.eof:
        raise ValueError("the record is cut short")
    return head


def parse(member: bytes) -> Record:
    """A record that has no payload, as it can be changed and written again."""
    fields, _, block = _inflated(member).partition(b"\r\n\r\n")
    by_name = dict(line.split(": ", 1) for line in fields.decode().split("\r\n")[1:])
    kept = [
        (name[5:], value)
        for name, value in by_name.items()
        if name[:5] == "WARC-" and name != "WARC-Block-Digest"
    ]
    return Record(kept, by_name["Content-Type"], block[:-4])


def first_length(pieces: Iterable[bytes]) -> int:
    """The length of the record with which these bytes begin. Raises ValueError if it is damaged."""
    inflater, length = zlib.decompressobj(wbits=31), 0
    with contextlib.suppress(zlib.error):
        for piece in pieces:
            inflater.decompress(piece)
            length += len(piece)
            if inflater.eof:
                return length - len(inflater.unused_data)
    raise ValueError("the record is damaged")


def _inflated(member: bytes) -> bytes:
    try:
        return zlib.decompress(member, wbits=31)
    except zlib.error as error:
        raise ValueError(error) from None


def _place_of_head(plain: bytes) -> tuple[int, int]:
    start = plain.index(b"\r\n\r\n") + 4
    has_head = b"\r\nWARC-Type: resource\r\n" not in plain[:start]
    return start, plain.index(b"\r\n\r\n", start) + 4 if has_head else start


def is_intact(member: Iterable[bytes]) -> bool:
    """Whether the pieces of a record make a whole gzip member with the right checksum."""
    inflater = zlib.decompressobj(wbits=31)
    try:
        for piece in member:
            while not inflater.eof and (
                inflater.decompress(piece, _INFLATED_AT_ONCE) or inflater.unconsumed_tail
            ):
                piece = inflater.unconsumed_tail
    except zlib.error:
        return False
    return inflater.eof
