"""`fastcrawl audit`: prints what is to be mended on the site of a job."""

import functools
import sys

from fastcrawl._audit.checks.audit import audited
from fastcrawl._audit.checks.formats import FORMATS, summary, write_findings
from fastcrawl._audit.checks.run import CHECKS
from fastcrawl._audit.facts.database import open_facts
from fastcrawl._display.stderr import print_message, print_warning, with_progress
from fastcrawl._export.destination import open_output
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.workers import on_all_cores
from fastcrawl.cli._parser import Parser
from fastcrawl.cli.main import until_pipe_closes

USAGE = "[JOB] [--format text|json|csv|junit] [--against OLD] [--ignore CHECK]"
DESCRIPTION = """Checks the links, redirects, canonicals, hreflang, sitemaps, titles and content of a job's
pages, with no new request. It exits with 3 if it finds an error."""
HAS_ERRORS = 3


def main(arguments: list[str]) -> int:
    parser = Parser("audit", USAGE, DESCRIPTION)
    parser.add_job_argument()
    parser.add_argument("--format", choices=FORMATS, default="text", help="of the output (text)")
    parser.add_argument(
        "--against", metavar="OLD", help="report only what is not in this job, or in this saved JSON"
    )
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="CHECK", help="leave out this check; repeat"
    )
    parser.add_argument("--list-checks", action="store_true", help="print the checks, and audit nothing")
    parsed = parser.read(arguments)
    if parsed.list_checks:
        for check in CHECKS:
            print(f"{check.name:24}{check.severity:9}{check.title}")
        return 0
    show_progress = functools.partial(with_progress, redraws=sys.stderr.isatty())
    opener = functools.partial(
        open_facts, mapper=on_all_cores, show_progress=show_progress, warn=print_warning
    )
    with audited(Folder(parsed.job), parsed.against, parsed.ignore, opener) as findings:
        with until_pipe_closes(), open_output("-") as output:
            write_findings(findings, parsed.format, "fastcrawl audit", output)
        print_message(f"{'Found' if parsed.against is None else 'New'}: {summary(findings)}.")
        return HAS_ERRORS if findings.has_errors() else 0
