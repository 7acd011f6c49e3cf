"""`fastcrawl export`: its arguments."""

import argparse
import contextlib
import os
import re
import sys
import time
from datetime import UTC, datetime

from fastcrawl._files.folder import Folder
from fastcrawl._files.warc import iso_time
from fastcrawl._output.display.meter import say, with_progress
from fastcrawl._output.export.exporter import Exporter, Request
from fastcrawl._settings import Settings, flag, values
from fastcrawl._store.catalog.catalog import open_to_read
from fastcrawl.cli._output import writing
from fastcrawl.cli._parser import Parser, options_in
from fastcrawl.errors import UsageError

DESCRIPTION = "Writes a job's records, items, content or links. It never uses the network."
FORMATS = ("jsonl", "csv", "parquet", "cdxj")
_ENDINGS = {f".{name}": name for name in FORMATS} | {".ndjson": "jsonl", ".pq": "parquet"}
_OTHER_ENDINGS = re.compile(r"\.(tsv|xlsx?|gz|zip|sqlite|msgpack|warc|md|html|xml|cdx)")
_EXTRACTION = ("select", "each", "extract", "extract_on")
_FIELDS = {
    "text": "add the main content, as plain text",
    "markdown": "add the main content, as Markdown",
    "structured": "add the JSON-LD and Open Graph data",
}


def main(arguments: list[str]) -> int:
    parsed = _parser().read(arguments)
    request, folder = _request(parsed), Folder(parsed.job)
    is_shown = parsed.output == "-" and sys.stdout.isatty()
    if request.format == "parquet" and is_shown:
        raise UsageError("Parquet is not for a terminal; give -o FILE.")
    redraws = sys.stderr.isatty() and parsed.output != "-"
    with contextlib.closing(open_to_read(folder)) as db, folder.explaining():
        exporter = Exporter(folder, db, request, lambda text: say(f"warning: {text}"))
        beside = os.path.dirname(os.path.abspath(parsed.output))
        spool = beside if parsed.output != "-" and not beside.startswith("/dev") else None
        with writing(parsed.output, folder.path) as file:
            count = exporter.write(file, spool, lambda *about: with_progress(*about, redraws=redraws))
    if parsed.output != "-":
        say(f"Wrote {count:,} {exporter.noun} to {parsed.output}")
    if exporter.summary:
        say(exporter.summary)
    return 0


def _parser() -> Parser:
    parser = Parser("export", "[JOB] [-o FILE] [OPTION ...]", DESCRIPTION)
    add = parser.add_argument
    add("job", nargs="?", default=Settings.job, metavar="JOB", help="the job's folder (./crawl)")
    add("-o", "--output", default="-", metavar="FILE", help="where to write (standard output)")
    add("--format", choices=FORMATS, help="(by the ending of -o, or jsonl); cdxj is the archive's index")
    add("--items", action="store_true", help="one flat row for each item, with its page's url")
    for name, help in _FIELDS.items():
        add(flag(name), action="store_true", help=help)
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


def _request(parsed: argparse.Namespace) -> Request:
    ending = os.path.splitext(parsed.output)[1].lower()
    if not parsed.format and _OTHER_ENDINGS.fullmatch(ending):
        raise UsageError(
            f"export writes JSON Lines, CSV, Parquet and CDXJ, not {ending}; "
            "end the name with .jsonl, .csv, .parquet or .cdxj."
        )
    format = parsed.format or _ENDINGS.get(ending, "jsonl")
    of_records = [
        name
        for name in ("items", "unique", "changes", "since", *_FIELDS, *_EXTRACTION)
        if getattr(parsed, name, None)
    ]
    of_links = [name for name in ("links", "broken") if getattr(parsed, name)]
    if format == "cdxj" and (others := of_records + of_links + ["status"] * bool(parsed.status)):
        raise UsageError(f"a CDXJ index lists the whole archive; leave out {flag(others[0])}.")
    if of_links and of_records:
        raise UsageError(
            f"{flag(of_links[0])} gives links and {flag(of_records[0])} pages; export them apart."
        )
    extraction = {name: value for name, value in options_in(parsed).items() if name in _EXTRACTION}
    fields = tuple(name for name in _FIELDS if getattr(parsed, name))
    statuses = frozenset(code for text in parsed.status or () for code in _statuses(text))
    since = None if parsed.since is None else _moment(parsed.since)
    return Request(
        *(format, Settings(**extraction), fields, parsed.items, statuses, bool(of_links), parsed.broken),
        *(parsed.unique, parsed.changes or bool(since), since),
    )


def _moment(text: str) -> str:
    with contextlib.suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.strip())
        return iso_time(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    with contextlib.suppress(ValueError):
        if text.strip()[-1:].isalpha():
            return iso_time(time.time() - values.duration(text))
    raise UsageError(
        f"--since must be a time such as 2026-01-31T08:00, or a duration such as 7d, not {text!r}."
    )


def _statuses(text: str) -> list[int]:
    patterns = [part.strip().lower() for part in text.split(",")]
    if not all(re.fullmatch("[1-9][0-9x]{2}", pattern) for pattern in patterns):
        raise UsageError(f"--status must be a status such as 404 or 5xx, not {text!r}.")
    return [
        code for code in range(100, 1000) if re.fullmatch("|".join(patterns).replace("x", "."), str(code))
    ]
