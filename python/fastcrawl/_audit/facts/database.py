"""Opens `audit.sqlite`, and first builds it if it is missing, damaged or older than its job."""

import contextlib
import math
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._audit.facts import schema
from fastcrawl._catalog import Catalog
from fastcrawl._files import derived, locks
from fastcrawl._files.folder import AUDIT_DATABASE, AUDIT_JOURNALS, UNFINISHED_AUDIT_DATABASE, Folder
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._jobs.workers import Mapper, ShowProgress, on_threads, without_progress
from fastcrawl._model.reasons import StopReason


class Facts(NamedTuple):
    """An open `audit.sqlite`, with the row of its table `crawl`."""

    db: sqlite3.Connection
    path: Path
    is_finished: bool
    is_complete: bool
    has_sitemap: bool
    has_assets: bool
    checks_links: bool


@contextlib.contextmanager
def open_facts(
    job: Folder,
    mapper: Mapper = on_threads,
    show_progress: ShowProgress = without_progress,
    warn: Callable[[str], None] = lambda _: None,
) -> Iterator[Facts]:
    """Gives the facts of a job as it is now. The connection may write, and commits each statement."""
    with contextlib.ExitStack() as stack:
        with Catalog.reading(job) as catalog:
            home = derived.home_of(job, locks.AUDIT, "audit database", warn)
            if locks.is_held(home, locks.AUDIT):
                warn("another process is reading this job for an audit; waiting for it.")
            with locks.Lock(home, locks.AUDIT, math.inf).sign():
                is_finished = _is_finished(catalog)
                revision = f"{_core.VERSION} {catalog.revision()} {is_finished}"
                if not _is_current(home, revision):
                    from fastcrawl._audit.facts.building import Builder

                    with _replacing(home) as new:
                        Builder(catalog, new, is_finished).build(revision, mapper, show_progress)
                db = stack.enter_context(contextlib.closing(home.connect(AUDIT_DATABASE)))
        query = "SELECT is_finished, is_complete, has_sitemap, has_assets, checks_links, unread FROM crawl"
        *flags, unread = db.execute(query).fetchone()
        if unread:
            warn(f"{unread:,} of the pages were not read: their bodies are missing or too complex.")
        yield Facts(db, home.path / AUDIT_DATABASE, *map(bool, flags))


def _is_finished(catalog: Catalog) -> bool:
    if locks.is_held(catalog.folder, locks.RUN):
        return False
    report = RunReport.read(catalog.folder)
    return bool(report and report.stop_reason == StopReason.FINISHED)


def _is_current(home: Folder, revision: str) -> bool:
    path = home.path / AUDIT_DATABASE
    # A job from elsewhere could have a link, through which the findings would be written to another file.
    if path.is_symlink() or not path.is_file():
        return False
    expected = {
        "PRAGMA application_id": schema.APPLICATION_ID,
        "PRAGMA user_version": schema.VERSION,
        "SELECT revision FROM crawl": revision,
        "PRAGMA quick_check(1)": "ok",
    }
    with contextlib.suppress(sqlite3.DatabaseError), contextlib.closing(sqlite3.connect(path, 30)) as db:
        return all(db.execute(query).fetchone() == (value,) for query, value in expected.items())
    return False


@contextlib.contextmanager
def _replacing(home: Folder) -> Iterator[sqlite3.Connection]:
    """Gives an empty database, which takes the place of the old one if the block ends without an error."""
    home.remove(UNFINISHED_AUDIT_DATABASE)
    try:
        with contextlib.closing(home.connect(UNFINISHED_AUDIT_DATABASE)) as db:
            db.execute("PRAGMA journal_mode = OFF")
            yield db
        # SQLite would apply a journal that the old database has left to the new one.
        for name in AUDIT_JOURNALS:
            home.remove(name)
        home.rename(UNFINISHED_AUDIT_DATABASE, AUDIT_DATABASE)
    finally:
        home.remove(UNFINISHED_AUDIT_DATABASE)
