"""`fastcrawl report`: writes an HTML report about a job."""

import functools
import sys

from fastcrawl._audit.report.writing import write_report
from fastcrawl._display.stderr import print_message, with_progress
from fastcrawl._export.destination import exiting_on_sigterm
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.workers import on_all_cores
from fastcrawl.cli._parser import Parser

DESCRIPTION = """Audits a job, and writes one HTML file that works from disk: what to mend, tables of the
pages and the findings, the site's structure, and the figures of the crawl."""


def main(arguments: list[str]) -> int:
    parser = Parser("report", "[JOB] [-o FILE]", DESCRIPTION)
    parser.add_job_argument()
    parser.add_argument("-o", "--output", metavar="FILE", help="where to write (JOB/report.html)")
    parsed = parser.read(arguments)
    show_progress = functools.partial(with_progress, redraws=sys.stderr.isatty())
    with exiting_on_sigterm():
        output = write_report(Folder(parsed.job), parsed.output, on_all_cores, show_progress)
    if output != "-":
        print_message(f"Wrote {output}")
    return 0
