"""One login, step by step: the page with the form, the form's submission, and the redirects of both."""

from enum import Enum, auto

from fastcrawl import _core
from fastcrawl._login.gate import step_request
from fastcrawl._login.records import LoginAnswer
from fastcrawl._model.request import MAX_REDIRECTS, Request
from fastcrawl._model.result import SiteCheck
from fastcrawl._model.robots import RedirectChain, RobotsFetch
from fastcrawl._settings import Settings
from fastcrawl.errors import CrawlError

_ADVICE_IF_REFUSED = "check --login-field. It was not tried again, so that the account is not locked"


class Progress(Enum):
    """How far a login has come."""

    UNDER_WAY = auto()
    SENT = auto()
    """The form has been sent, and the site has not refused it."""
    NOT_NEEDED = auto()
    """The page has no form, and nothing else says that we are logged out."""


def cannot_log_in(url: str, cause: str) -> CrawlError:
    return CrawlError(f"cannot log in at {url}: {cause}. The job is saved.")


class Login:
    """One attempt to log in. It says what to request next, and raises CrawlError once it has failed."""

    def __init__(self, url: str, settings: Settings, *, has_worked_before: bool) -> None:
        self._url = url
        self._has_worked_before = has_worked_before
        self.chain = RedirectChain(
            step_request(url), settings.user_agent, ignore_robots=settings.ignore_robots
        )
        self.has_sent_form = False
        self._robots_fetch: RobotsFetch | None = None

    def next_request(self) -> Request:
        """The present step, or first the robots.txt of its site, which the crawl may never visit."""
        if origin := self.chain.unread_origin:
            self._robots_fetch = self._robots_fetch or RobotsFetch(origin)
            # Without a referrer, the Store does not take the file for that of one of the job's sites.
            return self._robots_fetch.request._replace(referrer=None)
        if rule := self.chain.forbidding_rule:
            robots_url = f"{_core.origin_of(self.chain.request.url)}/robots.txt"
            cause = f"{robots_url} forbids it ({rule[1]}); log in with a browser, and give its --cookies"
            raise cannot_log_in(self._url, cause)
        return self.chain.request

    def on_robots(self, check: SiteCheck) -> Progress:
        fetch = self._robots_fetch
        assert fetch
        if (body := fetch.on_answer(check.location, check.body)) is None:
            return Progress.UNDER_WAY
        self._robots_fetch = None
        self.chain.set_robots(fetch.origin, body)
        return self._unless_landing_is_forbidden()

    def on_answer(self, answer: LoginAnswer) -> Progress:
        is_answer_to_form = self.chain.request.method != "GET"
        self.has_sent_form |= is_answer_to_form
        if answer.redirect:
            self._go_on(answer.redirect)
            return self._unless_landing_is_forbidden()
        if self.has_sent_form:
            self._check_accepted(answer, is_answer_to_form)
            return Progress.SENT
        if answer.submission:
            self._go_on(answer.submission)
            return Progress.UNDER_WAY
        if answer.has_marker or (answer.passes and self._has_worked_before):
            return Progress.NOT_NEEDED
        raise cannot_log_in(self._url, answer.no_form)

    def _unless_landing_is_forbidden(self) -> Progress:
        """Ends the login if robots.txt forbids the page that the form leads to, which it does not need."""
        step = self.chain.request
        if not (self.has_sent_form and step.method == "GET" and self.chain.forbidding_rule):
            return Progress.UNDER_WAY
        if step.url.partition("?")[0] == self._url.partition("?")[0]:
            raise cannot_log_in(self._url, f"the site led back to the form; {_ADVICE_IF_REFUSED}")
        return Progress.SENT

    def _go_on(self, request: Request) -> None:
        last = self.chain.request
        if request.hops > MAX_REDIRECTS:
            raise cannot_log_in(self._url, "it redirects in a loop")
        if request.body and last.url.startswith("https:") and not request.url.startswith("https:"):
            raise cannot_log_in(self._url, "the password would be sent without TLS")
        if request.body and last.body and _core.domain_of(request.url) != _core.domain_of(last.url):
            host = _core.host_of(request.url)
            raise cannot_log_in(self._url, f"a redirect would send the password to {host}")
        self.chain.request = request

    def _check_accepted(self, answer: LoginAnswer, is_answer_to_form: bool) -> None:
        if answer.has_marker:
            return
        if answer.submission:
            raise cannot_log_in(self._url, f"the site answered with the form again; {_ADVICE_IF_REFUSED}")
        if is_answer_to_form and not 0 < (answer.status or 0) < 400:
            raise cannot_log_in(
                self._url, f"the site answered the form with status {answer.status}; {_ADVICE_IF_REFUSED}"
            )
