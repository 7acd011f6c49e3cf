"""`fastcrawl compare`: prints what a migration has lost or changed, from the jobs of both sites."""

from fastcrawl._audit.checks.formats import FORMATS, summary, write_findings
from fastcrawl._audit.compare.opening import Inputs, open_comparison
from fastcrawl._display.stderr import print_message
from fastcrawl._export.destination import open_output
from fastcrawl._jobs.workers import on_all_cores
from fastcrawl._model.text import counted
from fastcrawl.cli._parser import Parser
from fastcrawl.cli.main import until_pipe_closes

DESCRIPTION = """Looks for each page of the job OLD in the job NEW, and says which are lost, moved, no longer
indexable, changed or new. It sends no request. It exits with 3 if a page is lost, or may be."""
USAGE = f"OLD NEW [--map OLD-URL=NEW-URL] [--map-file FILE] [--format {'|'.join(FORMATS)}]"
LOST = 3


def main(arguments: list[str]) -> int:
    parser = Parser("compare", USAGE, DESCRIPTION)
    parser.add_argument("old", metavar="OLD", help="the job of the site as it was")
    parser.add_argument("new", metavar="NEW", help="the job of the site as it is")
    parser.add_argument(
        "--map",
        action="append",
        default=[],
        metavar="OLD-URL=NEW-URL",
        help="look for the pages under one prefix under another",
    )
    parser.add_argument("--map-file", metavar="FILE", help="a table of single pages' old and new URLs")
    parser.add_argument(
        "--exclude", action="append", default=[], metavar="REGEX", help="leave out the pages whose URLs match"
    )
    parser.add_argument("--also", metavar="JOB", help="a job that has requested the old URLs on the new site")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--format", choices=FORMATS, help="of the output (text)")
    output.add_argument(
        "--unrequested", action="store_true", help="print only the URLs that NEW has yet to request"
    )
    parsed = parser.read(arguments)
    inputs = Inputs(parsed.old, parsed.new, parsed.map, parsed.map_file, parsed.exclude, parsed.also)
    with open_comparison(inputs, on_all_cores, print_message) as comparer:
        with until_pipe_closes(), open_output("-") as file:
            if parsed.unrequested:
                file.writelines(f"{url}\n".encode() for url in comparer.unrequested())
            else:
                write_findings(comparer.findings, parsed.format or "text", "fastcrawl compare", file)
        if parsed.unrequested:
            return 0
        print_message(f"Compared {counted(comparer.compared, 'page')}: {summary(comparer.findings)}.")
        return LOST if comparer.findings.has_errors() else 0
