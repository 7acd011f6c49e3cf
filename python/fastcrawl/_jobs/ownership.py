"""Decides which copy of a job folder may change the job's objects in a bucket.

A marker object holds a random token, which the folder that writes replaces when it begins and when it ends.
A folder commits each token before it publishes it, so it knows its own marker after any kill. An older copy
does not. A copy that was made during a run has that run's token, so a run also publishes its progress.

The marker only refuses. What keeps objects safe is that each names its uploader, and that a folder takes a
new uploader id whenever it may be a copy.
"""

import contextlib
import io
import itertools
import json
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

from fastcrawl._archive.archive import archive_of, bucket_of, label_of
from fastcrawl._bucket import Bucket, BucketError, NoSuchObject
from fastcrawl._catalog import FILE, Catalog
from fastcrawl._files.folder import Folder, is_job_name
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._model.reasons import StopReason
from fastcrawl._model.text import first_few
from fastcrawl.errors import JobError, UsageError

VERSION = 1
HEARTBEAT_INTERVAL = 2.0
SILENT_INTERVALS = 2.5
"""A run whose marker has not changed for so many heartbeats is taken to be dead."""
TOKENS_KEPT = 32
"""The upload of a killed run's marker can arrive after that of the next run's."""
MAX_OBJECTS_NAMED = 5
_MAX_MARKER_BYTES = 4096

Warn = Callable[[str], None]


class NotTheOwner(JobError):
    """Another copy of the job folder owns the job's objects."""


class Marker(NamedTuple):
    """What the marker object says about the folder that has last written to the bucket."""

    token: str
    progress: int = 0
    """The number of the last batch that the folder has committed."""
    heartbeat: int = 0
    """It rises while the folder is at work, and is 0 once that has ended."""


class _MarkerObject:
    def __init__(self, catalog: Catalog) -> None:
        self._bucket = Bucket(str(bucket_of(catalog)))
        self._name = f"{label_of(catalog).name}.owner.json"

    def read(self) -> Marker | None:
        """Reads the marker. A damaged one gets a token that no folder knows."""
        try:
            fields = json.loads(self._bucket.read(self._name, 0, _MAX_MARKER_BYTES))
            if fields.pop("version") > VERSION:
                raise JobError("a newer fastcrawl has written to the job's bucket. Upgrade to go on.")
            return Marker(**fields)
        except NoSuchObject:
            return None
        except (ValueError, TypeError, KeyError, AttributeError):
            return Marker(token="")

    def write(self, marker: Marker) -> None:
        content = json.dumps({"version": VERSION, **marker._asdict()}).encode()
        self._bucket.put(self._name, io.BytesIO(content), {"Content-Type": "application/json"})

    def delete(self) -> None:
        self._bucket.delete(self._name)


class _Location(NamedTuple):
    """Where a job's database is. Renaming its folder keeps the inode, and copying it does not."""

    host: str
    path: str
    inode: int

    @classmethod
    def of(cls, folder: Folder) -> Self:
        path = (folder.path / FILE).resolve()
        return cls(socket.gethostname(), str(path), path.stat().st_ino)

    @classmethod
    def at_last_write(cls, catalog: Catalog) -> Self:
        return cls(*catalog.meta.get("uploader_location", ("", "", -1)))


def refuse_older_copy(catalog: Catalog) -> None:
    """Raises NotTheOwner if another copy of the folder has gone on, or is at work. It changes nothing."""
    if not bucket_of(catalog):
        return
    stored = _MarkerObject(catalog)
    marker = _checked(catalog, stored.read())
    if marker and marker.heartbeat and _Location.of(catalog.folder) != _Location.at_last_write(catalog):
        # This is either a killed job that has been moved, or a copy of a job that is still running.
        time.sleep(SILENT_INTERVALS * HEARTBEAT_INTERVAL)
        if stored.read() != marker:
            raise NotTheOwner(
                f"the job in {catalog.folder} is a copy of one that is running, and they share "
                f"{bucket_of(catalog)}. Use that folder; this one can still be read."
            )
    last_run = RunReport.read(catalog.folder) or RunReport()
    # A run that has ended in order has left no object that its folder does not know.
    if last_run.stop_reason not in (None, StopReason.ERROR) and _finds_unmarked_objects(catalog):
        raise _older_copy(catalog)


def refuse_if_objects_may_be_shared(catalog: Catalog) -> None:
    """Raises NotTheOwner unless the folder may delete objects that records name, which all copies need."""
    if not bucket_of(catalog):
        return
    if original := _original_of(catalog):
        raise NotTheOwner(
            f"the job in {catalog.folder} is a copy of that in {original}, which needs the same objects in "
            f"{bucket_of(catalog)}. Use that folder, or give it up for this one: {_command(catalog)}"
        )
    if not _Location.at_last_write(catalog).path and not _has_stayed_in_place(catalog.folder):
        raise NotTheOwner(
            f"the job in {catalog.folder} has been copied or moved to another disk, and its original may "
            f"need the same objects in {bucket_of(catalog)}. If no other copy does: {_command(catalog)}"
        )
    if catalog.meta.get("may_be_older_copy", False) or _finds_unmarked_objects(catalog):
        raise NotTheOwner(
            f"{bucket_of(catalog)} has objects that the job in {catalog.folder} does not know. A kill has "
            "left them, or a newer copy of the folder needs them. "
            f"If there is no such copy: {_command(catalog)}"
        )


def tidy(catalog: Catalog) -> list[str]:
    """Like `cut_off_uncommitted`, within `held`. Raises NotTheOwner if another copy has taken over."""
    if bucket_of(catalog):
        _checked(catalog, _MarkerObject(catalog).read())
    return archive_of(catalog).tidy(catalog)


