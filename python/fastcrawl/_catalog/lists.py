"""The read-only queries for how far --paginate has come in its lists."""

from typing import Self

from fastcrawl._catalog.catalog import Catalog
from fastcrawl._catalog.gaps import Gap
from fastcrawl._catalog.sql import Tables
from fastcrawl._model.reasons import ListNote
from fastcrawl._model.request import Kind


class Lists(Tables):
    @classmethod
    def of(cls, catalog: Catalog) -> Self:
        return cls(catalog._db)

    def seeds_with(self, note: ListNote) -> Gap:
        query = "SELECT count(*), min(url) FROM pages WHERE depth = 0 AND cause = ?"
        return Gap(*self._row(query, note))

    def next_pages_without_list(self) -> Gap:
        query = "SELECT count(*), min(url) FROM pages WHERE kind = ? AND cause IN (?, ?)"
        return Gap(*self._row(query, Kind.NEXT_PAGE, ListNote.NO_LIST, ListNote.NOTHING))

    def skipped(self, kind: Kind) -> dict[str, Gap]:
        """The next pages or the items that were skipped, by reason."""
        query = "SELECT reason, count(*), min(url) FROM skipped_urls WHERE kind = ? GROUP BY 1"
        return {reason: Gap(count, url) for reason, count, url in self._rows(query, kind)}
