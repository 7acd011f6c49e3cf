"""The Staging database, which lists what the files of an import hold. No body is in it.

All files are read before anything is stored, because a revisit record may come before its original, a request
after its response, and an older capture after a newer one.
"""

import contextlib
import json
import pickle
import re
from collections import Counter
from typing import Any, NamedTuple

from fastcrawl import _core
from fastcrawl._fetcher.http import response_headers
from fastcrawl._files.temporary import Scratch
from fastcrawl._importer import messages
from fastcrawl._importer.messages import BadMessage, ResponseMessage
from fastcrawl._importer.records import BLOCK_BYTES, Digest
from fastcrawl._importer.sources import Fault, Found
from fastcrawl._model.capture import DOM_PREFIX, SCREENSHOT_PREFIX
from fastcrawl._model.http import HttpResponse, Spooling
from fastcrawl._model.request_options import RequestOptions
from fastcrawl._model.routes import route_in
from fastcrawl._model.times import iso_time, unix_time
from fastcrawl._settings.values import without_userinfo

MAX_KINDS = 32
"""A damaged or hostile file may have any number of record types. The further ones are counted together."""
_ROUNDING = 1e-5
"""It keeps a time such as .123 from being cut to .122 on its way through a float."""
_TRUNCATIONS = ("length", "time", "disconnect", "unspecified")


class Capture(NamedTuple):
    """A row of the table `captures`: a response, revisit or resource record, and what is to become of it."""

    id: int
    """The number of the record, counted through all files."""
    file: int
    offset: int
    address: bytes
    """The `Address` of its block, pickled."""
    kind: str
    """The record's type, or else the prefix of a DOM or a screenshot."""
    url: str
    date: str
    record_id: str | None = None
    concurrent_to: str | None = None
    status: int | None = None
    """It is None for a revisit record that takes its head from the original."""
    media_type: str | None = None
    content_type: str | None = None
    """The Content-Type field of a resource record."""
    location: str | None = None
    digest: str | None = None
    """That of the payload as the job stores it. A revisit record has none until it is resolved."""
    declared_digest: str | None = None
    truncation: str | None = None
    ip_address: str | None = None
    refers_to_id: str | None = None
    refers_to_url: str | None = None
    refers_to_date: str | None = None
    is_not_modified: bool = False
    original: int | None = None
    """For a revisit record: the id of the row that has its payload, or minus that of a capture in the job."""
    request: int | None = None
    key_space: str = ""
    page_url: str | None = None
    """The URL of its record. A route, or a redirect that belongs to it, makes that differ from `url`."""
    owner: int | None = None
    """The page with which it is archived, if it gets no record of its own."""
    key: bytes | None = None
    is_asset: bool = False
    round: int | None = None
    """It is None unless the capture is to become a version of its page."""


class StagedRequest(NamedTuple):
    """A row of the table `requests`."""

    id: int
    file: int
    address: bytes
    url: str
    record_id: str | None
    concurrent_to: str | None
    key_space: str
    accept: str | None


CAPTURE_COLUMNS = ", ".join(Capture._fields)
_TYPED_COLUMNS = ", ".join(
    # SQLite uses the index of a column that is compared with an id only if both have the same type.
    f"{name} INTEGER" if name in ("file", "request", "owner") else name
    for name in Capture._fields[1:]
)
_SCHEMA = f"""
    CREATE TABLE files (id INTEGER PRIMARY KEY, name BLOB, is_own, has_assets, began_at, rank);
    CREATE TABLE captures (id INTEGER PRIMARY KEY, {_TYPED_COLUMNS});
    CREATE TABLE requests (id INTEGER PRIMARY KEY, {", ".join(StagedRequest._fields[1:])});"""


def moment_of(date: str) -> float:
    """Returns the Unix time that a record and the archive will write as this very date."""
    return unix_time(date) + _ROUNDING


def fetch_url_of(uri: str) -> str | None:
    try:
        return without_userinfo(_core.resolve(uri))
    except ValueError:
        return None


