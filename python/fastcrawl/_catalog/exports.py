"""The read-only queries behind `fastcrawl export` and `Job.records`."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from fastcrawl import _core
from fastcrawl._catalog.changes import Changes, Moment
from fastcrawl._catalog.schema import EARLIER_COLUMNS
from fastcrawl._catalog.site_files import SERVED_URL
from fastcrawl._catalog.sql import OPTION_COLUMNS, Tables, options_from_row, request_from_row
from fastcrawl._model.capture import DOM_PREFIX, Place
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.request_options import PLAIN, RequestOptions
from fastcrawl._model.signals import UNREAD, SiteFile, is_unread, updated

if TYPE_CHECKING:
    from fastcrawl._catalog.usages import Usages
    from fastcrawl._signals.usage import Usage

RECORD_FIELDS: dict[str, type] = {
    "url": str, "status": int, "error": str, "depth": int, "referrer": str, "location": str,
    "fetched_at": str, "content_type": str, "encoding": str, "size": int, "title": str, "data": str,
    "extract_error": str, "duplicate_of": str, "changed_at": str, "noindex": bool, "due_at": str,
    "body": str, "method": str, "rendered": bool, "usage": str,
}  # fmt: skip
"""The fields of a record, each with its type in a table."""
FIELDS_OF_THE_VISIT = frozenset(
    ("fetched_at", "due_at", "changed_at", "depth", "referrer", "size", "encoding", "body", "rendered")
)
"""These fields say when and how the page was fetched, so a difference in them is no change."""
HTML_TYPES = ("text/html", "application/xhtml+xml", None)
"""The values of `content_type` that an HTML page can have."""
_TYPES_OF_MARKDOWN = ", ".join(
    f"'{name}'" for name in ("text/plain", *_core.MARKDOWN_TYPES, *_core.GENERIC_TYPES)
)
_MAY_HAVE_LINKS = f"""(ifnull(content_type, 'text/html') IN ('text/html', 'application/xhtml+xml')
    OR (encoding IS NOT NULL AND content_type IN ({_TYPES_OF_MARKDOWN})))"""
"""The condition in SQL that a record is HTML, or is text that may be Markdown."""

Row = dict[str, Any]

_STORED_FIELDS = [name for name in RECORD_FIELDS if name != "usage"]
_RECORD_COLUMNS = [*(f"pages.{name}" for name in _STORED_FIELDS), SERVED_URL, "pages.signals"]
"""The last two are what `usage` is worked out from."""
_SELECT_RECORD = f"SELECT pages.id, {', '.join(_RECORD_COLUMNS)}"
_RECORD_END = 1 + len(_RECORD_COLUMNS)
WITH_RESPONSES = f"""
    , captures.url, pages.size, kind, captures.file, captures.offset, captures.length,
    first.file, first.offset, first.length, made.url, made.file, made.offset, made.length, {OPTION_COLUMNS}
    FROM {{pages}} LEFT JOIN captures ON captures.id = capture
    LEFT JOIN captures AS first ON first.id = captures.original LEFT JOIN captures AS made ON made.id = dom
    LEFT JOIN handovers USING (key)"""


class RecordFilter(NamedTuple):
    """Which records to export. The default takes all."""

    statuses: frozenset[int] = frozenset()
    unique: bool = False
    urls: Callable[[str], bool] | None = None
    """Takes only the records whose URL it accepts."""


SUCCESSES = RecordFilter(frozenset(range(200, 300)))


class ArchivedResponse(NamedTuple):
    """Where the archive holds a record's response."""

    url: str
    size: int
    """The size to which the body is decompressed."""
    place: Place
    payload_place: Place | None
    """Where the payload is, if `place` holds a revisit record."""
    dom_place: Place | None = None
    """Where the DOM is, if the page was rendered."""
    kind: Kind = Kind.PAGE
    options: RequestOptions = PLAIN

    @property
    def may_have_content(self) -> bool:
        """False for a file such as the robots.txt of an imported archive, which is no page of its site."""
        return self.kind is not Kind.ASSET or not SiteFile.at(self.url)


