"""`fastcrawl import`: makes a job of WARC and WACZ files."""

import functools
import sys
from collections.abc import Iterator

from fastcrawl._catalog import Catalog
from fastcrawl._display.stderr import print_message, print_warning, with_progress
from fastcrawl._files.folder import Folder
from fastcrawl._importer import importer
from fastcrawl._jobs.workers import without_progress
from fastcrawl._settings import Settings
from fastcrawl.cli._parser import Parser, options_in

DESCRIPTION = """Makes a job of WARC or WACZ files, or adds them to the job of an earlier import. It sends no
request. It exits with 3 if a record is damaged or a revisit has no original, and imports the rest."""
HAS_FAULTS = 3


def main(arguments: list[str]) -> int:
    parser = Parser("import", "FILE ... [--job DIR] [--quiet]", DESCRIPTION)
    parser.add_argument("archives", nargs="+", metavar="FILE", help="WARC, plain or gzipped, or WACZ")
    parser.add_options(("job", "quiet"), "Job")
    parsed = parser.read(arguments)
    given = options_in(parsed)
    folder = Folder(given.get("job", Settings.job))
    paths = ["/dev/stdin" if path == "-" else path for path in parsed.archives]
    progress = functools.partial(with_progress, redraws=sys.stderr.isatty())
    counts = importer.run(paths, folder, print_warning, without_progress if given.get("quiet") else progress)
    if not given.get("quiet"):
        for line in _summary(counts, folder):
            print_message(line)
    if counts.damaged:
        print_message(f"Damaged records: {counts.damaged:,}")
    if counts.unresolved:
        print_message(
            f"Unresolved revisits: {counts.unresolved:,}. Import their originals together with them."
        )
    return HAS_FAULTS if counts.damaged or counts.unresolved else 0


def _summary(counts: importer.Counts, folder: Folder) -> Iterator[str]:
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.records.items())
    yield f"Read {sum(counts.records.values()):,} records: {kinds or 'none is whole'}"
    with Catalog.reading(folder) as catalog:
        yield f"Added {counts.added:,} captures to {folder}, which now has {catalog.pages.count():,} URLs"
    left_out = {"that the job already had": counts.repeated, "of URLs that were removed": counts.removed}
    yield from (f"Left out {count:,} captures {why}" for why, count in left_out.items() if count)
