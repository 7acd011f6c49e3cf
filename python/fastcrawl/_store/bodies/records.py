"""The five kinds of WARC record that the archive holds."""

from fastcrawl import _core
from fastcrawl._files.warc import Record
from fastcrawl._model.capture import ResponseHead
from fastcrawl._model.http import DOM_TYPE, Payload

_REQUEST = "application/http; msgtype=request"
_RESPONSE = "application/http; msgtype=response"
_IDENTICAL_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"


def warcinfo(file_name: str, date: str) -> Record:
    about = f"software: fastcrawl/{_core.VERSION}\r\nformat: WARC File Format 1.1\r\n".encode()
    fields = [*_first_fields("warcinfo", _core.warc_id(), date), ("Filename", file_name)]
    return Record(fields, "application/warc-fields", about)


def request(response_head: ResponseHead, content: bytes) -> Record:
    fields = _first_fields("request", _core.warc_id(), response_head.date)
    fields += ("Target-URI", response_head.url), ("Concurrent-To", response_head.id)
    return Record(fields, _REQUEST, content)


def response(head: ResponseHead, digest: str, payload: Payload, truncation: str | None = None) -> Record:
    fields = _first_fields("response", head.id, head.date)
    fields += ("Target-URI", head.url), ("Payload-Digest", digest)
    if truncation:
        fields.append(("Truncated", truncation))
    if head.is_http2:
        fields.append(("Protocol", "h2"))
    return Record(fields, _RESPONSE, head.lines, payload)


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
    return Record(fields, _RESPONSE, head.lines)


def _first_fields(kind: str, record_id: str, date: str) -> list[tuple[str, str]]:
    return [("Type", kind), ("Record-ID", record_id), ("Date", date)]
