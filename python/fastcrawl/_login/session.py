"""Keeps the crawl logged in, with --login or --logged-in.

When a page casts doubt on the session, a page that is known to need the session is requested. If that is
still served, the fault is the doubtful page's own. Otherwise the crawl logs in again.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from typing import NoReturn

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._login.gate import SessionGate, false_alarms_allowed, step_request
from fastcrawl._login.records import InSession, LoginAnswer, SessionPage, Sign
from fastcrawl._login.steps import Login, Progress, cannot_log_in
from fastcrawl._model.cookies import Cookie
from fastcrawl._model.request import Request
from fastcrawl._model.result import Failure, GateReport, Result, Retry, SiteCheck
from fastcrawl._politeness.token_bucket import backoff
from fastcrawl._scheduler.gates import Check, GateContext
from fastcrawl._scheduler.leases import OpenLease
from fastcrawl._scheduler.site import Site
from fastcrawl._settings import Settings
from fastcrawl.errors import CrawlError

MAX_FRUITLESS_LOGINS = 3
"""The form is sent no more often than this without a page to show that it has worked."""
MAX_SESSIONS_ENDED = 3
"""A page at which so many sessions have ended is what ends them."""
MAX_LOGINS_FOR_PAGE = 2
MAX_KNOWN_REFUSALS = 10
"""After so many refusals that no login has cured, none is tried any more."""

log = logging.getLogger("fastcrawl.scheduler")


def session_domains(catalog: Catalog, settings: Settings, cookies: Iterable[Cookie]) -> frozenset[str]:
    """The seeds' domains that the login or the cookies are for. If there is none such, it is all of them."""
    own = [settings.login] if settings.login else [f"http://{cookie.host}/" for cookie in cookies]
    domains = frozenset(map(_core.domain_of, catalog.scope.root_urls(one_per_host=True)))
    return domains.intersection(map(_core.domain_of, own)) or domains


class ApiRefusals:
    """Decides whether a new login may help a page whose own API has refused its scripts.

    No page can test that, since an application's shell is served to anybody. So the crawl logs in and tries
    the page again, and learns from that which refusals have nothing to do with the session.
    """

    def __init__(self) -> None:
        self.known: frozenset[str] = frozenset()
        """The APIs, the pages and the signs for which a new login does not help."""
        self.has_served_page = False
        """Whether a page has done without a refusal since the latest login that was made for one."""
        self._logins_by_page: Counter[bytes] = Counter()
        self._latest_api: str | None = None

    def on_page(self, key: bytes) -> None:
        self._logins_by_page.pop(key, None)
        self.has_served_page = True

    def needs_login(self, retry: Retry, *, may_log_in: bool) -> bool:
        """Whether to log in for a refusal. If not, `known` grows, so that the page is recorded next time."""
        request, sign, api = retry.request, retry.doubt.sign, retry.doubt.refused_api
        if not self.known.isdisjoint((api, request.url, sign)):
            return False
        is_same_as_before = self._latest_api == api and not self.has_served_page
        if not may_log_in or len(self.known) >= MAX_KNOWN_REFUSALS:
            self.known |= {Sign.LOGGED_OUT.value, Sign.TURNED_AWAY.value}
        elif is_same_as_before or self._logins_by_page[request.key] >= MAX_LOGINS_FOR_PAGE:
            self.known |= {api if is_same_as_before else request.url}
            if sign is Sign.TURNED_AWAY:
                # This site uses 403 for what an account may not see.
                self.known |= {sign.value}
        else:
            self._logins_by_page[request.key] += 1
            self._latest_api, self.has_served_page = api, False
            return True
        return False


