"""Builds `audit.sqlite` in one pass over a job's archive."""

import sqlite3
from collections import deque
from collections.abc import Iterator

from fastcrawl import _core
from fastcrawl._audit.facts import schema
from fastcrawl._audit.facts.reading import Reader, Reference
from fastcrawl._audit.facts.records import DOCUMENT_TYPES, PAGE, RecordWriter, reading_of_anchors
from fastcrawl._audit.facts.schema import NotIndexable, Origin, Relation
from fastcrawl._audit.facts.urls import Urls
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.audits import AuditedRecord
from fastcrawl._catalog.exports import HTML_TYPES, ArchivedResponse
from fastcrawl._jobs.saved_settings import settings_of
from fastcrawl._jobs.workers import Mapper, ShowProgress
from fastcrawl._model import sitemap_entries
from fastcrawl._model.reasons import SkipReason

CACHE_KILOBYTES = 16_000
_IS_SERVED_PAGE = f"status BETWEEN 200 AND 299 AND NOT hops AND kind = '{PAGE}' AND method = 'GET'"
_SET_MEASURES = """
    UPDATE urls SET click_depth = ?, parent_id = ?, inlinks = ?, outlinks = ?, rank = ? WHERE id = ?"""
_LIMITS = (
    SkipReason.MAX_DEPTH,
    SkipReason.MAX_PAGES,
    SkipReason.MAX_PAGES_PER_DOMAIN,
    SkipReason.NO_FOLLOW,
    SkipReason.NOT_IN_LIST,
    SkipReason.SITE_DOWN,
    SkipReason.CLAIMED,
    SkipReason.OTHER_SHARD,
    SkipReason.NOT_ARCHIVED,
)
"""A URL of the site that is skipped for one of these reasons may link to pages that seem to be orphans."""


