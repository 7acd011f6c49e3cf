"""The head of an HTTP/1 response, read as leniently as a browser reads it.

http.client's own parser stops at 100 headers, and takes all after a malformed line for the body.
"""

import http.client
import io
import re
from typing import NamedTuple

MAX_HEAD_BYTES = 256 * 1024
"""As in Chrome."""
_STATUS = re.compile(rb"\s*HTTP/(\d)(?:\.(\d))?[ \t]+([1-9]\d\d)(?![0-9])", re.IGNORECASE)


class HeadTooLarge(http.client.HTTPException):
    pass


class Head(NamedTuple):
    status: int
    is_old: bool
    """Whether it is from before HTTP/1.1."""
    headers: dict[str, list[str]]
    lines: list[bytes]
    """As they came, from the status line to the last header."""

    def has(self, name: str, token: str) -> bool:
        return any(token in value.lower() for value in self.headers.get(name, ()))


def read_head(stream: io.BufferedIOBase, room: int = MAX_HEAD_BYTES) -> Head:
    """Skips interim responses, such as 103 Early Hints (RFC 9110, 15.2)."""
    lines: list[bytes] = []
    start = None
    while True:
        line = stream.readline(room + 1)
        if (room := room - len(line)) < 0:
            raise HeadTooLarge
        if line and not lines and line.strip() and not (start := _STATUS.match(line)):
            raise http.client.BadStatusLine(repr(line[:40]))
        if not line.endswith(b"\n"):
            raise http.client.RemoteDisconnected("the connection was closed without an answer")
        if line not in (b"\r\n", b"\n"):
            lines.append(line)
        elif start and lines and (status := int(start[3])) not in (100, *range(102, 200)):
            return Head(status, (start[1], start[2] or b"0") < (b"1", b"1"), _fields(lines[1:]), lines)
        else:
            lines = []


def _fields(lines: list[bytes]) -> dict[str, list[str]]:
    headers: dict[str, list[str]] = {}
    values: list[str] = []
    for line in lines:
        text = line.decode("latin-1")
        name, colon, value = text.partition(":")
        if text[0] in " \t" and values:
            values[-1] += " " + text.strip(" \t\r\n")
        elif colon:
            values = headers.setdefault(name.strip().lower(), [])
            values.append(value.strip(" \t\r\n"))
    return headers
