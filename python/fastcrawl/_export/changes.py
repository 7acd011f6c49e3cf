"""`export --changes`: the difference between an export of a job as it was, and the same export of it now.

Both are made in the usual way, so the difference holds for any options. Their rows wait in a temporary
database, in groups. A group is all the rows of one URL, or the item that has one value of --item-key.
"""

import contextlib
import hashlib
import json
import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.changes import Moment
from fastcrawl._catalog.exports import FIELDS_OF_THE_VISIT, RECORD_FIELDS, Row
from fastcrawl._content.chunks import CHUNK_FIELDS
from fastcrawl._export.records import Context, JobRecords
from fastcrawl._export.rows import Rows, chunk_rows, fields_of_page, key_of
from fastcrawl._files.temporary import Scratch, ScratchSet
from fastcrawl._model.reasons import VisitOutcome
from fastcrawl._recrawl.comparison import TemplatePair, changed_pages, learn_templates, moment_of

_BEFORE, _AFTER = -1, 1

_TABLES = """
    CREATE TABLE groups (name TEXT PRIMARY KEY, logged TEXT, is_unknown INTEGER);
    CREATE TABLE rows (name TEXT, side INTEGER, identity TEXT, digest BLOB, row BLOB);
    CREATE INDEX rows_by_group ON rows (name, side);
    CREATE TABLE unreadable (url TEXT PRIMARY KEY);"""


class ChangeFeed(Scratch):
    """Compares the rows of two exports, group by group."""

    def __init__(self, *, are_items: bool, group_of: Callable[[Row], str]) -> None:
        self._are_items = are_items
        self._group_of = group_of
        self._ignored = FIELDS_OF_THE_VISIT
        super().__init__(_TABLES)

    def ignore(self, field: str) -> None:
        self._ignored |= {field}

    def note_logged(self, url: str, change: VisitOutcome) -> None:
        """Notes a page that a recrawl has found changed. It gets its rows even if they do not show that."""
        self.db.execute(
            "INSERT INTO groups VALUES (?1, ?2, 0) "
            "ON CONFLICT DO UPDATE SET logged = iif(ifnull(logged, ?2) = ?2, ?2, 'changed')",
            (url, change),
        )

    def note_unknown(self, group: str) -> None:
        """Notes a group whose earlier rows are not known for sure. It counts as different."""
        self.db.execute(
            "INSERT INTO groups VALUES (?, NULL, 1) ON CONFLICT DO UPDATE SET is_unknown = 1", (group,)
        )

    def note_unreadable(self, url: str) -> None:
        """Notes a page whose present version cannot be read. It gets no rows, so its earlier ones stay."""
        self.db.execute("INSERT OR IGNORE INTO unreadable VALUES (?)", (url,))

    def rows(self, before: Iterable[Row], after: Iterable[Row], blank: Row) -> Iterator[Row]:
        """Gives the rows of the groups that differ, with `change`. `blank` has None for each column."""
        self._add(after, _AFTER)
        self._add(before, _BEFORE)
        groups = "SELECT name, logged, is_unknown FROM groups ORDER BY rowid"
        for name, logged, is_unknown in self.db.execute(groups):
            if logged or is_unknown or self._differs(name):
                rows = self._rows_of(name, logged, blank, is_unknown=is_unknown)
                yield from (row for row in rows if not self._is_unreadable(row["url"]))

    def _add(self, rows: Iterable[Row], side: int) -> None:
        for row in rows:
            name = self._group_of(row)
            compared = row if self._are_items else self._compared_fields(row)
            digest = hashlib.blake2b(json.dumps(compared, sort_keys=True).encode(), digest_size=16).digest()
            self.db.execute("INSERT OR IGNORE INTO groups VALUES (?, NULL, 0)", (name,))
            values = name, side, self._identity(row), digest, pickle.dumps(row)
            self.db.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?)", values)

    def _compared_fields(self, record: Row) -> Row:
        fields = {name: value for name, value in record.items() if name not in self._ignored}
        # A record that was too old to have a usage has not changed by getting one that says nothing.
        fields["usage"] = record["usage"] if record["usage"] and record["usage"]["signals"] else None
        # A page that has sent us round for a cookie has its own URL as its location.
        return fields | {"location": record["location"] or record["url"]}

    def _identity(self, row: Row) -> str:
        """What tells the rows of one URL apart: an item's first field, or a record's request."""
        if self._are_items:
            return json.dumps(next((value for name, value in row.items() if name != "url"), None))
        return str(row.get("key_space", row["method"]))

    def _differs(self, name: str) -> bool:
        query = "SELECT 1 FROM rows WHERE name = ? GROUP BY digest HAVING sum(side) != 0"
        return bool(self.value(query, name))

    def _is_unreadable(self, url: str) -> bool:
        return bool(self.value("SELECT 1 FROM unreadable WHERE url = ?", url))

    def _rows_of(self, name: str, logged: str | None, blank: Row, *, is_unknown: bool) -> Iterator[Row]:
        """Gives the rows of a group that have left the export, and then all that it now has."""
        before, after = self._count(name, _BEFORE), self._count(name, _AFTER)
        if is_unknown and not before and not after and logged != VisitOutcome.NEW:
            yield _with_change(blank | {"url": name}, VisitOutcome.GONE)
        if before and (before, after) != (1, 1):
            for row in self._departed(name):
                known = {field: row[field] for field in ("url", "method", "key_space") if field in row}
                yield _with_change(row if self._are_items else blank | known, VisitOutcome.GONE)
        change = logged or VisitOutcome.CHANGED
        if not before and not is_unknown and (self._are_items or logged != VisitOutcome.GONE):
            change = VisitOutcome.NEW
        for (row,) in self.db.execute("SELECT row FROM rows WHERE name = ? AND side = ?", (name, _AFTER)):
            yield _with_change(pickle.loads(row), change)

    def _count(self, name: str, side: int) -> int:
        return int(self.value("SELECT count(*) FROM rows WHERE name = ? AND side = ?", name, side))

    def _departed(self, name: str) -> Iterator[Row]:
        """The earlier rows that the group no longer has, and that no row with their identity replaces."""
        totals = "SELECT {0}, -sum(side) FROM rows WHERE name = ? GROUP BY {0} HAVING sum(side) < 0"
        identities = Counter(dict(self.db.execute(totals.format("identity"), (name,))))
        digests = Counter(dict(self.db.execute(totals.format("digest"), (name,))))
        query = "SELECT identity, digest, row FROM rows WHERE name = ? AND side = ?"
        for identity, digest, row in self.db.execute(query, (name, _BEFORE)):
            if identities[identity] and digests[digest]:
                identities[identity] -= 1
                digests[digest] -= 1
                yield pickle.loads(row)


