"""The table `site_files`, which holds each version of a site's robots.txt and tdmrep.json.

A version holds from the time at which it was first fetched until the next one begins. The first also stands
for the time before it, since nothing better is known of that. An empty body says that there was no file.
"""

import sqlite3
from collections.abc import Iterator

from fastcrawl._catalog.sql import Tables
from fastcrawl._model.signals import SiteFile
from fastcrawl._model.times import iso_time

_UNKNOWN_TIME = ""
"""The time of a robots.txt that was stored before format 10. It sorts before all others."""
OLD_ROWS = f"""(
    SELECT rowid AS id, '{SiteFile.ROBOTS_TXT}' AS path, origin, '{_UNKNOWN_TIME}' AS since,
        '{_UNKNOWN_TIME}' AS last_seen, body
    FROM main.robots)"""
"""A subquery that gives the table `robots` of the earlier formats the columns of `site_files`."""
SERVED_URL = """iif(
    ifnull(pages.location, '') = '' OR pages.status BETWEEN 300 AND 399, pages.url,
    ifnull((SELECT served.url FROM captures AS served WHERE served.id = pages.capture), pages.location))"""
"""An expression for the URL that gave a record's response, which may lie at the end of some redirects."""
_OF_FILE = "FROM site_files WHERE origin = ? AND path = ?"
_LATEST = "ORDER BY since DESC, id DESC LIMIT 1"


def create_table(db: sqlite3.Connection) -> None:
    """Creates the table in the place of `robots`."""
    for statement in (
        """CREATE TABLE site_files (
        id INTEGER PRIMARY KEY, path TEXT NOT NULL, origin TEXT NOT NULL, since TEXT NOT NULL,
        last_seen TEXT NOT NULL, body BLOB NOT NULL)""",
        f"INSERT INTO site_files SELECT * FROM {OLD_ROWS}",
        "CREATE INDEX site_files_by_origin ON site_files (origin, since)",
        "DROP TABLE robots",
    ):
        db.execute(statement)


def origin_in_sql(url: str) -> str:
    """Returns an expression for the origin of a URL. Its path begins at the first slash after `https://`."""
    return f"substr({url}, 1, instr(substr({url}, 9), '/') + 7)"


class SiteFiles(Tables):
    def add(self, origin: str, file: SiteFile, body: bytes, fetched_at: float) -> bool:
        """Notes what a file was at some time, and returns whether that is a new version."""
        time = iso_time(fetched_at)
        query = f"SELECT id, last_seen, body {_OF_FILE} AND since <= ? {_LATEST}"
        version, last_seen, known_body = self._row(query, origin, file, time) or (None, _UNKNOWN_TIME, None)
        if body == known_body and last_seen != _UNKNOWN_TIME:
            self._write("UPDATE site_files SET last_seen = max(last_seen, ?) WHERE id = ?", time, version)
            return False
        insert = "INSERT INTO site_files VALUES (NULL, ?1, ?2, ?3, ?3, ?4)"
        self._write(insert, file, origin, time, body)
        if time < last_seen:
            # An import can bring a version that came between two sightings of another.
            self._write("UPDATE site_files SET last_seen = since WHERE id = ?", version)
            self._write(insert, file, origin, last_seen, known_body)
        return True

    def latest(self, origin: str, file: SiteFile = SiteFile.ROBOTS_TXT) -> bytes:
        return self._value(f"SELECT body {_OF_FILE} {_LATEST}", origin, file) or b""

    def at(self, origin: str, file: SiteFile, time: str, known_before: str | None = None) -> bytes:
        """Returns the version that held at an ISO time.

        With `known_before`, a file that was first fetched from then on says nothing of earlier times.
        """
        body: bytes | None = self._value(
            f"SELECT body {_OF_FILE} AND since <= ? {_LATEST}", origin, file, time
        )
        if body is None:
            first = f"SELECT body {_OF_FILE} AND (?3 IS NULL OR since < ?3) ORDER BY since, id LIMIT 1"
            body = self._value(first, origin, file, known_before)
        return body or b""

    def all_latest(self, file: SiteFile = SiteFile.ROBOTS_TXT) -> Iterator[tuple[str, bytes]]:
        """Yields the origin and the body of each site that has the file now."""
        latest = f"SELECT id FROM site_files WHERE origin = own.origin AND path = own.path {_LATEST}"
        query = (
            f"SELECT origin, body FROM site_files AS own WHERE path = ? AND length(body) AND id = ({latest})"
        )
        return self._db.execute(query, (file,))

    def urls_under_new_files(self, since: str | None) -> Iterator[str]:
        """Yields the URL of each record that is older than a file which was first fetched since a time."""
        is_new = """since >= ?2 AND length(body) AND NOT EXISTS (
            SELECT 1 FROM site_files WHERE origin = own.origin AND path = own.path AND since < own.since)"""
        if not self._row(f"SELECT 1 FROM site_files AS own WHERE id > ?1 AND {is_new}", 0, since):
            return
        query = f"""SELECT id, url FROM pages WHERE id > ?1 AND EXISTS (
            SELECT 1 FROM site_files AS own
            WHERE origin = {origin_in_sql(SERVED_URL)} AND since > pages.fetched_at AND {is_new})"""
        for rows in self._chunks(query, since):
            yield from (url for _, url in rows)

    def times_of_versions(self, origin: str) -> list[str]:
        """Returns the times from which the versions of all of a site's files held, in order."""
        rows = self._rows("SELECT since FROM site_files WHERE origin = ? ORDER BY since", origin)
        return [since for (since,) in rows]

    def last_id(self) -> int:
        return self._last_id("site_files")

    def origins_added_after(self, version: int) -> Iterator[str]:
        for rows in self._chunks("SELECT id, origin FROM site_files WHERE id > ?", after=version):
            yield from (origin for _, origin in rows)
