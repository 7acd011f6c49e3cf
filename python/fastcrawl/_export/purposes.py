"""`export --purpose`: finds the records whose sites refuse that purpose, and tells the user how many."""

import contextlib
import copy
import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import ArchivedResponse, RecordFilter, Row
from fastcrawl._files.temporary import Scratch
from fastcrawl._jobs.workers import Mapper, ShowProgress
from fastcrawl._model.reasons import VisitOutcome
from fastcrawl._model.signals import SiteFile
from fastcrawl._signals.statements import Purpose
from fastcrawl.errors import UsageError

if TYPE_CHECKING:
    from fastcrawl._export.archived_signals import ArchivedSignals

NO_PURPOSE = "none"
"""The value of --purpose that exports every page of a job that was crawled with a purpose."""
_WITH_TDMREP = (Purpose.AI_INPUT, Purpose.AI_TRAIN)
"""The purposes that a tdmrep.json can refuse."""


def chosen_purpose(given: str | None, catalogs: Sequence[Catalog]) -> Purpose | None:
    """The purpose of an export: the one that was given, or else the one with which the job was crawled."""
    if given:
        return None if given == NO_PURPOSE else Purpose(given)
    saved = sorted({purpose for catalog in catalogs if (purpose := _purpose_of_crawl(catalog))})
    if len(saved) > 1:
        raise UsageError(f"these shards were crawled for {' and '.join(saved)}; choose one with --purpose.")
    return Purpose(saved[0]) if saved else None


def _purpose_of_crawl(catalog: Catalog) -> str | None:
    purpose: str | None = catalog.meta.get("settings", {}).get("purpose")
    return purpose


class UsageFilter:
    """Reads the records of one job with their `usage`, and tells which of them refuse a purpose."""

    def __init__(self, catalog: Catalog, purpose: Purpose | None, *, reads_bodies: bool = False) -> None:
        """Without a purpose it refuses nothing, and opens the archive only if the export does so anyway."""
        self.catalog = catalog
        self.purpose = purpose
        self.exports = catalog.exports
        if (purpose or reads_bodies) and catalog.exports.count_unread():
            self.exports = copy.copy(catalog.exports)
            self.exports.read_signals = self.archived.of
        self.refused = 0
        """The number of refused records in the last pass of `judged`."""
        self._lacks_signals = False

    @functools.cached_property
    def archived(self) -> "ArchivedSignals":
        # This loads the HTML parser, which most exports do not need.
        from fastcrawl._export.archived_signals import ArchivedSignals

        return ArchivedSignals(self.catalog)

    def read_ahead(self, which: RecordFilter, mapper: Mapper, show_progress: ShowProgress) -> None:
        """Reads the signals of old records on all cores. Call it while the mapper has no other work."""
        if self.exports.read_signals:
            # With a purpose, the original of any copy may matter.
            records = self.catalog.exports.records(
                RecordFilter() if self.purpose else which, with_responses=True
            )
            responses = (response for row, response in records if response and row["usage"] is None)
            self.archived.read_ahead(show_progress(responses, "pages read for their signals", None), mapper)

    def refuses(self, row: Row) -> bool:
        """Whether a record refuses the purpose. If its own signals are not known, its site's files decide."""
        if not self.purpose:
            return False
        if row["usage"] is None:
            self._lacks_signals = True
            return self.refuses_response(row["url"], row["fetched_at"], None, row["content_type"])
        return row["usage"][self.purpose.field] is False

    def refuses_response(self, url: str, at: str, signals: str | None, content_type: str | None) -> bool:
        """Whether a response refuses the purpose, by its signals and by its site's files at that time."""
        assert self.purpose
        return self.exports.usages.of(url, at, signals, content_type).allows(self.purpose) is False

    def judged(
        self, which: RecordFilter, *, with_responses: bool = True, with_failures: bool = False
    ) -> Iterator[tuple[Row, ArchivedResponse | None, bool]]:
        """Gives each record with its response and whether it is refused, and counts those that are."""
        self.refused = 0
        records = self.exports.records(which, with_responses=with_responses, with_failures=with_failures)
        for row, response in records:
            is_refused = self.refuses(row)
            self.refused += is_refused
            yield row, response, is_refused

    def allowed(
        self, which: RecordFilter, *, with_responses: bool, with_failures: bool = False
    ) -> Iterator[tuple[Row, ArchivedResponse | None]]:
        """Gives the records that are not refused. One allowed copy takes the place of a refused original."""
        if not self.purpose:
            yield from self.exports.records(which, with_responses=with_responses, with_failures=with_failures)
            return
        with_copies = which._replace(unique=False)
        with contextlib.ExitStack() as stack:
            copies = None
            for row, response, is_refused in self.judged(
                with_copies, with_responses=with_responses, with_failures=with_failures
            ):
                if is_refused:
                    continue
                if row["duplicate_of"]:
                    copies = copies or stack.enter_context(_Copies(self))
                    row["duplicate_of"] = copies.original_for(row)
                if not (which.unique and row["duplicate_of"]):
                    yield row, response

    def copies_of_refused(self) -> Iterator[str]:
        with _Copies(self) as copies:
            yield from copies.urls()

    def warnings(self) -> Iterator[str]:
        """Names the refusals that this job cannot know of."""
        job = f"the job in {self.catalog.folder}"
        if self.purpose in _WITH_TDMREP and not _purpose_of_crawl(self.catalog):
            yield (
                f"{job} was crawled without --purpose, so its sites' {SiteFile.TDMREP} was never requested. "
                "A page that only this file refuses is not left out."
            )
        has_lost_any = self.exports.read_signals and self.archived.has_lost_any
        if self.purpose and (self._lacks_signals or has_lost_any):
            yield (
                f"{job} has pages whose headers and meta tags are neither in their records nor in the "
                "archive. Only their sites' robots.txt has judged them."
            )


