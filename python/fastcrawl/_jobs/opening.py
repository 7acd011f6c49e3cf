"""Creates a job, or prepares one to be resumed. If that is refused, the folder is left as it was."""

import contextlib
import dataclasses
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._archive.archive import ArchiveDamage, label_of, remove_finished_downloads, short_segments
from fastcrawl._archive.bucket import BucketArchive
from fastcrawl._bucket import BucketError
from fastcrawl._catalog import FILE, Catalog
from fastcrawl._catalog.catalog import UNFINISHED_FILES, check_sqlite_version
from fastcrawl._catalog.recrawls import Recrawl
from fastcrawl._files import locks
from fastcrawl._files.folder import SPIDER_FILE, Folder
from fastcrawl._inputs.access import Access
from fastcrawl._jobs import credentials, ownership, saved_settings, takedown, trust
from fastcrawl._jobs.commands import Commands, flags_to_repeat
from fastcrawl._jobs.features import Revisit as Revisit
from fastcrawl._jobs.features import features, link_admission
from fastcrawl._jobs.resuming import apply_settings
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._jobs.seeding import Seeder
from fastcrawl._model.epoch import Epoch
from fastcrawl._model.reasons import StopReason
from fastcrawl._scheduler.disk import checkpoint
from fastcrawl._settings import OPTIONS, Settings
from fastcrawl._settings.open_files import check_workers
from fastcrawl._settings.selection import check_extraction_options
from fastcrawl._settings.sources import CONFIG_FILE, SEED_OPTIONS, GivenOptions
from fastcrawl._store.admission.removed import RemovedUrls
from fastcrawl._store.admission.seeds import FILES as SEED_FILES
from fastcrawl.errors import JobError, UsageError

MAX_SEGMENTS_NAMED = 5

Warn = Callable[[str], None]


class OpenedJob(NamedTuple):
    settings: Settings
    is_new: bool
    inherited: GivenOptions
    """The saved settings that this run did not give again."""
    replaced: GivenOptions
    """The saved values that this run's options have replaced."""
    seeds: int
    access: Access
    commands: Commands
    recrawl: Recrawl | None = None
    """The recrawl that this run begins or continues."""
    has_lost_bucket: threading.Event = threading.Event()
    """It is set if another copy of the job folder takes the bucket over while this run lasts."""


@contextlib.contextmanager
def open_job(folder: Folder, given: GivenOptions, warn: Warn, revisit: Revisit = None) -> Iterator[OpenedJob]:
    """Creates or resumes the job, and holds its lock until the block ends."""
    trust.check_links(folder, given)
    if folder.exists(SPIDER_FILE):
        raise UsageError(
            f"the job in {folder} is a Scrapy spider's. To resume it, give `fastcrawl spider` the same "
            "spider and arguments, and this folder as --job. To crawl anew, give it another folder."
        )
    if revisit:
        with Catalog.reading(folder):
            pass
    if not folder.exists(FILE):
        _check_can_create(folder, given)
    with locked(folder):
        with folder.translating_errors():
            opened = (
                resume(folder, given, warn, revisit) if folder.exists(FILE) else create(folder, given, warn)
            )
        with ownership.held(folder) as has_lost_bucket:
            yield opened._replace(has_lost_bucket=has_lost_bucket)


@contextlib.contextmanager
def locked(folder: Folder) -> Iterator[None]:
    """Makes the folder, and holds the job's lock. If the block fails before a job exists, nothing is left."""
    check_sqlite_version()
    made = _make_folders(folder)
    try:
        with folder.translating_errors():
            lock = locks.Lock(folder, locks.RUN, timeout=0.5).sign()
    except BaseException:
        _remove_folders(made)
        raise
    with lock:
        try:
            with folder.translating_errors():
                locks.wait_for_writers(folder)
            yield
        except BaseException:
            if not folder.exists(FILE):
                for name in (*UNFINISHED_FILES, *SEED_FILES, *locks.WRITERS, locks.RUN):
                    folder.remove(name)
                _remove_folders(made)
            raise


