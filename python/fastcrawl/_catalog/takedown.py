"""The queries and statements of `fastcrawl remove`. What it has chosen is kept in temporary tables."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import msgpack

from fastcrawl import _core
from fastcrawl._catalog.lost_fields import LostFields
from fastcrawl._catalog.rewrites import DROP_CAPTURES
from fastcrawl._catalog.site_files import SERVED_URL, origin_in_sql
from fastcrawl._catalog.sql import Tables
from fastcrawl._model.capture import DOM_PREFIX, SCREENSHOT_PREFIX
from fastcrawl._model.http import is_text

if TYPE_CHECKING:
    from fastcrawl._store.admission.removed import RemovedUrls

_TABLES_BY_KEY = (
    "pages",
    "sitemaps",
    "checks",
    "skipped_urls",
    "reach",
    "handovers",
    "aliases",
    "anchors",
    "pending",
    "changes",
    "displaced",
    "uncompared",
    "lost_fields",
    # Deleting a record adds to this table, so it comes after `pages`.
    "earlier_records",
)
_REMOVED_KEYS = "(SELECT key FROM removed_pages)"
_DROPPED_IDS = "(SELECT id FROM dropped)"
_SERVING_ORIGINS = f"SELECT {origin_in_sql(SERVED_URL)} FROM pages"
_PLACEHOLDER_FOLDER = "/(removed)/"
"""A root with this folder keeps its host in scope, and opens no prefix."""
_NOTE_REMOVED = """
    INSERT INTO skipped_urls (key, url, reason, depth, queued)
    SELECT key, '', 'removed', 1, {queued} FROM ({keys}) AS given
    WHERE NOT EXISTS (SELECT 1 FROM pages WHERE pages.key = given.key)
    ON CONFLICT DO UPDATE SET url = '', reason = 'removed', depth = 1, referrer = NULL, kind = NULL,
        detail = NULL, queued = max(queued, {queued})"""


class RemovedPage(NamedTuple):
    key: bytes
    url: str
    domain: str
    is_pending: bool
    """Whether a revisit of it is queued."""


def _is_removed(column: str) -> str:
    """The condition that a column's URL matches, or is that of a page whose response matches."""
    return f"(matches({column}) OR {column} IN (SELECT url FROM removed_pages))"


def url_of_capture(url: str) -> str:
    return url.removeprefix(DOM_PREFIX).removeprefix(SCREENSHOT_PREFIX)


def is_data(url: str, media_type: str | None) -> bool:
    """Whether a page has brought a response along as its own. Scripts, styles and images are often shared."""
    is_shared = media_type in ("text/css", "text/javascript")
    return url.startswith("urn:") or (is_text(media_type) and not is_shared)


