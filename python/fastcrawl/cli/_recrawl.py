"""`fastcrawl recrawl`: revisits the pages of an existing job."""

from typing import Literal

from fastcrawl._settings import OPTIONS
from fastcrawl._settings.sources import read_options
from fastcrawl.cli._parser import Parser, options_in
from fastcrawl.cli._run import INCOMPLETE, run_crawl, with_local_file

DESCRIPTION = """Revisits a job's pages that are due, rereads its sitemaps and follows new links. One that was
stopped or killed goes on. It takes the options of `run`, and inherits those that the job saved."""


def main(arguments: list[str]) -> int:
    parser = Parser("recrawl", "[JOB] [--all] [--on-change COMMAND] [OPTION ...]", DESCRIPTION)
    parser.add_job_argument("folder", default=None)  # The name "job" is taken by --job.
    parser.add_argument("--all", action="store_true", help="also the pages that are not yet due")
    parser.add_argument(
        "--on-change",
        metavar="COMMAND",
        help="if pages have changed, run this in a shell, with the changes as JSON Lines on standard input",
    )
    parser.add_options(name for name in OPTIONS if name not in ("urls", "domains"))
    parsed = parser.read(arguments)
    given = options_in(parsed)
    if parsed.folder is not None:
        if "job" in given:
            parser.error("the job is named twice")
        given |= read_options({"job": parsed.folder})
    given = with_local_file(given)
    revisit: Literal["due", "all"] = "all" if parsed.all else "due"
    if parsed.on_change is None:
        return run_crawl(given, revisit)
    from fastcrawl._recrawl.notification import notifier_for

    with notifier_for(given, parsed.on_change) as notifier:
        status = run_crawl(given, revisit, notifier.begin)
        # After a signal the user wants to stop, and the changes wait for the next recrawl.
        if status in (0, INCOMPLETE):
            notifier.notify()
    return status
