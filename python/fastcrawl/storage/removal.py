"""Removes a job, and nothing else that its folder holds."""

import contextlib

from fastcrawl.storage import archive, checkpoint, copies, database, locks, shelf, status
from fastcrawl.storage.folder import Folder
from fastcrawl.storage.opening import wait_for_writers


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
