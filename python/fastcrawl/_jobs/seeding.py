"""Adds seeds to a job: from the options, from a seed file and as sitemaps. They enter through the journal."""

import contextlib
import hashlib
import itertools
import os
from collections.abc import Callable, Iterable, Iterator

from fastcrawl import _core
from fastcrawl._bucket import Bucket, BucketError, is_bucket_url
from fastcrawl._catalog import Catalog, secret_sources
from fastcrawl._inputs.access import basic_authorization
from fastcrawl._inputs.handlers import Handlers
from fastcrawl._inputs.lines import display_name
from fastcrawl._inputs.seeds import Seed, read_seeds
from fastcrawl._model.batch import Batch
from fastcrawl._model.request_options import RepeatIds, RequestOptions
from fastcrawl._model.user_request import Request
from fastcrawl._secrets.names import has_secret_in_query
from fastcrawl._secrets.request_secrets import Concealer
from fastcrawl._settings import Settings
from fastcrawl._settings.values import without_userinfo
from fastcrawl._store.admission import seeds, sitemaps
from fastcrawl._store.admission.links import LinkAdmission
from fastcrawl.errors import UsageError

LONG_LIST_BYTES = 2_000_000
"""A crawl starts after the first batch of a larger file."""
BAD_LINES_SHOWN = 10
SEED_FILES_REMEMBERED = 100


