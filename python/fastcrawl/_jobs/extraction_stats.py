"""What the extraction has yielded: whether it works at all, and how often each selector matched."""

import sqlite3

from fastcrawl._inputs.extractor import TRIAL_PAGES
from fastcrawl._settings import Settings
from fastcrawl._settings.selection import Selection
from fastcrawl._store.catalog.catalog import last_id

RECORDS_COUNTED = 200_000


class Probation:
    """Watches the extractor on the first pages of a run."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._last = last_id(db)
        self._failures: list[tuple[str, str]] = []
        self._has_passed = False

    @property
    def has_failed(self) -> bool:
        return not self._has_passed and len(self._failures) >= TRIAL_PAGES

    def update(self) -> None:
        if self._has_passed or self.has_failed:
            return
        query = "SELECT url, extract_error, cause FROM pages WHERE id > ? AND id <= ? AND extracted"
        query += " ORDER BY id LIMIT ?"
        first, self._last = self._last, last_id(self._db)
        for url, error, story in self._db.execute(
            query, (first, self._last, TRIAL_PAGES - len(self._failures))
        ).fetchall():
            self._has_passed |= error is None
            self._failures.append((url, story if story and error in story else error))

    def complaint(self, has_items: bool) -> str | None:
        """At the end of a run. A few failures count only in a job that has nothing to show."""
        self.update()
        if self._has_passed or not self._failures or (has_items and not self.has_failed):
            return None
        (url, story), count = self._failures[0], len(self._failures)
        pages = f"each of the first {count} pages" if count > 1 else "the only page"
        return (
            f"the extractor failed on {pages}. On {url}:\n{story}\nMend it, or keep it to the pages that it "
            "is for with --extract-on; the same command then fetches these again."
        )


def matches(db: sqlite3.Connection, settings: Settings) -> dict[str, int]:
    """For each --select, the items in which it matched, among the latest records."""
    names = [Selection.parse(text).name for text in settings.select]
    query = f"""
        SELECT field.key, count(*)
        FROM (SELECT data FROM pages WHERE id > {last_id(db) - RECORDS_COUNTED} AND data IS NOT NULL),
            json_each(iif(data LIKE '[%', data, '[' || data || ']')) AS item,
            json_each(iif(item.type = 'object', item.value, '{{}}')) AS field
        WHERE field.type != 'null' GROUP BY 1"""
    counts = dict(db.execute(query)) if names else {}
    return {name: counts.get(name, 0) for name in names}


def trouble(db: sqlite3.Connection) -> str | None:
    """How often the extractor raised, among the latest records."""
    query = (
        "SELECT count(*), min(id), url, extract_error FROM pages WHERE id > ? AND extract_error IS NOT NULL"
    )
    count, _, url, error = db.execute(query, (last_id(db) - RECORDS_COUNTED,)).fetchone()
    return f"the extractor failed on {count:,} of the pages, first on {url} with {error}" if count else None
