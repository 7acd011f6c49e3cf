"""The read-only queries behind `fastcrawl export` and `Job.records`."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from fastcrawl import _core
from fastcrawl._catalog.changes import Moment
from fastcrawl._catalog.schema import EARLIER_COLUMNS
from fastcrawl._catalog.sql import OPTION_COLUMNS, Tables, options_from_row, request_from_row
from fastcrawl._model.capture import DOM_PREFIX, Place
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.request_options import PLAIN, RequestOptions
from fastcrawl._model.robots import is_robots_txt

RECORD_FIELDS: dict[str, type] = {
    "url": str, "status": int, "error": str, "depth": int, "referrer": str, "location": str,
    "fetched_at": str, "content_type": str, "encoding": str, "size": int, "title": str, "data": str,
    "extract_error": str, "duplicate_of": str, "changed_at": str, "noindex": bool, "due_at": str,
    "body": str, "method": str, "rendered": bool,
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

_RECORD_COLUMNS = ", ".join(f"pages.{name}" for name in RECORD_FIELDS)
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
        """False for the robots.txt of an imported archive, which is plain text but no page of its site."""
        return self.kind is not Kind.ASSET or not is_robots_txt(self.url)


class Exports(Tables):
    def __init__(self, db: sqlite3.Connection, as_of: Moment | None = None) -> None:
        """With `as_of`, `records`, `record_of` and `count` give the records as they were at that moment."""
        super().__init__(db)
        self._sources = _sources_as_of(as_of) if as_of else {"pages": "pages"}

    def records(
        self, which: RecordFilter, *, with_responses: bool, with_failures: bool = False
    ) -> Iterator[tuple[Row, ArchivedResponse | None]]:
        """The records that the job holds when the first is asked for, in the order in which they came.

        `with_failures` needs `with_responses`. It adds `failed_options` to a failure that has an errback.
        """
        joins = WITH_RESPONSES if with_responses else "FROM {pages}"
        for table, source in self._sources.items():
            query = (
                f"SELECT pages.id, {_RECORD_COLUMNS} {joins.format(pages=source)} "
                f"WHERE pages.id > ? AND pages.id <= ? AND {self._condition(which)}"
            )
            # The reads are short, so that a slow reader lets a running crawl reuse its log.
            for rows in self._chunks(query, self._last_id(table), size=200):
                for row in rows:
                    response = response_from_row(*row[1 + len(RECORD_FIELDS) :]) if with_responses else None
                    record = _record(row[1:])
                    if with_failures and _is_failure(record):
                        options = options_from_row(*row[-len(RequestOptions._fields) :])
                        record |= {"failed_options": options} if options.errback else {}
                    yield record, response

    def record_of(self, key: bytes) -> tuple[Row, ArchivedResponse] | None:
        """A page's record and its archived response, if it has both."""
        for source in self._sources.values():
            query = f"SELECT {_RECORD_COLUMNS} {WITH_RESPONSES.format(pages=source)} WHERE key = ?"
            if (row := self._row(query, key)) and (response := response_from_row(*row[len(RECORD_FIELDS) :])):
                return _record(row), response
        return None

    def next_records(self, after: int) -> list[tuple[int, Row]]:
        """Some of the records whose ids follow this one, each with its id."""
        query = f"SELECT id, {', '.join(RECORD_FIELDS)} FROM pages WHERE id > ?"
        rows: list[Any] = next(self._chunks(query, size=200, after=after), [])
        return [(row[0], _record(row[1:])) for row in rows]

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
    absent = ", ".join(f"NULL AS {name}" for name in RECORD_FIELDS if name not in EARLIER_COLUMNS)
    first = moment.first_earlier_record("own.key")
    return {
        "pages": f"(SELECT * FROM pages AS own WHERE {first} IS NULL) AS pages",
        "earlier_records": f"(SELECT *, {absent} FROM earlier_records AS own "
        f"WHERE {moment.is_since} AND url IS NOT NULL AND id = {first}) AS pages",
    }


def _record(values: Sequence[Any]) -> Row:
    record = dict(zip(RECORD_FIELDS, values, strict=False))
    record["data"] = record["data"] and json.loads(record["data"])
    record["noindex"] = bool(record["noindex"])
    record["rendered"] = bool(record["rendered"])
    record["method"] = record["method"] or "GET"
    return record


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
