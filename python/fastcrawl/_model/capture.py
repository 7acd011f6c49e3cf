"""The records and messages by which requests and responses get into the archive."""

from collections.abc import Mapping
from typing import NamedTuple

DOM_PREFIX = "urn:dom:"
SCREENSHOT_PREFIX = "urn:screenshot:"
"""In the archive, these precede the URL of a page for its DOM and for its screenshot."""


class Place(NamedTuple):
    """Where in the archive a WARC record is."""

    segment: int
    offset: int
    length: int


class SegmentWrite(NamedTuple):
    """Says that a Fetcher has appended the captures of one message to its segment, and synced them."""

    segment: int
    serial: int
    """It rises with every write, so that a message which arrives again is recognized."""
    earlier_length: int
    """The length of the segment before this write."""
    start: int
    """The offset of the first capture. In a new segment, a warcinfo record comes before it."""


class ArchiveLabel(NamedTuple):
    """What a writer needs to know of the job in order to begin a segment."""

    name: str
    settings: Mapping[str, object]
    """The job's saved settings, which each segment's first record describes."""
    uploader: str = ""
    """In a bucket: the id with which this job folder marks its objects."""
    next_segment: int = 0
    """In the job folder: a number above that of every segment which was committed when the label was made."""


class PayloadQuery(NamedTuple):
    """A Fetcher that is about to write asks the Store which of these payloads the archive already holds."""

    fetcher: str
    serial: int
    payload_hashes: list[bytes]
    last_write: SegmentWrite | None = None


class KnownPayloads(NamedTuple):
    """The Store's answer to the PayloadQuery that has the same serial number."""

    serial: int
    originals: dict[bytes, tuple[str, str]]
    """The URL and the date of the response that holds each payload, by its hash."""
    committed_length: int | None = None
    """The length of the segment after the query's `last_write`. It is None if that has not been committed."""
    next_segment: int = 0
    unchanged: frozenset[bytes] = frozenset()
    """The identities of those answers for a SiteFile that only repeat what the archive has."""
