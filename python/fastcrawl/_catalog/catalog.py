"""The Catalog: an open connection to pages.sqlite, with an attribute for each group of its tables."""

import contextlib
import copy
import hashlib
import sqlite3
from collections.abc import Iterator
from functools import cached_property
from typing import Self

from fastcrawl import _core
from fastcrawl._catalog import migrating
from fastcrawl._catalog.aliases import Aliases
from fastcrawl._catalog.audits import Audits
from fastcrawl._catalog.captures import Captures
from fastcrawl._catalog.changes import Changes, Moment, ReplacedRecords
from fastcrawl._catalog.errbacks import Errbacks
from fastcrawl._catalog.exports import Exports
from fastcrawl._catalog.findings import Findings
from fastcrawl._catalog.forwarding import Forwarding
from fastcrawl._catalog.gaps import Gaps
from fastcrawl._catalog.imports import Imports
from fastcrawl._catalog.journal import Journal
from fastcrawl._catalog.lost_fields import LostFields
from fastcrawl._catalog.out_of_scope import OutOfScope
from fastcrawl._catalog.pages import Originals, Pages
from fastcrawl._catalog.recrawls import Recrawls
from fastcrawl._catalog.request_options import RequestOptionsTable
from fastcrawl._catalog.rewrites import Rewrites
from fastcrawl._catalog.schema import APPLICATION_ID
from fastcrawl._catalog.scope import Scope
from fastcrawl._catalog.segments import Segments
from fastcrawl._catalog.site_files import SiteFiles
from fastcrawl._catalog.sitemaps_and_checks import Checks, Sitemaps
from fastcrawl._catalog.skipped import Skipped
from fastcrawl._catalog.sql import Meta, ResultTable
from fastcrawl._catalog.statistics import Statistics
from fastcrawl._catalog.takedown import Takedown
from fastcrawl._catalog.url_patterns import UrlPatterns
from fastcrawl._catalog.versions import Versions
from fastcrawl._files.folder import Folder
from fastcrawl._model.request import Kind
from fastcrawl._model.spelling import is_spelt_as, own_key, verbatim_key
from fastcrawl.errors import FastcrawlError, JobError

FILE = "pages.sqlite"
UNFINISHED_FILES = (f"{FILE}.new", f"{FILE}.new-journal")
"""A new database has these names until it is complete."""

MIN_SQLITE = (3, 35)
"""This release brought RETURNING, and upserts that name no index."""

_WRITER_PRAGMAS = (
    "journal_mode = WAL",
    "journal_size_limit = 67108864",
    "cache_size = -16384",
    # Some builds of SQLite overwrite deleted rows by default, which would write every batch twice.
    "secure_delete = OFF",
    # Keys are random, so each commit changes index pages all over. A longer log copies them less often.
    "wal_autocheckpoint = 12000",
    # A statement that inserts many rows or runs triggers keeps a temporary journal.
    "temp_store = MEMORY",
)


