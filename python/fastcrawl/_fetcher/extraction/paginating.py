"""The stage of --paginate: picks out a page's links to its next page and to the items of its list.

The page's other links go on to the Store as they are, which skips them as `not_in_list`.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from fastcrawl import _core
from fastcrawl._fetcher.parse import placeholders
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.document import instant_refresh_target
from fastcrawl._fetcher.stage import Page, Stage, Verdict
from fastcrawl._items.auto import FinderError, finding
from fastcrawl._items.pagination.finding import next_page
from fastcrawl._model.reasons import ListNote
from fastcrawl._model.request import Kind
from fastcrawl._model.routes import route_in, without_route

if TYPE_CHECKING:
    from fastcrawl._fetcher.pipeline import Pipeline


class PaginateStage(Stage):
    """Reads the seeds and the next pages as lists. It finds no links on the page of an item."""

    def __init__(self, pipeline: "Pipeline") -> None:
        self._pipeline = pipeline

    def process(self, page: Page) -> Verdict:
        request, body = page.result.request, page.body
        if body is None or not (request.is_seed or request.kind.is_in_list):
            return None
        if target := _forwarding_target(body):
            urls = {Kind.ITEM if request.kind is Kind.ITEM else Kind.NEXT_PAGE: [target]}
        elif request.kind is Kind.ITEM:
            return None
        else:
            urls = _find_links(page, body)
        links = tuple((kind, self._pack(page, body, each)) for kind, each in urls.items() if each)
        page.result = page.result._replace(list_links=links)
        return None

    def _pack(self, page: Page, body: Body, urls: Sequence[str]) -> bytes:
        """Packs links with all that refuses them: filters, robots.txt, nofollow and the signs of actions."""
        rules, robots = self._pipeline.rules, self._pipeline.robots(page.lease.robots_txt)
        nofollow = _nofollow_among(urls, body) if self._pipeline.settings.obeys_nofollow else set()
        routes = [url for url in urls if page.has_new_body and route_in(url) and url not in nofollow]
        plain = [url for url in urls if url not in nofollow and (not routes or not route_in(url))]
        packed, _ = rules.links(body.url, plain, sorted(nofollow), robots=robots, max_links=_core.MAX_LINKS)
        packed += _core.refuse_actions(rules.pack(routes), list(filter(rules.action, routes)), ())
        return self._pipeline.parser.with_buttons_refused(page.result._replace(links=packed), body).links


def _find_links(page: Page, body: Body) -> dict[Kind, list[str]]:
    """Gives the next page and the items' URLs, and notes in the page's result what it lacks."""
    next_url, item_list, error = None, None, None
    try:
        with finding("next page"):
            next_url = next_page(body)
    except FinderError as raised:
        error = str(raised)
    try:
        with finding("list"):
            item_list = body.item_list
    except FinderError as raised:
        error = str(raised)
    note = None
    if not item_list:
        note = ListNote.NO_LIST if next_url else ListNote.NOTHING
    elif not next_url:
        note = ListNote.NO_NEXT_PAGE
    page.result = page.result._replace(extract_error=error, cause=page.result.cause or note)
    return {
        Kind.NEXT_PAGE: [next_url] if next_url else [],
        Kind.ITEM: [url for url in item_list.links if url != next_url] if item_list else [],
    }


def _forwarding_target(body: Body) -> str | None:
    """Gives the URL to which a nearly empty page sends its visitors at once."""
    if not body.document or not placeholders.is_short(body.page.fingerprint or b""):
        return None
    href = instant_refresh_target([*body.response.headers.get("refresh", ()), *body.document.refresh_tags])
    target = body.resolve([href])[0] if href else None
    return target if target != body.url else None


def _nofollow_among(urls: Sequence[str], body: Body) -> set[str]:
    """Those of the URLs to which the page has only links that are marked nofollow."""
    if body.page.nofollow:
        return set(urls)
    plain, marked = body.document.links() if body.document else ([], [])
    if not marked:
        return set()
    only_marked = set(body.resolve(marked)) - set(body.resolve(plain))
    return {url for url in urls if without_route(url) in only_marked}
