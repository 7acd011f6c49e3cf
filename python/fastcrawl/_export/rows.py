"""Makes the rows of an export of records, items or chunks."""

import hashlib
import json
import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from fastcrawl._catalog.exports import Row
from fastcrawl._export.indexable import with_duplicates_left_out
from fastcrawl._export.options import ContentOptions
from fastcrawl._export.records import Context, JobRecords, LeftOut, Outcome, Output
from fastcrawl._export.usage_columns import PLAIN_NAMES, USAGE, answers_of
from fastcrawl._files.temporary import Scratch
from fastcrawl._inputs.extractor import TRIAL_PAGES
from fastcrawl._model.items import Auto
from fastcrawl._settings import Settings
from fastcrawl._settings.selection import Selection
from fastcrawl.errors import FastcrawlError

_TABLE = """CREATE TABLE items (
    key TEXT, fields BLOB, url TEXT, fetched_at TEXT, item BLOB, UNIQUE (key, fields))"""
# Of the pages that agree on an item the least URL is named, so that a mere visit changes no row.
_ADD = """INSERT INTO items VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    fetched_at = max(fetched_at, excluded.fetched_at), url = min(url, excluded.url),
    item = iif(excluded.url < url, excluded.item, item)"""
_LATEST = """SELECT item FROM (
        SELECT rowid AS id, min(rowid) OVER same_key AS first,
            row_number() OVER (same_key ORDER BY fetched_at DESC, url DESC, rowid DESC) AS rank
        FROM items WINDOW same_key AS (PARTITION BY ifnull(key, rowid))
    ) JOIN items ON items.rowid = id WHERE rank = 1 ORDER BY first"""


class ContentReport:
    """Counts the outcomes of an export, to tell the user what was left out or went wrong."""

    def __init__(self, options: ContentOptions) -> None:
        self._selectors = options.selectors
        self._left_out: Counter[LeftOut] = Counter()
        self._errors: Counter[str] = Counter()
        self._first_urls: dict[str, str] = {}
        self._matches: Counter[str] = Counter()
        self._html_pages = 0

    def add(self, url: str, outcome: Outcome) -> None:
        if outcome.left_out:
            self._left_out[outcome.left_out] += 1
        if outcome.error:
            self._errors[str(outcome.error)] += 1
            self._first_urls.setdefault(str(outcome.error), url)
        if outcome.matched is not None:
            self._html_pages += 1
            self._matches.update(outcome.matched)

    def warnings(self) -> Iterator[str]:
        for error, count in self._errors.items():
            others = f" and {count - 1:,} more" if count > 1 else ""
            yield f"no content from {self._first_urls[error]}{others}: {error}."
        main = self._selectors.main
        if main and (misses := self._html_pages - self._matches[main]):
            yield (
                f"--main {main} matched nothing on {misses:,} of {self._html_pages:,} pages, "
                "whose content was found without it."
            )
        yield from (f"--drop {css} never matched." for css in self._selectors.drop if not self._matches[css])

    def summary(self) -> str:
        by_count = sorted(self._left_out.items(), key=lambda each: (-each[1], each[0]))
        counts = ", ".join(f"{count:,} {reason}" for reason, count in by_count)
        return counts and f"Left out: {counts}"


