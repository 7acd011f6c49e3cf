"""`fastcrawl status`: prints a job's counts and domains, as text or as JSON."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from typing import Any

from fastcrawl._catalog import Catalog
from fastcrawl._display import formatting
from fastcrawl._display.problems import problem_lines
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.status import Status
from fastcrawl._model.text import printable
from fastcrawl._shards import reading as shards
from fastcrawl._shards.shard import Shard
from fastcrawl.cli._parser import Parser
from fastcrawl.errors import UsageError


def main(arguments: list[str]) -> int:
    parser = Parser(
        "status",
        "[JOB ...] [--patterns] [--json]",
        "Shows a job's counts and domains, while it runs or afterwards.",
    )
    parser.add_jobs_argument(shards.HELP)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--patterns", action="store_true", help="group the records and the queue by URL pattern and parameter"
    )
    parsed = parser.read(arguments)
    with shards.opened(parsed.jobs) as jobs:
        status, of_each = shards.status_of_all(jobs)
        if parsed.patterns and jobs.shards:
            raise UsageError("--patterns takes one job; name one of the shards.")
        if parsed.patterns:
            _print_patterns(jobs.catalogs[0], status, as_json=parsed.json)
            return 0
        paused = [Commands.of(job) for job, own in zip(jobs.catalogs, of_each, strict=True) if own.paused]
    if parsed.json:
        print(json.dumps(dataclasses.asdict(status), indent=2))
    else:
        lines = _lines(status, dict(zip(jobs.shards, of_each, strict=False)))
        print(printable("\n".join(line.rstrip() for line in lines)))
        for commands in paused:
            print(printable(f"\nTo go on: {formatting.resume_command(commands)}"))
    return 0


def _print_patterns(catalog: Catalog, status: Status, *, as_json: bool) -> None:
    from fastcrawl._display.patterns import pattern_lines
    from fastcrawl._jobs.patterns.whole_job import find_patterns

    patterns = find_patterns(catalog, status)
    print(json.dumps(patterns, indent=2) if as_json else printable("\n".join(pattern_lines(patterns))))


def _lines(status: Status, of_shards: Mapping[Shard, Status]) -> Iterator[str]:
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
        "Fetched": formatting.pages_and_assets(status),
        "Statuses": status.statuses,
        "Errors": status.errors,
        "Skipped": status.skipped,
        "Held": status.held,
    }
    for label, by_name in rows.items():
        if by_name:
            yield f"  {label:10}{formatting.breakdown(by_name)}"
    if downloads := formatting.downloads(status):
        yield f"  {'Begun':10}{downloads}"
    for origin, cause in status.parked.items():
        yield f"  {'Parked':10}{origin}: {cause}"
    for shard, own in of_shards.items():
        yield f"  {'Shard':10}{shard}: {formatting.state(own)}, {formatting.counts(own)}"
    if status.domains:
        width = max(len("domain"), *(len(domain["domain"]) for domain in status.domains))
        waits = [formatting.waiting(domain) for domain in status.domains]
        counted = "records" if status.assets or status.failed_assets else "pages"
        yield f"\n  {'domain':{width}} {counted:>10} {'queued':>10}  {'waiting for' if any(waits) else ''}"
        for domain, wait in zip(status.domains, waits, strict=True):
            queued = "" if domain["queued"] is None else f"{domain['queued']:,}"
            yield f"  {domain['domain']:{width}} {domain['pages']:>10,} {queued:>10}  {wait}"
