"""The stage of rendering, without the browser: which pages go to it, and what becomes of its output."""

import abc
import contextlib
import time
from collections.abc import Callable, Sequence

from fastcrawl import _core
from fastcrawl._archive.exchanges import shared_exchange_of
from fastcrawl._content.visible_text import visible_text
from fastcrawl._fetcher.http.request_headers import is_third_party
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.placeholders import is_short
from fastcrawl._fetcher.pipeline import Pipeline, as_queued
from fastcrawl._fetcher.secret_filter import redacted_exchange, redacted_response
from fastcrawl._fetcher.stage import Later, Page, Refusal, Resume, Stage, Verdict
from fastcrawl._model.capture import DOM_PREFIX, SCREENSHOT_PREFIX
from fastcrawl._model.http import DOM_TYPE, HttpRequest, HttpResponse
from fastcrawl._model.lease import Lease
from fastcrawl._model.reasons import Placeholder
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import NewCookies, Result, Retry
from fastcrawl._model.routes import route_in
from fastcrawl._render import deep_links, lacks, policy
from fastcrawl._render.lacks import Lack, LackKind
from fastcrawl._render.records import (
    BrowserLink,
    RenderError,
    Rendering,
    RenderInput,
    RenderOutput,
    RenderReason,
    Resource,
)


