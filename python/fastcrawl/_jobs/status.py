"""A job's status: the counts in its database, and status.json, in which the latest run keeps the rest."""

import contextlib
import dataclasses
import json
import sqlite3
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

from fastcrawl._files import locks
from fastcrawl._files.folder import Folder

FILE = "status.json"
VERSION = 1
DOMAINS_SHOWN = 20
EXTRACTOR_FAILED = "extractor_failed"
"""A stop reason. The next run fetches the pages on which it failed again."""


@dataclass
class RunReport:
    """Only for display and politeness: a job resumes without it."""

    stop_reason: str | None = None
    """None while it runs, and so also after a kill."""
    updated_at: float = 0.0
    seconds: float = 0.0
    pages: int = 0
    pages_per_second: float = 0.0
    queued: int = 0
    seen: int = 0
    checkpoints: dict[str, float] = field(default_factory=dict)
    dedup: dict[str, Any] = field(default_factory=dict)
    held: dict[str, int] = field(default_factory=dict)
    parked: dict[str, str] = field(default_factory=dict)
    domains: list[dict[str, Any]] = field(default_factory=list)
    short_of_cpu: str | None = None

    @classmethod
    def read(cls, folder: Folder) -> Self | None:
        try:
            stored = json.loads(folder.read(FILE) or b"")
            return cls(
                **{each.name: stored[each.name] for each in dataclasses.fields(cls) if each.name in stored}
            )
        except (OSError, ValueError, TypeError):
            return None

    def write(self, folder: Folder) -> None:
        # A full disk is for the Store to report.
        with contextlib.suppress(OSError):
            folder.write(f"{FILE}.tmp", json.dumps({"version": VERSION} | vars(self)).encode())
            folder.rename(f"{FILE}.tmp", FILE)


@dataclass(frozen=True)
class Status:
    state: str
    """ "running", "stopped" or "finished"."""
    stop_reason: str | None
    fetched: int
    failed: int
    queued: int
    seen: int
    skipped: dict[str, int]
    """URLs that were not queued, by reason."""
    statuses: dict[int, int]
    errors: dict[str, int]
    items: int
    """Records with extracted data."""
    seconds: float
    pages_per_second: float
    """Lately, while it runs; afterwards, over the last run."""
    held: dict[str, int]
    """Queued URLs that get no more requests in this run, by reason."""
    parked: dict[str, str]
    """The latest sites that kept failing, and why."""
    domains: list[dict[str, Any]]
    """The busiest: `domain`, `pages`, `queued`, `waiting_for` and `until`."""
    dedup: dict[str, Any]
    """The seen set: `kind`, `nbytes`, `fill`, and the `expected_errors` of URLs wrongly skipped."""
    checkpoints: dict[str, float]
    """Of the latest run: how many were `written`, their `seconds` in all, and the `longest`."""
    short_of_cpu: str | None = None
    """ "fetchers" or "store", if the CPU is the limit there; afterwards, if it was for half of the run."""


def read_status(folder: Folder, db: sqlite3.Connection) -> Status:
    running = locks.is_held(folder, locks.RUN)
    report = RunReport.read(folder) or RunReport()
    if running:
        report.stop_reason = None
    elif report.stop_reason is None:
        report.stop_reason = "killed"
    return status_of(db, report)


def status_of(db: sqlite3.Connection, report: RunReport) -> Status:
    pages: Counter[bool] = Counter()
    statuses: Counter[int] = Counter()
    errors: Counter[str] = Counter()
    items = 0
    for status, error, failed, count, with_data in db.execute(
        "SELECT * FROM outcomes WHERE pages"
    ).fetchall():
        pages[bool(failed)] += count
        statuses[status] += count
        errors[error] += count
        items += with_data
    del statuses[0], errors[""]
    skipped = dict(db.execute("SELECT reason, urls FROM reasons WHERE urls ORDER BY urls DESC"))
    state = {None: "running", "finished": "finished"}.get(report.stop_reason, "stopped")
    domains = report.domains if state == "running" else _domains_at_rest(db, report)
    return Status(
        *(state, report.stop_reason, pages[False], pages[True], report.queued, report.seen, skipped),
        *(dict(statuses), dict(errors), items, round(report.seconds, 1), round(report.pages_per_second, 1)),
        *(report.held, report.parked, domains, report.dedup, report.checkpoints),
        short_of_cpu=report.short_of_cpu,
    )


def _domains_at_rest(db: sqlite3.Connection, report: RunReport) -> list[dict[str, Any]]:
    """Those that were busy at the end, and then the largest of the others."""
    domains = {
        each["domain"]: each | {"waiting_for": each["until"] and each["waiting_for"]}
        for each in report.domains
    }
    for name, pages in db.execute(f"SELECT * FROM domains ORDER BY pages DESC LIMIT {DOMAINS_SHOWN}"):
        queued = 0 if report.stop_reason == "finished" else None
        domains.setdefault(
            name, {"domain": name, "pages": pages, "queued": queued, "waiting_for": None, "until": None}
        )
    return list(domains.values())[:DOMAINS_SHOWN]
