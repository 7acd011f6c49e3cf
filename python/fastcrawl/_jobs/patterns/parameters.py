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


def _have_own_titles(pairs: Sequence[_Pair]) -> bool:
    titles = {pair.url.visit.title for pair in pairs if pair.url.visit and not pair.has_same_title} - {None}
    return bool(titles) and len(titles) >= MOST * len(pairs)


def role_of(name: str, urls: Sequence[Url], known: KnownPages) -> Role:
    """Judges a parameter by its name and by the URLs of one host that have it."""
    word = unquote(name).lower()
    if _CONTENT_WORDS.fullmatch(word):
        return Role.NAMES_PAGES
    evidence = _Evidence(name, urls, known)
    if is_pager_name(word) and evidence.has_digits():
        return Role.PAGER
    is_list_word = bool(_LIST_WORDS.fullmatch(word))
    if evidence.varies_known_paths():
        return Role.ARRANGES_LIST if is_list_word else Role.VIEW
    # A page's id combines freely with a language or a skin, but seldom with two such parameters at once.
    gives_titles = evidence.gives_titles()
    if evidence.combines_freely() and (is_list_word or not gives_titles or evidence.comes_with_several()):
        return Role.ARRANGES_LIST
    if gives_titles:
        return Role.NAMES_PAGES
    if is_list_word and (evidence.fetched or evidence.is_on_many_pages()):
        return Role.ARRANGES_LIST
    if _VIEW_WORDS.fullmatch(word) and evidence.is_on_many_pages():
        return Role.VIEW
    return Role.VIEW if evidence.gives_copies() else Role.NAMES_PAGES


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
        successes = [url for url in urls if url.success]
        self._fetched_alone = [url for url in successes if len(url.parameters) == 1]
        self._one_for_each_path = list({url.path: url for url in successes}.values())
        self.fetched = [_Pair(url, self._plain(url)) for url in spread(successes, MAX_EXAMINED)]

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

    def comes_with_several(self) -> bool:
        return sum(len(url.parameters) > 2 for url in self._examined) >= MOST * len(self._examined)

    def gives_titles(self) -> bool:
        """Whether its values are what gives pages their titles, as with `?id=` on a script."""
        if len(self._values) > self._pages and _have_own_titles(self.fetched):
            return True
        # Views of those pages, which all have the parameter too, may far outnumber them.
        alone = [_Pair(url, self._plain(url)) for url in spread(self._fetched_alone, MAX_EXAMINED)]
        values = {pair.url.parameters[self._name] for pair in alone}
        return len(values) > len({pair.url.path for pair in alone}) and _have_own_titles(alone)

    def gives_copies(self) -> bool:
        copies = sum(pair.is_copy and pair.has_same_title for pair in self.fetched)
        return copies >= max(MIN_PAGES, NEARLY_ALL * len(self.fetched))

    def varies_known_paths(self) -> bool:
        """Whether the same values recur on many paths that exist without it, as cgit's `?id=` does."""
        # Numbers recur by chance, as chapters or as the ids of several tables do.
        if all(value.isdecimal() and len(value) <= MAX_COUNTER_DIGITS for value in self._values):
            return False
        if self._count < 2 * len(self._values):
            return False
        # Each path has one vote, since a crawl may fetch hundreds of one path's URLs in a row.
        pairs = [_Pair(url, self._plain(url)) for url in spread(self._one_for_each_path, MAX_EXAMINED)]
        compared = [pair for pair in pairs if pair.plain and pair.plain.success]
        alike = sum(pair.has_same_title for pair in compared)
        return alike >= max(MIN_PAGES, MOST * len(compared))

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
