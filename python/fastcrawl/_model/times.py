"""Converts between Unix times and the ISO 8601 text in which records and WARC files hold them."""

import functools
from datetime import UTC, datetime

_SECONDS = [f":{second:02}" for second in range(60)]
_MILLISECONDS = [f".{millisecond:03}Z" for millisecond in range(1000)]


def iso_time(moment: float) -> str:
    minute, milliseconds = divmod(int(moment * 1000), 60_000)
    return _iso_minute(minute) + _SECONDS[milliseconds // 1000] + _MILLISECONDS[milliseconds % 1000]


def unix_time(iso: str) -> float:
    """A time that names no zone is taken as UTC."""
    moment = datetime.fromisoformat(iso)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


@functools.lru_cache(1024)
def _iso_minute(minute: int) -> str:
    """Every page needs several times formatted, and `datetime` is slow, so the minute is cached."""
    return datetime.fromtimestamp(minute * 60, UTC).isoformat()[:16]
