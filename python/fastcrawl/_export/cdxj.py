"""Writes the archive's index in the CDXJ format that pywb reads.

Replay tools tell the POSTs to one URL apart by their bodies, which the index has in the form of a query. The
rules for that are those of the IIPC's specification "CDX for non-GET requests", as pywb applies them.
"""

import base64
import contextlib
import email
import email.policy
import json
import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from urllib.parse import quote_from_bytes, unquote_plus, urlencode, urlsplit

from fastcrawl._archive.archive import Archive, ArchiveDamage, archive_of
from fastcrawl._catalog.captures import CaptureRow
from fastcrawl._export.allowed_archive import AllowedCaptures
from fastcrawl._export.purposes import UsageFilter
from fastcrawl._export.records import Context
from fastcrawl._files.temporary import Scratch
from fastcrawl._jobs.workers import ShowProgress
from fastcrawl._model.capture import Place
from fastcrawl._model.form_encoding import MULTIPART, PLAIN_TEXT, URLENCODED

MAX_QUERY_CHARS = 4096
_DEFAULT_PORTS = {"http": 80, "https": 443}
_WWW = re.compile(r"^www\d*\.")
_HEX_DIGITS = string.hexdigits.encode()
_UNESCAPED = string.punctuation.replace("%", "").replace("#", "")
_SESSION_FOLDERS = (
    re.compile(r"\((?:[a-z]\([a-z\d]{24}\))+\)"),
    re.compile(r"\([a-z\d]{24}\)"),
)
"""ASP.NET puts the id of a session without cookies into the path, in one of these forms."""
_SESSION_PARAMETERS = (
    re.compile(r"jsessionid=[a-z\d]{32}(?:&|$)"),
    re.compile(r"phpsessid=[a-z\d]{32}(?:&|$)"),
    re.compile(r"sid=[a-z\d]{32}(?:&|$)"),
    re.compile(r"aspsessionid[a-z]{8}=[a-z]{24}(?:&|$)"),
    re.compile(r"cfid=[^&]{1,100}+&cftoken=[^&]++(?:&|$)"),
)


def index_of(jobs: Sequence[UsageFilter], context: Context) -> Iterator[bytes]:
    """Gives the lines of the index of some jobs' archives, without the responses that are refused."""
    lines = (line for job in jobs for line in _allowed_lines(job, context.warn))
    return in_order(lines, context.show_progress)


def in_order(lines: Iterable[str], show_progress: ShowProgress) -> Iterator[bytes]:
    """Sorts the lines of an index in a temporary database, so that they need not fit in memory."""
    lines = show_progress(lines, "responses", None)
    with Scratch("CREATE TABLE lines (line)") as scratch:
        scratch.db.executemany("INSERT INTO lines VALUES (?)", zip(lines, strict=True))
        yield from (line.encode() for (line,) in scratch.db.execute("SELECT line FROM lines ORDER BY line"))


def _allowed_lines(job: UsageFilter, warn: Callable[[str], None]) -> Iterator[str]:
    archive = archive_of(job.catalog)
    if not job.purpose:
        yield from lines_of(archive, job.catalog.captures.all())
        return
    with AllowedCaptures(job) as allowed:
        yield from lines_of(archive, allowed)
    if allowed.without_payload:
        warn(
            f"{allowed.without_payload:,} entries are revisits of a refused response, and cannot be replayed "
            "from this index. A WACZ file holds their bodies."
        )