class LoginGate(SessionGate):
    """Logs in before the first page, and again whenever the session has ended."""

    def __init__(self, context: GateContext, domains: frozenset[str]) -> None:
        super().__init__(context, domains)
        settings = context.settings
        self._api_refusals = ApiRefusals()
        self._login = Login(settings.login, settings, has_worked_before=False) if settings.login else None
        self._test_url: str | None = None
        """A page that is served only in a live session."""
        self._logout_test_url: str | None = None
        """A page that has a link to log out while the session is live."""
        self._pages_with_logout_link = 0
        self._false_alarms = 0
        self._must_test = False
        self._is_test_of_link = False
        self._doubtful: dict[bytes, Result] = {}
        self._without_logout_link: set[bytes] = set()
        """These are in doubt too, but are fetched again however the doubt ends."""
        self._refetched: set[bytes] = set()
        """The pages that were doubtful before the latest login."""
        self._sessions_ended: Counter[bytes] = Counter()
        self._doubt = ""
        """The first cause for the present doubt."""
        self._has_logged_in = False
        self._fruitless_logins = 0
        self._may_have_failed = False
        """Whether --logged-in has matched nothing since the form was sent."""
        self._failures = 0
        self._not_before = 0.0

    @property
    def _is_live(self) -> bool:
        return self._login is None and not self._must_test

    def _extra(self, domain: str) -> InSession:
        allowed = false_alarms_allowed(self._pages_with_logout_link)
        expects_logout_link = self._logout_test_url is not None and self._false_alarms < allowed
        return InSession(expects_logout_link, self._api_refusals.known)

    def _next_step(self, site: Site, now: float) -> Check | None:
        if now < self._not_before:
            site.not_before = max(site.not_before, self._not_before)
            return None
        if not self._login:
            url = self._logout_test_url if self._is_test_of_link else self._test_url
            assert url
            return Check(self, step_request(url))
        chain = self._login.chain
        chain.set_robots(site.origin, site.robots.obeyed(self._settings)[0])
        return Check(self, self._login.next_request(), chain.crawl_delay, first_url=self._settings.login)

    def _on_served_page(self, page: SessionPage) -> None:
        """Notes a page. Without --logged-in, only one that a login has opened shows a live session."""
        self._sessions_ended.pop(page.key, None)
        if self._is_live:
            self._api_refusals.on_page(page.key)
        if page.has_logout_link:
            self._pages_with_logout_link += 1
            self._logout_test_url = self._logout_test_url or page.url
        if page.has_marker or (page.key in self._refetched and page.key not in self._cleared_of_doubt):
            self._test_url = page.url or self._test_url
            self._fruitless_logins = 0
            self._may_have_failed = False

    def _on_doubt(self, retry: Retry) -> None:
        if retry.doubt.refused_api:
            self._on_refused_api(retry)
            return
        key, result = retry.request.key, retry.result
        assert result
        if retry.doubt.sign is Sign.NO_LOGOUT_LINK:
            self._on_missing_logout_link(retry)
            return
        if retry.doubt.sign is Sign.TURNED_AWAY and not self._test_url:
            self._confirmed[key] = result
            return
        (self._doubtful if retry.request.retry else self._confirmed)[key] = result
        if not self._is_live:
            return
        self._doubt = f"{retry.request.url} {retry.cause}"
        self._sessions_ended[key] += 1
        if self._may_have_failed:
            cause = f"--logged-in does not match the page after the form, and {self._doubt}"
            self._stop(f"{cause}; check it, and --login-field")
        if self._sessions_ended[key] >= (MAX_SESSIONS_ENDED if self._test_url else 2):
            self._confirm_doubtful()
        elif self._test_url:
            self._must_test = True
        else:
            self._log_in_again()

    def on_answer(self, lease: OpenLease, answer: GateReport, now: float) -> None:
        assert isinstance(answer, LoginAnswer | SiteCheck)
        if self._login is None:
            self._on_test(answer)
        elif isinstance(answer, SiteCheck):
            if (progress := self._login.on_robots(answer)) is not Progress.UNDER_WAY:
                self._on_logged_in(self._login.chain.request, None, progress)
        elif (progress := self._login.on_answer(answer)) is not Progress.UNDER_WAY:
            self._on_logged_in(self._login.chain.request, None if answer.redirect else answer, progress)

    def _on_step_failure(self, retry: Retry, now: float) -> None:
        if self._login and retry.failure.was_sent and retry.request.method != "GET":
            # The form's token is spent, and the site may have counted the attempt.
            self._fruitless_logins += 1
            self._doubt = f"the form got no proper answer ({retry.cause})"
            self._log_in_again()
        self._failures += 1
        if self._failures <= self._settings.retries and retry.failure is not Failure.PERMANENT:
            self._not_before = now + backoff(self._settings.backoff, self._failures, self._rng)
        elif self._login:
            self._stop(f"{re.split('[?;]', retry.request.url)[0]}: {retry.cause}")
        else:
            self._failures = 0
            self._log_in_again()

    def _on_refused_api(self, retry: Retry) -> None:
        """Logs in again if that may help a page's scripts. The page is fetched again in any case."""
        if not self._is_live:
            return
        if self._api_refusals.has_served_page:
            self._fruitless_logins = 0
        if self._api_refusals.needs_login(retry, may_log_in=self._fruitless_logins < MAX_FRUITLESS_LOGINS):
            self._doubt = f"{retry.request.url} {retry.cause}"
            self._log_in_again()

    def _on_missing_logout_link(self, retry: Retry) -> None:
        if retry.request.key in self._refetched:
            # A new login has not changed the page.
            self._cleared_of_doubt.add(retry.request.key)
            return
        self._without_logout_link.add(retry.request.key)
        if self._is_live:
            self._doubt = f"{retry.request.url} {retry.cause}"
            self._must_test = self._is_test_of_link = True

    def _on_test(self, answer: LoginAnswer | SiteCheck) -> None:
        is_test_of_link, self._is_test_of_link = self._is_test_of_link, False
        self._must_test = False
        self._failures = 0
        if not isinstance(answer, LoginAnswer) or not answer.passes:
            self._log_in_again()
        elif is_test_of_link and (self._doubtful or not answer.has_logout_link):
            # The link cannot clear a page that is in doubt for a better reason.
            self._log_in_again()
        else:
            self._confirm_doubtful()
            self._false_alarms += len(self._without_logout_link)
            self._cleared_of_doubt |= self._without_logout_link
            self._without_logout_link = set()

    def _on_logged_in(self, last_step: Request, landing: LoginAnswer | None, progress: Progress) -> None:
        """Ends a login. `landing` is None if the page that the form has led to was not requested."""
        self._login = None
        self._has_logged_in = True
        self._failures = 0
        if progress is Progress.SENT:
            self._fruitless_logins += 1
            log.info("logged in at %s", self._settings.login)
        # A URL with a query may hold a ticket, which is a secret and is good only once.
        if landing and landing.has_marker and last_step.is_repeatable and "?" not in last_step.url:
            self._test_url = last_step.url
        elif landing and self._settings.logged_in and not landing.passes:
            self._may_have_failed = True
        self._refetched = set(self._doubtful) | self._without_logout_link
        self._without_logout_link = set()
        self._doubtful = {}

    def _confirm_doubtful(self) -> None:
        for key in self._doubtful:
            self._sessions_ended.pop(key, None)
        self._confirmed |= self._doubtful
        self._doubtful = {}

    def _log_in_again(self) -> None:
        url = self._settings.login
        if not url:
            raise CrawlError(
                f"the session is not live: {self._doubt}. The job is saved. Give --login, or the --cookies "
                "of a browser that is logged in."
            )
        if self._fruitless_logins >= MAX_FRUITLESS_LOGINS:
            hint = "" if self._settings.logged_in else "; check --login-field, and give --logged-in"
            self._stop(f"after {self._fruitless_logins} logins in a row, {self._doubt}{hint}")
        log.info("logging in again: %s", self._doubt)
        self._must_test = self._is_test_of_link = False
        self._login = Login(url, self._settings, has_worked_before=self._has_logged_in)

    def _stop(self, cause: str) -> NoReturn:
        raise cannot_log_in(self._settings.login or "", cause)
