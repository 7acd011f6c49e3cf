"""What the settings of a resumed run mean for all that the job has done so far."""

import sqlite3
from collections.abc import Callable

from fastcrawl._files.folder import Folder
from fastcrawl._jobs import recrawl, requeue
from fastcrawl._jobs.status import EXTRACTOR_FAILED, RunReport
from fastcrawl._model import Batch
from fastcrawl._settings import OPTIONS, Settings
from fastcrawl._store.admission import sitemaps, traps
from fastcrawl._store.admission.links import Intake
from fastcrawl._store.catalog.catalog import has_success
from fastcrawl._store.catalog.journal import Journal

_JUDGING = (
    *("scope", "include", "exclude", "follow", "max_depth", "ignore_robots", "user_agent"),
    *("allow_private", "skip_logout", "assets", "redis", *traps.OPTION_OF.values()),
)


def catch_up(
    folder: Folder,
    db: sqlite3.Connection,
    journal: Journal,
    intake: Intake,
    before: Settings,
    settings: Settings,
    warn: Callable[[str], None],
) -> None:
    if settings.follow_sitemaps and not before.follow_sitemaps:
        for origin, body in db.execute("SELECT origin, body FROM robots"):
            sitemaps.queue_from_robots(db, intake, origin, body, batch := Batch())
            journal.append(batch)
    barren = not has_success(db) and not recrawl.Recrawl.of(db).number
    if settings.retry_failed or barren:
        requeue.records(db, journal, "status >= 400 OR failed" if barren else "failed")
        requeue.sitemaps_and_checks(db, journal, "failed", "failed")
    last_run = RunReport.read(folder) or RunReport()
    if settings.extract and (settings.retry_failed or last_run.stop_reason == EXTRACTOR_FAILED):
        requeue.records(db, journal, "extract_error IS NOT NULL")
    if settings.assets and not before.assets and not barren:
        warn("--assets holds for the pages that are fetched from now on, and not for those in the job.")
    changed = {name for name in OPTIONS if getattr(before, name) != getattr(settings, name)}
    if changed & {"min_interval", "max_interval"}:
        recrawl.reschedule(db, settings)
    # A recrawl skips what is beyond a page limit, under the limit's name.
    limits = {
        name for (name,) in db.execute("SELECT reason FROM reasons WHERE urls AND reason LIKE 'max_pages%'")
    }
    if barren or changed & {*_JUDGING, *limits}:
        intake.rejudge(journal, everything=True)
