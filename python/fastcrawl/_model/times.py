"""Converts between Unix times and the ISO 8601 text in which records and WARC files hold them."""

from datetime import UTC, datetime

from fastcrawl._core import iso_time

__all__ = ["iso_time", "unix_time"]


def unix_time(iso: str) -> float:
    """Reads an ISO time. One that names no zone is taken as UTC."""
    moment = datetime.fromisoformat(iso)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
