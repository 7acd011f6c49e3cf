"""Runs one export: chooses the rows that were asked for, and has their format write them."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from fastcrawl._bucket import is_bucket_url
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import RECORD_FIELDS, Row
from fastcrawl._content.chunks import CHUNK_FIELDS
from fastcrawl._export import links
from fastcrawl._export.destination import Upload
from fastcrawl._export.folder import ExportFolder
from fastcrawl._export.options import AUDIT_COLUMNS
from fastcrawl._export.purposes import RefusalCount, chosen_purpose, left_out_line
from fastcrawl._export.records import Context, JobRecords
from fastcrawl._export.rows import Rows
from fastcrawl._files.outputs import refuse_job_file
from fastcrawl._model.items import AMOUNT_FIELDS

if TYPE_CHECKING:
    from fastcrawl._export.changes import ChangedRows


class Exporter:
    """One export, of one job or of all the jobs of one crawl."""

    def __init__(self, catalogs: Sequence[Catalog], context: Context, *, is_quiet: bool = False) -> None:
        """Refuses what cannot be done, before anything is written. `is_quiet` is as for `Rows`."""
        options = context.options
        self.catalogs = catalogs
        self.context = context
        self.upload: Upload | None = None
        self.note = ""
        """What the format has to tell the user afterwards."""
        self.deleted = 0
        """The number of stale files that were deleted from a folder."""
        options.format.prepare(self)
        self.purpose = chosen_purpose(options.purpose, catalogs)
        self.jobs = [JobRecords(catalog, context, self.purpose) for catalog in catalogs]
        self._refusals = RefusalCount(are_chunks=bool(options.content.chunk_size))
        self._rows: Rows | ChangedRows | links.LinkRows = Rows(self.jobs, context, is_quiet=is_quiet)
        if options.links:
            self._rows = links.LinkRows(self.jobs[0].usage, context)
        elif options.changes:
            from fastcrawl._export import changes

            self._rows = changes.ChangedRows(self.jobs, context)

    @property
    def rows(self) -> Iterable[Row]:
        """The rows of the export. They can be read once."""
        content = self.context.options.content
        has_text = content.text or content.markdown or content.chunk_size
        return self._refusals.watching(self._rows) if has_text and not self.purpose else self._rows

    @property
    def summary(self) -> str:
        """What there is to tell of the rows, once they have been read."""
        return self._rows.summary

    def tell_of_refusals(self, tell: Callable[[str], None]) -> None:
        """Says how many pages were left out for the purpose, or how many refuse one. Call it at the end."""
        options = self.context.options
        if not self.purpose:
            if not options.purpose and (notice := self._refusals.notice()):
                tell(notice)
            return
        for warning in (each for job in self.jobs for each in job.usage.warnings()):
            tell(f"warning: {warning}")
        count = sum(job.usage.refused for job in self.jobs)
        # A spider's run tells its own count.
        if not options.spider and (count or options.purpose):
            tell(left_out_line(count, self.purpose))

    @property
    def noun(self) -> str:
        """What the export counts, for messages."""
        options = self.context.options
        if options.content.chunk_size:
            return "chunks"
        return options.format.noun or ("links" if options.links else "items" if options.items else "records")

    @property
    def columns(self) -> dict[str, type]:
        """The columns that every row has, with their types."""
        options = self.context.options
        if options.links:
            return links.COLUMNS
        if options.items:
            return {"url": str}
        if options.content.chunk_size:
            return CHUNK_FIELDS | dict.fromkeys(options.added_columns, str)
        added = ("change", *options.content.columns) if options.changes else options.content.columns
        return RECORD_FIELDS | dict.fromkeys(added, str) | (AUDIT_COLUMNS if options.audit else {})

    @property
    def amount_columns(self) -> tuple[str, ...]:
        """The columns whose texts are decimal numbers, unless --select has put something else there."""
        return AMOUNT_FIELDS if self.jobs[0].auto else ()

    def write(self, output: str) -> int:
        """Writes the export, and gives the number of rows or files. `-` is standard output."""
        format = self.context.options.format
        refuse_job_file(output)
        if not is_bucket_url(output):
            return format.write(self, output)
        self.upload = upload = Upload(output, is_folder=format.is_folder)
        # A process that has used a bucket cannot fork, so a worker makes this request.
        list(self.context.mapper(Upload.check, [upload], lambda _: 0))
        with upload.staged() as path:
            return format.write(self, path)

    @contextlib.contextmanager
    def open_folder(self, root: str, owners: Sequence[Catalog]) -> Iterator[ExportFolder]:
        kind, warn = self.context.options.format.name, self.context.warn
        with ExportFolder(root, owners, kind, warn, is_temporary=bool(self.upload)) as folder:
            yield folder
        self.deleted += folder.deleted
