"""`fastcrawl verify`: prints what is damaged in a job, and with --repair queues it again."""

import functools
import sys

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.gaps import Lack
from fastcrawl._display.stderr import with_progress
from fastcrawl._files.folder import DamagedDatabase, Folder
from fastcrawl._jobs import ownership, verification
from fastcrawl._jobs.features import JobView
from fastcrawl._model.text import printable
from fastcrawl.cli._parser import Parser

DESCRIPTION = """Checks a job's database, checkpoint and archive against each other, and lists the pages whose
bodies are lost. It exits with 3 if there is damage that it has not repaired."""
DAMAGED = 3


def main(arguments: list[str]) -> int:
    parser = Parser("verify", "[JOB] [--repair] [--take-over]", DESCRIPTION)
    parser.add_job_argument()
    parser.add_argument("--repair", action="store_true", help="queue again what was lost, for the next run")
    parser.add_argument(
        "--take-over",
        action="store_true",
        help="make this copy of the job the one that may write to its bucket; it deletes nothing",
    )
    parsed = parser.read(arguments)
    folder = Folder(parsed.job)
    try:
        with verification.locked(folder):
            if parsed.take_over:
                ownership.take_over(folder)
                _say("This folder now owns the job's objects. Its other copies can only be read.")
            return _verify(folder, should_repair=parsed.repair)
    except DamagedDatabase as error:
        _say(f"Damaged: {error}")
        return DAMAGED


def _verify(folder: Folder, *, should_repair: bool) -> int:
    lost, refusal = 0, ""
    with Catalog.reading(folder) as catalog:
        commands = JobView.of(catalog).commands
        # A spider's job has no way to send a finished request again.
        to_fetch = commands.recrawl() if commands.is_spider else commands.run()
        findings = verification.examine(
            catalog, functools.partial(with_progress, redraws=sys.stderr.isatty())
        )
        if findings.is_sound:
            _say(f"Sound: {catalog.pages.count():,} records, {findings.responses:,} archived responses")
            if waiting := catalog.gaps.of(Lack.LOST_BODY).urls:
                _say(f"{waiting:,} records still lack their bodies. To fetch them: {to_fetch}")
            return 0
        for url in verification.lost_urls(catalog, findings) if findings.lost_captures else ():
            lost += 1
            _say(f"Lost: {url}")
        try:
            ownership.refuse_older_copy(catalog)
        except ownership.NotTheOwner as error:
            refusal = str(error)
    for fault in findings.beyond_repair + findings.damage:
        _say(f"Damaged: {fault}")
    if findings.beyond_repair:
        _say("That cannot be repaired. Restore the job from a copy, or export what is readable.")
        return DAMAGED
    if refusal:
        _say(f"That cannot be repaired here, since {refusal}")
        return DAMAGED
    if not should_repair:
        _say(f"{lost:,} pages have lost their bodies. To repair: {commands.on_job('verify', '--repair')}")
        return DAMAGED
    verification.repair(folder, findings)
    outcome = "lack their bodies" if commands.is_spider else "are queued again"
    _say(f"Repaired, and {lost:,} pages {outcome}. To fetch them: {to_fetch}" if lost else "Repaired.")
    return 0


def _say(text: str) -> None:
    print(printable(text))
