"""Puts seeds into a job's journal, a batch at a time."""

import hashlib
import itertools
import os
import sqlite3
from collections.abc import Callable, Iterator

from fastcrawl import _core
from fastcrawl.errors import UsageError
from fastcrawl.policy.messages import Batch, Found
from fastcrawl.settings import Settings, values
from fastcrawl.settings.lines import numbered_lines, shown
from fastcrawl.storage.database import get_meta, set_meta
from fastcrawl.storage.intake import Intake
from fastcrawl.storage.journal import Journal

BATCH = 8192
BAD_LINES_SHOWN = 10


class Seeder:
    def __init__(
        self, database: sqlite3.Connection, intake: Intake, settings: Settings, warn: Callable[[str], None]
    ) -> None:
        self._db = database
        self._intake = intake
        self._settings = settings
        self._warn = warn

    def sow(self, journal: Journal, *, is_new: bool) -> int:
        """Gives the number of seeds that it read."""
        seeds, total = itertools.chain(self._settings.urls, self._from_file()), 0
        while urls := list(itertools.islice(seeds, BATCH)):
            if not is_new and not self._settings.add_seeds:
                self._refuse_new_hosts(urls)
            batch = Batch()
            self._intake.add_roots(urls)
            self._intake.follow(Found(self._intake.rules.pack(urls), 0, None), batch)
            journal.append(batch)
            total += len(urls)
        return total

    def _refuse_new_hosts(self, urls: list[str]) -> None:
        for site in dict.fromkeys(_core.root_of(url)[0] for url in urls):
            if not self._db.execute("SELECT 1 FROM roots WHERE site = ?", (site,)).fetchone():
                (known,) = self._db.execute("SELECT site FROM roots").fetchone()
                raise UsageError(
                    f"the job in {self._settings.job} crawls {known}, and {site} is new to it. Start another "
                    "job with --job DIR, or give --add-seeds to crawl both with this job's settings."
                )

    def _from_file(self) -> Iterator[str]:
        path = self._settings.seeds
        if path is None or self._was_read(path):
            return
        good = bad = 0
        first_faults = []
        for number, line in numbered_lines(path):
            try:
                yield values.url(line)
                good += 1
            except ValueError as error:
                text = line[:200].encode(errors="replace")
                key = hashlib.blake2b(text, digest_size=16).digest()
                self._intake.skip([(key, text.decode(), "invalid_url")], 0, None)
                if (bad := bad + 1) <= BAD_LINES_SHOWN:
                    first_faults.append(f"line {number}: {str(error)[:300]}")
        if not good and not self._settings.urls:
            raise UsageError(f"{shown(path)} holds no URL; {first_faults[0] if bad else 'write one a line.'}")
        for fault in first_faults:
            self._warn(f"{shown(path)}, {fault}")
        if bad > BAD_LINES_SHOWN:
            self._warn(f"{shown(path)} has {bad:,} lines that are not URLs; the rest are crawled.")

    def _was_read(self, path: str) -> bool:
        """The same command resumes a job, and should not queue millions of seeds over again."""
        if not os.path.isfile(path) or not os.access(path, os.R_OK):
            return False
        with open(path, "rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        known = get_meta(self._db, "seed_files", [])
        if digest not in known:
            set_meta(self._db, "seed_files", [*known[-99:], digest])
        return digest in known