class ChunkFeed(ChangeFeed):
    """Compares the chunks of two exports by their ids. It takes records, and a group is those of one URL."""

    def __init__(self, fields: Sequence[str], *, has_purpose: bool) -> None:
        """`fields` are those of a record that each of its chunks gets."""
        super().__init__(are_items=False, group_of=lambda record: str(record["url"]))
        self._fields = fields
        self._has_purpose = has_purpose

    def _compared_fields(self, record: Row) -> Row:
        return {"chunks": record.get("chunks"), **fields_of_page(record, self._fields)}

    def _rows_of(self, name: str, logged: str | None, blank: Row, *, is_unknown: bool) -> Iterator[Row]:
        """If the earlier chunks are not known, a row without an id says that all of them are gone."""
        if self._is_unreadable(name):
            return
        before, after = {} if is_unknown else self._chunks(name, _BEFORE), self._chunks(name, _AFTER)
        if is_unknown and logged != VisitOutcome.NEW:
            yield _with_change(
                dict.fromkeys([*CHUNK_FIELDS, *self._fields]) | {"url": name}, VisitOutcome.GONE
            )
        for id, chunk in before.items():
            if id not in after:
                yield _with_change(chunk if after else self._of_departed_page(chunk), VisitOutcome.GONE)
        for id, chunk in after.items():
            if chunk != before.get(id):
                yield _with_change(chunk, VisitOutcome.CHANGED if id in before else VisitOutcome.NEW)

    def _of_departed_page(self, chunk: Row) -> Row:
        """With a purpose, a chunk whose page has left the export loses its text, which may be refused now."""
        return dict.fromkeys(chunk) | {"id": chunk["id"], "url": chunk["url"]} if self._has_purpose else chunk

    def _chunks(self, name: str, side: int) -> dict[str, Row]:
        records = self.db.execute("SELECT row FROM rows WHERE name = ? AND side = ?", (name, side))
        return {
            row["id"]: row for (record,) in records for row in chunk_rows(pickle.loads(record), self._fields)
        }


