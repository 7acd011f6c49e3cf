"""Puts seeds into a job's journal, a batch at a time."""

import hashlib
import itertools
import os
import sqlite3
from collections.abc import Callable, Iterator

from fastcrawl import _core
from fastcrawl._inputs.access import basic_login
from fastcrawl._inputs.lines import display_name
from fastcrawl._inputs.seeds import Seed, read_seeds
from fastcrawl._model import BARE, Batch, Found
from fastcrawl._settings import Settings, values
from fastcrawl._store.admission import sitemaps
from fastcrawl._store.admission.links import Intake
from fastcrawl._store.catalog.catalog import get_meta, set_meta
from fastcrawl._store.catalog.journal import Journal
from fastcrawl.errors import UsageError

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
        self.logins: dict[str, str] = {}
        """Taken out of the seeds, so that the job does not store them."""

    def sow(self, journal: Journal, *, is_new: bool) -> int:
        """Gives the number of seeds that it read."""
        seeds, total = itertools.chain((Seed(0, url) for url in self._settings.urls), self._from_file()), 0
        while some := list(itertools.islice(seeds, BATCH)):
            batch = Batch()
            for is_bare, alike in itertools.groupby(some, lambda seed: seed.is_bare):
                urls = self._note([seed.url for seed in alike], is_new)
                self._intake.add_roots(urls)
                self._intake.follow(Found(self._intake.rules.pack(urls), 0, None, 0, BARE * is_bare), batch)
            journal.append(batch)
            total += len(some)
        batch, urls = Batch(), self._note(list(self._settings.sitemap), is_new)
        # Beside a seed on its host, a sitemap does not widen the scope.
        self._intake.add_roots([url for url in urls if not self._is_known(_core.root_of(url)[0])])
        sitemaps.queue(self._intake, urls, None, batch)
        journal.append(batch)
        return total + len(urls)

    def _note(self, urls: list[str], is_new: bool) -> list[str]:
        """Keeps the seeds' origins, and gives them without passwords."""
        if not is_new and not self._settings.add_seeds:
            self._refuse_new_hosts(urls)
        origins = {(_core.origin_of(url),) for url in urls}
        self._db.executemany("INSERT OR IGNORE INTO seeded VALUES (?)", sorted(origins))
        return [self._take_login(url) if "@" in url else url for url in urls]

    def _take_login(self, url: str) -> str:
        if login := basic_login(url):
            self.logins[_core.origin_of(url)] = login
        # Jobs of version 1 kept the password in every URL, and would be crawled again without it.
        known = self._db.execute("SELECT 1 FROM pages WHERE key = ?", (self._intake.rules.key(url),))
        return url if known.fetchone() else values.without_login(url)

    def _is_known(self, site: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM roots WHERE site = ?", (site,)).fetchone())

    def _refuse_new_hosts(self, urls: list[str]) -> None:
        for site in dict.fromkeys(_core.root_of(url)[0] for url in urls):
            if not self._is_known(site):
                (known,) = self._db.execute("SELECT site FROM roots").fetchone()
                raise UsageError(
                    f"the job in {self._settings.job} crawls {known}, and {site} is new to it. Start another "
                    "job with --job DIR, or give --add-seeds to crawl both with this job's settings."
                )

    def _from_file(self) -> Iterator[Seed]:
        """The same command resumes a job, and should not queue millions of seeds over again."""
        path, column = self._settings.seeds, self._settings.seed_column
        if path is None:
            if column:
                raise UsageError("--seed-column names a column of --seeds FILE, which is not given.")
            return
        digest, known = _digest(path, column), get_meta(self._db, "seed_files", [])
        if digest in known:
            return
        has_logins = False
        for seed in self._good_seeds(path, column):
            has_logins = has_logins or ("@" in seed.url and bool(basic_login(seed.url)))
            yield seed
        if digest and not has_logins:
            set_meta(self._db, "seed_files", [*known[-99:], digest])

    def _good_seeds(self, path: str, column: str | None) -> Iterator[Seed]:
        good = bad = 0
        first_faults = []
        for seed in read_seeds(path, column, self._warn):
            if not seed.fault:
                good += 1
                yield seed
                continue
            text = (seed.url[:200] or f"line {seed.line}").encode(errors="replace")
            key = hashlib.blake2b(text, digest_size=16).digest()
            self._intake.skip([(key, text.decode(), "invalid_url")], 0, None)
            if (bad := bad + 1) <= BAD_LINES_SHOWN:
                first_faults.append(f"line {seed.line}: {seed.fault[:300]}")
        if not good and not self._settings.urls and not self._settings.sitemap:
            raise UsageError(
                f"{display_name(path)} holds no URL; {first_faults[0] if bad else 'write one a line.'}"
            )
        for fault in first_faults:
            self._warn(f"{display_name(path)}, {fault}")
        if bad > BAD_LINES_SHOWN:
            self._warn(f"{display_name(path)} has {bad:,} lines that are not URLs; the rest are crawled.")


def _digest(path: str, column: str | None) -> str | None:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() + (column or "")
