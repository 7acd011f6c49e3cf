"""The pages of the new site, among which a page that is missing at its address is looked for."""

from collections.abc import Iterable, Iterator

from fastcrawl._audit.compare.sites import Page
from fastcrawl._files.temporary import Scratch
from fastcrawl._model.times import unix_time
from fastcrawl._recrawl.noise import without_tokens

_TABLES = """
    CREATE TABLE pages (url TEXT PRIMARY KEY, stable_url TEXT, title TEXT, h1 TEXT, text_hash BLOB,
        is_indexable INTEGER, is_matched INTEGER DEFAULT 0, is_found INTEGER DEFAULT 0, body_hash BLOB);
    CREATE INDEX pages_by_stable_url ON pages (stable_url) WHERE stable_url IS NOT NULL;
    CREATE INDEX pages_by_text ON pages (text_hash, is_matched, is_indexable, title);
    CREATE INDEX pages_by_body ON pages (body_hash, is_matched, is_indexable) WHERE body_hash IS NOT NULL;
    CREATE INDEX pages_by_title ON pages (title, h1, is_matched, is_indexable);"""


class NewPages(Scratch):
    """A page is matched if an old address leads to it, and found if it only has an old page's content."""

    def __init__(self, pages: Iterable[Page]) -> None:
        super().__init__(_TABLES)
        rows = (
            (page.url, _stable(page.url, page), page.title, page.h1, page.text_hash, not page.not_indexable)
            for page in pages
        )
        self.db.executemany("INSERT OR IGNORE INTO pages VALUES (?, ?, ?, ?, ?, ?, 0, 0, NULL)", rows)

    def match(self, url: str) -> None:
        self.db.execute("UPDATE pages SET is_matched = 1 WHERE url = ?", (url,))

    def note_found(self, url: str) -> None:
        self.db.execute("UPDATE pages SET is_found = 1 WHERE url = ?", (url,))

    def others(self) -> Iterator[str]:
        """The URLs of the pages that are neither matched nor found."""
        query = "SELECT url FROM pages WHERE NOT is_matched AND NOT is_found"
        return (url for (url,) in self.db.execute(query))

    def add_body_hashes(self, hashes: Iterable[tuple[str, bytes | None]]) -> None:
        """Takes the hashes of the pages' texts without their headings, by URL."""
        self.db.executemany("UPDATE pages SET body_hash = ?2 WHERE url = ?1", hashes)

    def with_same_body(self, body_hash: bytes | None) -> str | None:
        return self._only("body_hash = ?", body_hash)

    def with_other_tokens(self, url: str, old: Page) -> str | None:
        """The URL that differs from this one only in what a site makes anew for each visit."""
        found: str | None = self.value("SELECT url FROM pages WHERE stable_url = ?", _stable(url, old))
        return found

    def with_same_text(self, old: Page) -> str | None:
        """The one unmatched page that has this text. Among several, the title decides."""
        if old.words == 0:
            return None
        return self._only("text_hash = ?", old.text_hash) or self._only(
            "text_hash = ? AND title IS ?", old.text_hash, old.title
        )

    def with_same_title(self, old: Page) -> str | None:
        """The one unmatched page that has this title and heading, unless a matched page has them too."""
        condition = "title = ? AND h1 IS ?"
        is_common = self.value(f"SELECT 1 FROM pages WHERE {condition} AND is_matched = 1", old.title, old.h1)
        return None if is_common or not old.title else self._only(condition, old.title, old.h1)

    def _only(self, condition: str, *values: object) -> str | None:
        """The only indexable page that meets a condition or, if none does, the only other one."""
        query = f"SELECT url FROM pages WHERE {condition} AND is_matched = 0 AND is_indexable = ? LIMIT 2"
        for is_indexable in (True, False):
            if urls := [url for (url,) in self.db.execute(query, (*values, is_indexable))]:
                return str(urls[0]) if len(urls) == 1 else None
        return None


def _stable(url: str, page: Page) -> str | None:
    """A URL with a query, without its tokens and without the time at which the page was fetched."""
    return without_tokens(url, unix_time(page.record.fetched_at)) if "?" in url else None