class Takedown(Tables):
    @contextlib.contextmanager
    def trial(self) -> Iterator[None]:
        """Lets a catalog that is open for reading make the temporary tables of `choose`."""
        self._write("PRAGMA query_only = OFF")
        try:
            yield
        finally:
            self._write("PRAGMA query_only = ON")

    def choose(self, urls: "RemovedUrls") -> None:
        """Finds the records and captures that go. It writes only to temporary tables, and to `rewrites`."""
        self._db.create_function("matches", 1, urls.matches)
        self._db.create_function("url_of_capture", 1, url_of_capture)
        self._db.create_function("is_data", 2, is_data)
        for statement in (
            "CREATE TEMP TABLE removed_pages (id INTEGER PRIMARY KEY, key UNIQUE, url TEXT, domain, capture)",
            "CREATE INDEX temp.removed_urls ON removed_pages (url)",
            f"{DROP_CAPTURES} matches(url_of_capture(url))",
            "INSERT INTO removed_pages SELECT id, key, url, domain, capture FROM pages "
            f"WHERE matches(url) OR capture IN {_DROPPED_IDS}",
            f"{DROP_CAPTURES} id IN (SELECT capture FROM removed_pages) OR version_of IN {_REMOVED_KEYS} "
            f"OR (brought_by IN {_REMOVED_KEYS} AND is_data(url, media_type))",
        ):
            self._write(statement)

    def chosen_urls(self) -> Iterator[str]:
        """The URLs of the chosen records, of other responses, and of skipped links. Some come twice."""
        # The routes of an application share the URL of their response with a page that may stay.
        query = """
            SELECT url FROM removed_pages
            UNION ALL SELECT url_of_capture(url) FROM dropped WHERE original IS NULL
                AND id NOT IN (SELECT capture FROM removed_pages WHERE capture IS NOT NULL)
            UNION ALL SELECT url FROM skipped WHERE matches(url)
            UNION ALL SELECT url FROM sitemaps WHERE matches(url)
            UNION ALL SELECT url FROM checks WHERE matches(url)"""
        return (url for (url,) in self._db.execute(query))

    def urls_with_same_body(self) -> Iterator[str]:
        digest_of_nothing = _core.warc_digest(b"")
        query = f"""
            SELECT DISTINCT url_of_capture(url) FROM captures WHERE id NOT IN {_DROPPED_IDS}
                AND digest IN (SELECT digest FROM dropped WHERE status BETWEEN 200 AND 299 AND digest != ?)"""
        return (url for (url,) in self._db.execute(query, (digest_of_nothing,)))

    def chosen_pages(self) -> Iterator[list[RemovedPage]]:
        query = (
            "SELECT id, key, url, domain, key IN (SELECT key FROM pending) FROM removed_pages WHERE id > ?"
        )
        return ([RemovedPage(*row[1:]) for row in rows] for rows in self._chunks(query))

    def is_chosen(self, url: str) -> bool:
        return bool(self._value(f"SELECT {_is_removed('?1')}", url))

    def choose_referring_segments(self) -> None:
        """Has the segments rewritten whose requests may name a removed page as their Referer."""
        referred = f"FROM pages WHERE {_is_removed('referrer')}"
        self._write(
            f"INSERT OR IGNORE INTO rewritten SELECT file FROM captures "
            f"WHERE id IN (SELECT capture {referred}) "
            f"OR version_of IN (SELECT key {referred}) OR brought_by IN {_REMOVED_KEYS}"
        )

    def delete_chosen(self, urls: "RemovedUrls") -> None:
        """Deletes the chosen records, and every mention of a matching URL. Only their keys stay."""
        self._forget_handed_data(urls)
        self._delete_from_spider_tables()
        self._write(
            "CREATE TEMP TABLE removed_keys AS SELECT key FROM removed_pages "
            "UNION SELECT key FROM sitemaps WHERE matches(url) "
            "UNION SELECT key FROM checks WHERE matches(url) "
            "UNION SELECT key FROM skipped_urls WHERE matches(url) "
            "UNION SELECT key FROM earlier_records WHERE matches(url)"
        )
        for table in _TABLES_BY_KEY:
            self._write(f"DELETE FROM {table} WHERE key IN removed_keys")
        self._write(_NOTE_REMOVED.format(queued=1, keys="SELECT key FROM removed_keys"))
        for statement in (
            f"DELETE FROM skipped_urls WHERE {_is_removed('referrer')} AND NOT queued",
            f"DELETE FROM visits WHERE {_is_removed('url')}",
            f"DELETE FROM strays WHERE {_is_removed('seed')} OR matches(target)",
            "DELETE FROM allowances WHERE matches(family)",
            # What a site has said about its pages stays for as long as one of them does.
            f"DELETE FROM site_files WHERE matches(origin || path) AND origin NOT IN ({_SERVING_ORIGINS})",
            f"UPDATE OR REPLACE roots SET folder = '{_PLACEHOLDER_FOLDER}' WHERE matches(origin || folder)",
            f"UPDATE handovers SET source = NULL WHERE {_is_removed('source')}",
            "UPDATE handovers SET request_url = NULL WHERE matches(request_url)",
            f"UPDATE pages SET capture = NULL, size = NULL WHERE capture IN {_DROPPED_IDS}",
        ):
            self._write(statement)
        for table in ("pages", "skipped_urls", "checks", "sitemaps"):
            self._write(f"UPDATE {table} SET referrer = NULL WHERE {_is_removed('referrer')}")
        for table in ("pages", "checks"):
            self._write(f"UPDATE {table} SET location = NULL WHERE matches(location)")
        for table, column in (("pages", "cause"), ("pages", "extract_error"), ("sitemaps", "cause")):
            self._change(table, column, urls.without_urls)
        self._change("skipped_urls", "detail", urls.without_urls)
        self._change("pages", "signals", urls.without_urls)
        self._change("reach", "links", urls.without_links)
        self._change("anchors", "links", urls.without_anchors)
        self._clean_replaced_records(urls)
        # A selector that was learnt from a page may quote some of its text.
        LostFields(self._db).forget_offer()

    def delete_links_out_of_scope(self) -> None:
        """Deletes those that were found on the chosen pages."""
        self._write(f"DELETE FROM out_of_scope WHERE {_is_removed('referrer')}")

    def clean_earlier_records(self, urls: "RemovedUrls") -> None:
        """Clears matching URLs from the earlier records. Call it last, since each change adds one."""
        for column in ("location", "duplicate_of"):
            self._write(f"UPDATE earlier_records SET {column} = '' WHERE {_is_removed(column)}")
        for column in ("extract_error", "signals"):
            self._change("earlier_records", column, urls.without_urls)
        self._write(f"UPDATE earlier_records SET capture = NULL WHERE capture IN {_DROPPED_IDS}")

    def note_removed(self, key: bytes, *, was_queued: bool) -> None:
        """Gives a link or a request that matches a pattern its account, without its URL."""
        if self._write(_NOTE_REMOVED.format(queued=int(was_queued), keys="SELECT ? AS key"), key):
            self._write("DELETE FROM handovers WHERE key = ?", key)

    def matching_url_patterns(self, urls: "RemovedUrls") -> list[tuple[str, str]]:
        """The origin and the name of each URL pattern that is named after a matching path."""
        url_patterns = self._db.execute("SELECT origin, name FROM shapes WHERE name LIKE '/%'")
        return [
            (origin, name) for origin, name in url_patterns if urls.matches(origin + name.partition(" ")[0])
        ]

    def delete_url_pattern(self, origin: str, name: str) -> None:
        self._write("DELETE FROM shapes WHERE origin = ? AND name = ?", origin, name)

    def _delete_from_spider_tables(self) -> None:
        """Deletes a spider's items of the chosen pages. Their requests stay, done and without a URL."""
        if self._row("SELECT 1 FROM sqlite_schema WHERE name = 'spider_items'"):
            self._write(f"DELETE FROM spider_items WHERE page IN {_REMOVED_KEYS}")
            self._write(
                "UPDATE spider_requests SET url = '', request = NULL, flags = 1, pages = x'' "
                f"WHERE {_is_removed('url')}"
            )

    def _forget_handed_data(self, urls: "RemovedUrls") -> None:
        """Deletes the data that a removed page has handed to another, also through redirects."""
        self._write(
            f"""
            WITH RECURSIVE receivers (key) AS (
                SELECT key FROM handovers WHERE {_is_removed("source")}
                UNION SELECT handovers.key FROM receivers JOIN pages USING (key)
                    JOIN handovers ON source = pages.url WHERE location IS NOT NULL
            )
            UPDATE handovers SET data = '' WHERE key IN receivers"""
        )
        self._change("handovers", "data", urls.without_urls)

    def _clean_replaced_records(self, urls: "RemovedUrls") -> None:
        for rows in self._chunks("SELECT rowid, record FROM displaced WHERE rowid > ?"):
            for row, packed in rows:
                record, anchors = msgpack.unpackb(packed)
                if self._row("SELECT 1 FROM dropped WHERE id = ?", record["capture"]):
                    self._write("DELETE FROM displaced WHERE rowid = ?", row)
                    continue
                for name in ("referrer", "location", "duplicate_of"):
                    if record[name] and self.is_chosen(record[name]):
                        record[name] = None
                cleaned = msgpack.packb([record, anchors and urls.without_anchors(anchors)])
                self._write("UPDATE displaced SET record = ? WHERE rowid = ?", cleaned, row)

    def _change(self, table: str, column: str, change: Callable[[Any], object]) -> None:
        query = f"SELECT rowid, {column} FROM {table} WHERE rowid > ? AND {column} IS NOT NULL"
        for rows in self._chunks(query, size=16):
            for row, value in rows:
                if (changed := change(value)) != value:
                    self._write(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", changed, row)
