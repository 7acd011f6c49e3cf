"""Brings the index up to date with a job.

The postings are committed before the table that says so. After a kill between the two, the same pages are
indexed again, and each replaces its own chunks.
"""

import contextlib
import functools
import itertools
import time
from collections.abc import Iterator
from pathlib import Path

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import SUCCESSES
from fastcrawl._jobs.archived import ArchivedPages
from fastcrawl._jobs.templates import SiteTemplates
from fastcrawl._jobs.workers import Mapper, ShowProgress
from fastcrawl._search.documents import PendingPage, read_page
from fastcrawl._search.page_table import PageTable
from fastcrawl._search.postings import PostingsWriter

COMMIT_INTERVAL = 30.0


class Indexer:
    """One update. Its caller holds the lock of the index."""

    def __init__(
        self, catalog: Catalog, table: PageTable, path: Path, mapper: Mapper, show_progress: ShowProgress
    ) -> None:
        self._catalog = catalog
        self._table = table
        self._path = path
        self._map = mapper
        self._show_progress = show_progress

    def run(self, deadline: float) -> None:
        """Indexes the pages that are new or changed. It indexes some even if the deadline has passed."""
        revision = self._catalog.revision()
        if not self._table.is_compared_with(revision):
            self._table.compare(revision, self._catalog.exports.text_versions())
        self._learn_templates()
        self._index_pending(deadline)

    def _learn_templates(self) -> None:
        if origins := self._table.sites_to_learn():
            with SiteTemplates(self._catalog, self._map) as templates:
                templates.learn_sites(origins, self._show_progress)
                self._table.set_templates((origin, templates.template_of(origin)) for origin in origins)

    def _index_pending(self, deadline: float) -> None:
        total = self._table.count_pending()
        read = functools.partial(read_page, ArchivedPages(self._catalog))
        pages = self._map(
            read, self._pending_pages(), lambda page: page.response.size if page.response else 0
        )
        # The first result shows that the workers have been forked, so the writer may now start its threads.
        if not (first := next(pages, None)):
            return
        commit_at = time.monotonic() + COMMIT_INTERVAL
        with contextlib.closing(PostingsWriter(self._path)) as writer:
            for page in self._show_progress(itertools.chain([first], pages), "pages indexed", lambda: total):
                writer.delete(page.id)
                writer.add(page)
                self._table.store(page)
                if time.monotonic() > deadline:
                    break
                if time.monotonic() > commit_at:
                    self._commit(writer)
                    commit_at = time.monotonic() + COMMIT_INTERVAL
            self._commit(writer)

    def _pending_pages(self) -> Iterator[PendingPage]:
        template_of = functools.lru_cache(256)(self._table.template_of)
        for page, key in self._table.pending():
            found = self._catalog.exports.record_of(key) if key else None
            # A running recrawl may have replaced the record since the comparison.
            if found and found[0]["status"] in SUCCESSES.statuses:
                row, response = found
                yield PendingPage(page, row["url"], response, template_of(_core.origin_of(response.url)))
            else:
                yield PendingPage(page)

    def _commit(self, writer: PostingsWriter) -> None:
        writer.commit()
        self._table.commit()
