"""What a response's body holds for the crawl: its title, its links, its assets and its items."""

import re
from collections.abc import Iterator

import msgpack

from fastcrawl import _core
from fastcrawl._fetcher.extract import Extraction
from fastcrawl._fetcher.http import response_headers as headers
from fastcrawl._fetcher.http.compression import codings
from fastcrawl._fetcher.parse import assets
from fastcrawl._fetcher.parse.document import Document, directives, refresh_target
from fastcrawl._model import ASSET, Page
from fastcrawl._model.http import Reply
from fastcrawl._settings import Settings
from fastcrawl.page import Body

MAX_LINKS = 100_000
MAX_LISTED = 500_000


class Reader:
    def __init__(self, settings: Settings, rules: _core.Rules) -> None:
        self._settings = settings
        self._rules = rules
        self._offsite_rules = settings.offsite_rules()
        self._extraction = Extraction(settings)
        self._agent = re.split(r"[^a-z_-]", settings.user_agent.lower())[0]

    def page(self, page: Page, url: str, reply: Reply, robots: _core.Robots | None) -> Page:
        settings, body = self._settings, Body(url, reply, self._agent)
        document, tags = body.document, reply.headers.get("x-robots-tag", [])
        asked = directives(tags + document.robots_tags if document else tags, self._agent)
        title = document.title if document else None
        is_read = reply.is_success and reply.body is not None and not body.excess
        page = page._replace(
            encoding=body.encoding,
            title=title,
            noindex="noindex" in asked,
            fingerprint=_fingerprint(body) if is_read else None,
        )
        if not is_read:
            return page._replace(error=body.excess, failed=True) if body.excess else page
        if document and (settings.follow or settings.check_links):
            page = self._with_links(page, body, document, "nofollow" in asked, robots)
        needed = _assets_of(body) if settings.assets else []
        if needed:
            base, encoding = (document.base_href, body.encoding) if document else (None, None)
            packed = self._offsite_rules.some_links(
                MAX_LINKS, url, needed, (), base, encoding or "utf-8", robots
            )
            page = page._replace(assets=packed[0])
        if settings.check_links:
            anchors = (document.anchors() if document else []) + [(href, "") for href in needed]
            page = page._replace(anchors=_packed_anchors(body, anchors[:MAX_LINKS]))
        return page if page.task.kind == ASSET and not document else self._with_items(page, body, robots)

    def _with_links(
        self, page: Page, body: Body, document: Document, nofollow: bool, robots: _core.Robots | None
    ) -> Page:
        plain, marked = document.links()
        plain += map(refresh_target, body.reply.headers.get("refresh", ()))
        if self._settings.ignore_robots:
            plain, marked = plain + marked, []
        elif nofollow:
            plain, marked = [], plain + marked
        where = document.base_href, body.encoding or "utf-8"
        return _with_found(page, *self._rules.some_links(MAX_LINKS, body.url, plain, marked, *where, robots))

    def _with_items(self, page: Page, body: Body, robots: _core.Robots | None) -> Page:
        found = self._extraction.run(body, page.task.data)
        if not found.data and not found.was_called:
            return page
        asked = found.follows[:MAX_LINKS]
        urls = body.resolve([href for href, _ in asked]) if asked else []
        follows = tuple(
            (self._rules.links(body.url, [url or href], robots=robots), data)
            for url, (href, data) in zip(urls, asked, strict=True)
        )
        page = page._replace(data=found.data, extracted=found.was_called, follows=follows)
        page = page._replace(extract_error=found.error, cause=page.cause or found.traceback)
        return _with_found(page, page.links, len(asked) == len(found.follows))

    def sitemap(self, page: Page, url: str, reply: Reply, robots: _core.Robots | None) -> Page:
        """`reply` is still compressed. The page's size is the number of URLs listed."""
        if not reply.is_success:
            return page._replace(failed=True, size=None)
        listed, hrefs, error = _core.read_sitemap(reply.body or b"", codings(reply))
        sitemaps = tuple(filter(None, (headers.fetch_url(href, url) for href in hrefs)))
        page = page._replace(
            size=len(listed) + len(sitemaps), sitemaps=sitemaps, dates=tuple(self._dates(url, listed))
        )
        if error and not page.error:
            page = page._replace(error=error, failed=True)
        found = self._rules.some_links(MAX_LISTED, url, [href for href, _ in listed], robots=robots)
        return _with_found(page, *found)

    def _dates(self, url: str, listed: list[tuple[str, str]]) -> Iterator[tuple[bytes, float]]:
        for href, date in listed:
            if date and (moment := headers.stated_time(date)) and (target := headers.fetch_url(href, url)):
                yield self._rules.key(target), moment


def _fingerprint(body: Body) -> bytes:
    if body.document or body.media_type in ("text/plain", "text/markdown"):
        return _core.fingerprint(body.utf8, "html" if body.document else "text")
    return _core.fingerprint(body.reply.body or b"", "bytes")


def _with_found(page: Page, links: bytes, are_all: bool) -> Page:
    if are_all:
        return page._replace(links=links)
    return page._replace(links=links, error=page.error or "too_many_links", failed=True)


def _assets_of(body: Body) -> list[str]:
    if body.document:
        return assets.of_page(body.document.tree)
    return assets.of_stylesheet(body.text) if body.media_type == "text/css" else []


def _packed_anchors(body: Body, anchors: list[tuple[str, str]]) -> bytes:
    """A link to a place in the page itself is left out, and one that is no URL is kept as it was written."""
    anchors = [(href, text) for href, text in anchors if not href.lstrip().startswith("#")]
    urls = body.resolve([href for href, _ in anchors])
    rows = ((url or href[:200], text, bool(url)) for url, (href, text) in zip(urls, anchors, strict=True))
    packed: bytes = msgpack.packb(list(dict.fromkeys(rows))) if anchors else b""
    return packed
