"""`Job`, which reads a job folder, and the `Record`, `Chunk` and `Status` objects that it gives."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from fastcrawl._audit.facts.columns import with_audit
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import Row
from fastcrawl._catalog.record import Record
from fastcrawl._content.chunks import Chunk
from fastcrawl._export.formats import EXTRACTION
from fastcrawl._export.frames import frame_of
from fastcrawl._export.options import (
    ContentKeywords,
    ExportKeywords,
    ExportOptions,
    SpiderOptions,
    parse_time,
    read_export_options,
    read_row_options,
)
from fastcrawl._export.records import Context, auto_of, raise_if_bodies_were_lost
from fastcrawl._files.folder import Folder
from fastcrawl._inputs.extractor import Function
from fastcrawl._jobs.status import Status, read_status
from fastcrawl._jobs.steering import ChangeKeywords
from fastcrawl._model.items import AMOUNT_FIELDS
from fastcrawl._settings.extras import import_extra
from fastcrawl._settings.keywords import AutoKind
from fastcrawl._spiders.exporting import with_spider

if TYPE_CHECKING:
    from fastcrawl._audit.checks.audit import AuditResult
    from fastcrawl._content.html_page import Template
    from fastcrawl._jobs.patterns.whole_job import Pattern
    from fastcrawl._jobs.steering.command import Steered
    from fastcrawl._jobs.takedown import Removal
    from fastcrawl._jobs.templates import PageTemplates
    from fastcrawl._learn.learnt import Learnt
    from fastcrawl._search.index import Hit, SearchIndex
    from fastcrawl.page import FetchedPage

__all__ = ["Chunk", "Job", "Record", "Status"]


class Job:
    """A job folder, opened for reading. It can be read while its crawl is running.

    Args:
        path: The folder that `crawl` or `fastcrawl run` wrote to.

    Raises:
        JobError: The folder holds no job, or one from a newer fastcrawl.

    Example:
        print(fastcrawl.Job("shop").status().fetched)
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        with Catalog.reading(Folder(path)):
            self.path = Path(path).absolute()
        self._folder = Folder(self.path)
        self._indexes: dict[bool, SearchIndex] = {}

    def __repr__(self) -> str:
        return f"Job({str(self.path)!r})"

    def records(
        self,
        *,
        auto: AutoKind = None,
        extract: Function | str | None = None,
        select: Mapping[str, str] | Sequence[str] | str = (),
        each: str | None = None,
        extract_on: Sequence[str] | str = (),
        extract_timeout: float | str | None = None,
        text: bool = False,
        **content: Unpack[ContentKeywords],
    ) -> Iterator[Record]:
        """Reads the records one at a time, in the order in which they were stored.

        With `auto`, `extract` or `select`, `data` is extracted anew from the archive, in this process. The
        job is unchanged.

        Args:
            auto: "product", "list" or "table", for those items with no selectors.
            extract: A function that takes a `FetchedPage` and gives items, or "FILE.py:FUNCTION".
            select: CSS selectors by the name of the field that each fills.
            each: A CSS selector of which every match is one item for `select`.
            extract_on: Regular expressions. Only pages whose URL matches one are extracted from.
            extract_timeout: The time for one call of `extract`, if this is the main thread. It is 60 seconds.
            text: Whether to read the main content as plain text.
            **content: The other options of `export` that choose pages or add content, such as `markdown`.
                `purpose` leaves out the pages that refuse it, and is by default that of the crawl.

        Returns:
            An iterator over the records that the job holds when the first one is asked for.

        Raises:
            UsageError: An argument cannot be used.
            JobError: The job is damaged, or it kept no bodies to read. If only some bodies are lost,
                this is raised after the last record.

        Example:
            prices = [record.data for record in job.records(select={"price": ".price"}) if record.data]
        """
        extraction = {
            "auto": auto,
            "extract": extract,
            "select": select,
            "each": each,
            "extract_on": extract_on,
        }
        keywords = {**extraction, "extract_timeout": extract_timeout, "text": text, **content}
        options = read_row_options("records", keywords, ("text", *EXTRACTION))._replace(items=False)
        added = options.added_columns
        return (Record(**row, _added=added) for row in self._rows(options))

    def chunks(self, *, chunk_size: int | None = None, **content: Unpack[ContentKeywords]) -> Iterator[Chunk]:
        """Reads the sections of the pages one at a time, as `fastcrawl export --chunks` writes them.

        Args:
            chunk_size: The most bytes of Markdown in a chunk. The default is 2,000.
            **content: The options of `export` that choose pages or shape their content, with underscores.

        Returns:
            An iterator over the chunks, page by page.

        Raises:
            UsageError: An argument cannot be used.
            JobError: The job is damaged, or it kept no bodies. If only some bodies are lost, this is raised
                after the last chunk.

        Example:
            texts = {chunk.id: chunk.markdown for chunk in job.chunks(indexable=True, no_link_targets=True)}
        """
        keywords = {**content, "chunks": True, "chunk_size": chunk_size}
        options = read_row_options("chunks", keywords, ("chunks", "chunk_size"))
        added = options.added_columns
        return (Chunk(**row, _added=added) for row in self._rows(options))

    def to_pandas(self, *, items: bool = False, chunks: bool = False, **options: Any) -> Any:
        """Reads the job into a pandas DataFrame.

        Args:
            items: Whether to give a row for each item, instead of one for each record. `auto` implies it.
            chunks: Whether to give a row for each chunk.
            **options: The arguments of `records` or of `chunks`, and `item_key`, `no_merge` and `spider`.

        Returns:
            A `pandas.DataFrame`.

        Raises:
            UsageError: pandas is not installed, or an argument cannot be used.
            JobError: The job is damaged, or it kept no bodies to read.

        Example:
            job.to_pandas(items=True).to_csv("items.csv")
        """
        pandas = import_extra("pandas")
        for_items = ("items", "item_key", "no_merge", *EXTRACTION, *SpiderOptions._fields)
        own = ("chunks", "chunk_size", "text", *for_items)
        checked = read_row_options("to_pandas", {**options, "items": items, "chunks": chunks}, own)
        with Catalog.reading(self._folder) as catalog:
            amounts = AMOUNT_FIELDS if auto_of(catalog, checked) else ()
        return frame_of(pandas, self._rows(checked), checked, amounts)

    def export(self, path: str | os.PathLike[str], **options: Unpack[ExportKeywords]) -> int:
        """Does what `fastcrawl export JOB -o PATH` does, in this process. Warnings go to standard error.

        Args:
            path: The file, whose ending chooses the format. With `markdown`, it may be a folder, which
                either exists or is written with a closing slash. It may also be s3://BUCKET/NAME.
            **options: The options of the command, with underscores.

        Returns:
            The number of rows or files that were written.

        Raises:
            UsageError: An option cannot be used.
            JobError: The job is damaged. If only some bodies are lost, this is raised after the export.
            FastcrawlError: The file cannot be written.

        Example:
            job.export("shop.parquet", items=True, item_key="sku")
        """
        from fastcrawl._display.stderr import print_message, print_warning
        from fastcrawl._export.exporter import Exporter

        output = os.fspath(path)
        checked = read_export_options(output, options, print_warning)
        with Catalog.reading(self._folder) as catalog:
            exporter = Exporter(
                [catalog], with_spider(with_audit(Context(checked, print_warning)), [catalog])
            )
            count = exporter.write(output)
            exporter.tell_of_refusals(print_message)
        raise_if_bodies_were_lost(*exporter.jobs)
        return count

    def search(self, query: str, limit: int = 10, *, embeddings: bool = False) -> "list[Hit]":
        """Finds the sections that best answer a question. It first indexes the pages that are new or changed.

        Args:
            query: Any text. No character has a special meaning.
            limit: The most hits to give, up to 1,000.
            embeddings: Whether to compare the meaning of English text too, with a model that is downloaded.

        Returns:
            The hits, from the best. Each has a `url`, `title`, `headings`, `snippet`, `score` and `markdown`.

        Raises:
            UsageError: An argument cannot be used.
            JobError: The job is damaged, or it kept no bodies.

        Example:
            for hit in job.search("how do I return an order?", limit=3):
                print(hit.url, hit.snippet)
        """
        from fastcrawl._display.stderr import print_warning
        from fastcrawl._search.index import SearchIndex, check_query

        check_query(query, limit)
        if embeddings not in self._indexes:
            self._indexes[embeddings] = SearchIndex(self._folder, warn=print_warning, embeddings=embeddings)
        self._indexes[embeddings].update()
        return self._indexes[embeddings].search(query, limit)

    def learn(self, url: str, values: Mapping[str, object] | Sequence[Mapping[str, object]]) -> "Learnt":
        """Finds the selectors that give some values on a stored page, and checks them on the whole job.

        Args:
            url: The page's address.
            values: A text or a list of texts for each field. A list of such dicts gives several records.

        Returns:
            `select`, `each` and `extract_on` for `records`, and in `fields` how often each selector matched.

        Raises:
            FastcrawlError: The job has not archived the page, or a value is not on it.

        Example:
            learnt = job.learn("https://shop.example/kettle", {"name": "Kettle", "price": "24.00"})
        """
        from fastcrawl._learn.checking import learn_in_job
        from fastcrawl._recrawl.versions import History

        with Catalog.reading(self._folder) as catalog:
            return learn_in_job(catalog, History(catalog).latest_body(url), [values])

    def audit(
        self, *, against: "Job | str | os.PathLike[str] | None" = None, ignore: Sequence[str] | str = ()
    ) -> "AuditResult":
        """Finds what to mend on the site, as `fastcrawl audit` does. It sends no request.

        Args:
            against: An earlier job, or the JSON of an earlier audit. Its findings are left out.
            ignore: The names of the checks to leave out.
        """
        from fastcrawl._audit.checks.audit import audit

        return audit(self._folder, against.path if isinstance(against, Job) else against, ignore)

    def report(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Writes the HTML file of `fastcrawl report`, by default into the job folder. Returns its path."""
        from fastcrawl._audit.report.writing import write_report

        return Path(write_report(self._folder, None if path is None else os.fspath(path)))

    def status(self) -> Status:
        """Returns the job's counts and state as they are now. Raises JobError if the job is damaged."""
        with Catalog.reading(self._folder) as catalog:
            return read_status(catalog)

    def patterns(self) -> "list[Pattern]":
        """Groups the records and the queue by URL pattern, as `status --patterns --json` does."""
        from fastcrawl._jobs.patterns.whole_job import find_patterns

        with Catalog.reading(self._folder) as catalog:
            return find_patterns(catalog, read_status(catalog))

    def show(self, url: str, *, at: str | date | None = None) -> "FetchedPage":
        """Reads one page from the archive, at the end of its redirects. A rendered page gives its DOM.

        Its `content` is what an export gives, without the text that the site repeats on its pages.

        Args:
            url: The page's address.
            at: A time, or a duration such as "7d" counted back from now. The default is the latest version.

        Raises:
            FastcrawlError: The archive has no such version.

        Example:
            print(job.show("https://shop.example/", at="7d").content.markdown)
        """
        from fastcrawl._recrawl.versions import History
        from fastcrawl.page import FetchedPage

        time = parse_time(at, "at") if at else None
        with Catalog.reading(self._folder) as catalog:
            history = History(catalog)
            body = history.body(history.version(url, time))
        return FetchedPage(body, None, partial(self._template_of, body.url, time))

    def diff(self, url: str | None = None, *, since: str | date | None = None) -> str:
        """Gives what has changed in the main content, the metadata and the items, as a unified diff.

        Args:
            url: One page, whose last change is given. The default is all that the last recrawl changed.
            since: A time or a duration, since which all changes are given instead.

        Raises:
            FastcrawlError: The job has had no recrawl, or has not archived the page.

        Example:
            print(job.diff(since="7d"))
        """
        from fastcrawl._recrawl.versions import History

        with Catalog.reading(self._folder) as catalog:
            lines = History(catalog).diff(url, parse_time(since, "since") if since else None)
            return "".join(f"{line}\n" for line in lines)

    def remove(self, pattern: str, *, dry_run: bool = False) -> "Removal":
        """Takes the pages whose URLs match a regular expression out of the job and its archive, for good.

        Args:
            pattern: It may match any part of a URL.
            dry_run: Whether only to find out what would be removed.

        Returns:
            The `urls` that were removed, and the `copies`: other URLs with the very same body, which stay.

        Raises:
            UsageError: The pattern is not a regular expression.
            JobError: The job is running, or its archive is damaged.

        Example:
            job.remove(r"/private/")
        """
        from fastcrawl._jobs import takedown

        return takedown.remove(self._folder, pattern, dry_run=dry_run)

    def steer(self, *, dry_run: bool = False, **change: Unpack[ChangeKeywords]) -> "Steered":
        """Changes the job's crawl while it runs, or for its next run, and waits until the change holds.

        Args:
            dry_run: Whether only to find out what `exclude` would drop.
            **change: `exclude`, `unexclude`, `rate`, `add`, `add_seeds`, `pause`, `resume` or `stop`.

        Returns:
            Whether a crawl `was_running`, its `exclude`, `rate` and `paused`, and a dry run's `preview`.

        Raises:
            UsageError: A value cannot be used, and nothing was changed.
            JobError: The running crawl has not taken the change within a minute.

        Example:
            job.steer(exclude=r"[?&]id=", rate=1)
        """
        from fastcrawl._jobs.steering.change import Change
        from fastcrawl._jobs.steering.command import steer

        return steer(self._folder, Change.read(change), dry_run=dry_run)

    @cached_property
    def _templates(self) -> "PageTemplates":
        from fastcrawl._jobs.templates import PageTemplates

        return PageTemplates()

    def _template_of(self, url: str, at: str | None) -> "Template | None":
        with Catalog.reading(self._folder) as catalog:
            return self._templates.of(catalog, url, at)

    def _rows(self, options: ExportOptions) -> Iterator[Row]:
        """The rows of an export. As there, what goes wrong with the content is told on standard error."""
        from fastcrawl._display.stderr import print_message, print_warning
        from fastcrawl._export.exporter import Exporter

        is_quiet = not options.content.needs_content and not options.spider and not options.extraction.auto
        context = with_audit(Context(options, (lambda _: None) if is_quiet else print_warning))
        with Catalog.reading(self._folder) as catalog:
            exporter = Exporter([catalog], with_spider(context, [catalog]), is_quiet=is_quiet)
            yield from exporter.rows
            exporter.tell_of_refusals(print_message)
        raise_if_bodies_were_lost(*exporter.jobs)
