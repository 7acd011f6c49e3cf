"""The Parser: makes a response's Result from the Page that the core reads, and adds what needs a DOM."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import msgpack

from fastcrawl import _core
from fastcrawl._core import Exchange
from fastcrawl._fetcher.http import response_headers
from fastcrawl._fetcher.http.request_headers import RequestHeaders
from fastcrawl._fetcher.http.responses import decompress
from fastcrawl._fetcher.outcome import RETRY_STATUSES
from fastcrawl._fetcher.parse import placeholders
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.buttons import Buttons, SeenLink
from fastcrawl._fetcher.parse.document import Document, instant_refresh_target
from fastcrawl._fetcher.parse.redirects import Redirects
from fastcrawl._fetcher.stage import unreadable
from fastcrawl._model import file_types, signals, sitemap_entries
from fastcrawl._model.http import HttpResponse, Spooling
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.request_options import RequestOptions
from fastcrawl._model.result import OUTCOME_UNKNOWN, Result
from fastcrawl._model.robots import product_token
from fastcrawl._settings import Settings

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.assets import Assets

MAX_LINKS = _core.MAX_LINKS
MAX_SITEMAP_URLS = 500_000
_NOT_A_SITEMAP = "not_a_sitemap"
_TOO_LARGE = "page_too_large"

Parsed = tuple[Result | Request, Body | None]
"""A result or else the request to send next, and the body if items may be extracted from it."""


def agent_name(settings: Settings) -> str:
    """Gives the name by which robots meta tags and headers address the crawler."""
    return product_token(settings.user_agent)


class Parser:
    """Parses the responses of one job. Any number of threads can share it."""

    def __init__(
        self,
        settings: Settings,
        headers: RequestHeaders,
        fingerprint_version: int = _core.FINGERPRINT_VERSION,
        *,
        reads_sitemap_dates: bool = False,
    ) -> None:
        self._settings = settings
        self._reads_sitemap_dates = reads_sitemap_dates
        # The Store judges the scope, because only it knows where the seeds have redirected.
        self.rules = settings.rules("any")
        self.offsite_rules = settings.offsite_rules()
        self.redirects = Redirects(settings, self.rules, self.offsite_rules, headers)
        # A check has further links, which are found in the DOM and packed with the others.
        link_rules = self.rules if settings.follow and not settings.check_links else None
        self.reader = _core.PageReader(
            agent_name(settings), fingerprint_version, link_rules, settings.obeys_nofollow
        )

    def parse(
        self,
        request: Request,
        response: HttpResponse,
        page: _core.Page | None,
        robots: _core.Robots | None,
        now: float,
        *,
        sets_cookies: bool = False,
        exchange: Exchange | None = None,
    ) -> Parsed:
        """Parses a response to a request that has a record, or for a sitemap.

        `page` is what `reader.read` has made of the response as it came. Without one, the response must be
        decompressed, unless it is a sitemap.
        """
        url, status, headers = request.redirected_to or request.url, response.status or 0, response.headers
        is_sitemap = request.kind is Kind.SITEMAP
        failure = None
        if page is None:
            content, max_size = None if is_sitemap else response.body, self._settings.max_size
            try:
                page = self.reader.read_plain(url, status, headers, content, robots, max_size, now)
            except (OSError, ValueError) as raised:
                page, failure = self.reader.read_plain(url, status, headers, None, now=now), raised
        result = Result(
            request=request,
            fetched_at=now,
            status=response.status,
            error=response.error if status == 200 else _error_of(request, response),
            location=request.redirected_to,
            content_type=page.content_type,
            encoding=page.encoding,
            size=page.size,
            title=page.title,
            noindex=page.noindex,
            nofollow=page.nofollow,
            failed=response.error is not None or status in RETRY_STATUSES or status >= 500,
            links=page.links,
            cause=response.cause or None,
            latency=response.latency,
            exchange=exchange,
            fingerprint=page.fingerprint,
            validators=page.validators,
            age=page.age,
            sets_cookies=sets_cookies,
            headers_hash=page.headers_hash,
            signals=page.signals,
        )
        if exchange and page.is_html:
            exchange.identify_as(page.content_type or "text/html")
        if failure:
            return unreadable(result, failure), None
        try:
            may_be_unread = status != 200 or is_sitemap or page.limit_error
            if may_be_unread and (unread := self._unless_page(result, response, page, robots)):
                return unread, None
            result, body = self._complete(result, Body(url, response, page=page), robots)
            if body and request.depth == 0 and request.is_seed and (target := self._forwarding_target(body)):
                return self.redirects.follow_to(target, result, response, robots), None
            return result, body
        except Exception as error:
            return unreadable(result, error), None

    def parse_again(
        self,
        result: Result,
        response: HttpResponse,
        robots: _core.Robots | None,
        *,
        encoding: str | None = None,
    ) -> tuple[Result, Body | None]:
        """Gives a result the content of another decompressed response, such as one from the archive.

        `encoding` is that in which the links are encoded, if it is not the response's own.
        """
        url = result.request.current_url
        page = self.reader.read_plain(
            url, response.status, response.headers, response.body, robots, encoding=encoding
        )
        result = result._replace(
            encoding=page.encoding,
            title=page.title,
            noindex=page.noindex,
            nofollow=page.nofollow,
            links=page.links,
            fingerprint=page.fingerprint,
            placeholder=None,
            headers_hash=page.headers_hash,
            signals=signals.combined(result.signals, page.signals),
        )
        return self._complete(result, Body(url, response, page=page), robots)

    def with_buttons_refused(
        self, result: Result, body: Body, other_links: Iterable[SeenLink] = ()
    ) -> Result:
        """Refuses those of a result's links and assets that the page's markup shows to be actions."""
        if not self.rules.skips_all_actions or not (result.links or result.assets):
            return result
        if not body.as_html.document:
            return result
        buttons = Buttons(body.as_html, other_links)
        return result._replace(
            links=buttons.refused_in(result.links),
            assets=buttons.refused_in(result.assets),
            modules=tuple((buttons.refused_in(packed), options) for packed, options in result.modules),
        )

    def _unless_page(
        self, result: Result, response: HttpResponse, page: _core.Page, robots: _core.Robots | None
    ) -> Result | Request | None:
        """Handles a 304, a page that is too large, a redirect and a sitemap. Gives None for any other."""
        request = result.request
        result = result._replace(noindex=False, nofollow=False, headers_hash=None)
        if response.status == 304 and any(request.validators or ()):
            # A server can add X-Robots-Tag to a file that has not changed.
            return result._replace(noindex=page.noindex)
        if page.limit_error == _TOO_LARGE:
            cause = "the page is stored, but is too large to be read"
            return result._replace(error=result.error or _TOO_LARGE, cause=cause, failed=True)
        if redirected := self.redirects.follow(result, response, robots):
            return redirected
        return self._parse_sitemap(result, response, robots) if request.kind is Kind.SITEMAP else None

    def _complete(
        self, result: Result, body: Body, robots: _core.Robots | None
    ) -> tuple[Result, Body | None]:
        """Adds what only some pages and crawls need. Also gives the body, if it may have items."""
        page, settings = body.page, self._settings
        if page.limit_error:
            return result._replace(error=page.limit_error, failed=True), None
        # Only a success whose body was downloaded has a fingerprint.
        if not result.fingerprint:
            return result, None
        if page.may_be_placeholder:
            result = result._replace(placeholder=placeholders.placeholder_in(body, result.fingerprint))
        if page.has_too_many_links:
            result = result.with_links(result.links, are_all=False)
        if settings.check_links and (document := body.as_html.document):
            declared = [href for href, _ in document.declared_links()]
            links = page.links_with(body.url, declared, self.rules, settings.obeys_nofollow, robots)
            result = result.with_links(*links)
        asset_hrefs: list[str] = []
        if settings.assets:
            from fastcrawl._fetcher.parse import assets

            found = assets.find(body, assets.import_map_handed_to(result.request))
            result, asset_hrefs = self._with_assets(result, body, found, robots), found.needed
        result = self.with_buttons_refused(result, body)
        if settings.check_links:
            anchors = _anchors(body.as_html.document, asset_hrefs)
            result = result._replace(anchors=_pack_anchors(body, anchors))
        return result, body if page.is_html or result.request.kind is not Kind.ASSET else None

    def _with_assets(
        self, result: Result, body: Body, found: "Assets", robots: _core.Robots | None
    ) -> Result:
        def packed(hrefs: list[str]) -> bytes:
            return self.offsite_rules.links(body.url, hrefs, (), *body.link_context, robots, MAX_LINKS)[0]

        if import_map := found.map_to_hand_on:
            options = RequestOptions(data=import_map)
            result = result._replace(modules=tuple((packed([href]), options) for href in found.scripts))
        return result._replace(assets=packed(found.hrefs)) if found.hrefs else result

    def _forwarding_target(self, body: Body) -> str | None:
        """Gives the URL to which a page sends its visitors at once, if it leads only away from its scope."""
        if not placeholders.is_short(body.page.fingerprint or b"") or not body.document:
            return None
        href = instant_refresh_target(
            [*body.response.headers.get("refresh", ()), *body.document.refresh_tags]
        )
        if not href or not (target := body.resolve([href])[0]):
            return None
        own_scope = _core.Rules("prefix" if self._settings.scope == "prefix" else "host", (), ())
        own_scope.add_root(body.url)
        links = body.resolve([href for hrefs in body.document.links() for href in hrefs if href])
        leads_only_away = all(own_scope.refusal(url) for url in (target, *links) if url)
        return target if leads_only_away else None

    def _parse_sitemap(self, result: Result, response: HttpResponse, robots: _core.Robots | None) -> Result:
        """Parses a sitemap that is still compressed. The result's size is the number of its URLs."""
        if not response.is_success:
            return result._replace(failed=True)
        url, codings = result.request.current_url, _core.content_codings(response.headers)
        pages, sitemap_hrefs, error = _core.read_sitemap(response.body or b"", codings)
        if body := self._as_markdown(url, response, is_unknown=error == _NOT_A_SITEMAP):
            return self._with_listed_links(result, body, robots)
        sitemaps = tuple(filter(None, _core.resolve_all(url, sitemap_hrefs, None, "utf-8")))
        dates = tuple(self._sitemap_dates(url, pages)) if self._reads_sitemap_dates else ()
        result = result._replace(size=len(pages) + len(sitemaps), sitemaps=sitemaps, sitemap_dates=dates)
        if error and not result.error:
            result = result._replace(error=error, failed=True)
        hrefs = [href for href, _ in pages]
        alternates = _core.sitemap_alternates(response.body or b"", codings)
        result = result._replace(anchors=sitemap_entries.pack(url, hrefs, alternates))
        return result.with_links(*self.rules.links(url, hrefs, robots=robots, max_links=MAX_SITEMAP_URLS))

    def _as_markdown(self, url: str, response: HttpResponse, *, is_unknown: bool) -> Body | None:
        """Reads a sitemap that is an llms.txt or other Markdown, by its type, its name or its heading."""
        media_type, charset = _core.content_type(response.headers)
        is_named = file_types.likely_type(media_type, url) == file_types.MARKDOWN
        if not is_named and not is_unknown:
            return None
        plain = decompress(response, _core.MAX_DECODED_BYTES, Spooling())
        start, _ = _core.decode((plain.body or b"")[: _core.SNIFFED_BYTES], charset, False)
        if not is_named and not start.lstrip().startswith(b"#"):
            return None
        headers = {**plain.headers, "content-type": [f"{file_types.MARKDOWN}; charset={charset or ''}"]}
        return Body(url, plain._replace(headers=headers), agent_name(self._settings))

    def _with_listed_links(self, result: Result, body: Body, robots: _core.Robots | None) -> Result:
        """Gives the result of a sitemap in Markdown its links, which are judged as those of a page are."""
        links, are_all = body.page.links_with(body.url, [], self.rules, self._settings.obeys_nofollow, robots)
        count = len(_core.unpack_links(links))
        error = result.error or body.response.error or body.limit_error or (None if count else _NOT_A_SITEMAP)
        result = result._replace(size=count, error=error, failed=bool(error)).with_links(links, are_all)
        return self.with_buttons_refused(result, body)

    def _sitemap_dates(self, url: str, pages: list[tuple[str, str]]) -> Iterator[tuple[str, float]]:
        for href, date in pages:
            moment = date and response_headers.iso_or_http_date(date)
            if moment and (target := _core.resolve_all(url, [href], None, "utf-8")[0]):
                yield target, moment


def _error_of(request: Request, response: HttpResponse) -> str | None:
    if not request.retry and not response.status:
        return OUTCOME_UNKNOWN
    is_challenge = response.status in (403, 503) and response.header("cf-mitigated") == "challenge"
    return "challenge" if is_challenge else response.error


def _anchors(document: Document | None, asset_hrefs: list[str]) -> list[tuple[str, str]]:
    """Gives the href and the text of a body's links and assets."""
    names = dict(document.declared_links()) if document else {}
    anchors = document.anchors() if document else []
    return [*anchors, *((href, names.get(href, "")) for href in asset_hrefs)][:MAX_LINKS]


def _pack_anchors(body: Body, anchors: list[tuple[str, str]]) -> bytes:
    """Packs the anchors that leave the page. An href that is not a URL is kept as it was written."""
    anchors = [(href, text) for href, text in anchors if not href.lstrip().startswith("#")]
    urls = body.resolve([href for href, _ in anchors])
    rows = ((url or href[:200], text, bool(url)) for url, (href, text) in zip(urls, anchors, strict=True))
    packed: bytes = msgpack.packb(list(dict.fromkeys(rows))) if anchors else b""
    return packed
