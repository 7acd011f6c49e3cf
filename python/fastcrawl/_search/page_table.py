"""The index's database: which version of each page is indexed, and what is known of it."""

import contextlib
import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from fastcrawl import _core
from fastcrawl._catalog.sql import Meta, Tables
from fastcrawl._content.html_page import Template
from fastcrawl._search.documents import PageDocument, PageFacts
from fastcrawl.errors import JobError

FILE = "pages.db"
VERSION = 2
"""An index of any other version is built anew. Raise it when the terms or the chunks change, too."""

_SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE pages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key BLOB NOT NULL UNIQUE, origin TEXT NOT NULL, version TEXT,
    is_pending INTEGER NOT NULL DEFAULT 1, error TEXT, is_lost INTEGER NOT NULL DEFAULT 0,
    language TEXT, length INTEGER, chunks INTEGER, is_embedded INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX pending ON pages (id) WHERE is_pending;
CREATE TABLE facts (id INTEGER PRIMARY KEY, {", ".join(PageFacts._fields)});
CREATE TABLE vectors (content_hash INTEGER PRIMARY KEY, vector BLOB NOT NULL);
CREATE TABLE sites (origin TEXT PRIMARY KEY, template TEXT, changes INTEGER NOT NULL, pages INTEGER NOT NULL);
PRAGMA user_version = {VERSION};
"""
_COMPARE = (
    # A page that the job no longer has waits, without a version, until its chunks are deleted.
    "UPDATE pages SET version = NULL, is_pending = 1 WHERE key NOT IN (SELECT key FROM present)",
    "DELETE FROM facts WHERE id IN (SELECT id FROM pages WHERE is_pending AND version IS NULL)",
    """DELETE FROM present WHERE EXISTS (
        SELECT 1 FROM pages WHERE key = present.key AND version = present.version AND NOT is_lost)""",
    """INSERT INTO pages (key, origin, version) SELECT key, origin, version FROM present WHERE true
        ON CONFLICT DO UPDATE SET origin = excluded.origin, version = excluded.version, is_pending = 1""",
    """INSERT INTO sites SELECT origin, NULL, count(*), 0 FROM present GROUP BY 1
        ON CONFLICT DO UPDATE SET changes = changes + excluded.changes""",
    "DROP TABLE present",
)
_SET_TEMPLATES = (
    """UPDATE pages SET is_pending = 1 WHERE NOT is_pending AND origin IN (
        SELECT origin FROM (SELECT * FROM learnt EXCEPT SELECT origin, template FROM sites))""",
    """REPLACE INTO sites SELECT origin, template, 0, count(*) FROM pages JOIN learnt USING (origin)
        GROUP BY origin""",
    "DROP TABLE learnt",
)
_RELEARN_SHARE = 0.25
"""A site's template is learnt again once so many of its pages are new or changed."""


class Totals(NamedTuple):
    pages: int = 0
    chunks: int = 0
    length: int = 0
    languages: dict[str, int] = {}  # noqa: RUF012
    """The number of pages in each."""
    unreadable: int = 0
    first_error: str | None = None
    lost: int = 0
    """Of the unreadable pages, those whose bodies the archive lacks."""


class UnusableIndex(JobError):
    """The index is missing, damaged or of another version."""

    def __init__(self, cause: object) -> None:
        super().__init__(f"the search index cannot be used: {cause}")


@contextlib.contextmanager
def opened(folder: Path) -> Iterator["PageTable"]:
    if not (folder / FILE).exists():
        raise UnusableIndex("it is incomplete")
    with contextlib.closing(sqlite3.connect(folder / FILE, timeout=30)) as db:
        try:
            if db.execute("PRAGMA user_version").fetchone()[0] != VERSION:
                raise UnusableIndex("it is of another version")
            # A commit that a power cut undoes is only made again.
            db.execute("PRAGMA synchronous = NORMAL")
            yield PageTable(db)
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise UnusableIndex(error) from error
            raise


def create(folder: Path) -> None:
    with contextlib.closing(sqlite3.connect(folder / FILE)) as db:
        db.executescript(_SCHEMA)


