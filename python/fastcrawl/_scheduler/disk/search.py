"""Finds a queued URL in a job's files, without loading its frontier."""

import contextlib
import mmap
import sqlite3

import msgpack

from fastcrawl import _core
from fastcrawl._files.folder import Folder
from fastcrawl._model import Task
from fastcrawl._scheduler.disk import checkpoint
from fastcrawl._scheduler.disk import spill_store as shelf
from fastcrawl._store.catalog.journal import unpack_batch


def find_queued(folder: Folder, db: sqlite3.Connection, key: bytes, url: str) -> Task | None:
    """For a key that has no result. The depth is -1 if a running crawl keeps the details locked."""
    for (packed,) in db.execute("SELECT batch FROM journal WHERE instr(batch, ?) ORDER BY sequence", (key,)):
        for found in unpack_batch(0, packed).found:
            if spelling := dict(_core.unpack_links(found.links)).get(key):
                return Task(key, spelling, found.depth, found.referrer)
    if task := _task_in(folder.read(checkpoint.CURRENT) or b"", key) or _on_shelf(folder, key, url):
        return task
    with contextlib.suppress(OSError, ValueError), open(folder.path / checkpoint.SEEN_LOG, "rb") as file:
        if mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ).find(key) >= 0:
            return Task(key, url, -1, None)
    return None


def _on_shelf(folder: Folder, key: bytes, url: str) -> Task | None:
    query = (
        "SELECT value FROM entries WHERE (name = ?1 OR name BETWEEN ?2 AND ?2 || '!') AND instr(value, ?3)"
    )
    uri = f"{(folder.path / shelf.FILE).absolute().as_uri()}?mode=ro"
    with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(uri, 0.2, uri=True)) as db:
        for (value,) in db.execute(query, (_core.domain_of(url), _core.origin_of(url), key)):
            return _task_in(value, key)
    return None


def _task_in(content: bytes, key: bytes) -> Task | None:
    """A packed task is a one-byte list header and then its key."""
    start = content.find(msgpack.packb(key)) - 1
    with contextlib.suppress(ValueError, TypeError, msgpack.UnpackException):
        unpacker = msgpack.Unpacker()
        unpacker.feed(content[start : start + (1 << 24)] if start >= 0 else b"")
        return Task(*unpacker.unpack())
    return None
