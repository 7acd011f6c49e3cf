"""The BodyStore: numbered, append-only segments that hold the archive's bytes. Each is one WARC file."""

from typing import Protocol

from fastcrawl._files.folder import Folder
from fastcrawl._model.result import Place
from fastcrawl.errors import JobError

SUBFOLDER = "warc"


class ArchiveDamage(JobError):
    """A part of the archive is missing or damaged."""


class BodyStore(Protocol):
    def name(self, segment: int) -> str:
        """The segment's file name, as the WARC itself and a CDXJ index give it."""

    def location(self, segment: int) -> str:
        """Where the segment is, for messages."""

    def append(self, segment: int, data: bytes) -> None:
        """Creates the segment if need be. The data is not durable until `sync` is called."""

    def sync(self, segment: int) -> None: ...

    def read(self, place: Place) -> bytes:
        """Raises ArchiveDamage if the segment cannot be read."""

    def size(self, segment: int) -> int | None:
        """It is None if the segment is missing."""

    def cut_back(self, segment: int, length: int) -> bool:
        """Removes all that follows a point, later segments too. Gives False if the segment is shorter."""


class FolderBodyStore:
    """Keeps the segments in the job folder."""

    def __init__(self, folder: Folder, archive_name: str) -> None:
        self._folder = folder
        self._archive_name = archive_name
        self._has_new_file = False

    def name(self, segment: int) -> str:
        return f"{self._archive_name}-{segment:05}.warc.gz"

    def location(self, segment: int) -> str:
        return str(self._folder.path / self._path(segment))

    def append(self, segment: int, data: bytes) -> None:
        if not self._folder.exists(self._path(segment)):
            self._folder.make_folder(SUBFOLDER)
            self._has_new_file = True
        self._folder.write(self._path(segment), data, append=True)

    def sync(self, segment: int) -> None:
        self._folder.sync(self._path(segment))
        if self._has_new_file:
            self._folder.sync(SUBFOLDER)
            self._folder.sync()
            self._has_new_file = False

    def read(self, place: Place) -> bytes:
        path = self.location(place.segment)
        try:
            with open(path, "rb", buffering=0) as file:
                file.seek(place.offset)
                return file.read(place.length)
        except OSError as error:
            raise ArchiveDamage(f"cannot read {path}: {error.strerror}") from None

    def size(self, segment: int) -> int | None:
        path = self._path(segment)
        return self._folder.size(path) if self._folder.exists(path) else None

    def truncate(self, segment: int, length: int) -> None:
        self._folder.truncate(self._path(segment), length)
        self._folder.sync(self._path(segment))

    def cut_back(self, segment: int, length: int) -> bool:
        last = segment
        while self.size(last + 1) is not None:
            last += 1
        # The last goes first, so that a crash in between leaves no gap.
        for later in range(last, segment, -1):
            self.remove(later)
        if not length:
            self.remove(segment)
        size = self.size(segment) or 0
        if size > length:
            self.truncate(segment, length)
        return size >= length

    def remove(self, segment: int) -> None:
        self._folder.remove(self._path(segment))

    def _path(self, segment: int) -> str:
        return f"{SUBFOLDER}/{self.name(segment)}"