class Staging(Scratch):
    """The tables `files`, `captures` and `requests`, and those that the later steps of an import add."""

    def __init__(self, spooling: Spooling) -> None:
        super().__init__(_SCHEMA)
        self._spooling = spooling
        self._file_name: str | None = None
        self._file = 0
        self._last_id = 0
        self.records: Counter[str] = Counter()
        """The number of sound records of each type."""

    def captures(self, condition: str, *values: object) -> Any:
        """Returns a cursor that gives a `Capture` for each row that meets a condition."""
        cursor = self.db.execute(f"SELECT {CAPTURE_COLUMNS} FROM captures WHERE {condition}", values)
        cursor.row_factory = lambda _, row: Capture._make(row)
        return cursor

    def capture(self, condition: str, *values: object) -> Capture | None:
        capture: Capture | None = self.captures(f"{condition} LIMIT 1", *values).fetchone()
        return capture

    def update(self, capture: Capture, **columns: object) -> None:
        assignments = ", ".join(f"{name} = ?" for name in columns)
        self.db.execute(f"UPDATE captures SET {assignments} WHERE id = ?", (*columns.values(), capture.id))

    def fault(self, capture: Capture, cause: str) -> Fault:
        name = self.value("SELECT name FROM files WHERE id = ?", capture.file)
        return Fault(pickle.loads(name), capture.offset, cause)

    def add(self, found: Found) -> Fault | None:
        """Lists a record, if it is of use. Returns what is wrong with it, if anything is."""
        name = found.file.removesuffix(" (inflated)")
        if name != self._file_name:
            self._file_name, self._file = name, self._file + 1
            self._insert("files", (self._file, pickle.dumps(name), False, True, None, None))
        try:
            doubt = self._add(found)
        except BadMessage as error:
            return found.fault(str(error))
        kind = found.record.kind[:32]
        self.records[kind if kind in self.records or len(self.records) < MAX_KINDS else "other"] += 1
        return found.fault(doubt) if doubt else None

    def _add(self, found: Found) -> str | None:
        record = found.record
        uri = record.uri("target-uri")
        prefix = next((each for each in (DOM_PREFIX, SCREENSHOT_PREFIX) if uri.startswith(each)), "")
        if record.kind == "warcinfo":
            self._note_writer(record.block.read(0, BLOCK_BYTES))
        if record.kind not in ("request", "response", "revisit", "resource"):
            return None
        if not uri:
            raise BadMessage("it has no WARC-Target-URI")
        if not uri.removeprefix(prefix).lower().startswith(("http:", "https:")):
            return None
        if not (url := fetch_url_of(uri.removeprefix(prefix))):
            raise BadMessage("its WARC-Target-URI is no valid URL")
        self._last_id += 1
        if record.kind == "request":
            self._add_request(found, url)
            return None
        if not (date := _date_of(record.fields.get("date", ""))):
            raise BadMessage("it has no valid WARC-Date")
        declared = Digest.parse(record.fields.get("payload-digest", ""))
        capture = Capture(
            id=self._last_id,
            file=self._file,
            offset=found.offset,
            address=pickle.dumps(found.address),
            kind=prefix or record.kind,
            url=url + route_in(uri) if prefix else url,
            date=date,
            record_id=record.uri("record-id") or None,
            concurrent_to=record.uri("concurrent-to") or None,
            declared_digest=declared and str(declared),
            ip_address=_if_matches(r"[0-9A-Fa-f.:]{2,45}", record.fields.get("ip-address", "")),
        )
        if record.kind == "revisit":
            self._insert("captures", self._as_revisit(capture, found))
            return None
        return self._add_payload(capture, found, declared)

    def _add_payload(self, capture: Capture, found: Found, declared: Digest | None) -> str | None:
        record = found.record
        if record.kind == "response":
            message = messages.read_response(record.block, self._spooling)
        else:
            capture = capture._replace(content_type=record.fields.get("content-type"))
            head = messages.head_of_resource(capture.content_type or "")
            body = messages.collect(record.block.pieces(), self._spooling)
            message = ResponseMessage(head._replace(body=body), record.block, is_cut=False)
        response, doubt = message.response, None
        truncation = record.fields.get("truncated") or ("disconnect" if message.is_cut else None)
        if "segment-number" in record.fields or (truncation and truncation not in _TRUNCATIONS):
            truncation = "unspecified"
        digest = _core.warc_digest(response.body or b"")
        is_checked = not truncation and digest != capture.declared_digest
        if declared and is_checked and not messages.has_payload_digest(message, declared, self._spooling):
            if not record.is_verified:
                raise BadMessage("its WARC-Payload-Digest does not match")
            doubt = "its WARC-Payload-Digest does not match; it is imported, since its WARC-Block-Digest does"
        capture = _with_head(capture, response)
        if not capture.is_not_modified:
            capture = capture._replace(digest=digest, truncation=truncation)
        self._insert("captures", capture)
        return doubt

    def _as_revisit(self, capture: Capture, found: Found) -> Capture:
        record = found.record
        capture = capture._replace(
            refers_to_id=record.uri("refers-to") or None,
            refers_to_url=fetch_url_of(record.uri("refers-to-target-uri")),
            refers_to_date=_date_of(record.fields.get("refers-to-date", "")),
            is_not_modified="not-modified" in record.fields.get("profile", ""),
        )
        # The standard lets a revisit record leave out the head too.
        with contextlib.suppress(BadMessage):
            capture = _with_head(capture, messages.read_response(record.block, self._spooling).response)
        if capture.status and not capture.is_not_modified and _is_of_nothing(capture.declared_digest):
            # A redirect, for one, often has no payload, and so needs no original.
            return capture._replace(digest=_core.warc_digest(b""))
        return capture

    def _add_request(self, found: Found, url: str) -> None:
        record = found.record
        if not record.block.length:
            return
        request = messages.read_request(record.block)
        row = StagedRequest(
            id=self._last_id,
            file=self._file,
            address=pickle.dumps(found.address),
            url=url,
            record_id=record.uri("record-id") or None,
            concurrent_to=record.uri("concurrent-to") or None,
            key_space=RequestOptions(method=request.method, body=request.body).key_space,
            accept=request.headers.get("Accept"),
        )
        self._insert("requests", row)

    def _note_writer(self, warcinfo: bytes) -> None:
        """Notes whether fastcrawl has written the file, and with --assets. No other setting is taken over."""
        if match := re.search(rb"(?m)^fastcrawl-settings: (.*)", warcinfo):
            with contextlib.suppress(ValueError, AttributeError, RecursionError):
                has_assets = json.loads(match[1]).get("assets") is True
                self.db.execute(
                    "UPDATE files SET is_own = 1, has_assets = ? WHERE id = ?", (has_assets, self._file)
                )

    def _insert(self, table: str, row: tuple[object, ...]) -> None:
        self.db.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)


def _with_head(capture: Capture, response: HttpResponse) -> Capture:
    """Adds what a response's head says. A 304 stands for the earlier response that it has confirmed."""
    if response.status == 304:
        return capture._replace(is_not_modified=True)
    location = None
    with contextlib.suppress(ValueError):
        location = response_headers.location(response, capture.url)
    media_type = _core.content_type(response.headers)[0]
    return capture._replace(status=response.status, media_type=media_type, location=location)


def _is_of_nothing(declared_digest: str | None) -> bool:
    digest = Digest.parse(declared_digest or "")
    return digest is not None and digest.is_of(iter(()))


def _date_of(field: str) -> str | None:
    """Returns a date in the form that the job stores, if it is valid."""
    try:
        return iso_time(moment_of(re.sub(r"^(\d{8})(\d{6})$", r"\1T\2", field)))
    except (ValueError, OverflowError):
        return None


def _if_matches(pattern: str, text: str) -> str | None:
    return text if re.fullmatch(pattern, text) else None