def create(folder: Folder, given: GivenOptions, warn: Warn) -> OpenedJob:
    settings = Settings(**given)
    _check(settings, given)
    settings, code = saved_settings.load_code(settings)
    access = Access.read(settings, warn)
    if settings.archive and not settings.bodies:
        raise UsageError("--archive says where to keep the bodies; leave out that or --no-bodies.")
    with Catalog.creating(folder) as catalog:
        _check_bucket(catalog, settings)
        seeder = Seeder(catalog, link_admission(catalog, settings), settings, warn)
        seeds = seeder.add_seeds(code.handlers, is_new_job=True)
        catalog.meta.set("scope_grew", False)
        catalog.meta.set("fingerprint_version", _core.FINGERPRINT_VERSION)
        saved_settings.save(catalog, {}, given, settings)
        credentials.check_and_note(catalog, given, seeder, warn)
        settings, access = credentials.for_run(catalog, settings, access, seeder)
        commands = Commands.of(catalog, flags_to_repeat(given))
        trust.remember_named(catalog, given)
    return OpenedJob(
        settings, is_new=True, inherited={}, replaced={}, seeds=seeds, access=access, commands=commands
    )


def resume(folder: Folder, given: GivenOptions, warn: Warn, revisit: Revisit = None) -> OpenedJob:
    # A new job does without this module, which is slow to import.

    with Catalog.open(folder) as catalog:
        # A job that was tampered with may hold options that no job saves, such as `cookies` or `address`.
        saved = {name: value for name, value in saved_settings.load(catalog).items() if OPTIONS[name].saved}
        inherited = {name: value for name, value in saved.items() if name not in given}
        before = Settings(**saved)
        settings = Settings(**saved | given)
        trust.check_job(catalog, inherited, given, settings)
        saved_settings.check_fixed_options(folder, before, settings)
        _check(settings, given)
        settings, code = saved_settings.load_code(settings, catalog.request_options.handler_names())
        saved_settings.check_code_is_given(catalog, given, settings, code)
        access = Access.read(settings, warn)
        _check_bucket(catalog, settings)
        ownership.refuse_older_copy(catalog)
        admission = link_admission(catalog, settings)
        commands = Commands.of(catalog, flags_to_repeat(given))
        _recover_checkpoint(catalog, warn)
        takedown.finish(catalog)
        with catalog.transaction():
            catalog.migrate()
            catalog.forwarding.begin_run()
            _warn_of_short_segments(catalog, commands, warn)
            last_batch = catalog.journal.head
            seeder = Seeder(catalog, admission, settings, warn)
            seeds = seeder.add_seeds(code.handlers, is_new_job=False)
            credentials.check_and_note(catalog, given, seeder, warn)
            apply_settings(catalog, admission, before, settings, warn)
            replaced = saved_settings.replaced(saved, given)
            saved_settings.warn_of_dropped_entries(replaced, settings, warn)
            fetches_all = revisit == "all" and not catalog.recrawls.latest().is_open
            if saved_settings.note_extraction(catalog, before, settings) and not fetches_all:
                saved_settings.warn_of_old_items(catalog, settings, commands, warn)
            saved_settings.save(catalog, saved, given, settings)
            settings, access = credentials.for_run(catalog, settings, access, seeder)
            was_finished = (RunReport.read(folder) or RunReport()).stop_reason == StopReason.FINISHED
            if revisit or not was_finished or catalog.journal.head > last_batch:
                for feature in features():
                    feature.restart(catalog)
            for feature in features():
                feature.begin_run(catalog, revisit)
            latest = catalog.recrawls.latest()
        commands = Commands.of(catalog, commands.repeated)
        trust.remember_named(catalog, given)
        # The Store keeps removed URLs out of the queue. This also keeps them from a Fetcher's own requests.
        settings = dataclasses.replace(settings, exclude=settings.exclude + RemovedUrls.of(catalog).patterns)
    return OpenedJob(
        settings, False, inherited, replaced, seeds, access, commands, latest if latest.is_open else None
    )


