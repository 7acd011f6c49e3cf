"""One call of a session: a page with its robots.txt, its redirects and its retries."""

import random
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._fetcher.http import guard
from fastcrawl._fetcher.outcome import DownloadOutcome, Unfinished
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.pipeline import Pipeline
from fastcrawl._fetcher.stage import Page
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.lease import Lease
from fastcrawl._model.payment import PAYMENT_REQUIRED
from fastcrawl._model.reasons import Placeholder, WaitReason
from fastcrawl._model.request import Request
from fastcrawl._model.request_options import RequestOptions
from fastcrawl._model.result import Result, Retry, SiteCheck
from fastcrawl._model.robots import RedirectChain, RobotsFetch
from fastcrawl._politeness.politeness import Politeness
from fastcrawl._politeness.token_bucket import backoff
from fastcrawl._settings.values import without_userinfo
from fastcrawl._single import domain_gate
from fastcrawl._single.downloads import Downloads
from fastcrawl._single.event_loop import EventLoop, wait
from fastcrawl._single.robots_cache import RobotsCache
from fastcrawl.errors import FetchError


class Shared(NamedTuple):
    """What all calls of a session use."""

    loop: EventLoop
    downloads: Downloads
    politeness: Politeness
    robots_cache: RobotsCache
    parse_robots: Callable[[bytes], _core.Robots]
    warn: Callable[[str], None]
    max_wait: float
    """A call fails if a domain's next turn is more seconds away than this."""


