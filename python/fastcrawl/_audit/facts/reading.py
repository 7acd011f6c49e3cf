"""Reads the facts of one record from the archive. It runs in the workers, and uses no database."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._audit.facts.schema import Origin, Relation
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import ArchivedResponse
from fastcrawl._content.link_header import links_in_header
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._jobs.archived import ArchivedPages

SEARCH_ENGINE = "googlebot"
"""An audit obeys the robots directives that address all robots or this one."""
MAX_REFERENCES = 1000
"""A page keeps so many references of each relation."""
MAX_TEXT_CHARS = 2000
_DELAY = re.compile(r"\s*+(\d*+)")
_SCRIPT_WRAPPER = re.compile(r"(?://|/\*)? ?(?:<!--|-->|<!\[CDATA\[|\]\]>) ?(?:\*/)?")


class Reference(NamedTuple):
    """A row of `refs`, without its ids."""

    relation: Relation
    origin: Origin
    value: str | None
    href: str
    url: str | None


class HtmlFacts(NamedTuple):
    """The columns of `records` that only HTML has."""

    title_count: int
    description: str | None
    description_count: int
    h1: str | None
    h1_count: int
    headings: str
    lang: str | None
    viewport: str | None
    robots_meta: str | None
    words: int
    images: int
    images_without_alt: int
    json_ld_count: int
    json_ld_error: str | None


class Reading(NamedTuple):
    """What has been read from a response."""

    noindex: bool = False
    nofollow: bool = False
    robots_header: str | None = None
    references: tuple[Reference, ...] = ()
    html: HtmlFacts | None = None
    text_hash: bytes | None = None
    links: bytes | None = None
    """They are packed for `LinkGraph.add_page`. It is None unless the body is HTML or Markdown."""
    is_lost: bool = False
    """Whether the archive has failed to give the response."""


class Reader:
    """Reads the responses of one job. Any number of threads or forked processes can share it."""

    def __init__(self, catalog: Catalog, *, checks_links: bool) -> None:
        self._checks_links = checks_links
        self._pages = ArchivedPages(catalog, SEARCH_ENGINE)
        self._broken_urls = catalog.audits.broken_urls()
        self.referrers_of_broken_assets = catalog.audits.referrers_of_broken_assets()

    def read(self, response: ArchivedResponse | None) -> Reading:
        """Reads a response. One that is lost, or beyond the parser's limits, gives what is known of it."""
        if not (body := self._pages.body_if_any(response)):
            return Reading(is_lost=response is not None)
        robots_header = _text(", ".join(body.response.headers.get("x-robots-tag", ())))
        in_headers = (*_declared_in_header(body), *_refreshes(body))
        reading = Reading(body.page.noindex, body.page.nofollow, robots_header, in_headers)
        if not body.page.is_html:
            reading = reading._replace(references=(*in_headers, *self._broken_assets(body, [])))
        try:
            if not (document := body.as_html.document):
                return reading
            facts = _core.page_facts(document.utf8, body.url, body.link_context[1])
        except ValueError:
            return reading
        if body.page.is_markdown:
            return reading._replace(links=facts.links)
        in_tags = (*_declared_in_tags(body, facts), *_faulty_tags(body, facts))
        return reading._replace(
            references=(*in_tags, *in_headers, *self._broken_assets(body, facts.resources)),
            html=_html_facts(facts),
            text_hash=facts.text_hash,
            links=facts.links,
        )

    def _broken_assets(self, body: Body, resources: list[tuple[str, str]]) -> Iterator[Reference]:
        """Finds the broken ones among a page's `resources`, and among what takes a DOM to find."""
        named: list[tuple[str, str | None]] = []
        if self._checks_links and self._broken_urls and body.document:
            # Only a link check requests a feed, an `og:image` and the like.
            named += [each for each in body.document.declared_links() if each[1] != "canonical"]
        if body.url in self.referrers_of_broken_assets:
            from fastcrawl._fetcher.parse import assets

            named += [(href, None) for href in assets.find(body).needed]
        urls = body.resolve([href for href, _ in named])
        names = {url: name for url, (_, name) in zip(urls, named, strict=True) if url}
        names |= {url: tag for tag, url in resources}
        for url in [url for url in names if url in self._broken_urls][:MAX_REFERENCES]:
            yield Reference(Relation.ASSET, Origin.TAG, names[url], url, url)


