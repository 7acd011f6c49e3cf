"""One export: the rows that were asked for, in the format that was asked for."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

from fastcrawl._files.folder import Folder
from fastcrawl._inputs.extractor import TRIAL_PAGES
from fastcrawl._jobs.opening import saved_settings
from fastcrawl._jobs.recrawl import Recrawl
from fastcrawl._output.export import cdxj, changes, links, shapes, stored, tables
from fastcrawl._output.export.files import write_jsonl
from fastcrawl._output.export.stored import Row
from fastcrawl._settings import Settings
from fastcrawl._settings.selection import Selection
from fastcrawl._store.bodies.archive import Files
from fastcrawl.errors import FastcrawlError, JobError, UsageError

Meter = Callable[[Iterable[Any], str, Callable[[], int] | None], Iterator[Any]]
"""Takes what is read, its name and a way to count it, and shows the progress."""


class Request(NamedTuple):
    format: str
    extraction: Settings
    fields: tuple[str, ...]
    items: bool
    statuses: frozenset[int]
    links: bool
    broken: bool
    unique: bool
    changes: bool
    since: str | None


class Exporter:
    def __init__(
        self, folder: Folder, db: sqlite3.Connection, request: Request, warn: Callable[[str], None]
    ) -> None:
        """Refuses what cannot be done before anything is written."""
        self._folder, self._db, self._request, self._warn = folder, db, request, warn
        self.noun = "entries" if request.format == "cdxj" else "links" if request.links else "records"
        self.noun = "items" if request.items else self.noun
        self._added = ("change",) * request.changes + request.fields
        if request.changes and not Recrawl.of(db).number:
            raise UsageError(
                f"the job in {folder} has had no recrawl, so no change; run `fastcrawl recrawl` first."
            )
        self.summary = ""
        if request.format == "parquet":
            tables.import_extra("pyarrow", "parquet")
        if request.format == "cdxj" and not db.execute("SELECT 1 FROM captures LIMIT 1").fetchone():
            raise JobError(f"the job in {folder} has no archive to index; crawl without --no-bodies.")
        self._settings = Settings(**saved_settings(db, folder)) if request.links else Settings()
        if request.links and not self._settings.check_links:
            raise UsageError(
                f"the job in {folder} has kept no links; crawl into a new one with --check-links."
            )
        self._rework = None
        if request.fields or request.extraction != Settings():
            from fastcrawl._output.export.rework import Rework

            self._rework = Rework(folder, db, request.extraction, request.fields)

    def write(self, file: BinaryIO, spool: str | None, meter: Meter) -> int:
        """Gives the number of rows. A table waits in the folder `spool`."""
        request = self._request
        if request.format == "cdxj":
            lines = cdxj.in_order(
                meter(cdxj.entries(self._db, Files(self._folder, self._db)), "responses", None)
            )
            return sum(bool(file.write(line.encode())) for line in lines)
        rows, known = self._records(meter), shapes.RECORD_COLUMNS | dict.fromkeys(self._added, str)
        if request.links:
            rows, known = self._links(meter), links.COLUMNS
        elif request.items:
            rows, known = self._items(rows), {"url": str}
        if request.format == "jsonl":
            return write_jsonl(rows, file)
        table = tables.Table(rows, known, spool)
        if request.format == "csv":
            tables.write_csv(table, file, self._warn)
        else:
            tables.write_parquet(table, file)
        return table.rows

    def _records(self, meter: Meter) -> Iterator[Row]:
        statuses = ", ".join(map(str, sorted(self._request.statuses)))
        which = f"pages.status IN ({statuses})" if statuses else "1"
        which += " AND duplicate_of IS NULL" * self._request.unique
        change = changes.expression(self._db, self._request.since) if self._request.changes else None
        which += f" AND {change} IS NOT NULL" if change else ""
        work = stored.records(self._db, which, with_places=bool(self._rework), change=change)
        work = meter(work, "records", lambda: stored.count(self._db, which))
        if not self._rework:
            yield from (row for row, _ in work)
        else:
            yield from self._watched(self._rework.on_all_cores(work))

    def _watched(self, results: Iterable[tuple[Row, str | None]]) -> Iterator[Row]:
        """Stops an extractor that fails on all of its first pages, and warns of what looks wrong."""
        passed, failed, first = 0, 0, ""
        unmatched = {Selection.parse(text).name: text for text in self._request.extraction.select}
        for row, story in results:
            if story:
                failed, first = failed + 1, first or f"On {row['url']}:\n{story}"
            passed += story == ""
            if failed >= TRIAL_PAGES and not passed:
                break
            for item in shapes.listed(row["data"]) if unmatched else ():
                unmatched = {
                    name: text
                    for name, text in unmatched.items()
                    if not isinstance(item, dict) or item.get(name) is None
                }
            yield row
        if failed and not passed:
            raise FastcrawlError(f"the extractor failed on each of the first {failed} pages. {first}")
        if failed:
            self._warn(f"the extractor failed on {failed:,} of the pages. {first}")
        for text in unmatched.values():
            self._warn(f"--select {text} never matched.")
        query = "SELECT count(*) FROM pages WHERE capture IS NULL AND size AND status BETWEEN 200 AND 299"
        if bodiless := self._db.execute(query).fetchone()[0]:
            self._warn(
                f"{bodiless:,} pages were crawled without keeping their bodies, and could not be read again."
            )

    def _items(self, records: Iterator[Row]) -> Iterator[Row]:
        has_any = False
        for record in records:
            for item in shapes.items(record, self._added):
                has_any = True
                yield item
        if not has_any and self._request.extraction == Settings():
            self._warn(
                "these records hold no items; --select or --extract takes them from the stored bodies."
            )

    def _links(self, meter: Meter) -> Iterator[Row]:
        request, verdicts = self._request, Counter[str]()
        for row in meter(links.Links(self._db, self._settings).rows(), "links", None):
            verdicts[row["verdict"]] += 1
            if (not request.broken or row["verdict"] == links.BROKEN) and (
                not request.statuses or row["status"] in request.statuses
            ):
                yield row
        broken, unverified = verdicts[links.BROKEN], verdicts[links.UNVERIFIED]
        self.summary = f"{verdicts.total():,} links: {broken:,} broken, {unverified:,} unverified"
