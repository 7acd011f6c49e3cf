"""Removes a job, and nothing else that its folder holds."""

from fastcrawl.storage import checkpoint, database, locks, shelf, status
from fastcrawl.storage.folder import Folder
from fastcrawl.storage.opening import wait_for_writers


def remove_job(folder: Folder) -> None:
    with folder.explaining(), locks.Lock(folder, locks.RUN, patience=0.5):
        wait_for_writers(folder)
        frontier = (
            checkpoint.CURRENT,
            checkpoint.PREVIOUS,
            checkpoint.SEEN_LOG,
            f"{shelf.FILE}-journal",
            shelf.FILE,
        )
        for name in (*frontier, status.FILE, f"{database.FILE}-wal", f"{database.FILE}-shm", database.FILE):
            folder.remove(name)
