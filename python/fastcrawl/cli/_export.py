"""`fastcrawl export`: checks the arguments, and hands them to the Exporter."""

import functools
import sys

from fastcrawl._audit.facts.columns import with_audit
from fastcrawl._content.chunks import DEFAULT_SIZE
from fastcrawl._display.stderr import print_message, print_warning, with_progress
from fastcrawl._export.destination import exiting_on_sigterm
from fastcrawl._export.exporter import Exporter
from fastcrawl._export.formats import EXTRACTION, FORMATS
from fastcrawl._export.options import read_export_options
from fastcrawl._export.records import Context, raise_if_bodies_were_lost
from fastcrawl._jobs.workers import on_all_cores
from fastcrawl._shards import reading as shards
from fastcrawl._spiders.exporting import with_spider
from fastcrawl.cli._parser import Parser, add_spider_arguments, read_pairs
from fastcrawl.errors import UsageError

DESCRIPTION = "Writes a job's records, items, content, chunks, links or files. It requests no page."
_FLAGS = {
    "--items": "one flat row for each item, with its page's url",
    "--item-key NAME": "one item for each value of this field: the latest",
    "--no-merge": "keep the rows of --auto that repeat an item",
    "--text": "add the main content, as plain text",
    "--markdown": "add the main content, as Markdown",
    "--chunks": "one row for each section of a page: id, url, title, headings, markdown, hash and usage",
    "--chunk-size N": f"the most bytes of Markdown in a chunk ({DEFAULT_SIZE})",
    "--no-link-targets": "Markdown with the text of links and images, and without their URLs",
    "--structured": "add the JSON-LD and Open Graph data",
    "--metadata": "add the headline, author, published, language, description and canonical",
    "--audit": "add click_depth, inlinks, rank, final_url, final_status, indexable, h1 and words",
    "--main CSS": "where the main content is, instead of finding it",
    "--drop CSS ...": "what to leave out of the main content",
    "--lang CODES ...": "only pages in these languages, such as en,de",
    "--indexable": "only pages with content that are not noindex, a copy or canonical elsewhere",
    "--status N ...": "only records with such a status: 404, 301,302 or 5xx",
    "--unique": "only pages that are no copy of another",
    "--purpose PURPOSE": "search, ai-input, ai-train or none: leave out what is refused for it (the crawl's)",
    "--changes": "only what the last recrawl found new, changed or gone",
    "--since TIME": "the same for all since a time (2026-01-31T08:00, UTC) or for so long (7d)",
    "--links": "one row for each link, after run --check-links",
    "--broken": "only the broken links",
}
"""The help of each flag, by its usage. One that ends in dots can be repeated."""


def main(arguments: list[str]) -> int:
    parsed = _parser().read(arguments)
    if parsed.feed:
        if parsed.format or parsed.output != "-":
            raise UsageError("-O names the file and the format; leave out -o and --format.")
        parsed.format, parsed.output = "scrapy", parsed.feed
    keywords = {name: value for name, value in vars(parsed).items() if name not in ("jobs", "output", "feed")}
    keywords |= {
        "arguments": read_pairs("-a", parsed.arguments),
        "settings": read_pairs("-s", parsed.settings),
    }
    options = read_export_options(parsed.output, keywords, print_warning)
    if options.format.is_compressed and parsed.output == "-" and sys.stdout.isatty():
        raise UsageError(f"the format {options.format.name} is not for a terminal; give -o FILE.")
    show_progress = functools.partial(with_progress, redraws=sys.stderr.isatty() and parsed.output != "-")
    with shards.opened(parsed.jobs) as jobs, exiting_on_sigterm():
        if jobs.missing:
            print_warning(
                f"the export lacks the shards that are not here: {', '.join(map(str, jobs.missing))}."
            )
        context = with_audit(Context(options, print_warning, on_all_cores, show_progress))
        exporter = Exporter(jobs.catalogs, with_spider(context, jobs.catalogs))
        count = exporter.write(parsed.output)
        _tell_outcome(exporter, count, parsed.output)
    raise_if_bodies_were_lost(*exporter.jobs)
    return 0


def _tell_outcome(exporter: Exporter, count: int, output: str) -> None:
    if output != "-":
        noun = exporter.noun.replace("entries", "entry").removesuffix("s") if count == 1 else exporter.noun
        deleted = f", and deleted {exporter.deleted:,} that had left the export" if exporter.deleted else ""
        print_message(f"Wrote {count:,} {noun} to {output}{deleted}")
    if summary := exporter.note or exporter.summary:
        print_message(summary)
    exporter.tell_of_refusals(print_message)


def _parser() -> Parser:
    parser = Parser("export", "[JOB ...] [-o FILE] [OPTION ...]", DESCRIPTION)
    add = parser.add_argument
    parser.add_jobs_argument(shards.HELP)
    where = "where to write (standard output), also s3://...; DIR/ for --markdown, files and mirror"
    add("-o", "--output", default="-", metavar="FILE", help=where)
    which = f"{', '.join(FORMATS)} (by the ending of -o, or jsonl)"
    add("--format", choices=FORMATS, metavar="FORMAT", help=which)
    for usage, help in _FLAGS.items():
        name, *value = usage.split()
        if value:
            add(name, action="append" if "..." in value else "store", metavar=value[0], help=help)
        else:
            add(name, action="store_true", help=help)
    parser.add_options(EXTRACTION, "Extraction, anew from the stored bodies")
    group = parser.add_argument_group("Items, anew from a Scrapy spider")
    group.add_argument("--spider", metavar="FILE.py|NAME", help="run it over the archive, with no request")
    add_spider_arguments(group)
    feed = "write the feed that `spider -O FILE` would; short for --format scrapy -o FILE"
    group.add_argument("-O", dest="feed", metavar="FILE", help=feed)
    return parser