def lines_of(archive: Archive, captures: Iterable[CaptureRow]) -> Iterator[str]:
    """One line for each of these responses in an archive."""
    for capture in captures:
        fields = {
            "url": capture.url,
            "mime": "warc/revisit" if capture.original else capture.media_type or "unk",
            "status": str(capture.status),
            "digest": capture.digest.partition(":")[2],
            "length": str(capture.length),
            "offset": str(capture.offset),
            "filename": archive.name(capture.segment),
        }
        timestamp = re.sub("[^0-9]", "", capture.date)[:14]
        url = capture.url
        if capture.request_length:
            place = Place(capture.segment, capture.offset + capture.length, capture.request_length)
            # The entry of a lost response is of no use under any key.
            with contextlib.suppress(ArchiveDamage):
                head, body = archive.read_record(place)
                method, query = _request_as_query(head, bytes(body))
                fields |= {"method": method, "requestBody": query}
                url += f"{'&' if '?' in url else '?'}__wb_method={method}{query and '&'}{query}"
        yield f"{index_key(url)} {timestamp} {json.dumps(fields)}\n"


def _request_as_query(head: bytes, body: bytes) -> tuple[str, str]:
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


def index_key(url: str) -> str:
    """The key of a URL: `https://www.Example.com/A/?z=1&a=2` gives `com,example)/a?a=2&z=1`.

    A replay tool makes the same key, so this follows pywb and the Wayback Machine even where that is odd.
    """
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        # One odd URL must not cost the whole index. pywb cannot look such a URL up under any key.
        return url
    path = _with_minimal_escapes(parts.path)
    if start := _reversed_host(parts.hostname or ""):
        if port and port != _DEFAULT_PORTS.get(parts.scheme):
            start += f":{port}"
        start += ")"
        path = _without_dot_segments(path)
    else:
        # A page's DOM and its screenshot are archived under a URN.
        start = f"{parts.scheme}:"
    path = _without_session_folders(path)
    if path != "/":
        path = path.removesuffix("/")
    query = _sorted_query(_without_session_parameters(_with_minimal_escapes(parts.query)))
    return f"{start}{path}?{query}" if query else f"{start}{path}"


def _reversed_host(host: str) -> str:
    host = _WWW.sub("", host.replace("..", ".").strip("."))
    return ",".join(reversed(host.split(".")))


def _with_minimal_escapes(text: str) -> str:
    """Undoes all levels of percent-encoding, escapes only what must be, and gives that in lower case."""
    if "%" not in text:
        return quote_from_bytes(text.encode(), _UNESCAPED).lower()
    plain = bytearray()
    for byte in text.encode():
        plain.append(byte)
        # A decoded byte may itself complete an escape, as in `%25%32%35`.
        while plain[-3:-2] == b"%" and plain[-2] in _HEX_DIGITS and plain[-1] in _HEX_DIGITS:
            plain[-3:] = [int(plain[-2:], 16)]
    return quote_from_bytes(plain, _UNESCAPED).lower()


def _without_dot_segments(path: str) -> str:
    """Resolves `.` and `..`, and then drops empty segments. A `..` with nothing before it stays."""
    segments: list[str] = []
    for segment in path.split("/")[1:]:
        if segment == ".." and segments:
            segments.pop()
        elif segment != ".":
            segments.append(segment)
    return "/" + "/".join(filter(None, segments))


def _without_session_folders(path: str) -> str:
    """Drops the last session folder of each form that stands before the name of an ASP.NET page."""
    if ".aspx" not in path:
        return path
    for form in _SESSION_FOLDERS:
        segments = path.split("/")
        for number in reversed(range(len(segments))):
            if form.fullmatch(segments[number]):
                rest = "/".join(segments[number + 1 :])
                if ".aspx" in rest.partition("?")[0][1:]:
                    path = "/".join([*segments[:number], rest])
                    break
    return path


def _without_session_parameters(query: str) -> str:
    """Drops the last session parameter of each form. If that ends the query, the `&` before it stays."""
    for form in _SESSION_PARAMETERS:
        if match := form.search(query):
            while later := form.search(query, match.start() + 1):
                match = later
            query = query[: match.start()] + query[match.end() :]
    return query


def _sorted_query(query: str) -> str:
    return "&".join(sorted(query.split("&"), key=lambda parameter: parameter.split("=", 1)))
