"""A job folder, read: its records and its status."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastcrawl._files.folder import Folder
from fastcrawl._inputs.extractor import Function
from fastcrawl._jobs.status import Status, read_status
from fastcrawl._output.export import shapes, stored
from fastcrawl._output.export.tables import import_extra
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import read_options
from fastcrawl._store.catalog.catalog import RECORD_FIELDS, open_to_read

__all__ = ["Job", "Record", "Status"]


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
    due_at: str | None = None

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

    def records(
        self,
        *,
        extract: Function | str | None = None,
        select: Mapping[str, str] | Sequence[str] | str = (),
        each: str | None = None,
        extract_on: Sequence[str] | str = (),
    ) -> Iterator[Record]:
        """Those that the job holds when the first is asked for, in the order of their arrival.

        Given options of extraction, `data` comes anew from the stored bodies, in this process. The job
        is not changed.
        """
        options = {"extract": extract, "select": select, "each": each, "extract_on": extract_on}
        return (Record(**row) for row in self._rows(Settings(**read_options(options))))

    def to_pandas(self, *, items: bool = False, **extraction: Any) -> Any:
        """A DataFrame of the records, or with `items` of their items. Takes what `records` does."""
        pandas = import_extra("pandas", "pandas")
        rows = (record.as_dict() for record in self.records(**extraction))
        if items:
            return pandas.DataFrame([item for row in rows for item in shapes.items(row)] or {"url": []})
        frame = pandas.DataFrame(rows, columns=RECORD_FIELDS).astype({"status": "Int64", "size": "Int64"})
        for name in ("fetched_at", "changed_at", "due_at"):
            frame[name] = pandas.to_datetime(frame[name], utc=True, format="ISO8601")
        return frame

    def _rows(self, settings: Settings) -> Iterator[stored.Row]:
        with contextlib.closing(open_to_read(self._folder)) as db, self._folder.explaining():
            if settings == Settings():
                yield from (row for row, _ in stored.records(db, "1", with_places=False))
                return
            from fastcrawl._output.export.rework import Rework

            rework = Rework(self._folder, db, settings, ())
            yield from (rework.one(*work)[0] for work in stored.records(db, "1", with_places=True))

    def status(self) -> Status:
        with contextlib.closing(open_to_read(self._folder)) as db, self._folder.explaining():
            return read_status(self._folder, db)
