"""`import_archives`: makes a job of WARC and WACZ files."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from fastcrawl._files.folder import Folder
from fastcrawl._importer import importer
from fastcrawl._jobs.workers import without_progress
from fastcrawl.job import Job

__all__ = ["ImportResult", "import_archives"]


@dataclass(kw_only=True)
class ImportResult(importer.Counts):
    """What `import_archives` has read and stored, and the `job` that now holds it."""

    job: Job


def import_archives(
    files: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], *, job: str | os.PathLike[str] = "crawl"
) -> ImportResult:
    """Imports WARC and WACZ files into a job, as `fastcrawl import` does. It sends no request.

    Args:
        files: One file or several. A WARC file may be plain or gzipped.
        job: A new folder, or that of an earlier import.

    Returns:
        The job and the counts. A damaged record raises nothing: it is among the `faults`.

    Raises:
        UsageError: A file is no archive, or the folder holds a crawl. Nothing was changed.
        JobError: The job's folder cannot be used.

    Example:
        result = fastcrawl.import_archives(["2025.warc.gz", "2026.wacz"], job="site")
        print(result.added, result.faults, result.job.status().fetched)
    """
    paths = [os.fspath(each) for each in ([files] if isinstance(files, str | os.PathLike) else files)]
    counts = importer.run(paths, Folder(job), lambda _: None, without_progress)
    return ImportResult(**vars(counts), job=Job(job))
