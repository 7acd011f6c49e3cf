"""The tables that say what has changed: the log of changes, the earlier records, and the pages to compare.

From a job's first recrawl on, triggers add a row to `earlier_records` whenever a record is written. So what a
record was at some moment is its first row since then. If it has none, it was what it is now.
"""

from collections.abc import Iterator
from typing import NamedTuple

import msgpack

from fastcrawl._catalog.pages import Pages
from fastcrawl._catalog.recrawls import Recrawls
from fastcrawl._catalog.site_files import SiteFiles, origin_in_sql
from fastcrawl._catalog.sql import Tables
from fastcrawl._model.reasons import VisitOutcome

_COMPARED_COLUMNS = (
    "status", "error", "location", "content_type", "encoding", "title", "noindex", "data", "extract_error",
    "duplicate_of", "body", "headers_hash", "url", "signals",
)  # fmt: skip
_DIGEST = "(SELECT digest FROM captures WHERE id = {})"
_HAS_SAME_SITE_FILES = f"""NOT EXISTS (
    SELECT 1 FROM site_files WHERE origin IN ({origin_in_sql("pages.url")}, {origin_in_sql("pages.location")})
        AND since > earlier.fetched_at AND since <= pages.fetched_at)"""
_IS_SAME = " AND ".join(
    [f"earlier.{name} IS pages.{name}" for name in _COMPARED_COLUMNS]
    + [
        f"{_DIGEST.format(f'earlier.{name}')} IS {_DIGEST.format(f'pages.{name}')}"
        for name in ("capture", "dom")
    ]
    + [_HAS_SAME_SITE_FILES]
)
"""The condition that an earlier record and a present one have the same fields, usage and bytes."""


class Moment(NamedTuple):
    """A point in a job's history: the beginning of a recrawl, or else a time."""

    recrawl: int = 0
    time: str | None = None
    """An ISO time."""

    @property
    def is_since(self) -> str:
        """The condition that a row of `changes` or of `earlier_records` is from this moment or later."""
        return f"at >= '{self.time}'" if self.time else f"recrawl >= {self.recrawl}"

    def first_earlier_record(self, key: str) -> str:
        """An expression for the id of what a record was at this moment. It is NULL if it is that still."""
        return f"(SELECT min(id) FROM earlier_records WHERE key = {key} AND {self.is_since})"


class Revisit(NamedTuple):
    """A visit to a page that had a record. It is `uncompared` until the two bodies have been read."""

    key: bytes
    recrawl: int
    elapsed: float
    """The seconds since the visit before."""
    is_hinted: bool
    looks_the_same: bool
    """What the records and the fingerprints suggest."""
    fingerprint: bytes | None
    """That of the new body. The record gets it only if the page has changed."""


