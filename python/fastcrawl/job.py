"""A job folder, read: its records and its status."""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastcrawl.storage.database import RECORD_FIELDS, open_to_read
from fastcrawl.storage.folder import Folder
from fastcrawl.storage.status import Status, read_status

__all__ = ["Job", "Record", "Status"]

_ROWS = 1000


@dataclass(slots=True)
class Record:
    url: str
    status: int | None
    error: str | None
    depth: int
    referrer: str | None
    location: str | None
    fetched_at: str
    content_type: str | None
    encoding: str | None
    size: int | None
    title: str | None
    data: Any
    extract_error: str | None
    duplicate_of: str | None
    changed_at: str | None
    noindex: bool

    def as_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in RECORD_FIELDS}


class Job:
    """Can be read while its crawl runs."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        open_to_read(Folder(path)).close()
        self.path = Path(path).absolute()
        self._folder = Folder(self.path)

    def __repr__(self) -> str:
        return f"Job({str(self.path)!r})"

    def records(self) -> Iterator[Record]:
        """Those that the job holds when the first is asked for, in the order of their arrival."""
        # Short reads, so that a slow consumer does not keep a running crawl's log from being recycled.
        query = f"SELECT id, {', '.join(RECORD_FIELDS)} FROM pages WHERE id > ? AND id <= ? ORDER BY id"
        with contextlib.closing(open_to_read(self._folder)) as db, self._folder.explaining():
            last, (end,) = 0, db.execute("SELECT max(id) FROM pages").fetchone()
            while rows := db.execute(f"{query} LIMIT {_ROWS}", (last, end)).fetchall():
                last = rows[-1][0]
                for row in rows:
                    record = Record(*row[1:])
                    record.data, record.noindex = (
                        record.data and json.loads(record.data),
                        bool(record.noindex),
                    )
                    yield record

    def status(self) -> Status:
        with contextlib.closing(open_to_read(self._folder)) as db, self._folder.explaining():
            return read_status(self._folder, db)
