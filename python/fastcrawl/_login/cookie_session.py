"""Watches a session that the user has given as cookies or as a header, with no --login and no --logged-in.

Such credentials may be no session at all, so a page that asks for a login proves nothing. The proof is a
control page: one that the site has served, and that now asks for a login or has lost its link to log out.
The crawl then stops, since it cannot log in. Otherwise the doubtful pages are stored as they are.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._login.gate import SessionGate, false_alarms_allowed, step_request
from fastcrawl._login.records import InSession, LoginAnswer, SessionPage
from fastcrawl._model.cookies import Cookie
from fastcrawl._model.result import GateReport, Report, Retry
from fastcrawl._scheduler.gates import Check, GateContext
from fastcrawl._scheduler.leases import OpenLease
from fastcrawl._scheduler.site import Site
from fastcrawl._secrets.names import may_hold_credential
from fastcrawl._settings import Settings
from fastcrawl._store.plugin import StorePlugin
from fastcrawl.errors import CrawlError

MAX_CONTROLS = 8
_NAME = "control_pages"
"""By domain, the key of the page, in hexadecimal."""


@dataclass
class _Evidence:
    """What the pages of one domain have shown."""

    with_logout_link: str | None = None
    served: deque[str] = field(default_factory=lambda: deque(maxlen=MAX_CONTROLS))
    """Some of these may be public, so they take turns as the control."""
    pages: int = 0
    false_alarms: int = 0

    @property
    def may_test(self) -> bool:
        """Whether another test is allowed. Each holds up the crawl, so there are only so many."""
        return bool(self.served) and self.false_alarms < false_alarms_allowed(self.pages)


@dataclass
class _Test:
    """A control page to request, and the doubtful pages that wait for its answer."""

    url: str
    had_logout_link: bool
    doubts: list[Retry] = field(default_factory=list)


class CookieGate(SessionGate):
    """Tests the session on a control page when it is in doubt, and stops the crawl if it has ended."""

    def __init__(self, context: GateContext, controls: Mapping[str, str | None]) -> None:
        """`controls` has each domain to watch, with a page that had a link to log out in an earlier run."""
        super().__init__(context, frozenset(controls))
        self._evidence: defaultdict[str, _Evidence] = defaultdict(_Evidence)
        self._tests = {domain: _Test(url, had_logout_link=True) for domain, url in controls.items() if url}
        """The tests that are due, by domain. The first is the one under way."""

    @property
    def _is_live(self) -> bool:
        return not self._tests

    def _extra(self, domain: str) -> InSession:
        evidence = self._evidence.get(domain)
        return InSession(bool(evidence and evidence.with_logout_link and evidence.may_test))

    def _next_step(self, site: Site, now: float) -> Check:
        return Check(self, step_request(next(iter(self._tests.values())).url))

    def _on_served_page(self, page: SessionPage) -> None:
        if not page.url or page.key in self._cleared_of_doubt:
            return
        evidence = self._evidence[_core.domain_of(page.url)]
        evidence.pages += 1
        evidence.served.append(page.url)
        if page.has_logout_link and not evidence.with_logout_link:
            evidence.with_logout_link = page.url

    def _on_doubt(self, retry: Retry) -> None:
        domain = _core.domain_of(retry.request.url)
        evidence = self._evidence.get(domain)
        if domain not in self._tests and evidence and evidence.may_test:
            evidence.served.rotate(-1)
            control = evidence.with_logout_link or evidence.served[-1]
            self._tests[domain] = _Test(control, had_logout_link=bool(evidence.with_logout_link))
        if test := self._tests.get(domain):
            test.doubts.append(retry)
        else:
            self._clear(retry)

    def on_answer(self, lease: OpenLease, answer: GateReport, now: float) -> None:
        domain, test = next(iter(self._tests.items()))
        if isinstance(answer, LoginAnswer) and (sign := _sign_of_end(test, answer)):
            raise CrawlError(
                f"the session at {domain} has ended: {test.url} {sign}. The job is saved. Go on with new "
                "--cookies or a new --header, or with --login. If the site has only changed, name what "
                "shows that you are logged in with --logged-in."
            )
        del self._tests[domain]
        self._evidence[domain].false_alarms += len(test.doubts)
        for retry in test.doubts:
            self._clear(retry)

    def _on_step_failure(self, retry: Retry, now: float) -> None:
        """Drops the test. The doubtful pages are fetched again, and bring another while tests are allowed."""
        domain = next(iter(self._tests))
        del self._tests[domain]
        self._evidence[domain].false_alarms += 1

    def _clear(self, retry: Retry) -> None:
        """Clears a page of doubt. One that was served is fetched again, since it lacks its items."""
        assert retry.result
        if retry.result.is_success:
            self._cleared_of_doubt.add(retry.request.key)
        else:
            self._confirmed[retry.request.key] = retry.result


def _sign_of_end(test: _Test, answer: LoginAnswer) -> str | None:
    if not answer.passes:
        return "was served before, and now asks for a login"
    if test.had_logout_link and (answer.status == 403 or answer.redirect):
        return "had a link to log out, and is now refused"
    if test.had_logout_link and answer.status == 200 and not answer.has_logout_link:
        return "had a link to log out, and now has none"
    return None


class ControlPages(StorePlugin):
    """Notes for each domain a page that had a link to log out, on which a later run tests its cookies."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def on_reports(self, reports: Sequence[Report]) -> None:
        pages = (each for each in reports if isinstance(each, SessionPage) and each.has_logout_link)
        latest = {_core.domain_of(page.url): page.key.hex() for page in pages if page.url}
        if not latest:
            return
        catalog = self._catalog
        keys: dict[str, str] = catalog.meta.get(_NAME, {})
        if new := {domain: key for domain, key in latest.items() if not _url_of(catalog, keys.get(domain))}:
            catalog.meta.set(_NAME, keys | new)


def find_controls(catalog: Catalog, settings: Settings, cookies: Iterable[Cookie]) -> dict[str, str | None]:
    """The domains to watch, each with its control page, if --exclude and robots.txt still allow that."""
    domains = _watched_domains(settings, catalog.scope.root_urls(one_per_host=True), cookies)
    keys: dict[str, str] = catalog.meta.get(_NAME, {})
    rules = settings.offsite_rules()

    def if_allowed(url: str | None) -> str | None:
        if not url or rules.refusal(url):
            return None
        robots_txt = b"" if settings.ignore_robots else catalog.site_files.latest(_core.origin_of(url))
        return None if _core.Robots(robots_txt, settings.user_agent).disallowing_rule(url) else url

    return {domain: if_allowed(_url_of(catalog, keys.get(domain))) for domain in domains}


def _watched_domains(settings: Settings, seeds: Iterable[str], cookies: Iterable[Cookie]) -> set[str]:
    """The seeds' domains for which the user has given cookies, or a header that may hold a credential."""
    if any(may_hold_credential(line.partition(":")[0]) for line in settings.header):
        return set(map(_core.domain_of, seeds))
    given = {_core.domain_of(f"http://{cookie.host}/") for cookie in cookies}
    tables = (settings.domains or {}).items()
    given.update(name for name, table in tables if any(map(may_hold_credential, table.get("headers", ()))))
    return given.intersection(map(_core.domain_of, seeds)) if given else given


def _url_of(catalog: Catalog, key: str | None) -> str | None:
    """The URL of a noted page. It is None if the page has since gone, or has been removed."""
    page = catalog.pages.get(bytes.fromhex(key)) if key else None
    return (page.location or page.url) if page and page.is_success else None
