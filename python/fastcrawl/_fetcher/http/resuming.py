"""Continues a large body that has broken off, with Range and If-Range (RFC 9110, sections 13.1.5 and 14).

The body is written to a file in the job folder as it arrives, so it also outlasts a kill.
"""

import contextlib
import fcntl
import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from fastcrawl import _core
from fastcrawl._archive.exchanges import MAX_BROKEN_OFF_BYTES
from fastcrawl._fetcher.http.responses import response_from_head
from fastcrawl._files import partial
from fastcrawl._files.folder import Folder
from fastcrawl._model.http import LARGE_BODY_BYTES, HttpResponse
from fastcrawl._model.routes import without_route
from fastcrawl._secrets.names import names_credential
from fastcrawl._settings.values import without_userinfo

MIN_PROGRESS = 64_000
"""An attempt that gains fewer bytes counts as failed. No range is shorter, or it would be drained."""
MIN_AGE_OF_STRONG_DATE = 60.0
"""A file may change twice within the second of its Last-Modified, and that header may come from another clock
than Date. So it identifies a version only if it is this much older (RFC 9110, section 8.8.2.2)."""
RANGE_HEADERS = ("Range", "If-Range")
_WITHOUT_RANGES = "HTTP/1.1 200 OK\r\nAccept-Ranges: none\r\n"


@dataclass(slots=True)
class PartialBody:
    """One attempt at a body that may have begun before, or may have to go on later."""

    _job: Path
    _key: bytes
    _request_url: str
    _max_bytes: int
    file: BinaryIO | None = None
    """It is locked while it is open, in case an expired lease is still at work."""
    _note: partial.Note | None = None
    _start: int = 0
    _is_appending: bool = False
    _has_started_over: bool = False

    @property
    def _url(self) -> str:
        return without_userinfo(without_route(self._request_url))

    def resume(self) -> dict[str, str]:
        """Gives the headers that ask for the rest of a body that has a file, if that can be done."""
        note = partial.Note.read(partial.paths_of(self._job, self._key)[1])
        if not note or note.url != self._url or note.size > self._max_bytes or not (file := self._lock()):
            return {}
        validator = _validator(_response_of(note))
        length = os.fstat(file.fileno()).st_size
        self._start = min(
            length if note.boot == _boot() else min(length, note.synced), note.size - MIN_PROGRESS
        )
        if not validator or self._start <= 0:
            self._start = 0
            return {}
        file.truncate(self._start)
        self._save(note._replace(boot=_boot(), synced=min(note.synced, self._start)))
        return {"Range": f"bytes={self._start}-", "If-Range": validator, "Accept-Encoding": "identity"}

    def file_for(self, response: HttpResponse) -> str | None:
        """Takes the headers from the transport, and gives the file to which the body is appended, if any."""
        if self._continues(response):
            self._is_appending = True
        elif (
            response.status == 200
            and (size := _size(response))
            and size <= self._max_bytes
            and (file := self._lock())
        ):
            self._has_started_over = os.fstat(file.fileno()).st_size > 0
            file.truncate(0)
            os.fsync(file.fileno())
            self._start, self._is_appending = 0, True
            self._save(partial.Note(self._url, size, _head_to_keep(response), _boot()))
        return self.file.name if self.file and self._is_appending else None

    def conclude(self, response: HttpResponse) -> HttpResponse | None:
        """The response as if it had come in one piece, or None if the request should be sent again."""
        assert self.file
        with self.file as file:
            if not self._is_appending:
                is_useless = self._start > 0 and response.status in (206, 416)
                if is_useless:
                    # The bytes stay until the next attempt replaces them, which then counts as starting over.
                    assert self._note
                    self._save(self._note._replace(head=_WITHOUT_RANGES))
                return None if is_useless else response
            assert self._note
            first, length = _response_of(self._note), len(response.body or b"")
            whole = response._replace(status=first.status, headers=first.headers, head_lines=first.head_lines)
            if length == self._note.size:
                return whole._replace(error=None, cause="") if self._start else response
            os.fsync(file.fileno())
            self._save(self._note._replace(synced=length))
            if _validator(first) and length - self._start >= MIN_PROGRESS and not self._has_started_over:
                return None
            # The next attempt may cut the file, so the part that is archived for now is read at once.
            kept = (response.body or b"")[:MAX_BROKEN_OFF_BYTES]
            return whole._replace(
                body=kept,
                error=response.error or "truncated",
                cause=response.cause or "the body was cut short",
            )

    def _continues(self, response: HttpResponse) -> bool:
        """Whether a response is the rest of the body. Some servers ignore If-Range, so that is checked."""
        if (
            response.status != 206
            or not self._start
            or not self._note
            or _core.content_codings(response.headers)
        ):
            return False
        match = re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.header("content-range") or "")
        etag, modified = _core.validators(response.headers)
        first_etag, first_modified = _core.validators(_response_of(self._note).headers)
        # A 206 must repeat the ETag, but may leave out Last-Modified (RFC 9110, section 15.3.7).
        is_same_file = etag == first_etag and modified in (None, first_modified)
        return (
            is_same_file
            and match is not None
            and (int(match[1]), int(match[2])) == (self._start, self._note.size)
        )

    def _lock(self) -> BinaryIO | None:
        if self.file is None:
            path, _ = partial.paths_of(self._job, self._key)
            Folder(self._job).make_folder(partial.SUBFOLDER)
            file = open(str(path), "ab")  # noqa: SIM115
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self.file = file
            except BlockingIOError:
                file.close()
        return self.file

    def _save(self, note: partial.Note) -> None:
        self._note = note
        note.write(partial.paths_of(self._job, self._key)[1])


def _size(response: HttpResponse) -> int | None:
    """The length of a body that is worth a file of its own. A compressed one may differ each time."""
    length = response.header("content-length") or ""
    is_plain = not _core.content_codings(response.headers) and "transfer-encoding" not in response.headers
    return (
        int(length)
        if is_plain and re.fullmatch("[0-9]{1,18}", length) and int(length) > LARGE_BODY_BYTES
        else None
    )


def _validator(response: HttpResponse) -> str | None:
    """The value for If-Range. It must be a strong validator, and may be a date only if there is no ETag."""
    etag, modified = _core.validators(response.headers)
    if (response.header("accept-ranges") or "").lower() == "none":
        return None
    if response.header("etag"):
        return etag if etag and not etag.upper().startswith("W/") else None
    modified_at = _core.http_date(modified or "")
    sent_at = _core.http_date(response.header("date") or "")
    if modified_at is None or sent_at is None:
        return None
    return modified if sent_at - modified_at >= MIN_AGE_OF_STRONG_DATE else None


def _head_to_keep(response: HttpResponse) -> str:
    return _core.archived_head(response.head_lines, None, names_credential).decode("latin-1")


def _response_of(note: partial.Note) -> HttpResponse:
    return response_from_head(f"{note.head}\r\n".encode("latin-1"))


@functools.cache
def _boot() -> str:
    with contextlib.suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return str(os.getpid())