def _faulty_tags(body: Body, facts: _core.PageFacts) -> Iterator[Reference]:
    if body.url.startswith("https:"):
        insecure = [(tag, url) for tag, url in facts.resources if url.startswith("http:")]
        for tag, url in insecure[:MAX_REFERENCES]:
            yield Reference(Relation.INSECURE, Origin.TAG, tag, url, url)
    for href, text in facts.invalid_links[:MAX_REFERENCES]:
        yield Reference(Relation.INVALID, Origin.TAG, text, href[:MAX_TEXT_CHARS], None)
    hrefs = list(dict.fromkeys(facts.images_without_alt))[:MAX_REFERENCES]
    for href, image in zip(hrefs, body.resolve(hrefs), strict=True):
        yield Reference(Relation.NO_ALT, Origin.TAG, None, href[:MAX_TEXT_CHARS], image if href else None)


def _html_facts(facts: _core.PageFacts) -> HtmlFacts:
    metas, descriptions, headings = facts.metas, facts.descriptions, facts.heading_levels
    for_robots = [
        content if name == "robots" else f"{name}: {content}"
        for name, content in metas
        if name in ("robots", SEARCH_ENGINE)
    ]
    scripts = [script for script in facts.json_ld if script.strip()]
    return HtmlFacts(
        title_count=facts.title_count,
        description=_text(next(filter(None, descriptions), None)),
        description_count=len(descriptions),
        h1=facts.first_h1,
        h1_count=headings.count("1"),
        headings=headings,
        lang=_text(facts.language),
        viewport=_text(next((content for name, content in metas if name == "viewport"), None)),
        robots_meta=_text(", ".join(for_robots)),
        words=facts.words,
        images=facts.images,
        images_without_alt=len(facts.images_without_alt),
        json_ld_count=len(scripts),
        json_ld_error=next(filter(None, map(_json_error, scripts)), None),
    )


def _text(text: str | None) -> str | None:
    return text[:MAX_TEXT_CHARS] if text else None


def _json_error(script: str) -> str | None:
    """Says why a script is not JSON. The comments and CDATA marks that old pages put around it do no harm."""
    try:
        json.loads(_SCRIPT_WRAPPER.sub("", script).strip(), parse_int=float)
    except json.JSONDecodeError as error:
        return f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
    except RecursionError:
        return "It is nested too deeply"
    return None


def _declared_in_tags(body: Body, facts: _core.PageFacts) -> Iterator[Reference]:
    declarations = facts.declarations[:MAX_REFERENCES]
    urls = body.resolve([href for href, _, _ in declarations])
    for (href, language, is_in_head), url in zip(declarations, urls, strict=True):
        relation = Relation.CANONICAL if language is None else Relation.HREFLANG
        yield Reference(relation, Origin.TAG if is_in_head else Origin.BODY, language, href, url)


def _declared_in_header(body: Body) -> Iterator[Reference]:
    for link, url in links_in_header(body, "canonical"):
        yield Reference(Relation.CANONICAL, Origin.HEADER, None, link["url"], url)
    for link, url in links_in_header(body, "alternate"):
        if "hreflang" in link:
            yield Reference(Relation.HREFLANG, Origin.HEADER, link["hreflang"], link["url"], url)


def _refreshes(body: Body) -> Iterator[Reference]:
    """Gives the first refresh that names a target, which is the one that a browser obeys."""
    in_headers = [(Origin.HEADER, content) for content in body.response.headers.get("refresh", ())]
    for origin, content in (*in_headers, *((Origin.TAG, content) for content in body.page.refresh_tags)):
        if (href := _core.refresh_target(content)) and (delay := _DELAY.match(content)):
            seconds = delay[1].lstrip("0") or "0"
            yield Reference(Relation.REFRESH, origin, seconds, href[:MAX_TEXT_CHARS], body.resolve([href])[0])
            return
