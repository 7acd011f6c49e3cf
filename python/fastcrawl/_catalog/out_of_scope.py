"""The table `out_of_scope`, which has one row for each page, with those of its links that leave the scope.

Such links are most of what a crawl refuses, and a row and an index entry for each would cost several times
as much as the record of their page. So they are only appended, and a link may be in several rows. The view
`skipped` shows each once. A link is known by its mark, the hash of its key and its spelling.
"""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fastcrawl import _core
from fastcrawl._catalog.sql import Meta, Tables
from fastcrawl._model.request import Request

MARK_BYTES = 8
TABLES = (
    """out_of_scope (
    id INTEGER PRIMARY KEY, depth INTEGER NOT NULL, referrer TEXT, marks BLOB NOT NULL,
    urls TEXT NOT NULL)""",
    # These links have another account: a record, or a row in `skipped_urls`.
    "accounted_marks (mark BLOB PRIMARY KEY) WITHOUT ROWID",
    # The sorted marks of the links and of all accounts. Only a large job has any.
    "mark_buckets (bucket INTEGER PRIMARY KEY, links BLOB NOT NULL, accounts BLOB NOT NULL)",
)
"""The tables that came with format 9."""
_MARK = f"substr(marks, {MARK_BYTES} * link.key + 1, {MARK_BYTES})"
_ACCOUNTS = {
    "pages": "method IS NULL",
    "skipped_urls": "url != '' AND ifnull(kind, '') NOT IN ('sitemap', 'check')",
}
"""For each table of accounts, the rows that have the key of a plain link."""


def create_view(db: sqlite3.Connection) -> None:
    """Creates the public view `skipped`. Of several links to one URL, it has the one nearest to a seed."""
    db.execute(f"""
        CREATE VIEW skipped AS
        SELECT url, reason, depth, referrer FROM skipped_urls
        UNION ALL
        SELECT link.value, 'out_of_scope', min(depth), referrer FROM out_of_scope, json_each(urls) AS link
        WHERE {_MARK} NOT IN accounted_marks GROUP BY {_MARK}""")


