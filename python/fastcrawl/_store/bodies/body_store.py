"""The BodyStore: numbered, append-only segments that hold the archive's bytes. Each is one WARC file."""

import re
from typing import Protocol

from fastcrawl._files.folder import Folder
from fastcrawl._model.capture import Place
from fastcrawl.errors import JobError

SUBFOLDER = "warc"


class ArchiveDamage(JobError):
    """A part of the archive is missing or damaged."""


class BodyStore(Protocol):
    def name(self, segment: int) -> str:
        """The segment's file name, as the WARC itself and a CDXJ index give it."""

    def location(self, segment: int) -> str:
        """Where the segment is, for messages."""

    def segments(self) -> list[int]:
        """The numbers of those that exist."""

    def create(self, lowest: int) -> int:
        """Makes an empty segment, and gives its number. No other process can get the same one."""

    def append(self, segment: int, data: bytes) -> None:
        """The data is not durable until `sync` is called."""

    def sync(self, segment: int) -> None: ...

    def read(self, place: Place) -> bytes:
        """Raises ArchiveDamage if the segment cannot be read."""

    def size(self, segment: int) -> int | None:
        """It is None if the segment is missing."""

    def cut_back(self, segment: int, length: int) -> None:
        """Removes all that follows a point."""

    def remove(self, segment: int) -> None: ...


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

    def segments(self) -> list[int]:
        pattern = re.compile(rf"{re.escape(self._archive_name)}-([0-9]{{5,}})\.warc\.gz")
        return sorted(
            int(match[1]) for match in map(pattern.fullmatch, self._folder.names(SUBFOLDER)) if match
        )

    def create(self, lowest: int) -> int:
        self._folder.make_folder(SUBFOLDER)
        self._has_new_file = True
        segment = lowest
        while True:
            try:
                self._folder.create(self._path(segment))
            except FileExistsError:
                segment += 1
            else:
                return segment

    def append(self, segment: int, data: bytes) -> None:
        self._folder.write(self._path(segment), data, append=True)

    def sync(self, segment: int) -> None:
        self._folder.sync(self._path(segment))
        if self._has_new_file:
            self._folder.sync(SUBFOLDER)
            self._folder.sync()
            self._has_new_file = False

    def read(self, place: Place) -> bytes:
        try:
            return self._folder.read_range(self._path(place.segment), place.offset, place.length)
        except OSError as error:
            raise ArchiveDamage(f"cannot read {self.location(place.segment)}: {error.strerror}") from None

    def size(self, segment: int) -> int | None:
        path = self._path(segment)
        return self._folder.size(path) if self._folder.exists(path) else None

    def cut_back(self, segment: int, length: int) -> None:
        self._folder.truncate(self._path(segment), length)
        self._folder.sync(self._path(segment))

    def remove(self, segment: int) -> None:
        self._folder.remove(self._path(segment))

    def _path(self, segment: int) -> str:
        return f"{SUBFOLDER}/{self.name(segment)}"