class Changes(Tables):
    def add(self, key: bytes, recrawl: int, change: VisitOutcome, at: str) -> None:
        self._write("INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?)", key, recrawl, change, at)

    def logged(self, moment: Moment) -> Iterator[tuple[bytes, str, VisitOutcome]]:
        """The key and the URL of each page that recrawls have found changed since a moment, and how.

        Of several changes the last counts if the page is now gone, and otherwise the first. So a page that
        was new and then changed is new, and one that was gone and came back has changed.
        """
        changes = f"SELECT change FROM changes WHERE key = pages.key AND {moment.is_since} ORDER BY recrawl"
        first, last = f"({changes} LIMIT 1)", f"({changes} DESC LIMIT 1)"
        query = (
            f"SELECT id, key, url, iif({last} = 'gone', 'gone', replace({first}, 'gone', 'changed')) "
            f"FROM pages WHERE id > ? AND {first} IS NOT NULL"
        )
        for rows in self._chunks(query):
            yield from ((key, url, VisitOutcome(change)) for _, key, url, change in rows)

    def last_change(self, key: bytes) -> Moment | None:
        at = self._value("SELECT max(at) FROM changes WHERE key = ?", key)
        return Moment(time=at) if at else None

    def time_of(self, moment: Moment) -> str | None:
        """A moment as an ISO time, if it is one or is the beginning of the latest recrawl."""
        latest = Recrawls(self._db).latest()
        return moment.time or (latest.began_at if moment.recrawl == latest.number else None) or None

    def altered_urls(self, moment: Moment) -> Iterator[str]:
        """The URLs of the records that since a moment have come, gone, or got other fields or bytes.

        Some may come twice.
        """
        yield from SiteFiles(self._db).urls_under_new_files(self.time_of(moment))
        query = (
            "SELECT earlier.id, ifnull(pages.url, earlier.url) "
            "FROM earlier_records AS earlier LEFT JOIN pages USING (key) "
            f"WHERE earlier.id > ? AND {moment.is_since} "
            f"AND earlier.id = {moment.first_earlier_record('earlier.key')} AND NOT ({_IS_SAME})"
        )
        for rows in self._chunks(query):
            yield from (url for _, url in rows)

    def has_gained_bodies(self, moment: Moment) -> bool:
        """Whether a page that at a moment had been crawled without keeping its body now has one."""
        query = (
            "SELECT 1 FROM earlier_records AS earlier JOIN pages USING (key) "
            f"WHERE {moment.is_since} AND earlier.body = 'no_bodies' AND pages.body = 'stored'"
        )
        return bool(self._row(query))

    def drop_repeats(self, recrawl: int) -> None:
        """Deletes the earlier records of a finished recrawl that differ from the present only in times."""
        self._write(
            "DELETE FROM earlier_records WHERE id IN ("
            "SELECT earlier.id FROM earlier_records AS earlier JOIN pages USING (key) WHERE recrawl = ? "
            f"AND earlier.id = (SELECT max(id) FROM earlier_records WHERE key = earlier.key) AND {_IS_SAME})",
            recrawl,
        )

    def has_digest(self, key: bytes, digest: str) -> bool:
        """Whether a record's payload has this digest, and the record has no DOM."""
        query = f"SELECT 1 FROM pages WHERE key = ? AND dom IS NULL AND {_DIGEST.format('capture')} = ?"
        return bool(self._row(query, key, digest))

    def add_uncompared(self, visit: Revisit) -> None:
        self._write(
            "INSERT INTO uncompared VALUES (NULL, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
            "SET looks_the_same = excluded.looks_the_same, fingerprint = excluded.fingerprint",
            *visit,
        )

    def uncompared(self) -> Iterator[Revisit]:
        for rows in self._chunks(f"SELECT id, {', '.join(Revisit._fields)} FROM uncompared WHERE id > ?"):
            yield from (Revisit._make(row[1:]) for row in rows)

    def remove_uncompared(self, key: bytes) -> None:
        self._write("DELETE FROM uncompared WHERE key = ?", key)


class ReplacedRecords(Tables):
    """The table `displaced`: records that a redirect has replaced, kept until it is known where it leads."""

    def is_empty(self) -> bool:
        return not self._row("SELECT 1 FROM displaced")

    def keep(self, key: bytes, target_key: bytes) -> None:
        """Copies a record that is about to be replaced. Its visit must be the last that was logged."""
        record = Pages(self._db).columns_of(key)
        anchors = self._value("SELECT links FROM anchors WHERE key = ?", key)
        values = key, target_key, Recrawls(self._db).last_visit_id(), msgpack.packb([record, anchors])
        self._write("INSERT OR REPLACE INTO displaced VALUES (?, ?, ?, ?)", *values)

    def follow_redirect(self, target_key: bytes, next_key: bytes) -> None:
        self._write("UPDATE displaced SET target_key = ? WHERE target_key = ?", next_key, target_key)

    def drop(self, target_key: bytes) -> None:
        self._write("DELETE FROM displaced WHERE target_key = ?", target_key)

    def restore(self, target_key: bytes, recrawl: int, outcome: VisitOutcome) -> None:
        """Puts back the records of the pages that lead to a target, and corrects what was logged of them."""
        statement = "DELETE FROM displaced WHERE target_key = ? RETURNING key, visit, record"
        for key, visit, packed in self._rows(statement, target_key):
            record, anchors = msgpack.unpackb(packed)
            if Pages(self._db).has_failed(key) is None:
                # The redirect's record has been deleted in order to fetch the page again.
                continue
            Pages(self._db).delete_with_anchors(key)
            Pages(self._db).insert_columns(record)
            if anchors:
                self._write("INSERT INTO anchors VALUES (?, ?)", key, anchors)
            self._write("UPDATE visits SET outcome = ? WHERE id = ?", outcome, visit)
            self._write("DELETE FROM changes WHERE key = ? AND recrawl = ?", key, recrawl)
