"""Reads the records of one job for an export, with what is to be taken from their bodies."""

import contextlib
import copy
from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple, Self

from fastcrawl import _core
from fastcrawl._archive.archive import short_files
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.changes import Moment
from fastcrawl._catalog.exports import ArchivedResponse, Row
from fastcrawl._export.options import ExportOptions
from fastcrawl._export.purposes import UsageFilter
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.workers import Mapper, ShowProgress, in_this_process, without_progress
from fastcrawl._model.items import Auto
from fastcrawl._signals.statements import Purpose
from fastcrawl.errors import ContentError, JobError

if TYPE_CHECKING:
    from fastcrawl._jobs.templates import SiteTemplates

MAX_NAMED = 20


class Context(NamedTuple):
    """What all the parts of one export share."""

    options: ExportOptions
    warn: Callable[[str], None]
    mapper: Mapper = in_this_process
    show_progress: ShowProgress = without_progress
    replay: Callable[[str | None], Iterator[Row]] | None = None
    """Runs the spider of --spider, and gives a record for each item. It also writes a feed that is named."""
    audit: Callable[[Catalog], contextlib.AbstractContextManager[Callable[[Row], Row]]] | None = None
    """Opens a job's facts for --audit, and gives the function that adds their columns to a record."""


class LeftOut(StrEnum):
    NO_CONTENT = "without content"
    NOINDEX = "noindex"
    COPY = "copies"
    CANONICAL = "canonical elsewhere"
    LANGUAGE = "in another or an unknown language"


class Outcome(NamedTuple):
    """What an export must know about one page's content, beyond its row."""

    left_out: LeftOut | None = None
    error: ContentError | None = None
    matched: set[str] | None = None
    """The selectors that matched, or None if the page is not HTML."""
    canonical: str | None = None


class Output(NamedTuple):
    """A record, with what has come of reading its response."""

    row: Row
    trace: str | None = None
    """The extractor's traceback. It is empty if the extractor passed, and None if it was not called."""
    damage: str | None = None
    """Why the archive could not give the page's body, if it should have."""
    content: Outcome = Outcome()


class Losses:
    """The pages whose bodies could not be read. An export goes on, and names them at its end."""

    def __init__(self, catalog: Catalog) -> None:
        self._repair = Commands.of(catalog).on_job("verify", "--repair")
        self._count = 0
        self._urls: list[str] = []
        self._first_cause = ""

    def add(self, url: str, cause: str) -> None:
        self._count += 1
        self._first_cause = self._first_cause or cause
        if len(self._urls) < MAX_NAMED:
            self._urls.append(url)

    def lines(self) -> Iterator[str]:
        if self._count:
            yield f"the bodies of {self._count:,} pages could not be read:"
            yield from (f"  {url}" for url in self._urls)
            if self._count > MAX_NAMED:
                yield f"  and {self._count - MAX_NAMED:,} more"
            yield f"The first: {self._first_cause}."
            yield f"Put the job's archive back, or list them all and queue them again: {self._repair}"


class JobRecords:
    """The records of one job that an export asks for."""

    def __init__(self, catalog: Catalog, context: Context, purpose: Purpose | None) -> None:
        """Refuses options that this job cannot serve."""
        options = context.options
        self.catalog = catalog
        self._context = context
        self.losses = Losses(catalog)
        self.which = options.which
        self.usage = UsageFilter(catalog, purpose, reads_bodies=options.reads_bodies)
        self.templates: SiteTemplates | None = None
        """Unless they are given, it learns them."""
        self.on_damage: Callable[[str], None] = lambda url: None
        """It is called with the URL of each page whose body is lost."""
        self.auto = auto_of(catalog, options)
        if options.reads_bodies:
            from fastcrawl._export.reextract import Reextractor

            self._reextractor = Reextractor(catalog, options.extraction, options.content)
        elif short := short_files(catalog):
            context.warn(f"{short[0]}. To see what is lost: {Commands.of(catalog).on_job('verify')}")

    def as_of(self, moment: Moment) -> Self:
        """Gives the records as they were at a moment. Lost bodies of those versions are not reported."""
        earlier = copy.copy(self)
        earlier.catalog = self.catalog.as_of(moment)
        earlier.losses = Losses(self.catalog)
        reads_bodies = self._context.options.reads_bodies
        earlier.usage = UsageFilter(earlier.catalog, self.usage.purpose, reads_bodies=reads_bodies)
        return earlier

    def copies_of_refused(self) -> Iterator[str]:
        """The URLs of the allowed copies of refused pages, whose `duplicate_of` depends on each other."""
        if self.usage.purpose:
            self._read_old_signals()
            yield from self.usage.copies_of_refused()

    def as_stored(self) -> Iterator[Row]:
        self._read_old_signals()
        with self._audit_columns() as add_columns:
            yield from (add_columns(row) for row, _ in self._records())

    def read_again(self) -> Iterator[Output]:
        """Gives the records with what the options take from their bodies, and notes those that are lost."""
        self._read_old_signals()
        with self._audit_columns() as add_columns:
            for output in self._process():
                if output.damage:
                    self.losses.add(output.row["url"], output.damage)
                    self.on_damage(output.row["url"])
                add_columns(output.row)
                yield output

    def _read_old_signals(self) -> None:
        self.usage.read_ahead(self.which, self._context.mapper, self._context.show_progress)

    def _audit_columns(self) -> contextlib.AbstractContextManager[Callable[[Row], Row]]:
        audit = self._context.audit
        return audit(self.catalog) if audit else contextlib.nullcontext(lambda row: row)

    def _records(self) -> Iterator[tuple[Row, ArchivedResponse | None]]:
        exports, options = self.catalog.exports, self._context.options
        with_failures = options.reads_bodies and self._reextractor.uses_handlers
        records = self.usage.allowed(
            self.which, with_responses=options.reads_bodies, with_failures=with_failures
        )
        if options.format.is_folder:
            records = (
                (row | {"key_space": response.options.key_space if response else ""}, response)
                for row, response in records
            )
        return self._context.show_progress(records, "records", lambda: exports.count(self.which))

    def _process(self) -> Iterator[Output]:
        from fastcrawl._export.reextract import Input
        from fastcrawl._jobs.templates import SiteTemplates

        options, _, mapper, show_progress, *_ = self._context
        with contextlib.ExitStack() as stack:
            if not (templates := self.templates) and options.content.needs_content:
                templates = stack.enter_context(SiteTemplates(self.catalog, mapper))
                templates.learn(self.which, show_progress)
            inputs = (
                Input(row, response, templates.template_of(_core.origin_of(response.url)))
                if templates and response
                else Input(row, response)
                for row, response in self._records()
            )
            yield from mapper(self._reextractor.process, inputs, lambda given: given.row["size"] or 0)


def auto_of(catalog: Catalog, options: ExportOptions) -> Auto | None:
    """Gives the kind of an export's items, if they come of its own --auto or of the job's."""
    if not options.items or options.spider:
        return None
    auto = options.extraction.auto
    if not options.extraction.extracts_items:
        auto = catalog.meta.get("settings", {}).get("auto")
    return Auto(auto) if auto else None


def raise_if_bodies_were_lost(*jobs: JobRecords) -> None:
    if lines := [line for job in jobs for line in job.losses.lines()]:
        raise JobError("\n".join(lines))
