"""Audits a job and writes its report, for the command and for `Job.report`."""

import os

from fastcrawl._audit.checks.run import run_checks
from fastcrawl._audit.facts.database import open_facts
from fastcrawl._audit.report.document import pieces
from fastcrawl._catalog import Catalog
from fastcrawl._display.stderr import print_warning
from fastcrawl._export.destination import open_output
from fastcrawl._files.folder import REPORT_FILE, Folder
from fastcrawl._jobs.workers import Mapper, ShowProgress, on_threads, without_progress


def write_report(
    folder: Folder,
    output: str | None,
    mapper: Mapper = on_threads,
    show_progress: ShowProgress = without_progress,
) -> str:
    """Writes the report to `output`, or else into the job's folder. Returns where it has written."""
    path = output or str(folder.path / REPORT_FILE)
    # The output is opened before the audit, so that a wrong name is known at once.
    with Catalog.reading(folder) as catalog, open_output(path) as file:
        if folder.is_private and not output:
            os.fchmod(file.fileno(), 0o600)
        with open_facts(folder, mapper=mapper, show_progress=show_progress, warn=print_warning) as facts:
            findings = run_checks(facts)
            file.writelines(piece.encode() for piece in pieces(catalog, facts, findings))
    return path