class Exports(Tables):
    def __init__(self, db: sqlite3.Connection, as_of: Moment | None = None) -> None:
        """With `as_of`, `records`, `record_of` and `count` give the records as they were at that moment."""
        super().__init__(db)
        self._as_of = as_of
        self._sources = _sources_as_of(as_of) if as_of else {"pages": "pages"}
        self.read_signals: Callable[[ArchivedResponse], str | None] | None = None
        """Reads from the archive the signals of a page that was downloaded before format 10.

        Without it, or without an archived response, the `usage` of such a record is None.
        """

    @cached_property
    def usages(self) -> "Usages":
        # A crawl reads no usage, and so does not import the parsers.
        from fastcrawl._catalog.usages import Usages

        return Usages(self._db, Changes(self._db).time_of(self._as_of) if self._as_of else None)

    def records(
        self, which: RecordFilter, *, with_responses: bool, with_failures: bool = False
    ) -> Iterator[tuple[Row, ArchivedResponse | None]]:
        """The records that the job holds when the first is asked for, in the order in which they came.

        `with_failures` needs `with_responses`. It adds `failed_options` to a failure that has an errback.
        """
        needs_responses = with_responses or self.read_signals is not None
        joins = WITH_RESPONSES if needs_responses else "FROM {pages}"
        for table, source in self._sources.items():
            query = (
                f"{_SELECT_RECORD} {joins.format(pages=source)} "
                f"WHERE pages.id > ? AND pages.id <= ? AND {self._condition(which)}"
            )
            # The reads are short, so that a slow reader lets a running crawl reuse its log.
            for rows in self._chunks(query, self._last_id(table), size=200):
                self.usages.refresh()
                for row in rows:
                    response = response_from_row(*row[_RECORD_END:]) if needs_responses else None
                    record = self._record(row, response)
                    if with_failures and _is_failure(record):
                        options = options_from_row(*row[-len(RequestOptions._fields) :])
                        record |= {"failed_options": options} if options.errback else {}
                    yield record, response if with_responses else None

    def record_of(self, key: bytes) -> tuple[Row, ArchivedResponse] | None:
        """A page's record and its archived response, if it has both."""
        for source in self._sources.values():
            query = f"{_SELECT_RECORD} {WITH_RESPONSES.format(pages=source)} WHERE key = ?"
            if (row := self._row(query, key)) and (response := response_from_row(*row[_RECORD_END:])):
                self.usages.refresh()
                return self._record(row, response), response
        return None

    def next_records(self, after: int) -> list[tuple[int, Row]]:
        """Some of the records whose ids follow this one, each with its id."""
        query = f"{_SELECT_RECORD} FROM pages WHERE id > ?"
        rows: list[Any] = next(self._chunks(query, size=200, after=after), [])
        self.usages.refresh()
        return [(row[0], self._record(row, None)) for row in rows]

    def successes(self) -> Iterator[tuple[Request, ArchivedResponse | None]]:
        """The request and the archived response of each downloaded body that may have links or assets."""
        query = (
            f"SELECT pages.id, key, pages.url, depth, referrer, kind "
            f"{WITH_RESPONSES.format(pages='pages')} "
            "WHERE pages.id > ? AND size AND pages.status BETWEEN 200 AND 299 AND NOT failed "
            f"AND ({_MAY_HAVE_LINKS} OR content_type = 'text/css')"
        )
        for rows in self._chunks(query, size=200):
            for row in rows:
                yield request_from_row(*row[1:6]), response_from_row(*row[6:])

    def text_versions(self) -> Iterator[list[tuple[bytes, str, str]]]:
        """The key, the URL and a version of each archived success that may hold text, some at a time."""
        query = (
            "SELECT pages.id, key, ifnull(made.url, captures.url), ifnull(made.digest, captures.digest) "
            "|| ifnull(encoding, '') || ifnull(content_type, '') "
            "FROM pages JOIN captures ON captures.id = capture LEFT JOIN captures AS made ON made.id = dom "
            "WHERE pages.id > ? AND pages.status BETWEEN 200 AND 299 AND size "
            "AND substr(ifnull(content_type, ''), 1, 5) NOT IN ('image', 'audio', 'video', 'font/')"
        )
        for rows in self._chunks(query):
            yield [(key, url.removeprefix(DOM_PREFIX), f"{url} {version}") for _, key, url, version in rows]

    def response_of(self, key: bytes) -> ArchivedResponse | None:
        found = self.record_of(key)
        return found[1] if found else None

    def count(self, which: RecordFilter) -> int:
        condition = self._condition(which)
        return sum(
            self._value(f"SELECT count(*) FROM {each} WHERE {condition}") for each in self._sources.values()
        )

    def anchors(self) -> Iterator[tuple[str, bytes]]:
        """The URL of each page whose links were kept, and those links in msgpack."""
        query = "SELECT id, ifnull(location, url), links FROM pages JOIN anchors USING (key) WHERE id > ?"
        for rows in self._chunks(query, size=50):
            yield from ((url, links) for _, url, links in rows)

    def has_downloaded_bodies(self) -> bool:
        return bool(self._row("SELECT 1 FROM pages WHERE size"))

    def count_without_bodies(self) -> int:
        """The number of pages that were downloaded but not archived."""
        query = "SELECT count(*) FROM pages WHERE body = 'no_bodies' AND size AND status BETWEEN 200 AND 299"
        return int(self._value(query))

    def usage_of(self, key: bytes) -> "tuple[str, Usage] | None":
        """The URL that served a record, and its usage. It is None unless the record has stored signals."""
        query = f"SELECT {SERVED_URL}, fetched_at, signals, content_type FROM pages WHERE key = ?"
        if not (row := self._row(query, key)):
            return None
        url, fetched_at, signals, content_type = row
        return None if is_unread(signals) else (url, self.usages.of(url, fetched_at, signals, content_type))

    def count_unread(self) -> int:
        """The number of records whose signals are not stored, since they are older than format 10."""
        return int(self._value(f"SELECT count(*) FROM pages WHERE signals GLOB '{UNREAD}*'"))

    def _record(self, row: Sequence[Any], response: ArchivedResponse | None) -> Row:
        """Makes a record of a row that begins with the columns of _SELECT_RECORD."""
        _, *values, served_url, signals = row[:_RECORD_END]
        record = dict(zip(_STORED_FIELDS, values, strict=True))
        record["data"] = record["data"] and json.loads(record["data"])
        record["noindex"] = bool(record["noindex"])
        record["rendered"] = bool(record["rendered"])
        record["method"] = record["method"] or "GET"
        if signals and is_unread(signals):
            if not (response and self.read_signals):
                return record | {"usage": None}
            # A 304 may have brought newer headers than the archive has.
            signals = updated(self.read_signals(response), signals)
        usage = self.usages.of(served_url, record["fetched_at"], signals, record["content_type"])
        record["usage"] = usage.as_json()
        return record

    def _condition(self, which: RecordFilter) -> str:
        conditions = ["1"]
        if which.statuses:
            conditions.append(f"pages.status IN ({', '.join(map(str, sorted(which.statuses)))})")
        if which.unique:
            conditions.append("duplicate_of IS NULL")
        if which.urls:
            name = f"is_wanted_{id(which.urls)}"
            self._db.create_function(name, 1, which.urls)
            conditions.append(f"{name}(pages.url)")
        return " AND ".join(conditions)


