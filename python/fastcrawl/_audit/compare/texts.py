"""Reads the main text of the pages for which its hash in the facts does not settle the matter.

Two texts may differ by mere noise: the sites' own addresses, what each site repeats, and the time of day.
"""

import functools
import hashlib
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._audit.compare.sites import Page, Site
from fastcrawl._catalog.exports import ArchivedResponse
from fastcrawl._content import responses
from fastcrawl._content.html_page import Selectors, Template
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._jobs.archived import ArchivedPages
from fastcrawl._jobs.templates import SiteTemplates
from fastcrawl._jobs.workers import Mapper
from fastcrawl._recrawl.appearance import Appearance
from fastcrawl._recrawl.noise import Clock
from fastcrawl.errors import ContentError

MIN_WORDS_TO_MATCH = 5
"""A shorter text, such as "Coming soon", does not show that two pages are one."""
MAX_QUOTED_CHARS = 60
_CONTEXT_WORDS = 3


class Version(NamedTuple):
    """What a worker needs in order to read a page."""

    url: str
    job: int
    """The index of its job."""
    response: ArchivedResponse | None
    fetched_at: str
    template: Template | None = None


class TextDifference(NamedTuple):
    old_url: str
    new_url: str
    detail: str | None
    """It is empty if the texts are alike, and None if one of them cannot be read."""


def version_of(page: Page, sites: Sequence[Site]) -> Version:
    archived = page.site.catalog.exports.record_of(page.record.key)
    return Version(page.url, sites.index(page.site), archived and archived[1], page.record.fetched_at)


def compare_texts(
    pairs: Callable[[], Iterable[tuple[Version, Version]]], sites: Sequence[Site], mapper: Mapper
) -> Iterator[TextDifference]:
    """Compares the old and the new version of each pair. `sites` begins with the old job and the new one."""
    if not any(pairs()):
        return
    with SiteTemplates(sites[0].catalog, mapper) as before, SiteTemplates(sites[1].catalog, mapper) as after:
        before.learn_sites(_core.origin_of(old.url) for old, _ in pairs())
        after.learn_sites(_core.origin_of(new.url) for _, new in pairs())
        inputs = ((_with_template(old, before), _with_template(new, after)) for old, new in pairs())
        compare = functools.partial(_compare, [ArchivedPages(site.catalog) for site in sites])
        yield from mapper(compare, inputs, _size_of)


def hashes_without_heading(
    pages: Iterable[Page], sites: Sequence[Site], mapper: Mapper
) -> Iterator[tuple[str, bytes | None]]:
    """Gives each page's URL with a hash of its main text but for its first heading, if any text is left."""
    inputs = ((version_of(page, sites), page.h1) for page in pages if page.h1)
    read = functools.partial(_hash_without_heading, [ArchivedPages(site.catalog) for site in sites])
    return mapper(read, inputs, lambda each: _size_of(each[:1]))


def without_origins(text: str, urls: Iterable[str]) -> str:
    """Takes the scheme, host and port of these URLs out of a text, also as JSON or a query writes them."""
    return _origin_pattern(frozenset(map(_core.origin_of, urls))).sub("", text)


@functools.lru_cache(64)
def _origin_pattern(origins: frozenset[str]) -> re.Pattern[str]:
    hosts = sorted((origin.partition("://")[2] for origin in origins), key=len, reverse=True)
    any_host = "|".join(re.escape(host).replace(":", "(?::|%3A)") for host in hosts)
    return re.compile(rf"(?:https?(?::(?:\\?/){{2}}|%3A%2F%2F))?(?:{any_host})", re.IGNORECASE)


def describe_change(old: str, new: str) -> str:
    """Quotes two texts from a little before the first word in which they differ."""
    old_words, new_words = old.split(), new.split()
    pairs = itertools.zip_longest(old_words, new_words)
    same = next((index for index, (before, after) in enumerate(pairs) if before != after), 0)
    start = max(0, same - _CONTEXT_WORDS)
    return f"{_quoted(old_words, start)} is now {_quoted(new_words, start)}"


def _quoted(words: list[str], start: int) -> str:
    text = " ".join(words[start : start + MAX_QUOTED_CHARS])
    if len(text) > MAX_QUOTED_CHARS:
        text = f"{text[:MAX_QUOTED_CHARS]}…"
    return f'"…{text}"' if start else f'"{text}"'


def _with_template(version: Version, templates: SiteTemplates) -> Version:
    return version._replace(template=templates.template_of(_core.origin_of(version.url)))


def _size_of(versions: Sequence[Version]) -> int:
    return sum(version.response.size for version in versions if version.response)


def _compare(archives: Sequence[ArchivedPages], pair: tuple[Version, Version]) -> TextDifference:
    old, new = pair
    urls = old.url, new.url
    old_body, new_body = (archives[version.job].body_if_any(version.response) for version in pair)
    if not old_body or not new_body:
        return TextDifference(*urls, None)
    old_text, new_text = _main_text(old_body, old.template), _main_text(new_body, new.template)
    if old_text is None or new_text is None:
        old_size, new_size = (len(body.response.body or b"") for body in (old_body, new_body))
        return TextDifference(*urls, f"another file, of {new_size:,} bytes instead of {old_size:,}")
    old_text, new_text = without_origins(old_text, urls), without_origins(new_text, urls)
    before = Appearance(old_text.splitlines(), [], Clock.of(old_body, old.fetched_at))
    after = Appearance(new_text.splitlines(), [], Clock.of(new_body, new.fetched_at))
    old_words, new_words = old_text.split(), new_text.split()
    if old_words == new_words or not after.differs_from(before):
        return TextDifference(*urls, "")
    counts = f"{len(new_words):,} words, from {len(old_words):,}"
    return TextDifference(*urls, f"{counts}: {describe_change(old_text, new_text)}")


def _hash_without_heading(
    archives: Sequence[ArchivedPages], page: tuple[Version, str]
) -> tuple[str, bytes | None]:
    version, heading = page
    body = archives[version.job].body_if_any(version.response)
    text = " ".join(((body and _main_text(body, None)) or "").split())
    words = without_origins(text.replace(heading, "", 1), [version.url]).split()
    if len(words) < MIN_WORDS_TO_MATCH:
        return version.url, None
    return version.url, hashlib.blake2b(" ".join(words).encode(errors="replace"), digest_size=16).digest()


def _main_text(body: Body, template: Template | None) -> str | None:
    """The main text, or all of a file that is text. It is None for any other file."""
    try:
        content, _ = responses.read(body, Selectors(), template)
    except ContentError:
        content = None
    if content:
        return content.text
    return body.text if body.encoding else None
