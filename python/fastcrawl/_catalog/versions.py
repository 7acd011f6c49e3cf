"""The queries for the stored versions of a page. The archive keeps each response that a recrawl replaces."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from fastcrawl._catalog.captures import Captures
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._catalog.sql import Tables
from fastcrawl._model import site_captures
from fastcrawl._model.capture import DOM_PREFIX, SCREENSHOT_PREFIX, Place
from fastcrawl._model.routes import without_route

_CAPTURES = """
    SELECT own.id, own.url, own.date, own.status, own.version_of, own.items, own.request_length,
        own.brought_by, own.file, own.offset, own.length, first.file, first.offset, first.length
    FROM captures AS own LEFT JOIN captures AS first ON first.id = own.original
    WHERE own.url IN (SELECT value FROM json_each(?))
        AND (own.url LIKE 'urn:%' OR substr(CAST(ifnull(own.print, '') AS TEXT), 1, 5) NOT IN ('<urn:', ?))
    ORDER BY own.date, own.id"""
"""The last condition leaves out the captures that have no record, by the start of their identities: a
redirect to another spelling of the same URL, which has its WARC id, and an answer for a SiteFile."""


class Version(NamedTuple):
    url: str
    date: str
    status: int
    items: str | None
    """In JSON. It is None if the job does not know them."""
    place: Place
    payload_place: Place | None
    dom_place: Place | None = None
    screenshot_place: Place | None = None


class Versions(Tables):
    def keep(self, key: bytes) -> None:
        """Notes whose response it was, and what its items were, before a record is replaced."""
        self._write(
            "UPDATE captures SET version_of = ?1, "
            "items = (SELECT ifnull(data, 'null') FROM pages WHERE key = ?1) "
            "WHERE id = (SELECT capture FROM pages WHERE key = ?1)",
            key,
        )

    def of(self, pages: Sequence[StoredPage]) -> list[list[Version]]:
        """Each page's versions, the oldest first. It reads the whole index once, so give it many pages."""
        addresses = [
            {page.url, page.location or page.url} if page.is_success else {page.url} for page in pages
        ]
        wanted = {
            name
            for urls in addresses
            for url in urls
            for name in (without_route(url), DOM_PREFIX + url, SCREENSHOT_PREFIX + url)
        }
        by_url = defaultdict(list)
        for row in self._rows(_CAPTURES, json.dumps(sorted(wanted)), site_captures.MARKER.decode()):
            by_url[row[1]].append(row)
        return [self._versions(page, urls, by_url) for page, urls in zip(pages, addresses, strict=True)]

    def of_site_file(self, url: str) -> list[Version]:
        """The answers for a SiteFile at a URL, or at the target of one's redirect, the oldest first."""
        query = "SELECT date, status, file, offset, length FROM captures WHERE print = ?"
        identities = Captures(self._db).identities_from(site_captures.prefix_for(url))
        rows = (self._row(query, identity) for identity in identities)
        return [Version(url, date, status, None, Place(*place), None) for date, status, *place in rows]

    def _versions(self, page: StoredPage, urls: set[str], by_url: dict[str, list[Any]]) -> list[Version]:
        current, method, dom = self._row("SELECT capture, method, dom FROM pages WHERE key = ?", page.key)
        versions = []
        for url in urls:
            for capture, _, date, status, version_of, items, request_length, brought_by, *places in by_url[
                without_route(url)
            ]:
                # Formats before 5 do not note whose version a response is.
                # Routes share theirs with a page that has a DOM.
                is_plain = not any((version_of, request_length, brought_by, method, "#" in url))
                if capture == current or version_of == page.key or (is_plain and not dom):
                    items = page.data or "null" if capture == current else items
                    payload_place = None if places[3] is None else Place(*places[3:])
                    versions.append(Version(url, date, status, items, Place(*places[:3]), payload_place))
        versions.sort(key=lambda version: version.date)
        for prefix, field in ((DOM_PREFIX, "dom_place"), (SCREENSHOT_PREFIX, "screenshot_place")):
            for row in (row for url in urls for row in by_url[prefix + url] if row[7] == page.key):
                if earlier := [index for index, version in enumerate(versions) if version.date <= row[2]]:
                    place: dict[str, Any] = {field: Place(*row[8:11])}
                    versions[earlier[-1]] = versions[earlier[-1]]._replace(**place)
        return versions