def _with_change(row: Row, change: str) -> Row:
    """Adds `change` to a row. An item's own field of that name gets the prefix `item_`."""
    renamed = "item_change"
    while renamed in row:
        renamed = f"item_{renamed}"
    own = {renamed if name == "change" else name: value for name, value in row.items()}
    return own | {"change": str(change)}


class ChangedRows:
    """The rows of `export --changes`. It runs both exports, each on the pages that may differ."""

    def __init__(self, jobs: Sequence[JobRecords], context: Context) -> None:
        self._jobs = jobs
        self._moments = [moment_of(job.catalog, context.options.since) for job in jobs]
        self._context = context
        self._options = context.options
        self.summary = ""

    def __iter__(self) -> Iterator[Row]:
        options = self._options
        with contextlib.ExitStack() as stack:
            feed = stack.enter_context(self._new_feed())
            urls = stack.enter_context(ScratchSet())
            for job, moment in zip(self._jobs, self._moments, strict=True):
                self._find_altered(job.catalog, moment, urls, feed)
            # A visit alone can make another page's item the latest.
            if not urls and not options.item_key:
                return
            earlier_jobs = []
            for job, moment in zip(self._jobs, self._moments, strict=True):
                earlier = job.as_of(moment)
                earlier_jobs.append(earlier)
                job.on_damage = feed.note_unreadable
                if not options.item_key:
                    earlier.on_damage = feed.note_unknown
                # With these options, a page's rows depend on those of any other page.
                if not options.item_key and not options.content.indexable and not job.auto:
                    self._narrow(earlier, job, urls, stack)
            before = Rows(earlier_jobs, self._context, is_quiet=True)
            if options.since:
                # Which page had been fetched last is known only for the moment before the last recrawl.
                before.on_conflict = feed.note_unknown
            blank = {} if options.items else dict.fromkeys([*RECORD_FIELDS, *options.content.columns])
            after = Rows(self._jobs, self._context)
            if options.content.chunk_size:
                yield from feed.rows(before.records(), after.records(), blank)
            else:
                yield from feed.rows(before, after, blank)

    def _new_feed(self) -> ChangeFeed:
        if self._options.content.chunk_size:
            return ChunkFeed(self._options.content.page_fields, has_purpose=bool(self._jobs[0].usage.purpose))
        return ChangeFeed(are_items=self._options.items, group_of=self._group_of)

    def _find_altered(self, catalog: Catalog, moment: Moment, urls: ScratchSet, feed: ChangeFeed) -> None:
        urls.update(catalog.changes.altered_urls(moment))
        if catalog.changes.has_gained_bodies(moment):
            # Format 1 kept no bodies and knew no copies, so that its first recrawl finds them is no change.
            feed.ignore("duplicate_of")
        for _, url, change in changed_pages(catalog, moment, self._context.mapper):
            if not self._options.item_key:
                feed.note_logged(url, change)
                if url not in urls:
                    # Formats before 8 logged a change, but did not keep the earlier record.
                    feed.note_unknown(url)
            urls.update([url])

    def _narrow(
        self, earlier: JobRecords, present: JobRecords, urls: ScratchSet, stack: contextlib.ExitStack
    ) -> None:
        """Restricts both exports of a job to the altered pages, and the sites whose template has changed."""
        for job in (earlier, present):
            urls.update(job.copies_of_refused())
        if self._options.content.needs_content:
            templates = stack.enter_context(
                learn_templates(earlier.catalog, present.catalog, urls, self._context.mapper)
            )
            earlier.templates, present.templates = templates.then, templates.now
            urls.update(_with_another_template(present.catalog, templates))
        earlier.which = present.which = self._options.which._replace(urls=urls.__contains__)

    def _group_of(self, row: Row) -> str:
        key = self._options.item_key and key_of(row, self._options.item_key)
        return key or str(row["url"])


def _with_another_template(catalog: Catalog, templates: TemplatePair) -> Iterator[str]:
    for row, response in catalog.exports.records(templates.records, with_responses=True):
        if response:
            old, new = templates.of(response.url)
            if old != new:
                yield row["url"]
