"""Runs one export: chooses the rows that were asked for, and writes them in the format that was asked for."""

import contextlib
import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

from fastcrawl import _core
from fastcrawl._inputs.extractor import TRIAL_PAGES
from fastcrawl._jobs import saved_settings
from fastcrawl._jobs.commands import Commands
from fastcrawl._output.export import cdxj, columns, links, markdown_folder, sitemap, tables, wacz
from fastcrawl._output.export.content import ContentOptions, ContentReport
from fastcrawl._output.export.destination import open_output
from fastcrawl._output.export.files import write_jsonl
from fastcrawl._output.export.latest import latest_items
from fastcrawl._output.export.losses import Losses
from fastcrawl._output.export.options import FOLDER, TREES, ExportOptions
from fastcrawl._output.export.workers import Mapper, in_this_process, on_all_cores
from fastcrawl._settings import Settings
from fastcrawl._settings.selection import Selection
from fastcrawl._store.bodies.archive import short_segments
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.exports import ArchivedResponse, Row
from fastcrawl.errors import FastcrawlError, JobError, UsageError

if TYPE_CHECKING:
    from fastcrawl._output.export.reextract import Output, Reextractor

_NOUNS = {"cdxj": "entries", "wacz": "pages", "sitemap": "URLs", FOLDER: "Markdown files"} | dict.fromkeys(
    TREES, "files"
)

ShowProgress = Callable[[Iterable[Any], str, Callable[[], int] | None], Iterator[Any]]
"""Passes items through and shows the progress. It takes the items, their name and a way to count them."""


