"""One HTTP exchange as the transports see it, and the interface that a transport implements."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple, Protocol

from fastcrawl import _core

if TYPE_CHECKING:
    from fastcrawl._fetcher.http.cancellation import Cancellation
    from fastcrawl._fetcher.http.resuming import PartialBody

Payload = bytes | _core.Spool
"""A body, in memory or in a temporary file. Both have a length, can be sliced, and convert with `bytes`."""
LARGE_BODY_BYTES = 2_000_000
"""A Fetcher spools every larger body, and parses only one of them at a time."""

DOM_TYPE = "text/html; charset=utf-8"
PDF_TYPES = ("application/pdf", "application/x-pdf")
TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
"""The form of a method, and of a header's name."""
_TRANSPORT_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "accept-encoding")
_TEXTUAL = re.compile(r"text/.*|.*[/+](xml|json)")


def pieces_of(payload: Payload) -> Iterator[bytes]:
    return (payload[start : start + LARGE_BODY_BYTES] for start in range(0, len(payload), LARGE_BODY_BYTES))


def check_header(name: str, value: str) -> None:
    """For a header that the user sets. The error never repeats the value, which may be a password."""
    if not TOKEN.fullmatch(name):
        raise ValueError("has a name that is no header's; write Name: value")
    if name.lower() in _TRANSPORT_HEADERS:
        raise ValueError(f"cannot set {name}, which belongs to the transport")
    if not (value and value.isascii() and value.isprintable()):
        raise ValueError(f"must give {name} one line of ASCII text")


def is_text(media_type: str | None) -> bool:
    return media_type is not None and bool(_TEXTUAL.fullmatch(media_type))


class Timeouts(NamedTuple):
    """The times are in seconds."""

    connect: float
    """For opening a connection, with its tunnel and its TLS handshake."""
    head: float
    """From sending the request until its headers have arrived."""
    stall: float
    """The longest silence within the body."""
    lag: float
    """How far the body may fall behind `min_speed`. Being ahead of that speed earns no more than this."""
    min_speed: int
    """In bytes a second."""
    whole: float


class Spooling(NamedTuple):
    """When and where a body goes to a temporary file."""

    max_in_memory: int = LARGE_BODY_BYTES
    folder: str | None = None
    """None stands for the system's temporary folder."""


class HttpResponse(NamedTuple):
    """As much of a response as arrived, and the failure that ended it, if there was one."""

    status: int | None = None
    headers: Mapping[str, list[str]] = MappingProxyType({})
    """The values by lower-case name. Each byte of a value is one Latin-1 character."""
    body: Payload | None = None
    """The body without chunk framing, still compressed. It is None if it was not downloaded."""
    error: str | None = None
    """The name that a record gives to the failure."""
    cause: str = ""
    """The failure in words."""
    was_sent: bool = True
    """False if no connection was made."""
    is_permanent: bool = False
    """Whether a retry would meet the same failure."""
    is_local: bool = False
    """Whether the failure lies with our machine, network, name server or proxy, for all that we know."""
    was_reused: bool = False
    """Whether the request went over a connection that had been kept alive. It is set only on a failure."""
    latency: float = 0.0
    """The seconds until the headers or the failure, without the time to connect."""
    head_lines: Sequence[bytes] = ()
    """The status line and the header lines as they arrived. HTTP/2 is written in the form of HTTP/1.1."""
    drained: Payload = b""
    """A body that was not wanted, and was read only so that the connection can be used again."""
    is_http2: bool = False
    address: str | None = None
    """The server's IP address. It is None through a proxy."""
    has_other_proxy: bool = False
    """Whether the failure has put a proxy to rest, so that the next request will take another."""
    page: _core.Page | None = None
    """What the request's `reading` has made of an HTML page. The body need then not be decompressed."""

    @property
    def is_large(self) -> bool:
        return len(self.body or b"") > LARGE_BODY_BYTES

    @property
    def is_success(self) -> bool:
        return 200 <= (self.status or 0) < 300

    @property
    def is_redirect(self) -> bool:
        return 300 <= (self.status or 0) < 400 and "location" in self.headers

    def with_dom(self, dom: bytes) -> "HttpResponse":
        """The response with what a browser has made of its body. A 404 has a DOM only if it is a page."""
        status = 200 if self.status == 404 else self.status
        return self._replace(status=status, headers={**self.headers, "content-type": [DOM_TYPE]}, body=dom)

    def without_headers(self, *names: str) -> "HttpResponse":
        return self._replace(headers={name: each for name, each in self.headers.items() if name not in names})

    def header(self, name: str) -> str | None:
        values = self.headers.get(name)
        return values[0].strip(" \t") if values else None


class HttpRequest(NamedTuple):
    """Exactly what goes on the wire, and how much of the response to read."""

    url: str
    headers: Mapping[str, str]
    max_bytes: int
    wants_body: Callable[[HttpResponse], bool]
    """The transport calls this once it has the headers, and downloads the body only if it gives True."""
    timeouts: Timeouts
    spooling: Spooling = Spooling()
    method: str = "GET"
    body: bytes | None = None
    new_connection: bool = False
    """Whether connections that were kept alive must be passed over."""
    new_lookup: bool = False
    """Whether the host's cached addresses must be passed over."""
    partial: "PartialBody | None" = None
    """The transport asks it for a file to append the body to."""
    reading: tuple[_core.PageReader, str, _core.Robots | None, int] | None = None
    """If this is set, HTML is wanted, and the transport has it read: by a reader, as the page at a URL,
    with its site's robots.txt, and if it is no longer than so many bytes."""
    addresses: list[str] | None = None
    """If this is set, the sender's own guard has judged the server, and the transport's does not. A direct
    request then goes only to these addresses, on a connection that was made for the same ones."""
    cancellation: "Cancellation | None" = None


class Transport(Protocol):
    """An HTTP client that runs many requests at once. It follows no redirect and never retries.

    One thread calls all methods but `wake`, and the callbacks run on that thread, within `run_callbacks`.
    """

    def start(self, request: HttpRequest, callback: Callable[[HttpResponse], None]) -> None:
        """Begins a request. The callback gets the response, or as much of it as has arrived."""

    def look_up(self, host: str, callback: Callable[[list[str] | Exception], None]) -> None:
        """Begins a DNS lookup. The callback gets the addresses or the error."""

    def run_callbacks(self, timeout: float) -> None:
        """Waits until something has ended, `wake` is called or the time is up, and runs what is due.

        It raises OSError if a body could not be spooled.
        """

    def wake(self) -> None:
        """Makes the current or the next `run_callbacks` return."""

    def close(self) -> None:
        """Closes the connections. Requests that are under way get no callback."""

    def join(self, timeout: float) -> None:
        """Waits, after `close`, until the threads have ended. Their requests should have been cancelled."""
