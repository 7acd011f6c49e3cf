"""Tells what a parameter does on a site: whether it names pages, or only varies pages that exist without it.

In doubt it names pages, since leaving out such a parameter would lose the site's content.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import unquote

from fastcrawl._items.pagination.steps import is_pager_name
from fastcrawl._jobs.patterns.urls import KnownPages, Url, spread

MAX_EXAMINED = 60
"""So many of a parameter's URLs are compared with other pages, and so many of its fetched ones."""
MIN_PAGES = 3
"""What holds for fewer pages or values may be chance."""
MOST = 0.5
NEARLY_ALL = 0.8
MAX_COUNTER_DIGITS = 6

_LIST_WORDS = re.compile(
    r"(?:product_list_)?(?:sort|order)(?:_?(?:by|dir|order))?|sorting|dir|limit|per_?page|page_?size"
    r"|.{0,20}(?:filter|facet).*|colou?r|size|brand|material|rating|(?:min_?|max_?)?price(?:_?min|_?max)?"
)
_VIEW_WORDS = re.compile(
    r"action|veaction|do|oldid|diff|curid|rev|replytocom|print|printable|share|returnto|returntoquery"
    r"|redirect_to|return_?url"
)
_CONTENT_WORDS = re.compile(r"p|title|lang|language|locale|hl")
"""Some sites number a list's pages with `p`, but WordPress names its posts with it."""


class Role(Enum):
    NAMES_PAGES = auto()
    PAGER = auto()
    ARRANGES_LIST = auto()
    """It sorts or filters a list."""
    VIEW = auto()
    """It gives another view of a page, such as an old revision, a form or a copy."""

    @property
    def is_optional(self) -> bool:
        return self in (Role.ARRANGES_LIST, Role.VIEW)


class _Pair(NamedTuple):
    """A fetched URL with the parameter, and the same without it, if the job knows that."""

    url: Url
    plain: Url | None

    @property
    def has_same_title(self) -> bool:
        plain = self.plain and self.plain.success
        return bool(plain and self.url.visit and self.url.visit.title == plain.title)

    @property
    def is_copy(self) -> bool:
        return bool(self.url.visit and self.url.visit.is_copy)


def role_of(name: str, urls: Sequence[Url], known: KnownPages) -> Role:
    """Judges a parameter by its name and by the URLs of one host that have it."""
    word = unquote(name).lower()
    if _CONTENT_WORDS.fullmatch(word):
        return Role.NAMES_PAGES
    evidence = _Evidence(name, urls, known)
    if is_pager_name(word) and evidence.has_digits():
        return Role.PAGER
    if evidence.combines_freely():
        return Role.ARRANGES_LIST
    if evidence.gives_titles():
        return Role.NAMES_PAGES
    if _LIST_WORDS.fullmatch(word) and (evidence.fetched or evidence.is_on_many_pages()):
        return Role.ARRANGES_LIST
    if _VIEW_WORDS.fullmatch(word) and evidence.is_on_many_pages():
        return Role.VIEW
    return Role.VIEW if evidence.gives_copies() or evidence.varies_known_pages() else Role.NAMES_PAGES


class _Evidence:
    """What a sample shows of one parameter."""

    def __init__(self, name: str, urls: Sequence[Url], known: KnownPages) -> None:
        self._name = name
        self._known = known
        self._count = len(urls)
        self._values = {url.parameters[name] for url in urls}
        self._pages = len({(url.path, frozenset(self._others(url))) for url in urls})
        """The number of distinct URLs that are left without the parameter."""
        self._examined = spread(urls, MAX_EXAMINED)
        successes = spread([url for url in urls if url.success], MAX_EXAMINED)
        self.fetched = [_Pair(url, self._plain(url)) for url in successes]

    def has_digits(self) -> bool:
        """Whether most values are numbers or cursors, and not words as in `?page=about`."""
        return sum(any(map(str.isdigit, value)) for value in self._values) >= MOST * len(self._values)

    def is_on_many_pages(self) -> bool:
        return self._pages >= MIN_PAGES

    def combines_freely(self) -> bool:
        """Whether it is a facet: its values come with many others, and each also works without those."""
        if self._count < MIN_PAGES * len(self._values) or self._pages < len(self._values) / 2:
            return False
        return sum(map(self._is_combination, self._examined)) >= NEARLY_ALL * len(self._examined)

    def gives_titles(self) -> bool:
        """Whether its values are what gives pages their titles, as with `?id=` on a script."""
        titles = {pair.url.visit.title for pair in self.fetched if pair.url.visit and not pair.has_same_title}
        titles -= {None}
        return bool(titles) and len(titles) >= MOST * len(self.fetched) and len(self._values) > self._pages

    def gives_copies(self) -> bool:
        copies = sum(pair.is_copy and pair.has_same_title for pair in self.fetched)
        return copies >= max(MIN_PAGES, NEARLY_ALL * len(self.fetched))

    def varies_known_pages(self) -> bool:
        """Whether the same values recur on many pages that exist without it, as cgit's `?id=` does."""
        # Numbers recur by chance, as chapters or as the ids of several tables do.
        if all(value.isdecimal() and len(value) <= MAX_COUNTER_DIGITS for value in self._values):
            return False
        if not self.is_on_many_pages() or self._count < 2 * len(self._values):
            return False
        compared = [pair for pair in self.fetched if pair.plain and pair.plain.success]
        alike = [pair for pair in compared if pair.has_same_title or pair.is_copy]
        pages = {pair.plain.text for pair in alike if pair.plain}
        return len(pages) >= MIN_PAGES and len(alike) >= MOST * len(compared)

    def _plain(self, url: Url) -> Url | None:
        plain = url.without([self._name])
        return self._known.find(plain) or self._known.find_short_form(plain)

    def _others(self, url: Url) -> list[tuple[str, str]]:
        return [(name, value) for name, value in url.parameters.items() if name != self._name]

    def _is_combination(self, url: Url) -> bool:
        """Whether the job knows the URL without this parameter, and also without one of the others."""
        others = spread([name for name, _ in self._others(url) if not is_pager_name(name)], MIN_PAGES)
        return bool(others and self._known.find(url.without([self._name]))) and any(
            self._known.find(url.without([other])) for other in others
        )
