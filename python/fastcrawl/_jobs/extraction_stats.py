"""How extraction is going in a run: whether the extractor works at all, and how often selectors match."""

from fastcrawl._inputs.extractor import TRIAL_PAGES
from fastcrawl._settings import Settings
from fastcrawl._settings.selection import Selection
from fastcrawl._store.catalog import Catalog


class ExtractorTrial:
    """Watches the extractor on the first pages of a run. If it fails on all of them, the run should stop."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._last_page = catalog.pages.last_id()
        self._failures: list[tuple[str, str]] = []
        """The URL and the traceback of each."""
        self._has_passed = False

    @property
    def has_failed(self) -> bool:
        return not self._has_passed and len(self._failures) >= TRIAL_PAGES

    def update(self) -> None:
        if self._has_passed or self.has_failed:
            return
        after, self._last_page = self._last_page, self._catalog.pages.last_id()
        wanted = TRIAL_PAGES - len(self._failures)
        for url, error, cause in self._catalog.statistics.extractor_calls(after, self._last_page, wanted):
            if error is None:
                self._has_passed = True
            else:
                # If the download had an error as well, `cause` describes that and is not the traceback.
                self._failures.append((url, cause if cause and error in cause else error))

    def complaint(self, has_items: bool) -> str | None:
        """The error with which the run ends. A few failures count only in a job that has no items at all."""
        self.update()
        if self._has_passed or not self._failures or (has_items and not self.has_failed):
            return None
        url, trace = self._failures[0]
        count = len(self._failures)
        pages = f"each of the first {count} pages" if count > 1 else "the only page"
        return (
            f"the extractor failed on {pages}. On {url}:\n{trace}\nMend it, or keep it to the pages that it "
            "is for with --extract-on; the same command then fetches these again."
        )


def selector_matches(catalog: Catalog, settings: Settings) -> dict[str, int]:
    """For each --select, the number of recent items in which it matched."""
    names = [Selection.parse(text).name for text in settings.select]
    counts = catalog.statistics.recent_field_counts() if names else {}
    return {name: counts.get(name, 0) for name in names}
