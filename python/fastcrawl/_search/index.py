"""`SearchIndex`: the folder `search.index` of a job. It is derived, and is rebuilt if it is damaged."""

import contextlib
import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fastcrawl._catalog import Catalog
from fastcrawl._files import derived, locks
from fastcrawl._files.folder import SEARCH_INDEX, Folder
from fastcrawl._jobs.archived import require_bodies
from fastcrawl._jobs.workers import Mapper, ShowProgress, on_threads, without_progress
from fastcrawl._search import model, page_table, postings, ranking
from fastcrawl._search.candidates import find_candidates
from fastcrawl._search.page_table import UnusableIndex
from fastcrawl._search.query import Query
from fastcrawl._search.snippets import snippet_of
from fastcrawl.errors import JobError, UsageError

MAX_LIMIT = 1_000


@dataclass(frozen=True, slots=True)
class Hit:
    """A chunk that a search has found."""

    id: str
    url: str
    """The page's URL, with the nearest anchor."""
    title: str | None
    headings: list[str]
    snippet: str
    """The part of the chunk that fits the query best, on one line."""
    score: float
    """Higher is better. It only compares the hits of one query."""
    markdown: str = field(repr=False)
    """The whole chunk, without the targets of its links."""

    def as_dict(self) -> dict[str, Any]:
        """Returns the fields by name, as a line of `fastcrawl search --json` has them."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def check_query(query: object, limit: object) -> None:
    if not isinstance(query, str):
        raise UsageError(f"the query must be text, not {type(query).__name__}.")
    if type(limit) is not int or not 1 <= limit <= MAX_LIMIT:
        raise UsageError(f"the limit must be a whole number from 1 to {MAX_LIMIT:,}, not {limit!r}.")


class SearchIndex:
    """The index of one job. It keeps nothing open, so any thread may use it, and any number of processes."""

    def __init__(
        self,
        job: Folder,
        mapper: Mapper = on_threads,
        show_progress: ShowProgress = without_progress,
        warn: Callable[[str], None] = lambda _: None,
        *,
        embeddings: bool = False,
    ) -> None:
        self._model_revision = model.revision() if embeddings else None
        self._job = job
        self._mapper = mapper
        self._show_progress = show_progress
        self._warn = warn

    def update(self, seconds: float | None = None) -> int:
        """Indexes what is new or changed, for about so long. Gives the number of pages that still wait."""
        deadline = math.inf if seconds is None else time.monotonic() + seconds
        with Catalog.reading(self._job) as catalog, contextlib.ExitStack() as stack:
            with contextlib.suppress(UnusableIndex), self._table() as table:
                lacks_vectors = self._model_revision and not table.vectors.are_complete(self._model_revision)
                if (
                    table.is_compared_with(catalog.revision())
                    and not table.count_pending()
                    and not lacks_vectors
                ):
                    return self._report(table)
            require_bodies(catalog)
            if seconds is None and locks.is_held(self._home, locks.SEARCH):
                self._warn("another process is indexing this job; waiting for it.")
            try:
                stack.enter_context(locks.Lock(self._home, locks.SEARCH, deadline - time.monotonic()).sign())
            except JobError:
                return self._count_waiting(catalog)
            try:
                return self._update(catalog, deadline)
            except UnusableIndex:
                self._create()
                return self._update(catalog, deadline)

    def search(self, text: str, limit: int) -> list[Hit]:
        """Gives the best of the chunks that are indexed so far."""
        try:
            return self._search(text, limit)
        except UnusableIndex:
            if locks.is_held(self._home, locks.SEARCH):
                return []
        with self._job.translating_errors(), locks.Lock(self._home, locks.SEARCH, math.inf):
            self._create()
        self.update()
        return self._search(text, limit)

    def candidates(self, text: str, limit: int) -> tuple[Query, list[ranking.Candidate]]:
        """Gives the chunks among which `search` chooses, with their features."""
        with self._table() as table, postings.translating_errors():
            index = postings.Postings(self._home.path / SEARCH_INDEX)
            query = Query(text, table.totals(), index)
            similarity = None
            # The model knows only English.
            if self._model_revision and query.may_be_english:
                from fastcrawl._search.vectors import Similarity

                similarity = Similarity(model.load(), table, query.text)
            return query, find_candidates(query, index, table, limit, similarity)

    def _search(self, text: str, limit: int) -> list[Hit]:
        query, candidates = self.candidates(text, limit)
        hits = []
        for score, (chunk, page, *_) in ranking.best(candidates, limit):
            snippet = snippet_of(chunk.markdown, query.terms_in(page.language))
            hits.append(
                Hit(
                    chunk.id, chunk.url, chunk.title, chunk.headings, snippet, round(score, 3), chunk.markdown
                )
            )
        return hits

    def _update(self, catalog: Catalog, deadline: float) -> int:
        from fastcrawl._search.indexer import Indexer

        with self._table() as table, postings.translating_errors():
            path = self._home.path / SEARCH_INDEX
            Indexer(catalog, table, path, self._mapper, self._show_progress).run(deadline)
            if self._model_revision:
                from fastcrawl._search import vectors

                vectors.update(model.load(), postings.Postings(path), table, self._show_progress)
            return self._report(table)

    def _report(self, table: page_table.PageTable) -> int:
        """Warns of the pages that could not be read, and gives the number of those that wait."""
        if (totals := table.totals()).unreadable:
            self._warn(f"the index lacks {totals.unreadable:,} of the pages: {totals.first_error}.")
        return table.count_pending()

    def _count_waiting(self, catalog: Catalog) -> int:
        """The number of pages that another process has still to index."""
        with contextlib.suppress(UnusableIndex), self._table() as table:
            return table.count_pending() or max(0, catalog.pages.count() - table.totals().pages)
        return catalog.pages.count()

    def _create(self) -> None:
        self._home.remove_folder(SEARCH_INDEX)
        self._home.make_folder(SEARCH_INDEX)
        postings.create(self._home.path / SEARCH_INDEX)
        page_table.create(self._home.path / SEARCH_INDEX)

    @contextlib.contextmanager
    def _table(self) -> Iterator[page_table.PageTable]:
        path = self._home.path / SEARCH_INDEX
        # A job from elsewhere could have links, through which the index would write to other files.
        if path.is_symlink() or not path.is_dir() or any(map(os.DirEntry.is_symlink, os.scandir(path))):
            raise UnusableIndex("it is missing, or has symbolic links")
        with page_table.opened(path) as table:
            yield table

    @cached_property
    def _home(self) -> Folder:
        """The folder that holds the index and its lock."""
        return derived.home_of(self._job, locks.SEARCH, "index", self._warn)
