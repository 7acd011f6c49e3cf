"""Creates a job, or readies one to be resumed. A refusal leaves the folder as it was."""

import contextlib
import dataclasses
import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from fastcrawl import _core
from fastcrawl._files import locks
from fastcrawl._files.folder import Folder
from fastcrawl._inputs.access import Access
from fastcrawl._inputs.extractor import Extractor
from fastcrawl._jobs import recrawl, requeue, secrets
from fastcrawl._jobs.recrawl import Recrawl
from fastcrawl._jobs.resuming import catch_up
from fastcrawl._jobs.seeding import Seeder
from fastcrawl._scheduler.disk import checkpoint
from fastcrawl._settings import OPTIONS, Settings, flag, values
from fastcrawl._settings.open_files import check_workers
from fastcrawl._settings.selection import check_together
from fastcrawl._settings.sources import CONFIG_FILE, SEED_OPTIONS, GivenOptions, as_flags, read_options
from fastcrawl._store.admission.links import Intake
from fastcrawl._store.catalog import catalog as database
from fastcrawl._store.catalog import schema
from fastcrawl._store.catalog.catalog import get_meta, set_meta
from fastcrawl._store.catalog.journal import Journal
from fastcrawl.errors import JobError, UsageError

WRITER_PATIENCE = 20.0
"""How long the actors of a killed run may take to die."""
_UNFINISHED = f"{database.FILE}.new"

Warn = Callable[[str], None]
Revisit = Literal["due", "all"] | None
"""The pages that a recrawl asks for again."""


class OpenedJob(NamedTuple):
    settings: Settings
    is_new: bool
    inherited: GivenOptions
    """The saved settings that this run did not give again."""
    seeds: int
    access: Access
    recrawl: Recrawl | None = None
    """The one that this run begins or goes on with."""


class Start(NamedTuple):
    """What one start of the ring needs from the job."""

    epoch: int
    domains: int
    """Of the seeds, counted no further than matters for the RateLimiters."""
    recrawling: bool


@contextlib.contextmanager
def hold(folder: Folder, given: GivenOptions, warn: Warn, revisit: Revisit = None) -> Iterator[OpenedJob]:
    """Opens the job under its lock."""
    if revisit:
        database.open_to_read(folder).close()
    if not folder.exists(database.FILE):
        _check_can_create(folder, given)
    made = _make_folders(folder)
    try:
        with folder.explaining():
            lock = locks.Lock(folder, locks.RUN, patience=0.5).sign()
    except BaseException:
        _remove_folders(made)
        raise
    with lock:
        try:
            with folder.explaining():
                wait_for_writers(folder)
                opened = (
                    resume(folder, given, warn, revisit)
                    if folder.exists(database.FILE)
                    else create(folder, given, warn)
                )
        except BaseException:
            if not folder.exists(database.FILE):
                for name in (_UNFINISHED, f"{_UNFINISHED}-journal", *locks.WRITERS, locks.RUN):
                    folder.remove(name)
                _remove_folders(made)
            raise
        yield opened


def wait_for_writers(folder: Folder) -> None:
    for name in filter(folder.exists, locks.WRITERS):
        locks.Lock(folder, name, WRITER_PATIENCE).release()


def create(folder: Folder, given: GivenOptions, warn: Warn) -> OpenedJob:
    settings = Settings(**given)
    settings = _checked(settings, given)
    access = Access.read(settings, warn)
    folder.remove(_UNFINISHED)
    folder.remove(f"{_UNFINISHED}-journal")
    with contextlib.closing(folder.connect(_UNFINISHED)) as db:
        schema.create(db)
        seeder = Seeder(db, Intake(db, settings), settings, warn)
        seeds = seeder.sow(Journal(db), is_new=True)
        set_meta(db, "scope_grew", False)
        set_meta(db, "settings", secrets.saved(given))
        _note_extractor(db, given, settings)
        secrets.note(db, given, seeder.logins, warn)
        settings, access = _with_credentials(db, settings, access, seeder.logins)
        folder.commit(db)
        db.execute("PRAGMA journal_mode = WAL")
    folder.rename(_UNFINISHED, database.FILE)
    folder.sync()
    return OpenedJob(settings, True, {}, seeds, access)


def resume(folder: Folder, given: GivenOptions, warn: Warn, revisit: Revisit = None) -> OpenedJob:
    with contextlib.closing(database.open_to_write(folder)) as db:
        saved = saved_settings(db, folder)
        before, settings = Settings(**saved), Settings(**saved | given)
        for name, option in OPTIONS.items():
            old, new = getattr(before, name), getattr(settings, name)
            if option.fixed and (set(old) != set(new) if isinstance(old, tuple) else old != new):
                was = as_flags({name: old}) or "none"
                raise UsageError(
                    f"{flag(name)} is fixed for the life of a job, and the one in {folder} has {was}. "
                    "Start another job with --job DIR."
                )
        settings = _checked(settings, given)
        if "extract" not in given and (function := get_meta(db, "extractor", None)):
            raise UsageError(
                f"the job in {folder} was crawled with the Python function {function}, which it cannot keep. "
                "Give it again, or --extract none to go on without."
            )
        access = Access.read(settings, warn)
        journal, intake = Journal(db), Intake(db, settings)
        _recover(folder, journal, warn)
        db.execute("BEGIN IMMEDIATE")
        schema.upgrade(db)
        seeder = Seeder(db, intake, settings, warn)
        seeds = seeder.sow(journal, is_new=False)
        catch_up(folder, db, journal, intake, before, settings, warn)
        set_meta(db, "settings", secrets.saved(saved | given))
        _note_extractor(db, given, settings)
        secrets.note(db, given, seeder.logins, warn)
        settings, access = _with_credentials(db, settings, access, seeder.logins)
        latest = Recrawl.of(db)
        if revisit and not latest.is_open:
            requeue.sitemaps_and_checks(
                db, journal, "0", "1" if revisit == "all" else "failed OR status >= 400"
            )
        if revisit:
            latest = recrawl.begin(db, journal, time.time(), everything=revisit == "all")
        folder.commit(db)
    inherited = {name: value for name, value in saved.items() if name not in given}
    return OpenedJob(settings, False, inherited, seeds, access, latest if latest.is_open else None)


