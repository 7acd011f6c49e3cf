"""The formats of an export: one small class for each, and the table of them.

A format imports its writer only when it writes, since some of those need the HTML parser.
"""

import os
import shutil
import tempfile
from collections.abc import Sequence
from typing import TYPE_CHECKING

from fastcrawl._export import tables
from fastcrawl._export.destination import open_output, split_compression
from fastcrawl._export.usage_columns import USAGE
from fastcrawl._files.temporary import temporary_folder
from fastcrawl._settings import flag
from fastcrawl._settings.extras import import_extra
from fastcrawl.errors import JobError, UsageError

if TYPE_CHECKING:
    from fastcrawl._export.exporter import Exporter

EXTRACTION = ("auto", "select", "each", "extract", "extract_on", "extract_timeout")
"""The options of `run` that an export takes too."""


class Format:
    """One way to write an export."""

    name: str
    endings: tuple[str, ...] = ()
    """An output whose name has one of these gets this format."""
    implied: tuple[str, ...] = ()
    """The switches that it turns on, for the rows that it needs."""
    noun: str | None = None
    """What it counts, unless that is the rows that were asked for."""
    is_folder = False
    is_compressed = False

    def check_options(self, asked: Sequence[str]) -> None:
        """Raises UsageError if one of these options would have no effect."""

    def prepare(self, export: "Exporter") -> None:
        """Refuses what cannot be done, before anything is written."""

    def write(self, export: "Exporter", output: str) -> int:
        """Writes the export to a local path, and gives the number of rows or files."""
        raise NotImplementedError


class JsonLines(Format):
    name = "jsonl"
    endings = (".jsonl", ".ndjson")

    def write(self, export: "Exporter", output: str) -> int:
        with open_output(output) as file:
            return tables.write_jsonl(export.rows, file)


class Csv(Format):
    name = "csv"
    endings = (".csv",)

    def write(self, export: "Exporter", output: str) -> int:
        rows, columns = export.rows, export.columns
        if usage := export.context.options.usage_column:
            rows, columns = usage.plain_rows(rows), usage.plain_columns(columns)
        with open_output(output) as file:
            table = tables.Table(rows, columns, _spool_beside(output))
            tables.write_csv(table, file, export.context.warn)
        return table.rows


class Parquet(Format):
    name = "parquet"
    endings = (".parquet", ".pq")
    is_compressed = True

    def prepare(self, export: "Exporter") -> None:
        import_extra("pyarrow")

    def write(self, export: "Exporter", output: str) -> int:
        usage = export.context.options.usage_column
        structs = {USAGE: usage.arrow_type(import_extra("pyarrow"))} if usage else {}
        with open_output(output) as file:
            table = tables.Table(export.rows, export.columns, _spool_beside(output), export.amount_columns)
            tables.write_parquet(table, file, structs)
        return table.rows


class ScrapyFeed(Format):
    """The feed that Scrapy's exporters make of a spider's items. The output's ending chooses which."""

    name = "scrapy"

    def check_options(self, asked: Sequence[str]) -> None:
        if "spider" not in asked:
            raise UsageError("-O and --format scrapy write a spider's feed; add --items and --spider.")
        if "item_key" in asked:
            raise UsageError("a Scrapy feed has every item; leave out --item-key.")

    def write(self, export: "Exporter", output: str) -> int:
        assert export.context.replay
        ending = ".jsonl" if output == "-" else os.path.splitext(split_compression(output)[0])[1]
        with (
            open_output(output) as file,
            temporary_folder(tempfile.gettempdir(), "fastcrawl-export-") as folder,
        ):
            path = os.path.join(folder, f"feed{ending}")
            count = sum(1 for _ in export.context.replay(path))
            with open(path, "rb") as feed:
                shutil.copyfileobj(feed, file)
        return count


class Sitemap(Format):
    name = "sitemap"
    noun = "URLs"

    def check_options(self, asked: Sequence[str]) -> None:
        if unused := [name for name in asked if name not in ("indexable", "lang")]:
            raise UsageError(
                f"a sitemap takes only --indexable, --lang and --purpose; leave out {flag(unused[0])}."
            )

    def write(self, export: "Exporter", output: str) -> int:
        from fastcrawl._export import sitemap

        return sitemap.write(export.rows, output, export.context.warn, export.catalogs)


