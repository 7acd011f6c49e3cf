"""Decides what has become of each page of the old site."""

import functools
import pickle
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._audit.checks.findings import Check, Findings
from fastcrawl._audit.compare import outcomes
from fastcrawl._audit.compare.mapping import AddressMap
from fastcrawl._audit.compare.new_pages import NewPages
from fastcrawl._audit.compare.routes import Route, route_of
from fastcrawl._audit.compare.sites import Page, Site
from fastcrawl._audit.compare.texts import (
    Version,
    compare_texts,
    describe_change,
    hashes_without_heading,
    version_of,
    without_origins,
)
from fastcrawl._audit.facts.schema import NotIndexable
from fastcrawl._files.temporary import Scratch
from fastcrawl._jobs.workers import Mapper
from fastcrawl._model.reasons import HARMFUL, Placeholder, SkipReason

_TABLES = """
    CREATE TABLE losses (url TEXT PRIMARY KEY, loss BLOB, is_found INTEGER DEFAULT 0);
    CREATE TABLE other_texts (versions BLOB);
    CREATE TABLE unrequested (url TEXT UNIQUE);"""
_LEFT_OUT_BY_USER = HARMFUL | {
    SkipReason.EXCLUDED,
    SkipReason.NOT_INCLUDED,
    SkipReason.REMOVED,
    SkipReason.LOGIN_PAGE,
}
_FIELDS = (
    ("title", outcomes.ChangedTitle),
    ("description", outcomes.ChangedDescription),
    ("h1", outcomes.ChangedH1),
)
_INDEX_FILE = re.compile(r"https?://[^/]+/(?:(?:index|default|home)(?:\.\w+)?/?)?", re.IGNORECASE)
_HOME_PAGES_KEPT = 64


class _Loss(NamedTuple):
    outcome: type[Check]
    detail: str
    target: str = ""