def _sources_as_of(moment: Moment) -> dict[str, str]:
    """Two subqueries, by table: the records not written since a moment, and what the others were."""
    absent = ", ".join(f"NULL AS {name}" for name in _STORED_FIELDS if name not in EARLIER_COLUMNS)
    first = moment.first_earlier_record("own.key")
    return {
        "pages": f"(SELECT * FROM pages AS own WHERE {first} IS NULL) AS pages",
        "earlier_records": f"(SELECT *, {absent} FROM earlier_records AS own "
        f"WHERE {moment.is_since} AND url IS NOT NULL AND id = {first}) AS pages",
    }


def _is_failure(record: Row) -> bool:
    status = record["status"] or 0
    return bool(record["error"]) or status >= 400 or (status >= 300 and not record["location"])


def response_from_row(
    url: str | None, size: int | None, kind: str | None, *values: Any
) -> ArchivedResponse | None:
    if url is None:
        return None
    own, first, (dom_url, *dom), options = values[:3], values[3:6], values[6:10], values[10:]
    return ArchivedResponse(
        url=dom_url.removeprefix(DOM_PREFIX) if dom_url else url,
        size=size or 0,
        place=Place(*own),
        payload_place=None if first[0] is None else Place(*first),
        dom_place=Place(*dom) if dom_url else None,
        kind=Kind(kind or ""),
        options=options_from_row(*options),
    )
