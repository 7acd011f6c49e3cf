"""`fastcrawl export`: checks the arguments, and hands them to the Exporter."""

import functools
import sys

from fastcrawl._jobs import shards
from fastcrawl._output.display.stderr import print_message, print_warning, with_progress
from fastcrawl._output.export.destination import exiting_on_sigterm
from fastcrawl._output.export.exporter import Exporter
from fastcrawl._output.export.options import EXTRACTION, FORMATS, read_export_options
from fastcrawl._settings import flag
from fastcrawl.cli._parser import Parser
from fastcrawl.errors import UsageError

DESCRIPTION = "Writes a job's records, items, content, links or files. It requests no page."
_CONTENT_FIELDS = {
    "text": "add the main content, as plain text",
    "markdown": "add the main content, as Markdown",
    "structured": "add the JSON-LD and Open Graph data",
    "metadata": "add the headline, author, published, language, description and canonical",
}


def main(arguments: list[str]) -> int:
    parsed = _parser().read(arguments)
    keywords = {name: value for name, value in vars(parsed).items() if name not in ("jobs", "output")}
    options = read_export_options(parsed.output, keywords, print_warning)
    if options.format in ("parquet", "wacz") and parsed.output == "-" and sys.stdout.isatty():
        raise UsageError(f"the format {options.format} is not for a terminal; give -o FILE.")
    redraws = sys.stderr.isatty() and parsed.output != "-"
    with shards.reading(parsed.jobs) as jobs, exiting_on_sigterm():
        if jobs.missing:
            print_warning(
                f"the export lacks the shards that are not here: {', '.join(map(str, jobs.missing))}."
            )
        exporter = Exporter(jobs.catalogs, options, print_warning, may_fork=True)
        count = exporter.write(parsed.output, functools.partial(with_progress, redraws=redraws))
    if parsed.output != "-":
        noun = exporter.noun.replace("entries", "entry").removesuffix("s") if count == 1 else exporter.noun
        print_message(f"Wrote {count:,} {noun} to {parsed.output}")
    if exporter.summary:
        print_message(exporter.summary)
    exporter.raise_if_bodies_were_lost()
    return 0


def _parser() -> Parser:
    parser = Parser("export", "[JOB ...] [-o FILE] [OPTION ...]", DESCRIPTION)
    add = parser.add_argument
    parser.add_jobs_argument()
    add(
        "-o",
        "--output",
        default="-",
        metavar="FILE",
        help="where to write (standard output), also s3://...; DIR/ for --markdown, files and mirror",
    )
    add(
        "--format",
        choices=FORMATS,
        metavar="FORMAT",
        help=f"{', '.join(FORMATS)} (by the ending of -o, or jsonl)",
    )
    add("--items", action="store_true", help="one flat row for each item, with its page's url")
    add("--item-key", metavar="NAME", help="one item for each value of this field: the latest")
    for name, help in _CONTENT_FIELDS.items():
        add(flag(name), action="store_true", help=help)
    add("--main", metavar="CSS", help="where the main content is, instead of finding it")
    add("--drop", action="append", metavar="CSS", help="what to leave out of the main content")
    add("--lang", action="append", metavar="CODES", help="only pages in these languages, such as en,de")
    add(
        "--indexable",
        action="store_true",
        help="only pages with content that are not noindex, a copy or canonical elsewhere",
    )
    add("--status", action="append", metavar="N", help="only records with such a status: 404, 301,302 or 5xx")
    add("--unique", action="store_true", help="only pages that are no copy of another")
    add("--changes", action="store_true", help="only what the last recrawl found new, changed or gone")
    add(
        "--since",
        metavar="TIME",
        help="the same for all since a time (2026-01-31T08:00, UTC) or for so long (7d)",
    )
    add("--links", action="store_true", help="one row for each link, after run --check-links")
    add("--broken", action="store_true", help="only the broken links")
    parser.add_options(EXTRACTION, "Extraction, anew from the stored bodies")
    return parser
