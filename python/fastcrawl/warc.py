"""WARC 1.1 records, each a gzip member."""

import functools
import os
import random
from datetime import UTC, datetime

from fastcrawl import _core

REQUEST = "application/http; msgtype=request"
RESPONSE = "application/http; msgtype=response"
IDENTICAL_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"

# The system's generator would cost a system call, and with it the GIL, for each record.
_chance = random.Random()
os.register_at_fork(after_in_child=_chance.seed)


def iso_time(moment: float) -> str:
    minute, milliseconds = divmod(int(moment * 1000), 60_000)
    return f"{_iso_minute(minute)}:{milliseconds // 1000:02}.{milliseconds % 1000:03}Z"


@functools.lru_cache(1024)
def _iso_minute(minute: int) -> str:
    return datetime.fromtimestamp(minute * 60, UTC).isoformat()[:16]


def new_id() -> str:
    """A UUID of version 4, in a third of the time that the uuid module takes."""
    digits = _chance.randbytes(16).hex()
    variant = "89ab"[int(digits[16], 16) & 3]
    return f"<urn:uuid:{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:]}>"


def record(
    kind: str,
    id: str,
    date: str,
    content_type: str,
    fields: dict[str, str],
    head: bytes,
    payload: bytes = b"",
) -> bytes:
    """`fields` are named without "WARC-"."""
    fields = {"Type": kind, "Record-ID": id, "Date": date, **fields}
    lines = "".join([f"WARC-{name}: {value}\r\n" for name, value in fields.items()])
    return _core.warc_record(f"{lines}Content-Type: {content_type}\r\n", head, payload)


def split(record: bytes) -> tuple[bytes, bytes]:
    """The HTTP head and the payload of a response or revisit record, which is not compressed."""
    start = record.index(b"\r\n\r\n") + 4
    end = record.index(b"\r\n\r\n", start) + 4
    return record[start:end], record[end:-4]