class Comparer(Scratch):
    """Compares the jobs, and keeps the findings in a temporary database."""

    def __init__(self, old: Site, new_sites: Sequence[Site], addresses: AddressMap) -> None:
        """The first of `new_sites` is the crawl of the new site. The others have requested more of it."""
        super().__init__(_TABLES)
        self.findings = Findings(self.db, outcomes.OUTCOMES)
        self.compared = 0
        """The number of pages of the old site."""
        self.unread = 0
        """The number of pages whose text could not be compared."""
        self._old = old
        self._new = new_sites[0]
        self._new_sites = new_sites
        self._sites = [old, *new_sites]
        self._addresses = addresses
        self._home_of = functools.lru_cache(_HOME_PAGES_KEPT)(self._find_home)

    def run(self, excluded: _core.Rules, mapper: Mapper) -> None:
        """Compares all pages but those whose URLs the rules exclude."""
        with NewPages(self._new.pages()) as new_pages:
            for old in self._old.pages():
                if excluded.is_excluded(old.url):
                    new_pages.match(self._route(self._addresses.expected(old.url)).last_url)
                else:
                    self.compared += 1
                    self._judge(old, new_pages)
            self._report_losses(new_pages, mapper)
            urls = (url for url in new_pages.others() if not excluded.is_excluded(url))
            self.findings.add(outcomes.New(), ((url, "", "") for url in urls))
        for old_url, new_url, detail in compare_texts(self._other_texts, self._sites, mapper):
            if detail is None:
                self.unread += 1
            elif detail:
                self._add(outcomes.ChangedText, old_url, detail, new_url)

    def unrequested(self) -> Iterator[str]:
        """The addresses on the new site whose answers would settle what is not known."""
        return (url for (url,) in self.db.execute("SELECT url FROM unrequested ORDER BY rowid"))

    def _judge(self, old: Page, new_pages: NewPages) -> None:
        planned = self._route(self._addresses.expected(old.url))
        route = self._route_of_visitor(old, planned)
        if not route.was_requested and (twin := new_pages.with_other_tokens(route.start, old)):
            route = planned = self._route(twin)
        if loss := self._loss(old, route, planned):
            if route is not planned and planned.page and not self._loss(old, planned, planned):
                self._report_lost_address(old, loss, f"it is mapped to {planned.page.url}", planned.page)
                new_pages.match(planned.page.url)
            else:
                self.db.execute(
                    "INSERT OR IGNORE INTO losses VALUES (?, ?, 0)", (old.url, pickle.dumps(loss))
                )
        elif route.page:
            self._report_move(old, route, planned)
            new_pages.match(route.page.url)
            self._compare_pages(old, route.page)
        else:
            self._report_unrequested(old, route)

    def _route(self, url: str) -> Route:
        return route_of(url, self._new_sites)

    def _route_of_visitor(self, old: Page, planned: Route) -> Route:
        """What a request for the old address gets. If no job has sent one, the mapping is taken on trust."""
        address = self._addresses.on_new_site(old.url)
        for url in dict.fromkeys((old.url, address)):
            if url == planned.start:
                return planned
            # The old site may still be up beside the new one, so there only a redirect says anything.
            if (route := self._route(url)).hops or (route.was_requested and url == address):
                return route
        self._want(address)
        return planned

    def _loss(self, old: Page, route: Route, planned: Route) -> _Loss | None:
        """How a route fails to lead to the page, if it does."""
        hops, end, new = route.describe_hops(), route.end, route.page
        then = f"{hops}, then " if hops else ""
        if route.is_loop:
            return _Loss(outcomes.LostInLoop, f"{route.start} is in a loop, or has too many redirects")
        if not end:
            if self._new.facts.is_complete and not route.hops and not self._new.skip_reason(route.start):
                self._want(route.start)
                return _Loss(outcomes.LostUnlinked, "not requested")
            return None
        if not new:
            return _Loss(outcomes.Lost, f"{then}{end.error or f'status {end.status}'}", route.last_url)
        if new.is_soft_404:
            return _Loss(outcomes.LostSoft404, f'{then}"{new.title or new.h1}"', new.url)
        if end.placeholder == Placeholder.LOGIN and old.record.placeholder != Placeholder.LOGIN:
            return _Loss(outcomes.LostSoft404, f"{then}a form to log in", new.url)
        if hops and new.url != planned.start and self._is_home(new, old) and not self._was_home(old, new):
            return _Loss(outcomes.LostToHome, hops, new.url)
        return None

    def _is_home(self, new: Page, old: Page) -> bool:
        """Whether a page is what the old site's home page has become, or is the new site's."""
        origins = (_core.origin_of(old.url), self._new.origin)
        return any(new.url == self._home_of(origin) for origin in origins if origin)

    def _find_home(self, origin: str) -> str:
        return self._route(self._addresses.on_new_site(f"{origin}/")).last_url

    def _was_home(self, old: Page, new: Page) -> bool:
        if _INDEX_FILE.fullmatch(old.url) or (old.text_hash and old.text_hash == new.text_hash):
            return True
        return old.url == route_of(f"{_core.origin_of(old.url)}/", [self._old]).last_url

    def _report_losses(self, new_pages: NewPages, mapper: Mapper) -> None:
        """Reports the lost pages, after looking for each among those that no old address leads to."""
        for old in self._lost_pages():
            if url := new_pages.with_same_text(old):
                self._report_found(old.url, url, "the same text", new_pages)
            elif url := new_pages.with_same_title(old):
                self._report_found(old.url, url, "the same title", new_pages)
        if any(self._lost_pages()) and any(new_pages.others()):
            others = filter(None, map(self._new.page_at, new_pages.others()))
            new_pages.add_body_hashes(hashes_without_heading(others, self._sites, mapper))
            for old_url, body_hash in hashes_without_heading(self._lost_pages(), self._sites, mapper):
                if url := new_pages.with_same_body(body_hash):
                    self._report_found(old_url, url, "its text under another heading", new_pages)
        for url, pickled in self.db.execute("SELECT url, loss FROM losses WHERE NOT is_found"):
            outcome, detail, target = pickle.loads(pickled)
            self._add(outcome, url, detail, target)

    def _lost_pages(self) -> Iterator[Page]:
        urls = (url for (url,) in self.db.execute("SELECT url FROM losses WHERE NOT is_found"))
        return filter(None, map(self._old.page_at, urls))

    def _report_found(self, old_url: str, new_url: str, evidence: str, new_pages: NewPages) -> None:
        old, new = self._old.page_at(old_url), self._new.page_at(new_url)
        if old and new:
            loss = self.value("UPDATE losses SET is_found = 1 WHERE url = ? RETURNING loss", old_url)
            new_pages.note_found(new_url)
            self._report_lost_address(old, pickle.loads(loss), f"{evidence} is at {new_url}", new)

    def _report_lost_address(self, old: Page, loss: _Loss, where: str, new: Page) -> None:
        # An address that was not requested may have its redirect already.
        outcome = loss.outcome if loss.outcome is outcomes.LostUnlinked else outcomes.LostAddress
        self._add(outcome, old.url, f"{loss.detail}; {where}", new.url)
        self._compare_pages(old, new)

    def _report_move(self, old: Page, route: Route, planned: Route) -> None:
        hops, target = route.describe_hops(), route.last_url
        is_mapped = planned.start != self._addresses.on_new_site(old.url)
        is_off_map = is_mapped and target != planned.last_url
        if is_off_map:
            detail = f"{hops or 'no redirect'}; it is mapped to {planned.start}"
            self._add(outcomes.MovedOffMap, old.url, detail, target)
        if route.is_temporary:
            self._add(outcomes.MovedTemporarily, old.url, hops, target)
        if len(route.hops) > 1:
            self._add(outcomes.MovedByChain, old.url, hops, target)
        elif route.hops and not route.is_temporary and not is_off_map:
            self._add(outcomes.Moved, old.url, hops, target)

    def _report_unrequested(self, old: Page, route: Route) -> None:
        """Reports a page whose route ends at an address that the crawl has skipped, or has not come to."""
        url, hops = route.last_url, route.describe_hops()
        reason = self._new.skip_reason(url)
        which = f"{hops}, which is " if hops else ""
        if reason == SkipReason.ROBOTS:
            rule = self._new.robots_rule(url) or "robots.txt"
            self._add(outcomes.NowDisallowed, old.url, f"{which}forbidden by {rule}", url)
        elif reason in _LEFT_OUT_BY_USER:
            self._add(outcomes.LeftOut, old.url, f"{which}skipped as {reason}", url)
        elif reason == SkipReason.OUT_OF_SCOPE and hops:
            self._add(outcomes.MovedOutOfScope, old.url, hops, url)
        elif not hops and not self._new.catalog.scope.has_root_on_host_of(url) and reason:
            detail = f"the new job does not crawl {_core.origin_of(url)}; --map says where its pages are"
            self._add(outcomes.Unverified, old.url, detail, f"{_core.origin_of(url)}/")
        else:
            self._want(url)
            why = f"skipped as {reason}" if reason else "not requested"
            self._add(outcomes.Unverified, old.url, f"{which}{why}", url)

    def _compare_pages(self, old: Page, new: Page) -> None:
        if not old.not_indexable:
            self._report_indexing(old, new)
        # Without a body, only the title is known.
        is_read_alike = (old.words is None) == (new.words is None)
        for name, outcome in _FIELDS if is_read_alike else _FIELDS[:1]:
            values = [getattr(page, name) or "" for page in (old, new)]
            before, after = (without_origins(value, (old.url, new.url)).split() for value in values)
            if before != after:
                self._add(outcome, old.url, describe_change(*values), new.url)
        if old.text_hash and new.text_hash:
            if old.text_hash != new.text_hash:
                versions = version_of(old, self._sites), version_of(new, self._sites)
                self.db.execute("INSERT INTO other_texts VALUES (?)", (pickle.dumps(versions),))
        elif {old.record.body, new.record.body} != {"content_type"}:
            self.unread += 1

    def _report_indexing(self, old: Page, new: Page) -> None:
        if new.not_indexable == NotIndexable.NOINDEX:
            self._add(outcomes.NowNoindex, old.url, "", new.url)
        elif new.not_indexable == NotIndexable.CANONICAL:
            self._add(outcomes.NowCanonicalElsewhere, old.url, f"it is {new.canonical}", new.url)
        if (rule := self._new.robots_rule(new.url)) and not self._old.robots_rule(old.url):
            self._add(outcomes.NowDisallowed, old.url, f"forbidden by {rule}", new.url)

    def _other_texts(self) -> Iterator[tuple[Version, Version]]:
        return (pickle.loads(versions) for (versions,) in self.db.execute("SELECT versions FROM other_texts"))

    def _want(self, url: str) -> None:
        """Notes an address to request, unless the new crawl would have refused it."""
        reason = self._new.skip_reason(url)
        if reason not in _LEFT_OUT_BY_USER and reason != SkipReason.ROBOTS:
            self.db.execute("INSERT OR IGNORE INTO unrequested VALUES (?)", (url,))

    def _add(self, outcome: type[Check], url: str, detail: str, target: str) -> None:
        self.findings.add(outcome(), [(url, detail, target)])
