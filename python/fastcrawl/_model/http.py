"""What a Fetcher needs of an HTTP client."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, Protocol

Headers = Mapping[str, list[str]]
"""By name in lower case. Each byte of a value is one Latin-1 character."""


class Reply(NamedTuple):
    status: int | None = None
    headers: Headers = MappingProxyType({})
    body: bytes | None = None
    """Without chunk framing, and still compressed. None if it was not downloaded."""
    error: str | None = None
    """The name that a record gives to the failure."""
    cause: str = ""
    """The failure in words."""
    sent: bool = True
    """False if no connection was made."""
    lasting: bool = False
    """Whether the failure is one that waiting does not cure."""
    latency: float = 0.0
    """Seconds until the headers or the failure, less the time to connect."""
    head: Sequence[bytes] = ()
    """The status line and the header lines, as they came."""
    drained: bytes = b""
    """A body that was not wanted, and was read only to keep the connection."""
    is_http2: bool = False
    """Then `head` is written as if it were HTTP/1.1."""
    decoded: tuple[bytes, str | None] | None = None
    """The body decompressed and the error of that, if the transport has done it."""

    @property
    def is_success(self) -> bool:
        return 200 <= (self.status or 0) < 300

    @property
    def is_redirect(self) -> bool:
        return 300 <= (self.status or 0) < 400 and "location" in self.headers

    def header(self, name: str) -> str | None:
        values = self.headers.get(name)
        return values[0].strip(" \t") if values else None


class Order(NamedTuple):
    """A request to make."""

    url: str
    most_bytes: int
    wants_body: Callable[[Reply], bool]
    headers: Mapping[str, str]
    decodes: bool = False
    """Whether the body will be decompressed, to `most_bytes` at most."""


class Transport(Protocol):
    def get(
        self, url: str, most_bytes: int, wants_body: Callable[[Reply], bool], headers: Mapping[str, str]
    ) -> Reply:
        """One request, with exactly this fetch URL and these headers.

        It follows no redirect, never retries and never raises. Safe to call from many threads.
        """
