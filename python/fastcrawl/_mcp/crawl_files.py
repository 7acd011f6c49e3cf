"""The files through which servers and their detached crawls know of each other.

Invariant: a job's request exists from the call of `crawl` until the crawl has ended by itself or was told to
stop. So a request whose lock nobody holds is that of a crawl which was interrupted.
"""

import contextlib
import json
from typing import NamedTuple

from fastcrawl._files import locks
from fastcrawl._files.folder import Folder

VERSION = 1
_REQUEST = ".request"
_LOCK = ".crawl"


class CrawlRequest(NamedTuple):
    """The arguments of a call of `crawl`."""

    url: str
    max_pages: int | None = None
    scope: str | None = None


class CrawlFiles:
    """The files for one job, in the server's own folder."""

    def __init__(self, folder: Folder, job: str) -> None:
        self.folder = folder
        self.lock = job + _LOCK
        """The process of the crawl holds this."""
        self.log = f"{job}.log"
        """Its standard error."""
        self.error = f"{job}.error"
        """Why it has failed, if it has."""
        self.opening = f"{job}.opening"
        """It exists until the process has opened the job."""
        self.waiting = f"{job}.waiting"
        """It exists while another crawl has the same domain."""
        self.request = job + _REQUEST

    @property
    def is_running(self) -> bool:
        return locks.is_held(self.folder, self.lock)

    @property
    def is_waiting(self) -> bool:
        return self.folder.exists(self.waiting) and self.is_running

    @property
    def is_wanted(self) -> bool:
        return self.folder.exists(self.request)

    def read_error(self) -> str | None:
        return (self.folder.read(self.error) or b"").decode(errors="replace") or None

    def write_request(self, request: CrawlRequest) -> None:
        self.folder.write(self.request, json.dumps({"version": VERSION} | request._asdict()).encode())

    def read_request(self) -> CrawlRequest | None:
        """Gives None for a file that is missing, damaged or from a newer release."""
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(self.folder.read(self.request) or b"")
            if stored["version"] == VERSION:
                max_pages = stored["max_pages"] and int(stored["max_pages"])
                return CrawlRequest(str(stored["url"]), max_pages, stored["scope"])
        return None


def requested_jobs(folder: Folder) -> list[str]:
    return sorted(name.removesuffix(_REQUEST) for name in folder.names(".") if name.endswith(_REQUEST))


def count_running(folder: Folder) -> int:
    return sum(locks.is_held(folder, name) for name in folder.names(".") if name.endswith(_LOCK))
