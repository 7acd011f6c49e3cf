"""Read-only queries for pages whose links were not all read, and for the start pages of a mirror."""

from collections.abc import Iterator

from fastcrawl._catalog.sql import Tables
from fastcrawl._model import file_types
from fastcrawl._model.request import Kind


class Findings(Tables):
    def first_unread(self) -> tuple[str, str] | None:
        """The URL and the error of a page that was served, but whose links could not all be read."""
        query = "SELECT url, error, content_type FROM pages WHERE failed AND status < 300"
        for url, error, media_type in self._db.execute(query):
            if "html" in (media_type or "") or file_types.likely_type(media_type, url) == file_types.MARKDOWN:
                return url, error
        return None

    def seeds(self) -> Iterator[tuple[str, str | None]]:
        """The URL and the location of each seed, shortest first, and then of what the seeds redirect to."""
        return self._db.execute(
            "SELECT url, location FROM pages WHERE depth = 0 AND method IS NULL "
            f"AND (kind IS NULL OR kind = '{Kind.BARE_SEED}') ORDER BY referrer IS NOT NULL, length(url), url"
        )