class OutOfScope(Tables):
    """Adds, finds and deletes the links that are out of scope."""

    def add(self, rows: Sequence[tuple[int, str | None, bytes, str]]) -> None:
        """Takes the depth, the referrer, the marks and the URLs in JSON of each page's links."""
        if rows:
            self._insert_many("out_of_scope", ("depth", "referrer", "marks", "urls"), rows)

    def find(self, rules: _core.Rules, url: str) -> Request | None:
        """Returns the link to a URL that is nearest to a seed, if there is one. It reads the whole table."""
        mark = _core.marks_of([url], rules)
        query = "SELECT depth, referrer, marks, urls FROM out_of_scope WHERE instr(marks, ?) ORDER BY 1, id"
        if not (row := self._row(f"{query} LIMIT 1", mark)):
            return None
        depth, referrer, marks, urls = row
        return Request(rules.key(url), json.loads(urls)[marks.index(mark) // MARK_BYTES], depth, referrer)

    def take(self, is_chosen: Callable[[str], bool]) -> Iterator[list[tuple[str, int, str | None]]]:
        """Deletes the chosen links, some at a time, and gives the URL, depth and referrer of each."""
        query = "SELECT id, depth, referrer, marks, urls FROM out_of_scope WHERE id > ?"
        for rows in self._chunks(query, size=256):
            taken = []
            for row, depth, referrer, marks, text in rows:
                urls = json.loads(text)
                if chosen := set(filter(is_chosen, urls)):
                    taken += [(url, depth, referrer) for url in urls if url in chosen]
                    self._keep_only(
                        row, marks, urls, [at for at, url in enumerate(urls) if url not in chosen]
                    )
            if taken:
                yield taken

    def count(self) -> int:
        """The number of distinct links that have no other account."""
        links = Meta(self._db).get("out_of_scope_links", 0)
        return int(links and links - self._value("SELECT count(*) FROM accounted_marks"))

    def counter(self, rules: _core.Rules, max_marks: int = 750_000) -> "LinkCounter":
        return LinkCounter(self._db, rules, max_marks)

    def _keep_only(self, row: int, marks: bytes, urls: list[str], places: list[int]) -> None:
        if not places:
            self._write("DELETE FROM out_of_scope WHERE id = ?", row)
            return
        kept_marks = b"".join(marks[at * MARK_BYTES : (at + 1) * MARK_BYTES] for at in places)
        kept_urls = json.dumps([urls[at] for at in places], separators=(",", ":"))
        self._write("UPDATE out_of_scope SET marks = ?, urls = ? WHERE id = ?", kept_marks, kept_urls, row)


class LinkCounter(Tables):
    """Counts the distinct links, and finds those that have another account, within the caller's transaction.

    The marks of new rows collect in memory, where repeats are dropped. A small job needs no more, and its
    count is exact after each commit. Once there are `max_marks`, they are merged into the sorted buckets in
    one pass. From then on, a link that is in both places counts twice until the next merge, which comes at
    the end of the run at the latest. A kill loses nothing, since the rows after a merge are read again.
    """

    def __init__(self, db: sqlite3.Connection, rules: _core.Rules, max_marks: int) -> None:
        super().__init__(db)
        self._meta = Meta(db)
        self._rules = rules
        self._max_marks = max_marks
        self._links, self._accounts = _core.MarkSet(), _core.MarkSet()
        self._merged_links = 0
        self._last_ids: dict[str, int] = {}
        """For each table, the last row that has been read."""

    @property
    def needs_merge(self) -> bool:
        """Whether only a merge would make the count exact."""
        return bool(self._merged_links and (self._links or self._accounts))

    def update(self) -> None:
        """Reads the rows that were added since the last call."""
        if not self._last_id("out_of_scope"):
            return
        if not self._last_ids:
            self._merged_links, self._last_ids = self._meta.get("merged_marks", (0, {}))
        before = self._merged_links + len(self._links)
        for values in self._new_values("out_of_scope", "marks"):
            self._add(b"".join(values), self._links, self._accounts)
        for table, condition in _ACCOUNTS.items():
            for urls in self._new_values(table, "url", condition):
                self._add(_core.marks_of(urls, self._rules), self._accounts, self._links)
        if (after := self._merged_links + len(self._links)) != before:
            self._meta.set("out_of_scope_links", after)

    def merge(self) -> None:
        """Moves the marks from memory into the buckets."""
        self._merged_links = 0
        buckets = zip(self._links.take_buckets(), self._accounts.take_buckets(), strict=True)
        for bucket, new in enumerate(buckets):
            old = self._row("SELECT links, accounts FROM mark_buckets WHERE bucket = ?", bucket) or (b"", b"")
            links, accounts = map(_core.merge_marks, old, new)
            if (links, accounts) != old:
                self._write("INSERT OR REPLACE INTO mark_buckets VALUES (?, ?, ?)", bucket, links, accounts)
                self._note_accounted(_core.MarkSet(accounts).among(links))
            self._merged_links += len(links) // MARK_BYTES
        self._meta.set("merged_marks", (self._merged_links, self._last_ids))
        self._meta.set("out_of_scope_links", self._merged_links)

    def start_again(self) -> None:
        """Counts all links anew, after some have been deleted."""
        self._write("DELETE FROM accounted_marks")
        self._write("DELETE FROM mark_buckets")
        self._write("DELETE FROM meta WHERE name IN ('merged_marks', 'out_of_scope_links')")
        self._links, self._accounts = _core.MarkSet(), _core.MarkSet()
        self._merged_links, self._last_ids = 0, {}
        self.update()
        if self.needs_merge:
            self.merge()

    def _new_values(self, table: str, column: str, condition: str = "1") -> Iterator[list[Any]]:
        query = f"SELECT id, {column} FROM {table} WHERE id > ? AND {condition}"
        for rows in self._chunks(query, after=self._last_ids.get(table, 0)):
            self._last_ids[table] = rows[-1][0]
            yield [value for _, value in rows]

    def _add(self, marks: bytes, own_set: _core.MarkSet, other_set: _core.MarkSet) -> None:
        own_set.add(marks)
        self._note_accounted(other_set.among(marks))
        if len(own_set) + len(other_set) >= self._max_marks:
            self.merge()

    def _note_accounted(self, marks: list[bytes]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO accounted_marks VALUES (?)", zip(marks, strict=True))
