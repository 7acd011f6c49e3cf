"""The file operations on a job folder. A crash can fall between any two of them.

All writes go through this class, so that tests can replace it with a folder that loses power.
"""

import contextlib
import errno
import os
import shutil
import sqlite3
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from fastcrawl.errors import JobError

_BLOCK_BYTES = 16 * 1024 * 1024
_DISK_FULL = "the disk is full. Make space, then run the same command: nothing was lost."
AUDIT_DATABASE = "audit.sqlite"
UNFINISHED_AUDIT_DATABASE = f"{AUDIT_DATABASE}.new"
AUDIT_JOURNALS = tuple(f"{AUDIT_DATABASE}-{ending}" for ending in ("journal", "wal", "shm"))
REPORT_FILE = "report.html"
SEARCH_INDEX = "search.index"
SPIDER_FILE = "spider.json"
SPIDER_FEEDS = "spider-feeds"
SUBFOLDERS = ("warc", "partial", SEARCH_INDEX, SPIDER_FEEDS)
_NAMES = (
    *SUBFOLDERS,
    "*.sqlite",
    "*.sqlite-*",
    "*.sqlite.new*",
    "*.msgpack",
    "*.lock",
    "seen.log",
    "copies.index",
    SPIDER_FILE,
    "status.json",
    "steering.json",
    "stream.json",
    "unread-seeds.*",
)
"""The names that a job uses in its folder. It writes some of them as NAME.tmp first."""
_DATABASES = ("pages.sqlite", "pages.sqlite.new")
_FOR_OTHERS = 0o077


def is_job_name(name: str) -> bool:
    # Some file systems ignore case.
    return any(fnmatchcase(name.lower().removesuffix(".tmp"), pattern) for pattern in _NAMES)


class DamagedDatabase(JobError):
    """SQLite cannot read a file of the job."""


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    def __str__(self) -> str:
        return str(self.path)

    def exists(self, name: str) -> bool:
        return os.path.exists(self.path / name)

    @property
    def is_private(self) -> bool:
        """Whether only its owner may read the job. New files then get the database's rights."""
        paths = (self.path / name for name in _DATABASES)
        return any(path.exists() and not path.stat().st_mode & _FOR_OTHERS for path in paths)

    def make_private(self) -> None:
        """Lets only the owner read the job's files, and the folder too unless it holds other things."""
        entries = list(self.path.iterdir())
        own = [path for path in entries if is_job_name(path.name) or path.name == REPORT_FILE]
        inner = [path for name in SUBFOLDERS for path in (self.path / name).glob("*")]
        is_shared = any(path.is_dir() or path.suffix != ".log" for path in entries if path not in own)
        for path in (*own, *inner) if is_shared else (self.path, *own, *inner):
            # A file may go meanwhile, and some file systems have no rights.
            with contextlib.suppress(OSError):
                path.chmod(path.stat().st_mode & ~_FOR_OTHERS)

    def _open(self, path: str, flags: int) -> int:
        return os.open(path, flags, 0o600 if self.is_private else 0o666)

    def read(self, name: str) -> bytes | None:
        try:
            return (self.path / name).read_bytes()
        except FileNotFoundError:
            return None

    def size(self, name: str) -> int:
        return (self.path / name).stat().st_size

    def names(self, subfolder: str) -> list[str]:
        return os.listdir(self.path / subfolder) if self.exists(subfolder) else []

    def read_range(self, name: str, offset: int, length: int) -> bytes:
        with open(self.path / name, "rb") as file:
            file.seek(offset)
            return file.read(length)

    def create(self, name: str) -> None:
        """Makes an empty file. Raises FileExistsError if another process has been quicker."""
        open(self.path / name, "xb", opener=self._open).close()

    def make_folder(self, name: str) -> None:
        (self.path / name).mkdir(0o700 if self.is_private else 0o777, exist_ok=True)

    def blocks(self, name: str, length: int) -> Iterator[bytes]:
        """Reads the first `length` bytes of a file, or as many as it has."""
        with contextlib.suppress(FileNotFoundError), open(self.path / name, "rb") as file:
            while block := file.read(min(_BLOCK_BYTES, length - file.tell())):
                yield block

    def write(self, name: str, data: bytes, *, append: bool = False) -> None:
        """Writes a file. The data is not durable until `sync` is called."""
        with open(self.path / name, "ab" if append else "wb", opener=self._open) as file:
            file.write(data)

    def truncate(self, name: str, length: int) -> None:
        with open(self.path / name, "ab", opener=self._open) as file:
            file.truncate(length)

    def sync(self, name: str = ".") -> None:
        """Makes a file's content durable or, given a folder, the names in it."""
        descriptor = os.open(self.path / name, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def rename(self, old: str, new: str) -> None:
        os.replace(self.path / old, self.path / new)

    def replace(self, name: str, data: bytes) -> None:
        """Gives a file new content, durably and in one step."""
        self.write(f"{name}.tmp", data)
        self.sync(f"{name}.tmp")
        self.rename(f"{name}.tmp", name)
        self.sync(os.path.dirname(name) or ".")

    def remove(self, name: str) -> None:
        (self.path / name).unlink(missing_ok=True)

    def remove_folder(self, name: str) -> None:
        """Deletes a subfolder with all that it holds. Of a symbolic link, only the link goes."""
        if (self.path / name).is_symlink():
            self.remove(name)
        elif self.exists(name):
            # A thread that still watches a closed search index may create its lock file again meanwhile.
            shutil.rmtree(self.path / name, ignore_errors=True)
            if self.exists(name):
                shutil.rmtree(self.path / name)

    def connect(self, name: str) -> sqlite3.Connection:
        if not self.exists(name) and self.is_private:
            self.write(name, b"", append=True)
        database = sqlite3.connect(
            self.path / name, timeout=30, isolation_level=None, check_same_thread=False
        )
        database.execute("PRAGMA synchronous = FULL")
        return database

    def commit(self, database: sqlite3.Connection) -> None:
        database.execute("COMMIT")

    @contextlib.contextmanager
    def translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            if job_error := self.job_error(error):
                raise job_error from error
            raise

    def job_error(self, error: BaseException | None) -> JobError | None:
        """Translates an error of the disk or of SQLite into one that names the cause and the remedy."""
        if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
            full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            cause = _DISK_FULL if full else f"{error.strerror or error}. Choose another folder with --job."
            return JobError(f"cannot write to {self}: {cause}")
        if isinstance(error, sqlite3.DatabaseError):
            name = getattr(error, "sqlite_errorname", "")
            if name == "SQLITE_FULL" or self._is_full():
                return JobError(f"cannot write to {self}: {_DISK_FULL}")
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                return DamagedDatabase(f"the job in {self} is damaged: {error}. Restore it from a copy.")
            if name.startswith(("SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_BUSY")):
                return JobError(f"cannot use the job in {self}: {error}.")
        return None

    def _is_full(self) -> bool:
        space = os.statvfs(self.path)
        return space.f_blocks > 0 and space.f_bavail * space.f_frsize < 64 * 1024


def state_folder() -> Path:
    """The folder for what is kept about a user. A relative XDG_STATE_HOME is ignored, as XDG says."""
    state = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(state):
        state = os.path.join(os.sep, os.path.expanduser("~"), ".local", "state")
    return Path(state, "fastcrawl")
