"""`fastcrawl diff`: prints what has changed in the content and the items of a job's pages."""

import sys
from collections.abc import Iterable

from fastcrawl._catalog import Catalog
from fastcrawl._display.stderr import print_message
from fastcrawl._export.options import parse_time
from fastcrawl._files.folder import Folder
from fastcrawl._model.text import printable
from fastcrawl._recrawl.comparison import moment_of
from fastcrawl._recrawl.versions import History
from fastcrawl._settings import Settings
from fastcrawl.cli._parser import Parser
from fastcrawl.cli.main import until_pipe_closes

DESCRIPTION = """Prints a unified diff of the main content, the metadata and the items: for all that the
last recrawl found new, changed or gone, or for the last change of one page."""
CHANGED = 3


def main(arguments: list[str]) -> int:
    parser = Parser("diff", "[JOB] [URL] [--since TIME] [--exit-code]", DESCRIPTION)
    parser.add_job_argument()
    parser.add_argument("url", nargs="?", metavar="URL", help="only this page")
    parser.add_argument(
        "--since", metavar="TIME", help="all changes since a time (2026-01-31T08:00, UTC) or for so long (7d)"
    )
    parser.add_argument(
        "--exit-code", action="store_true", help="exit with 3 if the last recrawl, or --since, has a change"
    )
    parsed = parser.read(arguments)
    job, url = (
        (Settings.job, parsed.job) if "://" in parsed.job and not parsed.url else (parsed.job, parsed.url)
    )
    since = parsed.since and parse_time(parsed.since, "--since")
    with Catalog.reading(Folder(job)) as catalog:
        if parsed.exit_code and url and not since:
            # A page's last change may be an old one, of which a monitor has long been told.
            since = moment_of(catalog, None).time or catalog.recrawls.latest().began_at
        has_changed = _print(History(catalog).diff(url, since))
    if not has_changed:
        print_message("Nothing has changed.")
    return CHANGED if has_changed and parsed.exit_code else 0


def _print(lines: Iterable[str]) -> bool:
    """Prints the lines, and gives whether there were any, also if the reader closes the pipe early."""
    has_lines = False
    with until_pipe_closes():
        for line in lines:
            has_lines = True
            sys.stdout.buffer.write(f"{printable(line) if sys.stdout.isatty() else line}\n".encode())
    return has_lines
