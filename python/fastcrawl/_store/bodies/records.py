"""The five kinds of WARC record that the archive holds."""

import json
import math
from collections.abc import Mapping

from fastcrawl import _core
from fastcrawl._files.warc import Record
from fastcrawl._model.capture import ResponseHead
from fastcrawl._model.http import DOM_TYPE, Payload

_PRIVATE_SETTINGS = ("archive", "ca_bundle", "extract", "browser", "proxy", "proxies", "redis")
"""An archive may be published, and these name files and hosts of the user's own."""
_REQUEST = "application/http; msgtype=request"
_RESPONSE = "application/http; msgtype=response"
_IDENTICAL_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"


def warcinfo(file_name: str, date: str, settings: Mapping[str, object]) -> Record:
    """`settings` are those that the job has saved, which hold no secret."""
    # JSON has no infinity.
    shown = {
        name: "inf" if value == math.inf else value
        for name, value in settings.items()
        if name not in _PRIVATE_SETTINGS
    }
    about = {
        "software": f"fastcrawl/{_core.VERSION}",
        "format": "WARC File Format 1.1",
        "robots": "ignore" if settings.get("ignore_robots") else "obey",
        "fastcrawl-settings": json.dumps(shown),
    }
    block = "".join(f"{name}: {value}\r\n" for name, value in about.items()).encode()
    fields = [*_first_fields("warcinfo", _core.warc_id(), date), ("Filename", file_name)]
    return Record(fields, "application/warc-fields", block)


def request(response_head: ResponseHead, content: bytes) -> Record:
    fields = _first_fields("request", _core.warc_id(), response_head.date)
    fields += ("Target-URI", response_head.url), ("Concurrent-To", response_head.id)
    return Record(fields, _REQUEST, content)


def response(head: ResponseHead, digest: str, payload: Payload, truncation: str | None = None) -> Record:
    fields = _first_fields("response", head.id, head.date)
    fields += ("Target-URI", head.url), ("Payload-Digest", digest)
    if truncation:
        fields.append(("Truncated", truncation))
    return Record(fields + _connection_fields(head), _RESPONSE, head.lines, payload)


def resource(head: ResponseHead, digest: str, payload: Payload) -> Record:
    """For what a browser has made: a DOM or a screenshot."""
    fields = _first_fields("resource", head.id, head.date)
    fields += ("Target-URI", head.url), ("Payload-Digest", digest)
    return Record(fields, DOM_TYPE if head.media_type == "text/html" else str(head.media_type), b"", payload)


def revisit(head: ResponseHead, digest: str, refers_to: tuple[str, str]) -> Record:
    url, date = refers_to
    fields = _first_fields("revisit", head.id, head.date)
    fields += ("Target-URI", head.url), ("Payload-Digest", digest), ("Profile", _IDENTICAL_PAYLOAD)
    fields += ("Refers-To-Target-URI", url), ("Refers-To-Date", date)
    # The payload is left out, which WARC 1.1, section 6.7.2, counts as a truncation.
    fields.append(("Truncated", "length"))
    return Record(fields + _connection_fields(head), _RESPONSE, head.lines)


def _connection_fields(head: ResponseHead) -> list[tuple[str, str]]:
    fields = [("IP-Address", head.address)] if head.address else []
    return [*fields, ("Protocol", "h2")] if head.is_http2 else fields


def _first_fields(kind: str, record_id: str, date: str) -> list[tuple[str, str]]:
    return [("Type", kind), ("Record-ID", record_id), ("Date", date)]