class _Copies(Scratch):
    """The allowed copies of a job's refused pages."""

    def __init__(self, usage: UsageFilter) -> None:
        super().__init__(
            "CREATE TABLE refused (url TEXT PRIMARY KEY);"
            "CREATE TABLE copies (original TEXT, url TEXT, PRIMARY KEY (original, url));"
        )
        for row, _ in usage.exports.records(RecordFilter(), with_responses=False):
            if usage.refuses(row):
                self.db.execute("INSERT OR IGNORE INTO refused VALUES (?)", (row["url"],))
            elif row["duplicate_of"]:
                values = row["duplicate_of"], row["url"]
                self.db.execute("INSERT OR IGNORE INTO copies VALUES (?, ?)", values)
        self.db.execute("DELETE FROM copies WHERE original NOT IN refused")

    def original_for(self, row: Row) -> str | None:
        """A copy's `duplicate_of` in the export. The least URL stands in for a refused original."""
        stand_in = self.value("SELECT min(url) FROM copies WHERE original = ?", row["duplicate_of"])
        return None if stand_in == row["url"] else stand_in or row["duplicate_of"]

    def urls(self) -> Iterator[str]:
        return (url for (url,) in self.db.execute("SELECT url FROM copies"))


class RefusalCount:
    """Counts the pages that refuse some purpose, in an export of text that has none."""

    def __init__(self, *, are_chunks: bool) -> None:
        self._are_chunks = are_chunks
        self._pages = 0
        self._by_purpose: Counter[Purpose] = Counter()

    def watching(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Passes the rows on. The chunks or the items of one page follow each other, and count once."""
        last_page = None
        for row in rows:
            has_text = (row.get("markdown") or row.get("text")) and row.get("change") != VisitOutcome.GONE
            if has_text and row["usage"]:
                refused = [purpose for purpose in Purpose if row["usage"][purpose.field] is False]
                page = row["url"].partition("#")[0] if self._are_chunks else row["url"]
                if refused and page != last_page:
                    self._pages += 1
                    self._by_purpose.update(refused)
                last_page = page
            yield row

    def notice(self) -> str:
        """The sentence for the user. It is empty if no page refuses anything."""
        if not self._pages:
            return ""
        commonest = max(reversed(Purpose), key=self._by_purpose.__getitem__)
        counts = ", ".join(f"{each} {self._by_purpose[each]:,}" for each in Purpose if self._by_purpose[each])
        verb = "refuses" if self._pages == 1 else "refuse"
        return (
            f"{self._pages:,} of these pages {verb} some purpose ({counts}). "
            f"To leave them out, name yours, as in --purpose {commonest}"
        )


def left_out_line(count: int, purpose: Purpose) -> str:
    pages = "1 page that refuses" if count == 1 else f"{count:,} pages that refuse"
    return f"Left out {pages} {purpose}"