def warn_of_foreign_objects(locations: list[str], warn: Warn) -> None:
    if locations:
        warn(
            f"the bucket holds objects that belong to no record ({len(locations):,}). They stay, since this "
            "folder cannot show that it wrote them. Unless a copy of the job needs them, delete them: "
            f"{first_few(locations, MAX_OBJECTS_NAMED)}"
        )


def take_over(folder: Folder) -> None:
    """Makes this folder the owner, whichever was before. It deletes nothing."""
    with folder.translating_errors(), Catalog.open(folder) as catalog:
        if not bucket_of(catalog):
            raise UsageError(f"--take-over is for a job with a bucket, and that in {folder} has none.")
        _replace_token(catalog, _MarkerObject(catalog), published=None, heartbeat=0)
        catalog.meta.set("may_be_older_copy", False)


def delete_marker(catalog: Catalog) -> None:
    if bucket_of(catalog):
        _MarkerObject(catalog).delete()


@contextlib.contextmanager
def held(folder: Folder) -> Iterator[threading.Event]:
    """Owns the job's objects for the block. The event is set if another copy takes them over meanwhile."""
    is_lost, has_ended = threading.Event(), threading.Event()
    with Catalog.reading(folder) as catalog:
        stored = _MarkerObject(catalog) if bucket_of(catalog) else None
    if not stored:
        yield is_lost
        return
    with folder.translating_errors(), Catalog.open(folder) as catalog:
        if _finds_unmarked_objects(catalog):
            catalog.meta.set("may_be_older_copy", True)
        token = _replace_token(catalog, stored, _checked(catalog, stored.read()), heartbeat=1)
    thread = threading.Thread(target=_beat, args=(folder, stored, token, has_ended, is_lost), daemon=True)
    thread.start()
    try:
        yield is_lost
    finally:
        has_ended.set()
        thread.join(HEARTBEAT_INTERVAL)
    # After an exception, or if this fails, the marker stays as a kill would have left it.
    if not thread.is_alive():
        with contextlib.suppress(BucketError), folder.translating_errors(), Catalog.open(folder) as catalog:
            _replace_token(catalog, stored, _checked(catalog, stored.read()), heartbeat=0)


def _beat(
    folder: Folder, stored: _MarkerObject, token: str, has_ended: threading.Event, is_lost: threading.Event
) -> None:
    for heartbeat in itertools.count(2):
        if has_ended.wait(HEARTBEAT_INTERVAL):
            return
        try:
            marker = stored.read()
            with Catalog.reading(folder) as catalog:
                _checked(catalog, marker)
                progress = catalog.journal.head
            stored.write(Marker(token, progress, heartbeat))
        except NotTheOwner:
            is_lost.set()
            return
        except (BucketError, JobError):
            # The crawl itself reports a bucket or a disk that fails.
            continue


def _replace_token(catalog: Catalog, stored: _MarkerObject, published: Marker | None, heartbeat: int) -> str:
    """Commits and publishes a new token, and gives it. `published` is this folder's present marker."""
    token = secrets.token_hex(16)
    location = _Location.of(catalog.folder)
    is_same_folder = location.inode == _Location.at_last_write(catalog).inode and not _original_of(catalog)
    with catalog.transaction():
        if not (published and is_same_folder):
            catalog.meta.set("uploader", secrets.token_hex(16))
        catalog.meta.set("uploader_location", location)
        earlier = _tokens(catalog)[-TOKENS_KEPT:]
        if published and published.token not in earlier:
            earlier.insert(0, published.token)
        catalog.meta.set("marker_tokens", [*earlier, token])
    stored.write(Marker(token, catalog.journal.head, heartbeat))
    return token


def _tokens(catalog: Catalog) -> list[str]:
    tokens: list[str] = catalog.meta.get("marker_tokens", [])
    return tokens


def _checked(catalog: Catalog, marker: Marker | None) -> Marker | None:
    if marker and (marker.token not in _tokens(catalog) or marker.progress > catalog.journal.last_sequence()):
        raise _older_copy(catalog)
    return marker


def _finds_unmarked_objects(catalog: Catalog) -> bool:
    """Whether there is no marker, as with a job of release 0.1, and an object that the folder lacks."""
    if _MarkerObject(catalog).read():
        return False
    return any(catalog.segments.length(number) is None for number, _ in archive_of(catalog).sizes())


def _original_of(catalog: Catalog) -> str | None:
    """The folder of which this one is a copy, if that is still in its place on this machine."""
    last = _Location.at_last_write(catalog)
    with contextlib.suppress(OSError):
        is_in_place = last.host == socket.gethostname() and os.stat(last.path).st_ino == last.inode
        if is_in_place and not os.path.samefile(last.path, catalog.folder.path / FILE):
            return os.path.dirname(last.path)
    return None


def _has_stayed_in_place(folder: Folder) -> bool:
    """Whether a job that has not noted its location, as one of release 0.1, is where its last run was.

    The files of a copy were all made after that run, and no program can set the time of a file's change.
    """
    ended_at = (RunReport.read(folder) or RunReport()).updated_at
    own_files = (path for path in folder.path.iterdir() if is_job_name(path.name))
    return any(path.lstat().st_ctime <= ended_at for path in own_files)


def _older_copy(catalog: Catalog) -> NotTheOwner:
    return NotTheOwner(
        f"the job in {catalog.folder} is an older copy: another has written to {bucket_of(catalog)} since. "
        f"Use that folder; this one can still be read. If the other is lost: {_command(catalog)}"
    )


def _command(catalog: Catalog) -> str:
    return Commands.of(catalog).on_job("verify", "--take-over")
