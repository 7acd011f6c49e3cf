"""`fastcrawl diff`: prints what has changed in the content and the items of a job's pages."""

import sys

from fastcrawl._catalog import Catalog
from fastcrawl._display.stderr import print_message
from fastcrawl._export.options import parse_time
from fastcrawl._files.folder import Folder
from fastcrawl._model.text import printable
from fastcrawl._recrawl.versions import History
from fastcrawl._settings import Settings
from fastcrawl.cli._parser import Parser

DESCRIPTION = """Prints a unified diff of the main content, the metadata and the items: for all that the
last recrawl found new, changed or gone, or for the last change of one page."""


def main(arguments: list[str]) -> int:
    parser = Parser("diff", "[JOB] [URL] [--since TIME]", DESCRIPTION)
    parser.add_job_argument()
    parser.add_argument("url", nargs="?", metavar="URL", help="only this page")
    parser.add_argument(
        "--since", metavar="TIME", help="all changes since a time (2026-01-31T08:00, UTC) or for so long (7d)"
    )
    parsed = parser.read(arguments)
    job, url = (
        (Settings.job, parsed.job) if "://" in parsed.job and not parsed.url else (parsed.job, parsed.url)
    )
    since = parsed.since and parse_time(parsed.since, "--since")
    has_changed = False
    with Catalog.reading(Folder(job)) as catalog:
        for line in History(catalog).diff(url, since):
            has_changed = True
            sys.stdout.buffer.write(f"{printable(line) if sys.stdout.isatty() else line}\n".encode())
    if not has_changed:
        print_message("Nothing has changed.")
    return 0