class Call:
    """Fetches one URL on the session's loop. It has a guard of its own, which only that URL can open."""

    def __init__(self, url: str, pipeline: Pipeline, shared: Shared) -> None:
        self.url = url
        self.pipeline = pipeline
        self.loop = shared.loop
        self.has_sent = False
        self.ended: Future[None] = Future()
        """It is done once the call has a result, has failed or has been cancelled."""
        self.page_robots: dict[str, bytes] = {}
        """The robots.txt of each origin that the page has been sought at."""
        self._shared = shared
        self._settings = pipeline.settings
        self._guard: guard.Guard | None = None

    async def run(self, options: RequestOptions) -> Body:
        """Gives the response that the redirects end in, whatever its status, or raises FetchError."""
        try:
            return await self._follow(Request(b"", self.url, 0, None).with_options(options))
        finally:
            self.ended.set_result(None)

    async def robots_txt(self, origin: str, *, may_retry: bool = True) -> bytes:
        if self._settings.ignore_robots:
            return b""
        retries = self._settings.retries if may_retry else 0
        # A host may refuse its robots.txt to an unsigned request, and that answer holds for no signed one.
        key = f"{origin} {self._settings.signature_agent}" if self._settings.sign else origin
        return await self._shared.robots_cache.get(
            key, lambda: self._fetch_robots(origin, retries), group=(self.loop, retries)
        )

    async def send(
        self, request: Request, crawl_delay: float, on_turn: Callable[[], None] | None = None
    ) -> tuple[DownloadOutcome, HttpResponse]:
        """Makes one attempt at a request, when its domain allows. Raises DomainPaused."""
        domain = _core.domain_of(request.current_url)
        (limits,) = self._shared.politeness.limits(domain, crawl_delay)
        while True:
            lease = Lease((0, 0), domain, "", 0.0, limits, (request,), extras=(self,))
            outcome, response = await self._shared.downloads.send(self, lease, on_turn)
            if not isinstance(outcome.result, Request) or outcome.was_answered:
                return outcome, response
            # The server had closed an idle connection, and the next one is new.
            request = outcome.result

    def allowed_addresses(self, origin: str, found: list[str]) -> list[str]:
        """Leaves out the addresses that are refused. `found` is empty if a proxy looks the name up."""
        if not self._guard:
            # The first request of a call goes to its own URL's server, so these are the addresses of that.
            own, proxies = _core.origin_of(self.url), self.pipeline.access.proxies
            assert origin == own
            self._guard = guard.Guard(guard.allowed_addresses(self._settings, [own], proxies, found=found))
        if found:
            return self._guard.allowed(origin, found)
        self._guard.check_name(origin)
        return []

    def on_long_wait(self, domain: str, seconds: float, reason: WaitReason) -> None:
        if seconds > self._shared.max_wait:
            raise domain_gate.DomainPaused(seconds)
        cause = (
            "which has asked for a pause" if reason is WaitReason.PAUSE else "to keep to its rate or delay"
        )
        self._shared.warn(f"waiting {seconds:,.0f} seconds for {domain}, {cause}.")

    async def _follow(self, first: Request) -> Body:
        settings = self._settings
        chain = RedirectChain(first, settings.user_agent, ignore_robots=settings.ignore_robots)
        while True:
            request = chain.request
            if origin := chain.unread_origin:
                robots_txt = self.page_robots[origin] = await self.robots_txt(origin)
                chain.set_rules(origin, self._shared.parse_robots(robots_txt))
            if rule := chain.forbidding_rule:
                raise _error("robots", request.current_url, f"robots.txt forbids it, by the rule {rule}")
            result, response = await self._send_with_retries(request, chain.crawl_delay, settings.retries)
            if isinstance(result, Request):
                chain.request = result
            elif isinstance(result, Result) and result.is_redirect and result.location:
                self._check_is_harmless(result.location, is_requested=request.method != "GET")
                self._follow_seed(request.current_url, result.location)
                target = Request(b"", result.location, 0, None, hops=request.hops + 1)
                chain.request = target.with_options(result.options_of_target)
            elif isinstance(result, Result | Retry) and result.error and result.error != PAYMENT_REQUIRED:
                raise _error(result.error, request.current_url, result.cause or "the response cannot be used")
            else:
                return Body(request.current_url, response, page=response.page)

    def _follow_seed(self, url: str, target: str) -> None:
        assert self._guard
        self._guard.follow_seed(url, target)

    def _check_is_harmless(self, target: str, *, is_requested: bool) -> None:
        if reason := self.pipeline.parser.offsite_rules.refusal(target, is_requested=is_requested):
            cause = (
                "a redirect leads there, and it looks as if it changes something; if not, fetch it directly"
            )
            raise _error(reason, target, cause)

    async def _fetch_robots(self, origin: str, retries: int) -> bytes:
        fetch, robots_txt = RobotsFetch(origin), None
        while robots_txt is None:
            result, response = await self._send_with_retries(fetch.request, 0.0, retries)
            if isinstance(result, Retry) and not response.was_sent:
                raise _error(result.error or "connection", origin, result.cause)
            if isinstance(result, Retry):
                raise _error("robots_unreachable", origin, f"its robots.txt cannot be read: {result.cause}")
            assert isinstance(result, SiteCheck)
            if result.location:
                self._follow_seed(fetch.url, result.location)
            robots_txt = fetch.on_answer(result.location, result.body)
        return robots_txt

    async def _send_with_retries(
        self, request: Request, crawl_delay: float, retries: int
    ) -> tuple[object, HttpResponse]:
        """Sends a request when its domain allows. The result is a Retry only if the last attempt fails."""
        domain = _core.domain_of(request.current_url)
        while True:
            try:
                outcome, response = await self.send(request, crawl_delay)
            except domain_gate.DomainPaused as pause:
                raise _error("paused", request.current_url, str(pause)) from None
            if isinstance(outcome.result, Unfinished):
                outcome, response = await self._finish(outcome, outcome.result.page)
            is_hopeless = domain_gate.shared.has_long_pause(domain) or response.is_permanent
            if not isinstance(outcome.result, Retry) or is_hopeless or request.attempts >= retries:
                return outcome.result, response
            request = request._replace(attempts=request.attempts + 1)
            await self.loop.sleep(backoff(self._settings.backoff, request.attempts, random.Random()))

    async def _finish(self, outcome: DownloadOutcome, page: Page) -> tuple[DownloadOutcome, HttpResponse]:
        """Waits for the stage that has a page, and gives the response as that has left it."""
        while isinstance(outcome.result, Unfinished):
            later: Future[DownloadOutcome] = Future()
            outcome.result.start(later.set_result)
            outcome = outcome._replace(result=(await wait(later)).result)
        if isinstance(result := outcome.result, Result) and result.placeholder is Placeholder.PARTIAL:
            url = without_userinfo(result.request.current_url)
            self._shared.warn(f"{url} may lack a part: {result.cause}.")
            outcome = outcome._replace(result=result._replace(error=None))
        return outcome, page.response


def _error(name: str, url: str, cause: str) -> FetchError:
    return FetchError(name, f"cannot fetch {without_userinfo(url)}: {cause}")
