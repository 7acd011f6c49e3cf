"""The read-only queries behind the findings of `fastcrawl report`, and the start pages of a mirror."""

from collections.abc import Iterator

from fastcrawl._catalog.sql import Tables
from fastcrawl._model import file_types
from fastcrawl._model.request import Kind

_IS_PAGE = f"""
    status BETWEEN 200 AND 299 AND NOT failed AND size IS NOT NULL AND kind IS NOT '{Kind.ASSET}'
    AND ifnull(content_type, 'text/html') IN ('text/html', 'application/xhtml+xml')"""


class Findings(Tables):
    def failed(self) -> Iterator[tuple[str, str | int, str | None]]:
        """The URL, the error or status, and the cause of each failed record."""
        return self._db.execute(
            "SELECT url, ifnull(error, status), cause FROM pages WHERE failed ORDER BY url"
        )

    def first_unread(self) -> tuple[str, str] | None:
        """The URL and the error of a page that was served, but whose links could not all be read."""
        query = "SELECT url, error, content_type FROM pages WHERE failed AND status < 300"
        for url, error, media_type in self._db.execute(query):
            if "html" in (media_type or "") or file_types.likely_type(media_type, url) == file_types.MARKDOWN:
                return url, error
        return None

    def redirects(self) -> Iterator[tuple[str, str]]:
        """The URL and the target of each redirect."""
        return self._db.execute(
            "SELECT url, location FROM pages WHERE location IS NOT NULL AND status >= 300 ORDER BY url"
        )

    def seeds(self) -> Iterator[tuple[str, str | None]]:
        """The URL and the location of each seed, shortest first, and then of what the seeds redirect to."""
        return self._db.execute(
            "SELECT url, location FROM pages WHERE depth = 0 AND method IS NULL "
            f"AND (kind IS NULL OR kind = '{Kind.BARE_SEED}') ORDER BY referrer IS NOT NULL, length(url), url"
        )

    def listed(self) -> Iterator[tuple[bytes, str]]:
        """The key and the URL of each page that a sitemap listed before any link led to it."""
        return self._db.execute(f"SELECT key, url FROM pages WHERE kind = '{Kind.LISTED}' AND status < 300")

    def links_of_pages(self) -> Iterator[tuple[bytes, bytes]]:
        """The key and the packed links of each page. A job that has sitemaps keeps them."""
        return self._db.execute("SELECT key, links FROM reach WHERE length(links)")

    def without_title(self) -> Iterator[str]:
        query = f"SELECT url FROM pages WHERE {_IS_PAGE} AND ifnull(title, '') = '' ORDER BY url"
        return (url for (url,) in self._db.execute(query))

    def repeated_titles(self) -> Iterator[tuple[str, int, str]]:
        """Each title that several pages have which are no copies, with their number and each URL."""
        return self._groups("title", f"{_IS_PAGE} AND duplicate_of IS NULL AND title != ''", min_size=2)

    def copies(self) -> Iterator[tuple[str, int, str]]:
        """The URL of each original, with the number of its copies and the URL of each."""
        return self._groups("duplicate_of", "duplicate_of IS NOT NULL", min_size=1)

    def _groups(self, column: str, condition: str, min_size: int) -> Iterator[tuple[str, int, str]]:
        """Groups the pages that meet a condition by a column. The largest group comes first."""
        sized = f"SELECT {column}, count(*) OVER (PARTITION BY {column}) AS members, url FROM pages"
        query = f"SELECT * FROM ({sized} WHERE {condition}) WHERE members >= ? ORDER BY 2 DESC, 1, 3"
        return self._db.execute(query, (min_size,))
