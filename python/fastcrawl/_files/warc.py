"""WARC 1.1 records, each a gzip member."""

import functools
from datetime import UTC, datetime

from isal import igzip_lib

from fastcrawl import _core

REQUEST = "application/http; msgtype=request"
RESPONSE = "application/http; msgtype=response"
IDENTICAL_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
LEVEL = 1
"""A low one, since every page of a crawl pays for it."""

new_id = _core.warc_id


def iso_time(moment: float) -> str:
    minute, milliseconds = divmod(int(moment * 1000), 60_000)
    return f"{_iso_minute(minute)}:{milliseconds // 1000:02}.{milliseconds % 1000:03}Z"


@functools.lru_cache(1024)
def _iso_minute(minute: int) -> str:
    return datetime.fromtimestamp(minute * 60, UTC).isoformat()[:16]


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
    plain = _core.warc_record(kind, id, date, content_type, fields, head, payload)
    return igzip_lib.compress(plain, LEVEL, igzip_lib.COMP_GZIP)


def split(record: bytes) -> tuple[bytes, bytes]:
    """The HTTP head and the payload of a response or revisit record, which is not compressed."""
    start = record.index(b"\r\n\r\n") + 4
    end = record.index(b"\r\n\r\n", start) + 4
    return record[start:end], record[end:-4]
