"""`fastcrawl export`: checks the arguments, and hands them to the Exporter."""

import argparse
import contextlib
import functools
import os
import re
import sys
import time

from fastcrawl import _core
from fastcrawl._content.selectors import checked_selectors
from fastcrawl._files.folder import Folder
from fastcrawl._model.times import iso_time, unix_time
from fastcrawl._output.display.stderr import print_message, with_progress
from fastcrawl._output.export.content import ContentOptions
from fastcrawl._output.export.exporter import FOLDER, Exporter, ExportOptions
from fastcrawl._settings import Settings, flag, values
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.exports import RecordFilter
from fastcrawl.cli._output import is_folder, open_output
from fastcrawl.cli._parser import Parser, options_in
from fastcrawl.errors import UsageError

DESCRIPTION = "Writes a job's records, items, content or links. It never uses the network."
FORMATS = ("jsonl", "csv", "parquet", "cdxj")
_ENDINGS = {f".{name}": name for name in FORMATS} | {".ndjson": "jsonl", ".pq": "parquet"}
_UNSUPPORTED_ENDINGS = re.compile(
    r"\.(tsv|xls[xmb]?|ods|docx?|pdf|epub|md|markdown|x?html?|mhtml?|xml|rss|ya?ml|toml"
    r"|warc|wacz|wet|wat|arc|har|zim|cdx|sqlite3?|db|duckdb|sql|msgpack|pkl|pickle"
    r"|arrow|feather|ipc|orc|avro|h5|hdf5|gz|tgz|bz2|xz|zst|lz4|br|zip|7z|rar|tar)"
)
_WRITABLE = "JSON Lines (.jsonl), CSV (.csv), Parquet (.parquet) and CDXJ (.cdxj)"
_EXTRACTION = ("select", "each", "extract", "extract_on", "extract_timeout")
_CONTENT_FIELDS = {
    "text": "add the main content, as plain text",
    "markdown": "add the main content, as Markdown",
    "structured": "add the JSON-LD and Open Graph data",
    "metadata": "add the headline, author, published, language, description and canonical",
}
_CONTENT_CHOICES = ("main", "drop", "lang", "indexable")


def main(arguments: list[str]) -> int:
    parsed = _parser().read(arguments)
    options = _options(parsed)
    folder = Folder(parsed.job)
    if options.format == "parquet" and parsed.output == "-" and sys.stdout.isatty():
        raise UsageError("Parquet is not for a terminal; give -o FILE.")
    redraws = sys.stderr.isatty() and parsed.output != "-"
    with Catalog.reading(folder) as catalog:
        exporter = Exporter(catalog, options, lambda text: print_message(f"warning: {text}"))
        show_progress = functools.partial(with_progress, redraws=redraws)
        if options.format == FOLDER:
            count = exporter.write_folder(parsed.output, show_progress)
        else:
            output_folder = os.path.dirname(os.path.abspath(parsed.output))
            spool = output_folder if parsed.output != "-" and not output_folder.startswith("/dev") else None
            with open_output(parsed.output, folder.path) as file:
                count = exporter.write(file, spool, show_progress)
    if parsed.output != "-":
        print_message(f"Wrote {count:,} {exporter.noun} to {parsed.output}")
    if exporter.summary:
        print_message(exporter.summary)
    exporter.losses.raise_if_any()
    return 0


def _parser() -> Parser:
    parser = Parser("export", "[JOB] [-o FILE] [OPTION ...]", DESCRIPTION)
    add = parser.add_argument
    parser.add_job_argument()
    add(
        "-o",
        "--output",
        default="-",
        metavar="FILE",
        help="where to write (standard output); DIR/ for --markdown files",
    )
    add("--format", choices=FORMATS, help="(by the ending of -o, or jsonl); cdxj is the archive's index")
    add("--items", action="store_true", help="one flat row for each item, with its page's url")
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
    parser.add_options(_EXTRACTION, "Extraction, anew from the stored bodies")
    return parser


def _format_of(output: str) -> str:
    ending = os.path.splitext(output)[1].lower()
    if _UNSUPPORTED_ENDINGS.fullmatch(ending):
        hint = " For Markdown files, give --markdown -o DIR/." if ending in (".md", ".markdown") else ""
        raise UsageError(f"export writes {_WRITABLE}, not {ending}; end the name with one of those.{hint}")
    if ending == ".json":
        print_message(f"warning: {output} gets JSON Lines: one object on each line, and no array.")
    return _ENDINGS.get(ending, "jsonl")