class Exporter:
    def __init__(
        self, catalog: Catalog, options: ExportOptions, warn: Callable[[str], None], *, may_fork: bool
    ) -> None:
        """Refuses what cannot be done, before anything is written. With `may_fork`, it uses all cores."""
        self._map: Mapper = on_all_cores if may_fork else in_this_process
        self._catalog = catalog
        self._options = options
        self._warn = warn
        self._added_fields = options.content.columns
        if options.which.changes:
            self._added_fields = ("change", *self._added_fields)
        self.summary = ""
        commands = Commands.of(catalog)
        self.losses = Losses(commands)
        job = f"the job in {catalog.folder}"
        if options.which.changes and not catalog.recrawls.latest().number:
            raise UsageError(f"{job} has had no recrawl, so no change; first: {commands.recrawl()}")
        if options.format == "parquet":
            tables.import_extra("pyarrow", "parquet")
        if options.format in ("cdxj", "wacz", *TREES) and not catalog.captures.last_id():
            raise JobError(f"{job} has no archive to index or to copy; crawl without --no-bodies.")
        self._settings = Settings()
        if options.links or options.content.indexable or options.format in TREES:
            self._settings = Settings(**saved_settings.load(catalog))
        if options.links and not self._settings.check_links:
            raise UsageError(f"{job} has kept no links; crawl into a new one with --check-links.")
        self._reextractor = None
        if options.content != ContentOptions() or options.extraction != Settings():
            from fastcrawl._output.export.reextract import Reextractor

            self._reextractor = Reextractor(catalog, options.extraction, options.content)
        elif short := short_segments(catalog):
            warn(f"{short[0]}. To see what is lost: {commands.on_job('verify')}")

    @property
    def noun(self) -> str:
        """What the rows are, for messages."""
        if self._options.format in _NOUNS:
            return _NOUNS[self._options.format]
        if self._options.links:
            return "links"
        return "items" if self._options.items else "records"

    def write(self, output: str, show_progress: ShowProgress) -> int:
        """Gives the number of rows or files. `-` is standard output."""
        if self._options.format == FOLDER:
            return markdown_folder.write(self._records(show_progress), output)
        if self._options.format in TREES:
            return self._write_tree(output, show_progress)
        if self._options.format == "sitemap":
            return sitemap.write(self._records(show_progress), output, self._catalog.folder.path, self._warn)
        folder = os.path.dirname(os.path.abspath(output))
        spool = folder if output != "-" and not folder.startswith("/dev") else None
        with open_output(output, self._catalog.folder.path) as file:
            return self._write_file(file, spool, show_progress)

    def _write_tree(self, root: str, show_progress: ShowProgress) -> int:
        from fastcrawl._output.export.mirror import Mirror

        is_mirror = self._options.format == "mirror"
        commands = Commands.of(self._catalog)
        if is_mirror and not self._settings.assets:
            self._warn(
                "the job has no images or styles, so the mirror loads them from the web. "
                f"To get them: {commands.run(assets=True)}"
            )
        if left_out := sum(gap.urls for gap in self._catalog.gaps.left_out().values()):
            self._warn(
                f"{left_out:,} files were not downloaded, because of their types. "
                f"To get them: {commands.run(files=True)}"
            )
        mirror = Mirror(self._catalog, self._settings, rewrites_links=is_mirror)
        return mirror.write(root, lambda files: show_progress(files, "files", None), self.losses)

    def _write_file(self, file: BinaryIO, spool: str | None, show_progress: ShowProgress) -> int:
        """CSV and Parquet rows wait in a temporary file in the folder `spool`."""
        options = self._options
        if options.format == "cdxj":
            return cdxj.write_sorted(show_progress(cdxj.lines(self._catalog), "responses", None), file)
        if options.format == "wacz":
            return wacz.write(
                self._catalog, show_progress(cdxj.lines(self._catalog), "responses", None), file
            )
        if options.links:
            rows, known = self._links(show_progress), links.COLUMNS
        elif options.items:
            rows = self._items(self._records(show_progress))
            known = {"url": str}
        else:
            rows = self._records(show_progress)
            known = columns.RECORD_COLUMNS | dict.fromkeys(self._added_fields, str)
        if options.format == "jsonl":
            return write_jsonl(rows, file)
        table = tables.Table(rows, known, spool)
        if options.format == "csv":
            tables.write_csv(table, file, self._warn)
        else:
            tables.write_parquet(table, file)
        return table.rows

    def _records(self, show_progress: ShowProgress) -> Iterator[Row]:
        exports, which = self._catalog.exports, self._options.which
        records = exports.records(which, with_responses=bool(self._reextractor))
        if self._options.format == FOLDER:
            records = (
                (row | {"key_space": response.spec.key_space if response else ""}, response)
                for row, response in records
            )
        shown = show_progress(records, "records", lambda: exports.count(which))
        if self._reextractor:
            return self._with_warnings(self._read_again(self._reextractor, shown, show_progress))
        return (row for row, _ in shown)

    def _read_again(
        self,
        reextractor: "Reextractor",
        records: Iterable[tuple[Row, ArchivedResponse | None]],
        show_progress: ShowProgress,
    ) -> Iterator["Output"]:
        from fastcrawl._output.export.reextract import Input
        from fastcrawl._output.export.templates import SiteTemplates

        options = self._options

        def size_of(given: Input) -> int:
            return given.row["size"] or 0

        if not options.content.needs_content:
            yield from self._map(reextractor.process, itertools.starmap(Input, records), size_of)
            return
        rules = self._settings.rules("any")

        def input_of(row: Row, response: ArchivedResponse | None) -> Input:
            template = templates.template_of(_core.origin_of(response.url)) if response else None
            original = None
            if options.content.indexable and row["duplicate_of"]:
                original = self._catalog.exports.response_of(rules.key(row["duplicate_of"]))
            return Input(row, response, template, original)

        with contextlib.closing(SiteTemplates(self._catalog, self._map)) as templates:
            templates.learn(options.which, lambda samples: show_progress(samples, "sites sampled", None))
            yield from self._map(reextractor.process, itertools.starmap(input_of, records), size_of)

    def _with_warnings(self, extracted: Iterable["Output"]) -> Iterator[Row]:
        """Stops an extractor that fails on all of its first pages, and warns of what looks wrong."""
        passed = failed = 0
        first_failure = ""
        unmatched = {Selection.parse(text).name: text for text in self._options.extraction.select}
        report = ContentReport(self._options.content)
        for row, trace, damage, outcome in extracted:
            report.add(row["url"], outcome)
            if damage:
                self.losses.add(row["url"], damage)
            if outcome.left_out:
                continue
            if trace:
                failed += 1
                first_failure = first_failure or f"On {row['url']}:\n{trace}"
            elif trace is not None:
                passed += 1
            if failed >= TRIAL_PAGES and not passed:
                break
            for item in columns.as_item_list(row["data"]):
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
        if count := self._catalog.exports.count_without_bodies():
            self._warn(
                f"{count:,} pages were crawled without keeping their bodies, and could not be read again."
            )

    def _items(self, records: Iterator[Row]) -> Iterator[Row]:
        if key := self._options.item_key:
            return latest_items(self._timed_items(records), key, self._warn)
        return (item for _, item in self._timed_items(records))

    def _timed_items(self, records: Iterator[Row]) -> Iterator[tuple[str, Row]]:
        has_any = False
        for record in records:
            for item in columns.item_rows(record, self._added_fields):
                has_any = True
                yield record["fetched_at"], item
        if not has_any and self._options.extraction == Settings():
            self._warn(
                "these records hold no items; --select or --extract takes them from the stored bodies."
            )

    def _links(self, show_progress: ShowProgress) -> Iterator[Row]:
        statuses = self._options.which.statuses
        verdicts: Counter[str] = Counter()
        for row in show_progress(links.LinkChecker(self._catalog, self._settings).rows(), "links", None):
            verdicts[row["verdict"]] += 1
            is_wanted = row["verdict"] == links.Verdict.BROKEN or not self._options.broken
            if is_wanted and (not statuses or row["status"] in statuses):
                yield row
        broken, unverified = verdicts[links.Verdict.BROKEN], verdicts[links.Verdict.UNVERIFIED]
        self.summary = f"{verdicts.total():,} links: {broken:,} broken, {unverified:,} unverified"
