"""Encodes a form's entries as a browser does, and finds the fields in a request's body."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import parse_qsl, quote_plus

from fastcrawl import _core

URLENCODED = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
PLAIN_TEXT = "text/plain"
_BOUNDARY_START = "----fastcrawl"
BOUNDARY = re.compile(_BOUNDARY_START + "[0-9a-f]{24}")

# Each of these captures what comes before a value, the name of its field, and the value.
URLENCODED_FIELD = re.compile(r"((?:^|[?&])([^=&?\s]{1,200})=)([^&#]+)")
JSON_FIELD = re.compile(r'("([^"\\]{1,200})"\s*:\s*")((?:[^"\\]|\\.)++)')
_MULTIPART_FIELD = re.compile(r'(; name="([^"\r\n]{1,200})"\r\n\r\n)([^\r]*)')
_PLAIN_FIELD = re.compile(r"(^([^=\r\n]{1,200})=)([^\r\n]+)", re.MULTILINE)

Fields = Mapping[str, object] | Iterable[tuple[str, object]]
"""Values by name, as the user gives them. A list sends its name several times, and None not at all."""


class Entry(NamedTuple):
    name: str
    value: str
    is_file: bool = False
    """Whether it stands for a file input, in which no file is chosen."""


def pairs_of(fields: Fields) -> list[tuple[str, object]]:
    if isinstance(fields, str | bytes):
        raise TypeError("a form's fields are a dict; give text that is already encoded as body")
    return [(str(name), value) for name, value in (fields.items() if isinstance(fields, Mapping) else fields)]


def entries_of(fields: Fields) -> list[Entry]:
    """Makes a form's entries. Raises TypeError for a value that is neither text nor a number."""
    entries = []
    for name, given in pairs_of(fields):
        for value in given if isinstance(given, list | tuple) else [given]:
            if isinstance(value, bool):
                entries.append(Entry(name, "true" if value else "false"))
            elif isinstance(value, str | int | float):
                entries.append(Entry(name, str(value)))
            elif value is not None:
                raise TypeError(f"the field {name} must be text or a number, not a {type(value).__name__}")
    return entries


def query(entries: Sequence[Entry], charset: str = "UTF-8") -> str:
    def escaped(text: str) -> str:
        return quote_plus(_bytes(text, charset), safe="*").replace("~", "%7E")

    return "&".join(f"{escaped(entry.name)}={escaped(entry.value)}" for entry in entries)


def body(entries: Sequence[Entry], media_type: str, charset: str) -> tuple[bytes, str]:
    """Gives the body and its Content-Type."""
    if media_type == MULTIPART:
        return _multipart(entries, charset)
    if media_type == PLAIN_TEXT:
        return b"".join(_bytes(f"{each.name}={each.value}\n", charset) for each in entries), PLAIN_TEXT
    return query(entries, charset).encode(), URLENCODED


def _multipart(entries: Sequence[Entry], charset: str) -> tuple[bytes, str]:
    parts = []
    for entry in entries:
        name = re.sub(rb'[\r\n"]', lambda match: b"%%%02X" % ord(match[0]), _bytes(entry.name, charset))
        head = b'Content-Disposition: form-data; name="%s"' % name
        if entry.is_file:
            head += b'; filename=""\r\nContent-Type: application/octet-stream'
        parts.append(head + b"\r\n\r\n" + _bytes(entry.value, charset))
    boundary = boundary_for(b"".join(parts)).encode()
    content = b"".join(b"--%s\r\n%s\r\n" % (boundary, part) for part in parts) + b"--%s--\r\n" % boundary
    return content, f"{MULTIPART}; boundary={boundary.decode()}"


def boundary_for(content: bytes) -> str:
    """Derives a boundary from the parts. A random one would give the same form a new key each time."""
    return _BOUNDARY_START + hashlib.blake2b(content, digest_size=12).hexdigest()


def field_pattern(media_type: str, text: str) -> re.Pattern[str]:
    """The pattern that matches each field of a body that has text as its value."""
    if "multipart" in media_type:
        return _MULTIPART_FIELD
    if text.lstrip().startswith(("{", "[")):
        return JSON_FIELD
    return _PLAIN_FIELD if PLAIN_TEXT in media_type else URLENCODED_FIELD


def fields_in(media_type: str, content: bytes) -> list[tuple[str, str]]:
    """The names and values in a body. Of JSON, those are at the top of an object or of each in a list."""
    if "urlencoded" in media_type:
        return parse_qsl(content.decode(errors="replace"), keep_blank_values=True)
    if "multipart" in media_type:
        return [(match[2], match[3]) for match in _MULTIPART_FIELD.finditer(content.decode(errors="replace"))]
    try:
        parsed = json.loads(content)
    except (ValueError, RecursionError):
        return []
    objects = [each for each in (parsed if isinstance(parsed, list) else [parsed]) if isinstance(each, dict)]
    pairs = (pair for each in objects for pair in each.items())
    return [(name, str(value)) for name, value in pairs if isinstance(value, str | int)]


def _bytes(text: str, charset: str) -> bytes:
    without_surrogates = text.encode(errors="replace").decode()
    return _core.encode(re.sub(r"\r\n|\r|\n", "\r\n", without_surrogates), charset)
