"""Learns each site's template from a sample of its pages, before their content is read.

The candidates and the templates wait in a temporary database, so memory does not grow with the job.
"""

import functools
import hashlib
import pickle
from collections.abc import Iterable, Iterator

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.changes import Moment
from fastcrawl._catalog.exports import HTML_TYPES, SUCCESSES, ArchivedResponse, RecordFilter
from fastcrawl._content.html_page import Template
from fastcrawl._files.temporary import Scratch
from fastcrawl._jobs.archived import ArchivedPages
from fastcrawl._jobs.workers import Mapper, ShowProgress, in_this_process, without_progress

SAMPLE_PAGES = 1_000
"""The core learns from the first 32. It reads more only to check that what it would remove is not a value."""
MAX_SAMPLE_PAGE_BYTES = 2_000_000
MAX_REMEMBERED = 64
_ORIGINALS = SUCCESSES._replace(unique=True)


Sample = tuple[str, list[ArchivedResponse]]
"""An origin, and some of its pages."""


class SiteTemplates(Scratch):
    """The template of each site. Its sample is chosen by the hashes of the URLs, so no filter changes it."""

    def __init__(self, catalog: Catalog, mapper: Mapper) -> None:
        self._map = mapper
        self._catalog = catalog
        self._pages = ArchivedPages(catalog)
        super().__init__(
            "CREATE TABLE candidates (origin TEXT, hash BLOB, page BLOB, PRIMARY KEY (origin, hash));"
            "CREATE TABLE sites (origin TEXT PRIMARY KEY, template BLOB);"
        )
        self.template_of = functools.lru_cache(256)(self._load)

    def learn(self, which: RecordFilter, show_progress: ShowProgress = without_progress) -> None:
        """Learns the templates of the sites that have a record among `which`."""
        exports = self._catalog.exports
        responses = (each for _, each in exports.records(which, with_responses=True) if each)
        self.learn_sites((_core.origin_of(each.url) for each in responses), show_progress)

    def learn_sites(self, origins: Iterable[str], show_progress: ShowProgress = without_progress) -> None:
        self.db.executemany("INSERT OR IGNORE INTO sites (origin) VALUES (?)", zip(origins, strict=True))
        self.db.executemany(
            "INSERT OR IGNORE INTO candidates SELECT origin, ?2, ?3 FROM sites WHERE origin = ?1",
            self._candidates(),
        )
        samples = show_progress(self._samples(), "sites sampled", None)
        learnt = self._map(self._learn_sample, samples, lambda sample: sum(page.size for page in sample[1]))
        for origin, template in learnt:
            self.db.execute(
                "UPDATE sites SET template = ?2 WHERE origin = ?1", (origin, pickle.dumps(template))
            )

    def _candidates(self) -> Iterator[tuple[str, bytes, bytes]]:
        """The pages that may serve as samples. The content of copies would look like a template."""
        for row, response in self._catalog.exports.records(_ORIGINALS, with_responses=True):
            if response and row["content_type"] in HTML_TYPES and 0 < response.size <= MAX_SAMPLE_PAGE_BYTES:
                url_hash = hashlib.blake2b(response.url.encode(), digest_size=8).digest()
                yield _core.origin_of(response.url), url_hash, pickle.dumps(response)

    def _samples(self) -> Iterator[Sample]:
        sites = "SELECT origin FROM candidates GROUP BY 1 HAVING count(*) >= ?"
        for (origin,) in self.db.execute(sites, (_core.MIN_TEMPLATE_PAGES,)):
            query = "SELECT page FROM candidates WHERE origin = ? ORDER BY hash LIMIT ?"
            pages = self.db.execute(query, (origin, SAMPLE_PAGES))
            yield origin, [pickle.loads(page) for (page,) in pages]

    def _learn_sample(self, sample: Sample) -> tuple[str, Template]:
        origin, pages = sample
        bodies = map(self._pages.body_if_any, pages)
        return origin, _core.learn_template(body.document.utf8 for body in bodies if body and body.document)

    def _load(self, origin: str) -> Template | None:
        template = self.value("SELECT template FROM sites WHERE origin = ?", origin)
        return pickle.loads(template) if template else None


class PageTemplates:
    """The templates with which an export reads single pages of a job, kept until the job changes."""

    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], Template | None] = {}

    def of(self, catalog: Catalog, url: str, at: str | None = None) -> Template | None:
        """The template of a page's site, as it is now or as it was at a time."""
        origin = _core.origin_of(url)
        key = origin, at, catalog.captures.last_id(), catalog.exports.count(_ORIGINALS)
        known = self._known
        if key not in known:
            if len(known) >= MAX_REMEMBERED:
                known = self._known = {}
            with SiteTemplates(
                catalog.as_of(Moment(time=at)) if at else catalog, in_this_process
            ) as templates:
                templates.learn_sites([origin])
                known[key] = templates.template_of(origin)
        return known[key]