def _options(parsed: argparse.Namespace) -> ExportOptions:
    if is_folder(parsed.output):
        _check_folder_options(parsed)
        format = FOLDER
    else:
        format = parsed.format or _format_of(parsed.output)
    record_options = [
        name
        for name in ("items", "unique", "changes", "since", *_CONTENT_FIELDS, *_CONTENT_CHOICES, *_EXTRACTION)
        if getattr(parsed, name, None)
    ]
    link_options = [name for name in ("links", "broken") if getattr(parsed, name)]
    if format == "cdxj" and (others := record_options + link_options + (["status"] if parsed.status else [])):
        raise UsageError(f"a CDXJ index lists the whole archive; leave out {flag(others[0])}.")
    if link_options and record_options:
        raise UsageError(
            f"{flag(link_options[0])} gives links and {flag(record_options[0])} pages; export them apart."
        )
    extraction = {name: value for name, value in options_in(parsed).items() if name in _EXTRACTION}
    if "extract_timeout" in extraction and not extraction.get("extract"):
        raise UsageError("--extract-timeout needs --extract, whose calls it limits.")
    statuses = frozenset(code for text in parsed.status or () for code in _parse_statuses(text))
    since = None if parsed.since is None else _parse_since(parsed.since)
    return ExportOptions(
        format=format,
        extraction=Settings(**extraction),
        content=_content_options(parsed, format),
        items=parsed.items,
        which=RecordFilter(statuses, parsed.unique, changes=parsed.changes or bool(since), since=since),
        links=bool(link_options),
        broken=parsed.broken,
    )


def _check_folder_options(parsed: argparse.Namespace) -> None:
    if not parsed.markdown:
        raise UsageError(
            f"{parsed.output} is a folder, and export writes one file: {_WRITABLE}. "
            "For a folder of Markdown files, add --markdown."
        )
    for name in ("format", "items", "text", "structured", *_EXTRACTION):
        if getattr(parsed, name, None):
            raise UsageError(
                f"a folder of Markdown files has no place for {flag(name)}; export that to a file."
            )


def _content_options(parsed: argparse.Namespace, format: str) -> ContentOptions:
    options = ContentOptions(
        text=parsed.text,
        markdown=parsed.markdown,
        structured=parsed.structured,
        metadata=parsed.metadata or format == FOLDER,
        selectors=checked_selectors(parsed.main, parsed.drop or (), prefix="--"),
        languages=frozenset(code for text in parsed.lang or () for code in _parse_languages(text)),
        indexable=parsed.indexable,
    )
    if (parsed.main or parsed.drop) and not options.needs_content:
        raise UsageError(
            f"{'--main' if parsed.main else '--drop'} changes the main content; add --text or --markdown."
        )
    return options


def _parse_languages(text: str) -> list[str]:
    codes = [_core.settle_language("", tag) for tag in re.split(r"[,;\s]+", text.strip(",; "))]
    if not all(codes):
        raise UsageError(f"--lang must be ISO 639-1 codes such as en,de, not {text!r}.")
    return list(filter(None, codes))


def _parse_since(text: str) -> str:
    """Reads a time, which is in UTC unless it names a zone, or a duration counted back from now."""
    with contextlib.suppress(ValueError, OverflowError):
        return iso_time(unix_time(text.strip()))
    with contextlib.suppress(ValueError):
        if text.strip()[-1:].isalpha():
            return iso_time(time.time() - values.duration(text))
    raise UsageError(
        f"--since must be a time such as 2026-01-31T08:00, or a duration such as 7d, not {text!r}."
    )


def _parse_statuses(text: str) -> list[int]:
    """The status codes that a list such as "404,5xx" covers."""
    patterns = [part.strip().lower() for part in text.split(",")]
    if not all(re.fullmatch("[1-9][0-9x]{2}", pattern) for pattern in patterns):
        raise UsageError(f"--status must be a status such as 404 or 5xx, not {text!r}.")
    return [
        code for code in range(100, 1000) if re.fullmatch("|".join(patterns).replace("x", "."), str(code))
    ]
