"""What `fastcrawl audit` and `Job.audit` do."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from fastcrawl._audit.checks.baseline import Baseline
from fastcrawl._audit.checks.findings import Finding, Findings, Unchecked
from fastcrawl._audit.checks.run import checks_without, run_checks
from fastcrawl._audit.facts.database import Facts, open_facts
from fastcrawl._files.folder import Folder

Opener = Callable[[Folder], contextlib.AbstractContextManager[Facts]]


@dataclass(frozen=True)
class AuditResult:
    """What an audit has found."""

    findings: list[Finding]
    """Each has a `check`, `severity`, `url`, `detail` and `target`. The errors come first."""
    unchecked: list[Unchecked]
    """Each says `what` the crawl did not see, and the `remedy`."""
    has_errors: bool
    """Whether the command would exit with 3."""


@contextlib.contextmanager
def audited(
    folder: Folder, against: str | os.PathLike[str] | None, ignore: Iterable[str], opener: Opener = open_facts
) -> Iterator[Findings]:
    """Audits a job. The findings can be read until the block ends."""
    checks = checks_without(ignore)
    with Baseline() as baseline:
        if against is not None and Path(against).is_dir():
            with opener(Folder(against)) as earlier:
                baseline.add_audit(run_checks(earlier))
        elif against is not None:
            baseline.add_file(Path(against))
        with opener(folder) as facts:
            findings = run_checks(facts)
            findings.checks = checks
            if against is not None:
                baseline.hide_known(findings, facts.db)
            yield findings


def audit(folder: Folder, against: str | os.PathLike[str] | None, ignore: Iterable[str] | str) -> AuditResult:
    with audited(folder, against, [ignore] if isinstance(ignore, str) else ignore) as findings:
        return AuditResult(list(findings), findings.unchecked, findings.has_errors())
