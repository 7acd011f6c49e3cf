"""`fastcrawl status`."""

import dataclasses
import json
from collections.abc import Iterator

from fastcrawl._output.display import words
from fastcrawl._settings import Settings
from fastcrawl.cli._parser import Parser
from fastcrawl.job import Job, Status


def main(arguments: list[str]) -> int:
    parser = Parser(
        "status", "[JOB] [--json]", "Shows a job's counts and domains, while it runs or afterwards."
    )
    parser.add_argument(
        "job", nargs="?", default=Settings.job, metavar="JOB", help="the job's folder (./crawl)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parsed = parser.read(arguments)
    status = Job(parsed.job).status()
    if parsed.json:
        print(json.dumps(dataclasses.asdict(status), indent=2))
    else:
        print(words.printable("\n".join(line.rstrip() for line in _lines(status))))
    return 0


def _lines(status: Status) -> Iterator[str]:
    reason = status.stop_reason
    yield f"{words.STOP_REASONS.get(reason, reason) if reason else 'Running'}: {words.counts(status)}"
    run = "Last run" if reason else "This run"
    how = filter(None, [words.duration(status.seconds), words.speed(status), words.limit(status)])
    yield f"  {run:10}{', '.join(how)}"
    yield f"  {'Seen':10}{words.seen(status)}"
    rows = {
        "Statuses": status.statuses,
        "Errors": status.errors,
        "Skipped": status.skipped,
        "Held": status.held,
    }
    for label, by_name in rows.items():
        if by_name:
            yield f"  {label:10}{words.breakdown(by_name)}"  # type: ignore[arg-type]
    for origin, cause in status.parked.items():
        yield f"  {'Parked':10}{origin}: {cause}"
    if status.domains:
        width = max(len("domain"), *(len(domain["domain"]) for domain in status.domains))
        waits = [words.waiting(domain) for domain in status.domains]
        yield f"\n  {'domain':{width}} {'pages':>10} {'queued':>10}  {'waiting for' if any(waits) else ''}"
        for domain, wait in zip(status.domains, waits, strict=True):
            queued = "" if domain["queued"] is None else f"{domain['queued']:,}"
            yield f"  {domain['domain']:{width}} {domain['pages']:>10,} {queued:>10}  {wait}"
