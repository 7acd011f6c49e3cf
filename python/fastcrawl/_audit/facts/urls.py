"""Fills the table `urls`, and finds the row that a link leads to, by the rules that the crawl has used."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._audit.facts.schema import State
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.audits import AuditedRecord
from fastcrawl._catalog.redirects import redirect_target, walk
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import MAX_REDIRECTS, Kind
from fastcrawl._model.routes import route_in, without_route
from fastcrawl._model.spelling import own_key, verbatim_key
from fastcrawl._settings import Settings
from fastcrawl._store.admission.removed import RemovedUrls

_TEMPORARY_STATUSES = (302, 303, 307)
_LOOP = "redirect_loop"
_LOOKUP_TABLES = (
    "CREATE TEMP TABLE addresses (url TEXT PRIMARY KEY, id INTEGER) WITHOUT ROWID",
    "CREATE TEMP TABLE keys (key BLOB PRIMARY KEY, id INTEGER) WITHOUT ROWID",
)


class _Row(NamedTuple):
    """The columns of `urls` that are known before the links are."""

    id: int
    url: str
    state: State
    is_internal: bool
    reason: str | None = None
    status: int | None = None
    error: str | None = None
    cause: str | None = None
    location: str | None = None
    is_seed: bool = False


_INSERT = f"INSERT INTO urls ({', '.join(_Row._fields)}, final_id) VALUES ({'?, ' * len(_Row._fields)}?1)"


class _Hop(NamedTuple):
    """A redirect."""

    id: int
    next_id: int
    is_temporary: bool
    is_loop: bool


class Urls:
    """The URLs of one job. A record's has the id of that record, and all others come after those."""

    def __init__(
        self, catalog: Catalog, settings: Settings, db: sqlite3.Connection, is_finished: bool
    ) -> None:
        self._catalog = catalog
        self._settings = settings
        self._db = db
        self._unvisited = State.UNSEEN if is_finished else State.QUEUED
        self._rules = settings.rules("any")
        self._scope = _core.Rules(settings.scope, (), (), skip_logout=False, follow_actions=True)
        for url in catalog.scope.root_urls(one_per_host=False):
            self._scope.add_root(url)
        self.removed = RemovedUrls.of(catalog)
        self.last_record_id = self.last_id = catalog.audits.last_record_id()
        self._has_sitemaps = not catalog.sitemaps.is_empty()
        self._redirects: list[_Row] = []
        self._with_cookies: set[int] = set()
        for statement in _LOOKUP_TABLES:
            db.execute(statement)

    def add_records(self) -> None:
        """Gives each record a row, under the URL at which its page was found."""
        moved: dict[str, _Row] = {}
        for records in self._catalog.audits.records(self.last_record_id):
            self._db.executemany("INSERT INTO keys VALUES (?, ?)", ((each.key, each.id) for each in records))
            for record in records:
                row = self._row_of(record)
                self._add(row, is_linkable=not record.method)
                if row.url != record.url:
                    moved[record.url] = row._replace(url=record.url, location=row.url, error=None, cause=None)
        self._add_first_addresses(moved)

    def is_internal(self, url: str) -> bool:
        return self._scope.refusal(url) is None

    def id_of(self, url: str) -> int | None:
        """Gives the id of a fetch URL, and adds its row if it has none. A removed URL never gets one."""
        if "#" in url:
            url = without_route(url) + route_in(self._settings.page_url(url))
        if known := self._value("SELECT id FROM addresses WHERE url = ?", url):
            return known
        if self.removed.matches(url):
            return None
        return self._id_of_record(url) or self._add_without_record(url)

    def resolve_redirects(self) -> Iterator[tuple[int, int, int]]:
        """Follows all redirects to their ends. Gives the id of each, of its target and of its end."""
        hops: dict[int, _Hop] = {}
        # A target may itself be a redirect that only a link check knows of, so the list grows meanwhile.
        for row in self._redirects:
            if target := self._target_of(row):
                hops[row.id] = _Hop(row.id, target, row.status in _TEMPORARY_STATUSES, row.error == _LOOP)
        update = (
            "UPDATE urls SET location_id = ?, final_id = ?, hops = ?, is_loop = ?, has_temporary_hop = ? "
            "WHERE id = ?"
        )
        for start, first in hops.items():
            chain = list(dict.fromkeys(walked := list(walk(start, hops.get, lambda hop: hop.next_id))))
            is_endless = len(walked) > MAX_REDIRECTS or any(hop.is_loop for hop in chain)
            end = start if is_endless else chain[-1].next_id
            # If a cookie was set on the way, a browser might get out of the loop.
            is_loop = is_endless and self._with_cookies.isdisjoint(hop.id for hop in chain)
            is_temporary = any(hop.is_temporary for hop in chain)
            self._db.execute(update, (first.next_id, end, len(chain), is_loop, is_temporary, start))
            yield start, first.next_id, end

    def _row_of(self, record: AuditedRecord) -> _Row:
        url, location = record.url, redirect_target(record)
        if record.location and not location and not record.method:
            if self._rules.key(record.location) == self._rules.key(url):
                url = record.location
            else:
                # It is a seed that only sends its visitors on, or a form that has led to its answer.
                location = record.location if record.depth == 0 else None
        is_internal = record.kind != Kind.ASSET or self.is_internal(url)
        answer = record.status, record.error, record.cause, location
        return _Row(record.id, url, State.FETCHED, is_internal, None, *answer, self._is_seed(record))

    def _is_seed(self, record: AuditedRecord) -> bool:
        if record.depth or (record.kind or "") not in (Kind.PAGE, Kind.BARE_SEED):
            return False
        # A sitemap also gives the depth 0 to a page that a link has found. Of the seeds, only one that has
        # fallen back on http has a referrer.
        return not self._has_sitemaps or record.referrer in (None, "https" + record.url.removeprefix("http"))

    def _add_first_addresses(self, moved: dict[str, _Row]) -> None:
        """Adds the redirects to another spelling, as from `/a` to `/a/`, which have no records."""
        if not moved:
            return
        statuses = {each.url: each.status for each in self._catalog.captures.redirects() if each.url in moved}
        for url, row in moved.items():
            self._add(row._replace(id=self._new_id(), status=statuses.get(url)))

    def _id_of_record(self, url: str) -> int | None:
        """Finds a URL's record by its key, which other spellings and tracking parameters do not change."""
        key = self._rules.key(url)
        apart = own_key(self._rules, key, url)
        query = "SELECT id FROM keys WHERE key IN (?1, ?2, ?3) ORDER BY key != ?1, key != ?2"
        if not (record := self._value(query, verbatim_key(key, url), apart, key)):
            return None
        skipped = self._catalog.skipped.get(apart)
        return None if skipped and skipped.reason != SkipReason.ALIAS else record

    def _add_without_record(self, url: str) -> int:
        row = _Row(self._new_id(), url, self._unvisited, self.is_internal(url))
        catalog, rules = self._catalog, self._rules
        if self._settings.check_links and (
            check := catalog.checks.get(catalog.key_of(rules, url, Kind.CHECK))
        ):
            row = row._replace(state=State.CHECKED, status=check.status, error=check.error)
            row = row._replace(location=redirect_target(check))
            if check.has_cookies:
                self._with_cookies.add(row.id)
        elif reason := self._why_skipped(url) if row.is_internal else SkipReason.OUT_OF_SCOPE:
            row = row._replace(state=State.SKIPPED, reason=reason)
        self._add(row)
        return row.id

    def _why_skipped(self, url: str) -> str | None:
        key, get = self._rules.key(url), self._catalog.skipped.get
        skipped = get(key) or get(own_key(self._rules, key, url))
        return skipped.reason if skipped else self._rules.refusal(url)

    def _target_of(self, row: _Row) -> int | None:
        assert row.location
        target = self.id_of(row.location)
        if target == row.id and row.location != row.url and row.error != _LOOP:
            # The target is another spelling of the same key, and the crawl has not followed it.
            return self._add_without_record(row.location)
        return target

    def _add(self, row: _Row, *, is_linkable: bool = True) -> None:
        self._db.execute(_INSERT, row)
        if is_linkable:
            self._db.execute("INSERT OR IGNORE INTO addresses VALUES (?, ?)", (row.url, row.id))
        if row.location:
            self._redirects.append(row)

    def _new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def _value(self, query: str, *values: object) -> int | None:
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None
