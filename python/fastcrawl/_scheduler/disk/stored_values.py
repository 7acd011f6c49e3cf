"""Searches and changes the Scheduler's files as plain msgpack, without a Scheduler."""

import contextlib
import mmap
from collections.abc import Callable, Container, Iterator
from typing import Any

import msgpack

from fastcrawl import _core
from fastcrawl._files.folder import Folder
from fastcrawl._model.request import Request
from fastcrawl._scheduler.disk import checkpoint, spill_store

UNKNOWN_DEPTH = -1


def find_queued(folder: Folder, key: bytes, url: str) -> Request | None:
    """Finds a request that has no result. Its depth is UNKNOWN_DEPTH if a running crawl locks the file."""
    if request := _request_in(folder.read(checkpoint.CURRENT) or b"", key):
        return request
    spilled = spill_store.value_containing(folder, _core.domain_of(url), _core.origin_of(url), key)
    if request := _request_in(spilled or b"", key):
        return request
    with contextlib.suppress(OSError, ValueError), open(folder.path / checkpoint.SEEN_LOG, "rb") as file:
        log = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if any(log.find(mark) >= 0 for mark in _core.first_marks(key)):
            return Request(key, url, UNKNOWN_DEPTH, referrer=None)
    return None


def queued_urls(folder: Folder) -> Iterator[tuple[bytes, str]]:
    """The keys and URLs of the last checkpoint's requests, and of some that have left the queue since."""
    saved = checkpoint.read(folder, checkpoint.CURRENT)
    yield from _requests_in(saved.state if saved else None)
    for value in spill_store.values_without_lock(folder):
        yield from _requests_in(value)


def replace_texts(folder: Folder, change: Callable[[str], str], dropped_names: Container[str]) -> None:
    """Changes every text outside the queued requests, and deletes the dictionary keys that are named.

    No Scheduler may be running, and the two checkpoints must be of the same state.
    """

    def replaced(value: Any) -> Any:
        if isinstance(value, str):
            return change(value)
        if isinstance(value, dict):
            return {name: replaced(each) for name, each in value.items() if name not in dropped_names}
        if isinstance(value, list) and not _is_request(value):
            return list(map(replaced, value))
        if isinstance(value, bytes) and (inner := _unpacked(value)) is not None:
            return msgpack.packb(replaced(inner))
        return value

    spill_store.rewrite(folder, replaced)
    if saved := checkpoint.read(folder, checkpoint.CURRENT):
        for _ in (checkpoint.CURRENT, checkpoint.PREVIOUS):
            checkpoint.write(folder, saved._replace(state=replaced(saved.state)))


def _request_in(content: bytes, key: bytes) -> Request | None:
    """Finds a packed request by its key, which follows the header of its list."""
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


def _unpacked(value: bytes) -> Any:
    """A packed request, or a packed list that may hold some. It is None for any other bytes."""
    if b"http" in value and (0x90 <= value[0] <= 0x9F or value[0] in (0xDC, 0xDD)):
        with contextlib.suppress(ValueError, msgpack.UnpackException):
            return msgpack.unpackb(value)
    return None


def _is_request(value: list[Any]) -> bool:
    return len(value) >= 4 and isinstance(value[0], bytes) and isinstance(value[1], str)


def _requests_in(value: Any) -> Iterator[tuple[bytes, str]]:
    value = _unpacked(value) if isinstance(value, bytes) else value
    if isinstance(value, list) and _is_request(value):
        yield value[0], value[1]
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _requests_in(each)
