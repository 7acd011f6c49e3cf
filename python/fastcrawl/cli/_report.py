"""`fastcrawl report`: writes an HTML page about a job."""

import os

from fastcrawl._audit.report.page import pieces
from fastcrawl._catalog import Catalog
from fastcrawl._display.stderr import print_message
from fastcrawl._export.destination import exiting_on_sigterm, open_output
from fastcrawl._files.folder import REPORT_FILE, Folder
from fastcrawl.cli._parser import Parser

DESCRIPTION = "Writes one HTML page about a job: what is missing or broken, other findings, and its progress."


def main(arguments: list[str]) -> int:
    parser = Parser("report", "[JOB] [-o FILE]", DESCRIPTION)
    parser.add_job_argument()
    parser.add_argument("-o", "--output", metavar="FILE", help="where to write (JOB/report.html)")
    parsed = parser.read(arguments)
    folder = Folder(parsed.job)
    output = parsed.output or str(folder.path / REPORT_FILE)
    with Catalog.reading(folder) as catalog, exiting_on_sigterm(), open_output(output) as file:
        if folder.is_private and not parsed.output:
            os.fchmod(file.fileno(), 0o600)
        file.writelines(piece.encode() for piece in pieces(catalog))
    if output != "-":
        print_message(f"Wrote {output}")
    return 0
