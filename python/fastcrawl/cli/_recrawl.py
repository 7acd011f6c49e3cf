"""`fastcrawl recrawl`: revisits the pages of an existing job."""

from fastcrawl._settings import OPTIONS
from fastcrawl._settings.sources import read_options
from fastcrawl.cli._parser import Parser, options_in
from fastcrawl.cli._run import run_crawl, with_local_file

DESCRIPTION = """Revisits a job's pages that are due, rereads its sitemaps and follows new links. One that was
stopped or killed goes on. It takes the options of `run`, and inherits those that the job saved."""


def main(arguments: list[str]) -> int:
    parser = Parser("recrawl", "[JOB] [--all] [OPTION ...]", DESCRIPTION)
    parser.add_job_argument("folder", default=None)  # The name "job" is taken by --job.
    parser.add_argument("--all", action="store_true", help="also the pages that are not yet due")
    parser.add_options(name for name in OPTIONS if name not in ("urls", "domains"))
    parsed = parser.read(arguments)
    given = options_in(parsed)
    if parsed.folder is not None:
        if "job" in given:
            parser.error("the job is named twice")
        given |= read_options({"job": parsed.folder})
    return run_crawl(with_local_file(given), "all" if parsed.all else "due")