class RenderStage(Stage):
    """Decides which pages go to the browser, and turns its output into their results."""

    kind = Kind.RESOURCE

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._settings = pipeline.settings
        self._parser = pipeline.parser
        self._redirects = pipeline.parser.redirects
        self.headers = pipeline.headers
        self._policy = policy.RenderPolicy()

    @abc.abstractmethod
    def _submit(self, given: RenderInput, on_output: Callable[[RenderOutput | None], None]) -> None:
        """Has a page rendered. The output is None if it turns out to need no browser."""

    def process(self, page: Page) -> Verdict:
        result = page.result
        # An application's deep links may come with 404, for which the parser gives no body.
        if not page.body and result.status != 404:
            return None
        page.result = self._decide(
            page.lease, result, page.body or Body(result.request.current_url, page.response)
        )
        if not page.result.note or not page.result.note.reason.needs_browser:
            return None
        page.body = None
        given = RenderInput(page.lease, page.result, page.response)

        def start(resume: Resume) -> None:
            self._submit(given, lambda output: resume(self._on_output(page, given, output)))

        return Later(start, given.nbytes)

    def answer(
        self,
        lease: Lease,
        request: Request,
        sent: HttpRequest,
        received: HttpResponse,
        response: HttpResponse,
    ) -> Resource:
        if not self._settings.bodies:
            return Resource(response)
        secrets = self._pipeline.secrets
        redactor = secrets.redactor_for(lease, request, sent.headers)
        archived = as_queued(request, sent) if secrets.is_on(lease) else sent
        exchange = shared_exchange_of(archived, received, time.time())
        return Resource(response, redacted_exchange(redactor, exchange, response))

    def accepts_cookies(self, lease: Lease, request: Request, response: HttpResponse) -> bool:
        return not is_third_party(request)

    def _on_output(self, page: Page, given: RenderInput, output: RenderOutput | None) -> Verdict:
        """Gives the page the result and the body that follow from the browser's output."""
        if output and output.cookies:
            page.reports.append(NewCookies(page.lease.domain, output.cookies))
        dom = output.dom if output else b""
        if redactor := self._pipeline.secrets.redactor_for(page.lease, given.result.request):
            given = given._replace(response=redacted_response(redactor, given.response))
            output = output and output.redacted(redactor)
        try:
            result, page.body = self._conclude(given, output, self._pipeline.robots(page.lease.robots_txt))
        except Exception as error:
            page.set_unreadable(error)
            return None
        if isinstance(result, Retry):
            return result
        page.result, page.is_incomplete = result, bool(output and output.error)
        if page.body and result.note and result.note.is_rendered:
            page.has_new_body = True
            page.response = page.response.with_dom(dom) if redactor else page.body.response
        return None

    def _decide(self, lease: Lease, result: Result, body: Body) -> Result:
        """Gives the result with the reason why it is to be rendered or not, if the question arises."""
        request = result.request
        mode = self._settings.render_mode(_core.domain_of(request.url))
        if mode == "never" or not body.document or request.kind is Kind.ASSET:
            return result
        if not result.is_success:
            if result.status != 404 or result.failed or not deep_links.may_be_built(body):
                return result
            rendering = Rendering(RenderReason.NOT_FOUND)
        elif mode == "always":
            rendering = Rendering(RenderReason.ALWAYS)
        elif "#" in request.url:
            rendering = Rendering(RenderReason.ROUTE)
        elif result.placeholder is Placeholder.SHELL:
            rendering = Rendering(RenderReason.SHELL)
        elif scripts := policy.scripts_of(body.document.utf8):
            name = policy.pattern_name(request.url, scripts, is_short=is_short(result.fingerprint or b""))
            rendering = Rendering(*self._by_url_pattern(lease, result, name))
        else:
            rendering = Rendering(RenderReason.NO_SCRIPT)
        return result._replace(note=rendering)

    def is_still_needed(self, given: RenderInput) -> bool:
        """Whether a page still needs the browser. Other samples may have been rendered while it waited."""
        url_pattern = given.result.note and given.result.note.url_pattern
        return (
            not url_pattern or self._by_url_pattern(given.lease, given.result, url_pattern)[0].needs_browser
        )

    def _conclude(
        self, given: RenderInput, output: RenderOutput | None, robots: _core.Robots | None
    ) -> tuple[Result | Retry, Body | None]:
        """Gives the page's result, and the body from which its items are to be extracted."""
        result, request = given.result, given.result.request
        assert result.note
        plain = Body(request.current_url, given.response)
        if output is None:
            return result._replace(note=result.note._replace(reason=RenderReason.STATIC)), plain
        passing = next((lack for lack in output.lacks if lack.is_own and lack.may_pass), None)
        if passing and request.attempts < self._settings.retries and request.retry:
            return Retry(given.lease.id, request, passing.cause), None
        if doubt := self._doubt_of_api(given, output.lacks):
            return doubt, None
        result = result._replace(extra_exchanges=output.exchanges)
        if output.error:
            return result._replace(error=output.error.value, cause=output.cause, failed=True), plain
        if not result.is_success:
            if not passing and not self._is_deep_link(plain, output):
                return result, None
            result = result._replace(status=200)
        if output.redirect:
            moved = self._redirected(result, output.redirect, given.response, robots)
            return self._parser.with_buttons_refused(moved, plain), None
        rendered, body = self._parser.parse_again(
            result, given.response.with_dom(output.dom), robots, encoding=result.encoding
        )
        if body is None:
            return result._replace(error=rendered.error, failed=True), plain
        rendered = self._with_browser_links(rendered, body, output.links, robots)
        if rendered.placeholder is Placeholder.SHELL and rendered.fingerprint != result.fingerprint:
            rendered = rendered._replace(placeholder=None)
        rendered = self._with_dom(rendered, given.url, output)
        if passing:
            return _incomplete(rendered, lacks.Verdict(passing, is_decisive=True)), body
        if output.lacks and (verdict := lacks.judge(result, rendered, _main_text(body), output.lacks)):
            rendered = _incomplete(rendered, verdict)
            if verdict.is_decisive:
                return rendered, body
        if not result.note or result.note.reason is not RenderReason.SAMPLE:
            return rendered, body
        if self._has_changed(result, plain, rendered, body):
            return self._learn(rendered, has_changed=True), body
        # A recrawl may not render this page, and a fingerprint depends on how the markup is spelt.
        return self._learn(rendered._replace(fingerprint=result.fingerprint), has_changed=False), body

    def _with_browser_links(
        self, result: Result, body: Body, seen: Sequence[BrowserLink], robots: _core.Robots | None
    ) -> Result:
        """Adds the routes that a rendered page links to, and the links that only its browser has `seen`."""
        settings, rules = self._settings, self._parser.rules
        if not body.document or not settings.follow or (settings.obeys_nofollow and body.page.nofollow):
            return result
        urls = [link.href for link in seen]
        with_routes = [href for href in (*body.document.links()[0], *urls) if route_in(href)][
            : _core.MAX_LINKS
        ]
        resolved = zip(with_routes, body.resolve(with_routes), strict=True)
        routes = {url + route_in(href) for href, url in resolved if url}
        packed, _ = rules.links(body.url, urls, robots=robots, max_links=_core.MAX_LINKS)
        packed += _core.refuse_actions(rules.pack(sorted(routes)), list(filter(rules.action, routes)), ())
        others = zip(body.resolve(urls), (link.attributes for link in seen), strict=True)
        return self._parser.with_buttons_refused(result._replace(links=result.links + packed), body, others)

    def _doubt_of_api(self, given: RenderInput, found: tuple[Lack, ...]) -> Retry | None:
        """Gives a retry if the page's own API has refused it, and another stage may be able to cure that."""
        for lack in found:
            if lack.is_own and lack.kind in (LackKind.UNAUTHORIZED, LackKind.FORBIDDEN):
                refusal = Refusal(lack.url, lack.cause, is_forbidden=lack.kind is LackKind.FORBIDDEN)
                for stage in self._pipeline.stages:
                    if retry := stage.on_refusal(given.lease, given.result.request, refusal):
                        return retry
        return None

    def _is_deep_link(self, plain: Body, output: RenderOutput) -> bool:
        if output.redirect:
            return deep_links.hands_on_path(plain.url, output.redirect)
        body = Body(plain.url, plain.response.with_dom(output.dom))
        # The application has asked its own server, which does not have the page either.
        is_missing = any(lack.is_own and lack.kind is LackKind.NOT_FOUND for lack in output.lacks)
        text = _main_text(body)
        if not body.document or (is_missing and len(text.split()) <= deep_links.MAX_NOTICE_WORDS):
            return False
        return deep_links.is_built(plain, _main_text(plain), body, text)

    def _by_url_pattern(self, lease: Lease, result: Result, name: str) -> tuple[RenderReason, str]:
        request = result.request
        return self._policy.decide(_core.origin_of(request.url), name, request.key, lease.notes or {})

    def _redirected(
        self, result: Result, target: str, response: HttpResponse, robots: _core.Robots | None
    ) -> Result:
        moved = self._redirects.follow_to(target, result._replace(fingerprint=None), response, robots)
        # The tab reports no target that has the page's own key.
        assert isinstance(moved, Result)
        return self._learn(moved, has_changed=True)

    def _with_dom(self, result: Result, url: str, output: RenderOutput) -> Result:
        assert result.note
        made = []
        if self._settings.bodies:
            made.append(_core.Exchange.of_resource(DOM_PREFIX + url, time.time(), DOM_TYPE, output.dom))
        if output.screenshot:
            made.append(
                _core.Exchange.of_resource(
                    SCREENSHOT_PREFIX + url, time.time(), "image/png", output.screenshot
                )
            )
        exchanges = (*output.exchanges, *made)
        return result._replace(note=result.note._replace(is_rendered=True), extra_exchanges=exchanges)

    def _has_changed(self, plain: Result, plain_body: Body, rendered: Result, body: Body) -> bool:
        if plain.title != rendered.title or self._words_of(plain_body) != self._words_of(body):
            return True
        domain = _core.domain_of(body.url)
        known = {plain.request.key, *(key for key, _ in _core.unpack_links(plain.links))}
        added = (url for key, url in _core.unpack_links(rendered.links) if key not in known)
        if any(url.startswith("http") and _core.domain_of(url) == domain for url in added):
            return True
        extraction = self._pipeline.extraction
        return extraction is not None and extraction.select(plain_body) != extraction.select(body)

    def _words_of(self, body: Body) -> list[str]:
        """Gives the words of the main content, or of the whole page if the user's function may read it."""
        assert body.document
        words = _main_text(body).split()
        if self._settings.extract and body.document.tree.body:
            words.append("".join(visible_text(body.document.tree.body, with_hidden=True).split()))
        return words

    def _learn(self, result: Result, has_changed: bool) -> Result:
        if not result.note or not result.note.url_pattern:
            return result
        self._policy.on_sample(_core.origin_of(result.request.url), result.note.url_pattern, has_changed)
        return result._replace(note=result.note._replace(has_changed=has_changed))


def _main_text(body: Body) -> str:
    with contextlib.suppress(ValueError):
        return _core.read_page(body.document.utf8 if body.document else body.utf8, body.url, "utf-8").text
    return body.text


def _incomplete(result: Result, verdict: lacks.Verdict) -> Result:
    result = result._replace(error=RenderError.INCOMPLETE.value, cause=verdict.lack.cause)
    if verdict.is_decisive:
        return result._replace(failed=True)
    # A 404 may be the right answer, so the page is listed as a problem but gets no error.
    error = None if verdict.lack.kind.is_404 else result.error
    return result._replace(error=error, placeholder=Placeholder.PARTIAL)
