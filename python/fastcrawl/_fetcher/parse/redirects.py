"""Decides what a redirect leads to.

Its target is queued like a link. Two kinds are requested at once instead, for the same record: another
spelling of the same key, and the answer to a submission such as a POST.
"""

import time

from fastcrawl import _core
from fastcrawl._fetcher.http import response_headers
from fastcrawl._fetcher.http.request_headers import RequestHeaders
from fastcrawl._fetcher.parse.placeholders import placeholder_of_redirect
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.reasons import HARMFUL, SkipReason
from fastcrawl._model.request import MAX_REDIRECTS, Kind, Request, Submission
from fastcrawl._model.result import Result
from fastcrawl._model.spelling import is_spelt_as, own_key
from fastcrawl._model.steering import Steering
from fastcrawl._settings import Settings


class Redirects:
    """Follows the redirects of one job."""

    def __init__(
        self, settings: Settings, rules: _core.Rules, offsite_rules: _core.Rules, headers: RequestHeaders
    ) -> None:
        self._scope = settings.scope
        self._rules = rules
        self._offsite_rules = offsite_rules
        self._headers = headers
        self.steering = Steering()

    def follow(
        self, result: Result, response: HttpResponse, robots: _core.Robots | None
    ) -> Result | Request | None:
        """Gives the redirect's result, or else the request to send next. It is None for other responses."""
        try:
            target = response_headers.location(response, result.request.current_url)
        except ValueError:
            return result._replace(error="bad_redirect", failed=True)
        return self.follow_to(target, result, response, robots) if target else None

    def follow_to(
        self, target: str, result: Result, response: HttpResponse, robots: _core.Robots | None
    ) -> Result | Request:
        request, url = result.request, result.request.current_url
        has_cookies = "Cookie" in self._headers.for_url(target, time.time())
        placeholder = placeholder_of_redirect(url, target)
        result = result._replace(location=target, target_has_cookies=has_cookies, placeholder=placeholder)
        own_space, space = request.options.key_space, result.options_of_target.key_space
        # A site may set a cookie and send the visitor back, to see whether it accepts cookies.
        is_cookie_check = has_cookies and ("set-cookie" in response.headers or target != url)
        is_way_back = space == own_space and (
            target == url or (target == request.url and not request.submission)
        )
        if request.hops >= MAX_REDIRECTS or (is_way_back and not is_cookie_check):
            return result._replace(error="redirect_loop", failed=True)
        # The user's code has sent any request that is not a GET, and wants to see what comes of it.
        is_requested = request.method != "GET"
        is_harmful = self._rules.refusal(target, is_requested=is_requested) in HARMFUL
        is_excluded = self._rules.is_excluded(target) or self.steering.excludes(target)
        is_disallowed = bool(robots and robots.disallowing_rule(target))
        if _leads_to_answer(result):
            is_allowed = not is_disallowed and not is_excluded and not is_harmful
            if is_allowed and not placeholder and self._is_in_scope(request, target):
                return _request_for_answer(result, target)
            # Other submissions may lead to the same URL, and each has an answer of its own.
            space = f"answer to {request.key.hex()}"
        elif self._is_same_page(request, own_space, target, space):
            is_refused = is_excluded or (is_harmful and self._rules.refusal(url) not in HARMFUL)
            if target == request.url or not (is_refused or is_disallowed):
                return request._replace(redirected_to=target, hops=request.hops + 1)
        if request.kind is Kind.SITEMAP:
            return result._replace(sitemaps=(target,))
        if request.is_seed and not is_excluded and not is_harmful:
            # The target of a seed counts as a seed, so --include does not apply to it.
            return result._replace(links=self._rules.pack([target], space), is_redirect=True)
        rules = self._offsite_rules if request.kind.ignores_scope else self._rules
        links, _ = rules.links(url, [target], robots=robots, space=space, is_requested=is_requested)
        return result._replace(links=links, is_redirect=True)

    def _is_same_page(self, request: Request, own_space: str, target: str, space: str) -> bool:
        """Whether a target has the request's key, and also its spelling if that is fetched on its own."""
        key = self._rules.key(request.url, own_space)
        if self._rules.key(target, space) != key:
            return False
        is_apart = request.key == own_key(self._rules, key, request.url)
        return not is_apart or is_spelt_as(self._rules, target, request.url)

    def _is_in_scope(self, request: Request, target: str) -> bool:
        """Whether a target is on the request's site, and sure to be in scope. Only the Store knows more."""
        if _core.origin_of(target) != _core.origin_of(request.url):
            return False
        if not request.is_seed and self._rules.refusal(target, is_requested=True):
            return False
        near = _core.Rules(self._scope, (), ())
        for url in filter(None, (request.url, request.referrer)):
            near.add_root(url)
        return near.refusal(target, is_requested=True) != SkipReason.OUT_OF_SCOPE


def _leads_to_answer(redirect: Result) -> bool:
    """Whether a redirect leads to the answer to a submission. A GET form may also have moved for good."""
    request = redirect.request
    if request.submission:
        return True
    if request.method != "GET":
        return redirect.options_of_target.method == "GET"
    return request.is_form and redirect.status in (302, 303, 307)


def _request_for_answer(redirect: Result, target: str) -> Request:
    request = redirect.request
    earlier = request.submission or Submission(request.options, sets_cookies=False)
    return request.with_options(redirect.options_of_target)._replace(
        redirected_to=target,
        hops=request.hops + 1,
        retry=True,
        validators=request.validators and (None, None),
        submission=earlier._replace(sets_cookies=earlier.sets_cookies or redirect.sets_cookies),
    )
