"""`fastcrawl status`: prints a job's counts and domains, as text or as JSON."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from typing import Any

from fastcrawl._files.folder import Folder
from fastcrawl._jobs.status import Status, read_status
from fastcrawl._model.text import printable
from fastcrawl._output.display import formatting
from fastcrawl._output.display.problems import problem_lines
from fastcrawl._store.catalog import Catalog
from fastcrawl.cli._parser import Parser


def main(arguments: list[str]) -> int:
    parser = Parser(
        "status", "[JOB] [--json]", "Shows a job's counts and domains, while it runs or afterwards."
    )
    parser.add_job_argument()
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parsed = parser.read(arguments)
    with Catalog.reading(Folder(parsed.job)) as catalog:
        status = read_status(catalog)
    if parsed.json:
        print(json.dumps(dataclasses.asdict(status), indent=2))
    else:
        print(printable("\n".join(line.rstrip() for line in _lines(status))))
    return 0


def _lines(status: Status) -> Iterator[str]:
    reason = status.stop_reason
    yield f"{formatting.state(status)}: {formatting.counts(status)}"
    if reason:
        yield from (f"  {line}" for line in problem_lines(status.problems))
    run = "Last run" if reason else "This run"
    details = filter(
        None, [formatting.duration(status.seconds), formatting.speed(status), formatting.cpu_limit(status)]
    )
    yield f"  {run:10}{', '.join(details)}"
    yield f"  {'Seen':10}{formatting.seen_set(status)}"
    rows: dict[str, Mapping[Any, int]] = {
        "Statuses": status.statuses,
        "Errors": status.errors,
        "Skipped": status.skipped,
        "Held": status.held,
    }
    for label, by_name in rows.items():
        if by_name:
            yield f"  {label:10}{formatting.breakdown(by_name)}"
    for origin, cause in status.parked.items():
        yield f"  {'Parked':10}{origin}: {cause}"
    if status.domains:
        width = max(len("domain"), *(len(domain["domain"]) for domain in status.domains))
        waits = [formatting.waiting(domain) for domain in status.domains]
        yield f"\n  {'domain':{width}} {'pages':>10} {'queued':>10}  {'waiting for' if any(waits) else ''}"
        for domain, wait in zip(status.domains, waits, strict=True):
            queued = "" if domain["queued"] is None else f"{domain['queued']:,}"
            yield f"  {domain['domain']:{width}} {domain['pages']:>10,} {queued:>10}  {wait}"
