"""What a response's body holds for the crawl: its title, its links and its items."""

import json
import re

from fastcrawl import _core
from fastcrawl.policy.messages import Page
from fastcrawl.settings import Settings
from fastcrawl.settings.selection import Selection
from fastcrawl.web import headers
from fastcrawl.web.compression import codings
from fastcrawl.web.document import Document, directives, is_html, refresh_target
from fastcrawl.web.extraction import select
from fastcrawl.web.transport import Reply

MAX_LINKS = 100_000
MAX_LISTED = 500_000


class Reader:
    def __init__(self, settings: Settings, rules: _core.Rules) -> None:
        self._settings = settings
        self._rules = rules
        self._selections = [Selection.parse(text) for text in settings.select]
        self._agent = re.split(r"[^a-z_-]", settings.user_agent.lower())[0]

    def page(self, page: Page, url: str, reply: Reply, robots: _core.Robots | None) -> Page:
        label, tags = headers.content_type(reply)[1], reply.headers.get("x-robots-tag", [])
        if not reply.body or not is_html(page.content_type, reply.body):
            is_text = reply.body and headers.is_text(page.content_type)
            encoding = _core.decode(reply.body or b"", label, False, url)[1] if is_text else None
            return page._replace(encoding=encoding, noindex="noindex" in directives(tags, self._agent))
        utf8, encoding = _core.decode(reply.body, label, True, url)
        if excess := _core.html_excess(utf8):
            return page._replace(encoding=encoding, error=excess, failed=True)
        document = Document(utf8, self._agent)
        asked = directives(tags + document.robots_tags, self._agent)
        page = page._replace(encoding=encoding, title=document.title, noindex="noindex" in asked)
        if not reply.is_success:
            return page
        if item := select(document, url, self._selections):
            page = page._replace(data=json.dumps(item, ensure_ascii=False))
        if not self._settings.follow:
            return page
        plain, marked = document.links()
        plain += map(refresh_target, reply.headers.get("refresh", ()))
        if self._settings.ignore_robots:
            plain, marked = plain + marked, []
        elif "nofollow" in asked:
            plain, marked = [], plain + marked
        found = self._rules.some_links(MAX_LINKS, url, plain, marked, document.base_href, encoding, robots)
        return _with_links(page, *found)

    def sitemap(self, page: Page, url: str, reply: Reply, robots: _core.Robots | None) -> Page:
        """`reply` is still compressed. The page's size is the number of URLs listed."""
        if not reply.is_success:
            return page._replace(failed=True, size=None)
        listed, hrefs, error = _core.read_sitemap(reply.body or b"", codings(reply))
        sitemaps = tuple(filter(None, (headers.fetch_url(href, url) for href in hrefs)))
        page = page._replace(size=len(listed) + len(sitemaps), sitemaps=sitemaps)
        if error and not page.error:
            page = page._replace(error=error, failed=True)
        found = self._rules.some_links(MAX_LISTED, url, [href for href, _ in listed], robots=robots)
        return _with_links(page, *found)


def _with_links(page: Page, links: bytes, are_all: bool) -> Page:
    if are_all:
        return page._replace(links=links)
    return page._replace(links=links, error=page.error or "too_many_links", failed=True)