class Llms(Format):
    """An llms.txt. An output of that name gets this format."""

    name = "llms"
    noun = "pages"
    implied = ("markdown", "metadata", "indexable")

    def check_options(self, asked: Sequence[str]) -> None:
        filters = ("indexable", "lang", "status", "unique", "changes", "since", "main", "drop")
        if unused := [name for name in asked if name not in filters]:
            raise UsageError(f"an llms.txt has no place for {flag(unused[0])}; leave that out.")

    def write(self, export: "Exporter", output: str) -> int:
        from fastcrawl._export import llms

        return llms.write(export.rows, output, export.catalogs)


class MarkdownFolder(Format):
    """The format of `--markdown -o DIR/`."""

    name = "folder"
    noun = "Markdown files"
    is_folder = True

    def check_options(self, asked: Sequence[str]) -> None:
        for name in asked:
            if name in ("format", "items", "text", "structured", *EXTRACTION):
                advice = "export that to a file"
                raise UsageError(f"a folder of Markdown files has no place for {flag(name)}; {advice}.")

    def write(self, export: "Exporter", output: str) -> int:
        from fastcrawl._export.folder import write_markdown

        with export.open_folder(output, export.catalogs) as folder:
            write_markdown(export.rows, folder, are_changes=export.context.options.changes)
        return folder.files


class ArchiveFormat(Format):
    """A format that holds all of the archive, and so takes no filter but --purpose."""

    takes_one_job = False

    def check_options(self, asked: Sequence[str]) -> None:
        if asked:
            raise UsageError(f"--format {self.name} holds the whole archive; leave out {flag(asked[0])}.")

    def prepare(self, export: "Exporter") -> None:
        if self.takes_one_job and len(export.catalogs) > 1:
            raise UsageError(f"--format {self.name} takes one job; export each folder by itself.")
        if not any(catalog.captures.last_id() for catalog in export.catalogs):
            job = f"the job in {export.catalogs[0].folder}"
            raise JobError(f"{job} has no archive to index or to copy; crawl without --no-bodies.")


class Cdxj(ArchiveFormat):
    name = "cdxj"
    endings = (".cdxj",)
    noun = "entries"

    def check_options(self, asked: Sequence[str]) -> None:
        if asked:
            raise UsageError(f"a CDXJ index lists the whole archive; leave out {flag(asked[0])}.")

    def write(self, export: "Exporter", output: str) -> int:
        from fastcrawl._export import cdxj

        count = 0
        with open_output(output) as file:
            for line in cdxj.index_of([job.usage for job in export.jobs], export.context):
                file.write(line)
                count += 1
        return count


class Wacz(ArchiveFormat):
    name = "wacz"
    endings = (".wacz",)
    noun = "pages"
    is_compressed = True
    takes_one_job = True

    def write(self, export: "Exporter", output: str) -> int:
        from fastcrawl._export import wacz

        with open_output(output) as file:
            return wacz.write(export.jobs[0].usage, file, _spool_beside(output), export.context.show_progress)


class Files(ArchiveFormat):
    name = "files"
    noun = "files"
    is_folder = True
    rewrites_links = False

    def write(self, export: "Exporter", output: str) -> int:
        from fastcrawl._export.mirror import writer

        count = 0
        for job in export.jobs:
            with export.open_folder(output, [job.catalog]) as folder:
                mirror = writer.Mirror(job, folder, export.upload, rewrites_links=self.rewrites_links)
                mirror.write(export.context)
            count += folder.files
            if mirror.start_page and not export.upload:
                export.note = f"Open {os.path.join(output, mirror.start_page)} in a browser."
        return count


class Mirror(Files):
    name = "mirror"
    takes_one_job = True
    rewrites_links = True


FORMATS = {
    each.name: each()
    for each in (JsonLines, Csv, Parquet, ScrapyFeed, Cdxj, Wacz, Sitemap, Llms, Files, Mirror)
}
"""The formats that `--format` can name."""


def _spool_beside(output: str) -> str | None:
    """The folder for temporary files that are as large as the output. None stands for the system's."""
    folder = os.path.dirname(os.path.abspath(output))
    return folder if output != "-" and not folder.startswith("/dev") else None