def begin_epoch(folder: Folder, warn: Warn, *, is_restart: bool) -> Epoch:
    """Prepares the job for a start of the ring. A restart recovers the checkpoint as a resume does."""
    _tidy_archive(folder, warn)
    with Catalog.open(folder) as catalog:
        if is_restart:
            _recover_checkpoint(catalog, warn)
        with catalog.transaction():
            number = catalog.meta.get("epoch", 0) + 1
            catalog.meta.set("epoch", number)
            if is_restart:
                for feature in features():
                    feature.restart(catalog)
        fingerprint_version = catalog.meta.get("fingerprint_version", 1)
        return Epoch(number, catalog.recrawls.is_under_way(), fingerprint_version, label_of(catalog))


def end_epoch(folder: Folder, warn: Warn) -> None:
    """Tidies up once the ring has stopped, so that the archive holds no response that was refused."""
    _tidy_archive(folder, warn)
    with folder.translating_errors(), Catalog.open(folder) as catalog:
        remove_finished_downloads(catalog)
    if folder.is_private:
        folder.make_private()


def _tidy_archive(folder: Folder, warn: Warn) -> None:
    """Cuts off what is not committed. If a bucket fails, a crawl can go on: it never adds to an object."""
    try:
        with folder.translating_errors(), Catalog.open(folder) as catalog:
            ownership.warn_of_foreign_objects(ownership.tidy(catalog), warn)
    except (BucketError, ArchiveDamage) as error:
        warn(f"until a later run, the bucket may hold responses that the job has refused: {error}")


def _check_bucket(catalog: Catalog, settings: Settings) -> None:
    if settings.archive:
        BucketArchive(settings.archive, label_of(catalog)).check()


def _recover_checkpoint(catalog: Catalog, warn: Warn) -> None:
    if warning := checkpoint.recover(catalog.folder, catalog.journal.trimmed, catalog.journal.head):
        warn(warning)


def _warn_of_short_segments(catalog: Catalog, commands: Commands, warn: Warn) -> None:
    repair = commands.on_job("verify", "--repair")
    for segment in short_segments(catalog)[:MAX_SEGMENTS_NAMED]:
        warn(f"{segment}. Put it back, or queue its pages again: {repair}")


def _check(settings: Settings, given: GivenOptions) -> None:
    """Refuses options that cannot work together."""
    check_extraction_options(settings)
    check_workers(settings)
    for feature in features():
        feature.check_options(settings, given)
    if given.get("redis_set") and not settings.redis:
        raise UsageError("--redis-set chooses the kind of set in Redis; give --redis URL too.")
    if settings.redis:
        from fastcrawl._redis.shared_set import check_server

        check_server(settings)
    if settings.files and given.get("content_type"):
        raise UsageError("--files downloads every type; for some types, give --no-files and a --max-size.")
    if "fetcher_cpus" in given and not settings.address:
        raise UsageError("--fetcher-cpus is what a Fetcher reserves on a cluster; give --address too.")
    if "min_interval" in given and settings.min_interval > settings.max_interval:
        raise UsageError("--min-interval is longer than --max-interval; raise that too.")
    if settings.check_links and given.get("keep_trailing_slash") is False:
        raise UsageError("--check-links keeps /a apart from /a/; leave out --no-keep-trailing-slash.")
    try:
        # An empty set takes no memory until it is used, so this only shows whether one could be had.
        settings.url_set()
    except MemoryError as error:
        raise UsageError(f"{error} (--capacity, --error-rate).") from None


def check_has_no_remains(folder: Folder) -> None:
    """Raises JobError if a folder without a database still has other files of a job."""
    if folder.exists(checkpoint.CURRENT) or folder.exists(f"{FILE}-wal"):
        raise JobError(f"the job in {folder} has lost its {FILE}. Restore that, or remove the folder.")


def _check_can_create(folder: Folder, given: GivenOptions) -> None:
    check_has_no_remains(folder)
    if not any(map(given.get, SEED_OPTIONS)):
        raise UsageError(
            f"there is no seed, and no job to resume in {folder}; give a URL, as in "
            f"`fastcrawl run https://example.com/`, or set urls in {CONFIG_FILE}."
        )


def _make_folders(folder: Folder) -> list[Path]:
    """Makes the job folder and its parents, and gives those that were missing, the deepest first."""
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
