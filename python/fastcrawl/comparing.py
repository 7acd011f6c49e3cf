"""`compare`: finds what a migration has lost or changed, from the jobs of the old site and the new one."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fastcrawl._audit.checks.findings import Finding, Unchecked
from fastcrawl._audit.compare.opening import Inputs, open_comparison
from fastcrawl._display.stderr import print_message
from fastcrawl._jobs.workers import on_threads
from fastcrawl.job import Job

__all__ = ["Comparison", "compare"]

_JobOrPath = Job | str | os.PathLike[str]


@dataclass
class Comparison:
    """What `compare` has found."""

    pages: int
    """The number of the old site's pages that were looked for."""
    findings: list[Finding]
    """Each has a `check`, a `severity`, the old `url`, a `detail`, and a `target` on the new site."""
    unrequested: list[str]
    """The URLs on the new site whose answers would settle what is not known."""
    unchecked: list[Unchecked]
    """What could not be compared. Each has a `what` and a `remedy`."""
    has_errors: bool
    """Whether a page is lost, or may be. The command then exits with 3."""


def compare(
    old: _JobOrPath,
    new: _JobOrPath,
    *,
    map: Mapping[str, str] | Sequence[str] | str = (),
    map_file: str | os.PathLike[str] | None = None,
    exclude: Sequence[str] | str = (),
    also: _JobOrPath | None = None,
) -> Comparison:
    """Looks for each page of one job in another. It sends no request. Messages go to standard error.

    Args:
        old: The job of the site as it was.
        new: The job of the site as it is.
        map: The new prefix for each old one, as a dict or as "OLD-URL=NEW-URL".
        map_file: A table of the old and the new URLs of single pages.
        exclude: Regular expressions. The pages whose URLs match one are left out.
        also: A job that has requested more of the new site, such as the URLs in `unrequested`.

    Returns:
        The pages that are lost, moved, no longer indexable, changed or new.

    Raises:
        UsageError: An argument cannot be used, or a job has no pages.
        JobError: A folder holds no job, or a damaged one.

    Example:
        lost = [each.url for each in fastcrawl.compare("old", "new").findings if each.severity == "error"]
    """
    inputs = Inputs(
        _path_of(old),
        _path_of(new),
        [map] if isinstance(map, str) else map,
        os.fspath(map_file) if map_file else None,
        exclude,
        _path_of(also) if also else None,
    )
    with open_comparison(inputs, on_threads, print_message) as comparer:
        findings = comparer.findings
        unrequested = list(comparer.unrequested())
        return Comparison(
            comparer.compared, list(findings), unrequested, findings.unchecked, findings.has_errors()
        )


def _path_of(job: _JobOrPath) -> str:
    return os.fspath(job.path if isinstance(job, Job) else job)
