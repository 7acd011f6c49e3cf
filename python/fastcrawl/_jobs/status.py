"""A job's status. The counts come from its database, and the rest from the latest run's status.json."""

import dataclasses
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from fastcrawl._catalog import Catalog
from fastcrawl._files import locks, partial
from fastcrawl._jobs.problems import Problem, find_problems
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._model.reasons import StopReason

MAX_DOMAINS_SHOWN = 20


@dataclass(frozen=True)
class Status:
    """How far a job has come, as `Job.status()` and `fastcrawl status --json` give it."""

    state: str
    """One of "running", "stopped" and "finished"."""
    stop_reason: str | None
    """Why the last run ended. It is None while a run lasts."""
    fetched: int
    failed: int
    queued: int
    seen: int
    skipped: dict[str, int]
    """The number of URLs that were not fetched, by reason."""
    statuses: dict[int, int]
    errors: dict[str, int]
    items: int
    """The number of records that have extracted data."""
    seconds: float
    pages_per_second: float
    """While a run lasts this is its recent speed, and afterwards its average."""
    held: dict[str, int]
    """The number of queued URLs that get no more requests in this run, by reason."""
    parked: dict[str, str]
    """The latest sites that kept failing, each with the cause."""
    domains: list[dict[str, Any]]
    """The busiest domains, each with `domain`, `pages`, `queued`, `waiting_for` and `until`."""
    dedup: dict[str, Any]
    """The seen set's `kind`, `nbytes` and `fill`, and its `expected_errors`: URLs wrongly taken for seen."""
    checkpoints: dict[str, float]
    """How many checkpoints the latest run has `written`, their `seconds` in all, and the `longest`."""
    short_of_cpu: str | None = None
    """Where the CPU is the limit, if it is: "fetchers" or "store". After a run, where it mostly was."""
    complete: bool = False
    """False if something that was asked for is missing, for a cause that the user did not choose."""
    problems: list[Problem] = field(default_factory=list)
    """What is missing. Each has a `kind`, a `count`, an `example` and a `remedy`."""
    downloads: list[dict[str, Any]] = field(default_factory=list)
    """The large bodies that have begun, each with its `url`, its `size` and the bytes `received`."""
    assets: int = 0
    """How many of `fetched` are assets, such as images and stylesheets. The others are pages."""
    failed_assets: int = 0
    """How many of `failed` are assets."""
    engine: str | None = None
    """What the latest run is on, or has ended on: "embedded" or "ray"."""
    paused: bool = False
    """Whether `steer` has paused the run, whose `state` is then still "running"."""


def read_status(catalog: Catalog) -> Status:
    is_running = locks.is_held(catalog.folder, locks.RUN)
    report = RunReport.read(catalog.folder) or RunReport()
    report.stop_reason = None if is_running else report.stop_reason or StopReason.KILLED.value
    return status_with_problems(catalog, report)


def status_with_problems(catalog: Catalog, report: RunReport) -> Status:
    problems = find_problems(catalog, report)
    assets, failed_assets = catalog.statistics.assets()
    return dataclasses.replace(
        status_of(catalog, report),
        complete=not problems,
        problems=problems,
        assets=assets,
        failed_assets=failed_assets,
    )


def status_of(catalog: Catalog, report: RunReport) -> Status:
    """The status without the problems and the assets, which is quick enough for a live display."""
    outcomes = catalog.statistics.outcomes()
    statuses: Counter[int] = Counter()
    errors: Counter[str] = Counter()
    for outcome in outcomes:
        statuses[outcome.status] += outcome.records
        errors[outcome.error] += outcome.records
    del statuses[0], errors[""]
    state = {None: "running", "finished": "finished"}.get(report.stop_reason, "stopped")
    return Status(
        state=state,
        stop_reason=report.stop_reason,
        fetched=sum(outcome.records for outcome in outcomes if not outcome.failed),
        failed=sum(outcome.records for outcome in outcomes if outcome.failed),
        queued=report.queued,
        seen=report.seen,
        skipped=catalog.skipped.counts(),
        statuses=dict(statuses),
        errors=dict(errors),
        items=sum(outcome.records_with_items for outcome in outcomes),
        seconds=round(report.seconds, 1),
        pages_per_second=round(report.pages_per_second, 1),
        held=report.held,
        parked=report.parked,
        domains=report.domains if state == "running" else _domains_after_run(catalog, report),
        dedup=report.dedup,
        checkpoints=report.checkpoints,
        short_of_cpu=report.short_of_cpu,
        engine=report.engine,
        paused=report.is_paused and state == "running",
        downloads=[
            {"url": note.url, "size": note.size, "received": received}
            for note, received in partial.downloads_in(catalog.folder.path)
        ],
    )


def _domains_after_run(catalog: Catalog, report: RunReport) -> list[dict[str, Any]]:
    """The domains that were busy at the end of the run, followed by the largest of the others."""
    domains = {
        each["domain"]: each | {"waiting_for": each["waiting_for"] if each["until"] else None}
        for each in report.domains
    }
    queued = 0 if report.stop_reason == StopReason.FINISHED else None
    for name, pages in catalog.statistics.largest_domains(MAX_DOMAINS_SHOWN):
        domains.setdefault(
            name, {"domain": name, "pages": pages, "queued": queued, "waiting_for": None, "until": None}
        )
    return list(domains.values())[:MAX_DOMAINS_SHOWN]
