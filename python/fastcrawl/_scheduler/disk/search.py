"""Finds a queued request in the Scheduler's files without loading the frontier, for `fastcrawl explain`."""

import contextlib
import mmap

import msgpack

from fastcrawl import _core
from fastcrawl._files.folder import Folder
from fastcrawl._model.request import Request
from fastcrawl._scheduler.disk import checkpoint, spill_store

UNKNOWN_DEPTH = -1


def find_queued(folder: Folder, key: bytes, url: str) -> Request | None:
    """The key must have no result. The depth is UNKNOWN_DEPTH if a running crawl keeps the file locked."""
    if request := _request_in(folder.read(checkpoint.CURRENT) or b"", key):
        return request
    spilled = spill_store.value_containing(folder, _core.domain_of(url), _core.origin_of(url), key)
    if request := _request_in(spilled or b"", key):
        return request
    with contextlib.suppress(OSError, ValueError), open(folder.path / checkpoint.SEEN_LOG, "rb") as file:
        if mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ).find(key) >= 0:
            return Request(key, url, UNKNOWN_DEPTH, referrer=None)
    return None


def _request_in(content: bytes, key: bytes) -> Request | None:
    """A packed request begins with a list header, and then its key."""
    if (start := content.find(msgpack.packb(key)) - 1) < 0:
        return None
    if content[start] <= len(Request._fields):
        # The header of a list with over 15 fields has three bytes, of which the last is their number.
        start -= 2
    with contextlib.suppress(ValueError, TypeError, msgpack.UnpackException):
        unpacker = msgpack.Unpacker()
        unpacker.feed(content[start : start + (1 << 24)])
        return Request.from_stored(unpacker.unpack())
    return None
