"""Adds seeds to a job: from the options, from a seed file and as sitemaps. They enter through the journal."""

import hashlib
import itertools
import os
from collections.abc import Callable, Iterator

from fastcrawl import _core
from fastcrawl._inputs.access import basic_login
from fastcrawl._inputs.lines import display_name
from fastcrawl._inputs.seeds import Seed, read_seeds
from fastcrawl._model.batch import Batch, Links
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import Kind
from fastcrawl._settings import Settings
from fastcrawl._settings.values import without_login
from fastcrawl._store.admission import sitemaps
from fastcrawl._store.admission.links import LinkAdmission
from fastcrawl._store.catalog import Catalog
from fastcrawl.errors import UsageError

SEEDS_PER_BATCH = 8192
BAD_LINES_SHOWN = 10
SEED_FILES_REMEMBERED = 100
_AS_SEEDS = Links(packed=b"", depth=0, referrer=None)


class Seeder:
    def __init__(
        self, catalog: Catalog, admission: LinkAdmission, settings: Settings, warn: Callable[[str], None]
    ) -> None:
        self._catalog = catalog
        self._admission = admission
        self._settings = settings
        self._warn = warn
        self.logins: dict[str, str] = {}
        """The Authorization header for each origin whose seed had a password. The job does not store it."""

    def add_seeds(self, *, is_new_job: bool) -> int:
        """Gives the number of seeds that it read."""
        admission, scope = self._admission, self._catalog.scope
        seeds = itertools.chain((Seed(0, url) for url in self._settings.urls), self._seeds_in_file())
        total = 0
        while some := list(itertools.islice(seeds, SEEDS_PER_BATCH)):
            batch = Batch()
            for is_bare, group in itertools.groupby(some, lambda seed: seed.is_bare):
                urls = self._register([seed.url for seed in group], is_new_job)
                admission.widen_scope(urls)
                kind = Kind.BARE_SEED if is_bare else Kind.PAGE
                admission.admit(_AS_SEEDS._replace(packed=admission.rules.pack(urls), kind=kind), batch)
            self._catalog.journal.append(batch)
            total += len(some)
        urls = self._register(list(self._settings.sitemap), is_new_job)
        # A sitemap widens the scope only if no seed is on its host.
        admission.widen_scope([url for url in urls if not scope.has_root_on_host_of(url)])
        if urls:
            self._catalog.meta.set("has_sitemaps", True)
        batch = Batch()
        sitemaps.queue(admission.rules, urls, None, batch)
        self._catalog.journal.append(batch)
        return total + len(urls)

    def _register(self, urls: list[str], is_new_job: bool) -> list[str]:
        """Stores the seeds' origins, and gives the URLs without their passwords."""
        if not is_new_job and not self._settings.add_seeds:
            self._refuse_new_hosts(urls)
        self._catalog.scope.add_seed_origins(set(map(_core.origin_of, urls)))
        return [self._take_login(url) if "@" in url else url for url in urls]

    def _take_login(self, url: str) -> str:
        if login := basic_login(url):
            self.logins[_core.origin_of(url)] = login
        # Jobs of format 1 kept the password in every URL. Without it they would be crawled a second time.
        return url if self._catalog.pages.get(self._admission.rules.key(url)) else without_login(url)

    def _refuse_new_hosts(self, urls: list[str]) -> None:
        scope = self._catalog.scope
        for host, url in {_core.root_of(url)[0]: url for url in urls}.items():
            if not scope.has_root_on_host_of(url):
                (known,) = scope.root_urls(one_per_host=True, limit=1)
                raise UsageError(
                    f"the job in {self._settings.job} crawls {_core.root_of(known)[0]}, and {host} is new "
                    "to it. Start another job with --job DIR, or give --add-seeds to crawl both with this "
                    "job's settings."
                )

    def _seeds_in_file(self) -> Iterator[Seed]:
        """A file that the job has read before is passed over, so that resuming does not queue it again."""
        path, column = self._settings.seeds, self._settings.seed_column
        if path is None:
            if column:
                raise UsageError("--seed-column names a column of --seeds FILE, which is not given.")
            return
        digest = _digest(path, column)
        known = self._catalog.meta.get("seed_files", [])
        if digest in known:
            return
        has_logins = False
        for seed in self._valid_seeds(path, column):
            has_logins = has_logins or ("@" in seed.url and bool(basic_login(seed.url)))
            yield seed
        # Passwords are not stored, so a file that has any must be read by every run.
        if digest and not has_logins:
            self._catalog.meta.set("seed_files", [*known, digest][-SEED_FILES_REMEMBERED:])

    def _valid_seeds(self, path: str, column: str | None) -> Iterator[Seed]:
        """Records the other lines as skipped, and warns of them."""
        good = bad = 0
        first_errors = []
        for seed in read_seeds(path, column, self._warn):
            if not seed.error:
                good += 1
                yield seed
                continue
            text = (seed.url[:200] or f"line {seed.line}").encode(errors="replace")
            key = hashlib.blake2b(text, digest_size=16).digest()
            self._catalog.skipped.add_links([(key, text.decode(), SkipReason.INVALID_URL)], _AS_SEEDS)
            if (bad := bad + 1) <= BAD_LINES_SHOWN:
                first_errors.append(f"line {seed.line}: {seed.error[:300]}")
        name = display_name(path)
        if not good and not self._settings.urls and not self._settings.sitemap:
            raise UsageError(f"{name} holds no URL; {first_errors[0] if bad else 'write one a line.'}")
        for error in first_errors:
            self._warn(f"{name}, {error}")
        if bad > BAD_LINES_SHOWN:
            self._warn(f"{name} has {bad:,} lines that are not URLs; the rest are crawled.")


def _digest(path: str, column: str | None) -> str | None:
    """Identifies a file's content and column. It is None for standard input and other streams."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() + (column or "")