class Seeder:
    def __init__(
        self, catalog: Catalog, admission: LinkAdmission, settings: Settings, warn: Callable[[str], None]
    ) -> None:
        self._catalog = catalog
        self._admission = admission
        self._settings = settings
        self._warn = warn
        self._long_list = seeds.LongSeedList(catalog, admission)
        self.authorizations: dict[str, str] = {}
        """The Authorization header for each origin whose seed had a password. The job does not store it."""
        self.request_secrets: dict[str, str] = {}
        """The secrets in the seeds' headers and bodies, by the placeholders that the job stores instead."""

    def add_seeds(self, handlers: Handlers, *, is_new_job: bool) -> int:
        """Adds the seeds of the options. Gives their number, with the lines left for the Store to read."""
        admission, scope = self._admission, self._catalog.scope
        # The seeds decide where the user's headers go, so all of them must be known before the crawl starts.
        while self._settings.adds_headers and self._long_list.lines_left:
            self._long_list.admit_more()
        may_put_off = (is_new_job or self._settings.add_seeds) and not self._settings.adds_headers
        in_file = self._seeds_in_file(may_put_off and not self._long_list.lines_left)
        all_seeds = itertools.chain(
            (Seed(0, url) for url in self._settings.urls if isinstance(url, str)), in_file
        )
        total = self._add_requests(handlers, is_new_job)
        while some := list(itertools.islice(all_seeds, seeds.SEEDS_PER_BATCH)):
            urls = self._checked([seed.url for seed in some], is_new_job)
            checked = [seed._replace(url=url) for seed, url in zip(some, urls, strict=True)]
            seeds.admit(self._catalog, admission, checked)
            total += len(some)
        urls = self._checked(list(self._settings.sitemap), is_new_job)
        scope.add_seed_origins(set(map(_core.origin_of, urls)))
        # A sitemap widens the scope only if no seed is on its host.
        admission.widen_scope([url for url in urls if not scope.has_root_on_host_of(url)])
        if urls:
            self._catalog.meta.set("has_sitemaps", True)
        batch = Batch()
        sitemaps.queue(admission, urls, None, batch)
        self._catalog.journal.append(batch)
        return total + len(urls) + self._long_list.lines_left

    def _add_requests(self, handlers: Handlers, is_new_job: bool) -> int:
        requests = [seed for seed in self._settings.urls if not isinstance(seed, str)]
        repeat_ids = RepeatIds()
        for start in range(0, len(requests), seeds.SEEDS_PER_BATCH):
            some = requests[start : start + seeds.SEEDS_PER_BATCH]
            urls = self._checked([request.url for request in some], is_new_job)
            try:
                options = list(map(handlers.options_of, some))
            except TypeError as error:
                raise UsageError(f"{error}.") from None
            concealed = [
                (url, repeat_ids.assign(url, each)) for url, each in map(self._concealed, urls, options, some)
            ]
            seeds.admit_requests(self._catalog, self._admission, concealed)
        return len(requests)

    def _concealed(self, url: str, options: RequestOptions, seed: Request) -> tuple[str, RequestOptions]:
        concealer = Concealer(self._catalog.job_id())
        url, options = concealer.conceal(url, options, seed._password_fields)
        if concealer.values.keys() - self.request_secrets.keys():
            # This is not the seed's own key, since the seed need not be fetched again for its secret.
            source = self._admission.rules.key(url, "seed")
            self.request_secrets |= secret_sources.note(self._catalog, source, concealer.values)
        return url, options

    def _checked(self, urls: list[str], is_new_job: bool) -> list[str]:
        """Refuses hosts that are new to a resumed job, and gives the URLs without their passwords."""
        if not is_new_job and not self._settings.add_seeds:
            refuse_new_hosts(self._catalog, urls)
        if any("?" in url and has_secret_in_query(url) for url in urls):
            self._catalog.meta.set("has_key_in_seed", True)
        urls = [self._settings.page_url(url) if "#" in url else url for url in urls]
        return [self._take_userinfo(url) if "@" in url else url for url in urls]

    def _take_userinfo(self, url: str) -> str:
        if authorization := basic_authorization(url):
            self.authorizations[_core.origin_of(url)] = authorization
        # Jobs of format 1 kept the password in every URL. Without it they would be crawled a second time.
        return url if self._catalog.pages.get(self._admission.rules.key(url)) else without_userinfo(url)

    def _seeds_in_file(self, may_put_off: bool) -> Iterator[Seed]:
        """Reads `--seeds`, unless the job has read that very file before."""
        path, column = self._settings.seeds, self._settings.seed_column
        if path is None:
            if column:
                raise UsageError("--seed-column names a column of --seeds FILE, which is not given.")
            return
        digest, size = _identify(path, column)
        known = self._catalog.meta.get("seed_files", [])
        if digest in known:
            return
        has_passwords = False
        for seed in self._valid_seeds(path, column, may_put_off and size > LONG_LIST_BYTES):
            has_passwords = has_passwords or ("@" in seed.url and bool(basic_authorization(seed.url)))
            yield seed
        # Passwords are not stored, so a file that has any must be read by every run.
        if digest and not has_passwords:
            self._catalog.meta.set("seed_files", [*known, digest][-SEED_FILES_REMEMBERED:])

    def _valid_seeds(self, path: str, column: str | None, puts_off_rest: bool) -> Iterator[Seed]:
        """Yields the lines that are seeds. It records the others as skipped, and warns of them."""
        good = bad = 0
        first_errors = []
        for seed in read_seeds(path, column, self._warn):
            if not seed.error:
                good += 1
                yield seed
                if (
                    puts_off_rest
                    and good == seeds.SEEDS_PER_BATCH
                    and self._long_list.begin(path, column, seed.line)
                ):
                    break
                continue
            seeds.skip_invalid(self._catalog, seed)
            if (bad := bad + 1) <= BAD_LINES_SHOWN:
                first_errors.append(f"line {seed.line}: {seed.error[:300]}")
        name = display_name(path)
        if not good and not self._settings.urls and not self._settings.sitemap:
            raise UsageError(f"{name} holds no URL; {first_errors[0] if bad else 'write one a line.'}")
        for error in first_errors:
            self._warn(f"{name}, {error}")
        if bad > BAD_LINES_SHOWN:
            self._warn(f"{name} has {bad:,} lines that are not URLs; the rest are crawled.")


def refuse_new_hosts(catalog: Catalog, urls: Iterable[str]) -> None:
    """Raises UsageError for a seed on a host that the job does not crawl."""
    scope = catalog.scope
    for host, url in {_core.root_of(url)[0]: url for url in urls}.items():
        if not scope.has_root_on_host_of(url):
            (known,) = scope.root_urls(one_per_host=True, limit=1)
            raise UsageError(
                f"the job in {catalog.folder} crawls {_core.root_of(known)[0]}, and {host} is new "
                "to it. Start another job with --job DIR, or give --add-seeds to crawl both with this "
                "job's settings."
            )


def _identify(path: str, column: str | None) -> tuple[str | None, int]:
    """A digest of a file's content and column, and its size. A stream has neither."""
    if is_bucket_url(path):
        # Reading the object gives a more exact error than this does.
        with contextlib.suppress(BucketError):
            size, etag = Bucket(path).info("")
            return etag + (column or ""), size
    elif os.path.isfile(path) and os.access(path, os.R_OK):
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() + (column or ""), file.tell()
    return None, 0
