"""Decides whether a crawl can do without a group of URLs."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import StrEnum, auto

from fastcrawl._catalog.statistics import Visit
from fastcrawl._jobs.patterns.groups import Group, GroupKind, by_parameter
from fastcrawl._jobs.patterns.parameters import MAX_EXAMINED, MIN_PAGES, MOST, Role, role_of
from fastcrawl._jobs.patterns.urls import KnownPages, Url, spread
from fastcrawl._settings import Settings

MAX_PARAMETERS = 40
"""Only the most frequent parameters are judged. The others are taken to name pages."""
MIN_COPIES = 10
MAX_REGEX_CHARS = 400
_PAGE_IN_PATH = re.compile(r"/page[/-]?[0-9]+(?:/|\.html)?$")


class Verdict(StrEnum):
    """What the URLs of a group are to the crawl."""

    ITEMS = auto()
    LEADS_TO_ITEMS = auto()
    SEEDS = auto()
    """Some are seeds, or are listed in a sitemap."""
    PAGER = auto()
    CONTENT = auto()
    """Nothing shows that the site has these pages at other addresses too."""
    VARIANTS = auto()
    """They are other views, orders or selections of pages that have an address without the parameter."""
    COPIES = auto()

    @property
    def is_dispensable(self) -> bool:
        return self in (Verdict.VARIANTS, Verdict.COPIES)

    def describe(self) -> str:
        """A few words for people. There are none for ordinary content."""
        return _VERDICT_WORDS.get(self, "")


_VERDICT_WORDS = {
    Verdict.ITEMS: "gives items",
    Verdict.LEADS_TO_ITEMS: "may lead to items",
    Verdict.PAGER: "pages of a list",
    Verdict.VARIANTS: "variants of other pages",
    Verdict.COPIES: "copies of other pages",
}


class Judge:
    """Judges the groups of one sample."""

    def __init__(
        self, sample: Sequence[Url], settings: Settings, find_visit: Callable[[str], Visit | None]
    ) -> None:
        self._known = KnownPages(sample, find_visit)
        self._paginates = settings.paginate
        visits = [url.visit for url in sample if url.visit]
        self._wants_items = settings.extracts_items or any(visit.has_items for visit in visits)
        self._lists = {visit.referrer for visit in visits if visit.has_items}
        """The pages on which pages with items were found."""
        self._ways_to_items = _with_referrers(self._lists, visits)
        largest = sorted(by_parameter(sample), key=lambda group: -len(group.urls))[:MAX_PARAMETERS]
        self.parameters = [group for group in largest if len(group.urls) >= MIN_PAGES]
        self._roles = {
            _parameter_of(group): role_of(group.names[0], group.urls, self._known)
            for group in self.parameters
        }
        self._pagers: defaultdict[str, set[frozenset[str]]] = defaultdict(set)
        """For each list that has a pager: the sets of parameters with which that comes."""
        for url in sample:
            if self._has_pager(url):
                self._pagers[_list_of(url)].add(frozenset(url.parameters))
        self._verdicts = {_parameter_of(group): self._judge_parameter(group) for group in self.parameters}

    def verdict(self, group: Group) -> Verdict:
        if group.kind is GroupKind.PARAMETER:
            verdict = self._verdicts[_parameter_of(group)]
        else:
            verdict = self._judge_shape(group)
        if verdict.is_dispensable and self._paginates:
            return Verdict.LEADS_TO_ITEMS
        if verdict.is_dispensable and len(group.regex) > MAX_REGEX_CHARS:
            return Verdict.CONTENT
        return verdict

    def _judge_parameter(self, group: Group) -> Verdict:
        name, role = group.names[0], self._roles[_parameter_of(group)]
        if wanted := _as_wanted(group):
            return wanted
        if not role.is_optional:
            return self._as_way_to_items(group) or (Verdict.PAGER if role is Role.PAGER else Verdict.CONTENT)
        plain_pages = [self._plain_page(url) for url in spread(group.urls, MAX_EXAMINED)]
        if sum(page is not None for page in plain_pages) < MOST * len(plain_pages):
            return self._as_way_to_items(group) or Verdict.CONTENT
        if role is Role.ARRANGES_LIST and any(
            self._has_pager(url) and not self._has_pager_without(name, url) for url in group.urls
        ):
            return Verdict.PAGER
        if self._wants_items and self._may_lose_items(group, role, plain_pages):
            return Verdict.LEADS_TO_ITEMS
        return Verdict.VARIANTS

    def _judge_shape(self, group: Group) -> Verdict:
        host = group.urls[0].host
        verdicts = {self._verdicts.get((host, name)) for name in group.names}
        if wanted := _as_wanted(group):
            return wanted
        if Verdict.VARIANTS in verdicts:
            return Verdict.VARIANTS
        if way := self._as_way_to_items(group):
            return way
        if Verdict.PAGER in verdicts or all(_PAGE_IN_PATH.search(url.path) for url in group.urls):
            return Verdict.PAGER
        # One of them may be the original of the others. A parameter has a verdict of its own.
        visits = [url.success for url in group.urls if url.success]
        copies = sum(visit.is_copy for visit in visits)
        are_copies = not group.names and copies >= max(MIN_COPIES, len(visits) - 1)
        return Verdict.COPIES if are_copies and not _has_own_titles(visits) else Verdict.CONTENT

    def _as_way_to_items(self, group: Group) -> Verdict | None:
        return Verdict.LEADS_TO_ITEMS if any(url.text in self._ways_to_items for url in group.urls) else None

    def _may_lose_items(self, group: Group, role: Role, plain_pages: Sequence[Url | None]) -> bool:
        """A sorted list is often the first to show an item that the pager of the plain list reaches later."""
        if not any(url.success for url in group.urls):
            return True
        if role is Role.ARRANGES_LIST and not any(page and page.text in self._lists for page in plain_pages):
            return True
        return any(
            url.text in self._ways_to_items and not self._has_pager_without(group.names[0], url)
            for url in group.urls
        )

    def _plain_page(self, url: Url) -> Url | None:
        """Finds the page of which a URL is a variant: the one with only the parameters that name it."""
        plain = url.without(
            {name for name in url.parameters if self._role(url, name) is not Role.NAMES_PAGES}
        )
        return self._known.find(plain) or self._known.find_short_form(plain)

    def _role(self, url: Url, name: str) -> Role:
        return self._roles.get((url.host, name), Role.NAMES_PAGES)

    def _has_pager(self, url: Url) -> bool:
        return bool(_PAGE_IN_PATH.search(url.path)) or any(
            name == "p" or self._role(url, name) is Role.PAGER for name in url.parameters
        )

    def _has_pager_without(self, name: str, url: Url) -> bool:
        return any(name not in names for names in self._pagers.get(_list_of(url), ()))


def _list_of(url: Url) -> str:
    return _PAGE_IN_PATH.sub("", url.path).removesuffix("/")


def _parameter_of(group: Group) -> tuple[str, str]:
    return group.urls[0].host, group.names[0]


def wanted_as(visit: Visit) -> Verdict | None:
    """Gives the reason for which a page must not be left out, if its own record has one."""
    if visit.has_items:
        return Verdict.ITEMS
    if visit.was_picked:
        return Verdict.LEADS_TO_ITEMS
    return Verdict.SEEDS if visit.is_seed else None


def _as_wanted(group: Group) -> Verdict | None:
    reasons = {wanted_as(url.visit) for url in group.urls if url.visit}
    return next((verdict for verdict in Verdict if verdict in reasons), None)


def _has_own_titles(visits: Sequence[Visit]) -> bool:
    """Products may differ in so little but their names that they count as copies."""
    return len({visit.title for visit in visits}) > MOST * len(visits)


def _with_referrers(urls: set[str | None], visits: Sequence[Visit]) -> set[str]:
    """Gives these pages, and all by way of which they were found."""
    referrers = {visit.url: visit.referrer for visit in visits}
    found: set[str] = set()
    for url in urls:
        while url and url not in found:
            found.add(url)
            url = referrers.get(url)
    return found
