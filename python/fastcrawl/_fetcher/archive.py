"""An exchange as WARC records: as it was on the wire, less chunk framing and secrets."""

import functools
import re
from collections.abc import Mapping

from fastcrawl import _core
from fastcrawl._fetcher.http import response_headers as headers
from fastcrawl._files import warc
from fastcrawl._inputs.access import is_secret
from fastcrawl._model import Capture
from fastcrawl._model.http import Reply
from fastcrawl._settings.values import without_login

_ORIGINAL = b"X-Archive-Orig-"
_FRAMING = re.compile(rb"(content-length|transfer-encoding)\s*:", re.IGNORECASE)
_SET_COOKIE = re.compile(rb"set-cookie2?\s*:", re.IGNORECASE)
_TRUNCATIONS = {None: None, "too_large": "length", "timeout": "time"}


def capture(url: str, sent: Mapping[str, str], reply: Reply, now: float) -> Capture | None:
    """`reply` is still compressed. None if there is nothing to replay."""
    if reply.status is None or reply.status == 304 or (reply.body is None and not reply.is_redirect):
        return None
    payload, cut = reply.body or reply.drained, _TRUNCATIONS.get(reply.error, "disconnect")
    if reply.body is None and reply.header("content-length") != str(len(payload)):
        cut = "unspecified"
    url, id, date, digest = without_login(url), warc.new_id(), warc.iso_time(now), _core.warc_digest(payload)
    head = _response_head(reply, len(payload))
    fields = {"Target-URI": url, "Payload-Digest": digest}
    if cut:
        fields["Truncated"] = cut
    if reply.is_http2:
        fields["Protocol"] = "h2"
    response = warc.record("response", id, date, warc.RESPONSE, fields, head, payload)
    fields = {"Target-URI": url, "Concurrent-To": id}
    request = warc.record("request", warc.new_id(), date, warc.REQUEST, fields, _request_head(url, sent))
    # With a second checksum, since files with equal SHA-1 digests are published.
    print = (
        digest[5:25].encode() + _core.crc32(payload, 0).to_bytes(4)
        if payload and not cut and not reply.is_redirect
        else b""
    )
    return Capture(
        url, date, id, reply.status, headers.content_type(reply)[0], digest, print, head, response, request
    )


def _request_head(url: str, sent: Mapping[str, str]) -> bytes:
    return f"GET {url[url.index('/', 8) :]} HTTP/1.1\r\n{_redacted(*sent.items())}\r\n".encode()


@functools.lru_cache(256)
def _redacted(*sent: tuple[str, str]) -> str:
    return "".join(f"{name}: {'[redacted]' if is_secret(name) else value}\r\n" for name, value in sent)


def _response_head(reply: Reply, length: int) -> bytes:
    """Framing that does not describe the stored bytes is kept under another name."""
    is_true = (
        reply.headers.get("content-length") == [str(length)] and "transfer-encoding" not in reply.headers
    )
    if is_true and "set-cookie" not in reply.headers and "set-cookie2" not in reply.headers:
        return b"\r\n".join([*filter(None, map(bytes.rstrip, reply.head)), b"", b""]).lstrip()
    lines, is_cookie = [reply.head[0].strip()], False
    for line in reply.head[1:]:
        if is_cookie and line[0] in b" \t":
            continue
        if is_cookie := bool(_SET_COOKIE.match(line)):
            line = _ORIGINAL + b"Set-Cookie: [redacted]"
        elif not is_true and _FRAMING.match(line):
            line = _ORIGINAL + line
        if line := line.rstrip():
            lines.append(line)
    if not is_true:
        lines.append(b"Content-Length: %d" % length)
    return b"\r\n".join([*lines, b"", b""])
