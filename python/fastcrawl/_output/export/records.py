"""Reads the records of one job for an export, with what is to be taken from their bodies."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from fastcrawl import _core
from fastcrawl._jobs import saved_settings
from fastcrawl._jobs.commands import Commands
from fastcrawl._output.export.losses import Losses
from fastcrawl._output.export.options import FOLDER, TREES, ExportOptions
from fastcrawl._output.export.workers import Mapper
from fastcrawl._settings import Settings
from fastcrawl._store.bodies.archive import short_files
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.exports import ArchivedResponse, Row
from fastcrawl.errors import UsageError

if TYPE_CHECKING:
    from fastcrawl._output.export.reextract import Output

ShowProgress = Callable[[Iterable[Any], str, Callable[[], int] | None], Iterator[Any]]
"""Passes items through and shows the progress. It takes the items, their name and a way to count them."""


class JobRecords:
    def __init__(
        self, catalog: Catalog, options: ExportOptions, warn: Callable[[str], None], mapper: Mapper
    ) -> None:
        """Refuses options that this job cannot serve."""
        self.catalog = catalog
        self._options = options
        self._map = mapper
        commands = Commands.of(catalog)
        self.losses = Losses(commands)
        job = f"the job in {catalog.folder}"
        if options.which.changes and not catalog.recrawls.latest().number:
            raise UsageError(f"{job} has had no recrawl, so no change; first: {commands.recrawl()}")
        self.settings = Settings()
        if options.links or options.content.indexable or options.format in TREES:
            self.settings = Settings(**saved_settings.load(catalog))
        if options.links and not self.settings.check_links:
            raise UsageError(f"{job} has kept no links; crawl into a new one with --check-links.")
        if options.reads_bodies:
            from fastcrawl._output.export.reextract import Reextractor

            self._reextractor = Reextractor(catalog, options.extraction, options.content)
        elif short := short_files(catalog):
            warn(f"{short[0]}. To see what is lost: {commands.on_job('verify')}")

    def as_stored(self, show_progress: ShowProgress) -> Iterator[Row]:
        return (row for row, _ in self._records(show_progress))

    def read_again(self, show_progress: ShowProgress) -> Iterator["Output"]:
        """For options that read the bodies. It notes those that are lost."""
        for output in self._process(show_progress):
            if output.damage:
                self.losses.add(output.row["url"], output.damage)
            yield output

    def _records(self, show_progress: ShowProgress) -> Iterator[tuple[Row, ArchivedResponse | None]]:
        exports, which = self.catalog.exports, self._options.which
        records = exports.records(which, with_responses=self._options.reads_bodies)
        if self._options.format == FOLDER:
            records = (
                (row | {"key_space": response.spec.key_space if response else ""}, response)
                for row, response in records
            )
        return show_progress(records, "records", lambda: exports.count(which))

    def _process(self, show_progress: ShowProgress) -> Iterator["Output"]:
        from fastcrawl._output.export.reextract import Input
        from fastcrawl._output.export.templates import SiteTemplates

        options, records = self._options, self._records(show_progress)

        def size_of(given: Input) -> int:
            return given.row["size"] or 0

        if not options.content.needs_content:
            yield from self._map(self._reextractor.process, itertools.starmap(Input, records), size_of)
            return
        rules = self.settings.rules("any")

        def input_of(row: Row, response: ArchivedResponse | None) -> Input:
            template = templates.template_of(_core.origin_of(response.url)) if response else None
            original = None
            if options.content.indexable and row["duplicate_of"]:
                original = self.catalog.exports.response_of(rules.key(row["duplicate_of"]))
            return Input(row, response, template, original)

        with contextlib.closing(SiteTemplates(self.catalog, self._map)) as templates:
            templates.learn(options.which, lambda samples: show_progress(samples, "sites sampled", None))
            yield from self._map(self._reextractor.process, itertools.starmap(input_of, records), size_of)
