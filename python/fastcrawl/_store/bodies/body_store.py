"""The BodyStore: numbered, append-only segments that hold the archive's bytes. Each is one WARC file."""

from typing import Protocol

from fastcrawl._files.folder import Folder
from fastcrawl._model.result import Place
from fastcrawl.errors import JobError

SUBFOLDER = "warc"


class BodyStore(Protocol):
    def name(self, segment: int) -> str:
        """The segment's file name, as the WARC itself and a CDXJ index give it."""

    def location(self, segment: int) -> str:
        """Where the segment is, for messages."""

    def append(self, segment: int, data: bytes) -> None:
        """Creates the segment if need be. The data is not durable until `sync` is called."""

    def sync(self, segment: int) -> None: ...

    def read(self, place: Place) -> bytes: ...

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
            raise JobError(f"cannot read {path}: {error.strerror}. Put the job's archive back.") from None

    def cut_back(self, segment: int, length: int) -> bool:
        folder, path = self._folder, self._path(segment)
        last = segment
        while folder.exists(self._path(last + 1)):
            last += 1
        # The last goes first, so that a crash in between leaves no gap.
        for later in range(last, segment, -1):
            self.remove(later)
        if not length:
            self.remove(segment)
        size = folder.size(path) if folder.exists(path) else 0
        if size > length:
            folder.truncate(path, length)
            folder.sync(path)
        return size >= length

    def remove(self, segment: int) -> None:
        self._folder.remove(self._path(segment))

    def _path(self, segment: int) -> str:
        return f"{SUBFOLDER}/{self.name(segment)}"