class Catalog:
    """An open job database. Use it as a context manager, or call `close`, which rolls back a transaction."""

    def __init__(self, folder: Folder, db: sqlite3.Connection) -> None:
        self.folder = folder
        self._db = db
        self.meta = Meta(db)
        self.pages = Pages(db)
        self.originals = Originals(db)
        self.sitemaps = Sitemaps(db)
        self.checks = Checks(db)
        self.skipped = Skipped(db)
        self.out_of_scope = OutOfScope(db)
        self.aliases = Aliases(db)
        self.scope = Scope(db)
        self.site_files = SiteFiles(db)
        self.captures = Captures(db)
        self.segments = Segments(db)
        self.recrawls = Recrawls(db)
        self.changes = Changes(db)
        self.request_options = RequestOptionsTable(db)
        self.replaced_records = ReplacedRecords(db)
        self.forwarding = Forwarding(db)
        self.url_patterns = UrlPatterns(db)
        self.versions = Versions(db)
        self.takedown = Takedown(db)
        self.rewrites = Rewrites(db)
        self.findings = Findings(db)
        self.audits = Audits(db)
        self.gaps = Gaps(db)
        self.lost_fields = LostFields(db)
        self.statistics = Statistics(db)
        self.errbacks = Errbacks(db)
        self.exports = Exports(db)
        self.imports = Imports(db)

    @cached_property
    def journal(self) -> Journal:
        return Journal(self._db)

    def job_id(self) -> bytes:
        """Returns the name under which the job is known in Redis. A copy of its folder has the same."""
        return hashlib.blake2b(self.meta.get("archive_name", "").encode(), digest_size=8).digest()

    def revision(self) -> str:
        """Returns a text that changes whenever the job's pages do. It costs the same for any job."""
        counts = self.journal.last_sequence(), self.captures.last_id(), self.pages.count()
        return f"{self.job_id().hex()} {counts}"

    def as_of(self, moment: Moment) -> Self:
        """Returns a view on the same connection, whose `exports` give the records of an earlier moment."""
        view = copy.copy(self)
        view.exports = Exports(self._db, moment)
        return view

    def results_of(self, kind: Kind) -> ResultTable:
        if kind.has_record:
            return self.pages
        return self.sitemaps if kind is Kind.SITEMAP else self.checks

    def key_of(self, rules: _core.Rules, url: str, kind: Kind = Kind.PAGE) -> bytes:
        """Returns the key of a GET's result: its own if its spelling was fetched apart, else its twin's."""
        key = rules.key(url, "" if kind.has_record else kind)
        apart = verbatim_key(key, url), own_key(rules, key, url)
        return next((each for each in apart if self.results_of(kind).has_failed(each) is not None), key)

    def exact_key_of(self, rules: _core.Rules, url: str, kind: Kind = Kind.PAGE) -> bytes:
        """Like `key_of`, but it never gives the key of another spelling's result or reason."""
        key = rules.key(url, "" if kind.has_record else kind)
        if self.results_of(kind).has_failed(verbatim := verbatim_key(key, url)) is not None:
            return verbatim
        urls = self.skipped.urls_with_account([key]).get(key) or (self.results_of(kind).url_of(key),)
        return own_key(rules, key, url) if any(urls) and not is_spelt_as(rules, url, *urls) else key

    @classmethod
    @contextlib.contextmanager
    def creating(cls, folder: Folder) -> Iterator[Self]:
        """Yields a new catalog in a transaction. The job exists only once the block ends without error."""
        for name in UNFINISHED_FILES:
            folder.remove(name)
        with cls(folder, folder.connect(UNFINISHED_FILES[0])) as catalog:
            migrating.create(catalog._db)
            yield catalog
            folder.commit(catalog._db)
            catalog._db.execute("PRAGMA journal_mode = WAL")
        folder.rename(UNFINISHED_FILES[0], FILE)
        folder.sync()

    @classmethod
    def open(cls, folder: Folder) -> Self:
        """Opens a job to write to it."""
        db = folder.connect(FILE)
        try:
            _check_format(folder, db)
        except BaseException:
            db.close()
            raise
        for pragma in _WRITER_PRAGMAS:
            db.execute(f"PRAGMA {pragma}")
        return cls(folder, db)

    @classmethod
    @contextlib.contextmanager
    def reading(cls, folder: Folder) -> Iterator[Self]:
        """Opens a job of any format to read it, even while it runs or if its disk is full or read-only."""
        check_sqlite_version()
        if not folder.exists(FILE):
            raise JobError(f"there is no job in {folder}. Name the folder that `fastcrawl run` wrote to.")
        with folder.translating_errors():
            try:
                db = _connect_to_read(folder, "mode=rw", "NORMAL")
            except sqlite3.OperationalError:
                # Readers and the writer share an index of the log in a file. If that cannot be made, there
                # is no writer either.
                has_log = folder.exists(f"{FILE}-wal")
                options, locking = ("mode=rw", "EXCLUSIVE") if has_log else ("immutable=1", "NORMAL")
                db = _connect_to_read(folder, options, locking)
            with cls(folder, db) as catalog:
                yield catalog

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """Runs a block in a transaction. An exception leaves it open, and the catalog must be closed."""
        self._db.execute("BEGIN IMMEDIATE")
        yield
        self.folder.commit(self._db)

    def use_memory(self, nbytes: int) -> None:
        """Lets the cache and the log each grow to this size."""
        self._db.execute(f"PRAGMA cache_size = {-nbytes // 1024}")
        self._db.execute(f"PRAGMA wal_autocheckpoint = {nbytes // 4096}")
        self._db.execute(f"PRAGMA journal_size_limit = {2 * nbytes}")

    def migrate(self) -> None:
        """Brings an older job to the present format, within the caller's transaction."""
        migrating.migrate(self._db)

    def erase_free_pages(self) -> None:
        """Writes the file anew, so that neither it nor its log holds anything that has been deleted."""
        self._db.execute("PRAGMA temp_store = FILE")
        self._db.execute("VACUUM")
        if self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise JobError(f"another program is reading {FILE} in {self.folder}; end it, and try again.")

    def integrity_errors(self) -> list[str]:
        """Returns what SQLite finds wrong with the file. It reads all of it."""
        return [error for (error,) in self._db.execute("PRAGMA main.integrity_check(5)") if error != "ok"]

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def check_sqlite_version() -> None:
    if sqlite3.sqlite_version_info < MIN_SQLITE:
        needed = ".".join(map(str, MIN_SQLITE))
        raise FastcrawlError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and fastcrawl needs {needed} or later. "
            "Upgrade the system's SQLite, or use a Python that brings its own, such as conda's."
        )


def _connect_to_read(folder: Folder, options: str, locking: str) -> sqlite3.Connection:
    uri = f"{(folder.path / FILE).absolute().as_uri()}?{options}"
    db = sqlite3.connect(uri, uri=True, timeout=30, isolation_level=None)
    try:
        db.execute(f"PRAGMA locking_mode = {locking}")
        _check_format(folder, db)
        migrating.present_as_current(db)
        db.execute("PRAGMA query_only = ON")
    except BaseException:
        db.close()
        raise
    return db


def _check_format(folder: Folder, db: sqlite3.Connection) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise JobError(f"{FILE} in {folder} is not a fastcrawl job. Choose another folder.")
    if migrating.version_of(db) > migrating.VERSION:
        raise JobError(f"the job in {folder} is from a newer fastcrawl. Upgrade to open it.")
