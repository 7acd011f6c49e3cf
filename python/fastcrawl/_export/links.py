"""Gives every link of a job that was crawled with --check-links a verdict, by following its stored result."""

import functools
import re
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum, auto
from typing import NamedTuple

import msgpack

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import SUCCESSES, Row
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._catalog.redirects import follow, redirect_target, walk
from fastcrawl._catalog.sitemaps_and_checks import StoredCheck
from fastcrawl._export.purposes import UsageFilter
from fastcrawl._export.records import Context
from fastcrawl._files.temporary import ScratchSet
from fastcrawl._jobs.anchors import anchors_of, has_links
from fastcrawl._jobs.saved_settings import settings_of
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import MAX_REDIRECTS, Kind
from fastcrawl._settings import Settings
from fastcrawl._store.admission.links import CHECKED_REASONS
from fastcrawl.errors import UsageError

COLUMNS = {"source": str, "target": str, "text": str, "verdict": str, "status": int, "error": str}
CACHED_TARGETS = 10_000
_REFUSING_STATUSES = (401, 402, 403, 407, 429, 999)
"""A site that turns a crawler away with one of these may well serve a person."""


class Verdict(StrEnum):
    OK = auto()
    BROKEN = auto()
    UNVERIFIED = auto()


class Target(NamedTuple):
    """What lies at the end of a link's redirects."""

    verdict: Verdict
    status: int | None = None
    error: str | None = None
    """The error, or else the reason why the target was not requested."""

    def row(self, source: str, url: str, text: str = "") -> Row:
        """The row of one link to this target."""
        return {"source": source, "target": url, "text": text, **self._asdict()}


def verdict(status: int | None, error: str | None) -> Verdict:
    if status in _REFUSING_STATUSES or error in ("challenge", "proxy", "crashed", "headers_too_large"):
        return Verdict.UNVERIFIED
    return Verdict.OK if status and (status < 300 or (status < 400 and not error)) else Verdict.BROKEN


def is_worth_telling(row: Row) -> bool:
    """Whether a link needs a mention. It does not if it is good, no web link, or excluded by the user."""
    return row["verdict"] is not Verdict.OK and row["error"] not in (SkipReason.NOT_HTTP, SkipReason.EXCLUDED)


def is_mail_address(url: str) -> bool:
    """Whether it is the link that Cloudflare puts in the place of a mailto, and a script turns back."""
    return url.endswith("/cdn-cgi/l/email-protection")


class LinkChecker:
    """Judges the links of one job by the stored results of their targets."""

    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self._catalog = catalog
        self._settings = settings
        self._rules = settings.rules()
        self._exact_key = functools.partial(catalog.exact_key_of, self._rules)
        self.target_of = functools.lru_cache(CACHED_TARGETS)(self._follow)

    def rows(self) -> Iterator[Row]:
        for source, anchors in anchors_of(self._catalog, self._settings):
            for url, text, is_url in msgpack.unpackb(anchors):
                target = self.target_of(url) if is_url else target_of_non_url(url)
                yield target.row(source, url, text)
        for sitemap, url in self._catalog.sitemaps.doubtful_entries():
            yield self.target_of(url).row(sitemap, url)
        for each in self._catalog.sitemaps.failures():
            is_unverified = verdict(each.status, each.error) is Verdict.UNVERIFIED
            target = Target(Verdict.UNVERIFIED if is_unverified else Verdict.BROKEN, each.status, each.error)
            yield target.row(each.referrer or each.url, each.url)

    def final_key(self, url: str) -> bytes:
        """The key of the record at the end of a URL's redirects. It is empty if the URL has none."""
        pages = list(follow(self._catalog, self._rules, url))
        return pages[-1].key if pages else b""

    def _follow(self, url: str) -> Target:
        if is_mail_address(url):
            return Target(Verdict.UNVERIFIED, error=SkipReason.NOT_HTTP)
        hops = list(walk(url, self._result_of, _onward))
        if not (unfollowed := _onward(hops[-1]) if hops else url):
            return Target(verdict(hops[-1].status, hops[-1].error), hops[-1].status, hops[-1].error)
        if len(hops) <= MAX_REDIRECTS:
            return Target(Verdict.UNVERIFIED, error=self._why_not_requested(unfollowed))
        # If a cookie was set on the way, a browser might get out of the loop.
        has_cookies = any(isinstance(hop, StoredCheck) and hop.has_cookies for hop in hops)
        return Target(Verdict.UNVERIFIED if has_cookies else Verdict.BROKEN, hops[-1].status, "redirect_loop")

    def _result_of(self, url: str) -> StoredPage | StoredCheck | None:
        page = self._catalog.pages.get(self._exact_key(url))
        return page or self._catalog.checks.get(self._exact_key(url, Kind.CHECK))

    def _why_not_requested(self, url: str) -> str:
        for key in (self._exact_key(url, Kind.CHECK), self._exact_key(url)):
            if (skipped := self._catalog.skipped.get(key)) and skipped.reason not in CHECKED_REASONS:
                return skipped.reason
        return SkipReason.EXCLUDED if self._rules.is_excluded(url) else "not_fetched"


def _onward(hop: StoredPage | StoredCheck) -> str | None:
    return None if hop.error else redirect_target(hop)


class LinkRows:
    """The rows of `export --links`."""

    def __init__(self, usage: UsageFilter, context: Context) -> None:
        catalog = usage.catalog
        if not has_links(catalog, settings := settings_of(catalog)):
            job = f"the job in {catalog.folder}"
            raise UsageError(f"{job} has kept no links; crawl into a new one with --check-links.")
        self._checker = LinkChecker(catalog, settings)
        self._usage = usage
        self._context = context
        self.summary = ""

    def __iter__(self) -> Iterator[Row]:
        statuses, only_broken = self._context.options.which.statuses, self._context.options.broken
        verdicts: Counter[str] = Counter()
        for row in self._context.show_progress(self._allowed_rows(), "links", None):
            verdicts[row["verdict"]] += 1
            is_wanted = row["verdict"] == Verdict.BROKEN or not only_broken
            if is_wanted and (not statuses or row["status"] in statuses):
                yield row
        broken, unverified = verdicts[Verdict.BROKEN], verdicts[Verdict.UNVERIFIED]
        self.summary = f"{verdicts.total():,} links: {broken:,} broken, {unverified:,} unverified"

    def _allowed_rows(self) -> Iterator[Row]:
        """Leaves out the links on refused pages. A link to such a page is part of its source, and stays."""
        if not self._usage.purpose:
            yield from self._checker.rows()
            return
        with ScratchSet() as refused:
            for page, response, is_refused in self._usage.judged(SUCCESSES):
                if is_refused:
                    refused.update(filter(None, (page["url"], page["location"], response and response.url)))
            yield from (row for row in self._checker.rows() if row["source"] not in refused)


def target_of_non_url(href: str) -> Target:
    if re.match(r"\s*(?!https?:)[a-z][a-z\d+.-]*:", href, re.IGNORECASE):
        return Target(Verdict.UNVERIFIED, error=SkipReason.NOT_HTTP)
    return Target(Verdict.BROKEN, error=SkipReason.INVALID_URL)
