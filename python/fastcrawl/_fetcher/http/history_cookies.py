"""Recognizes the cookies in which a site lists the pages that a visitor has seen, so that none is sent back.

With one, a page would show a list such as "Recently viewed" that follows the order of the crawl.
"""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from fastcrawl import _core
from fastcrawl._model.cookies import Cookie
from fastcrawl._model.request import Kind, Request

MAX_KNOWN = 10_000
_NAME = re.compile(
    r"history|recent(?:ly)?(?:\b|_|view|visit|seen|prod|item|page)|last[-_]?(?:viewed|visited)"
    r"|(?:viewed|visited|seen)[-_]?(?:prod|item|page|post|article|ids)|^viewed$",
    re.IGNORECASE,
)
_KINDS = (Kind.PAGE, Kind.BARE_SEED, Kind.LISTED, Kind.NEXT_PAGE, Kind.ITEM)
"""The user's own requests may depend on any cookie."""


def is_named_like_history(cookie: Cookie) -> bool:
    return bool(_NAME.search(cookie.name))


class HistoryCookies:
    """Knows a history cookie by its name, or because a page has added itself to the list that it holds."""

    def __init__(self) -> None:
        self._known: set[tuple[str, str]] = set()
        """The domain and the name of each."""

    def expire(self, request: Request, sent: str, cookies: Sequence[Cookie]) -> tuple[Cookie, ...]:
        """Takes a page's request, its Cookie header and the cookies that the page set. Gives those to keep.

        A history is kept as expired, so that it also leaves the jars of the other Fetchers.
        """
        if request.kind not in _KINDS or not request.is_repeatable:
            return tuple(cookies)
        domain, before = _core.domain_of(request.url), _values_in(sent)
        kept = []
        for cookie in cookies:
            if is_named_like_history(cookie) or _has_grown(
                before.get(cookie.name, ""), cookie.value, request.url
            ):
                if len(self._known) >= MAX_KNOWN:
                    self._known.clear()
                self._known.add((domain, cookie.name))
            kept.append(cookie._replace(expires_at=0.0) if (domain, cookie.name) in self._known else cookie)
        return tuple(kept)

    def names_in(self, request: Request, header: str) -> set[str]:
        """The histories in a request's Cookie header."""
        if not self._known or not header or request.kind not in _KINDS or not request.is_repeatable:
            return set()
        domain = _core.domain_of(request.url)
        return {name for name in _values_in(header) if (domain, name) in self._known}


def _values_in(header: str) -> dict[str, str]:
    return {name: value for name, _, value in (pair.partition("=") for pair in header.split("; "))}


def _has_grown(old: str, new: str, url: str) -> bool:
    """Whether a list has gained, at either end, only a number or words of the page's own address."""
    before, after = _words(old), _words(new)
    count = len(before)
    if not 0 < count < len(after) or "=" in unquote(new):
        return False
    if after[:count] == before:
        added = after[count:]
    elif after[-count:] == before:
        added = after[:-count]
    else:
        return False
    return (len(added) == 1 and added[0].isdigit()) or set(added) <= set(_words(url))


def _words(text: str) -> list[str]:
    """Splits a text into words. Python's servers write a comma in a cookie as \\054."""
    return re.findall(r"[^\W_]+", re.sub(r"\\0\d\d", " ", unquote(text)))
