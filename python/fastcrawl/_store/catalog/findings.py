"""The read-only queries behind the findings of `fastcrawl report`."""

from collections.abc import Iterator

from fastcrawl._model.request import Kind
from fastcrawl._store.catalog.sql import Tables

_IS_PAGE = f"""
    status BETWEEN 200 AND 299 AND NOT failed AND size IS NOT NULL AND kind IS NOT '{Kind.ASSET}'
    AND ifnull(content_type, 'text/html') IN ('text/html', 'application/xhtml+xml')"""


class Findings(Tables):
    def failed(self) -> list[tuple[str, str | int, str | None]]:
        """The URL, the error or status, and the cause of each."""
        return self._rows("SELECT url, ifnull(error, status), cause FROM pages WHERE failed ORDER BY url")

    def redirects(self) -> list[tuple[str, int, str]]:
        """The URL, the status and the target of each."""
        return self._rows(
            "SELECT url, status, location FROM pages "
            "WHERE location IS NOT NULL AND status >= 300 ORDER BY url"
        )

    def listed(self) -> dict[bytes, str]:
        """The pages that a sitemap listed before any link led to them, by key."""
        return dict(self._rows(f"SELECT key, url FROM pages WHERE kind = '{Kind.LISTED}' AND status < 300"))

    def links_of_pages(self) -> Iterator[tuple[bytes, bytes]]:
        """The key and the packed links of each page. A job that has sitemaps keeps them."""
        return self._db.execute("SELECT key, links FROM reach WHERE length(links)")

    def without_title(self) -> list[str]:
        query = f"SELECT url FROM pages WHERE {_IS_PAGE} AND ifnull(title, '') = '' ORDER BY url"
        return [url for (url,) in self._rows(query)]

    def repeated_titles(self) -> list[tuple[str, str]]:
        """Each title that several pages have which are no copies, with each URL."""
        originals = f"FROM pages WHERE {_IS_PAGE} AND duplicate_of IS NULL AND title != ''"
        repeated = f"SELECT title {originals} GROUP BY 1 HAVING count(*) > 1"
        return self._rows(f"SELECT title, url {originals} AND title IN ({repeated}) ORDER BY 1, 2")

    def copies(self) -> list[tuple[str, str]]:
        """The URL of each original, with that of each of its copies."""
        return self._rows("SELECT duplicate_of, url FROM pages WHERE duplicate_of IS NOT NULL ORDER BY 1, 2")
