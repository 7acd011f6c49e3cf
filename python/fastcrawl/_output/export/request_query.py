"""Writes a request's body as a query, which is how replay tools tell the POSTs to one URL apart.

The rules are those of the IIPC's specification "CDX for non-GET requests", as pywb applies them.
"""

import base64
import email
import email.policy
import json
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote_plus, urlencode

from fastcrawl._model.form_encoding import MULTIPART, PLAIN_TEXT, URLENCODED

MAX_QUERY_CHARS = 4096


def request_as_query(head: bytes, body: bytes) -> tuple[str, str]:
    """Gives the method and the query of an archived request."""
    request_line, _, header_lines = head.partition(b"\r\n")
    method = request_line.split()[0].decode()
    if method not in ("POST", "PUT") or not body:
        return method, ""
    content_type = email.message_from_bytes(header_lines).get("Content-Type", "")
    try:
        query = _query(content_type, body)
    except (ValueError, RecursionError):
        query = "" if content_type.startswith("application/json") else _opaque(body)
    return method, query[:MAX_QUERY_CHARS]


def _query(content_type: str, body: bytes) -> str:
    if content_type.startswith(URLENCODED):
        return unquote_plus(body.decode())
    if content_type.startswith(MULTIPART):
        return urlencode(list(_parts(content_type, body)))
    if content_type.startswith(("application/json", PLAIN_TEXT)):
        return urlencode(list(_numbered(_leaves(json.loads(body), ""))))
    return _opaque(body)


def _opaque(body: bytes) -> str:
    return f"__wb_post_data={base64.b64encode(body).decode()}"


def _parts(content_type: str, body: bytes) -> Iterator[tuple[str, str | bytes]]:
    whole = f"Content-Type: {content_type}\r\n\r\n".encode() + body
    for part in email.message_from_bytes(whole, policy=email.policy.HTTP).iter_parts():
        value = part.get_payload(decode=True)
        if isinstance(value, bytes):
            name = str(part.get_param("name", header="Content-Disposition"))
            yield name, value if part.get_filename() else value.decode(errors="replace")


def _leaves(value: object, name: str) -> Iterator[tuple[str, str]]:
    """Each plain value with the name of its innermost key, written as JavaScript would."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _leaves(each, key)
    elif isinstance(value, list):
        for each in value:
            yield from _leaves(each, name)
    elif name:
        number = int(value) if isinstance(value, float) and value.is_integer() else value
        yield name, value if isinstance(value, str) else json.dumps(number)


def _numbered(pairs: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    counts: Counter[str] = Counter()
    for name, value in pairs:
        counts[name] += 1
        yield name if counts[name] == 1 else f"{name}.{counts[name]}_", value