class Builder:
    """Fills an empty database with the facts of a job."""

    def __init__(self, catalog: Catalog, db: sqlite3.Connection, is_finished: bool) -> None:
        db.executescript(schema.TABLES)
        for name in ("main", "temp"):
            db.execute(f"PRAGMA {name}.cache_size = -{CACHE_KILOBYTES}")
        db.execute("BEGIN")
        self._catalog = catalog
        self._db = db
        self._is_finished = is_finished
        self._settings = settings_of(catalog)
        self._is_imported = catalog.imports.state() is not None
        self._urls = Urls(catalog, self._settings, db, is_finished)
        self._graph = _core.LinkGraph()
        self._reader = Reader(catalog, checks_links=self._settings.check_links)
        self._writer = RecordWriter(db, self._urls, self._graph)

    def build(self, revision: str, mapper: Mapper, show_progress: ShowProgress) -> None:
        self._urls.add_records()
        unread, has_lost_bodies = self._read_records(mapper, show_progress)
        if has_lost_bodies:
            # The archive may be put back, which changes no revision. So these facts never count as current.
            revision = ""
        has_sitemap = self._add_sitemaps()
        for statement in schema.INDEXES:
            self._db.execute(statement)
        self._measure_graph()
        self._writer.add_missing_anchors()
        self._mark_not_indexable()
        is_complete = self._is_finished and not unread and self._has_followed_all_links()
        flags = self._is_finished, is_complete, has_sitemap, self._settings.assets, self._settings.check_links
        self._db.execute("INSERT INTO crawl VALUES (?, ?, ?, ?, ?, ?, ?)", (revision, *flags, unread))
        self._db.execute("COMMIT")

    def _read_records(self, mapper: Mapper, show_progress: ShowProgress) -> tuple[int, bool]:
        """Writes all records. Gives the number of unread HTML pages, and whether the archive lacks any."""
        waiting: deque[AuditedRecord] = deque()

        def responses() -> Iterator[ArchivedResponse | None]:
            for record, response in self._catalog.audits.with_responses(self._urls.last_record_id):
                waiting.append(record)
                yield response if self._is_worth_reading(record) else None

        readings = mapper(self._reader.read, responses(), lambda each: each.size if each else 0)
        unread, has_lost_bodies = 0, False
        for reading in show_progress(readings, "records", self._catalog.pages.count):
            record = waiting.popleft()
            has_lost_bodies |= reading.is_lost
            if not reading.links and self._is_worth_reading(record) and record.is_html:
                unread += 1
                if anchors := self._catalog.audits.anchors_of(record.key):
                    reading = reading_of_anchors(anchors)
            self._writer.add(record, reading)
        return unread, has_lost_bodies

    def _is_worth_reading(self, record: AuditedRecord) -> bool:
        if not record.is_success or not record.size:
            return False
        if self._writer.kind_of(record) != PAGE:
            return (record.location or record.url) in self._reader.referrers_of_broken_assets
        if record.content_type in HTML_TYPES:
            return True
        may_be_document = record.content_type in DOCUMENT_TYPES or record.content_type in _core.GENERIC_TYPES
        return may_be_document and record.size <= _core.MAX_DECODED_BYTES

    def _add_sitemaps(self) -> bool:
        """Notes what the sitemaps list. Gives whether there is one, and all their entries are known."""
        are_known = []
        for key, url, status, error, count, failed in self._catalog.audits.sitemaps():
            self._db.execute(
                "INSERT INTO sitemaps VALUES (?, ?, ?, ?, ?)", (url, status, error, count, failed)
            )
            if packed := self._catalog.audits.anchors_of(key):
                self._add_entries(url, packed)
            if count or failed:
                are_known.append(bool(packed) and not failed)
        # An earlier release has kept no entries, and knows only the pages that no link had found first.
        if not all(are_known):
            for sitemap, url in self._catalog.audits.listed_pages():
                self._note_listed(sitemap, url)
        return bool(are_known) and all(are_known)

    def _add_entries(self, sitemap: str, packed: bytes) -> None:
        pages: dict[int, int | None] = {}
        for url, place, language in sitemap_entries.unpack(packed):
            if language is None:
                pages[place] = self._note_listed(sitemap, url)
            elif page_id := pages.get(place):
                alternate = Reference(Relation.HREFLANG, Origin.SITEMAP, language, url, url)
                self._writer.add_references(page_id, [alternate])

    def _note_listed(self, sitemap: str, url: str) -> int | None:
        page_id = self._urls.id_of(url)
        self._db.execute("UPDATE urls SET sitemap = ? WHERE id = ? AND sitemap IS NULL", (sitemap, page_id))
        return page_id

    def _measure_graph(self) -> None:
        """Fills in the depths, the counts of links and the ranks."""
        redirects = list(self._urls.resolve_redirects())
        seeds = self._ids("SELECT id FROM urls WHERE is_seed") or self._choose_seeds()
        ranked = self._ids(f"SELECT id FROM pages WHERE {_IS_SERVED_PAGE}")
        nodes = range(self._urls.last_id + 1)
        self._graph.analyse(len(nodes), seeds, ranked, self._steps_without_click() + redirects)
        self._db.executemany(_SET_MEASURES, map(self._graph.measures, nodes))
        self._db.executemany(
            "INSERT INTO packed_sources VALUES (?, ?)",
            ((node, sources) for node in nodes if (sources := self._graph.sources(node))),
        )

    def _steps_without_click(self) -> list[tuple[int, int, int]]:
        """Gives a step from each route, such as `/app#/help`, to the page that it loads, and each refresh.

        They have the form of redirects, but end where they begin, since that is a page of its own.
        """
        query = f"""
            SELECT route.id, page.id, route.id FROM urls AS route
                JOIN urls AS page ON page.url = substr(route.url, 1, instr(route.url, '#') - 1)
                WHERE instr(route.url, '#')
            UNION ALL SELECT page_id, target_id, page_id FROM refs
                WHERE relation = '{Relation.REFRESH}' AND target_id"""
        return self._db.execute(query).fetchall()

    def _choose_seeds(self) -> list[int]:
        """For a job that has no seeds, takes the home pages of its sites and the first page of an import."""
        query = "SELECT id, url FROM pages WHERE kind = ? AND method = 'GET' AND url LIKE '%/'"
        seeds = [id for id, url in self._db.execute(query, (PAGE,)) if url == f"{_core.origin_of(url)}/"]
        if self._is_imported:
            seeds += self._ids("SELECT id FROM records WHERE is_html LIMIT 1")
        self._db.executemany("UPDATE urls SET is_seed = 1 WHERE id = ?", zip(seeds, strict=True))
        return seeds

    def _mark_not_indexable(self) -> None:
        """Applies the reasons that depend on where redirects lead."""
        statement = "UPDATE records SET not_indexable = ? WHERE not_indexable IS NULL AND "
        self._db.execute(statement + "id IN (SELECT id FROM urls WHERE hops)", (NotIndexable.REDIRECT,))
        self._db.execute(
            statement + "(SELECT final_id FROM urls WHERE urls.id = canonical_id) != id",
            (NotIndexable.CANONICAL,),
        )

    def _has_followed_all_links(self) -> bool:
        """Whether no limit has kept the crawl from a page of the site that a link leads to."""
        limits = ", ".join("?" * len(_LIMITS))
        query = f"SELECT id FROM urls WHERE is_internal AND inlinks AND (state = ? OR reason IN ({limits}))"
        return not self._ids(f"{query} LIMIT 1", schema.State.UNSEEN, *_LIMITS)

    def _ids(self, query: str, *values: object) -> list[int]:
        return [id for (id,) in self._db.execute(query, values)]