def start(folder: Folder, warn: Warn, *, again: bool) -> Start:
    """`again` is for a ring that has run since the job was opened. It recovers as any resume does."""
    with contextlib.closing(database.open_to_write(folder)) as db:
        if again:
            _recover(folder, Journal(db), warn)
        db.execute("BEGIN IMMEDIATE")
        set_meta(db, "epoch", epoch := get_meta(db, "epoch", 0) + 1)
        folder.commit(db)
        origins = db.execute("SELECT origin FROM roots GROUP BY site LIMIT 1000")
        domains = {_core.domain_of(origin) for (origin,) in origins}
        return Start(epoch, len(domains), recrawl.is_under_way(db))


def end_recrawl(folder: Folder) -> None:
    with contextlib.closing(database.open_to_write(folder)) as db:
        recrawl.end(db)


def saved_settings(db: sqlite3.Connection, folder: Folder) -> GivenOptions:
    try:
        return read_options(get_meta(db, "settings", {}))
    except UsageError as error:
        raise JobError(f"the job in {folder} has a setting from a newer fastcrawl: {error}") from None


def _recover(folder: Folder, journal: Journal, warn: Warn) -> None:
    if notice := checkpoint.recover(folder, journal.trimmed, journal.head):
        warn(notice)


def seeded_origins(db: sqlite3.Connection) -> Iterator[str]:
    """Those that the user typed, in this run or an earlier one."""
    return (origin for (origin,) in db.execute("SELECT origin FROM seeded"))


def _with_credentials(
    db: sqlite3.Connection, settings: Settings, access: Access, logins: dict[str, str]
) -> tuple[Settings, Access]:
    origins = frozenset(seeded_origins(db) if settings.header else ())
    job_id = hashlib.blake2b(get_meta(db, "archive_name", "").encode(), digest_size=8).digest()
    access = dataclasses.replace(access, origins=origins, logins=logins, job_id=job_id)
    skip_logout = access.has_credentials(settings) if settings.skip_logout is None else settings.skip_logout
    urls, sitemap = (tuple(map(values.without_login, each)) for each in (settings.urls, settings.sitemap))
    return dataclasses.replace(settings, urls=urls, sitemap=sitemap, skip_logout=skip_logout), access


def _note_extractor(db: sqlite3.Connection, given: GivenOptions, settings: Settings) -> None:
    """Going on without a function by mistake would lose the pages that only it leads to."""
    if "extract" in given:
        extractor = settings.extract
        set_meta(
            db,
            "extractor",
            extractor.name if isinstance(extractor, Extractor) and not extractor.file else None,
        )


def _checked(settings: Settings, given: GivenOptions) -> Settings:
    """With the extractor read."""
    check_together(settings.select, settings.each, settings.extract, settings.extract_on)
    check_workers(settings)
    if "fetcher_cpus" in given and not settings.address:
        raise UsageError("--fetcher-cpus is what a Fetcher reserves on a cluster; give --address too.")
    if "min_interval" in given and settings.min_interval > settings.max_interval:
        raise UsageError("--min-interval is longer than --max-interval; raise that too.")
    if settings.check_links and given.get("keep_trailing_slash") is False:
        raise UsageError("--check-links keeps /a apart from /a/; leave out --no-keep-trailing-slash.")
    try:
        # An empty set costs nothing until it is touched.
        settings.url_set()
    except MemoryError as error:
        raise UsageError(f"{error} (--capacity, --error-rate).") from None
    if settings.extract is None or isinstance(settings.extract, Extractor):
        return settings
    return dataclasses.replace(settings, extract=Extractor.of(settings.extract))


def _check_can_create(folder: Folder, given: GivenOptions) -> None:
    if folder.exists(checkpoint.CURRENT) or folder.exists(f"{database.FILE}-wal"):
        raise JobError(
            f"the job in {folder} has lost its {database.FILE}. Restore that, or remove the folder."
        )
    if not any(map(given.get, SEED_OPTIONS)):
        raise UsageError(
            f"there is no seed, and no job to resume in {folder}; give a URL, as in "
            f"`fastcrawl run https://example.com/`, or set urls in {CONFIG_FILE}."
        )


def _make_folders(folder: Folder) -> list[Path]:
    """Gives those that it made, the deepest first."""
    missing = [path for path in (folder.path, *folder.path.parents) if not os.path.lexists(path)]
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        cause = None if os.access(folder.path, os.W_OK | os.X_OK) else "it is not writable"
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else str(error.strerror).lower()
    if cause:
        _remove_folders(missing)
        raise UsageError(f"cannot use {folder} as the job folder: {cause}; choose another with --job.")
    return missing


def _remove_folders(paths: list[Path]) -> None:
    for path in paths:
        with contextlib.suppress(OSError):
            path.rmdir()
