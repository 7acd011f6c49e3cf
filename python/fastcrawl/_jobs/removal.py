"""Removes a job, and nothing else that its folder holds."""

import contextlib

from fastcrawl._files import locks
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import status
from fastcrawl._jobs.opening import wait_for_writers
from fastcrawl._scheduler.disk import checkpoint
from fastcrawl._scheduler.disk import spill_store as shelf
from fastcrawl._store.admission import copies
from fastcrawl._store.bodies import archive
from fastcrawl._store.catalog import catalog as database


def remove_job(folder: Folder) -> None:
    with folder.explaining(), locks.Lock(folder, locks.RUN, patience=0.5):
        wait_for_writers(folder)
        with contextlib.closing(database.open_to_read(folder)) as db:
            files, (last, _) = archive.Files(folder, db), database.get_meta(db, "archive", (0, 0))
        for file in range(last + 2):
            folder.remove(files.path(file))
        frontier = (
            checkpoint.CURRENT,
            checkpoint.PREVIOUS,
            checkpoint.SEEN_LOG,
            f"{shelf.FILE}-journal",
            shelf.FILE,
        )
        for name in (
            *frontier,
            copies.FILE,
            status.FILE,
            f"{database.FILE}-wal",
            f"{database.FILE}-shm",
            database.FILE,
        ):
            folder.remove(name)
