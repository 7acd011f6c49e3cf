"""`fastcrawl check`: prints the broken links and anchors of a site or a folder."""

import sys
import time

from fastcrawl._audit.link_check.faults import FORMATS, LinkFaults, pieces, summary
from fastcrawl._export.destination import open_output
from fastcrawl._export.links import Verdict
from fastcrawl._jobs.trust import with_trusted_file
from fastcrawl._jobs.workers import on_all_cores
from fastcrawl._settings import subsets
from fastcrawl.checking import _check
from fastcrawl.cli._parser import Parser, options_in

DESCRIPTION = """Checks the links, assets and anchors of a site, or of a folder of built pages, and exits
with 3 if any is broken, or if it did not get to the end. It leaves no job unless it is given --job."""
BROKEN = 3


def main(arguments: list[str]) -> int:
    parser = Parser("check", "URL-OR-FOLDER [--format text|json|junit] [OPTION ...]", DESCRIPTION)
    parser.add_argument(
        "target", metavar="URL-OR-FOLDER", help="where the site starts, its built files, or an imported job"
    )
    parser.add_argument("--format", choices=FORMATS, default="text", help="of the output (text)")
    parser.add_argument(
        "--offline", action="store_true", help="leave out the links that lead out of the folder"
    )
    parser.add_argument("--base", metavar="URL", help="where the folder is published")
    own_help = {"job": "keep the crawl in this folder", "config": "read options from this file"}
    parser.add_options(subsets.FOR_THE_CRAWL_OF_A_CHECK, "Crawl", **own_help)
    parser.add_options(subsets.FOR_THE_REQUESTS_OF_A_CHECK)
    parsed = parser.read(arguments)
    given = with_trusted_file(options_in(parsed), default_path=None)
    began_at = time.monotonic()
    with LinkFaults() as faults:
        _check(parsed.target, parsed.base, parsed.offline, given, on_all_cores, faults)
        written = pieces(faults, parsed.format, time.monotonic() - began_at)
        with open_output("-") as output:
            output.writelines(piece.encode(errors="replace") for piece in written)
        if not given.get("quiet"):
            print(summary(faults), file=sys.stderr)
        return BROKEN if faults.count(Verdict.BROKEN) or faults.shortfall else 0