class PageTable(Tables):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self._meta = Meta(db)
        self.vectors = VectorTable(db)

    def is_compared_with(self, revision: str) -> bool:
        """It is False while bodies are lost, so that each update looks whether the archive is back."""
        return self._meta.get("revision", None) == revision and not self.totals().lost

    def compare(self, revision: str, versions: Iterable[list[tuple[bytes, str, str]]]) -> None:
        """Marks the pages that are new, changed or gone as pending. `versions` has all those of the job."""
        with self._db:
            self._db.execute("CREATE TEMP TABLE present (key BLOB, origin TEXT, version TEXT)")
            for some in versions:
                rows = ((key, _core.origin_of(url), version) for key, url, version in some)
                self._db.executemany("INSERT INTO present VALUES (?, ?, ?)", rows)
            for statement in _COMPARE:
                self._db.execute(statement)
            self._meta.set("revision", revision)

    def count_pending(self) -> int:
        return int(self._value("SELECT count(*) FROM pages WHERE is_pending"))

    def pending(self) -> Iterator[tuple[int, bytes | None]]:
        """The id and the key of each page to index. The key is None for a page to delete."""
        query = "SELECT id, iif(version IS NULL, NULL, key) FROM pages WHERE is_pending AND id > ?"
        for rows in self._chunks(query, size=1000):
            yield from rows

    def store(self, page: PageDocument) -> None:
        """Notes that a page is indexed, as of the next `commit`."""
        facts = page.facts
        self._write(
            "UPDATE pages SET is_pending = 0, is_embedded = 0, error = ?, is_lost = ?, language = ?, "
            "length = ?, chunks = ? WHERE id = ?",
            page.error,
            page.is_lost,
            *((facts.language, facts.length, facts.chunks) if facts else (None, None, None)),
            page.id,
        )
        if facts:
            self._write(f"REPLACE INTO facts VALUES (?{', ?' * len(facts)})", page.id, *facts)
        else:
            self._write("DELETE FROM facts WHERE id = ?", page.id)
            self._write("DELETE FROM pages WHERE id = ? AND version IS NULL", page.id)

    def commit(self) -> None:
        languages = dict(self._rows("SELECT language, count(*) FROM pages WHERE length NOT NULL GROUP BY 1"))
        chunks, length, *errors = self._row(
            "SELECT ifnull(sum(chunks), 0), ifnull(sum(length), 0), count(error), min(error), "
            "ifnull(sum(is_lost), 0) FROM pages"
        )
        self._meta.set("totals", Totals(sum(languages.values()), chunks, length, languages, *errors))
        self._db.commit()

    def totals(self) -> Totals:
        return Totals(*self._meta.get("totals", ()))

    def facts_of(self, pages: Collection[int]) -> dict[int, PageFacts]:
        query = "SELECT * FROM facts WHERE id IN (SELECT value FROM json_each(?))"
        return {page: PageFacts(*facts) for page, *facts in self._rows(query, json.dumps(list(pages)))}

    def sites_to_learn(self) -> set[str]:
        query = "SELECT origin FROM sites WHERE changes > pages * ?"
        return {origin for (origin,) in self._rows(query, _RELEARN_SHARE)}

    def set_templates(self, templates: Iterable[tuple[str, Template | None]]) -> None:
        """Saves templates. The pages of a site whose template has changed become pending."""
        with self._db:
            self._db.execute("CREATE TEMP TABLE learnt (origin TEXT PRIMARY KEY, template TEXT)")
            rows = ((origin, json.dumps(template)) for origin, template in templates)
            self._db.executemany("INSERT INTO learnt VALUES (?, ?)", rows)
            for statement in _SET_TEMPLATES:
                self._db.execute(statement)

    def template_of(self, origin: str) -> Template | None:
        saved: Any = json.loads(self._value("SELECT template FROM sites WHERE origin = ?", origin) or "null")
        return tuple(saved) if saved else None


class VectorTable(Tables):
    """The embeddings. It stays empty unless a search asks for them."""

    _PENDING = "FROM pages WHERE language = 'en' AND NOT is_embedded AND NOT is_pending"

    def use_model(self, revision: str) -> None:
        """Forgets the vectors of any other model."""
        if Meta(self._db).get("model", None) != revision:
            with self._db:
                self._write("DELETE FROM vectors")
                self._write("UPDATE pages SET is_embedded = 0")
                Meta(self._db).set("model", revision)

    def are_complete(self, revision: str) -> bool:
        return Meta(self._db).get("model", None) == revision and not self.count_pending()

    def count(self) -> int:
        return int(self._value("SELECT count(*) FROM vectors"))

    def count_pending(self) -> int:
        return int(self._value(f"SELECT count(*) {self._PENDING}"))

    def pending_pages(self) -> Iterator[tuple[int, int]]:
        """The id and the number of chunks of each page that may lack vectors."""
        for rows in self._chunks(f"SELECT id, chunks {self._PENDING} AND id > ?"):
            yield from rows

    def add(self, pages: Iterable[int], vectors: Iterable[tuple[int, bytes]]) -> None:
        with self._db:
            self._db.executemany("INSERT INTO vectors VALUES (?, ?)", vectors)
            self._db.executemany("UPDATE pages SET is_embedded = 1 WHERE id = ?", zip(pages, strict=True))

    def keep(self, is_used: Callable[[int], bool]) -> None:
        self._db.create_function("is_used", 1, is_used)
        with self._db:
            self._write("DELETE FROM vectors WHERE NOT is_used(content_hash)")

    def of(self, hashes: Collection[int]) -> dict[int, bytes]:
        query = "SELECT * FROM vectors WHERE content_hash IN (SELECT value FROM json_each(?))"
        return dict(self._rows(query, json.dumps(list(hashes))))

    def all(self) -> Iterator[tuple[tuple[Any, ...], ...]]:
        """The hashes and the vectors, some at a time."""
        for rows in self._chunks("SELECT * FROM vectors WHERE content_hash > ?", after=-1):
            yield tuple(zip(*rows, strict=True))