class Rows:
    """The records, the items or the chunks of an export's jobs. It can be iterated once."""

    def __init__(self, jobs: Sequence[JobRecords], context: Context, *, is_quiet: bool = False) -> None:
        """If it is quiet, it neither warns nor stops an extractor that keeps failing."""
        self._jobs = jobs
        self._options = context.options
        self._replay = context.replay
        self._is_quiet = is_quiet
        self._warn: Callable[[str], None] = (lambda _: None) if is_quiet else context.warn
        self.summary = ""
        self.on_conflict: Callable[[str], None] | None = None
        """It is called with each value of --item-key on whose item the pages disagree."""

    def __iter__(self) -> Iterator[Row]:
        records = self.records()
        if self._options.content.chunk_size:
            return (
                chunk for record in records for chunk in chunk_rows(record, self._options.content.page_fields)
            )
        if not self._options.items:
            return records
        auto = self._jobs[0].auto
        items = self._auto_items(records, auto) if auto else self._timed_items(records)
        if field := self._options.item_key:
            return self._latest_items(items, field)
        return (item for _, item in items)

    def records(self) -> Iterator[Row]:
        """The records from which the rows are made."""
        if self._replay:
            return self._replay(None)
        if not self._options.reads_bodies:
            return (row for job in self._jobs for row in job.as_stored())
        outputs: Iterator[Output] = (each for job in self._jobs for each in job.read_again())
        if self._options.content.indexable:
            outputs = with_duplicates_left_out(outputs)
        if self._is_quiet:
            return (output.row for output in outputs if not output.content.left_out)
        return self._with_warnings(outputs)

    def _with_warnings(self, extracted: Iterable[Output]) -> Iterator[Row]:
        """Stops an extractor that fails on all of its first pages, and warns of what looks wrong."""
        passed = failed = 0
        first_failure = ""
        unmatched = {Selection.parse(text).name: text for text in self._options.extraction.select}
        report = ContentReport(self._options.content)
        for row, trace, _, outcome in extracted:
            report.add(row["url"], outcome)
            if outcome.left_out:
                continue
            if trace:
                failed += 1
                first_failure = first_failure or f"On {row['url']}:\n{trace}"
            elif trace is not None:
                passed += 1
            if failed >= TRIAL_PAGES and not passed:
                break
            for item in as_item_list(row["data"]):
                if unmatched and isinstance(item, dict):
                    unmatched = {
                        name: text for name, text in unmatched.items() if item.get(name) in (None, [])
                    }
            yield row
        if failed and not passed:
            raise FastcrawlError(f"the extractor failed on each of the first {failed} pages. {first_failure}")
        if failed:
            self._warn(f"the extractor failed on {failed:,} of the pages. {first_failure}")
        for text in unmatched.values():
            self._warn(f"--select {text} never matched.")
        for warning in report.warnings():
            self._warn(warning)
        self.summary = report.summary()
        if count := sum(job.catalog.exports.count_without_bodies() for job in self._jobs):
            pages = f"{count:,} pages were crawled without keeping their bodies"
            self._warn(f"{pages}, and could not be read again.")

    def _timed_items(self, records: Iterator[Row]) -> Iterator[tuple[str, Row]]:
        has_any = False
        for record in records:
            for item in item_rows(record, self._options.content.page_fields):
                has_any = True
                yield record["fetched_at"], item
        are_stored = self._options.extraction == Settings() and not self._replay
        if not has_any and are_stored and not self._options.changes:
            advice = "--auto, --select or --extract takes them from the stored bodies"
            self._warn(f"these records hold no items; {advice}.")
        elif not has_any and (auto := self._options.extraction.auto):
            others = " or ".join(f"--auto {other}" for other in Auto if other != auto)
            self._warn(
                f"--auto found no {auto} on these pages. Try {others}, or have `fastcrawl learn` find "
                "selectors. Pages that scripts build need a crawl with --render auto."
            )

    def _auto_items(self, records: Iterator[Row], auto: Auto) -> Iterator[tuple[str, Row]]:
        from fastcrawl._export.merging import AutoTable

        options = self._options
        table = AutoTable(
            auto, options.content.page_fields, merges=not options.no_merge and not options.item_key
        )
        yield from table.rows(self._timed_items(self._with_finder_errors(records)))
        if table.merged:
            rows = "1 row that repeats" if table.merged == 1 else f"{table.merged:,} rows that repeat"
            merged = f"Merged {rows} an item; --no-merge keeps them all"
            self.summary = f"{self.summary}\n{merged}".lstrip()

    def _with_finder_errors(self, records: Iterator[Row]) -> Iterator[Row]:
        """Passes the records on, and then warns of those on which --auto has failed."""
        count, first = 0, ""
        for record in records:
            if record["extract_error"]:
                count += 1
                first = first or f"On {record['url']}, {record['extract_error']}"
            yield record
        if count:
            self._warn(f"items may be missing from {count:,} of the pages. {first}.")

    def _latest_items(self, items: Iterator[tuple[str, Row]], field: str) -> Iterator[Row]:
        """Keeps the latest item for each value of a field, and each item that lacks the field.

        The items come out in the order in which their values first came.
        """
        without_key = 0
        with Scratch(_TABLE) as scratch:
            for fetched_at, item in items:
                key = key_of(item, field)
                without_key += key is None
                fields = hashlib.blake2b(json.dumps(item | {"url": None}).encode(), digest_size=16).digest()
                scratch.db.execute(_ADD, (key, fields, item["url"], fetched_at, pickle.dumps(item)))
            if self.on_conflict:
                for (key,) in scratch.db.execute("SELECT key FROM items GROUP BY key HAVING count(key) > 1"):
                    self.on_conflict(key)
            yield from (pickle.loads(item) for (item,) in scratch.db.execute(_LATEST))
        if without_key:
            self._warn(f"{without_key:,} items have no {field}, which --item-key names, and were all kept.")


def key_of(item: Row, field: str) -> str | None:
    """The value of a row's field in JSON. An item's own `url` is `item_url` there, and `url` its page's."""
    value = item.get("item_url", item["url"]) if field == "url" else item.get(field)
    return None if value is None else json.dumps(value, sort_keys=True)


def as_item_list(data: object) -> list[object]:
    """A record's `data` as a list of items. It may be one item, a list of them, or None."""
    if data is None:
        return []
    return data if isinstance(data, list) else [data]


def fields_of_page(record: Row, fields: Sequence[str]) -> Row:
    """What each chunk or item of a record gets from it."""
    return {name: answers_of(record[name]) if name == USAGE else record[name] for name in fields}


def chunk_rows(record: Row, fields: Sequence[str]) -> Iterator[Row]:
    """A row for each chunk, with its page's `fields`."""
    page = fields_of_page(record, fields)
    return (chunk | page for chunk in record.get("chunks", ()))


def item_rows(record: Row, fields: Sequence[str] = ()) -> Iterator[Row]:
    """A row for each item, with its page's `url` and `fields`. A clashing name gets the prefix `item_`."""
    page = fields_of_page(record, fields)
    taken = {*page, *PLAIN_NAMES.values()} if USAGE in page else page.keys()
    for item in as_item_list(record["data"]):
        row = {"url": record["url"]}
        for name, value in _flatten(item if isinstance(item, dict) else {"value": item}):
            while name in row or name in taken:
                name = f"item_{name}"
            row[name] = value
        yield row | page


def _flatten(item: Row, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in item.items():
        if isinstance(value, dict) and value:
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
