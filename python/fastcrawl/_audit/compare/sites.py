"""One side of a comparison: a job's records, with the facts of their pages."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._audit.checks.not_found import MAX_ERROR_PAGE_WORDS, says_not_found
from fastcrawl._audit.facts.database import Facts
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._jobs import saved_settings
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.spelling import is_spelt_as
from fastcrawl._store.admission.links import rules_with_scope

_FACTS = "description, h1, words, text_hash, not_indexable, canonical"
_IS_GOOD = "kind = 'page' AND method = 'GET' AND status BETWEEN 200 AND 299 AND error IS NULL"
_ROBOTS_FILES_KEPT = 64


class Page(NamedTuple):
    """A successful record, with its facts."""

    site: "Site"
    record: StoredPage
    description: str | None = None
    h1: str | None = None
    words: int | None = None
    """It is None unless the page's HTML has been read."""
    text_hash: bytes | None = None
    not_indexable: str | None = None
    canonical: str | None = None

    @property
    def url(self) -> str:
        """The address that served it. A record also covers a redirect to another spelling of its URL."""
        return self.record.location or self.record.url

    @property
    def title(self) -> str | None:
        return self.record.title

    @property
    def is_soft_404(self) -> bool:
        is_short = (self.words or 0) <= MAX_ERROR_PAGE_WORDS
        return is_short and (says_not_found(self.title) or says_not_found(self.h1))


class Site:
    """A job that is open for a comparison."""

    def __init__(self, catalog: Catalog, facts: Facts) -> None:
        self.catalog = catalog
        self.facts = facts
        self.settings = saved_settings.settings_of(catalog)
        self._rules = rules_with_scope(catalog, self.settings)
        self._robots_of = functools.lru_cache(_ROBOTS_FILES_KEPT)(self._read_robots)

    def pages(self) -> Iterator[Page]:
        """The pages and files that were served, without assets and soft 404s."""
        for url, *facts in self.facts.db.execute(f"SELECT url, {_FACTS} FROM pages WHERE {_IS_GOOD}"):
            if (record := self.record(url)) and not (page := Page(self, record, *facts)).is_soft_404:
                yield page

    def page(self, record: StoredPage) -> Page:
        facts = self.facts.db.execute(f"SELECT {_FACTS} FROM records WHERE id = ?", (record.id,)).fetchone()
        return Page(self, record, *facts or ())

    def page_at(self, url: str) -> Page | None:
        record = self.record(url)
        return self.page(record) if record else None

    def record(self, url: str) -> StoredPage | None:
        """The record of this very spelling. Another's serves only if the crawl took them for one page."""
        key = self.catalog.exact_key_of(self._rules, url)
        if record := self.catalog.pages.get(key):
            return record
        skipped = self.catalog.skipped.get(key)
        is_alias = skipped and skipped.reason == SkipReason.ALIAS
        return self.catalog.pages.get(self._rules.key(url)) if is_alias else None

    def is_same_address(self, url: str, other: str) -> bool:
        return is_spelt_as(self._rules, url, other)

    def skip_reason(self, url: str) -> str | None:
        """Why the crawl did not request a URL, or would not have. It is None if nothing stood in the way."""
        if skipped := self.catalog.skipped.get(self.catalog.exact_key_of(self._rules, url)):
            return skipped.reason
        return self._rules.refusal(url) or (SkipReason.ROBOTS if self.robots_rule(url) else None)

    def robots_rule(self, url: str) -> str | None:
        """The line of robots.txt that forbids a URL, if one does."""
        rule = self._robots_of(_core.origin_of(url)).disallowing_rule(url)
        return rule and f"robots.txt, line {rule[0]}: {rule[1]}"

    @functools.cached_property
    def origin(self) -> str | None:
        """The origin of all the pages, or else that of all the seeds. It is None if there are several."""
        urls = (url for (url,) in self.facts.db.execute(f"SELECT url FROM pages WHERE {_IS_GOOD}"))
        return _only(map(_core.origin_of, urls)) or _only(self.catalog.scope.seed_origins())

    def _read_robots(self, origin: str) -> _core.Robots:
        return _core.Robots(self.catalog.site_files.latest(origin), self.settings.user_agent)


def _only(values: Iterator[str]) -> str | None:
    """The value that all of them are, if there is one."""
    first = next(values, None)
    return first if all(value == first for value in values) else None
